package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A join answers a subquery for every outer row, but CASE and coalesce ask it only for some. That matters if it can fail:
// CASE WHEN a.k <> 0 THEN (SELECT max(b.x / a.k) FROM b) END must never divide by zero.

// findGuards gives a Guard to each Subquery that can fail. It comes before any rule that could part one from its reader.
func findGuards(n logical.Node) logical.Node { return guardBelow(n, nil, nil) }

// guardBelow takes the expressions above n that may read its subqueries, and the columns that it may read from outside.
func guardBelow(n logical.Node, readers []scalar.Expr, outside []logical.Column) logical.Node {
	own := exprsOf(n).Args
	switch subquery := n.(type) {
	case *logical.Subquery:
		u := reading{subquery.Result.ID, slices.Concat(outside, subquery.Input.Columns())}
		guard := u.reaches(test(scalar.OpAnd, readers...))
		if !guard.Equal(never) && !guard.Equal(always) && (canFail(n) || anyNode(subquery.Query, canFail)) {
			withGuard := *subquery
			withGuard.Guard = guard
			n = &withGuard
		}
		own = append(own, mapped(outerColumns(subquery.Query), func(id int) scalar.Expr { return scalar.Column(id, boolean) })...)
	case *logical.Filter, *logical.Join:
	default:
		readers = nil
	}
	inputs := slices.Clone(n.Inputs())
	for i, input := range inputs {
		inputs[i] = guardBelow(input, slices.Concat(readers, own), slices.Concat(outside, lent(n, i)))
	}
	if slices.Equal(inputs, n.Inputs()) {
		return n
	}
	return n.WithInputs(inputs)
}

// canFail reports whether n itself, apart from its inputs, may fail for some rows.
func canFail(n logical.Node) bool {
	subquery, ok := n.(*logical.Subquery)
	return risky(exprsOf(n)) || ok && subquery.Kind == logical.Scalar && !atMostOneRow(subquery.Query, nil)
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

// A reading is the use of one subquery's result, by id, with the columns that are known where it is computed.
type reading struct {
	id    int
	known []logical.Column
}

// reaches returns a condition on the known columns that is true whenever computing e reads the result.
func (r reading) reaches(e scalar.Expr) scalar.Expr {
	reads := func(e scalar.Expr) bool { return slices.Contains(e.Columns(), r.id) }
	decides := func(e scalar.Expr) bool { return readsOnly(e, r.known) && !unsure(e) }
	if !reads(e) {
		return never
	}
	if e.Op == scalar.OpColumn {
		return always
	}
	rest := func(from int) scalar.Expr {
		return r.reaches(scalar.Expr{Op: e.Op, Type: e.Type, Args: e.Args[from:]})
	}
	switch {
	case e.Op == scalar.OpCase && len(e.Args) > 1 && decides(e.Args[0]):
		return test(scalar.OpCase, e.Args[0], r.reaches(e.Args[1]), rest(2))
	case e.Op == scalar.OpCoalesce && decides(e.Args[0]):
		return test(scalar.OpCase, test(scalar.OpIsNull, e.Args[0]), rest(1), never)
	}
	var ways []scalar.Expr
	for _, arg := range e.Args {
		if way := r.reaches(arg); way.Equal(always) {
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
