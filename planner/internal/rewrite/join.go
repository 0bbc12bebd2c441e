package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// The inputs of a join, as indexes.
const (
	left = iota
	right
)

// keepsUnmatched reports whether a join can return a row of one side that has no match.
func keepsUnmatched(kind logical.JoinKind, side int) bool {
	if side == right {
		return kind == logical.RightJoin || kind == logical.FullJoin
	}
	return kind != logical.InnerJoin && kind != logical.RightJoin && kind != logical.SemiJoin
}

// A placement gathers the conditions on their way to a join's inputs.
type placement struct {
	join   *logical.Join
	pushed [2][]scalar.Expr
}

// accepts reports whether a condition can be tested on one input. A temporal join chooses its version before any test,
// and takes no retractions, which a condition on the clock makes.
func (p *placement) accepts(side int, condition scalar.Expr) bool {
	if p.join.AsOf != 0 && (side == right || condition.Volatile()) {
		return false
	}
	return !erratic(condition) && readsOnly(condition, p.join.Inputs()[side].Columns())
}

// carry gives the other side its form of a condition that every matched row of one side passes:
// a.k = 5 and a.k = b.k make b.k = 5.
func (p *placement) carry(side int, condition scalar.Expr, on []scalar.Expr) {
	other := 1 - side
	if keepsUnmatched(p.join.Kind, other) || !comparesWithConstants(condition) {
		return
	}
	for _, equality := range on {
		if equality.Op != "=" {
			continue
		}
		for i, twin := range equality.Args {
			if twin.Op == scalar.OpColumn && equality.Args[1-i].Equal(condition.Args[0]) && p.accepts(other, twin) {
				p.pushed[other] = append(p.pushed[other], test(condition.Op, append([]scalar.Expr{twin}, condition.Args[1:]...)...))
			}
		}
	}
}

func comparesWithConstants(e scalar.Expr) bool {
	return (e.Op == scalar.OpIn || slices.Contains(comparisons, e.Op)) && len(e.Args[0].Columns()) > 0 && !e.Args[0].Volatile() &&
		!slices.ContainsFunc(e.Args[1:], func(arg scalar.Expr) bool { return arg.Op != scalar.OpConst })
}

// result returns the join with the given condition, over its filtered inputs.
func (p *placement) result(on []scalar.Expr) logical.Node {
	join := *p.join
	join.Left, join.Right = filtered(join.Left, p.pushed[left]), filtered(join.Right, p.pushed[right])
	join.Condition = allOf(on)
	return &join
}

// pushFilterIntoJoin moves WHERE's conditions to an input that the join never pads with NULLs, or else into ON,
// if the join is inner. One that can fail goes only to an input whose every row would have met it.
func pushFilterIntoJoin(n logical.Node) logical.Node {
	filter, join, ok := filterOver[*logical.Join](n)
	if !ok {
		return nil
	}
	p, on := placement{join: join}, conjuncts(join.Condition)
	sideFor := func(condition scalar.Expr) int {
		return slices.IndexFunc([]int{left, right}, func(side int) bool {
			keepsAll := keepsUnmatched(join.Kind, side) && join.Kind != logical.AntiJoin
			return !keepsUnmatched(join.Kind, 1-side) && p.accepts(side, condition) && (keepsAll || !risky(condition))
		})
	}
	below, above := divide(filter, func(condition scalar.Expr) (scalar.Expr, bool) {
		joins := join.Kind == logical.InnerJoin && join.AsOf == 0 && !condition.Volatile() && readsOnly(condition, join.Columns())
		return condition, joins || sideFor(condition) >= 0
	})
	if len(below) == 0 {
		return nil
	}
	for _, condition := range below {
		if side := sideFor(condition); side >= 0 {
			p.pushed[side] = append(p.pushed[side], condition)
			p.carry(side, condition, slices.Concat(on, below))
		} else {
			on = append(on, condition)
		}
	}
	return filtered(p.result(on), above)
}

// pushJoinCondition moves ON's conditions to an input whose unmatched rows are not wanted.
// What is left of an inner join's conditions on the clock goes above it, where rows can wait for their time.
func pushJoinCondition(n logical.Node) logical.Node {
	join, ok := n.(*logical.Join)
	if !ok {
		return nil
	}
	p, conditions := placement{join: join}, conjuncts(join.Condition)
	var on, above []scalar.Expr
	for _, condition := range conditions {
		side := slices.IndexFunc([]int{left, right}, func(side int) bool {
			return !keepsUnmatched(join.Kind, side) && p.accepts(side, condition) && !risky(condition)
		})
		switch {
		case side >= 0:
			p.pushed[side] = append(p.pushed[side], condition)
			p.carry(side, condition, conditions)
		case join.Kind == logical.InnerJoin && (condition.Volatile() && !erratic(condition)):
			above = append(above, condition)
		default:
			on = append(on, condition)
		}
	}
	if len(on) == len(conditions) {
		return nil
	}
	return filtered(p.result(on), above)
}

// simplifyOuterJoins stops outer joins from padding rows that a condition above them would drop.
func simplifyOuterJoins(n logical.Node) logical.Node {
	simplified := n
	switch n := n.(type) {
	case *logical.Filter:
		simplified = mapInputs(n, func(input logical.Node) logical.Node { return withoutPadding(input, n.Condition) })
	case *logical.Join:
		inputs := n.Inputs()
		for side, input := range inputs {
			if !keepsUnmatched(n.Kind, side) {
				inputs[side] = withoutPadding(input, n.Condition)
			}
		}
		if !slices.Equal(inputs, n.Inputs()) {
			simplified = n.WithInputs(inputs)
		}
	}
	if simplified == n {
		return nil
	}
	return simplified
}

// withoutPadding simplifies the tree of joins at n, of whose rows only those that pass the condition matter.
func withoutPadding(n logical.Node, condition scalar.Expr) logical.Node {
	join, ok := n.(*logical.Join)
	if !ok {
		return n
	}
	simple := *join
	needsLeft, needsRight := rejectsNulls(condition, join.Left.Columns()), rejectsNulls(condition, join.Right.Columns())
	switch {
	case join.Kind == logical.FullJoin && needsLeft:
		simple.Kind = logical.LeftJoin
	case join.Kind == logical.FullJoin && needsRight:
		simple.Kind = logical.RightJoin
	case join.Kind == logical.LeftJoin && needsRight, join.Kind == logical.RightJoin && needsLeft:
		simple.Kind = logical.InnerJoin
	}
	if simple.Kind != join.Kind {
		return &simple
	}
	if !keepsUnmatched(join.Kind, right) {
		simple.Left = withoutPadding(join.Left, condition)
	}
	if join.Kind == logical.InnerJoin || join.Kind == logical.RightJoin {
		simple.Right = withoutPadding(join.Right, condition)
	}
	if simple.Left == join.Left && simple.Right == join.Right {
		return n
	}
	return &simple
}
