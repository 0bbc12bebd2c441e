package physical

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// filterByClock has a ClockFilter test the conditions on now(), if there are any, and returns those still to be tested.
func (b *Builder) filterByClock(in Stream, conditions []scalar.Expr) (Stream, []scalar.Expr, error) {
	onClock := func(e scalar.Expr) bool { return calls(e, isNow) }
	if !slices.ContainsFunc(conditions, onClock) {
		return in, conditions, nil
	}
	in, conditions = b.filterEarly(in, conditions)
	spec := &jobgraph.ClockFilter{}
	for _, condition := range conditions {
		if onClock(condition) && !addClockCondition(spec, condition, in) {
			text := condition.Format(func(id int) string { return in.Columns[in.Position(id)].Name })
			hint := "Compare the row with a time that only moves forward, as in ts > now() - INTERVAL '1 hour' or day = current_date."
			if calls(condition, stepsBack) {
				hint = "A time that is months from now steps back at a month's end, as do local time and one that is days from now when clocks change. " +
					"Count in hours, as in ts > now() - INTERVAL '24 hours', or move the row's time, as in ts + INTERVAL '1 month' > now()."
			}
			return Stream{}, nil, sql.Unsupported("this condition on now() in a streaming query").
				WithDetail("A row must enter and leave at most once as time passes, which is not sure of %s.", text).WithHint("%s", hint)
		}
	}
	// Rows come and go when their event time is long past.
	out := Stream{Columns: in.Columns, Key: in.Key, AppendOnly: in.AppendOnly && len(spec.Stay) == 0}
	return b.add(jobgraph.Operator{ClockFilter: spec}, out, b.keyByRow(in)), slices.DeleteFunc(conditions, onClock), nil
}

// addClockCondition reports false if the condition could change more than once each way.
func addClockCondition(spec *jobgraph.ClockFilter, condition scalar.Expr, in Stream) bool {
	if condition.Op == "=" {
		atLeast, atMost := condition, condition
		atLeast.Op, atMost.Op = ">=", "<="
		return addClockCondition(spec, atLeast, in) && addClockCondition(spec, atMost, in)
	}
	onTime := condition.Renumber(in.Position).Rewrite(func(e scalar.Expr) scalar.Expr {
		if isNow(e) {
			return timeAs(e, scalar.Column(len(in.Columns), instant))
		}
		return e
	})
	switch trendOf(condition) {
	case rising:
		spec.Enter = append(spec.Enter, onTime)
	case falling:
		spec.Stay = append(spec.Stay, onTime)
	default:
		return false
	}
	return true
}

// A trend is the set of ways in which a value may move, for one row, as time passes. False is below NULL, and that below true.
type trend uint8

const (
	steady  trend = 0
	rising  trend = 1
	falling trend = 2
	anyWay        = rising | falling
)

func (t trend) reversed() trend { return t&rising<<1 | t&falling>>1 }

func trendOf(e scalar.Expr) trend {
	if at, ok := dayOfLocalTime(e); ok {
		return trendOf(at)
	}
	switch {
	case !e.Volatile():
		return steady
	case e.Type.Kind == types.Time: // It starts again each day.
		return anyWay
	case stepsBack(e):
		return anyWay
	case isNow(e):
		return rising
	case len(e.Args) == 0:
		return anyWay
	}
	var all trend
	for i, arg := range e.Args {
		switch t := trendOf(arg); effectOf(e, i) {
		case rising:
			all |= t
		case falling:
			all |= t.reversed()
		default:
			if t != steady {
				return anyWay
			}
		}
	}
	return all
}

// effectOf returns how a call's value moves when one argument rises.
func effectOf(e scalar.Expr, arg int) trend {
	last, kind := arg == len(e.Args)-1, e.Args[arg].Type.Kind
	switch e.Op {
	case "+", scalar.OpAnd, scalar.OpOr:
		return rising
	case scalar.OpNot:
		return falling
	case "-", ">", ">=":
		return choose(last, falling, rising)
	case "<", "<=":
		return choose(last, rising, falling)
	case scalar.OpCase:
		return choose(last || arg%2 == 1, rising, anyWay)
	case scalar.OpCoalesce, "greatest", "least":
		return choose(kind != types.Bool, rising, anyWay)
	case "*", "/":
		return choose((e.Op == "*" || arg == 0) && isPositive(e.Args[1-arg]), rising, anyWay)
	case scalar.OpCast:
		return choose(isMoment(kind) && isMoment(e.Type.Kind) || isNumber(kind) && isNumber(e.Type.Kind), rising, anyWay)
	case "floor", "ceil", "ceiling", "round", "trunc", "to_timestamp":
		return choose(arg == 0 && isNumber(kind), rising, anyWay)
	case "date_trunc", "date_bin":
		return choose(arg == 1 && isMoment(kind), rising, anyWay)
	case "extract", "date_part":
		return choose(last && (isText(e.Args[0], "epoch") || isText(e.Args[0], "year") && isMoment(kind)), rising, anyWay)
	case "timezone":
		return choose(last && (isText(e.Args[0], "utc") || e.Args[0].Type.Kind == types.Interval), rising, anyWay)
	default:
		return anyWay
	}
}

func choose(condition bool, ifSo, otherwise trend) trend {
	if condition {
		return ifSo
	}
	return otherwise
}

func isMoment(kind types.Kind) bool {
	return kind == types.Date || kind == types.Timestamp || kind == types.Timestamptz
}

func isNumber(kind types.Kind) bool {
	return slices.Contains([]types.Kind{types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric}, kind)
}

func isText(e scalar.Expr, text string) bool {
	return e.Literal != nil && strings.EqualFold(*e.Literal, text)
}

// isPositive reports whether e is a constant number that is not negative.
func isPositive(e scalar.Expr) bool {
	if e.Op == scalar.OpCast && isNumber(e.Type.Kind) {
		return isPositive(e.Args[0])
	}
	return e.Literal != nil && isNumber(e.Type.Kind) && !strings.HasPrefix(*e.Literal, "-")
}
