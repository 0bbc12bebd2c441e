package leader

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestSieveDropsJustTheRowsThatOneOnTimeBeats(t *testing.T) {
	const number, key, value, time = 0, 1, 2, 3
	columnTypes := slices.Repeat([]types.Type{types.Of(types.Int8)}, 4)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		spec := &jobgraph.Leaders{Order: scalar.SortKey{Column: value, Descending: seed&1 == 0}}
		if seed&2 == 0 {
			spec.Group = []int{key}
		}
		if seed&4 == 0 {
			spec.Window = &jobgraph.Window{EventTime: time, Size: 5, Offset: random.Int64N(5)}
		}
		sieve := NewSieve(spec, columnTypes)
		for range 3 {
			b := batch.New(columnTypes)
			for row := range int64(30) {
				b.AppendValues(types.Value{Int: row}, types.Value{Int: random.Int64N(3)},
					types.Value{Int: random.Int64N(9) - 4, Null: random.IntN(6) == 0}, types.Value{Int: random.Int64N(20) - 10})
				b.Watermarks = append(b.Watermarks, random.Int64N(20)-15)
			}
			keys, values, times := b.Cols[key].Ints, b.Cols[value], b.Cols[time].Ints
			beats := func(x, y int64) bool {
				if w := spec.Window; w != nil && (times[x] < b.Watermarks[x] || (times[x]+100-w.Offset)/5 != (times[y]+100-w.Offset)/5) {
					return false
				}
				better := values.Ints[x] != values.Ints[y] && values.Ints[x] > values.Ints[y] == spec.Order.Descending
				return (spec.Group == nil || keys[x] == keys[y]) && !values.IsNull(int(x)) && (better || values.IsNull(int(y)))
			}
			all := b.Cols[number].Ints
			want := slices.DeleteFunc(slices.Clone(all), func(y int64) bool {
				return slices.ContainsFunc(all, func(x int64) bool { return beats(x, y) })
			})
			if got := sieve.Sift(b).Cols[number].Ints; !slices.Equal(got, want) {
				t.Fatalf("seed %d: kept the rows %v, want %v", seed, got, want)
			}
		}
	}
}

func TestGroupsThatShareAPlaceNeverBeatEachOther(t *testing.T) {
	var board Board
	other := uint64(len(board))
	board.Enter(0, 1)
	if board.Beats(other, 2) {
		t.Error("a row was beaten by one of another group")
	}
	if board.Enter(other, 3); board.Beats(other, 3) || !board.Beats(other, 4) {
		t.Error("a group did not take the place with its own lead")
	}
}

func TestSieveRestsOnlyForAWhileWhereItDropsLittle(t *testing.T) {
	columnTypes := slices.Repeat([]types.Type{types.Of(types.Int8)}, 2)
	sieve := NewSieve(&jobgraph.Leaders{Order: scalar.SortKey{Column: 1}, Group: []int{0}}, columnTypes)
	apart, together := batch.New(columnTypes), batch.New(columnTypes)
	for row := range int64(20 * tellingRows) {
		apart.AppendValues(types.Value{Int: row}, types.Value{Int: row})
		together.AppendValues(types.Value{}, types.Value{Int: row})
	}
	if kept := sieve.Sift(apart).Len; kept != apart.Len {
		t.Errorf("%d of %d groups kept their row", kept, apart.Len)
	}
	for i := range restingBatches + 2 {
		if kept := sieve.Sift(together).Len; kept == 1 != (i >= restingBatches) {
			t.Errorf("batch %d kept %d rows", i, kept)
		}
	}
}
