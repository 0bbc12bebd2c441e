// Package rewrite turns a logical plan into a cheaper one with the same rows. A rewrite may spare a row
// an error that it would have met, as PostgreSQL's do, but never gives a row a new one.
package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A rule returns a replacement for a node, or nil if it does not apply.
type rule func(logical.Node) logical.Node

var (
	pushdown = []rule{mergeFilters, pushFilterBelowProject, pushFilterBelowWindow, pushFilterBelowAggregate, pushFilterBelowSort}
	tidying  = []rule{mergeProjects, dropIdentityProject}
)

// Optimize returns a plan with the same columns, in the same order.
func Optimize(plan logical.Node) logical.Node {
	plan = apply(apply(plan, pushdown), []rule{findTopN})
	plan = apply(only(plan, plan.Columns()), tidying)
	plan = apply(plan, []rule{computeBeforeHop})
	return apply(only(plan, plan.Columns()), tidying)
}

// apply rewrites from the top down, and comes back to a node when its inputs have changed, until no rule applies.
func apply(n logical.Node, rules []rule) logical.Node {
	for {
		if replacement := firstMatch(n, rules); replacement != nil {
			n = replacement
			continue
		}
		inputs := n.Inputs()
		rewritten := make([]logical.Node, len(inputs))
		for i, input := range inputs {
			rewritten[i] = apply(input, rules)
		}
		if slices.Equal(inputs, rewritten) {
			return n
		}
		if n = n.WithInputs(rewritten); firstMatch(n, rules) == nil {
			return n
		}
	}
}

func firstMatch(n logical.Node, rules []rule) logical.Node {
	for _, r := range rules {
		if replacement := r(n); replacement != nil {
			return replacement
		}
	}
	return nil
}

func indexOf(columns []logical.Column, id int) int {
	return slices.IndexFunc(columns, func(c logical.Column) bool { return c.ID == id })
}

// readsOnly reports whether e reads nothing but the given columns.
func readsOnly(e scalar.Expr, columns []logical.Column) bool {
	return !slices.ContainsFunc(e.Columns(), func(id int) bool { return indexOf(columns, id) < 0 })
}
