package join

import (
	"maps"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

func (r *rig) anyRow() row { return row{r.value(4), r.value(3), r.Int64N(2)} }

func (r *rig) letRetract(join *jobgraph.Join) {
	join.Sides[left].Retracts, join.Sides[right].Retracts = !r.chance(3), !r.chance(3)
}

func onlyAdds(join *jobgraph.Join) bool {
	return !join.Sides[left].Retracts && !join.Sides[right].Retracts && (join.Kind == logical.InnerJoin || join.Kind == logical.SemiJoin)
}

func TestRegularJoinEqualsRecompute(t *testing.T) {
	eachKind(t, kinds, func(r *rig, spec *jobgraph.Operator) {
		r.letRetract(spec.Join)
		spec.AppendOnly = onlyAdds(spec.Join)
		r.start(spec)
		tables := [2]bag[row]{{}, {}}
		for range 40 {
			switch input := r.IntN(2); {
			case r.watermarks[input] == batch.EndOfTime:
			case r.chance(15):
				r.advance(input, batch.EndOfTime)
			default:
				r.push(input, r.changes(input, tables[input], r.anyRow)...)
			}
			if r.chance(3) {
				r.checkpoint(0)
				r.expect(r.recompute(tables, anyPair, anyRow))
			}
		}
	})
}

func TestDeletingEveryRowFreesAllState(t *testing.T) {
	eachKind(t, kinds[3:5], func(r *rig, spec *jobgraph.Operator) {
		spec.Join.Sides[left].Retracts, spec.Join.Sides[right].Retracts = true, true
		r.start(spec)
		tables := [2]bag[row]{{}, {}}
		for i := range 10 {
			r.push(i%2, r.changes(i%2, tables[i%2], r.anyRow)...)
		}
		r.checkpoint(0)
		for input, table := range tables {
			for x, count := range table {
				r.push(input, change{row: x, weight: -count})
			}
		}
		r.expect(bag[result]{}, 0)
		r.expectEmpty(r.resident().(*regular).store)
	})
}

func TestEndedInputFreesTheOtherSide(t *testing.T) {
	eachKind(t, kinds[:2], func(r *rig, spec *jobgraph.Operator) {
		r.start(spec)
		r.push(left, r.changes(left, bag[row]{}, r.anyRow)...)
		r.advance(right, batch.EndOfTime)
		r.push(left, r.changes(left, bag[row]{}, r.anyRow)...)
		r.expectEmpty(r.resident().(*regular).store)
	})
}

func TestAdHocJoinShowsRowsOnceCertain(t *testing.T) {
	eachKind(t, kinds, func(r *rig, spec *jobgraph.Operator) {
		spec.AppendOnly, r.env.AdHoc = true, true
		r.start(spec)
		tables := [2]bag[row]{{}, {}}
		isFinal := func(side int, x row) bool {
			return r.watermarks[1-side] == batch.EndOfTime || x[keyColumn] == null && !spec.Join.NullsMatch[0]
		}
		for r.passed != batch.EndOfTime {
			if input := r.IntN(2); r.chance(5) {
				r.advance(input, batch.EndOfTime)
			} else if r.watermarks[input] != batch.EndOfTime {
				r.push(input, r.changes(input, tables[input], r.anyRow)...)
			}
			r.expect(r.recompute(tables, anyPair, isFinal))
		}
	})
}

// Once a key is forgotten, its results stay and the join starts on it afresh.
func TestStateTTLForgetsWholeKeys(t *testing.T) {
	const ttl = 2
	eachKind(t, kinds, func(r *rig, spec *jobgraph.Operator) {
		spec.StateTTL, spec.Join.NullsMatch[0] = ttl, true
		spec.Join.Sides[left].Retracts, spec.Join.Sides[right].Retracts = true, true
		r.start(spec)
		tables, changedAt := [2]bag[row]{{}, {}}, map[int64]int64{}
		stay, stayRejected := bag[result]{}, int64(0)
		for now := range int64(30) {
			input := r.IntN(2)
			changes := r.changes(input, tables[input], r.anyRow)
			for _, c := range changes {
				changedAt[c.row[keyColumn]] = now
			}
			r.push(input, changes...)
			r.checkpoint(now)
			forgotten := [2]bag[row]{{}, {}}
			for side, table := range tables {
				maps.DeleteFunc(table, func(x row, count int64) bool {
					if changedAt[x[keyColumn]]+ttl <= now {
						forgotten[side][x] = count
					}
					return forgotten[side][x] != 0
				})
				for x := range forgotten[side] {
					r.push(side, change{row: x, weight: -1})
				}
			}
			out, rejected := r.recompute(forgotten, anyPair, anyRow)
			for x, count := range out {
				stay.add(x, count)
			}
			stayRejected += rejected
			want, rejected := r.recompute(tables, anyPair, anyRow)
			for x, count := range stay {
				want.add(x, count)
			}
			r.expect(want, rejected+stayRejected)
		}
	})
}

func TestWindowJoinEqualsRecompute(t *testing.T) {
	eachKind(t, kinds, func(r *rig, spec *jobgraph.Operator) {
		join := spec.Join
		r.letRetract(join)
		join.Closing, join.Once, join.NullsMatch = &jobgraph.Closing{After: 1}, r.chance(2), []bool{false, join.NullsMatch[0]}
		join.Sides[left].Keys, join.Sides[right].Keys = []int{timeColumn, keyColumn}, []int{timeColumn, keyColumn}
		spec.AppendOnly = join.Once || onlyAdds(join)
		r.start(spec)
		// A row is open until its own side's watermark closes its window.
		open, closed, now := [2]bag[row]{{}, {}}, [2]bag[row]{{}, {}}, [2]int64{}
		for range 40 {
			input := r.IntN(2)
			r.push(input, r.changes(input, open[input], func() row { return row{r.value(2), r.value(3), now[input] + r.Int64N(2)} })...)
			now[input] += r.Int64N(3) / 2
			r.advance(input, now[input])
			maps.DeleteFunc(open[input], func(x row, count int64) bool {
				if x[timeColumn] < now[input] {
					closed[input][x] = count
				}
				return x[timeColumn] < now[input]
			})
			r.checkpoint(0)
			shown := [2]bag[row]{maps.Clone(closed[left]), maps.Clone(closed[right])}
			for side := range shown {
				maps.Copy(shown[side], open[side])
				maps.DeleteFunc(shown[side], func(x row, _ int64) bool { return join.Once && x[timeColumn] >= min(now[left], now[right]) })
			}
			r.expect(r.recompute(shown, func(a, b row) bool { return a[timeColumn] == b[timeColumn] }, anyRow))
		}
		r.advance(left, 100)
		r.advance(right, 100)
		if once, ok := r.resident().(*windowed); ok {
			r.expectEmpty(once.store)
		} else {
			r.expectEmpty(r.resident().(*regular).store)
		}
	})
}

func TestIntervalJoinEqualsRecompute(t *testing.T) {
	eachKind(t, kinds, func(r *rig, spec *jobgraph.Operator) {
		least := r.Int64N(9) - 6
		greatest := least + r.Int64N(7) - 1
		spec.AppendOnly, spec.Join.Interval = true, &jobgraph.JoinInterval{Least: least, Greatest: greatest}
		spec.Join.Sides[left].EventTime, spec.Join.Sides[right].EventTime = new(timeColumn), new(timeColumn)
		r.timed = []int{left, right}
		r.start(spec)
		tables, now := [2]bag[row]{{}, {}}, [2]int64{-20, -20}
		isNear := func(a, b row) bool {
			gap := b[timeColumn] - a[timeColumn]
			return a[timeColumn] != null && b[timeColumn] != null && least <= gap && gap <= greatest
		}
		isFinal := func(side int, x row) bool {
			return x[timeColumn] == null || x[timeColumn]+[2]int64{greatest, -least}[side] < min(r.watermarks[left], r.watermarks[right])
		}
		for range 40 {
			input := r.IntN(2)
			r.push(input, r.changes(input, tables[input], func() row { return row{r.value(2), r.value(3), r.timeFrom(now[input])} })...)
			if r.chance(2) {
				now[input] += r.Int64N(6)
				r.advance(input, now[input])
			}
			if r.chance(3) {
				r.checkpoint(0)
				r.expect(r.recompute(tables, isNear, isFinal))
			}
		}
		r.advance(left, 1000)
		r.advance(right, 1000)
		r.expect(r.recompute(tables, isNear, anyRow))
		r.expectEmpty(r.resident().(*interval).store)
	})
}

// timeFrom returns a time that is not late, or NULL.
func (r *rig) timeFrom(watermark int64) int64 {
	if r.chance(12) {
		return null
	}
	return watermark + r.Int64N(5)
}

func TestLeadingPairsAreNeverDropped(t *testing.T) {
	dropped := 0
	eachKind(t, kinds[:1], func(r *rig, spec *jobgraph.Operator) {
		side := r.IntN(2)
		spec.AppendOnly, spec.Join.Leading = true, &jobgraph.LeadingPairs{Side: side, Order: scalar.SortKey{Column: timeColumn, Descending: true}}
		r.start(spec)
		tables := [2]bag[row]{{}, {}}
		for range 30 {
			input := r.IntN(2)
			r.push(input, r.changes(input, tables[input], func() row { return row{r.value(2), r.value(3), r.Int64N(20)} })...)
		}
		r.catchUp()
		all, rejections := r.recompute(tables, anyPair, anyRow)
		latest := map[row]int64{}
		for pair := range all {
			latest[pair[1-side]] = max(latest[pair[1-side]], pair[side][timeColumn])
		}
		for pair, count := range all {
			if pair[side][timeColumn] < latest[pair[1-side]] && r.out[pair] < count {
				all.add(pair, r.out[pair]-count)
				dropped++
			}
		}
		r.expect(all, rejections)
	})
	if dropped == 0 {
		t.Error("no pair was ever dropped")
	}
}
