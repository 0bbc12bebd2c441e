package topn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	pt "github.com/millrace-sql/millrace/exec/internal/partition/partitiontest"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func newRig(t *testing.T, spec jobgraph.TopN, ttl int64) *pt.Rig {
	if !spec.Partial {
		spec.Partition = []int{pt.Key}
	}
	if spec.Order == nil {
		spec.Order = []scalar.SortKey{{Column: pt.Time}}
	}
	op := jobgraph.Operator{TopN: &spec, StateTTL: ttl, AppendOnly: spec.Once || spec.FinalAfter != 0 || spec.Partial}
	if spec.AddsRank {
		return pt.New(t, New, op, types.Of(types.Int8))
	}
	return pt.New(t, New, op)
}

func recompute(spec jobgraph.TopN, rows []pt.Row, shows func(pt.Row) bool) (lines []string) {
	for _, sorted := range pt.Partitions(rows, spec.Order[0]) {
		ranks := map[string]int64{}
		for i, row := range sorted {
			if ranks["row_number"]++; i == 0 || pt.Compare(sorted[i-1], row, spec.Order[0]) != 0 {
				ranks["rank"], ranks["dense_rank"] = int64(i+1), ranks["dense_rank"]+1
			}
			switch rank := ranks[spec.Func]; {
			case rank <= spec.Offset || rank > spec.Last || !shows(row):
			case spec.AddsRank:
				lines = append(lines, row.String()+pt.Text(rank))
			default:
				lines = append(lines, row.String())
			}
		}
	}
	return lines
}

func randomSpec(random *rand.Rand) jobgraph.TopN {
	flip := func() bool { return random.IntN(2) == 0 }
	spec := jobgraph.TopN{Func: []string{"row_number", "rank", "dense_rank"}[random.IntN(3)], AddsRank: flip()}
	spec.Order, spec.Retracts = []scalar.SortKey{{Column: pt.Time, Descending: flip(), NullsFirst: flip()}}, flip()
	spec.Offset = []int64{0, 0, 1, 4}[random.IntN(4)]
	spec.Last = spec.Offset + []int64{0, 1, 1, 1, 2, 5, math.MaxInt64 - spec.Offset}[random.IntN(7)]
	if random.IntN(3) == 0 {
		spec.Closing, spec.Once = &jobgraph.Closing{After: 2}, !spec.Retracts && flip()
	}
	return spec
}

func TestAgainstRecompute(t *testing.T) {
	for seed := range uint64(400) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			spec, watermark, times := randomSpec(random), int64(0), 2+random.Int64N(20)
			rig := newRig(t, spec, 0)
			rig.VaryMemory(seed)
			var closed []pt.Row
			for round := range 40 {
				rig.Shake(random, spec.Retracts, func() pt.Row {
					row := pt.Row{watermark - random.Int64N(2), random.Int64N(times), random.Int64N(3)}
					if row[pt.Time] == 0 {
						row[pt.Time] = pt.Null
					}
					return row
				})
				if spec.Closing != nil && round%10 == 9 {
					watermark++
					rig.Advance(watermark)
					rig.Rows = slices.DeleteFunc(rig.Rows, func(row pt.Row) bool {
						if row[pt.Key]+2 <= watermark {
							closed = append(closed, row)
						}
						return row[pt.Key]+2 <= watermark
					})
				}
				if rig.Checkpoint(0); random.IntN(8) == 0 {
					rig.Restore()
				}
				rig.Expect(recompute(spec, slices.Concat(closed, rig.Rows), func(row pt.Row) bool {
					return !spec.Once || row[pt.Key]+2 <= watermark
				})...)
			}
			if rig.Advance(batch.EndOfTime); spec.Closing != nil && partitions(rig) > 0 {
				t.Error("closed windows are still in the state")
			}
		})
	}
}

func partitions(rig *pt.Rig) int {
	switch op := rig.Resident().(type) {
	case *ranking:
		return op.Table.Len()
	case *few:
		return op.Table.Len()
	default:
		return op.(*best).Table.Len()
	}
}

func TestFewRowsAndRankingRestoreEachOther(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 5))
		spec := jobgraph.TopN{Func: "row_number", Offset: random.Int64N(2), Last: 2 + random.Int64N(fewRows-1), AddsRank: seed%2 == 0}
		spec.Partition, spec.Order = []int{pt.Key}, []scalar.SortKey{{Column: pt.Time, Descending: seed%3 == 0}}
		var added []types.Type
		if spec.AddsRank {
			added = append(added, types.Of(types.Int8))
		}
		rig := pt.New(t, func(env operator.Env) (operator.Operator, error) {
			if random.IntN(2) == 0 {
				return newFew(env), nil
			}
			return newRanking(env, env.NewTable), nil
		}, jobgraph.Operator{TopN: &spec}, added...)
		for range 40 {
			rig.Shake(random, false, func() pt.Row { return pt.Row{random.Int64N(2), random.Int64N(20) - 10, random.Int64N(3)} })
			if rig.Checkpoint(0); random.IntN(3) == 0 {
				rig.Restore()
			}
			rig.Expect(recompute(spec, rig.Rows, func(pt.Row) bool { return true })...)
		}
	}
}

func TestTheEndOfAppendOnlyInputFreesTheState(t *testing.T) {
	for _, spec := range []jobgraph.TopN{{Func: "row_number", Last: 1}, {Func: "row_number", Last: 2}, {Func: "rank", Last: 2}} {
		spec.Order = []scalar.SortKey{{Column: pt.Time}}
		rig := newRig(t, spec, 10)
		rig.Send(1, pt.Row{1, 5, 0}, pt.Row{1, 6, 0}, pt.Row{2, 5, 0})
		rig.Checkpoint(0)
		rig.Send(1, pt.Row{1, 4, 0}, pt.Row{3, 5, 0})
		rig.Advance(batch.EndOfTime)
		rig.Checkpoint(20)
		rig.Restore()
		if rig.Expect(recompute(spec, rig.Rows, func(pt.Row) bool { return true })...); partitions(rig) > 0 {
			t.Errorf("%+v: partitions outlived the input", spec)
		}
	}
}

func TestFirstByEventTimeComesOutOnce(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { testFirstByEventTime(t, seed) })
	}
}

func testFirstByEventTime(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 2))
	spec := jobgraph.TopN{Func: "row_number", Last: 1}
	spec.Order, spec.FinalAfter = []scalar.SortKey{{Column: pt.Time}}, 1
	rig := newRig(t, spec, 0)
	rig.VaryMemory(seed)
	rig.Send(1, pt.Row{-1, pt.Null, 0})
	for watermark := range int64(200) {
		rig.Shake(random, false, func() pt.Row {
			return pt.Row{watermark/2 + random.Int64N(4), watermark + random.Int64N(6), random.Int64N(3)}
		})
		rig.Advance(watermark + 1)
		if rig.Checkpoint(0); random.IntN(8) == 0 {
			rig.Restore()
		}
		rig.Expect(recompute(spec, rig.Rows, func(row pt.Row) bool { return row[pt.Time] <= watermark })...)
	}
	rig.Advance(batch.EndOfTime)
	rig.Expect(recompute(spec, rig.Rows, func(pt.Row) bool { return true })...)
}

func TestSievePassesEveryRowThatRanks(t *testing.T) {
	for _, function := range []string{"row_number", "rank"} {
		random := rand.New(rand.NewPCG(3, 4))
		spec := jobgraph.TopN{Func: function, Last: 5, Partial: true}
		spec.Order = []scalar.SortKey{{Column: pt.Time}}
		rig := newRig(t, spec, 0)
		for range 1000 {
			rig.Shake(random, false, func() pt.Row { return pt.Row{0, random.Int64N(500), random.Int64N(3)} })
		}
		for _, line := range recompute(spec, rig.Rows, func(pt.Row) bool { return true }) {
			if rig.Output[line]--; rig.Output[line] < 0 {
				t.Errorf("%s: the row%s was dropped", function, line)
			}
		}
		if rig.Emitted > 100 {
			t.Errorf("%s: %d of %d rows passed", function, rig.Emitted, len(rig.Rows))
		}
	}
}

func TestAChangeCostsWhatItChanges(t *testing.T) {
	for _, function := range []string{"row_number", "rank", "dense_rank"} {
		for _, addsRank := range []bool{false, true} {
			spec := jobgraph.TopN{Func: function, Offset: 1000, Last: 3000, AddsRank: addsRank}
			spec.Retracts = true
			rig := newRig(t, spec, 0)
			for i := range int64(4000) {
				rig.Send(1, pt.Row{0, i, 0})
			}
			rig.Checkpoint(0)
			r := rig.Operator.(*ranking)
			r.examined, rig.Emitted = 0, 0
			rig.Send(-1, pt.Row{0, 2000, 0})
			rig.Send(1, pt.Row{0, 2000, 1})
			if !addsRank {
				rig.Send(1, pt.Row{0, -1, 0})
			}
			if rig.Checkpoint(0); r.examined > 40 || rig.Emitted > 4 {
				t.Errorf("%+v: %d rows were examined and %d emitted", spec, r.examined, rig.Emitted)
			}
		}
	}
}

func TestAppendOnlyInputKeepsOnlyRowsThatRank(t *testing.T) {
	short, long := newRig(t, jobgraph.TopN{Func: "row_number", Last: 3}, 0), newRig(t, jobgraph.TopN{Func: "row_number", Last: fewRows + 1}, 0)
	for _, rig := range []*pt.Rig{short, long} {
		for i := range int64(1000) {
			if rig.Send(1, pt.Row{0, -i, 0}); i%100 == 0 {
				rig.Checkpoint(0)
			}
		}
	}
	if listed, ranked := len(short.Operator.(*few).shown), len(long.Operator.(*ranking).notes); listed > 4 || ranked > 4*fewRows {
		t.Errorf("the state grew to %d and %d rows", listed, ranked)
	}
}

func TestStateTTLForgetsAPartitionAndLeavesItsOutput(t *testing.T) {
	for _, retracts := range []bool{false, true} {
		spec := jobgraph.TopN{Func: "row_number", Last: 1}
		spec.Retracts = retracts
		rig := newRig(t, spec, 10)
		rig.Send(1, pt.Row{1, 5, 0}, pt.Row{2, 5, 0})
		rig.Checkpoint(100)
		rig.Send(1, pt.Row{2, 6, 0})
		rig.Checkpoint(105)
		rig.Restore()
		if rig.Checkpoint(110); retracts {
			rig.Send(-1, pt.Row{1, 5, 0})
		}
		rig.Send(1, pt.Row{1, 7, 0}, pt.Row{2, 7, 0})
		rig.Checkpoint(111)
		rig.Expect(" 1 5 0", " 2 5 0", " 1 7 0")
		if rig.Checkpoint(121); partitions(rig) > 0 {
			t.Error("partitions outlived their time")
		}
	}
}

func TestStateTTLForgetsAShortList(t *testing.T) {
	rig := newRig(t, jobgraph.TopN{Func: "row_number", Last: 2}, 10)
	rig.Send(1, pt.Row{1, 5, 0}, pt.Row{1, 6, 0})
	rig.Checkpoint(100)
	rig.Checkpoint(110)
	rig.Send(1, pt.Row{1, 7, 0}, pt.Row{1, 8, 0}, pt.Row{1, 9, 0})
	rig.Checkpoint(111)
	rig.Expect(" 1 5 0", " 1 6 0", " 1 7 0", " 1 8 0")
}
