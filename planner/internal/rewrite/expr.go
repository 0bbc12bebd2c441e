package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	boolean     = types.Of(types.Bool)
	always      = scalar.Const(boolean, types.Value{Bool: true})
	never       = scalar.Const(boolean, types.Value{})
	comparisons = []scalar.Op{"=", "<>", "<", "<=", ">", ">="}
	// clocks give every row the same value at any one instant.
	clocks = []scalar.Op{"now", "localtimestamp", "current_date", "localtime"}
)

// test builds a condition from arguments that already have the kinds that op takes.
func test(op scalar.Op, args ...scalar.Expr) scalar.Expr {
	return scalar.Expr{Op: op, Type: boolean, Args: args}
}

// conjuncts splits conditions at their ANDs, and leaves out those that say nothing more.
func conjuncts(conditions ...scalar.Expr) []scalar.Expr {
	var parts []scalar.Expr
	for _, part := range test(scalar.OpAnd, conditions...).Conjuncts() {
		if !part.Equal(always) && (erratic(part) || !slices.ContainsFunc(parts, part.Equal)) {
			parts = append(parts, part)
		}
	}
	return parts
}

func allOf(conditions []scalar.Expr) scalar.Expr {
	if conditions = conjuncts(conditions...); len(conditions) > 0 {
		return scalar.And(conditions...)
	}
	return always
}

func filtered(n logical.Node, conditions []scalar.Expr) logical.Node {
	if condition := allOf(conditions); !condition.Equal(always) {
		return &logical.Filter{Input: n, Condition: condition}
	}
	return n
}

func contains(e scalar.Expr, matches func(scalar.Expr) bool) bool {
	return matches(e) || slices.ContainsFunc(e.Args, func(arg scalar.Expr) bool { return contains(arg, matches) })
}

// erratic reports whether each evaluation of e may differ, as with random(), so that it must stay where it is written.
func erratic(e scalar.Expr) bool {
	return e.Rewrite(func(part scalar.Expr) scalar.Expr {
		if slices.Contains(clocks, part.Op) {
			return scalar.Null(part.Type)
		}
		return part
	}).Volatile()
}

// risky reports whether e may fail for some rows, so that it must not meet more rows than it would have.
// A time moved by a constant or a zone does not count, though it could leave the calendar: time bounds must reach their join.
func risky(e scalar.Expr) bool {
	return e.Rewrite(func(part scalar.Expr) scalar.Expr {
		isTime := slices.Contains([]types.Kind{types.Date, types.Timestamp, types.Timestamptz}, part.Type.Kind)
		switch {
		case len(part.Args) > 0 && len(part.Columns()) == 0 && part.Volatile():
			return scalar.Null(part.Type)
		case isTime && (part.Op == "+" || part.Op == "-") && len(part.Args[1].Columns()) == 0 && !part.Args[0].CanFail():
			return scalar.Column(0, part.Type)
		case isTime && part.Op == scalar.OpCast && part.Zone != "":
			part.Zone = ""
			return part
		default:
			return part
		}
	}).CanFail()
}

// unsure reports whether computing e once more might give another value, or another error.
func unsure(e scalar.Expr) bool { return e.Volatile() || risky(e) }

func indexOf(columns []logical.Column, id int) int {
	return slices.IndexFunc(columns, func(c logical.Column) bool { return c.ID == id })
}

func idsOf(columns []logical.Column) []int {
	ids := make([]int, len(columns))
	for i, c := range columns {
		ids[i] = c.ID
	}
	return ids
}

// readsOnly reports whether e reads nothing but the given columns.
func readsOnly(e scalar.Expr, columns []logical.Column) bool {
	return !slices.ContainsFunc(e.Columns(), func(id int) bool { return indexOf(columns, id) < 0 })
}

// readsAny reports whether e reads one of the given columns.
func readsAny(e scalar.Expr, columns []logical.Column) bool {
	return slices.ContainsFunc(e.Columns(), func(id int) bool { return indexOf(columns, id) >= 0 })
}

// strictOps are the everyday operations that give NULL for any NULL argument.
var strictOps = append([]scalar.Op{
	scalar.OpCast, scalar.OpNot, "+", "-", "*", "/", "%", "abs", "lower", "upper", "length",
	scalar.OpLike, scalar.OpNotLike, scalar.OpILike, scalar.OpNotILike,
}, comparisons...)

// nullWithout reports whether e is NULL when all the given columns are.
func nullWithout(e scalar.Expr, columns []logical.Column) bool {
	switch e.Op {
	case scalar.OpColumn:
		return indexOf(columns, e.Column) >= 0
	case scalar.OpIn:
		return nullWithout(e.Args[0], columns)
	default:
		return slices.Contains(strictOps, e.Op) &&
			slices.ContainsFunc(e.Args, func(arg scalar.Expr) bool { return nullWithout(arg, columns) })
	}
}

// rejectsNulls reports whether a condition is never true when all the given columns are NULL.
func rejectsNulls(e scalar.Expr, columns []logical.Column) bool {
	switch e.Op {
	case scalar.OpAnd:
		return slices.ContainsFunc(e.Args, func(arg scalar.Expr) bool { return rejectsNulls(arg, columns) })
	case scalar.OpOr:
		return !slices.ContainsFunc(e.Args, func(arg scalar.Expr) bool { return !rejectsNulls(arg, columns) })
	case scalar.OpIsNotNull, scalar.OpIsTrue, scalar.OpIsFalse:
		return nullWithout(e.Args[0], columns)
	default:
		return nullWithout(e, columns)
	}
}
