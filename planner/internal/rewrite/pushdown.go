package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// filterOver matches a Filter whose input is a T.
func filterOver[T logical.Node](n logical.Node) (*logical.Filter, T, bool) {
	filter, ok := n.(*logical.Filter)
	if !ok {
		var none T
		return nil, none, false
	}
	input, ok := filter.Input.(T)
	return filter, input, ok
}

// push moves below the filter's input each condition for which lower returns a form that can go there.
// A condition that can fail never passes an earlier one, which may be what guards it: b <> 0 AND a / b > 1.
func push(filter *logical.Filter, lower func(scalar.Expr) (scalar.Expr, bool)) logical.Node {
	var below, above []scalar.Expr
	for _, condition := range filter.Condition.Conjuncts() {
		lowered, ok := lower(condition)
		if ok && !lowered.Volatile() && (len(above) == 0 || !lowered.CanFail()) {
			below = append(below, lowered)
		} else {
			above = append(above, condition)
		}
	}
	if len(below) == 0 {
		return nil
	}
	pushed := &logical.Filter{Input: filter.Input.Inputs()[0], Condition: scalar.And(below...)}
	result := filter.Input.WithInputs([]logical.Node{pushed})
	if len(above) == 0 {
		return result
	}
	return &logical.Filter{Input: result, Condition: scalar.And(above...)}
}

// mergeFilters keeps the inner conditions first, since they may guard the outer ones.
func mergeFilters(n logical.Node) logical.Node {
	outer, inner, ok := filterOver[*logical.Filter](n)
	if !ok {
		return nil
	}
	return &logical.Filter{Input: inner.Input, Condition: scalar.And(append(inner.Condition.Conjuncts(), outer.Condition.Conjuncts()...)...)}
}

// pushFilterBelowProject computes the select list only for the rows that stay.
func pushFilterBelowProject(n logical.Node) logical.Node {
	filter, project, ok := filterOver[*logical.Project](n)
	if !ok {
		return nil
	}
	return push(filter, func(condition scalar.Expr) (scalar.Expr, bool) { return inline(condition, project) })
}

// pushFilterBelowWindow tests a row once instead of once for each window. It cannot hold a watermark back,
// because sources take that before any filter.
func pushFilterBelowWindow(n logical.Node) logical.Node {
	filter, window, ok := filterOver[*logical.Window](n)
	if !ok {
		return nil
	}
	return push(filter, func(condition scalar.Expr) (scalar.Expr, bool) {
		return condition, readsOnly(condition, window.Input.Columns())
	})
}

// pushFilterBelowAggregate keeps no state for groups that nobody wants. The condition may read only keys
// whose equal values look alike: price::text = '1.50' would split the group that holds 1.5 and 1.50.
// With no keys there is a row even for no input, so HAVING false must stay.
func pushFilterBelowAggregate(n logical.Node) logical.Node {
	filter, aggregate, ok := filterOver[*logical.Aggregate](n)
	if !ok || len(aggregate.Keys) == 0 {
		return nil
	}
	plainKeys := slices.DeleteFunc(slices.Clone(aggregate.Keys), func(key logical.Column) bool {
		layout := key.Type.Layout()
		return layout == types.FloatLayout || layout == types.DecimalLayout || layout == types.SpanLayout
	})
	return push(filter, func(condition scalar.Expr) (scalar.Expr, bool) {
		return condition, readsOnly(condition, plainKeys) && !condition.CanFail()
	})
}

// pushFilterBelowSort sorts fewer rows. No filter passes a Limit, which would then count other rows.
func pushFilterBelowSort(n logical.Node) logical.Node {
	filter, _, ok := filterOver[*logical.Sort](n)
	if !ok {
		return nil
	}
	return push(filter, func(condition scalar.Expr) (scalar.Expr, bool) { return condition, true })
}
