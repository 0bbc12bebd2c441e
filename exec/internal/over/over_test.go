package over

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	pt "github.com/millrace-sql/millrace/exec/internal/partition/partitiontest"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func specOf(finalAfter int64, calls ...logical.OverCall) jobgraph.Over {
	return jobgraph.Over{
		Arrangement: jobgraph.Arrangement{Partition: []int{pt.Key}, Order: []scalar.SortKey{{Column: pt.Time}}, FinalAfter: finalAfter},
		Calls:       calls,
	}
}

func newRig(t *testing.T, spec jobgraph.Over, ttl int64) *pt.Rig {
	var results []types.Type
	for _, call := range spec.Calls {
		results = append(results, call.Type)
	}
	return pt.New(t, New, jobgraph.Operator{Over: &spec, StateTTL: ttl, AppendOnly: spec.Once || spec.FinalAfter != 0}, results...)
}

func engineOf(rig *pt.Rig) *engine {
	switch op := rig.Resident().(type) {
	case once:
		return op.engine
	case *timed:
		return op.engine
	default:
		return op.(*updating).engine
	}
}

func orNull(random *rand.Rand, n int64) int64 {
	if random.IntN(12) == 0 {
		return pt.Null
	}
	return n
}

func all(pt.Row) bool { return true }

func eachSeed(t *testing.T, seeds uint64, looksAhead bool, test func(*testing.T, uint64, *rand.Rand, jobgraph.Over)) {
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, spec := rand.New(rand.NewPCG(seed, 1)), specOf(0)
			for range 1 + random.IntN(4)/2*random.IntN(3) {
				spec.Calls = append(spec.Calls, randomCall(random, looksAhead))
			}
			test(t, seed, random, spec)
		})
	}
}

func TestUpdatingAgainstRecompute(t *testing.T) {
	eachSeed(t, 150, true, func(t *testing.T, seed uint64, random *rand.Rand, spec jobgraph.Over) {
		spec.Retracts = true
		spec.Order[0].Descending, spec.Order[0].NullsFirst = random.IntN(2) == 0, random.IntN(2) == 0
		rig, times := newRig(t, spec, 0), 3+random.Int64N(80)
		rig.VaryMemory(seed)
		next := func() pt.Row {
			return pt.Row{random.Int64N(8) / 7, orNull(random, random.Int64N(times)), orNull(random, random.Int64N(4)-1)}
		}
		for range random.IntN(60) {
			rig.Send(1, next())
		}
		for range 25 {
			rig.Shake(random, true, next)
			if rig.Checkpoint(0); random.IntN(10) == 0 {
				rig.Restore()
			}
			rig.Expect(recompute(spec, rig.Rows, all)...)
		}
		rig.Send(-1, slices.Clone(rig.Rows)...)
		if rig.Checkpoint(0); engineOf(rig).Table.Len()+engineOf(rig).items.Len()+len(rig.Output) > 0 {
			t.Error("something is left after all rows were deleted")
		}
	})
}

func TestWindowsAgainstRecompute(t *testing.T) {
	eachSeed(t, 30, true, func(t *testing.T, seed uint64, random *rand.Rand, spec jobgraph.Over) {
		spec.Closing, spec.Once = &jobgraph.Closing{After: 1}, random.IntN(3) > 0
		rig := newRig(t, spec, 0)
		rig.VaryMemory(seed)
		for window := range int64(3) {
			for range 15 {
				rig.Shake(random, false, func() pt.Row { return pt.Row{window, orNull(random, random.Int64N(30)), random.Int64N(9)} })
			}
			rig.Checkpoint(0)
			rig.Restore()
			rig.Expect(recompute(spec, rig.Rows, func(row pt.Row) bool { return !spec.Once || row[pt.Key] < window })...)
			if rig.Advance(window + 1); engineOf(rig).items.Len() > 0 {
				t.Error("a closed window is still in the state")
			}
		}
		rig.Expect(recompute(spec, rig.Rows, all)...)
	})
}

// byTimestamp makes a spec's RANGE offsets intervals, as they are for an event time.
func byTimestamp(spec jobgraph.Over) jobgraph.Over {
	spec.Calls = slices.Clone(spec.Calls)
	for i := range spec.Calls {
		frame := &spec.Calls[i].Frame
		for _, b := range []*logical.Bound{&frame.Start, &frame.End} {
			if frame.Range && b.Offset != nil {
				b.Offset = new(scalar.Const(types.Of(types.Interval), types.Value{Span: types.Span{Micros: valueOf(*b.Offset)}}))
			}
		}
	}
	return spec
}

func TestTimedAgainstRecompute(t *testing.T) {
	eachSeed(t, 100, false, func(t *testing.T, seed uint64, random *rand.Rand, spec jobgraph.Over) {
		spec.FinalAfter = 1
		rig, watermark := newRig(t, byTimestamp(spec), 0), int64(0)
		rig.VaryMemory(seed)
		rig.Send(1, pt.Row{0, pt.Null, 1})
		for round := range 40 {
			rig.Shake(random, false, func() pt.Row {
				return pt.Row{random.Int64N(8) / 7, watermark + random.Int64N(6), orNull(random, random.Int64N(9)-4)}
			})
			watermark += random.Int64N(3) + random.Int64N(30)/29*50
			rig.Advance(watermark)
			if rig.Checkpoint(0); random.IntN(15) == 0 {
				rig.Restore()
			}
			if round%8 == 0 {
				rig.Expect(recompute(spec, rig.Rows, func(row pt.Row) bool { return row[pt.Time] < watermark })...)
			}
		}
		rig.Advance(batch.EndOfTime)
		rig.Expect(recompute(spec, rig.Rows, all)...)
	})
}

func TestTheWatermarkTrimsTheState(t *testing.T) {
	for left, call := range map[int]logical.OverCall{
		0: callOf("sum", 0, true, -20, 0), 1: callOf("sum", 0, true, pt.Null, 0), 3: callOf("lag", 3, true, pt.Null, 0),
		5: callOf("nth_value", 4, true, pt.Null, 0), 9: callOf("max", 0, false, -9, 0),
	} {
		rig := newRig(t, byTimestamp(specOf(1, call)), 0)
		for time := range int64(300) {
			rig.Send(1, pt.Row{0, time, time})
			if rig.Advance(time); engineOf(rig).items.Len() > 21 {
				t.Fatalf("%+v: the state has %d rows", call, engineOf(rig).items.Len())
			}
		}
		if rig.Advance(1000); engineOf(rig).items.Len() != left || engineOf(rig).Table.Len() != min(left, 1) {
			t.Errorf("%+v: %d rows are left, want %d", call, engineOf(rig).items.Len(), left)
		}
	}
}

func TestARowBehindTheOutputIsLate(t *testing.T) {
	rig := newRig(t, specOf(1, callOf("row_number", 0, true, pt.Null, 0)), 0)
	rig.Send(1, pt.Row{0, 5, 0})
	rig.Advance(6)
	rig.Send(1, pt.Row{0, 4, 0})
	if rig.Advance(7); rig.Rejected != 1 {
		t.Errorf("%d rows were rejected", rig.Rejected)
	}
	rig.Expect(" 0 5 0 1")
}

func TestAppendingDoesNotWalkThePartition(t *testing.T) {
	for _, call := range []logical.OverCall{
		callOf("sum", 0, true, pt.Null, 0), callOf("max", 0, false, pt.Null, 0), callOf("sum", 0, false, -500, 0),
		callOf("min", 0, true, -500, 0), callOf("lag", 1, true, pt.Null, 0), callOf("lead", 1, true, pt.Null, 0),
		callOf("row_number", 0, true, pt.Null, 0), callOf("rank", 0, true, pt.Null, 0), callOf("dense_rank", 0, true, pt.Null, 0),
		callOf("first_value", 0, true, pt.Null, 0), callOf("min", 0, false, pt.Null, pt.Null),
	} {
		const rows = 2000
		for _, mode := range []jobgraph.Arrangement{{}, {Once: true}} {
			spec := specOf(0, call)
			spec.Once = mode.Once
			rig := newRig(t, spec, 0)
			for time := range int64(rows) {
				rig.Send(1, pt.Row{0, time, time})
				rig.Checkpoint(0)
			}
			if rig.Advance(batch.EndOfTime); engineOf(rig).visits > 60*rows || len(rig.Output) != rows {
				t.Errorf("%+v: %d visits for %d rows", spec, engineOf(rig).visits, len(rig.Output))
			}
		}
	}
}

func TestAnUpdateCostsWhatItReaches(t *testing.T) {
	for _, call := range []logical.OverCall{
		callOf("sum", 0, false, -9, 0), callOf("count", 0, true, -5, 5), callOf("lag", 1, true, pt.Null, 0),
		callOf("row_number", 0, true, pt.Null, 0), callOf("dense_rank", 0, true, pt.Null, 0), callOf("max", 0, false, pt.Null, pt.Null),
	} {
		rig := newRig(t, specOf(0, call), 0)
		for time := range int64(3000) {
			rig.Send(1, pt.Row{0, time, time})
		}
		rig.Checkpoint(0)
		engineOf(rig).visits = 0
		rig.Send(-1, pt.Row{0, 1500, 1500})
		rig.Send(1, pt.Row{0, 1500, 7})
		if rig.Checkpoint(0); engineOf(rig).visits > 300 {
			t.Errorf("%+v: %d visits", call, engineOf(rig).visits)
		}
	}
}

func TestStateTTLForgetsAPartitionAndLeavesItsOutput(t *testing.T) {
	for finalAfter := range int64(2) {
		rig := newRig(t, specOf(finalAfter, callOf("count", 0, true, pt.Null, 0)), 10)
		rig.Send(1, pt.Row{1, 5, 0}, pt.Row{2, 5, 0})
		rig.Advance(6)
		rig.Checkpoint(100)
		rig.Send(1, pt.Row{2, 6, 0})
		rig.Checkpoint(105)
		rig.Restore()
		if rig.Checkpoint(110); finalAfter == 0 {
			rig.Send(-1, pt.Row{1, 5, 0})
		}
		rig.Send(1, pt.Row{1, 7, 0}, pt.Row{2, 7, 0})
		rig.Advance(8)
		rig.Checkpoint(111)
		rig.Expect(" 1 5 0 1", " 2 5 0 1", " 2 6 0 2", " 1 7 0 1", " 2 7 0 3")
		if rig.Checkpoint(121); engineOf(rig).Table.Len() > 0 {
			t.Error("partitions outlived their time")
		}
	}
}

func TestADigestKeepsAFloatSumExact(t *testing.T) {
	random, d := rand.New(rand.NewPCG(5, 6)), new(digest)
	missing := new(big.Rat)
	for range 2000 {
		x := math.Ldexp(random.NormFloat64(), random.IntN(400)-200)
		d.addFloat(x)
		missing.Add(missing, new(big.Rat).SetFloat64(x))
	}
	for _, term := range d.terms {
		missing.Sub(missing, new(big.Rat).SetFloat64(term.Float))
	}
	if missing.Sign() != 0 || len(d.terms) > 60 {
		t.Errorf("%d terms miss the sum by %s", len(d.terms), missing)
	}
}
