package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A joining is a Join on its way to an operator.
type joining struct {
	*logical.Join
	// in holds the left input, then the right.
	in   [2]Stream
	keys []joinKey
	// rest holds the parts of the condition that are tested on each pair of rows.
	rest []scalar.Expr
	// times holds the id of each side's JoinSide.EventTime, or 0.
	times [2]int
	spec  jobgraph.Join
	out   Stream
	// unbounded is set if no watermark frees the state.
	unbounded bool
	// leaders says, for each side, which rows need not be sent.
	leaders [2]*jobgraph.Leaders
}

// join may be told, in ranked, which of its rows are wanted.
func (b *Builder) join(n *logical.Join, ranked *rankedJoin) (Stream, error) {
	if b.Streaming && n.Condition.Volatile() {
		return Stream{}, sql.Unsupported("a volatile function in the join condition of a streaming query").At(n.Pos).
			WithDetail("A pair of rows that matched when it came might not match when it is retracted.").
			WithHint("Call the function in WHERE, or in a subquery on one side of the join.")
	}
	j := &joining{Join: n, spec: jobgraph.Join{Kind: n.Kind}, out: Stream{Columns: n.Columns()}}
	j.rest = slices.DeleteFunc(slices.Clone(n.Condition.Conjuncts()), isConstantTrue)
	if n.AsOf != 0 {
		return b.temporalJoin(j)
	}
	if err := b.lowerSides(j); err != nil {
		return Stream{}, err
	}
	j.findKeys()
	switch {
	case b.Streaming && j.findWindow():
		j.planWindow(b.EmitUpdates)
	case b.Streaming && j.findInterval():
		if err := b.planInterval(j); err != nil {
			return Stream{}, err
		}
	default:
		j.unbounded = true
		j.out.AppendOnly = !b.Streaming || j.onlyAdds()
		if b.Streaming {
			j.spec.Leading, j.leaders = j.leadingPairs(ranked), [2]*jobgraph.Leaders{b.leaders(j, 0), b.leaders(j, 1)}
		}
	}
	j.out.Key = j.uniqueKey()
	return b.addJoin(j), nil
}

// lowerSides lowers the right side first for an ad-hoc statement. That reads its sources in order,
// so it stores the right side and only probes with the left.
func (b *Builder) lowerSides(j *joining) (err error) {
	order := []int{0, 1}
	if !b.Streaming {
		slices.Reverse(order)
	}
	for _, side := range order {
		if j.in[side], err = b.Lower(j.Inputs()[side]); err != nil {
			return err
		}
	}
	return nil
}

func isConstantTrue(e scalar.Expr) bool {
	if e.Op != scalar.OpConst {
		return false
	}
	value, err := e.Value()
	return err == nil && !value.Null && value.Bool
}

// onlyAdds reports whether no result is ever retracted, even if each is emitted as soon as it holds.
func (j *joining) onlyAdds() bool {
	return j.in[0].AppendOnly && j.in[1].AppendOnly && (j.Kind == logical.InnerJoin || j.Kind == logical.SemiJoin)
}

func (j *joining) emitsRight() bool {
	return j.Kind != logical.SemiJoin && j.Kind != logical.AntiJoin && j.Kind != logical.MarkJoin
}

// pads reports whether a side's columns are NULL in some results.
func (j *joining) pads(side int) bool {
	return j.Kind == logical.FullJoin || j.Kind == [2]logical.JoinKind{logical.RightJoin, logical.LeftJoin}[side]
}

// uniqueKey derives the Key of the output.
func (j *joining) uniqueKey() []int {
	left, right := j.in[0].Key, j.in[1].Key
	switch {
	case !j.emitsRight(), left != nil && !j.pads(0) && j.equates(1, right):
		return left
	case right != nil && !j.pads(1) && j.equates(0, left):
		return right
	case left == nil || right == nil || j.Kind == logical.FullJoin:
		return nil
	default:
		return slices.Concat(left, right)
	}
}

// addJoin computes the keys, brings equal ones together, and adds the operator.
func (b *Builder) addJoin(j *joining) Stream {
	var edges [2]edge
	for side, node := range j.Inputs() {
		spec := &j.spec.Sides[side]
		if side == 0 || j.emitsRight() {
			spec.Emitted = len(node.Columns())
		}
		j.in[side], spec.Keys = b.withKeys(j, side)
		spec.Retracts = !j.in[side].AppendOnly
		if j.times[side] != 0 {
			spec.EventTime = new(j.in[side].Position(j.times[side]))
		}
		edges[side] = b.keyBy(j.in[side], spec.Keys, b.Parallelism)
		edges[side].Leaders = j.leaders[side]
	}
	for _, key := range j.keys {
		j.spec.NullsMatch = append(j.spec.NullsMatch, key.nullsMatch)
	}
	if len(j.rest) > 0 {
		both := Stream{Columns: slices.Concat(j.in[0].Columns, j.in[1].Columns)}
		j.spec.Condition = new(scalar.And(j.rest...).Renumber(both.Position))
	}
	op := jobgraph.Operator{Join: &j.spec}
	if j.unbounded {
		b.expire(&op, &j.out, len(j.keys))
	}
	return b.add(op, j.out, edges[:]...)
}
