package physical

import (
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// Lower adds the operators that compute a plan.
func (b *Builder) Lower(n logical.Node) (Stream, error) {
	switch n := n.(type) {
	case *logical.Scan:
		return b.scan(n, nil), nil
	case *logical.Values:
		return b.add(jobgraph.Operator{Values: &jobgraph.Values{Rows: n.Rows}}, Stream{Columns: n.Output, AppendOnly: true}), nil
	case *logical.Filter:
		return b.calc(n, n.Columns(), nil)
	case *logical.Project:
		return b.calc(n.Input, n.Output, n.Exprs)
	case *logical.Window:
		return b.window(n)
	case *logical.Aggregate:
		return b.aggregate(n)
	case *logical.Sort:
		return b.sort(n, nil)
	case *logical.Limit:
		return b.limit(n)
	default:
		return Stream{}, fmt.Errorf("the planner has no operator for %T", n)
	}
}

// calc makes one operator of a projection and the Filter below it, if there is one. With no exprs it keeps the output columns.
func (b *Builder) calc(input logical.Node, output []logical.Column, exprs []scalar.Expr) (Stream, error) {
	var conditions []scalar.Expr
	if filter, ok := input.(*logical.Filter); ok {
		input, conditions = filter.Input, filter.Condition.Conjuncts()
	}
	var in Stream
	var err error
	if scan, ok := input.(*logical.Scan); ok {
		in = b.scan(scan, conditions)
	} else if in, err = b.Lower(input); err != nil {
		return Stream{}, err
	}
	if exprs == nil {
		for _, c := range output {
			exprs = append(exprs, c.Ref())
		}
	}
	spec := &jobgraph.Calc{}
	for _, condition := range inTestingOrder(conditions) {
		spec.Filters = append(spec.Filters, condition.Renumber(in.Position))
	}
	for _, e := range exprs {
		spec.Exprs = append(spec.Exprs, e.Renumber(in.Position))
	}
	return b.add(jobgraph.Operator{Calc: spec}, in.through(output, exprs), b.forward(in)), nil
}

// inTestingOrder tests the conditions that cannot fail first and together, then each other one
// on the rows that are left.
func inTestingOrder(conditions []scalar.Expr) []scalar.Expr {
	safe := slices.DeleteFunc(slices.Clone(conditions), scalar.Expr.CanFail)
	risky := slices.DeleteFunc(slices.Clone(conditions), func(e scalar.Expr) bool { return !e.CanFail() })
	if len(safe) == 0 {
		return risky
	}
	return slices.Insert(risky, 0, scalar.And(safe...))
}

func (b *Builder) window(n *logical.Window) (Stream, error) {
	in, err := b.Lower(n.Input)
	if err != nil {
		return Stream{}, err
	}
	spec := &jobgraph.Window{EventTime: in.Position(n.EventTime), Size: n.Size, Slide: n.Slide, Offset: n.Offset}
	out := in
	out.Columns = n.Columns()
	if in.Key != nil && n.Size > n.Slide {
		out.Key = append(slices.Clone(in.Key), n.Start.ID)
	}
	if source := in.eventTimes[n.EventTime]; source != nil {
		source.EventTime, source.JudgesTime, spec.DropsLate = true, true, true
		out.eventTimes = maps.Clone(in.eventTimes)
		out.eventTimes[n.Time.ID] = source
		out.bounds = map[int]bound{n.Start.ID: {n, n.Size}, n.End.ID: {n, 0}, n.Time.ID: {n, jobgraph.WindowTimeLag}}
		maps.Copy(out.bounds, in.bounds)
	} else if b.Streaming {
		b.Notices = append(b.Notices, fmt.Sprintf(
			"column %q has no watermark, so its windows never close: they are shown at once, updated, and kept for ever",
			in.Columns[spec.EventTime].Name))
	}
	return b.add(jobgraph.Operator{Window: spec}, out, b.forward(in)), nil
}

func (b *Builder) sort(n *logical.Sort, top *jobgraph.Limit) (Stream, error) {
	in, err := b.Lower(n.Input)
	if err != nil {
		return Stream{}, err
	}
	if b.Streaming {
		b.Notices = append(b.Notices, "ORDER BY has no effect in a streaming query: order the rows when you read its table")
		return in, nil
	}
	spec := &jobgraph.Sort{Keys: slices.Clone(n.Keys), Top: top}
	for i, key := range n.Keys {
		spec.Keys[i].Column = in.Position(key.Column)
	}
	return b.add(jobgraph.Operator{Sort: spec}, in, b.forward(in)), nil
}

func (b *Builder) limit(n *logical.Limit) (in Stream, err error) {
	if b.Streaming {
		return Stream{}, sql.Unsupported("LIMIT or OFFSET in a streaming query").At(n.Pos).
			WithHint("Leave it out, and use ORDER BY and LIMIT when you read the query's table.")
	}
	spec := &jobgraph.Limit{Offset: n.Offset, Count: n.Count}
	if sort, ok := n.Input.(*logical.Sort); ok && !n.Offset.Volatile() && !n.Count.Volatile() {
		in, err = b.sort(sort, spec)
	} else {
		in, err = b.Lower(n.Input)
	}
	if err != nil {
		return Stream{}, err
	}
	return b.add(jobgraph.Operator{Limit: spec}, in, b.forward(in)), nil
}
