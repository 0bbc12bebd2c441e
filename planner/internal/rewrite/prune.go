package rewrite

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

type columnSet map[int]bool

func (s columnSet) with(ids ...int) columnSet {
	wider := columnSet{}
	maps.Copy(wider, s)
	for _, id := range ids {
		wider[id] = true
	}
	return wider
}

func (s columnSet) ordered(keys []logical.SortKey) columnSet {
	for _, key := range keys {
		s = s.with(key.Column)
	}
	return s
}

// only returns a plan with exactly the given columns of n, in which nothing reads or computes any other.
func only(n logical.Node, columns []logical.Column) logical.Node {
	needed := columnSet{}
	for _, c := range columns {
		needed[c.ID] = true
	}
	return passThrough(prune(n, needed), columns)
}

// narrow is prune for the input of an operator that copies rows, where a column too many costs time.
func narrow(n logical.Node, needed columnSet) logical.Node {
	var columns []logical.Column
	for _, c := range n.Columns() {
		if needed[c.ID] {
			columns = append(columns, c)
		}
	}
	return only(n, columns)
}

// prune returns a plan with at least the needed columns of n.
func prune(n logical.Node, needed columnSet) logical.Node {
	switch n := n.(type) {
	case *logical.Scan:
		pruned := *n
		pruned.Output, pruned.Positions = keep(n.Output, n.Positions, needed)
		return &pruned
	case *logical.Shared:
		output, _ := keep(n.Output, n.Output, needed)
		return &logical.Shared{Plan: n.Plan, Output: output}
	case *logical.Values:
		return pruneValues(n, needed)
	case *logical.Filter:
		return &logical.Filter{Input: prune(n.Input, needed.with(n.Condition.Columns()...)), Condition: n.Condition}
	case *logical.Project:
		return pruneProject(n, needed)
	case *logical.Aggregate:
		return pruneAggregate(n, needed)
	case *logical.Window:
		return n.WithInputs([]logical.Node{narrow(n.Input, needed.with(n.EventTime).with(n.Partition...))})
	case *logical.Sort:
		return n.WithInputs([]logical.Node{narrow(n.Input, needed.ordered(n.Keys))})
	case *logical.Limit:
		return n.WithInputs([]logical.Node{prune(n.Input, needed)})
	case *logical.Join:
		return pruneJoin(n, needed)
	case *logical.Union:
		return pruneUnion(n, needed)
	case *logical.Generate:
		return pruneGenerate(n, needed)
	case *logical.Over:
		return pruneOver(n, needed)
	case *logical.TopN:
		pruned := *n
		if !needed[n.Rank.ID] {
			pruned.Rank = logical.Column{}
		}
		pruned.Input = narrow(n.Input, needed.with(n.Partition...).ordered(n.Order))
		return &pruned
	default:
		return n
	}
}

// keep returns the needed columns, and the items that go with them.
func keep[T any](columns []logical.Column, items []T, needed columnSet) (keptColumns []logical.Column, keptItems []T) {
	for i, c := range columns {
		if needed[c.ID] {
			keptColumns, keptItems = append(keptColumns, c), append(keptItems, items[i])
		}
	}
	return keptColumns, keptItems
}

func pruneProject(n *logical.Project, needed columnSet) logical.Node {
	pruned, read := &logical.Project{}, columnSet{}
	pruned.Output, pruned.Exprs = keep(n.Output, n.Exprs, needed)
	for _, e := range pruned.Exprs {
		for _, id := range e.Columns() {
			read[id] = true
		}
	}
	pruned.Input = prune(n.Input, read)
	return pruned
}

// pruneAggregate keeps every key, needed or not, because the keys decide how many rows there are.
func pruneAggregate(n *logical.Aggregate, needed columnSet) logical.Node {
	pruned, read := &logical.Aggregate{Keys: n.Keys}, columnSet{}
	pruned.Results, pruned.Calls = keep(n.Results, n.Calls, needed)
	for _, key := range n.Keys {
		read[key.ID] = true
	}
	for _, call := range pruned.Calls {
		read = read.with(call.Columns()...)
	}
	pruned.Input = narrow(n.Input, read)
	return pruned
}

func pruneValues(n *logical.Values, needed columnSet) logical.Node {
	pruned := &logical.Values{Rows: make([][]scalar.Expr, len(n.Rows))}
	pruned.Output, _ = keep(n.Output, n.Output, needed)
	for i, row := range n.Rows {
		_, pruned.Rows[i] = keep(n.Output, row, needed)
	}
	return pruned
}

func pruneJoin(n *logical.Join, needed columnSet) logical.Node {
	if n.Kind == logical.MarkJoin && !needed[n.Mark.ID] {
		return prune(n.Left, needed)
	}
	needed = needed.with(n.Condition.Columns()...)
	if n.AsOf == 0 {
		return n.WithInputs([]logical.Node{narrow(n.Left, needed), narrow(n.Right, needed)})
	}
	return n.WithInputs([]logical.Node{narrow(n.Left, needed.with(n.AsOf)), prune(n.Right, needed.with(versionColumns(n.Right)...))})
}

// versionColumns returns the columns that tell a table's versions apart: its key and its event time.
func versionColumns(n logical.Node) (ids []int) {
	switch n := n.(type) {
	case *logical.Scan:
		for i, position := range n.Positions {
			if slices.Contains(n.Table.Key, position) || n.Table.Watermark != nil && n.Table.Watermark.Column == position {
				ids = append(ids, n.Output[i].ID)
			}
		}
	case *logical.Project:
		below := versionColumns(n.Input)
		for i, e := range n.Exprs {
			if e.Op == scalar.OpColumn && slices.Contains(below, e.Column) {
				ids = append(ids, n.Output[i].ID)
			}
		}
	}
	return ids
}

func pruneUnion(n *logical.Union, needed columnSet) logical.Node {
	pruned := &logical.Union{}
	for _, branch := range n.Branches {
		var columns []logical.Column
		pruned.Output, columns = keep(n.Output, branch.Columns(), needed)
		pruned.Branches = append(pruned.Branches, only(branch, columns))
	}
	return pruned
}

// pruneGenerate spares copying an array once for each of its elements.
func pruneGenerate(n *logical.Generate, needed columnSet) logical.Node {
	pruned := *n
	pruned.Input = prune(n.Input, needed.with(scalar.Expr{Args: n.Args}.Columns()...))
	pruned.Omitted = slices.DeleteFunc(idsOf(pruned.Input.Columns()), func(id int) bool { return needed[id] })
	return &pruned
}

func pruneOver(n *logical.Over, needed columnSet) logical.Node {
	pruned := *n
	if pruned.Results, pruned.Calls = keep(n.Results, n.Calls, needed); len(pruned.Calls) == 0 {
		return prune(n.Input, needed)
	}
	for _, call := range pruned.Calls {
		needed = needed.with(call.Columns()...)
	}
	pruned.Input = narrow(n.Input, needed.with(n.Partition...).ordered(n.Order))
	return &pruned
}
