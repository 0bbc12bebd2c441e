package scalar

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
)

// InZone returns e with every part whose value depends on a time zone set to this one.
func (e Expr) InZone(zone types.Zone) Expr {
	moved, _ := e.inZone(zone.Name())
	return moved
}

// inZone copies only what it changes, since the binder passes over each expression once for every level above it.
func (e Expr) inZone(name string) (_ Expr, changed bool) {
	for i := range e.Args {
		if arg, moved := e.Args[i].inZone(name); moved {
			if !changed {
				e.Args, changed = slices.Clone(e.Args), true
			}
			e.Args[i] = arg
		}
	}
	if e.Zone != name && e.readsZone() {
		e.Zone, changed = name, true
	}
	return e, changed
}

// TimeZone returns the zone in which e's own operation is computed.
func (e Expr) TimeZone() (types.Zone, error) {
	zone, _, err := types.SessionZone(e.Zone)
	return zone, err
}

func (e Expr) readsZone() bool {
	takesInstant := func() bool {
		return slices.ContainsFunc(e.Args, func(arg Expr) bool { return arg.Type.HoldsInstants() })
	}
	switch e.Op {
	case OpCast, OpAssign, OpTryCast:
		return convertsInstants(e.Args[0].Type, e.Type)
	case "+", "-":
		return e.Type.Kind == timestamptz && slices.ContainsFunc(e.Args, mayCountDays)
	case "localtimestamp", "current_date":
		return true
	case "make_timestamptz":
		return len(e.Args) == 6
	case "to_timestamp":
		return len(e.Args) == 2
	case "date_trunc":
		return len(e.Args) == 2 && takesInstant()
	case "extract", "date_part", "to_char", "age",
		"concat_ws", "format", "array_to_string", "to_jsonb", "jsonb_build_array", "jsonb_build_object":
		return takesInstant()
	default:
		return false
	}
}

// convertsInstants reports whether a cast turns a timestamptz into anything else, or anything else into one.
func convertsInstants(from, to types.Type) bool {
	if from.Kind != to.Kind {
		return from.HoldsInstants() || to.HoldsInstants()
	}
	return !slices.EqualFunc(parts(from), parts(to), func(a, b types.Type) bool { return !convertsInstants(a, b) })
}

// mayCountDays reports whether e is an interval that may have days or months, whose lengths depend on the zone.
func mayCountDays(e Expr) bool {
	if e.Type.Kind != interval || e.Op != OpConst {
		return e.Type.Kind == interval
	}
	v, _ := e.Value()
	return v.Span.Days != 0 || v.Span.Months != 0
}
