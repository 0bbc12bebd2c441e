package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A rankedJoin is a Join of whose rows only those that sort first in their partition are wanted.
type rankedJoin struct {
	*logical.Join
	partition []int
	order     logical.SortKey
}

// forLeaders returns a plan that may leave out rows which do not sort first in their partition.
// Nothing may filter or fail between the two, or the row that had been left out could be the first.
func forLeaders(n logical.Node, partition []int, order logical.SortKey) logical.Node {
	switch n := n.(type) {
	case *logical.Join:
		return &rankedJoin{n, partition, order}
	case *logical.Project:
		below := make([]int, len(partition))
		for i, id := range partition {
			below[i] = copiedBy(n, id)
		}
		if order.Column = copiedBy(n, order.Column); order.Column != 0 && !slices.Contains(below, 0) {
			return n.WithInputs([]logical.Node{forLeaders(n.Input, below, order)})
		}
	}
	return n
}

// copiedBy returns the column that a Project passes on under an id. It is 0 if there is none, or if a row could be lost.
func copiedBy(n *logical.Project, id int) int {
	position := Stream{Columns: n.Output}.Position(id)
	if position < 0 || n.Exprs[position].Op != scalar.OpColumn ||
		slices.ContainsFunc(n.Exprs, func(e scalar.Expr) bool { return e.CanFail() || e.Volatile() }) {
		return 0
	}
	return n.Exprs[position].Column
}

// topInput returns the input of a TopN.
func topInput(n *logical.TopN) logical.Node {
	if n.Last != 1 || len(n.Order) == 0 {
		return n.Input
	}
	return forLeaders(n.Input, n.Partition, n.Order[0])
}

// aggregateInput returns the input of an Aggregate.
func aggregateInput(n *logical.Aggregate) logical.Node {
	if len(n.Calls) != 1 {
		return n.Input
	}
	order, ok := extremeOrder(n.Calls[0])
	if !ok {
		return n.Input
	}
	var keys []int
	for _, key := range n.Keys {
		keys = append(keys, key.ID)
	}
	return forLeaders(n.Input, keys, order)
}

// extremeOrder returns the order in which a call of min or max takes the first of all rows.
func extremeOrder(call scalar.Aggregate) (logical.SortKey, bool) {
	if call.Func != "min" && call.Func != "max" || call.Filter != nil {
		return logical.SortKey{}, false
	}
	return logical.SortKey{Column: call.Args[0], Descending: call.Func == "max"}, true
}

// leadingPairs needs the pairs that share a row of the other side to be in one partition, and never to be retracted.
func (j *joining) leadingPairs(ranked *rankedJoin) *jobgraph.LeadingPairs {
	if ranked == nil || j.Kind != logical.InnerJoin || !j.onlyAdds() {
		return nil
	}
	for side, in := range j.in {
		varies := func(id int) bool { return in.Position(id) >= 0 && !j.equates(side, []int{id}) }
		order := ranked.order
		if order.Column = in.Position(order.Column); order.Column >= 0 && !slices.ContainsFunc(ranked.partition, varies) {
			return &jobgraph.LeadingPairs{Side: side, Order: order}
		}
	}
	return nil
}
