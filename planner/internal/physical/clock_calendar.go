package physical

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// stepsBack reports whether the calendar can take e back while its argument moves on. Local time repeats an hour
// when clocks are put back, and a month before each of the last days of March is the same 28 February.
func stepsBack(e scalar.Expr) bool {
	switch {
	case e.Op == "localtimestamp":
		return changesClocks(e, 0)
	case e.Op == scalar.OpCast && e.Type.Kind != types.Date && isMoment(e.Type.Kind):
		return e.Args[0].Volatile() && !movesByDays(e.Args[0]) && changesClocks(e, reachOf(e.Args[0]))
	case (e.Op == "+" || e.Op == "-") && isMoment(e.Type.Kind):
		i := slices.IndexFunc(e.Args, func(arg scalar.Expr) bool { return arg.Type.Kind == types.Interval })
		if i < 0 || !e.Args[i].Volatile() && movesByDays(e.Args[1-i]) {
			return false
		}
		// An interval that moves is a difference of times, which has days but no months.
		months, days := calendarUnits(e.Args[i])
		return months && e.Args[1-i].Volatile() || days && changesClocks(e, reachOf(e))
	default:
		return false
	}
}

// calendarUnits reports whether an interval may have months, and whether it may have days.
func calendarUnits(span scalar.Expr) (months, days bool) {
	switch span.Op {
	case scalar.OpConst:
		v, _ := span.Value()
		return v.Span.Months != 0, v.Span.Months != 0 || v.Span.Days != 0
	case "make_interval":
		return slices.ContainsFunc(span.Args[:min(len(span.Args), 2)], mayNotBeZero),
			slices.ContainsFunc(span.Args[:min(len(span.Args), 4)], mayNotBeZero)
	case "+", "-", "*", "/", scalar.OpCase, scalar.OpCoalesce, "greatest", "least":
		for _, arg := range span.Args {
			if arg.Type.Kind == types.Interval {
				m, d := calendarUnits(arg)
				months, days = months || m, days || d
			}
			days = days || span.Op == "-" && isMoment(arg.Type.Kind)
		}
		return months, days
	default:
		return true, true
	}
}

func mayNotBeZero(e scalar.Expr) bool { return !isText(e, "0") }

// movesByDays reports whether a moment keeps its time of day as time passes.
func movesByDays(e scalar.Expr) bool {
	switch {
	case e.Type.Kind == types.Date:
		return true
	case e.Op == "date_trunc":
		return len(e.Args) == 2 && isDayOrLonger(e.Args[0])
	case e.Op == scalar.OpCast:
		return movesByDays(e.Args[0])
	case e.Op == "+" || e.Op == "-":
		by, _ := e.Args[1].Value()
		exact := e.Type.Kind == types.Timestamp || e.Args[1].Op == scalar.OpConst && by.Span.Micros == 0
		return exact && !e.Args[1].Volatile() && movesByDays(e.Args[0])
	default:
		return false
	}
}

func isDayOrLonger(unit scalar.Expr) bool {
	return unit.Literal != nil &&
		slices.Contains([]string{"day", "week", "month", "quarter", "year", "decade", "century", "millennium"}, types.UnitName(*unit.Literal))
}

// dayOfLocalTime returns the instant, if e is its local time cut to a day or more. That moves as the instant does,
// since clocks are put back, but not into the day before.
func dayOfLocalTime(e scalar.Expr) (at scalar.Expr, ok bool) {
	if (e.Op != scalar.OpCast || e.Type.Kind != types.Date) && (e.Op != "date_trunc" || !isDayOrLonger(e.Args[0])) {
		return at, false
	}
	switch local := e.Args[len(e.Args)-1]; {
	case local.Op == "localtimestamp":
		return scalar.Expr{Op: "now", Type: instant}, true
	case local.Op == scalar.OpCast && local.Args[0].Type.Kind == types.Timestamptz:
		return local.Args[0], true
	case local.Op == "timezone" && !local.Args[0].Volatile() && local.Args[1].Type.Kind == types.Timestamptz:
		return local.Args[1], true
	default:
		return at, false
	}
}

// unknownReach stands for a distance that depends on the row.
const unknownReach = 100 * 366

// reachOf returns at most how many days from the present the moments within e lie.
func reachOf(e scalar.Expr) (days int64) {
	switch {
	case e.Op == scalar.OpConst && e.Type.Kind == types.Interval:
		v, _ := e.Value()
		parts := []int64{31 * int64(v.Span.Months), int64(v.Span.Days), v.Span.Micros / types.MicrosPerDay}
		for _, part := range parts {
			days += max(part, -part)
		}
	case e.Op == "+" || e.Op == "-" || e.Op == scalar.OpCast:
		for _, arg := range e.Args {
			days += reachOf(arg)
		}
	case !isNow(e):
		return unknownReach
	}
	return min(days, unknownReach)
}

// changesClocks reports whether the zone of e has changed its offset in the last days, or is known to do so in the next years.
func changesClocks(e scalar.Expr, daysBack int64) bool {
	const week, ahead = 7 * types.MicrosPerDay, 2 * 366 * types.MicrosPerDay
	zone, _ := e.TimeZone() // The binder has checked it.
	now := time.Now().UnixMicro()
	for at := now - daysBack*types.MicrosPerDay - week; at < now+ahead; at += week {
		if zone.ToLocal(at)-at != zone.ToLocal(now)-now {
			return true
		}
	}
	return false
}
