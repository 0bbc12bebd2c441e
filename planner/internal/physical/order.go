package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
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

func (b *Builder) topN(*logical.TopN) (Stream, error) { return Stream{}, sql.Unsupported("TopN") }
