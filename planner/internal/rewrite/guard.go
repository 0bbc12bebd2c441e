package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A join answers a subquery for every outer row, but CASE and coalesce ask it only for some. That matters if it can fail:
// CASE WHEN a.k <> 0 THEN (SELECT max(b.x / a.k) FROM b) END must never divide by zero.

// guardOf returns a condition on a subquery's input that holds of each row for which the readers need its result.
// The condition cannot fail, since it is computed for a second time.
func guardOf(n *logical.Subquery, readers []scalar.Expr, results definitions) scalar.Expr {
	guard := reaches(test(scalar.OpAnd, readers...), n.Result.ID)
	if guard.Equal(never) || !readsOnly(guard, n.Input.Columns()) || unsure(results.expand(guard)) {
		return always
	}
	return results.expand(guard)
}

// reaches returns a condition that is true whenever computing e reads the column.
func reaches(e scalar.Expr, id int) scalar.Expr {
	reads := func(e scalar.Expr) bool { return slices.Contains(e.Columns(), id) }
	if !reads(e) {
		return never
	}
	if e.Op == scalar.OpColumn {
		return always
	}
	rest := func(from int) scalar.Expr {
		return reaches(scalar.Expr{Op: e.Op, Type: e.Type, Args: e.Args[from:]}, id)
	}
	switch {
	case e.Op == scalar.OpCase && len(e.Args) > 1 && !reads(e.Args[0]):
		return test(scalar.OpCase, e.Args[0], reaches(e.Args[1], id), rest(2))
	case e.Op == scalar.OpCoalesce && !reads(e.Args[0]):
		return test(scalar.OpCase, test(scalar.OpIsNull, e.Args[0]), rest(1), never)
	}
	var ways []scalar.Expr
	for _, arg := range e.Args {
		if way := reaches(arg, id); way.Equal(always) {
			return always
		} else if reads(arg) {
			ways = append(ways, way)
		}
	}
	return anyOf(ways)
}

// guarded makes the parts of a comparison that are outside its subquery, and can fail, NULL where the guard does not hold.
func guarded(e, guard scalar.Expr, inner []logical.Column) scalar.Expr {
	switch {
	case guard.Equal(always) || !risky(e):
	case readsAny(e, inner):
		e.Args = mapped(e.Args, func(arg scalar.Expr) scalar.Expr { return guarded(arg, guard, inner) })
	default:
		return scalar.Expr{Op: scalar.OpCase, Type: e.Type, Args: []scalar.Expr{guard, e, scalar.Null(e.Type)}}
	}
	return e
}

func isRisky(n logical.Node) bool { return risky(exprsOf(n)) }
