package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A joinTree is a tree of inner joins taken apart.
type joinTree struct {
	inputs     []logical.Node
	conditions []scalar.Expr
	// waste counts the joins that have no equality between their sides, and twice those that a join with one reads.
	waste int
	pos   int
}

// orderJoins changes the written order of inner joins only where that saves a cross join, or leaves it for last.
// There are no statistics, and the sizes of streams change, so the order is otherwise the user's to choose.
func orderJoins(n logical.Node) logical.Node {
	var tree, result joinTree
	if tree.add(n, false); tree.waste == 0 || len(tree.inputs) < 3 {
		return nil
	}
	ordered := tree.connected()
	for len(tree.inputs) > 0 {
		ordered = tree.join(ordered, tree.connected())
	}
	if result.add(ordered, false); result.waste >= tree.waste {
		return nil
	}
	return passThrough(filtered(ordered, tree.conditions), n.Columns())
}

func (t *joinTree) add(n logical.Node, belowKey bool) {
	join, ok := n.(*logical.Join)
	if !ok || join.Kind != logical.InnerJoin || join.AsOf != 0 || join.Condition.Volatile() {
		t.inputs = append(t.inputs, n)
		return
	}
	conditions := conjuncts(join.Condition)
	keyed := slices.ContainsFunc(conditions, func(e scalar.Expr) bool { return equates(e, join.Left.Columns(), join.Right.Columns()) })
	t.add(join.Left, belowKey || keyed)
	t.add(join.Right, belowKey || keyed)
	t.conditions, t.pos = append(t.conditions, conditions...), join.Pos
	switch {
	case keyed:
	case belowKey:
		t.waste += 2
	default:
		t.waste++
	}
}

// equates reports whether e is an equality between something of a and something of b.
func equates(e scalar.Expr, a, b []logical.Column) bool {
	of := func(e scalar.Expr, columns []logical.Column) bool {
		return readsAny(e, columns) && readsOnly(e, columns)
	}
	return (e.Op == "=" || e.Op == scalar.OpIsNotDistinct) &&
		(of(e.Args[0], a) && of(e.Args[1], b) || of(e.Args[0], b) && of(e.Args[1], a))
}

// connected takes the first input left, and joins to it all that equalities lead to.
// Equalities that can fail come last, so that they meet as few rows as can be.
func (t *joinTree) connected() logical.Node {
	joined := t.take(0)
	next := func(allowRisky bool) int {
		return slices.IndexFunc(t.inputs, func(input logical.Node) bool {
			return slices.ContainsFunc(t.conditions, func(e scalar.Expr) bool {
				return equates(e, joined.Columns(), input.Columns()) && (allowRisky || !risky(e))
			})
		})
	}
	for {
		i := next(false)
		if i < 0 {
			i = next(true)
		}
		if i < 0 {
			return joined
		}
		joined = t.join(joined, t.take(i))
	}
}

func (t *joinTree) take(i int) logical.Node {
	input := t.inputs[i]
	t.inputs = slices.Delete(t.inputs, i, i+1)
	return input
}

// join takes the conditions that the two sides can decide. One that can fail is left for the end, unless it is the only key.
func (t *joinTree) join(l, r logical.Node) logical.Node {
	leftColumns, rightColumns := l.Columns(), r.Columns()
	both := slices.Concat(leftColumns, rightColumns)
	isKey := func(e scalar.Expr) bool { return equates(e, leftColumns, rightColumns) }
	hasSafeKey := slices.ContainsFunc(t.conditions, func(e scalar.Expr) bool { return isKey(e) && !risky(e) })
	var on, later []scalar.Expr
	for _, e := range t.conditions {
		if readsOnly(e, both) && (!risky(e) || isKey(e) && !hasSafeKey) {
			on = append(on, e)
		} else {
			later = append(later, e)
		}
	}
	t.conditions = later
	return &logical.Join{Left: l, Right: r, Kind: logical.InnerJoin, Condition: allOf(on), Pos: t.pos}
}
