package segment

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

var everyLayout = []types.Type{
	types.Of(types.Bool), types.Of(types.Int8), types.Of(types.Float8),
	types.Of(types.Numeric), types.Of(types.Interval), types.Of(types.Text),
}

func randomBatch(random *rand.Rand, columnTypes []types.Type) *batch.Batch {
	b := batch.New(columnTypes)
	b.Len = []int{0, 1, 7, tinyRows - 1, tinyRows, 700}[random.IntN(6)]
	for _, col := range b.Cols {
		nullsInFour := random.IntN(5)
		for range b.Len {
			n := random.Int64N(1000)
			col.AppendValue(types.Value{
				Null: random.IntN(4) < nullsInFour, Bool: n%2 == 0, Int: n, Float: float64(n) / 3, Text: strings.Repeat("x", int(n%5)),
				Decimal: types.Decimal{Lo: uint64(n), Scale: 2}, Span: types.Span{Days: 1, Micros: n},
			})
		}
	}
	for _, side := range []*[]int64{&b.Weights, &b.Watermarks, &b.Positions} {
		for range b.Len * random.IntN(2) {
			*side = append(*side, random.Int64N(7)-3)
		}
	}
	return b
}

func describe(b *batch.Batch) (rows []string) {
	for row := range b.Len {
		watermark, position := int64(batch.NoWatermark), int64(batch.NoPosition)
		if len(b.Watermarks) > 0 {
			watermark = b.Watermarks[row]
		}
		if len(b.Positions) > 0 {
			position = b.Positions[row]
		}
		rows = append(rows, fmt.Sprint(string(rowcode.AppendExact(nil, b.Cols, row)), b.Weight(row), watermark, position))
	}
	return rows
}

func TestRowsComeBackAsWritten(t *testing.T) {
	for seed := range uint64(21) {
		random := rand.New(rand.NewPCG(seed, 0))
		columnTypes := everyLayout[seed%7:]
		w := NewWriter(columnTypes)
		// All parts are read at the end, so a writer that reuses a finished buffer is caught.
		var parts []table.Part
		var want, got []string
		for range 4 {
			var wantInserts, wantRetractions int64
			before := len(want)
			for range random.IntN(8) {
				b := randomBatch(random, columnTypes)
				want = append(want, describe(b)...)
				for row := range b.Len {
					wantInserts, wantRetractions = wantInserts+max(b.Weight(row), 0), wantRetractions+max(-b.Weight(row), 0)
				}
				if err := w.Add(b); err != nil {
					t.Fatal(err)
				}
			}
			if (w.Size() == 0) != (len(want) == before) {
				t.Fatalf("seed %d: size %d for %d rows", seed, w.Size(), len(want)-before)
			}
			data, inserts, retractions, err := w.Finish()
			if err != nil || inserts != wantInserts || retractions != wantRetractions {
				t.Fatalf("seed %d: got +%d -%d, %v; want +%d -%d", seed, inserts, retractions, err, wantInserts, wantRetractions)
			}
			parts = append(parts, table.Part{Inline: data})
		}
		for _, part := range parts {
			batches, err := Read(t.Context(), nil, part, columnTypes)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for _, b := range batches {
				got = append(got, describe(b)...)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: the %d rows read differ from the %d written", seed, len(got), len(want))
		}
	}
}

func singleRows(t *testing.T, rows int) []byte {
	w, b := NewWriter(everyLayout[1:2]), batch.New(everyLayout[1:2])
	b.AppendValues(types.Value{Int: 1})
	for range rows {
		if err := w.Add(b); err != nil {
			t.Fatal(err)
		}
	}
	data, _, _, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestTinyBatchesAreGathered(t *testing.T) {
	batches, err := Read(t.Context(), nil, table.Part{Inline: singleRows(t, batch.DefaultRows+1)}, everyLayout[1:2])
	if err != nil || len(batches) != 2 {
		t.Fatalf("got %d batches, %v; want 2", len(batches), err)
	}
}

func TestOtherColumnsAreRefused(t *testing.T) {
	b := batch.New(everyLayout[:1])
	b.AppendValues(types.Value{Bool: true})
	for _, columnTypes := range [][]types.Type{nil, everyLayout[1:2]} {
		if NewWriter(columnTypes).Add(b) == nil {
			t.Errorf("a writer of %v took a boolean", columnTypes)
		}
	}
}

type oneObject []byte

func (oneObject) Put(context.Context, string, []byte) error     { return nil }
func (o oneObject) Get(context.Context, string) ([]byte, error) { return o, nil }

func TestErrorsNameTheObject(t *testing.T) {
	data := singleRows(t, 3)
	_, truncated := Read(t.Context(), oneObject(data[:len(data)-8]), table.Part{Object: "a/b"}, everyLayout[1:2])
	_, mistyped := Read(t.Context(), oneObject(data), table.Part{Object: "a/b"}, everyLayout[2:3])
	for _, err := range []error{truncated, mistyped} {
		if err == nil || sql.AsError(err).Code != sql.DataCorrupted || !strings.Contains(err.Error(), `"a/b"`) {
			t.Errorf("got %v, want XX001 that names the object", err)
		}
	}
}

func (o oneObject) GetStretches(_ context.Context, _ string, stretches []table.Stretch) (fetched [][]byte, _ error) {
	for _, s := range stretches {
		fetched = append(fetched, o[s.Offset:s.End()])
	}
	return fetched, nil
}

func randomSegment(t *testing.T, random *rand.Rand) (data oneObject, bounds []byte) {
	w := NewWriter(everyLayout)
	for w.Size() == 0 || random.IntN(4) > 0 {
		if err := w.Add(randomBatch(random, everyLayout)); err != nil {
			t.Fatal(err)
		}
	}
	bounds = w.Bounds()
	data, _, _, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return data, bounds
}

func TestADirectoryReadsAnyColumnsOfAnyBatch(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		data, _ := randomSegment(t, random)
		whole, directory, err := Survey(t.Context(), data, table.Part{Object: "a"}, everyLayout)
		if err != nil {
			t.Fatal(err)
		}
		from, columns := random.IntN(len(whole)), random.Perm(len(everyLayout))[:random.IntN(len(everyLayout)+1)]
		some, err := directory.Read(t.Context(), data, from, len(whole), columns)
		if err != nil || len(some) != len(whole)-from {
			t.Fatalf("seed %d: got %d batches, %v", seed, len(some), err)
		}
		for i, b := range some {
			if !slices.Equal(describe(b.Select(columns)), describe(whole[from+i].Select(columns))) {
				t.Fatalf("seed %d: columns %v of batch %d differ", seed, columns, from+i)
			}
		}
	}
}

func TestADirectoryFindsLaterDamage(t *testing.T) {
	data := oneObject(singleRows(t, 3))
	_, directory, err := Survey(t.Context(), data, table.Part{Object: "a/b"}, everyLayout[1:2])
	if err != nil {
		t.Fatal(err)
	}
	data[directory.batches[0].extents[0].End()-1] ^= 1
	_, err = directory.Read(t.Context(), data, 0, 1, []int{0})
	if err == nil || sql.AsError(err).Code != sql.DataCorrupted || !strings.Contains(err.Error(), `"a/b"`) {
		t.Errorf("got %v, want XX001 that names the object", err)
	}
}

func TestBoundsAreExact(t *testing.T) {
	const integers, texts = 1, 5
	for seed := range uint64(20) {
		data, bounds := randomSegment(t, rand.New(rand.NewPCG(seed, 0)))
		batches, err := Read(t.Context(), nil, table.Part{Inline: data}, everyLayout)
		if err != nil {
			t.Fatal(err)
		}
		want := Bound{Min: math.MaxInt64, Max: math.MinInt64}
		for _, b := range batches {
			for row := range b.Len {
				if v := b.Cols[integers].Value(row); v.Null {
					want.Nulls = true
				} else {
					want.Min, want.Max = min(want.Min, v.Int), max(want.Max, v.Int)
				}
			}
		}
		if got := BoundOf(bounds, integers); got != want {
			t.Errorf("seed %d: got %+v, want %+v", seed, got, want)
		}
		if got := BoundOf(bounds, texts); got != (Bound{math.MinInt64, math.MaxInt64, true}) {
			t.Errorf("seed %d: text has the bound %+v", seed, got)
		}
	}
}
