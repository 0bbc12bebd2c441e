package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// fieldsOf returns the fields of a row constructor, and any other expression as a row of one.
func fieldsOf(e ast.Expr) []ast.Expr {
	if row, ok := e.(*ast.Row); ok {
		return row.Fields
	}
	return []ast.Expr{e}
}

func isRow(e ast.Expr) bool {
	_, ok := e.(*ast.Row)
	return ok
}

// binary binds an infix operator. Two row constructors are compared field by field.
func (c *clause) binary(op string, pos int, left, right ast.Expr) (scalar.Expr, error) {
	if sub, ok := right.(*ast.Subquery); ok && isRow(left) {
		return c.compareWithSubquery(op, pos, left, sub)
	}
	if !isRow(left) || !isRow(right) {
		return c.operator(op, pos, left, right)
	}
	l, leftErr := c.exprs(fieldsOf(left)...)
	r, rightErr := c.exprs(fieldsOf(right)...)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return scalar.Expr{}, err
	}
	return c.compareRows(op, pos, l, r)
}

// compareWithSubquery binds (a, b) = (SELECT …), by having the subquery make the comparison.
func (c *clause) compareWithSubquery(op string, pos int, row ast.Expr, sub *ast.Subquery) (scalar.Expr, error) {
	bound, err := c.nested(sub.Query, sub.Pos)
	if err != nil {
		return scalar.Expr{}, err
	}
	left, err := c.exprs(fieldsOf(row)...)
	if err != nil {
		return scalar.Expr{}, err
	}
	if op == string(scalar.OpIsDistinct) || op == string(scalar.OpIsNotDistinct) {
		return scalar.Expr{}, sql.Errorf(sql.SyntaxError, "subquery must return only one column").At(sub.Pos)
	}
	if err := checkSubqueryWidth(left, bound, pos); err != nil {
		return scalar.Expr{}, err
	}
	values := map[int]scalar.Expr{}
	for i, o := range left {
		if o.Op != scalar.OpConst {
			left[i].Expr = c.newColumn("?column?", o.Type).Ref()
			values[left[i].Column] = o.Expr
		}
	}
	test, err := c.compareRows(op, pos, left, bound.operands())
	if err != nil {
		return scalar.Expr{}, err
	}
	compared := c.project(bound.node)
	compared.add("?column?", test)
	return c.substitute(c.valueOf(compared.node(), sub.Pos), values, pos)
}

func checkSubqueryWidth(row []operand, sub relation, pos int) error {
	switch {
	case len(sub.sources) > len(row):
		return sql.Errorf(sql.SyntaxError, "subquery has too many columns").At(pos)
	case len(sub.sources) < len(row):
		return sql.Errorf(sql.SyntaxError, "subquery has too few columns").At(pos)
	default:
		return nil
	}
}

// rowConnectives says how the comparisons of the fields make that of the rows, where their order does not matter.
var rowConnectives = map[string]scalar.Op{
	"=": scalar.OpAnd, "<>": scalar.OpOr, string(scalar.OpIsNotDistinct): scalar.OpAnd, string(scalar.OpIsDistinct): scalar.OpOr,
}

func (c *clause) compareRows(op string, pos int, left, right []operand) (scalar.Expr, error) {
	switch {
	case len(left) != len(right):
		return scalar.Expr{}, sql.Errorf(sql.SyntaxError, "unequal number of entries in row expressions").At(pos)
	case len(left) == 0:
		return scalar.Expr{}, sql.Errorf(sql.FeatureNotSupported, "cannot compare rows of zero length").At(pos)
	case len(left) == 1:
		return c.call(op, pos, left[0], right[0])
	case rowConnectives[op] == "":
		return c.orderRows(op, pos, left, right)
	}
	tests := make([]scalar.Expr, len(left))
	for i := range left {
		var err error
		if tests[i], err = c.call(op, pos, left[i], right[i]); err != nil {
			return scalar.Expr{}, err
		}
	}
	return boolean(rowConnectives[op], tests...), nil
}

// orderRows lets the first pair of fields that are not equal decide.
func (c *clause) orderRows(op string, pos int, left, right []operand) (scalar.Expr, error) {
	if !slices.Contains([]string{"<", "<=", ">", ">="}, op) {
		return scalar.Expr{}, sql.Errorf(sql.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", op).At(pos)
	}
	var branches []scalar.Expr
	last := len(left) - 1
	for i := range last {
		decided, err := c.call(op, pos, left[i], right[i])
		if err != nil {
			return scalar.Expr{}, err
		}
		l, leftErr := c.repeated("a row comparison", left[i])
		r, rightErr := c.repeated("a row comparison", right[i])
		if err := cmp.Or(leftErr, rightErr); err != nil {
			return scalar.Expr{}, err
		}
		equal, err := c.call("=", pos, l, r)
		if err != nil {
			return scalar.Expr{}, err
		}
		branches = append(branches, boolean(scalar.OpIsNotTrue, equal), decided)
	}
	decided, err := c.call(op, pos, left[last], right[last])
	return boolean(scalar.OpCase, append(branches, decided)...), err
}

// rowInList binds (a, b) IN ((1, 2), …).
func (c *clause) rowInList(e *ast.In) (scalar.Expr, error) {
	value, err := c.exprs(fieldsOf(e.Operand)...)
	if err != nil {
		return scalar.Expr{}, err
	}
	tests := make([]scalar.Expr, len(e.List))
	for i, item := range e.List {
		for j := 0; i > 0 && j < len(value); j++ {
			if value[j], err = c.repeated("IN", value[j]); err != nil {
				return scalar.Expr{}, err
			}
		}
		candidate, err := c.exprs(fieldsOf(item)...)
		if err != nil {
			return scalar.Expr{}, err
		}
		if tests[i], err = c.compareRows("=", e.Pos, value, candidate); err != nil {
			return scalar.Expr{}, err
		}
	}
	return foundBy(tests, e.Not), nil
}

// spelledOut returns the comparisons that BETWEEN stands for, which take two row constructors field by field.
func spelledOut(e *ast.Between) ast.Expr {
	inRange := func(low, high ast.Expr) ast.Expr {
		return &ast.And{Pos: e.Pos, Operands: []ast.Expr{
			&ast.Binary{Pos: e.Pos, Op: ">=", Left: e.Operand, Right: low}, &ast.Binary{Pos: e.Pos, Op: "<=", Left: e.Operand, Right: high},
		}}
	}
	test := inRange(e.Low, e.High)
	if e.Symmetric {
		test = &ast.Or{Pos: e.Pos, Operands: []ast.Expr{test, inRange(e.High, e.Low)}}
	}
	if e.Not {
		return &ast.Not{Pos: e.Pos, Operand: test}
	}
	return test
}
