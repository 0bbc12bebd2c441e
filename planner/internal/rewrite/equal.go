package rewrite

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A class holds plans that have the same rows, whatever their columns are called.
type class struct {
	readers int
	// shared stands for all of them.
	shared logical.Node
}

type classifier struct {
	byNode map[logical.Node]*class
	byText map[string]*class
}

// shareEqual computes equal parts of a plan once: the uses of a CTE or a view, or a query written twice.
// Otherwise pruning would make them differ, and they could break ties differently.
func shareEqual(plan logical.Node) logical.Node {
	c := classifier{map[logical.Node]*class{}, map[string]*class{}}
	c.count(plan)
	return c.rebuild(plan)
}

// count notes a reader of n. It leaves a Sort to the Limit above it, and a table to its temporal join.
func (c classifier) count(n logical.Node) {
	switch n := n.(type) {
	case *logical.Shared:
		c.count(n.Plan)
		return
	case *logical.Sort:
	default:
		if c.classOf(n).readers++; c.classOf(n).readers > 1 {
			return
		}
	}
	for _, input := range shareableInputs(n) {
		c.count(input)
	}
}

func shareableInputs(n logical.Node) []logical.Node {
	if join, ok := n.(*logical.Join); ok && join.AsOf != 0 {
		return []logical.Node{join.Left}
	}
	return n.Inputs()
}

func (c classifier) rebuild(n logical.Node) logical.Node {
	if reader, ok := n.(*logical.Shared); ok {
		return define(c.rebuild(reader.Plan), reader.Output, nil)
	}
	own := c.classOf(n)
	if own.shared == nil {
		inputs := slices.Clone(n.Inputs())
		copy(inputs, mapped(shareableInputs(n), c.rebuild))
		if own.readers < 2 {
			return n.WithInputs(inputs)
		}
		own.shared = share(n.WithInputs(inputs))
	}
	if _, ok := own.shared.(*logical.Shared); !ok {
		return mapInputs(n, c.rebuild)
	}
	return &logical.Project{Input: own.shared, Output: n.Columns(), Exprs: mapped(own.shared.Columns(), logical.Column.Ref)}
}

func (c classifier) classOf(n logical.Node) *class {
	if c.byNode[n] != nil {
		return c.byNode[n]
	}
	inputs, columns := n.Inputs(), inputColumns(n)
	if reader, ok := n.(*logical.Shared); ok {
		inputs, columns = []logical.Node{reader.Plan}, reader.Plan.Columns()
	}
	spelled, err := json.Marshal(spell(n, func(id int) int { return indexOf(columns, id) }))
	text := fmt.Sprintf("%T %s", n, spelled)
	for _, input := range inputs {
		text += fmt.Sprintf(" %p", c.classOf(input))
	}
	if c.byText[text] == nil || err != nil || isErratic(n) {
		c.byText[text] = &class{}
	}
	c.byNode[n] = c.byText[text]
	return c.byNode[n]
}

// spell returns all that decides what a node makes of its inputs, with each column renumbered.
func spell(n logical.Node, to func(int) int) []any {
	kinds := mapped(n.Columns(), func(c logical.Column) scalar.Expr { return scalar.Null(c.Type) })
	parts := []any{kinds, exprsOf(n).Renumber(to).Args}
	switch n := n.(type) {
	case *logical.Scan:
		return append(parts, n.Table.ID, n.Table.Schema, n.Table.Name, n.Positions)
	case *logical.Shared:
		return append(parts, mapped(idsOf(n.Output), to))
	case *logical.Aggregate:
		return append(parts, mapped(idsOf(n.Keys), to), mapped(n.Calls, func(call scalar.Aggregate) any { return call.Renumber(to) }))
	case *logical.Sort:
		return append(parts, scalar.RenumberKeys(n.Keys, to))
	case *logical.Limit:
		return append(parts, n.Offset, n.Count, n.WithTies)
	case *logical.Join:
		return append(parts, n.Kind, to(n.AsOf))
	case *logical.Generate:
		return append(parts, n.Func, n.Ordinality, n.Outer)
	case *logical.Over:
		calls := mapped(n.Calls, func(call logical.OverCall) any { return []any{call.Renumber(to), call.Frame} })
		return append(parts, mapped(n.Partition, to), scalar.RenumberKeys(n.Order, to), calls)
	case *logical.TopN:
		return append(parts, mapped(n.Partition, to), scalar.RenumberKeys(n.Order, to), n.Func, n.Offset, n.Last)
	case *logical.Window:
		w := *n
		w.Input, w.EventTime, w.Partition, w.Pos = nil, to(n.EventTime), mapped(n.Partition, to), 0
		w.Start, w.End, w.Time = logical.Column{}, logical.Column{}, logical.Column{}
		return append(parts, w)
	default:
		return parts
	}
}
