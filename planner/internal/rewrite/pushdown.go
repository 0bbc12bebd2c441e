package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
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

// A lowering returns the form that a condition takes further down, or false if it cannot go there.
type lowering func(scalar.Expr) (scalar.Expr, bool)

// divide returns the conditions that can go down, lowered, and those that stay.
// A condition that can fail never passes an earlier one, which may be what guards it: b <> 0 AND a / b > 1.
func divide(filter *logical.Filter, lower lowering) (below, above []scalar.Expr) {
	for _, condition := range filter.Condition.Conjuncts() {
		lowered, ok := lower(condition)
		if ok && !erratic(lowered) && (len(above) == 0 || !risky(lowered)) {
			below = append(below, lowered)
		} else {
			above = append(above, condition)
		}
	}
	return below, above
}

// push moves conditions onto the first input of the filter's input.
func push(filter *logical.Filter, lower lowering) logical.Node {
	below, above := divide(filter, lower)
	if len(below) == 0 {
		return nil
	}
	inputs := slices.Clone(filter.Input.Inputs())
	inputs[0] = filtered(inputs[0], below)
	return filtered(filter.Input.WithInputs(inputs), above)
}

// mergeFilters keeps the inner conditions first, since they may guard the outer ones.
func mergeFilters(n logical.Node) logical.Node {
	outer, inner, ok := filterOver[*logical.Filter](n)
	if !ok {
		return nil
	}
	return filtered(inner.Input, []scalar.Expr{inner.Condition, outer.Condition})
}

// pushFilterBelowProject computes the select list only for the rows that stay.
// A volatile column is tested where it is computed, so that the value tested is the value returned.
func pushFilterBelowProject(n logical.Node) logical.Node {
	filter, project, ok := filterOver[*logical.Project](n)
	if !ok {
		return nil
	}
	var stable []logical.Column
	for i, e := range project.Exprs {
		if !e.Volatile() {
			stable = append(stable, project.Output[i])
		}
	}
	return push(filter, func(condition scalar.Expr) (scalar.Expr, bool) {
		if !readsOnly(condition, stable) {
			return condition, false
		}
		return inline(condition, project)
	})
}

// pushFilterBelowWindow tests a row once instead of once for each window. It cannot hold a watermark back,
// because sources take that before any filter. A session's bounds depend on its other rows, so only whole partitions
// can go, and not by the clock, whose retractions sessions refuse.
func pushFilterBelowWindow(n logical.Node) logical.Node {
	filter, window, ok := filterOver[*logical.Window](n)
	if !ok {
		return nil
	}
	return push(filter, func(condition scalar.Expr) (scalar.Expr, bool) {
		if window.Kind == logical.Session {
			return condition, picksGroups(condition, window.Input, window.Partition) && !condition.Volatile()
		}
		return condition, readsOnly(condition, window.Input.Columns())
	})
}

// picksGroups reports whether a condition keeps or drops each group of rows whole. It may read only keys
// whose equal values look alike: price::text = '1.50' would split the group that holds 1.5 and 1.50.
func picksGroups(condition scalar.Expr, input logical.Node, keys []int) bool {
	plainKeys := slices.DeleteFunc(slices.Clone(input.Columns()), func(c logical.Column) bool {
		return !slices.Contains(keys, c.ID) || !c.Type.HasOneForm()
	})
	return readsOnly(condition, plainKeys) && !risky(condition)
}

// pushFilterBelowAggregate keeps no state for groups that nobody wants.
// With no keys there is a row even for no input, so HAVING false must stay.
func pushFilterBelowAggregate(n logical.Node) logical.Node {
	filter, aggregate, ok := filterOver[*logical.Aggregate](n)
	if !ok || len(aggregate.Keys) == 0 {
		return nil
	}
	return push(filter, func(condition scalar.Expr) (scalar.Expr, bool) {
		return condition, picksGroups(condition, aggregate.Input, idsOf(aggregate.Keys))
	})
}

// pushFilterBelowRanking drops whole partitions. Pushing status = 'open' below the choice of each order's last row
// would hide the row that closes an order, and the order would stay open.
func pushFilterBelowRanking(n logical.Node) logical.Node {
	filter, ok := n.(*logical.Filter)
	if !ok {
		return nil
	}
	var partition []int
	switch input := filter.Input.(type) {
	case *logical.Over:
		partition = input.Partition
	case *logical.TopN:
		partition = input.Partition
	default:
		return nil
	}
	return push(filter, func(condition scalar.Expr) (scalar.Expr, bool) {
		return condition, picksGroups(condition, filter.Input.Inputs()[0], partition)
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

// pushFilterBelowGenerate keeps back a condition that can fail, which never met a row with an empty array.
func pushFilterBelowGenerate(n logical.Node) logical.Node {
	filter, generate, ok := filterOver[*logical.Generate](n)
	if !ok {
		return nil
	}
	return push(filter, func(condition scalar.Expr) (scalar.Expr, bool) {
		return condition, readsOnly(condition, generate.Input.Columns()) && !risky(condition)
	})
}

// pushFilterBelowSubquery asks the subquery about fewer rows.
func pushFilterBelowSubquery(n logical.Node) logical.Node {
	filter, subquery, ok := filterOver[*logical.Subquery](n)
	if !ok {
		return nil
	}
	return push(filter, func(condition scalar.Expr) (scalar.Expr, bool) {
		return condition, readsOnly(condition, subquery.Input.Columns())
	})
}

// pushFilterIntoUnion gives each branch the conditions, in terms of its own columns.
func pushFilterIntoUnion(n logical.Node) logical.Node {
	filter, union, ok := filterOver[*logical.Union](n)
	if !ok {
		return nil
	}
	below, above := divide(filter, func(condition scalar.Expr) (scalar.Expr, bool) {
		return condition, readsOnly(condition, union.Output)
	})
	if len(below) == 0 {
		return nil
	}
	return filtered(mapInputs(union, func(branch logical.Node) logical.Node {
		columns := branch.Columns()
		return filtered(branch, []scalar.Expr{allOf(below).Rewrite(func(part scalar.Expr) scalar.Expr {
			if part.Op == scalar.OpColumn {
				return columns[indexOf(union.Output, part.Column)].Ref()
			}
			return part
		})})
	}), above)
}
