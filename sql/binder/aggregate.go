package binder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A grouping collects the aggregate calls of one SELECT.
//
// The select list, HAVING and ORDER BY are first bound over the input, with a column standing for each call.
// Once the keys are known, a regrouper rewrites them to read the Aggregate's output.
type grouping struct {
	calls []aggregateCall
	// mentions lists each piece of syntax bound outside an aggregate call, children first, so as to locate errors.
	mentions []mention
}

type aggregateCall struct {
	name     string
	args     []scalar.Expr
	distinct bool
	filter   *scalar.Expr
	result   logical.Column
}

type mention struct {
	expr scalar.Expr
	pos  int
	// inner counts the mentions just before this one that lie inside it.
	inner int
}

func (g *grouping) mark() int {
	if g == nil {
		return 0
	}
	return len(g.mentions)
}

// note records an expression that holds all that was noted since mark.
func (g *grouping) note(e scalar.Expr, pos, mark int) {
	if g != nil {
		g.mentions = append(g.mentions, mention{e, pos, len(g.mentions) - mark})
	}
}

func (g *grouping) isResult(e scalar.Expr) bool {
	return e.Op == scalar.OpColumn && slices.ContainsFunc(g.calls, func(call aggregateCall) bool { return call.result.ID == e.Column })
}

func (c *clause) aggregateCall(e *ast.Call) (scalar.Expr, error) {
	call, err := c.resolveAggregate(e)
	switch {
	case err != nil:
		return scalar.Expr{}, err
	case c.name == aggregateClause:
		return scalar.Expr{}, sql.Errorf(sql.GroupingError, "aggregate function calls cannot be nested").At(e.Pos)
	case c.grouping == nil:
		return scalar.Expr{}, misplacedAggregate(c.name, e.Pos)
	}
	if i := slices.IndexFunc(c.grouping.calls, call.sameResult); i >= 0 {
		return c.grouping.calls[i].result.Ref(), nil
	}
	call.result = c.newColumn(call.name, call.result.Type)
	c.grouping.calls = append(c.grouping.calls, call)
	return call.result.Ref(), nil
}

func misplacedAggregate(clause string, pos int) error {
	return sql.Errorf(sql.GroupingError, "aggregate functions are not allowed in %s", clause).At(pos)
}

func (c *clause) resolveAggregate(e *ast.Call) (aggregateCall, error) {
	call := aggregateCall{name: e.Name.Name, distinct: e.Distinct}
	operands, err := c.in(aggregateClause, c.scope).exprs(e.Args...)
	if err != nil {
		return call, err
	}
	if e.Filter != nil {
		filter, err := c.in("FILTER", c.scope).condition("FILTER", e.Filter)
		if err != nil {
			return call, err
		}
		call.filter = &filter
	}
	call.args, call.result.Type, err = scalar.ResolveAggregate(call.name, exprsOf(operands))
	switch {
	case err != nil:
		return call, at(err, e.Pos)
	case e.WithinGroup:
		return call, sql.Errorf(sql.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", call.name).At(e.Pos)
	case len(e.OrderBy) > 0:
		return call, refuse("ORDER BY in an aggregate call", start(e.OrderBy[0].Expr))
	case len(e.Args) == 0 && !e.Star:
		return call, sql.Errorf(sql.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", call.name).At(e.Pos)
	case call.name == "every":
		call.name = "bool_and"
	}
	return call, c.params.infer(operands, call.args...)
}

func (a aggregateCall) sameResult(other aggregateCall) bool {
	same := func(x, y scalar.Expr) bool { return x.Equal(y) && !x.Volatile() }
	return a.name == other.name && a.distinct == other.distinct && slices.EqualFunc(a.args, other.args, same) &&
		(a.filter == nil) == (other.filter == nil) && (a.filter == nil || same(*a.filter, *other.filter))
}

// guardArguments makes each argument that can fail depend on its call's filter, so that
// sum(a / b) FILTER (WHERE b <> 0) never divides by zero. It returns input with those filters as further columns.
func (b *binder) guardArguments(input logical.Node, calls []aggregateCall) logical.Node {
	filters := b.project(input).pass(input.Columns())
	for _, call := range calls {
		if call.filter == nil || !slices.ContainsFunc(call.args, scalar.Expr.CanFail) {
			continue
		}
		*call.filter = filters.share(*call.filter).Ref()
		for i, arg := range call.args {
			call.args[i] = scalar.Expr{Op: scalar.OpCase, Type: arg.Type, Args: []scalar.Expr{*call.filter, arg, scalar.Null(arg.Type)}}
		}
	}
	return filters.node()
}

// aggregate builds the Aggregate whose keys are the outputs that below has so far.
func aggregate(below *projection, calls []aggregateCall) *logical.Aggregate {
	node := &logical.Aggregate{Input: below.Input, Keys: slices.Clone(below.Output)}
	for _, call := range calls {
		bound, name := call.over(below)
		call.result.Name = name
		node.Calls, node.Results = append(node.Calls, bound), append(node.Results, call.result)
	}
	if below.computes() {
		node.Input = below.node()
	}
	return node
}

// over returns the call in terms of below's outputs, and its SQL text.
func (a aggregateCall) over(below *projection) (scalar.Aggregate, string) {
	bound := scalar.Aggregate{Func: a.name, Type: a.result.Type, Distinct: a.distinct}
	var names []string
	for _, arg := range a.args {
		column := below.share(arg)
		bound.Args, names = append(bound.Args, column.ID), append(names, column.Name)
	}
	text := cmp.Or(strings.Join(names, ", "), "*")
	if a.distinct {
		text = "DISTINCT " + text
	}
	text = a.name + "(" + text + ")"
	if a.filter != nil {
		column := below.share(*a.filter)
		bound.Filter = &column.ID
		text += " FILTER (WHERE " + column.Name + ")"
	}
	return bound, text
}
