package scalar

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// These are the Operator of an OpSystem that changes a setting or sees the change. Neither is computed ahead of its row.
const (
	SetConfig      Op = "set_config"
	CurrentSetting Op = "current_setting"
)

// Volatile reports whether e may give two results for the same row, as random() and now() do.
func (e Expr) Volatile() bool {
	s, _ := e.Signature()
	return s.Volatile || e.Operator == SetConfig || slices.ContainsFunc(e.Args, Expr.Volatile)
}

// CanFail is false only if no row can make e raise an error.
func (e Expr) CanFail() bool { return !e.infallible() || slices.ContainsFunc(e.Args, Expr.CanFail) }

// infallible looks at e's own operation, and not at how its arguments are computed.
func (e Expr) infallible() bool {
	switch e.Op {
	case OpColumn, OpConst, OpAnd, OpOr, OpIn, OpCase, OpCoalesce, OpTryCast, OpSubscript, OpSlice, OpField:
		return true
	case OpAny, OpAll:
		return Expr{Op: e.Operator, Type: e.Type, Args: []Expr{e.Args[0], Null(e.Args[1].Type.Elem())}}.infallible()
	case OpArray, OpRow:
		// Only values of unbounded size can pass the limit on the result's.
		return !slices.ContainsFunc(e.Args, func(arg Expr) bool { return arg.Type.Layout() == types.BytesLayout })
	case OpCast, OpAssign:
		if e.Zone != "" {
			return false // A local time can lie outside the calendar.
		}
		from := e.Args[0].Type
		if e.Type.CatalogOnly() {
			return from.Kind.IsReference() && e.Type.Kind == oid // The rest cut or wrap, so the planner must not see through them.
		}
		return widens(from, e.Type) && from.Kind != array || preferred(from.Kind) == timestamptz && preferred(e.Type.Kind) == timestamptz && !e.Type.Limited
	case "/", "%":
		divisor := e.Args[1].Literal
		return e.Type.Layout() == types.IntLayout && divisor != nil && *divisor != "0" && *divisor != "-1"
	case OpLike, OpNotLike, OpILike, OpNotILike:
		pattern := e.Args[1].Literal
		return len(e.Args) == 2 && pattern != nil && !strings.HasSuffix(*pattern, `\`)
	default:
		s, _ := e.Signature()
		return s.infallible
	}
}
