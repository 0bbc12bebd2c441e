package physical

import (
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

func (b *Builder) aggregate(n *logical.Aggregate) (Stream, error) {
	if wider := withWindowEnd(n); wider != nil && b.Streaming {
		return b.aggregateWithEnd(n, wider)
	}
	if window, between := windowUnder(n); window != nil && onlyPicks(between) {
		if window.Kind == logical.Session {
			return b.aggregateSessions(n, window)
		}
		if window.Overlaps() {
			return b.aggregateSlices(n, window)
		}
	}
	in, err := b.Lower(aggregateInput(n))
	if err != nil {
		return Stream{}, err
	}
	return b.group(n, in), nil
}

// group splits the work in two where it can: each subtask first combines its own rows, so that the exchange
// carries one row for each group and a hot key cannot overload the subtask that owns it.
func (b *Builder) group(n *logical.Aggregate, in Stream) Stream {
	op, out := b.planAggregate(n, in)
	if b.Streaming && canSplit(op) {
		return b.final(n, op, out, b.partial(*op.Aggregate, in), len(n.Keys))
	}
	return b.add(op, out, b.keyBy(in, op.Aggregate.Keys, b.Parallelism))
}

// planAggregate describes the aggregate as one phase, and its output, but adds no operator.
func (b *Builder) planAggregate(n *logical.Aggregate, in Stream) (jobgraph.Operator, Stream) {
	spec := aggregateSpec(n, in)
	spec.Once = !b.Streaming || spec.Closing != nil && !b.EmitUpdates
	op, out := jobgraph.Operator{Aggregate: &spec}, aggregated(n, in, spec)
	if spec.Closing == nil {
		b.expire(&op, &out, len(n.Keys))
	}
	return op, out
}

// canSplit is false under state_ttl over changing input, where each retraction must be matched with its row.
func canSplit(op jobgraph.Operator) bool {
	return op.Aggregate.CanSplit() && (op.StateTTL == 0 || !op.Aggregate.Retracts)
}

func (b *Builder) partial(spec jobgraph.Aggregate, in Stream) Stream {
	spec.Phase = jobgraph.Partial
	out := Stream{AppendOnly: true}
	for _, key := range spec.Keys {
		out.Columns = append(out.Columns, in.Columns[key])
	}
	out.Columns = append(out.Columns, logical.Column{Name: "accumulators", Type: types.Of(types.Unknown)})
	return b.add(jobgraph.Operator{Aggregate: &spec}, out, b.forward(in))
}

// final adds op as the phase that merges partial results, whose accumulators are in the column packed.
func (b *Builder) final(n *logical.Aggregate, op jobgraph.Operator, out, partials Stream, packed int) Stream {
	spec := op.Aggregate
	spec.Phase, spec.Packed, spec.Keys = jobgraph.Final, packed, nil
	for _, key := range n.Keys {
		spec.Keys = append(spec.Keys, partials.Position(key.ID))
	}
	return b.add(op, out, b.keyBy(partials, spec.Keys, b.Parallelism))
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
