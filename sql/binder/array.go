package binder

import (
	"cmp"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// array binds ARRAY[…] or ARRAY(query). Under a cast, elem is the type that the elements are to have.
func (c *clause) array(e *ast.Array, elem types.Type) (scalar.Expr, error) {
	if e.Query != nil {
		return c.arrayOfQuery(e)
	}
	items := make([]operand, len(e.Elements))
	for i, element := range e.Elements {
		var err error
		if items[i], err = c.exprFor(element, elem); err != nil {
			return scalar.Expr{}, err
		}
	}
	if elem.Kind == types.Unknown && len(items) > 0 {
		// Array finds the same type, but could not say which item is at fault.
		if _, _, err := c.unify("ARRAY", items); err != nil {
			return scalar.Expr{}, err
		}
	}
	for i := 0; i < len(items) && elem.Kind.IsReference(); i++ {
		var err error
		if items[i].Expr, err = c.cast(items[i], elem, scalar.Explicit); err != nil {
			return scalar.Expr{}, err
		}
	}
	array, err := scalar.Array(elem, exprsOf(items)...)
	if err != nil {
		return scalar.Expr{}, at(err, e.Pos)
	}
	return array, c.params.infer(items, array)
}

// arrayOfQuery collects a subquery's one column in the order of its ORDER BY.
func (c *clause) arrayOfQuery(e *ast.Array) (scalar.Expr, error) {
	bound, err := c.nested(e.Query, e.Pos)
	if err := cmp.Or(err, checkOneColumn(bound, e.Pos)); err != nil {
		return scalar.Expr{}, err
	}
	element := bound.node.Columns()[0]
	arrayType, err := types.ArrayOf(element.Type)
	if err != nil {
		return scalar.Expr{}, at(err, e.Pos)
	}
	collected := &logical.Aggregate{
		Input: bound.withKeys, Results: []logical.Column{c.newColumn("array", arrayType)},
		Calls: []scalar.Aggregate{{Func: "array_agg", Type: arrayType, Args: []int{element.ID}, OrderBy: bound.order}},
	}
	empty := scalar.Const(arrayType, types.Value{})
	return scalar.Expr{Op: scalar.OpCoalesce, Type: arrayType, Args: []scalar.Expr{c.valueOf(collected, e.Pos), empty}}, nil
}

func (c *clause) subscript(e *ast.Subscript) (scalar.Expr, error) {
	var (
		operands []operand
		parts    [3]*scalar.Expr
	)
	for i, part := range []ast.Expr{e.Operand, e.Index, e.Upper} {
		if part == nil {
			continue
		}
		o, err := c.expr(part)
		if err != nil {
			return scalar.Expr{}, err
		}
		operands, parts[i] = append(operands, o), &o.Expr
	}
	if _, twice := e.Operand.(*ast.Subscript); twice && parts[0].Type.Kind != types.JSONB {
		return scalar.Expr{}, refuse("a subscript of more than one dimension", e.Pos)
	}
	var (
		result scalar.Expr
		err    error
	)
	if e.Slice {
		result, err = scalar.Slice(*parts[0], parts[1], parts[2])
	} else {
		result, err = scalar.Subscript(*parts[0], *parts[1])
	}
	if kind := parts[0].Type.Kind; err != nil && (kind == types.Array || kind == types.JSONB) {
		return scalar.Expr{}, at(err, operands[len(operands)-1].start())
	}
	return result, cmp.Or(at(err, start(e)), c.params.infer(operands, result))
}

func (c *clause) quantified(e *ast.Quantified) (scalar.Expr, error) {
	if e.Query != nil {
		return c.quantifiedSubquery(e)
	}
	operands, err := c.exprs(e.Left, e.Array)
	if err != nil {
		return scalar.Expr{}, err
	}
	quantifier := scalar.OpAny
	if e.All {
		quantifier = scalar.OpAll
	}
	test, err := scalar.Quantified(quantifier, cmp.Or(likeOperators[e.Op], e.Op), operands[0].Expr, operands[1].Expr)
	if hasCode(err, sql.InvalidTextRepresentation) && operands[1].Type.Kind == types.Unknown {
		return scalar.Expr{}, at(err, operands[1].start())
	}
	return test, cmp.Or(at(err, e.Pos), c.params.infer(operands, test))
}
