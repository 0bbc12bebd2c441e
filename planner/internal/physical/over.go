package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/internal/rewrite"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

func (b *Builder) over(n *logical.Over) (Stream, error) {
	in, err := b.Lower(n.Input)
	if err != nil {
		return Stream{}, err
	}
	spec := &jobgraph.Over{Arrangement: b.arrange(in, n.Partition, n.Order)}
	for _, call := range n.Calls {
		spec.Calls = append(spec.Calls, logical.OverCall{Aggregate: call.Renumber(in.Position), Frame: call.Frame})
	}
	if err := spec.Check(rewrite.Literal); err != nil {
		return Stream{}, sql.AsError(err).At(n.Pos)
	}
	if !slices.ContainsFunc(n.Calls, rewrite.LooksAhead) {
		if spec.Retracts && b.ordersByEventTime(in, spec.Arrangement) {
			return Stream{}, sql.Unsupported("OVER in event-time order on rows that can be updated or deleted").At(n.Pos).
				WithDetail("Its results come out once, and a later change could not take them back.").
				WithHint("Add WITH (emit = 'updates') to keep the results updated, or read an append-only table: one with a WATERMARK and no PRIMARY KEY.")
		}
		in = b.followEventTime(in, &spec.Arrangement)
	}
	op, out := jobgraph.Operator{Over: spec}, arranged(in, spec.Arrangement, n.Columns())
	if i := slices.IndexFunc(n.Calls, func(c logical.OverCall) bool { return c.Func == "row_number" }); i >= 0 && out.Key == nil {
		out.Key = append(slices.Clone(n.Partition), n.Results[i].ID)
	}
	if !spec.FreesPartitions() {
		b.expire(&op, &out, len(n.Partition))
	}
	return b.add(op, out, b.keyBy(in, spec.Partition, b.Parallelism)), nil
}

// arrange lets the watermark end each partition that belongs to one window.
func (b *Builder) arrange(in Stream, partition []int, order []logical.SortKey) jobgraph.Arrangement {
	a := jobgraph.Arrangement{Partition: in.positions(partition), Order: scalar.RenumberKeys(order, in.Position), Retracts: !in.AppendOnly}
	for i, id := range partition {
		if bound, ok := in.bounds[id]; ok && b.Streaming && (a.Closing == nil || bound.after < a.Closing.After) {
			a.Closing = &jobgraph.Closing{Key: i, After: bound.after}
		}
	}
	a.Once = !b.Streaming || a.Closing != nil && in.AppendOnly && !b.EmitUpdates
	return a
}

// ordersByEventTime reports whether rows would wait for the watermark one by one.
// Processing time counts as a plain value, so that no row waits for the clock.
func (b *Builder) ordersByEventTime(in Stream, a jobgraph.Arrangement) bool {
	if a.Once || a.Closing != nil || b.EmitUpdates || len(a.Order) == 0 {
		return false
	}
	first := a.Order[0]
	return !first.Descending && !first.NullsFirst && len(in.eventTimes[in.Columns[first.Column].ID]) > 0
}

// followEventTime makes results final row by row, if no row that is on time can sort before those behind the watermark.
func (b *Builder) followEventTime(in Stream, a *jobgraph.Arrangement) Stream {
	if a.Retracts || !b.ordersByEventTime(in, *a) {
		return in
	}
	id := in.Columns[a.Order[0].Column].ID
	// The rows of a window_time come when the watermark reaches the window's end, which is a little later.
	a.FinalAfter = max(1, in.bounds[id].after)
	return b.dropLate(in, id)
}

// arranged describes the output. Rows are held back, so only the column that releases them,
// and what is derived from the same window, still follows the watermark.
func arranged(in Stream, a jobgraph.Arrangement, columns []logical.Column) Stream {
	out := Stream{
		Columns: columns, Key: in.Key, AppendOnly: a.Once || a.FinalAfter != 0,
		eventTimes: map[int]origins{}, bounds: map[int]bound{},
	}
	var releasing []int
	switch {
	case a.FinalAfter != 0:
		releasing = []int{in.Columns[a.Order[0].Column].ID}
	case a.Closing != nil:
		releasing = []int{in.Columns[a.Partition[a.Closing.Key]].ID}
	default:
		return out
	}
	release := in.bounds[releasing[0]]
	for _, c := range in.Columns {
		if b, ok := in.bounds[c.ID]; ok && b.outlasts(release) {
			out.bounds[c.ID], releasing = b, append(releasing, c.ID)
		}
	}
	for _, id := range releasing {
		if sources := in.eventTimes[id]; sources != nil {
			out.eventTimes[id] = sources
		}
	}
	return out
}

// outlasts reports whether the watermark never reaches b before it reaches another bound of the same row.
// Where windows differ in length, a start is known to be over only long after the window's end.
func (b bound) outlasts(other bound) bool {
	if b.window != other.window {
		return false
	}
	sameLengths := b.window.Kind != logical.Cumulate && longest(b.window) == b.window.Size
	return sameLengths || other.after <= jobgraph.WindowTimeLag || b == other
}
