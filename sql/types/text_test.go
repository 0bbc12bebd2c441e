package types_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestTextRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	signed := func() int64 {
		return []int64{0, math.MinInt64, math.MaxInt64, int64(random.Uint64()) >> random.IntN(64), int64(random.Uint64())}[random.IntN(5)]
	}
	for range 10000 {
		micros := types.MinTimestamp + random.Int64N(types.MaxTimestamp-types.MinTimestamp+1)
		for kind, v := range map[types.Kind]types.Value{
			types.Bool:        {Bool: random.IntN(2) == 0},
			types.Int8:        {Int: signed()},
			types.Float4:      {Float: float64(math.Float32frombits(random.Uint32()))},
			types.Float8:      {Float: math.Float64frombits(random.Uint64())},
			types.Numeric:     {Decimal: randomDecimal(random)},
			types.Date:        {Int: micros / types.MicrosPerDay},
			types.Timestamp:   {Int: micros},
			types.Timestamptz: {Int: micros},
			types.Interval:    {Span: types.Span{Months: int32(signed() >> 32), Days: int32(signed() >> 32), Micros: signed()}},
		} {
			text := string(types.AppendText(nil, types.Of(kind), v))
			if got, err := types.Parse(types.Of(kind), text); err != nil || got != v && !math.IsNaN(got.Float+v.Float) {
				t.Fatalf("%s %s read back as %+v, %v; want %+v", kind, text, got, err, v)
			}
		}
	}
}

func TestParse(t *testing.T) {
	for _, c := range []struct{ typeName, text, want string }{
		{"bool", " Yes ", "t"},
		{"bool", "o", "22P02"},
		{"smallint", "32768", "22003"},
		{"integer", "1.0", "22P02"},
		{"real", "1e6", "1e+06"},
		{"float8", "1e23", "9.999999999999999e+22"},
		{"float8", "1e-400", "22003"},
		{"numeric", "1.50e1", "15.0"},
		{"numeric", "1." + strings.Repeat("0", 50), "1." + strings.Repeat("0", 37)},
		{"numeric", "0." + strings.Repeat("1", 39), "22003"},
		{"numeric", "1e99999999999999999999", "22003"},
		{"numeric", "NaN", "0A000"},
		{"numeric(4,2)", "-0.125", "-0.13"},
		{"numeric(4,2)", "99.995", "22003"},
		{"text", "a\xff", "22021"},
		{"text", "a\x00", "22021"},
		{"varchar(2)", "éé  ", "éé"},
		{"varchar(2)", "ééé", "22001"},
		{"date", "March 4, 2026", "2026-03-04"},
		{"date", "03/04/2026", "22007"},
		{"date", "2026-02-29", "22008"},
		{"date", "10000-01-01", "22008"},
		{"timestamp", "2026-03-04T05:06:07+09:00", "2026-03-04 05:06:07"},
		{"timestamp", "infinity", "0A000"},
		{"timestamp(3)", "2026-12-31 23:59:59.9995", "2027-01-01 00:00:00"},
		{"timestamptz", "2026-03-04T05:06+0530", "2026-03-03 23:36:00+00"},
		{"timestamptz", "2026-11-01 01:30 America/New_York", "2026-11-01 06:30:00+00"},
		{"timestamptz", "2026-03-04 05:06 Local", "22007"},
		{"interval", "1.5 months ago", "-1 mons -15 days"},
		{"interval", "-1 day 2:03", "-1 days +02:03:00"},
		{"interval", "P1Y2M3DT4H5M6.5S", "1 year 2 mons 3 days 04:05:06.5"},
		{"interval", "1 day 1 day", "22007"},
		{"interval", "2147483648 days", "22015"},
	} {
		var of types.Type
		if err := of.UnmarshalText([]byte(c.typeName)); err != nil {
			t.Fatal(err)
		}
		v, err := types.Parse(of, c.text)
		got := string(types.AppendText(nil, of, v))
		if err != nil {
			got = string(sql.AsError(err).Code)
		}
		if got != c.want {
			t.Errorf("%s %q = %s, want %s", of, c.text, got, c.want)
		}
	}
}

// TestDamagedInput checks that whatever Parse accepts is a valid value, and that the rest is refused with a SQLSTATE.
func TestDamagedInput(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	seeds := []string{"-12.50e3", "2026-03-04 05:06:07.8+05:30", "4 Mar 2026 1:30 pm CET", "1 year -2.5 days 3:04:05 ago", "P1Y2M3DT4H", "P1-2-3T4:5:6"}
	pieces := strings.Split(",0,99999999999999999999,-,+,.,:, ,e,T,/,\x00,\xff", ",")
	for range 10000 {
		text := seeds[random.IntN(len(seeds))]
		for range 2 {
			at := random.IntN(len(text) + 1)
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(4), len(text)):]
		}
		for kind := types.Bool; kind <= types.Interval; kind++ {
			of := types.Of(kind)
			v, err := types.Parse(of, text)
			if err != nil {
				if sql.AsError(err).Code == sql.InternalError {
					t.Fatalf("%s %q: %v has no SQLSTATE", of, text, err)
				}
			} else if again, err := types.Parse(of, string(types.AppendText(nil, of, v))); err != nil || again != v {
				t.Fatalf("%s %q gave %+v, which reads back as %+v, %v", of, text, v, again, err)
			}
		}
	}
}

func TestCalendarAgainstTime(t *testing.T) {
	for days := int64(types.MinDate); days <= types.MaxDate; days++ {
		year, month, day := types.CivilDate(days)
		want := time.Unix(days*86400, 0).UTC()
		if int(year) != want.Year() || time.Month(month) != want.Month() || int(day) != want.Day() || types.DateOf(year, month, day) != days {
			t.Fatalf("day %d is %d-%d-%d, want %s", days, year, month, day, want)
		}
	}
}

func TestLookup(t *testing.T) {
	for name, want := range map[string]string{
		"STRING": "text", "double": "double precision", "float(24)": "real", "decimal(5)": "numeric(5,0)",
		"timestamp_ltz(9)": "timestamp(6) with time zone", "timestamp(0)": "timestamp(0) without time zone",
		"varchar(3)": "character varying(3)", "unknown": "unknown",
		"xml": "0A000", `"char"[]`: `"char"[]`, "int2vector": "int2vector", "json": "json", "numeric(39)": "0A000", "intger": "42704", "varchar(0)": "22023", "int(3)": "42601",
	} {
		var found, again types.Type
		if err := found.UnmarshalText([]byte(name)); err != nil {
			if code := sql.AsError(err).Code; string(code) != want {
				t.Errorf("%s: %s, want %s", name, code, want)
			}
		} else if text, _ := found.MarshalText(); string(text) != want || again.UnmarshalText(text) != nil || again != found {
			t.Errorf("%s is %s and reads back as %s, want %s", name, text, again, want)
		}
	}
}

func TestCompareFloats(t *testing.T) {
	ascending := []float64{math.Inf(-1), -1, 0, 1, math.Inf(1), math.NaN()}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := types.Compare(types.Of(types.Float8), types.Value{Float: a}, types.Value{Float: b}); got != max(min(i-j, 1), -1) {
				t.Errorf("Compare(%v, %v) = %d", a, b, got)
			}
		}
	}
	if types.CompareFloats(math.Copysign(0, -1), 0) != 0 {
		t.Error("-0 differs from 0")
	}
}
