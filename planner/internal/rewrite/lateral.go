package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// lateral returns a plan with at least the columns of a lateral join.
func (d *decorrelator) lateral(n *logical.Join) logical.Node {
	outer := d.node(n.Left)
	d.pos = n.Pos
	if !correlated(n.Right) {
		plain := *n
		plain.Left, plain.Right, plain.Lateral = outer, d.node(n.Right), false
		return &plain
	}
	if n.Kind == logical.InnerJoin || n.Kind == logical.LeftJoin && n.Condition.Equal(always) && neverEmpty(n.Right) {
		return filtered(d.extend(outer, n.Right), []scalar.Expr{n.Condition})
	}
	if n.Kind == logical.LeftJoin && n.Condition.Equal(always) {
		if padded := padGenerate(outer, n.Right); padded != nil {
			return padded
		}
	}
	return d.attach(outer, n.Right).join(n.Kind, n.Condition)
}

func neverEmpty(n logical.Node) bool {
	switch n := n.(type) {
	case *logical.Project:
		return neverEmpty(n.Input)
	case *logical.Aggregate:
		return len(n.Keys) == 0
	default:
		return isOneEmptyRow(n)
	}
}

// extend is an inner lateral join. What the query does row by row is done to the joined rows, and needs no state.
func (d *decorrelator) extend(outer, query logical.Node) logical.Node {
	if isOneEmptyRow(query) {
		return outer
	}
	if !correlated(query) {
		return d.attach(outer, query).join(logical.InnerJoin)
	}
	switch n := query.(type) {
	case *logical.Project:
		return extended(d.extend(outer, n.Input), outer.Columns(), n)
	case *logical.Generate:
		return n.WithInputs([]logical.Node{d.extend(outer, n.Input)})
	case *logical.Filter:
		if rowByRow(n.Input) {
			return n.WithInputs([]logical.Node{d.extend(outer, n.Input)})
		}
	case *logical.Aggregate:
		if len(n.Keys) == 0 {
			plan, results := d.total(outer, n)
			return define(plan, slices.Concat(outer.Columns(), n.Results), results)
		}
	case *logical.Values:
		return d.extend(outer, unionOf(n))
	case *logical.Union:
		if rowByRow(n) {
			outer = share(outer)
			return &logical.Union{
				Output: slices.Concat(outer.Columns(), n.Output),
				Branches: mapped(n.Branches, func(branch logical.Node) logical.Node {
					return define(d.extend(outer, branch), slices.Concat(outer.Columns(), branch.Columns()), nil)
				}),
			}
		}
	}
	return d.attach(outer, query).join(logical.InnerJoin)
}

// repeatForConstants runs a cross join with a set-returning function of constants row by row, as if it were lateral.
// That needs no state, and keeps the other side's event time.
func repeatForConstants(n logical.Node) logical.Node {
	join, ok := n.(*logical.Join)
	if !ok || join.Kind != logical.InnerJoin || join.AsOf != 0 || !join.Condition.Equal(always) {
		return nil
	}
	return repeated(join.Left, join.Right)
}

// repeated returns nil unless the query is such a function, and what is computed from it.
func repeated(outer, query logical.Node) logical.Node {
	if exprsOf(query).Volatile() {
		return nil
	}
	switch n := query.(type) {
	case *logical.Generate:
		if isOneEmptyRow(n.Input) {
			return n.WithInputs([]logical.Node{outer})
		}
	case *logical.Project:
		if input := repeated(outer, n.Input); input != nil {
			return extended(input, outer.Columns(), n)
		}
	}
	return nil
}

// extended computes a Project over another input, after the given columns of that.
func extended(input logical.Node, columns []logical.Column, n *logical.Project) logical.Node {
	project := passThrough(input, columns)
	project.Output, project.Exprs = append(project.Output, n.Output...), append(project.Exprs, n.Exprs...)
	return project
}

// rowByRow reports whether a query makes its rows from the outer row alone.
func rowByRow(query logical.Node) bool {
	return !anyNode(query, func(n logical.Node) bool {
		switch n.(type) {
		case *logical.Values, *logical.Project, *logical.Filter, *logical.Generate, *logical.Union:
			return false
		default:
			return true
		}
	})
}

// unionOf spells out rows whose expressions read outer columns.
func unionOf(n *logical.Values) *logical.Union {
	return &logical.Union{Output: n.Output, Branches: mapped(n.Rows, func(row []scalar.Expr) logical.Node {
		return &logical.Project{Input: &logical.Values{Rows: [][]scalar.Expr{{}}}, Output: n.Output, Exprs: row}
	})}
}

// padGenerate is LEFT JOIN LATERAL … ON true for a set-returning function, or nil for any other query.
func padGenerate(outer, query logical.Node) logical.Node {
	switch n := query.(type) {
	case *logical.Generate:
		if isOneEmptyRow(n.Input) {
			padded := *n
			padded.Input, padded.Outer = outer, true
			return &padded
		}
	case *logical.Project:
		input, renames := padGenerate(outer, n.Input), definitions{}
		for i, e := range n.Exprs {
			if renames[n.Output[i].ID] = e; input == nil || !nullWithout(e, n.Input.Columns()) || risky(e) {
				return nil
			}
		}
		if input != nil {
			return define(input, slices.Concat(outer.Columns(), n.Output), renames)
		}
	}
	return nil
}
