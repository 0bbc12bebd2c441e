package binder

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// mapExprs returns a copy of node with each expression that is computed for a row replaced by what f returns for it.
func mapExprs(node logical.Node, f func(scalar.Expr) scalar.Expr) logical.Node {
	each := func(exprs []scalar.Expr) []scalar.Expr {
		mapped := make([]scalar.Expr, len(exprs))
		for i, e := range exprs {
			mapped[i] = f(e)
		}
		return mapped
	}
	inputs := slices.Clone(node.Inputs())
	for i, input := range inputs {
		inputs[i] = mapExprs(input, f)
	}
	node = node.WithInputs(inputs)
	switch n := node.(type) {
	case *logical.Values:
		values := &logical.Values{Output: n.Output}
		for _, row := range n.Rows {
			values.Rows = append(values.Rows, each(row))
		}
		return values
	case *logical.Filter:
		n.Condition = f(n.Condition)
	case *logical.Project:
		n.Exprs = each(n.Exprs)
	case *logical.Join:
		n.Condition = f(n.Condition)
	case *logical.Subquery:
		n.Test = f(n.Test)
	case *logical.Generate:
		n.Args = each(n.Args)
	}
	return node
}

// freeColumns returns the columns of enclosing queries that a plan reads.
func freeColumns(plan logical.Node) []int {
	read := map[int]bool{}
	mapExprs(plan, func(e scalar.Expr) scalar.Expr {
		for _, id := range e.Columns() {
			read[id] = true
		}
		return e
	})
	forgetOwnColumns(plan, read)
	return slices.Sorted(maps.Keys(read))
}

func forgetOwnColumns(node logical.Node, read map[int]bool) {
	if len(read) == 0 {
		return
	}
	for _, column := range node.Columns() {
		delete(read, column.ID)
	}
	for _, input := range node.Inputs() {
		forgetOwnColumns(input, read)
	}
}

// hasAny reports whether any of the ids is a column of node.
func hasAny(node logical.Node, ids []int) bool {
	return len(ids) > 0 && slices.ContainsFunc(node.Columns(), func(c logical.Column) bool { return slices.Contains(ids, c.ID) })
}
