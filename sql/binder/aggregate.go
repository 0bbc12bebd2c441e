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
	calls     []*aggregateCall
	overs     []*overCall
	groupings []groupingCall
	// generator is the select list's set-returning function, if it has one.
	generator *logical.Generate
	// generated are the calls that it stands for.
	generated []*logical.Generate
	// mentions lists each piece of syntax bound outside an aggregate call, children first, so as to locate errors.
	mentions []mention
}

type aggregateCall struct {
	name     string
	args     []scalar.Expr
	distinct bool
	filter   *scalar.Expr
	order    []*sortKey
	direct   []scalar.Expr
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

func (g *grouping) isAggregate(id int) bool {
	return slices.ContainsFunc(g.calls, func(call *aggregateCall) bool { return call.result.ID == id })
}

func (g *grouping) isOver(id int) bool {
	return slices.ContainsFunc(g.overs, func(call *overCall) bool { return call.result.ID == id })
}

func (g *grouping) isGrouping(id int) bool {
	return slices.ContainsFunc(g.groupings, func(call groupingCall) bool { return call.result.ID == id })
}

func (c *clause) aggregateCall(e *ast.Call) (scalar.Expr, error) {
	call, err := c.in(aggregateClause, c.scope).resolveAggregate(e, c.in("FILTER", c.scope))
	if err != nil {
		return scalar.Expr{}, err
	}
	switch reads := c.reads(call.inputs()...); {
	case len(reads) > 0 && !slices.ContainsFunc(reads, c.scope.owns):
		return scalar.Expr{}, refuse("an aggregate that reads only columns of an enclosing query", e.Pos).
			WithHint("Compute it in a subquery in FROM.")
	case c.name == aggregateClause:
		return scalar.Expr{}, sql.Errorf(sql.GroupingError, "aggregate function calls cannot be nested").At(e.Pos)
	case c.grouping == nil:
		return scalar.Expr{}, misplacedAggregate(c.name, e.Pos)
	}
	for _, other := range c.grouping.calls {
		if other.sameResult(call) {
			return other.result.Ref(), nil
		}
	}
	call.result = c.newColumn(call.name, call.result.Type)
	c.grouping.calls = append(c.grouping.calls, &call)
	return call.result.Ref(), nil
}

func misplacedAggregate(clause string, pos int) error {
	return sql.Errorf(sql.GroupingError, "aggregate functions are not allowed in %s", clause).At(pos)
}

// slots returns where the call keeps each expression that it computes for a row. The filter is the last.
func (a *aggregateCall) slots() []*scalar.Expr {
	var slots []*scalar.Expr
	for i := range a.args {
		slots = append(slots, &a.args[i])
	}
	for _, key := range a.order {
		slots = append(slots, &key.Expr)
	}
	if a.filter != nil {
		slots = append(slots, a.filter)
	}
	return slots
}

func (a *aggregateCall) inputs() []scalar.Expr { return valuesAt(a.slots()) }

func (a *aggregateCall) sameResult(other aggregateCall) bool {
	same := func(x, y scalar.Expr) bool { return x.Equal(y) && !x.Volatile() }
	return a.name == other.name && a.distinct == other.distinct && len(a.args) == len(other.args) &&
		slices.EqualFunc(a.order, other.order, (*sortKey).equal) &&
		slices.EqualFunc(a.inputs(), other.inputs(), same) && slices.EqualFunc(a.direct, other.direct, same)
}

// prepareArguments returns input with the subqueries that the calls need. It makes each argument that can fail
// depend on its call's filter, which it adds too, so that sum(a / b) FILTER (WHERE b <> 0) never divides by zero.
func (b *binder) prepareArguments(input logical.Node, calls []*aggregateCall) logical.Node {
	var (
		inputs  []scalar.Expr
		guarded []*aggregateCall
	)
	for _, call := range calls {
		own := call.inputs()
		inputs = append(inputs, own...)
		if call.filter == nil {
			continue
		}
		if args := (scalar.Expr{Op: scalar.OpCoalesce, Args: own[:len(own)-1]}); args.CanFail() || len(b.awaited(args)) > 0 {
			guarded = append(guarded, call)
		}
	}
	filters := b.extend(input, inputs...)
	for _, call := range guarded {
		*call.filter = filters.share(*call.filter).Ref()
		slots := call.slots()
		for _, arg := range slots[:len(slots)-1] {
			*arg = scalar.Expr{Op: scalar.OpCase, Type: arg.Type, Args: []scalar.Expr{*call.filter, *arg, scalar.Null(arg.Type)}}
		}
	}
	return filters.node()
}

// aggregate builds the Aggregate whose keys are the outputs that below has so far.
func aggregate(below *projection, calls []*aggregateCall) *logical.Aggregate {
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
func (a *aggregateCall) over(below *projection) (scalar.Aggregate, string) {
	bound := scalar.Aggregate{Func: a.name, Type: a.result.Type, Distinct: a.distinct, Direct: a.direct}
	var names []string
	for _, arg := range a.args {
		column := below.share(arg)
		bound.Args, names = append(bound.Args, column.ID), append(names, column.Name)
	}
	text := cmp.Or(strings.Join(names, ", "), "*")
	if a.distinct {
		text = "DISTINCT " + text
	}
	var keys []string
	for _, key := range a.order {
		column := below.share(key.Expr)
		bound.OrderBy, keys = append(bound.OrderBy, key.by(column)), append(keys, column.Name)
	}
	if len(keys) > 0 && !scalar.IsOrderedSet(a.name) {
		text += " ORDER BY " + strings.Join(keys, ", ")
	}
	text = a.name + "(" + text + ")"
	if a.filter != nil {
		column := below.share(*a.filter)
		bound.Filter = &column.ID
		text += " FILTER (WHERE " + column.Name + ")"
	}
	return bound, text
}
