// Package rewrite turns a logical plan into a cheaper one with the same rows. A rewrite may spare a row
// an error that it would have met, as PostgreSQL's do, but never gives a row a new one.
package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
)

// A rule returns a replacement for a node, or nil if it does not apply.
type rule func(logical.Node) logical.Node

var (
	pushdown = []rule{
		mergeFilters, pushFilterBelowProject, pushFilterBelowWindow, pushFilterBelowAggregate, pushFilterBelowSort,
		pushFilterBelowRanking, pushFilterBelowGenerate, pushFilterBelowSubquery, pushFilterIntoUnion,
		simplifyOuterJoins, pushFilterIntoJoin, pushJoinCondition,
	}
	tidying = []rule{mergeProjects, dropIdentityProject}
)

// Optimize returns a plan with the same columns, in the same order, and with no Subquery or lateral Join.
func Optimize(plan logical.Node) (logical.Node, error) {
	columns, found := plan.Columns(), survey{readers: map[logical.Node]int{}}
	if found.visit(plan); !found.branches {
		return trim(arrange(plan), columns), nil
	}
	d := &decorrelator{lastID: found.lastID}
	plan = d.plan(findGuards(d.shareRepeated(plan, found.readers)))
	if d.err != nil {
		return nil, d.err
	}
	return trimShared(shareEqual(mapPlans(plan, arrange)), columns), nil
}

// arrange decides where each condition is tested, and in what order tables are joined.
func arrange(plan logical.Node) logical.Node {
	plan = apply(apply(plan, pushdown), []rule{orderJoins})
	return apply(apply(apply(plan, pushdown), []rule{findTopN, repeatForConstants}), pushdown)
}

// trim leaves only what the given columns need.
func trim(plan logical.Node, columns []logical.Column) logical.Node {
	plan = apply(only(plan, columns), tidying)
	plan = apply(plan, []rule{computeBeforeHop})
	return apply(only(plan, columns), tidying)
}

// apply rewrites from the top down, and comes back to a node when its inputs have changed, until no rule applies.
func apply(n logical.Node, rules []rule) logical.Node {
	for {
		if replacement := firstMatch(n, rules); replacement != nil {
			n = replacement
			continue
		}
		rewritten := mapInputs(n, func(input logical.Node) logical.Node { return apply(input, rules) })
		if rewritten == n || firstMatch(rewritten, rules) == nil {
			return rewritten
		}
		n = rewritten
	}
}

// mapInputs replaces each input of n. It returns n itself if none changes.
func mapInputs(n logical.Node, replace func(logical.Node) logical.Node) logical.Node {
	inputs := slices.Clone(n.Inputs())
	for i, input := range inputs {
		inputs[i] = replace(input)
	}
	if slices.Equal(inputs, n.Inputs()) {
		return n
	}
	return n.WithInputs(inputs)
}

func firstMatch(n logical.Node, rules []rule) logical.Node {
	for _, r := range rules {
		if replacement := r(n); replacement != nil {
			return replacement
		}
	}
	return nil
}
