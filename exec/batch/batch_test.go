package batch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/types"
)

var everyLayout = []types.Type{
	types.Of(types.Bool), types.Of(types.Int8), types.Of(types.Float8),
	types.Of(types.Numeric), types.Of(types.Interval), types.Of(types.Text),
}

func randomBatch(rng *rand.Rand) *Batch {
	b, nullOneIn := New(everyLayout), 1+rng.IntN(30)
	for range 1 + rng.IntN(40) {
		var row []types.Value
		for range everyLayout {
			n := rng.Int64N(100)
			row = append(row, types.Value{
				Null: rng.IntN(nullOneIn) == 0, Bool: n%2 == 0, Int: n, Float: float64(n),
				Decimal: types.DecimalFromInt(n), Span: types.Span{Days: int32(n)}, Text: strings.Repeat("x", int(n%5)),
			})
		}
		b.AppendValues(row...)
	}
	for _, s := range b.sides() {
		if rng.IntN(2) == 0 {
			for range b.Len {
				*s.values = append(*s.values, rng.Int64N(9))
			}
		}
	}
	return b
}

// describe writes each row with its weight, watermark and position, present or implied.
func describe(b *Batch) []string {
	rows := make([]string, b.Len)
	for row := range rows {
		sides := []int64{1, NoWatermark, NoPosition}
		for i, s := range b.sides() {
			if len(*s.values) > 0 {
				sides[i] = (*s.values)[row]
			}
		}
		rows[row] = fmt.Sprint(sides)
		for _, col := range b.Cols {
			rows[row] += fmt.Sprint(col.Value(row))
		}
	}
	return rows
}

func TestAppendsKeepRowsAndTheirSides(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	b := New(everyLayout)
	for round := range 200 {
		b.Reset()
		var want []string
		for range 4 {
			src := randomBatch(rng)
			rows := describe(src)
			from := rng.IntN(src.Len)
			to := from + rng.IntN(src.Len-from+1)
			b.AppendRange(src, from, to)
			picked := []int32{int32(from), int32(src.Len - 1), 0}
			b.AppendRows(src, picked)
			want = append(append(want, rows[from:to]...), rows[from], rows[src.Len-1], rows[0])
		}
		if got := describe(b); !slices.Equal(got, want) {
			t.Fatalf("round %d:\n got %v\nwant %v", round, got, want)
		}
	}
}

func TestTruncateForgetsNulls(t *testing.T) {
	for kept := range 20 {
		v := NewVector(types.Of(types.Int8))
		for range 20 {
			v.AppendNull()
		}
		v.Truncate(kept)
		v.Ints = append(v.Ints, 1)
		if v.Len() != kept+1 || v.IsNull(kept) || kept > 0 && !v.IsNull(kept-1) {
			t.Errorf("after keeping %d rows: %d rows, validity %08b", kept, v.Len(), v.Valid)
		}
	}
}

func TestRecordsShareTheBuffers(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	for range 50 {
		b := randomBatch(rng)
		record := b.Record()
		back, err := FromRecord(record, everyLayout)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(describe(back), describe(b)) || &back.Cols[1].Ints[0] != &b.Cols[1].Ints[0] {
			t.Fatalf("got a copy or other rows:\n%v\n%v", describe(back), describe(b))
		}
		for row := range b.Len {
			if record.Column(5).IsNull(row) != b.Cols[5].IsNull(row) {
				t.Fatalf("Arrow and the vector disagree on whether row %d is NULL", row)
			}
		}
	}
	if _, err := FromRecord(randomBatch(rng).Record(), everyLayout[1:]); err == nil {
		t.Error("a record was read with the wrong types")
	}
}
