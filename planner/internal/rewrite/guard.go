package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A join answers a subquery for every outer row, but CASE and coalesce ask it only for some. That matters if it can fail:
// CASE WHEN a.k <> 0 THEN (SELECT max(b.x / a.k) FROM b) END must never divide by zero.

// findGuards gives each Subquery its Guard. It comes before any rule that could part one from the expression that reads it.
func findGuards(n logical.Node) logical.Node { return guardBelow(n, nil) }

func guardBelow(n logical.Node, readers []scalar.Expr) logical.Node {
	switch subquery := n.(type) {
	case *logical.Subquery:
		withGuard := *subquery
		guard := reaches(test(scalar.OpAnd, readers...), subquery.Result.ID)
		if !guard.Equal(never) && readsOnly(guard, subquery.Input.Columns()) {
			withGuard.Guard = guard
		}
		correlations := mapped(outerColumns(subquery.Query), func(id int) scalar.Expr { return scalar.Column(id, boolean) })
		withGuard.Input = guardBelow(subquery.Input, slices.Concat(readers, correlations, []scalar.Expr{subquery.Test}))
		withGuard.Query = findGuards(subquery.Query)
		return &withGuard
	case *logical.Filter, *logical.Join:
	default:
		readers = nil
	}
	readers = slices.Concat(readers, exprsOf(n).Args)
	return mapInputs(n, func(input logical.Node) logical.Node { return guardBelow(input, readers) })
}

// guardOf returns a subquery's guard, unless that could fail or vary when it is computed a second time.
func guardOf(n *logical.Subquery, results definitions) scalar.Expr {
	if guard := results.expand(n.Guard); guard.Op != "" && !unsure(guard) {
		return guard
	}
	return always
}

// onlyIf keeps e from failing where the guard does not hold. It is NULL there.
func onlyIf(guard, e scalar.Expr) scalar.Expr {
	if guard.Equal(always) || !risky(e) {
		return e
	}
	return scalar.Expr{Op: scalar.OpCase, Type: e.Type, Args: []scalar.Expr{guard, e, scalar.Null(e.Type)}}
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

// guarded applies onlyIf to the parts of a comparison that are outside its subquery.
func guarded(e, guard scalar.Expr, inner []logical.Column) scalar.Expr {
	if !readsAny(e, inner) {
		return onlyIf(guard, e)
	}
	if len(e.Args) > 0 {
		e.Args = mapped(e.Args, func(arg scalar.Expr) scalar.Expr { return guarded(arg, guard, inner) })
	}
	return e
}

func isRisky(n logical.Node) bool { return risky(exprsOf(n)) }
