package rewrite

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A pulled is a correlated plan taken apart: one that reads nothing from outside, and the conditions
// that pick its rows for each outer row.
type pulled struct {
	plan       logical.Node
	conditions []scalar.Expr
}

type puller func(logical.Node) (pulled, bool)

// pullUp moves the conditions that read outer columns to the top of a plan, if that is all it takes.
// What they pass then meets rows that no outer row asks for, so it must not be able to fail.
func (d *decorrelator) pullUp(n logical.Node) (pulled, bool) {
	if !correlated(n) {
		return pulled{plan: n}, true
	}
	switch n := n.(type) {
	case *logical.Filter:
		below, ok := d.pullUp(n.Input)
		return below.filter(n.Condition, ok)
	case *logical.Project:
		return d.pullUpProject(n)
	case *logical.Join:
		return d.pullUpJoin(n)
	case *logical.Sort:
		return d.pullUp(n.Input)
	case *logical.Aggregate:
		if len(n.Keys) > 0 {
			return d.pullUpGroups(n)
		}
	case *logical.Over:
		if below, keys, ok := d.pullUpKeys(n.Input); ok {
			return pulled{partitioned(n, below.plan, keys), below.conditions}, true
		}
	case *logical.Limit:
		input, order := d.ordered(n.Input)
		if below, keys, ok := d.pullUpKeys(input); ok {
			return pulled{d.limitEach(n, below.plan, keys, order), below.conditions}, true
		}
	}
	return pulled{}, false
}

func (p pulled) filter(condition scalar.Expr, ok bool) (pulled, bool) {
	if !ok {
		return p, false
	}
	var own []scalar.Expr
	for _, e := range conjuncts(condition) {
		if readsOnly(e, p.plan.Columns()) && !risky(e) {
			own = append(own, e)
		} else {
			p.conditions = append(p.conditions, e)
		}
	}
	return pulled{filtered(p.plan, own), p.conditions}, true
}

func (d *decorrelator) pullUpProject(n *logical.Project) (pulled, bool) {
	below, ok := d.pullUp(n.Input)
	if !ok || !readsOnly(exprsOf(n), n.Input.Columns()) || slices.ContainsFunc(n.Exprs, risky) {
		return pulled{}, false
	}
	project, exposed := widened(n, below.plan), definitions{}
	for _, c := range below.plan.Columns() {
		if slices.Contains(allOf(below.conditions).Columns(), c.ID) {
			exposed[c.ID] = d.expose(project, c).Ref()
		}
	}
	return pulled{project, mapped(below.conditions, exposed.expand)}, true
}

// pullUpJoin passes an inner join, and any other by the input that it does not pad.
func (d *decorrelator) pullUpJoin(n *logical.Join) (pulled, bool) {
	l, leftOK := d.pullUp(n.Left)
	if !leftOK || n.Lateral || keepsUnmatched(n.Kind, right) {
		return pulled{}, false
	}
	join := *n
	if join.Left = l.plan; n.Kind != logical.InnerJoin || n.AsOf != 0 {
		return pulled{&join, l.conditions}, !correlated(&join) && !risky(n.Condition)
	}
	r, ok := d.pullUp(n.Right)
	join.Right, join.Condition = r.plan, always
	return pulled{&join, slices.Concat(l.conditions, r.conditions)}.filter(n.Condition, ok)
}

// pullUpKeys is pullUp for the input of an operator that looks at many rows together. Each condition must equate
// something inside with something outside. The insides become keys, and each outer row asks for one value of them.
func (d *decorrelator) pullUpKeys(n logical.Node) (below pulled, keys []logical.Column, ok bool) {
	if below, ok = d.pullUp(n); !ok || len(below.conditions) == 0 {
		return below, nil, ok
	}
	columns := below.plan.Columns()
	project := passThrough(below.plan, columns)
	for i, e := range below.conditions {
		if !readsAny(e, columns) {
			continue
		}
		if e.Op != "=" && e.Op != scalar.OpIsNotDistinct {
			return pulled{}, nil, false
		}
		inside, outside := e.Args[0], e.Args[1]
		if readsAny(outside, columns) {
			inside, outside = outside, inside
		}
		if readsAny(outside, columns) || !readsOnly(inside, columns) || unsure(inside) {
			return pulled{}, nil, false
		}
		key := d.compute(project, inside.Format(func(id int) string { return columns[indexOf(columns, id)].Name }), inside)
		keys, below.conditions[i] = append(keys, key), test(e.Op, outside, key.Ref())
	}
	return pulled{project, below.conditions}, keys, true
}

// pullUpGroups passes an Aggregate. If that has no keys, it comes to have no row where its input has none.
func (d *decorrelator) pullUpGroups(n logical.Node) (pulled, bool) {
	aggregate := *n.(*logical.Aggregate)
	below, keys, ok := d.pullUpKeys(aggregate.Input)
	aggregate.Input, aggregate.Keys = below.plan, slices.Concat(aggregate.Keys, keys)
	return pulled{&aggregate, below.conditions}, ok
}

func partitioned(n *logical.Over, input logical.Node, keys []logical.Column) logical.Node {
	over := *n
	over.Input, over.Partition = input, slices.Concat(idsOf(keys), n.Partition)
	return &over
}

// limitEach applies a Limit to the rows of each value of the keys, as a filter on their numbers.
func (d *decorrelator) limitEach(n *logical.Limit, input logical.Node, keys []logical.Column, order []logical.SortKey) logical.Node {
	offset, count, ok := literalRange(n)
	if !ok {
		d.fail(errComputedLimit)
	}
	over := &logical.Over{Input: input, Partition: idsOf(keys), Order: order, Pos: n.Pos}
	numbered := func(function string) scalar.Expr {
		frame := logical.Frame{Range: true, Start: logical.Bound{Kind: logical.Unbounded}, End: logical.Bound{Kind: logical.CurrentRow}}
		over.Calls = append(over.Calls, logical.OverCall{Aggregate: scalar.Aggregate{Func: function, Type: bigint}, Frame: frame})
		over.Results = append(over.Results, d.column(function, bigint))
		return over.Results[len(over.Results)-1].Ref()
	}
	if count == 0 {
		return filtered(input, []scalar.Expr{never})
	}
	if offset == 0 && n.WithTies && count > 0 {
		return filtered(over, []scalar.Expr{test("<=", numbered("rank"), number(count))})
	}
	place := numbered("row_number")
	var conditions []scalar.Expr
	if offset > 0 {
		conditions = append(conditions, test(">", place, number(offset)))
	}
	if count > 0 && count <= math.MaxInt64-offset {
		if n.WithTies {
			place = numbered("rank")
		}
		conditions = append(conditions, test("<=", place, number(offset+count)))
	}
	return filtered(over, conditions)
}
