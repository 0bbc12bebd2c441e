package physical

import (
	"maps"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// longestOffset is about a thousand years in microseconds. Sums of such offsets cannot overflow.
const longestOffset = 1 << 55

// A timeSum is a constant number of microseconds plus a multiple of each of some columns.
type timeSum struct {
	multiples map[int]int64
	offset    int64
	// doubt is how far the sum may be off, because a zone's days are not all alike.
	doubt int64
}

// add adds e, times sign, and reports whether e is made only of timestamps, constant intervals, plus and minus.
// A day counts as 24 hours. A month has no one length.
func (s *timeSum) add(e scalar.Expr, sign int64) bool {
	isTime := func(t types.Type) bool { return t.Kind == types.Timestamp || t.Kind == types.Timestamptz }
	zone, err := e.TimeZone()
	if err != nil {
		return false
	}
	if s.doubt += zone.Spread(); e.Op == scalar.OpCast && e.Zone != "" {
		s.doubt += types.MicrosPerDay
	}
	switch {
	case e.Op == scalar.OpColumn && isTime(e.Type):
		s.multiples[e.Column] += sign
		return true
	case e.Op == scalar.OpConst && e.Type.Kind == types.Interval:
		const day = 24 * 60 * 60 * 1e6
		value, err := e.Value()
		span := value.Span
		s.offset += sign * (int64(span.Days)*day + span.Micros)
		size := math.Abs(float64(span.Days))*day + math.Abs(float64(span.Micros))
		return err == nil && !value.Null && span.Months == 0 && size < longestOffset && max(s.offset, -s.offset) < longestOffset
	case e.Op == scalar.OpCast:
		return isTime(e.Type) && !e.Type.Limited && isTime(e.Args[0].Type) && s.add(e.Args[0], sign)
	case e.Op == "-" && len(e.Args) == 1:
		return s.add(e.Args[0], -sign)
	case e.Op == "-":
		return s.add(e.Args[0], sign) && s.add(e.Args[1], -sign)
	case e.Op == "+" && len(e.Args) == 2:
		return s.add(e.Args[0], sign) && s.add(e.Args[1], sign)
	default:
		return false
	}
}

// limitOn returns what a comparison says of the right time less the left time, if it speaks of nothing else.
// The limit is exact if the comparison says no more than that.
func limitOn(times [2]int, e scalar.Expr) (limit jobgraph.JoinInterval, exact bool) {
	limit = jobgraph.JoinInterval{Least: math.MinInt64, Greatest: math.MaxInt64}
	difference := timeSum{multiples: map[int]int64{}}
	if !slices.Contains([]scalar.Op{"<", "<=", "=", ">=", ">"}, e.Op) || !difference.add(e.Args[0], 1) || !difference.add(e.Args[1], -1) {
		return limit, false
	}
	sign := difference.multiples[times[1]]
	if sign != 1 && sign != -1 || !maps.Equal(difference.multiples, map[int]int64{times[0]: -sign, times[1]: sign}) {
		return limit, false
	}
	at, gap := -sign*difference.offset, int64(0)
	if e.Op == "<" || e.Op == ">" {
		gap = 1
	}
	isUpper := (e.Op == "<" || e.Op == "<=") == (sign > 0)
	if isUpper || e.Op == "=" {
		limit.Greatest = at - gap + difference.doubt
	}
	if !isUpper || e.Op == "=" {
		limit.Least = at + gap - difference.doubt
	}
	return limit, difference.doubt == 0
}

// findInterval looks for event times of the two sides that the condition keeps within a constant distance,
// and takes the comparisons that say so out of the condition.
func (j *joining) findInterval() bool {
	for _, left := range j.in[0].Columns {
		for _, right := range j.in[1].Columns {
			if len(j.in[0].eventTimes[left.ID]) > 0 && len(j.in[1].eventTimes[right.ID]) > 0 && j.tryInterval([2]int{left.ID, right.ID}) {
				return true
			}
		}
	}
	return false
}

func (j *joining) tryInterval(times [2]int) bool {
	interval := jobgraph.JoinInterval{Least: math.MinInt64, Greatest: math.MaxInt64}
	narrows := func(e scalar.Expr) bool {
		limit, exact := limitOn(times, e)
		interval.Least, interval.Greatest = max(interval.Least, limit.Least), min(interval.Greatest, limit.Greatest)
		return exact
	}
	rest := slices.DeleteFunc(slices.Clone(j.rest), narrows)
	for _, key := range j.keys {
		narrows(key.condition) // An equality also stays a key, so that it spreads the rows over subtasks.
	}
	if interval.Least == math.MinInt64 || interval.Greatest == math.MaxInt64 {
		return false
	}
	j.spec.Interval, j.times, j.rest = &interval, times, rest
	return true
}

func (b *Builder) planInterval(j *joining) error {
	j.out.AppendOnly, j.out.eventTimes = true, map[int]origins{}
	sources := slices.Concat(j.in[0].eventTimes[j.times[0]], j.in[1].eventTimes[j.times[1]])
	for side, id := range j.times {
		in := j.in[side]
		if name := in.Columns[in.Position(id)].Name; !in.AppendOnly {
			return sql.Unsupported("an interval join of rows that can be updated or deleted").At(j.Pos).
				WithDetail("The %s side can change.", [2]string{"left", "right"}[side]).
				WithHint("Read an append-only table, such as one with a WATERMARK and no primary key. "+
					"Or compare coalesce(%s, %[1]s), which is no event time, for a regular join that keeps all rows.", name)
		}
		j.in[side] = b.dropLate(in, id)
		if side == 0 || j.emitsRight() {
			j.out.eventTimes[id] = sources
		}
	}
	return nil
}
