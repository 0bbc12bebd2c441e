package physical

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/planner/internal/rewrite"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

func (b *Builder) sort(n *logical.Sort, top *jobgraph.Limit) (Stream, error) {
	in, err := b.Lower(n.Input)
	if err != nil {
		return Stream{}, err
	}
	if b.Streaming {
		b.Notices = append(b.Notices, "ORDER BY has no effect in a streaming query: order the rows when you read its table")
		return in, nil
	}
	if top != nil {
		top.Ties = in.positions(top.Ties)
	}
	spec := &jobgraph.Sort{Keys: scalar.RenumberKeys(n.Keys, in.Position), Top: top}
	return b.add(jobgraph.Operator{Sort: spec}, in, b.forward(in)), nil
}

func (b *Builder) limit(n *logical.Limit) (in Stream, err error) {
	if b.Streaming {
		return b.streamingLimit(n)
	}
	spec := &jobgraph.Limit{Offset: n.Offset, Count: n.Count}
	sort, sorted := n.Input.(*logical.Sort)
	if sorted && n.WithTies {
		for _, key := range sort.Keys {
			spec.Ties = append(spec.Ties, key.Column)
		}
	}
	if sorted && !n.Offset.Volatile() && !n.Count.Volatile() {
		in, err = b.sort(sort, spec)
	} else if in, err = b.Lower(n.Input); err == nil {
		spec.Ties = in.positions(spec.Ties)
	}
	if err != nil {
		return Stream{}, err
	}
	return b.add(jobgraph.Operator{Limit: spec}, in, b.forward(in)), nil
}

// streamingLimit is a TopN with no partition. With no ORDER BY, all rows tie and so are ordered by their columns.
func (b *Builder) streamingLimit(n *logical.Limit) (Stream, error) {
	offset, knownOffset := rewrite.Integer(n.Offset)
	count, knownCount := rewrite.Integer(n.Count)
	switch {
	case !knownOffset || !knownCount:
		return Stream{}, sql.Unsupported("a computed LIMIT or OFFSET in a streaming query").At(n.Pos).WithHint("Write a whole number.")
	case offset.Int < 0:
		return Stream{}, sql.Errorf(sql.InvalidRowCountInOffset, "OFFSET must not be negative").At(n.Pos)
	case count.Int < 0:
		return Stream{}, sql.Errorf(sql.InvalidRowCountInLimit, "LIMIT must not be negative").At(n.Pos)
	}
	top := &logical.TopN{Func: "row_number", Offset: offset.Int, Last: math.MaxInt64, Pos: n.Pos}
	if !count.Null {
		top.Last = count.Int + min(offset.Int, math.MaxInt64-count.Int)
	}
	top.Input, top.Order = liftOrder(n.Input)
	var limited logical.Node = top
	if n.WithTies && !count.Null && count.Int > 0 {
		// OFFSET counts rows, even where it parts those that tie, so it takes a step of its own.
		ties := *top
		ties.Func, ties.Offset = "rank", 0
		if top.Input, top.Last = &ties, math.MaxInt64; top.Offset == 0 {
			limited = &ties
		}
	}
	if len(limited.Columns()) == len(n.Columns()) {
		return b.Lower(limited)
	}
	return b.calc(limited, n.Columns(), nil)
}

// liftOrder returns a plan without the Sort that orders its rows, and that Sort's keys, which it adds to the columns.
func liftOrder(n logical.Node) (logical.Node, []logical.SortKey) {
	switch n := n.(type) {
	case *logical.Sort:
		return n.Input, n.Keys
	case *logical.Filter:
		if input, keys := liftOrder(n.Input); keys != nil {
			return n.WithInputs([]logical.Node{input}), keys
		}
	case *logical.Limit:
		if input, keys := liftOrder(n.Input); keys != nil {
			return n.WithInputs([]logical.Node{&logical.Sort{Input: input, Keys: keys}}), keys
		}
	case *logical.Project:
		if input, keys := liftOrder(n.Input); keys != nil {
			return withKeys(n, input, keys), keys
		}
	}
	return n, nil
}

func withKeys(n *logical.Project, input logical.Node, keys []logical.SortKey) logical.Node {
	wider := &logical.Project{Input: input, Output: slices.Clone(n.Output), Exprs: slices.Clone(n.Exprs)}
	for _, c := range input.Columns() {
		isKey := slices.ContainsFunc(keys, func(key logical.SortKey) bool { return key.Column == c.ID })
		if isKey && (Stream{Columns: n.Output}).Position(c.ID) < 0 {
			wider.Output, wider.Exprs = append(wider.Output, c), append(wider.Exprs, c.Ref())
		}
	}
	return wider
}

func (b *Builder) topN(n *logical.TopN) (Stream, error) {
	in, err := b.Lower(topInput(n))
	if err != nil {
		return Stream{}, err
	}
	spec := &jobgraph.TopN{
		Arrangement: b.arrange(in, n.Partition, n.Order), Func: n.Func, Offset: n.Offset, Last: n.Last, AddsRank: n.Rank.ID != 0,
	}
	if spec.KeepsOneRow() {
		in = b.followEventTime(in, &spec.Arrangement)
	}
	op, out := jobgraph.Operator{TopN: spec}, arranged(in, spec.Arrangement, n.Columns())
	switch numbered := n.Func == "row_number"; {
	case numbered && n.Last-n.Offset <= 1:
		out.Key = append([]int{}, n.Partition...)
	case numbered && spec.AddsRank:
		out.Key = append(slices.Clone(n.Partition), n.Rank.ID)
	}
	switch isBounded := len(n.Partition) == 0 && !spec.Retracts && n.Last != math.MaxInt64; {
	case !b.Streaming:
	case isBounded:
		in = b.sieve(in, spec)
	case spec.Closing == nil:
		b.expire(&op, &out, len(n.Partition))
	}
	from := b.keyBy(in, spec.Partition, b.Parallelism)
	if from.Exchange == jobgraph.Hash && spec.Last == 1 && !spec.Retracts && len(spec.Order) > 0 {
		from.Leaders = &jobgraph.Leaders{Order: spec.Order[0], Group: spec.Partition}
	}
	return b.add(op, out, from), nil
}

// sieve lets each subtask drop most of its own rows, before one subtask gathers the rest.
func (b *Builder) sieve(in Stream, spec *jobgraph.TopN) Stream {
	partial := &jobgraph.TopN{Arrangement: jobgraph.Arrangement{Order: spec.Order}, Func: spec.Func, Last: spec.Last, Partial: true}
	return b.add(jobgraph.Operator{TopN: partial}, in, b.forward(in))
}
