package aggregate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

func distinctCounts() []model {
	all := modelOf("count", intColumn, bigint, func(values []types.Value) any { return len(values) })
	all.Distinct = true
	some := all
	some.Filter = new(passesColumn)
	return []model{all, some}
}

// pushIntegers adds rows whose values are dense, spaced or scattered around zero and the ends of their type.
func (r *rig) pushIntegers(rng *rand.Rand, groups map[int64][]row) {
	var rows []row
	for range 600 {
		n := []int64{0, 1 << 15, math.MaxInt64}[rng.IntN(3)] + (rng.Int64N(300)-150)*[]int64{1, 1, 64, 1 << 33}[rng.IntN(4)]
		x := row{key: rng.Int64N(2), n: n, passes: rng.IntN(3) == 0, null: rng.IntN(20) == 0}
		rows, groups[x.key] = append(rows, x), append(groups[x.key], x)
	}
	r.push(rows)
	r.checkpoint(0)
}

func (r *rig) expectGroups(groups map[int64][]row) {
	want := map[string]int64{}
	for key, rows := range groups {
		want[r.line(key, rows)] = 1
	}
	r.expect(want)
}

func TestDistinctIntegersFillBlocksOfEveryWidth(t *testing.T) {
	for seed := range uint64(8) {
		rng, groups := rand.New(rand.NewPCG(seed, 0)), map[int64][]row{}
		r := newRig(t, seed, jobgraph.Aggregate{}, seed < 4, 0, distinctCounts()...)
		for range 8 {
			if r.pushIntegers(rng, groups); rng.IntN(2) == 0 {
				r.restore()
			}
		}
		r.expectGroups(groups)
	}
}

func TestDistinctIntegersThatWereSavedWithoutBlocksCountOnce(t *testing.T) {
	rng, groups := rand.New(rand.NewPCG(1, 0)), map[int64][]row{}
	r := newRig(t, 0, jobgraph.Aggregate{}, false, 0, distinctCounts()...)
	g := r.ops[0].(*results).groups
	g.sifters[0] = g.sets[0]
	r.pushIntegers(rng, groups)
	if g.sets[0].items.Len() == 0 {
		t.Fatal("no value has an item of its own")
	}
	for range 3 {
		r.restore()
		r.pushIntegers(rng, groups)
	}
	r.expectGroups(groups)
}
