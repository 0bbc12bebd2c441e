package eval

import (
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// quantified computes ANY and ALL. Equality with a constant array is a search, as for IN.
func quantified(e scalar.Expr, args []node) node {
	operands, decisive := argumentsOf(e), e.Op == scalar.OpAny
	list, isConstant := args[1].(*constant)
	if isConstant && list.value.Text != "" && (decisive && e.Operator == "=" || !decisive && e.Operator == "<>") {
		var items []types.Value
		for elements := operands[1].Elements(list.value.Text); elements.More(); {
			items = append(items, elements.Next())
		}
		found := strict(operands[0].layout.member(items), args[0])
		if decisive {
			return found
		}
		return strict(not, found)
	}
	test := elementTestOf(e)
	if test == nil {
		return nil
	}
	return lenient(each(func(c *call, row int) (bool, error) {
		if !c.args[1].valid.has(row) {
			return false, errNull
		}
		return test.until(decisive, operands[0].at(c, row), operands[1].elements(c, row))
	}), args...)
}

// An elementTest applies an operator to one pair of values. It returns errNull for NULL.
type elementTest func(value, element types.Value) (bool, error)

// elementTestOf spares equality, by far the commonest test, the cost of a batch for each element.
func elementTestOf(e scalar.Expr) elementTest {
	t := e.Args[0].Type
	if e.Operator == "=" || e.Operator == "<>" {
		equal := e.Operator == "="
		return func(value, element types.Value) (bool, error) {
			if value.Null || element.Null {
				return false, errNull
			}
			return sameValue(t, value, element) == equal, nil
		}
	}
	test := newInner(scalar.Expr{Op: e.Operator, Type: e.Type, Args: []scalar.Expr{scalar.Column(0, t), scalar.Column(1, e.Args[1].Type.Elem())}})
	if test == nil {
		return nil
	}
	return func(value, element types.Value) (bool, error) {
		switch result, err := test.eval(value, element); {
		case err != nil:
			return false, err
		case result.Null:
			return false, errNull
		default:
			return result.Bool, nil
		}
	}
}

// until stops at the first element whose test is decisive, so a later one cannot fail.
func (test elementTest) until(decisive bool, value types.Value, elements types.Elements) (bool, error) {
	var otherwise error
	for elements.More() {
		switch result, err := test(value, elements.Next()); {
		case err == errNull: //nolint:errorlint // It is never wrapped.
			otherwise = err
		case err != nil || result == decisive:
			return decisive, err
		}
	}
	return !decisive, otherwise
}
