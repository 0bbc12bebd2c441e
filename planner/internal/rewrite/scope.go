package rewrite

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// Definitions say what to compute in place of some columns, by id.
type definitions map[int]scalar.Expr

func (d definitions) expand(e scalar.Expr) scalar.Expr {
	return e.Rewrite(func(part scalar.Expr) scalar.Expr {
		if definition, ok := d[part.Column]; ok && part.Op == scalar.OpColumn {
			return definition
		}
		return part
	})
}

// without leaves out the definitions that the given columns hide.
func (d definitions) without(columns []logical.Column) definitions {
	visible := maps.Clone(d)
	for _, c := range columns {
		delete(visible, c.ID)
	}
	return visible
}

// mapExprs returns a copy of n with its own expressions replaced. Only those that can read a column from outside count.
func mapExprs(n logical.Node, replace func(scalar.Expr) scalar.Expr) logical.Node {
	each := func(exprs []scalar.Expr) []scalar.Expr { return mapped(exprs, replace) }
	switch n := n.(type) {
	case *logical.Values:
		return &logical.Values{Output: n.Output, Rows: mapped(n.Rows, each)}
	case *logical.Filter:
		return &logical.Filter{Input: n.Input, Condition: replace(n.Condition)}
	case *logical.Project:
		return &logical.Project{Input: n.Input, Output: n.Output, Exprs: each(n.Exprs)}
	case *logical.Generate:
		c := *n
		c.Args = each(n.Args)
		return &c
	case *logical.Join:
		c := *n
		c.Condition = replace(n.Condition)
		return &c
	case *logical.Subquery:
		c := *n
		c.Test, c.Guard = replace(n.Test), replace(n.Guard)
		return &c
	default:
		return n
	}
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = convert(item)
	}
	return results
}

// exprsOf returns n's own expressions, as the arguments of one.
func exprsOf(n logical.Node) (all scalar.Expr) {
	mapExprs(n, func(e scalar.Expr) scalar.Expr {
		all.Args = append(all.Args, e)
		return e
	})
	return all
}

// anyNode reports whether something holds of n or of a node below it.
func anyNode(n logical.Node, holds func(logical.Node) bool) bool {
	return holds(n) || slices.ContainsFunc(n.Inputs(), func(input logical.Node) bool { return anyNode(input, holds) })
}

func isErratic(n logical.Node) bool { return erratic(exprsOf(n)) }

// isErraticForEachReader passes over a column AS PROCTIME(), which has one value for a row whoever reads it.
func isErraticForEachReader(n logical.Node) bool {
	project, ok := n.(*logical.Project)
	if !ok || correlated(project) {
		return isErratic(n)
	}
	return slices.ContainsFunc(project.Exprs, func(e scalar.Expr) bool { return e.Op != "proctime" && erratic(e) })
}

func inputColumns(n logical.Node) []logical.Column {
	return slices.Concat(mapped(n.Inputs(), logical.Node.Columns)...)
}

// lent returns the columns that n lets one of its inputs read from another.
func lent(n logical.Node, input int) []logical.Column {
	join, isJoin := n.(*logical.Join)
	if _, isSubquery := n.(*logical.Subquery); input == right && (isSubquery || isJoin && join.Lateral) {
		return n.Inputs()[left].Columns()
	}
	return nil
}

// outerColumns returns the ids of the columns that a plan reads from outside, in ascending order.
func outerColumns(n logical.Node) []int {
	except := func(ids []int, columns []logical.Column) []int {
		return slices.DeleteFunc(ids, func(id int) bool { return indexOf(columns, id) >= 0 })
	}
	ids := except(exprsOf(n).Columns(), inputColumns(n))
	for i, input := range n.Inputs() {
		ids = append(ids, except(outerColumns(input), lent(n, i))...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func correlated(n logical.Node) bool { return len(outerColumns(n)) > 0 }

// rebind makes a plan read something else in place of columns from outside.
func rebind(n logical.Node, outer definitions) logical.Node {
	inputs := slices.Clone(n.Inputs())
	for i, input := range inputs {
		inputs[i] = rebind(input, outer.without(lent(n, i)))
	}
	return mapExprs(n, outer.without(inputColumns(n)).expand).WithInputs(inputs)
}
