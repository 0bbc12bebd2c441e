package binder

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// An overCall is a call with OVER. Like an aggregate call, it is first bound to a column that stands for it.
type overCall struct {
	aggregateCall
	syntax *ast.Call
	window overWindow
	// mentions are those within the call's arguments.
	mentions []mention
}

// overFunctions are the functions that need OVER, with the type that each gives whatever its arguments, if it does.
var overFunctions = map[string]types.Kind{
	"row_number": types.Int8, "rank": types.Int8, "dense_rank": types.Int8, "percent_rank": types.Float8, "cume_dist": types.Float8,
	"ntile": types.Int4, "lag": types.Unknown, "lead": types.Unknown,
	"first_value": types.Unknown, "last_value": types.Unknown, "nth_value": types.Unknown,
}

// overParameters spells each form of those functions: v is a value, and n a constant integer.
var overParameters = map[string][]string{
	"ntile": {"n"}, "lag": {"v", "vn", "vnv"}, "lead": {"v", "vn", "vnv"}, "first_value": {"v"}, "last_value": {"v"}, "nth_value": {"vn"},
}

func needsOver(name string) bool {
	_, ok := overFunctions[name]
	return ok
}

func (c *clause) overCall(e *ast.Call) (scalar.Expr, error) {
	mark := c.grouping.mark()
	call, err := c.resolveOver(e)
	if err == nil {
		err = c.checkOver(e)
	}
	if err != nil {
		return scalar.Expr{}, err
	}
	for _, other := range c.grouping.overs {
		if other.sameResult(call) && sameSyntax(reflect.ValueOf(other.syntax.Over), reflect.ValueOf(e.Over)) {
			return other.result.Ref(), nil
		}
	}
	call.result = c.newColumn(call.name, call.result.Type)
	c.grouping.overs = append(c.grouping.overs, &overCall{aggregateCall: call, syntax: e, mentions: c.grouping.mentions[mark:]})
	return call.result.Ref(), nil
}

func (c *clause) checkOver(e *ast.Call) error {
	unsupported := func(message string) error { return sql.Errorf(sql.FeatureNotSupported, "%s", message).At(e.Pos) }
	switch {
	case e.Distinct:
		return unsupported("DISTINCT is not implemented for window functions")
	case e.WithinGroup:
		return unsupported("OVER is not supported for ordered-set aggregate " + e.Name.Name)
	case len(e.OrderBy) > 0:
		return unsupported("aggregate ORDER BY is not implemented for window functions")
	case e.Filter != nil && needsOver(e.Name.Name):
		return unsupported("FILTER is not implemented for non-aggregate window functions")
	case c.name == aggregateClause:
		return sql.Errorf(sql.GroupingError, "aggregate function calls cannot contain window function calls").At(e.Pos)
	case c.name == overClause:
		return sql.Errorf(sql.WindowingError, "window function calls cannot be nested").At(e.Pos)
	case c.grouping == nil || c.name != "":
		return misplacedOver(c.name, e.Pos)
	default:
		return nil
	}
}

func misplacedOver(clause string, pos int) error {
	return sql.Errorf(sql.WindowingError, "window functions are not allowed in %s", clause).At(pos)
}

func (c *clause) resolveOver(e *ast.Call) (aggregateCall, error) {
	name, inner := e.Name.Name, c.named(overClause)
	if c.grouping == nil {
		inner = c
	}
	if !needsOver(name) && scalar.IsAggregate(name) {
		return inner.resolveAggregate(e, c.named("FILTER"))
	}
	if !needsOver(name) {
		_, err := inner.scalarFunction(e)
		return aggregateCall{}, cmp.Or[error](err,
			sql.Errorf(sql.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", name).At(e.Pos))
	}
	operands, err := inner.exprs(e.Args...)
	if err != nil {
		return aggregateCall{}, err
	}
	return c.resolveOverFunction(e, operands)
}

func (c *clause) resolveOverFunction(e *ast.Call, operands []operand) (call aggregateCall, err error) {
	call = aggregateCall{name: e.Name.Name, result: logical.Column{Type: types.Of(overFunctions[e.Name.Name])}}
	forms := overParameters[call.name]
	i := slices.IndexFunc(forms, func(form string) bool { return len(form) == len(operands) })
	if i < 0 {
		if len(forms)+len(operands) > 0 {
			return call, undefinedFunction(e, operands)
		}
		return call, nil
	}
	var values []operand
	for position, o := range operands {
		if forms[i][position] == 'v' {
			values = append(values, o)
			continue
		}
		n, err := c.cast(o, types.Of(types.Int4), scalar.Implicit)
		if hasCode(err, sql.DatatypeMismatch) {
			return call, undefinedFunction(e, operands)
		}
		if err == nil {
			n, err = c.constantArgument("the integer argument of "+call.name, operand{n, o.source}, bigintType)
		}
		if err != nil {
			return call, err
		}
		call.direct = append(call.direct, n)
	}
	if len(call.direct) == 0 && len(forms) > 1 {
		call.direct = []scalar.Expr{bigint(1)}
	}
	if len(values) == 0 {
		return call, nil
	}
	common, err := scalar.CommonType(call.name, exprsOf(values)...)
	if err != nil {
		return call, undefinedFunction(e, operands)
	}
	call.result.Type = common.Base()
	call.args, err = c.castAll(values, call.result.Type)
	return call, err
}

// constantArgument converts an argument that an operator reads once, not for each row.
func (b *binder) constantArgument(what string, o operand, to types.Type) (scalar.Expr, error) {
	if len(o.Columns()) > 0 || o.Volatile() {
		return scalar.Expr{}, sql.Errorf(sql.FeatureNotSupported, "%s must be a constant", what).At(o.start())
	}
	return b.cast(o, to, scalar.Assignment)
}

// addOvers puts an Over on top of the input for each partition and order that the calls have.
func (s *selection) addOvers() {
	for rest := slices.Clone(s.grouping.overs); len(rest) > 0; {
		var calls []*overCall
		first := rest[0]
		rest = slices.DeleteFunc(rest, func(call *overCall) bool {
			alike := call == first || call.window.sameRows(first.window)
			if alike {
				calls = append(calls, call)
			}
			return alike
		})
		s.input = s.over(s.input, calls)
	}
}

// over computes calls that share a partition and an order.
func (b *binder) over(input logical.Node, calls []*overCall) logical.Node {
	window := calls[0].window
	var plain []*aggregateCall
	for _, call := range calls {
		plain = append(plain, &call.aggregateCall)
	}
	for _, key := range window.keys() {
		input = b.provide(input, key.Expr)
	}
	below := b.extend(b.prepareArguments(input, plain))
	node := &logical.Over{Pos: calls[0].syntax.Pos}
	for _, key := range window.partition {
		if id := below.share(key.Expr).ID; !slices.Contains(node.Partition, id) {
			node.Partition = append(node.Partition, id)
		}
	}
	for _, key := range window.order {
		node.Order = append(node.Order, key.by(below.share(key.Expr)))
	}
	for _, call := range calls {
		bound, text := call.over(below)
		if needsOver(call.name) {
			text = strings.Replace(text, "(*)", "()", 1)
		}
		call.result.Name = text
		node.Calls = append(node.Calls, logical.OverCall{Aggregate: bound, Frame: call.window.frame})
		node.Results = append(node.Results, call.result)
	}
	node.Input = below.node()
	return node
}
