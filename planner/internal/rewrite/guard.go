package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A join answers a subquery for every outer row, but CASE and coalesce ask it only for some. That matters if it can fail:
// CASE WHEN a.k <> 0 THEN (SELECT max(b.x / a.k) FROM b) END must never divide by zero.

// findGuards gives a Guard to each Subquery that can fail. It comes before any rule that could part one from its reader.
func findGuards(n logical.Node) logical.Node { return guardBelow(n, refs(idsOf(n.Columns())), nil) }

// guardBelow takes all the expressions that read n from above, and the columns that n may read from outside.
func guardBelow(n logical.Node, readers []scalar.Expr, outside []logical.Column) logical.Node {
	own := readsOf(n)
	if subquery, ok := n.(*logical.Subquery); ok && (canFail(n) || anyNode(subquery.Query, canFail)) {
		r := reading{subquery.Result.ID, slices.Concat(outside, subquery.Input.Columns())}
		guard := r.reaches(test(scalar.OpAnd, readers...))
		if !guard.Equal(never) && !guard.Equal(always) {
			withGuard := *subquery
			withGuard.Guard = guard
			n = &withGuard
		}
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

// readsOf returns what a node computes from its inputs' columns. Handing a column on under its id is not reading it.
func readsOf(n logical.Node) (reads []scalar.Expr) {
	switch n := n.(type) {
	case *logical.Project:
		for i, e := range n.Exprs {
			if e.Op != scalar.OpColumn || e.Column != n.Output[i].ID {
				reads = append(reads, e)
			}
		}
		return reads
	case *logical.Filter, *logical.Generate, *logical.Limit:
		return exprsOf(n).Args
	case *logical.Join:
		return append(refs(append(outerColumns(n.Right), n.AsOf)), n.Condition)
	case *logical.Subquery:
		return append(refs(slices.Concat(outerColumns(n.Query), idsOf(n.Query.Columns()))), n.Test)
	case *logical.Sort:
		return refs(keyColumns(n.Keys))
	case *logical.Aggregate:
		for _, call := range n.Calls {
			reads = append(reads, refs(call.Columns())...)
		}
		return append(reads, refs(idsOf(n.Keys))...)
	case *logical.Over:
		for _, call := range n.Calls {
			reads = append(reads, refs(call.Columns())...)
		}
		return append(reads, refs(slices.Concat(n.Partition, keyColumns(n.Order)))...)
	default:
		return refs(idsOf(inputColumns(n)))
	}
}

// refs returns reads of columns. Their types do not matter here.
func refs(ids []int) []scalar.Expr {
	return mapped(ids, func(id int) scalar.Expr { return scalar.Column(id, boolean) })
}

func keyColumns(keys []logical.SortKey) []int {
	return mapped(keys, func(key logical.SortKey) int { return key.Column })
}

// canFail reports whether n itself, apart from its inputs, may fail for some rows.
func canFail(n logical.Node) bool {
	subquery, ok := n.(*logical.Subquery)
	return risky(exprsOf(n)) || ok && subquery.Kind == logical.Scalar && !atMostOneRow(subquery.Query, nil)
}

// sureGuard fills in the results of earlier subqueries. It drops each test that could fail or vary when it is
// computed a second time, and lets the rows of both its branches through.
func sureGuard(guard scalar.Expr, results definitions) scalar.Expr {
	branches := func(from int) []scalar.Expr {
		return mapped(guard.Args[from:], func(e scalar.Expr) scalar.Expr { return sureGuard(e, results) })
	}
	switch guard.Op {
	case "":
		return always
	case scalar.OpOr:
		return eitherOf(branches(0))
	case scalar.OpCase:
		if condition := results.expand(guard.Args[0]); !unsure(condition) {
			return test(scalar.OpCase, append([]scalar.Expr{condition}, branches(1)...)...)
		}
		return eitherOf(branches(1))
	default:
		return guard
	}
}

func eitherOf(ways []scalar.Expr) scalar.Expr {
	if ways = slices.DeleteFunc(ways, never.Equal); len(ways) == 0 {
		return never
	}
	if slices.ContainsFunc(ways, always.Equal) {
		return always
	}
	return anyOf(ways)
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
	if !slices.Contains(e.Columns(), r.id) {
		return never
	}
	if e.Op == scalar.OpColumn {
		return always
	}
	rest := func(from int) scalar.Expr {
		return r.reaches(scalar.Expr{Op: e.Op, Type: e.Type, Args: e.Args[from:]})
	}
	switch {
	case e.Op == scalar.OpCase && len(e.Args) > 1 && readsOnly(e.Args[0], r.known):
		return test(scalar.OpCase, e.Args[0], r.reaches(e.Args[1]), rest(2))
	case e.Op == scalar.OpCoalesce && readsOnly(e.Args[0], r.known):
		return test(scalar.OpCase, test(scalar.OpIsNull, e.Args[0]), rest(1), never)
	}
	return eitherOf(mapped(e.Args, r.reaches))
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
