package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// scan adds a source. The conditions are those that will be tested on its rows.
func (b *Builder) scan(n *logical.Scan, conditions []scalar.Expr) Stream {
	table := n.Table
	source := &jobgraph.Source{Table: table, Columns: n.Positions}
	out := Stream{Columns: n.Output, AppendOnly: !b.Streaming || table.AppendOnly || table.Kind == catalog.External}
	if table.Kind != catalog.External {
		out.Key = columnIDs(n, table.Key)
	}
	if !b.Streaming {
		source.Key = wantedKey(out.Key, conditions)
	} else if table.Watermark != nil {
		if ids := columnIDs(n, []int{table.Watermark.Column}); ids != nil {
			out.eventTimes = map[int]origins{ids[0]: {source}}
		}
	}
	return b.add(jobgraph.Operator{Source: source}, out)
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
