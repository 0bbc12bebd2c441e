package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
)

func (b *Builder) union(n *logical.Union) (Stream, error) {
	out := Stream{Columns: n.Output, AppendOnly: true, eventTimes: map[int]origins{}}
	branches := make([]Stream, len(n.Branches))
	for i, branch := range n.Branches {
		var err error
		if branches[i], err = b.Lower(branch); err != nil {
			return Stream{}, err
		}
		out.AppendOnly = out.AppendOnly && branches[i].AppendOnly
	}
	for position, c := range n.Output {
		if sources := commonOrigins(branches, position); sources != nil {
			out.eventTimes[c.ID] = sources
		}
	}
	out.bounds = commonBounds(branches, n.Output)
	return b.add(jobgraph.Operator{Union: &jobgraph.Union{}}, out, b.merge(branches)...), nil
}

// merge brings streams into one task. Those that were gathered into one subtask are spread again
// by their whole rows, so that a retraction follows its row.
func (b *Builder) merge(branches []Stream) []edge {
	mixed := slices.ContainsFunc(branches, func(in Stream) bool { return b.gathered(in.operator) != b.gathered(branches[0].operator) })
	edges := make([]edge, len(branches))
	for i, in := range branches {
		if mixed && (b.gathered(in.operator) || len(in.Columns) == 0) {
			edges[i] = b.keyBy(in, in.allPositions(), b.Parallelism)
		} else {
			edges[i] = edge{jobgraph.Input{Operator: in.operator, Exchange: jobgraph.Forward}, in.parallelism}
		}
	}
	return edges
}

// gathered reports whether an operator has one subtask whatever the job's parallelism.
func (b *Builder) gathered(id int) bool {
	inputs := b.Tasks[b.taskOf[id-1]].Operators[0].Inputs
	return len(inputs) > 0 &&
		(inputs[0].Exchange == jobgraph.Gather || inputs[0].Exchange == jobgraph.Forward && b.gathered(inputs[0].Operator))
}

// commonOrigins returns the origins of a column that is an event time in every branch, or a processing time in every branch.
func commonOrigins(branches []Stream, position int) origins {
	all := origins{}
	for i, in := range branches {
		sources := in.eventTimes[in.Columns[position].ID]
		if sources == nil || i > 0 && (len(sources) == 0) != (len(all) == 0) {
			return nil
		}
		all = append(all, sources...)
	}
	return all
}

// commonBounds returns the bounds that close at the same time in every branch. The first branch's windows stand for all.
func commonBounds(branches []Stream, output []logical.Column) map[int]bound {
	bounds := map[int]bound{}
	for position, c := range output {
		if b, ok := branches[0].bounds[branches[0].Columns[position].ID]; ok {
			bounds[c.ID] = b
		}
	}
	for _, in := range branches[1:] {
		twins := map[*logical.Window]*logical.Window{}
		for position, c := range output {
			first, isBound := bounds[c.ID]
			own, ok := in.bounds[in.Columns[position].ID]
			if isBound && ok && twins[first.window] == nil {
				twins[first.window] = own.window
			}
			if !isBound || !ok || twins[first.window] != own.window || !closeAlike(first, own) {
				delete(bounds, c.ID)
			}
		}
	}
	return bounds
}

// closeAlike holds for the ends of any windows, and for the starts of equal ones.
func closeAlike(a, b bound) bool {
	v, w := a.window, b.window
	return a.after == b.after && (a.after <= jobgraph.WindowTimeLag || v.Kind == w.Kind && v.Size == w.Size && v.Zone == w.Zone)
}

// seriesRows is the longest series that one row may make in a streaming query. No barrier passes while a row
// is being repeated, so one wild value would otherwise stall the query for good.
const seriesRows = 1_000_000

func (b *Builder) generate(n *logical.Generate) (Stream, error) {
	in, err := b.Lower(n.Input)
	if err != nil {
		return Stream{}, err
	}
	spec := &jobgraph.Generate{Func: n.Func, Ordinality: n.Ordinality, Outer: n.Outer, Zone: n.Zone}
	for _, arg := range n.Args {
		spec.Args = append(spec.Args, arg.Renumber(in.Position))
	}
	if b.Streaming && n.Func == "generate_series" {
		spec.MaxRows = seriesRows
	}
	columns := n.Columns()
	repeated := columns[:len(columns)-len(n.Results)]
	for _, c := range repeated {
		spec.Repeated = append(spec.Repeated, in.Position(c.ID))
	}
	out := in.through(repeated, refs(repeated))
	if out.Columns = columns; out.Key != nil && n.Ordinality {
		out.Key = append(out.Key, columns[len(columns)-1].ID)
	} else {
		out.Key = nil
	}
	return b.add(jobgraph.Operator{Generate: spec}, out, b.forward(in)), nil
}
