package types_test

import (
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

var nestedValues = map[string]string{
	"time(3) without time zone": "04:05:06.789",
	"bytea":                     `\x00ff`,
	"uuid":                      "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
	"jsonb":                     `{"b": [1.50, null, "é\n"], "aa": {"": true}}`,
	"boolean[]":                 "{t,NULL,f}",
	"interval[]":                `{"-1 mons +2 days",00:00:01}`,
	"numeric(4,2)[]":            "{-1.50}",
	"text[]":                    `{"","null","a\\\"b",é}`,
	`row(a real, "B ""c""" row(d date[])[], e jsonb)`: `(NaN,"{""({2026-03-04})"",()}","[1, 2]")`,
}

func TestNestedTypesRoundTrip(t *testing.T) {
	for name, text := range nestedValues {
		var of, again types.Type
		if err := of.UnmarshalText([]byte(name)); err != nil || of.String() != name || again.UnmarshalText([]byte(name)) != nil || again != of {
			t.Fatalf("%s reads as %s: %v", name, of, err)
		}
		v, err := types.Parse(of, text)
		if got := string(types.AppendText(nil, of, v)); err != nil || got != text {
			t.Fatalf("%s reads as %s: %v", text, got, err)
		}
		if back, err := types.ParseBinary(of, types.AppendBinary(nil, of, v)); err != nil || back != v {
			t.Errorf("the binary form of %s reads as %+v: %v", text, back, err)
		}
	}
}

// Damaged input is an error with a SQLSTATE, or else a value that prints and reads back as itself.
func TestDamagedNestedInput(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	damage := func(form []byte) []byte {
		at := random.IntN(len(form))
		if form[at] = []byte("\x00\x01\xff\"\\,{}()[]e-9 ")[random.IntN(16)]; random.IntN(4) == 0 {
			return form[:at]
		}
		return form
	}
	for name, text := range nestedValues {
		var of types.Type
		_ = of.UnmarshalText([]byte(name))
		intact, _ := types.Parse(of, text)
		check := func(v types.Value, err error) {
			if err != nil {
				if sql.AsError(err).Code == sql.InternalError {
					t.Fatal(err)
				}
			} else if again, err := types.Parse(of, string(types.AppendText(nil, of, v))); err != nil || again != v {
				t.Fatalf("%s does not read back: %v", types.AppendText(nil, of, v), err)
			}
		}
		for range 500 {
			check(types.Parse(of, string(damage([]byte(text)))))
			check(types.ParseBinary(of, damage(types.AppendBinary(nil, of, intact))))
		}
	}
}

func TestStoredEncodings(t *testing.T) {
	var of types.Type
	_ = of.UnmarshalText([]byte("row(a integer[], b jsonb)"))
	v, err := types.Parse(of, `("{7,NULL}","{""k"": [1.0, null]}")`)
	const want = "10000000" + "08000000" + "0700000000000000" + "ffffffff" +
		"18000000" + "06" + "010000006b" + "0e000000" + "05" + "0400000003312e30" + "0100000001"
	if got := hex.EncodeToString([]byte(v.Text)); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestNestingHasLimits(t *testing.T) {
	if _, err := types.Parse(types.Of(types.JSONB), strings.Repeat("[", 1<<20)); sql.AsError(err).Code != sql.StatementTooComplex {
		t.Errorf("deep JSON gives %v", err)
	}
	var deep types.Type
	if err := deep.UnmarshalText([]byte(strings.Repeat("row(a ", 17) + "text" + strings.Repeat(")", 17))); sql.AsError(err).Code != sql.ProgramLimitExceeded {
		t.Errorf("a deep row gives %v", err)
	}
}
