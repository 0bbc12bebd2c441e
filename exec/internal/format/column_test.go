package format

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	numberSamples = []string{
		"0", "7", "007", "32767", "32768", "-32768", "12345678", "2147483647", "-2147483649", "999999999999999999", "9223372036854775807",
		"-0", "-0.0", "1.5", "1,5", "-12.345", "0.1", "99999999.995", "9007199254740993", "1.234,5", "1e3",
	}
	timeSamples = []string{
		"2026-03-04", "2024-02-29", "2026-02-28", "2026-12-31", "2026-03-04 05:06:07", "2026-03-04T05:06:59Z", "2026-03-04 05:06:07.8",
		"2026-03-04 05:06:07.891", "2026-03-04T05:06:07.999999Z", "2026-03-04 05:06:07.1234567", "2026-03-04T23:59:59.5+05:30",
		"1969-12-31 23:59:59.9995-15:00", "9999-12-31 23:59:59.9999", "0100-01-01 00:00:00+01:00",
	}
	textSamples = []string{"", "a", "true", "false", "sixteen letters.", strings.Repeat("0123456789", 10), strings.Repeat("abcdefg", 3000)}
)

// mutated returns a sample with up to two small changes.
func mutated(random *rand.Rand, samples []string) string {
	const alphabet = "0123456789012369-+.,:/ TZe"
	text := samples[random.IntN(len(samples))]
	for range random.IntN(3) {
		at := random.IntN(len(text) + 1)
		text = text[:at] + alphabet[random.IntN(len(alphabet)):][:random.IntN(2)] + text[min(at+random.IntN(2), len(text)):]
	}
	return text
}

// The loops of a column are only a shortcut, so each field must come out as if Spelling.parse had read it.
func TestShortcutsAgreeWithTheFullParser(t *testing.T) {
	for name, samples := range map[string][]string{
		"smallint": numberSamples, "integer": numberSamples, "bigint": numberSamples, "double precision": numberSamples,
		"numeric": numberSamples, "numeric(10,2)": numberSamples, "boolean": textSamples[:4], "text": textSamples, "character varying(16)": textSamples,
		"date": timeSamples, "timestamp without time zone": timeSamples, "timestamp(0) with time zone": timeSamples, "timestamp(3) without time zone": timeSamples,
	} {
		table := &catalog.Table{Columns: []catalog.Column{{Name: "c"}}}
		if err := table.Columns[0].Type.UnmarshalText([]byte(name)); err != nil {
			t.Fatal(err)
		}
		for seed, spelling := range []Spelling{{}, {DecimalComma: true, Thousands: ".", EpochUnit: 1e6}, {Thousands: ","}} {
			t.Run(fmt.Sprint(name, " seed ", seed), func(t *testing.T) {
				compareWithParser(t, table, spelling, samples, rand.New(rand.NewPCG(uint64(seed), 0)))
			})
		}
	}
}

func compareWithParser(t *testing.T, table *catalog.Table, spelling Spelling, samples []string, random *rand.Rand) {
	var data []byte
	cells := make([]Cell, 3000)
	for i := range cells {
		from := len(data)
		data = append(data, mutated(random, samples)...)
		cells[i] = Cell{From: int32(from), To: int32(len(data)), Form: Plain + Form(random.IntN(3))}
	}
	b := NewBuilder(table, []int{0}, spelling)
	b.Reset(len(cells))
	b.Begin(append(data, make([]byte, Padding)...)[:len(data)], 0)
	for _, cell := range cells {
		b.Set(b.Slot(0), cell)
		b.Accept(int(cell.From), int(cell.To))
	}
	b.Flush()
	row, bad := 0, b.Bad
	for _, cell := range cells {
		text := string(data[cell.From:cell.To])
		want, err := spelling.parse(&table.Columns[0], text, cell.Form)
		if err != nil {
			if len(bad) == 0 || bad[0].Position != int64(cell.From) || *bad[0].Err != *err {
				t.Fatalf("%q should fail with: %v", text, err)
			}
			bad = bad[1:]
			continue
		}
		got := b.Batch.Cols[0].Value(row)
		if got != want || math.Signbit(got.Float) != math.Signbit(want.Float) || b.Batch.Positions[row] != int64(cell.From) {
			t.Fatalf("%q: got %s, want %s", text, types.AppendText(nil, table.Columns[0].Type, got), types.AppendText(nil, table.Columns[0].Type, want))
		}
		row++
	}
	if row != b.Batch.Len || len(bad) > 0 || row == 0 {
		t.Errorf("%d of %d rows and all but %d bad records were expected", row, b.Batch.Len, len(bad))
	}
}
