package physical

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// gatherScans gives each table one source, with the columns that any of its scans wants. So all branches
// of a streaming job see the same rows, and a bad record is rejected once.
func (b *Builder) gatherScans(n logical.Node, seen map[logical.Node]bool) {
	if seen[n] {
		return
	}
	seen[n] = true
	switch n := n.(type) {
	case *logical.Shared:
		b.gatherScans(n.Plan, seen)
	case *logical.Scan:
		source := cmp.Or(b.sources[n.Table.ID], &jobgraph.Source{Table: n.Table})
		source.Columns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(source.Columns, n.Positions))))
		b.sources[n.Table.ID] = source
	}
	for _, input := range n.Inputs() {
		b.gatherScans(input, seen)
	}
}

// scan adds a source. The conditions are those that will be tested on its rows.
func (b *Builder) scan(n *logical.Scan, conditions []scalar.Expr) Stream {
	table := n.Table
	out := Stream{Columns: n.Output, AppendOnly: !b.Streaming || table.AppendOnly}
	// The key of an external table holds only where each row takes the place of the last with that key.
	if table.Kind != catalog.External || !table.AppendOnly {
		out.Key = columnIDs(n, table.Key)
	}
	if !b.Streaming {
		source := &jobgraph.Source{Table: table, Columns: n.Positions, Key: wantedKey(out.Key, conditions), Limits: scanLimits(n, conditions)}
		return b.add(jobgraph.Operator{Source: source}, out)
	}
	source := b.sources[table.ID]
	if table.Watermark != nil {
		if ids := columnIDs(n, []int{table.Watermark.Column}); ids != nil {
			out.eventTimes = map[int]origins{ids[0]: {source}}
		}
	}
	out.Columns = make([]logical.Column, len(source.Columns))
	for i, position := range source.Columns {
		out.Columns[i] = logical.Column{Name: table.Columns[position].Name, Type: table.Columns[position].Type}
		if own := slices.Index(n.Positions, position); own >= 0 {
			out.Columns[i] = n.Output[own]
		}
	}
	return b.pick(b.add(jobgraph.Operator{Source: source}, out), n.Output)
}

// columnIDs returns the ids of some of the table's columns, or nil unless the scan reads them all.
func columnIDs(n *logical.Scan, positions []int) []int {
	var ids []int
	for _, position := range positions {
		i := slices.Index(n.Positions, position)
		if i < 0 {
			return nil
		}
		ids = append(ids, n.Output[i].ID)
	}
	return ids
}

// wantedKey returns the constant that the conditions ask of each key column, or nil unless they fix them all.
func wantedKey(key []int, conditions []scalar.Expr) []scalar.Expr {
	fixed := map[int]scalar.Expr{}
	for _, condition := range conditions {
		if condition.Op != "=" {
			continue
		}
		for side, e := range condition.Args {
			other := condition.Args[1-side]
			if id, ok := copiedColumn(e); ok && !e.CanFail() && len(other.Columns()) == 0 && !other.Volatile() {
				fixed[id] = other
			}
		}
	}
	var values []scalar.Expr
	for _, id := range key {
		value, ok := fixed[id]
		if !ok {
			return nil
		}
		values = append(values, value)
	}
	return values
}
