package join

import (
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
)

// meet adds to want what a left row gives with a version, or with none if that is nil. It returns the rejections.
func (r *rig) meet(want bag[result], x row, count int64, version *row) int64 {
	matches, fails := false, false
	if version != nil {
		matches, fails = r.test(x, *version)
	}
	if matches {
		want.add(result{x, *version}, count)
	} else if r.env.Spec.Join.Kind == logical.LeftJoin {
		want.add(result{x, nullRow}, count)
	}
	if fails {
		return count
	}
	return 0
}

// A versioned table is the model of a temporal join's right side.
type versioned struct {
	present map[int64]row
	// history lists each key's versions in the order written. A deletion has no row.
	history map[int64][]version
	late    int64
}

type version struct {
	from int64
	row  *row
}

// write inserts, updates or deletes one row, and returns the changes.
func (v *versioned) write(r *rig, commit, watermark int64) (changes []change) {
	key := r.Int64N(3)
	old, exists := v.present[key]
	if exists {
		changes = append(changes, change{old, -1, watermark, commit})
	}
	if exists && r.chance(3) {
		delete(v.present, key)
		ended := slices.DeleteFunc(v.history[key], func(earlier version) bool { return earlier.from >= watermark })
		v.history[key] = append(ended, version{from: watermark})
		return changes
	}
	next := row{key, r.value(3), watermark + r.Int64N(6) - 1}
	if v.present[key] = next; next[timeColumn] < watermark {
		v.late++
	} else {
		v.history[key] = append(v.history[key], version{next[timeColumn], &next})
	}
	return append(changes, change{next, 1, watermark, commit})
}

func (v *versioned) asOf(x row) *row {
	best := version{from: batch.NoWatermark}
	for _, candidate := range v.history[x[keyColumn]] {
		if best.from <= candidate.from && candidate.from <= x[timeColumn] {
			best = candidate
		}
	}
	return best.row
}

func TestTemporalJoinEqualsRecompute(t *testing.T) {
	eachKind(t, kinds[:2], func(r *rig, spec *jobgraph.Operator) {
		spec.AppendOnly, spec.Join.AsOf, spec.Join.Sides[right].Retracts = true, jobgraph.AsOfEventTime, true
		spec.Join.Sides[left].EventTime, spec.Join.Sides[right].EventTime = new(timeColumn), new(timeColumn)
		r.timed = []int{left}
		r.start(spec)
		lefts, table, now := bag[row]{}, &versioned{present: map[int64]row{}, history: map[int64][]version{}}, [2]int64{}
		for commit := range int64(120) {
			input := r.IntN(2)
			if input == left {
				r.push(left, r.changes(left, lefts, func() row { return row{r.value(4), r.value(3), r.timeFrom(now[left])} })...)
			} else {
				for _, c := range table.write(r, commit, now[right]) {
					r.push(right, c)
					r.advance(right, now[right])
				}
			}
			now[input] += r.Int64N(3) / 2
			if r.advance(input, now[input]); !r.chance(4) {
				continue
			}
			r.checkpoint(0)
			want, rejections := bag[result]{}, table.late
			for x, count := range lefts {
				if x[timeColumn] == null || x[timeColumn] < min(r.watermarks[left], r.watermarks[right]) {
					rejections += r.meet(want, x, count, table.asOf(x))
				}
			}
			r.expect(want, rejections)
		}
		r.advance(left, 1000)
		r.advance(right, 1000)
		if s := r.resident().(*temporal).store; s.tables[left].Len() > 0 || s.tables[right].Len() > len(table.present) || s.keys.Len() != len(table.present) {
			r.Fatalf("%d versions of %d keys are kept for %d rows", s.tables[right].Len(), s.keys.Len(), len(table.present))
		}
	})
}

// A left row meets the table as of the next barrier, and a retraction takes back just what its row gave.
func TestLookupJoinNeverRewrites(t *testing.T) {
	eachKind(t, kinds[:2], func(r *rig, spec *jobgraph.Operator) {
		spec.Join.AsOf, spec.Join.Sides[right].Retracts = jobgraph.AsOfBarrier, true
		spec.AppendOnly = r.chance(2)
		spec.Join.Sides[left].Retracts = !spec.AppendOnly
		r.start(spec)
		table := &versioned{present: map[int64]row{}, history: map[int64][]version{}}
		lefts, met, serial := bag[row]{}, map[row]*row{}, int64(0)
		for range 30 {
			r.push(left, r.changes(left, lefts, func() row { serial++; return row{r.value(4), r.value(3), serial} })...)
			r.push(right, table.write(r, 0, 0)...)
			if r.chance(2) {
				continue
			}
			r.checkpoint(0)
			want, rejections := bag[result]{}, int64(0)
			for x, count := range lefts {
				if _, answered := met[x]; !answered {
					met[x] = nil
					if present, ok := table.present[x[keyColumn]]; ok {
						met[x] = &present
					}
				}
				rejections += r.meet(want, x, count, met[x])
			}
			r.expect(want, rejections)
		}
	})
}

func TestLookupJoinLoadsBoundedTableFirst(t *testing.T) {
	eachKind(t, kinds[:2], func(r *rig, spec *jobgraph.Operator) {
		spec.AppendOnly, spec.Join.AsOf, spec.Join.Sides[right].EventTime = true, jobgraph.AsOfEnd, new(timeColumn)
		r.timed = []int{left}
		r.start(spec)
		lefts, latest := bag[row]{}, map[int64]*row{}
		for now := range int64(12) {
			r.push(left, r.changes(left, lefts, func() row { return row{r.value(4), r.value(3), now} })...)
			r.advance(left, now)
			if x := (row{r.Int64N(3), r.value(3), r.Int64N(4)}); now < 6 {
				if r.push(right, change{row: x, weight: 1}); latest[x[keyColumn]] == nil || latest[x[keyColumn]][timeColumn] <= x[timeColumn] {
					latest[x[keyColumn]] = &x
				}
				r.checkpoint(0)
				r.expect(bag[result]{}, 0)
				continue
			}
			r.advance(right, batch.EndOfTime)
			want, rejections := bag[result]{}, int64(0)
			for x, count := range lefts {
				rejections += r.meet(want, x, count, latest[x[keyColumn]])
			}
			if r.expect(want, rejections); r.passed != now {
				r.Fatalf("the watermark is %d, but the left's is %d", r.passed, now)
			}
		}
	})
}
