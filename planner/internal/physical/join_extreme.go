package physical

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// An extremeJoin is a join of rows with an aggregate of those very rows, as in
//
//	FROM bid b JOIN (SELECT item, max(price) AS top FROM bid GROUP BY item) m ON b.item = m.item AND b.price = m.top
//
// If rows are only added, a maximum never falls. So a row that another of its group has beaten will never match.
type extremeJoin struct {
	*joining
	// side has the rows, and the other has the aggregate, which may read them through a window.
	side      int
	aggregate *logical.Aggregate
	window    *logical.Window
}

// leaders returns which of a side's rows an extremeJoin needs, or nil if the join is not one.
func (b *Builder) leaders(j *joining, side int) *jobgraph.Leaders {
	// Under state_ttl a maximum is forgotten, and may start again lower.
	if b.StateTTL != 0 || j.Kind != logical.InnerJoin && (j.Kind != logical.SemiJoin || side != 0) {
		return nil
	}
	aggregate, isAggregate := underProjects(j.Inputs()[1-side]).(*logical.Aggregate)
	if !isAggregate || !j.in[side].AppendOnly {
		return nil
	}
	e := extremeJoin{joining: j, side: side, aggregate: aggregate}
	e.window, _ = underProjects(aggregate.Input).(*logical.Window)
	// Any other call might fail for a row, which would then not count for the maximum.
	if slices.ContainsFunc(aggregate.Calls, func(c scalar.Aggregate) bool { return !slices.Contains([]string{"min", "max", "count"}, c.Func) }) {
		return nil
	}
	for i, call := range aggregate.Calls {
		if order, ok := extremeOrder(call); ok {
			if order.Column = e.equated(aggregate.Results[i].ID, order.Column); order.Column >= 0 {
				return e.grouped(order)
			}
		}
	}
	return nil
}

// grouped needs the condition to tie each row to its own group. Otherwise it could match the maximum of another.
func (e extremeJoin) grouped(order logical.SortKey) *jobgraph.Leaders {
	leaders := &jobgraph.Leaders{Order: order}
	if e.window != nil {
		if leaders.Window = e.ownWindow(); leaders.Window == nil {
			return nil
		}
	}
	for _, key := range e.aggregate.Keys {
		_, id := traced(e.aggregate.Input, key.ID)
		if w := e.window; w != nil && (id == w.Start.ID || id == w.End.ID || id == w.Time.ID) {
			continue
		}
		position := e.equated(key.ID, key.ID)
		if position < 0 {
			return nil
		}
		leaders.Group = append(leaders.Group, position)
	}
	return leaders
}

// equated returns the place among the rows of a column that the aggregate reads, if the join equates it
// with the given output of the aggregate, or else -1.
func (e extremeJoin) equated(output, read int) int {
	for _, key := range e.keys {
		if _, id := traced(e.Inputs()[1-e.side], key.column(1-e.side)); id == output && e.isSame(key.column(e.side), e.aggregate.Input, read) {
			return e.in[e.side].Position(key.column(e.side))
		}
	}
	return -1
}

// isSame reports whether a column of the rows, and one of a node under the aggregate, are copies of one column
// of a shared plan or a table. A job reads a table once, so all its scans see the same rows.
func (e extremeJoin) isSame(ofRows int, n logical.Node, id int) bool {
	if n, id = traced(n, id); e.window != nil && n == e.window {
		n, id = traced(e.window.Input, id)
	}
	rows, ofRows := traced(e.Inputs()[e.side], ofRows)
	if id == 0 || ofRows == 0 {
		return false
	}
	switch n := n.(type) {
	case *logical.Shared:
		shared, ok := rows.(*logical.Shared)
		return ok && shared.Plan == n.Plan && id == ofRows
	case *logical.Scan:
		scan, ok := rows.(*logical.Scan)
		return ok && scan.Table.ID == n.Table.ID &&
			scan.Positions[Stream{Columns: scan.Output}.Position(ofRows)] == n.Positions[Stream{Columns: n.Output}.Position(id)]
	default:
		return false
	}
}

// ownWindow describes the window, if it is plain and the condition keeps each row's time inside it.
func (e extremeJoin) ownWindow() *jobgraph.Window {
	w := e.window
	if w.Kind != logical.Tumble || w.Zone != "" || w.SizeMonths != 0 || w.Size >= longestOffset {
		return nil
	}
	for position, time := range e.in[e.side].Columns {
		if !e.isSame(time.ID, w.Input, w.EventTime) {
			continue
		}
		if least, greatest := e.startAfter(time.ID); least > -w.Size && greatest <= 0 {
			return &jobgraph.Window{EventTime: position, Size: w.Size, Slide: w.Size, Offset: w.Offset}
		}
	}
	return nil
}

// startAfter returns the least and the greatest that the condition lets a window's start be after a row's time.
func (e extremeJoin) startAfter(time int) (least, greatest int64) {
	least, greatest = math.MinInt64, math.MaxInt64
	afterStart := map[int]int64{e.window.Start.ID: 0, e.window.End.ID: e.window.Size}
	for _, c := range e.in[1-e.side].Columns {
		_, key := traced(e.Inputs()[1-e.side], c.ID)
		_, id := traced(e.aggregate.Input, key)
		after, isBound := afterStart[id]
		if !isBound || !isKey(e.aggregate, key) {
			continue
		}
		for _, condition := range e.rest {
			limit, _ := limitOn([2]int{time, c.ID}, condition)
			if limit.Least != math.MinInt64 {
				least = max(least, limit.Least-after)
			}
			if limit.Greatest != math.MaxInt64 {
				greatest = min(greatest, limit.Greatest-after)
			}
		}
	}
	return least, greatest
}

func underProjects(n logical.Node) logical.Node {
	n, _ = traced(n, 0)
	return n
}

// traced follows a column down to the first node that is no Project. The id is 0 unless copiedBy finds it all the way.
func traced(n logical.Node, id int) (logical.Node, int) {
	for project, ok := n.(*logical.Project); ok; project, ok = n.(*logical.Project) {
		n, id = project.Input, copiedBy(project, id)
	}
	return n, id
}
