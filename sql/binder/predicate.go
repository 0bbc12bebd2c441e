package binder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func negatable(not bool, plain, negated scalar.Op) string {
	if not {
		return string(negated)
	}
	return string(plain)
}

func boolean(op scalar.Op, args ...scalar.Expr) scalar.Expr {
	return scalar.Expr{Op: op, Type: boolType, Args: args}
}

// connective binds AND, OR or NOT.
func (c *clause) connective(op scalar.Op, operands []ast.Expr) (scalar.Expr, error) {
	args := make([]scalar.Expr, len(operands))
	construct := strings.ToUpper(string(op))
	for i, e := range operands {
		var err error
		if args[i], err = c.condition(construct, e); err != nil {
			return scalar.Expr{}, err
		}
	}
	return boolean(op, args...), nil
}

var testOps = map[ast.Test][2]scalar.Op{
	ast.IsNull:    {scalar.OpIsNull, scalar.OpIsNotNull},
	ast.IsUnknown: {scalar.OpIsNull, scalar.OpIsNotNull},
	ast.IsTrue:    {scalar.OpIsTrue, scalar.OpIsNotTrue},
	ast.IsFalse:   {scalar.OpIsFalse, scalar.OpIsNotFalse},
}

func (c *clause) is(e *ast.Is) (scalar.Expr, error) {
	op := negatable(e.Not, testOps[e.Test][0], testOps[e.Test][1])
	if e.Test != ast.IsNull {
		construct := "IS " + string(e.Test)
		if e.Not {
			construct = "IS NOT " + string(e.Test)
		}
		condition, err := c.condition(construct, e.Operand)
		return boolean(scalar.Op(op), condition), err
	}
	o, err := c.expr(e.Operand)
	if err != nil {
		return scalar.Expr{}, err
	}
	if isUntypedPlaceholder(o.Expr) {
		// The test says nothing of the type, which in "$1 IS NULL OR a = $1" is still to come.
		o.Type = textType
	}
	return c.call(op, e.Pos, o)
}

func (c *clause) like(e *ast.Like) (scalar.Expr, error) {
	args := []ast.Expr{e.Operand, e.Pattern}
	if e.Escape != nil {
		args = append(args, e.Escape)
	}
	switch e.Kind {
	case ast.LikeCase:
		return c.operator(negatable(e.Not, scalar.OpLike, scalar.OpNotLike), e.Pos, args...)
	case ast.LikeNoCase:
		return c.operator(negatable(e.Not, scalar.OpILike, scalar.OpNotILike), e.Pos, args...)
	default:
		return c.similarTo(e, args)
	}
}

// repeated returns a further use of an operand that a construct compares more than once.
func (c *clause) repeated(construct string, o operand) (operand, error) {
	if c.varies(o.Expr) {
		return operand{}, refuse("a volatile operand of "+construct, o.start()).
			WithDetail("It would be computed once for each comparison.").WithHint("Compute it in a subquery.")
	}
	if isPlaceholder(o.Expr) {
		o.Type = c.params.typeOf[o.Column-1]
	}
	nodes := 0
	o.Walk(func(scalar.Expr) { nodes++ })
	return o, c.spend(nodes, o.start())
}

func (c *clause) between(e *ast.Between) (scalar.Expr, error) {
	if isRow(e.Operand) {
		return c.form(spelledOut(e))
	}
	operands, err := c.exprs(e.Operand, e.Low, e.High)
	if err != nil {
		return scalar.Expr{}, err
	}
	forward, err := c.inRange(e, operands[0], operands[1], operands[2])
	if err != nil || !e.Symmetric {
		return forward, err
	}
	for i, o := range operands {
		if operands[i], err = c.repeated("BETWEEN", o); err != nil {
			return scalar.Expr{}, err
		}
	}
	backward, err := c.inRange(e, operands[0], operands[2], operands[1])
	return boolean(scalar.Op(negatable(e.Not, scalar.OpOr, scalar.OpAnd)), forward, backward), err
}

// inRange compares a value with both ends of a range.
func (c *clause) inRange(e *ast.Between, value, low, high operand) (scalar.Expr, error) {
	lower, err := c.call(negatable(e.Not, ">=", "<"), e.Pos, value, low)
	if err != nil {
		return scalar.Expr{}, err
	}
	if value, err = c.repeated("BETWEEN", value); err != nil {
		return scalar.Expr{}, err
	}
	upper, err := c.call(negatable(e.Not, "<=", ">"), e.Pos, value, high)
	return boolean(scalar.Op(negatable(e.Not, scalar.OpAnd, scalar.OpOr)), lower, upper), err
}

// inList binds IN as PostgreSQL does: the items that read no column are compared in their common type,
// and each of the others by its own = operator.
func (c *clause) inList(e *ast.In) (scalar.Expr, error) {
	if e.Query != nil {
		return c.inSubquery(e)
	}
	if isRow(e.Operand) && !slices.ContainsFunc(e.List, func(item ast.Expr) bool { return !isRow(item) }) {
		return c.rowInList(e)
	}
	operands, err := c.exprs(slices.Concat([]ast.Expr{e.Operand}, e.List)...)
	if err != nil {
		return scalar.Expr{}, err
	}
	value := operands[0]
	listed, apart, common := partitionList(value, operands[1:])
	var tests []scalar.Expr
	if len(listed) > 0 {
		args, err := c.castAll(slices.Concat([]operand{value}, listed), common)
		if err != nil {
			return scalar.Expr{}, err
		}
		tests = append(tests, boolean(scalar.OpIn, args...))
	}
	for _, item := range apart {
		test, err := c.equals("IN", len(tests) > 0, value, item, e.Pos)
		if err != nil {
			return scalar.Expr{}, err
		}
		tests = append(tests, test)
	}
	return foundBy(tests, e.Not), nil
}

// foundBy returns the result of IN, or if negated of NOT IN, given the tests for its items.
func foundBy(tests []scalar.Expr, negated bool) scalar.Expr {
	found := tests[0]
	if len(tests) > 1 {
		found = boolean(scalar.OpOr, tests...)
	}
	if negated {
		return not(found)
	}
	return found
}

// partitionList returns the items that one OpIn can test, the rest, and the type that the OpIn compares in.
func partitionList(value operand, items []operand) (listed, apart []operand, common types.Type) {
	for _, item := range items {
		if item.Type.Kind == value.Type.Kind || len(item.Columns()) == 0 {
			listed = append(listed, item)
		} else {
			apart = append(apart, item)
		}
	}
	common, err := scalar.CommonType("IN", append([]scalar.Expr{value.Expr}, exprsOf(listed)...)...)
	if err != nil || len(listed) < 2 {
		return nil, items, types.Type{}
	}
	if common.Kind == types.Varchar {
		return listed, apart, textType
	}
	return listed, apart, common.Base()
}

// equals compares a construct's operand, which it may have compared before, with one candidate.
func (c *clause) equals(construct string, again bool, value, candidate operand, pos int) (_ scalar.Expr, err error) {
	if again {
		if value, err = c.repeated(construct, value); err != nil {
			return scalar.Expr{}, err
		}
	}
	return c.call("=", pos, value, candidate)
}

func (c *clause) caseWhen(e *ast.Case) (scalar.Expr, error) {
	test, err := c.caseTest(e)
	if err != nil {
		return scalar.Expr{}, err
	}
	conditions := make([]scalar.Expr, len(e.Whens))
	// The ELSE comes first, as it has the first say in the result's type.
	results := make([]operand, 1+len(e.Whens))
	for i, when := range e.Whens {
		if conditions[i], err = test(i, when.Condition); err != nil {
			return scalar.Expr{}, err
		}
		if results[1+i], err = c.expr(when.Result); err != nil {
			return scalar.Expr{}, err
		}
	}
	if results[0], err = c.expr(cmp.Or[ast.Expr](e.Else, &ast.Literal{Pos: e.Pos, Kind: ast.Null})); err != nil {
		return scalar.Expr{}, err
	}
	arms, common, err := c.unify("CASE", results)
	if err != nil {
		return scalar.Expr{}, err
	}
	var args []scalar.Expr
	for i, condition := range conditions {
		args = append(args, condition, arms[1+i])
	}
	return c.unconditional("CASE", scalar.Expr{Op: scalar.OpCase, Type: common, Args: append(args, arms[0])})
}

// caseTest returns the function that binds what follows the ith WHEN.
func (c *clause) caseTest(e *ast.Case) (func(i int, when ast.Expr) (scalar.Expr, error), error) {
	if e.Operand == nil {
		return func(_ int, when ast.Expr) (scalar.Expr, error) { return c.condition("CASE/WHEN", when) }, nil
	}
	value, err := c.expr(e.Operand)
	if err != nil {
		return nil, err
	}
	value, err = c.typed(value, textType)
	return func(i int, when ast.Expr) (scalar.Expr, error) {
		candidate, err := c.expr(when)
		if err != nil {
			return scalar.Expr{}, err
		}
		return c.equals("CASE", i > 0, value, candidate, candidate.start())
	}, err
}
