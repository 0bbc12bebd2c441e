package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// windowUnder returns the Window that an aggregate reads, and the Project between the two.
// Where the plan has no Project, it is one that passes every column.
func windowUnder(n *logical.Aggregate) (window *logical.Window, between *logical.Project) {
	between, ok := n.Input.(*logical.Project)
	if !ok {
		between = &logical.Project{Input: n.Input, Output: n.Input.Columns(), Exprs: refs(n.Input.Columns())}
	}
	window, _ = between.Input.(*logical.Window)
	return window, between
}

// onlyPicks reports whether a Project does nothing but leave columns out.
func onlyPicks(project *logical.Project) bool {
	return slices.EqualFunc(project.Exprs, project.Output, func(e scalar.Expr, c logical.Column) bool {
		return e.Op == scalar.OpColumn && e.Column == c.ID
	})
}

func callsRead(n *logical.Aggregate, id int) bool {
	return slices.ContainsFunc(n.Calls, func(call scalar.Aggregate) bool { return slices.Contains(call.Columns(), id) })
}

func isKey(n *logical.Aggregate, id int) bool {
	return slices.ContainsFunc(n.Keys, func(key logical.Column) bool { return key.ID == id })
}

// withWindowEnd returns the aggregate with window_end as a last key, if its keys fix that end but do not say when it is.
// The groups stay the same, and each can close on time. Otherwise it returns nil.
func withWindowEnd(n *logical.Aggregate) *logical.Aggregate {
	window, between := windowUnder(n)
	if window == nil {
		return nil
	}
	groupsBy := func(id int) bool {
		for i, e := range between.Exprs {
			if e.Op == scalar.OpColumn && e.Column == id && isKey(n, between.Output[i].ID) {
				return true
			}
		}
		return false
	}
	fixesEnd := window.Kind == logical.Tumble && (window.SizeMonths != 0 || window.Zone != "") ||
		window.Kind == logical.Session && !slices.ContainsFunc(window.Partition, func(id int) bool { return !groupsBy(id) })
	if !fixesEnd || !groupsBy(window.Start.ID) || groupsBy(window.End.ID) || groupsBy(window.Time.ID) {
		return nil
	}
	project, wider := *between, *n
	if !slices.Contains(project.Output, window.End) {
		project.Output, project.Exprs = append(slices.Clone(project.Output), window.End), append(slices.Clone(project.Exprs), window.End.Ref())
	}
	wider.Input, wider.Keys = &project, append(slices.Clone(n.Keys), window.End)
	return &wider
}

// aggregateWithEnd lowers what withWindowEnd made of n, and takes the added key out again.
func (b *Builder) aggregateWithEnd(n, wider *logical.Aggregate) (Stream, error) {
	in, err := b.aggregate(wider)
	if err != nil {
		return Stream{}, err
	}
	if in.Key != nil {
		in.Key = in.Key[:len(n.Keys)]
	}
	return b.pick(in, n.Columns()), nil
}

// aggregateSessions keeps in the sessions only the columns that the aggregate reads. For count(*) that is none.
func (b *Builder) aggregateSessions(n *logical.Aggregate, window *logical.Window) (Stream, error) {
	in, err := b.Lower(window.Input)
	if err != nil {
		return Stream{}, err
	}
	read := slices.DeleteFunc(slices.Clone(in.Columns), func(c logical.Column) bool {
		return !isKey(n, c.ID) && !callsRead(n, c.ID) && !slices.Contains(window.Partition, c.ID)
	})
	if in, err = b.session(window, in, read); err != nil {
		return Stream{}, err
	}
	return b.group(n, in), nil
}

// aggregateSlices aggregates windows that overlap. Where it can, it combines the rows that are in the same windows first,
// and repeats only the partial results. So a row costs one update, and not one for each of its windows.
func (b *Builder) aggregateSlices(n *logical.Aggregate, window *logical.Window) (Stream, error) {
	in, err := b.Lower(window.Input)
	if err != nil {
		return Stream{}, err
	}
	assign, windowed := b.fixedWindow(window, in)
	op, out := b.planAggregate(n, windowed)
	added := []logical.Column{window.Start, window.End, window.Time}
	if !canSplit(op) || slices.ContainsFunc(added, func(c logical.Column) bool { return callsRead(n, c.ID) }) {
		return b.group(n, b.add(jobgraph.Operator{Window: &assign}, windowed, b.forward(in))), nil
	}

	// The slice's two columns need no ids, as nothing looks for them.
	slice := []logical.Column{{Name: "last_start", Type: window.Start.Type}, {Name: "first_end", Type: window.End.Type}}
	cut, spread, partial := assign, assign, *op.Aggregate
	cut.Slices = true
	in = b.add(jobgraph.Operator{Window: &cut}, Stream{Columns: slices.Concat(in.Columns, slice), AppendOnly: in.AppendOnly}, b.forward(in))

	lastStart := len(in.Columns) - len(slice)
	partial.Keys = append(slices.DeleteFunc(slices.Clone(partial.Keys), func(key int) bool { return key >= lastStart }), lastStart, lastStart+1)
	firstEnd := len(partial.Keys) - 1
	if closing := partial.Closing; closing != nil {
		partial.Closing = &jobgraph.Closing{Key: firstEnd}
		if key := op.Aggregate.Keys[closing.Key]; key < lastStart { // The bound of an inner window.
			partial.Closing = &jobgraph.Closing{Key: slices.Index(partial.Keys, key), After: closing.After}
		}
	}
	in = b.partial(partial, in)

	spread.EventTime, spread.FirstEnd, spread.DropsLate = firstEnd-1, &firstEnd, false
	in = b.add(jobgraph.Operator{Window: &spread}, Stream{Columns: slices.Concat(in.Columns, added), AppendOnly: true}, b.forward(in))
	return b.final(n, op, out, in, len(partial.Keys)), nil
}
