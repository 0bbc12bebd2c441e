package binder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// resolveAggregate binds a call's arguments in c, and its FILTER in filters.
func (c *clause) resolveAggregate(e *ast.Call, filters *clause) (aggregateCall, error) {
	call := aggregateCall{name: e.Name.Name, distinct: e.Distinct}
	if call.name == "every" {
		call.name = "bool_and"
	}
	operands, err := c.exprs(e.Args...)
	if err != nil {
		return call, err
	}
	if e.Filter != nil {
		filter, err := filters.condition("FILTER", e.Filter)
		if err != nil {
			return call, err
		}
		call.filter = &filter
	}
	if call.order, err = c.sortKeys(e.OrderBy); err != nil {
		return call, err
	}
	for i := 0; e.WithinGroup && i < len(call.order); i++ {
		operands = append(operands, call.order[i].operand)
	}
	call.args, call.result.Type, err = scalar.ResolveAggregate(e.Name.Name, exprsOf(operands))
	if err := cmp.Or(at(err, e.Pos), checkAggregateForm(e), c.params.infer(operands, call.args...)); err != nil {
		return call, err
	}
	if e.WithinGroup {
		return c.orderedSet(call, operands)
	}
	if err := call.fitOrder(operands); err != nil {
		return call, err
	}
	return call, c.aggregateInZone(&call)
}

func checkAggregateForm(e *ast.Call) error {
	var message string
	switch orderedSet := scalar.IsOrderedSet(e.Name.Name); {
	case e.WithinGroup && !orderedSet:
		message = "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP"
	case orderedSet && !e.WithinGroup:
		message = "WITHIN GROUP is required for ordered-set aggregate %s"
	case orderedSet && len(e.OrderBy) > 1:
		return sql.Errorf(sql.UndefinedFunction, "ordered-set aggregate %s takes one ORDER BY expression", e.Name.Name).At(e.Pos)
	case len(e.Args) == 0 && !e.Star && !orderedSet:
		message = "%s(*) must be used to call a parameterless aggregate function"
	default:
		return nil
	}
	return sql.Errorf(sql.WrongObjectType, message, e.Name.Name).At(e.Pos)
}

// orderedSet parts the arguments of a call with WITHIN GROUP into the direct ones and the last, which it sorts.
func (b *binder) orderedSet(call aggregateCall, operands []operand) (aggregateCall, error) {
	last := len(call.args) - 1
	for i, arg := range call.args[:last] {
		direct, err := b.constantArgument("the direct argument of "+call.name, operand{arg, operands[i].source}, arg.Type)
		if err != nil {
			return call, err
		}
		call.direct = append(call.direct, direct)
	}
	call.order[0].Expr, call.args = call.args[last], call.args[last:]
	return call, nil
}

// fitOrder checks a call's ORDER BY against its DISTINCT, and drops it if the result does not depend on it.
func (a *aggregateCall) fitOrder(operands []operand) error {
	for i := 0; a.distinct && i < len(a.order); i++ {
		key := a.order[i]
		position := slices.IndexFunc(exprsOf(operands), key.Equal)
		if position < 0 {
			return sql.Errorf(sql.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list").
				At(key.start())
		}
		key.Expr = a.args[position]
	}
	if !strings.HasSuffix(a.name, "_agg") {
		a.order = nil
	}
	return nil
}
