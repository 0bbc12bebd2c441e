package rowcode

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/types"
)

var samples = map[types.Kind][]string{
	types.Bool:   {"f", "t"},
	types.Int8:   {"-9223372036854775808", "-256", "-1", "0", "1", "255", "9223372036854775807"},
	types.Float8: {"-Infinity", "-1e300", "-5e-324", "-0", "0", "5e-324", "1.5", "Infinity", "NaN"},
	types.Numeric: {
		"-99999999999999999999999999999999999999", "-18446744073709551616", "-10", "-9.99", "-1.50", "-1.5", "0", "0.000",
		"0.00000000000000000000000000000000000001", "0.1", "1", "1.0", "1.5", "1.50", "9.99", "10", "18446744073709551616",
		"99999999999999999999999999999999999999",
	},
	types.Interval: {"-1 mon", "-30 days", "-1 days +01:00:00", "-00:00:01", "0", "1 day", "24:00:00", "1 mon -1 days", "178000000 years"},
	types.Text:     {"", "a", "a\x01", "aa", "b", "é"},
}

// sampleVector returns the samples of a kind, then a NULL.
func sampleVector(t *testing.T, kind types.Kind) *batch.Vector {
	t.Helper()
	v := batch.NewVector(types.Of(kind))
	for _, text := range samples[kind] {
		value, err := types.Parse(v.Type, text)
		if err != nil {
			t.Fatal(err)
		}
		v.AppendValue(value)
	}
	v.AppendNull()
	return v
}

func TestSkipKeyFindsTheEnd(t *testing.T) {
	for kind := range samples {
		v := sampleVector(t, kind)
		for row := range v.Len() {
			key := append(AppendKey(nil, []*batch.Vector{v, v}, row), "\xffrest"...)
			if rest := SkipKey(key, []types.Type{v.Type, v.Type}); string(rest) != "\xffrest" {
				t.Errorf("%s row %d: %q is left of %q", v.Type, row, rest, key)
			}
		}
	}
}

func TestKeysCompareAsValuesDo(t *testing.T) {
	for kind, texts := range samples {
		v := sampleVector(t, kind)
		null := len(texts)
		for a := range v.Len() {
			for b := range v.Len() {
				ascending := cmp.Compare(a, b)
				if a != null && b != null {
					ascending = types.Compare(v.Type, v.Value(a), v.Value(b))
				}
				cols := []*batch.Vector{v}
				if got := bytes.Compare(AppendKey(nil, cols, a), AppendKey(nil, cols, b)); got != ascending {
					t.Errorf("%s rows %d and %d: keys compare as %d, values as %d", v.Type, a, b, got, ascending)
				}
				got := bytes.Compare(AppendOrdered(nil, v, a, true, true), AppendOrdered(nil, v, b, true, true))
				if got != -ascending {
					t.Errorf("%s rows %d and %d: descending keys compare as %d", v.Type, a, b, got)
				}
			}
		}
	}
}

func TestExactRowsDecode(t *testing.T) {
	for kind, texts := range samples {
		v := sampleVector(t, kind)
		var encoded []byte
		for row := range v.Len() {
			encoded = AppendExact(encoded, []*batch.Vector{v}, row)
		}
		decoded := batch.NewVector(v.Type)
		for len(encoded) > 0 {
			encoded = Decode(encoded, []*batch.Vector{decoded})
		}
		if decoded.Len() != v.Len() || !decoded.IsNull(len(texts)) {
			t.Fatalf("%s: decoded %d rows, want %d ending in NULL", v.Type, decoded.Len(), v.Len())
		}
		for row := range texts {
			if got, want := decoded.AppendText(nil, row), v.AppendText(nil, row); !bytes.Equal(got, want) {
				t.Errorf("%s: decoded %s, want %s", v.Type, got, want)
			}
		}
	}
}

func TestZeroBytesDoNotEndAValue(t *testing.T) {
	v, decoded := batch.NewVector(types.Of(types.Text)), batch.NewVector(types.Of(types.Text))
	values := []string{"", "\x00", "\x00\x00", "\x00\xff", "a", "a\x00"}
	var previous []byte
	for row, value := range values {
		v.AppendBytes([]byte(value))
		key := AppendKey(nil, []*batch.Vector{v}, row)
		if rest := Decode(key, []*batch.Vector{decoded}); len(rest) > 0 || string(decoded.Bytes(row)) != value {
			t.Errorf("%q decoded as %q", value, decoded.Bytes(row))
		}
		if bytes.Compare(previous, key) >= 0 {
			t.Errorf("%q does not sort after the value before it", value)
		}
		previous = key
	}
}

func TestBatchKeysEqualRowKeys(t *testing.T) {
	ints := sampleVector(t, types.Int8)
	var keys Keys
	for _, rows := range []int{ints.Len(), ints.Len() - 1} {
		b := batch.New([]types.Type{ints.Type, ints.Type})
		b.AppendRange(&batch.Batch{Cols: []*batch.Vector{ints, ints}}, 0, rows)
		keys.Encode(b, []int{1, 0})
		for row := range rows {
			if want := AppendKey(nil, b.Cols, row); !bytes.Equal(keys.At(row), want) || keys.Hashes[row] != Hash(want) {
				t.Errorf("row %d of %d: key %x, want %x", row, rows, keys.At(row), want)
			}
		}
	}
}

// Saved state is filed under the hash of its key, so neither may ever change.
func TestStoredFormIsFixed(t *testing.T) {
	b := batch.New([]types.Type{types.Of(types.Int4), types.Of(types.Text), types.Of(types.Bool)})
	b.AppendValues(types.Value{Int: 7}, types.Value{Text: "ada"}, types.Value{Null: true})
	key := AppendKey(nil, b.Cols, 0)
	if got, want := hex.EncodeToString(key), "018000000000000007"+"016164610000"+"02"; got != want {
		t.Errorf("key %s, want %s", got, want)
	}
	// This is XXH3's published value for no input.
	if got := Hash(nil); got != 0x2d06800538d394c2 {
		t.Errorf("hash %#x", got)
	}
}
