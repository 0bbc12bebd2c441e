package rewrite

import (
	"maps"

	"github.com/millrace-sql/millrace/sql/logical"
)

type columnSet map[int]bool

func (s columnSet) with(ids ...int) columnSet {
	wider := maps.Clone(s)
	for _, id := range ids {
		wider[id] = true
	}
	return wider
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
	case *logical.Filter:
		return &logical.Filter{Input: prune(n.Input, needed.with(n.Condition.Columns()...)), Condition: n.Condition}
	case *logical.Project:
		return pruneProject(n, needed)
	case *logical.Aggregate:
		return pruneAggregate(n, needed)
	case *logical.Window:
		return n.WithInputs([]logical.Node{narrow(n.Input, needed.with(n.EventTime))})
	case *logical.Sort:
		for _, key := range n.Keys {
			needed = needed.with(key.Column)
		}
		return n.WithInputs([]logical.Node{narrow(n.Input, needed)})
	case *logical.Limit:
		return n.WithInputs([]logical.Node{prune(n.Input, needed)})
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
		if read = read.with(call.Args...); call.Filter != nil {
			read[*call.Filter] = true
		}
	}
	pruned.Input = narrow(n.Input, read)
	return pruned
}
