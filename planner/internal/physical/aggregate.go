package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

// aggregate splits the work in two where it can: each subtask first combines its own rows, so that the exchange
// carries one row for each group and a hot key cannot overload the subtask that owns it.
func (b *Builder) aggregate(n *logical.Aggregate) (Stream, error) {
	in, err := b.Lower(n.Input)
	if err != nil {
		return Stream{}, err
	}
	spec := aggregateSpec(n, in)
	spec.Once = !b.Streaming || spec.Closing != nil && !b.EmitUpdates
	out := aggregated(n, in, spec)
	if b.Streaming && spec.CanSplit() {
		partial := spec
		partial.Phase, spec.Phase = jobgraph.Partial, jobgraph.Final
		packed := logical.Column{Name: "accumulators", Type: types.Of(types.Unknown)}
		partials := Stream{Columns: append(slices.Clone(n.Keys), packed), AppendOnly: true}
		in = b.add(jobgraph.Operator{Aggregate: &partial}, partials, b.forward(in))
		spec.Keys, spec.Packed = in.positions(out.Key), len(n.Keys)
	}
	return b.add(jobgraph.Operator{Aggregate: &spec}, out, b.keyBy(in, spec.Keys, b.Parallelism)), nil
}

func aggregateSpec(n *logical.Aggregate, in Stream) jobgraph.Aggregate {
	spec := jobgraph.Aggregate{Phase: jobgraph.Complete, Retracts: !in.AppendOnly}
	for i, key := range n.Keys {
		spec.Keys = append(spec.Keys, in.Position(key.ID))
		if b, ok := in.bounds[key.ID]; ok && (spec.Closing == nil || b.after < spec.Closing.After) {
			spec.Closing = &jobgraph.Closing{Key: i, After: b.after}
		}
	}
	for _, call := range n.Calls {
		argType := types.Of(types.Unknown)
		if call = call.Renumber(in.Position); len(call.Args) > 0 {
			argType = in.Columns[call.Args[0]].Type
		}
		spec.Calls, spec.ArgTypes = append(spec.Calls, call), append(spec.ArgTypes, argType)
	}
	return spec
}

// aggregated describes an aggregate's output. Rows are held back until a barrier or a window's end,
// so only the bound that closes them, and what is derived from the same window, still follows the watermark.
func aggregated(n *logical.Aggregate, in Stream, spec jobgraph.Aggregate) Stream {
	out := Stream{
		Columns: n.Columns(), Key: []int{}, AppendOnly: spec.Once || in.AppendOnly && len(n.Calls) == 0,
		eventTimes: map[int]origins{}, bounds: map[int]bound{},
	}
	for _, key := range n.Keys {
		out.Key = append(out.Key, key.ID)
	}
	if spec.Closing == nil {
		return out
	}
	window := in.bounds[n.Keys[spec.Closing.Key].ID].window
	for _, key := range n.Keys {
		if b, ok := in.bounds[key.ID]; ok && b.window == window {
			out.bounds[key.ID] = b
			if sources := in.eventTimes[key.ID]; sources != nil {
				out.eventTimes[key.ID] = sources
			}
		}
	}
	return out
}
