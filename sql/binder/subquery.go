package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// subqueryCost is what a subquery in an expression counts for, besides its query. Each becomes a join or more.
const subqueryCost = 2 * queryCost

// nested binds the query of a subquery that stands at pos.
func (c *clause) nested(q *ast.Query, pos int) (relation, error) {
	switch c.name {
	case defaultClause:
		return relation{}, sql.Errorf(sql.FeatureNotSupported, "cannot use subquery in DEFAULT expression").At(pos)
	case computedClause:
		return relation{}, sql.Errorf(sql.FeatureNotSupported, "cannot use subquery in column generation expression").At(pos)
	case watermarkClause, "LIMIT", "OFFSET":
		return relation{}, refuse("a subquery in "+c.name, pos)
	}
	if err := c.spend(subqueryCost, pos); err != nil {
		return relation{}, err
	}
	return c.query(q, c.scope, nil)
}

// resultOf returns the column that will hold a subquery's result.
func (b *binder) resultOf(sub *logical.Subquery, name string, t types.Type) scalar.Expr {
	sub.Result = b.newColumn(name, t)
	d := &deferred{results: []logical.Column{sub.Result}, sub: sub, pos: sub.Pos, place: func(input logical.Node) logical.Node {
		sub.Input = input
		return sub
	}}
	if sub.Kind == logical.Any {
		d.operands = []*scalar.Expr{&sub.Test}
	}
	b.await(d)
	return sub.Result.Ref()
}

func (c *clause) scalarSubquery(e *ast.Subquery) (scalar.Expr, error) {
	bound, err := c.nested(e.Query, e.Pos)
	if err := cmp.Or(err, checkOneColumn(bound, e.Pos)); err != nil {
		return scalar.Expr{}, err
	}
	c.subqueryNames[e] = bound.node.Columns()[0].Name
	return c.valueOf(bound.node, e.Pos), nil
}

func checkOneColumn(sub relation, pos int) error {
	if len(sub.sources) != 1 {
		return sql.Errorf(sql.SyntaxError, "subquery must return only one column").At(pos)
	}
	return nil
}

// valueOf returns the one value that a plan of one column gives.
func (b *binder) valueOf(plan logical.Node, pos int) scalar.Expr {
	column := plan.Columns()[0]
	return b.resultOf(&logical.Subquery{Kind: logical.Scalar, Query: plan, Pos: pos}, column.Name, column.Type)
}

func (c *clause) exists(e *ast.Exists) (scalar.Expr, error) {
	bound, err := c.nested(e.Query, e.Pos)
	if err != nil {
		return scalar.Expr{}, err
	}
	return c.resultOf(&logical.Subquery{Kind: logical.Exists, Query: bound.node, Pos: e.Pos}, "exists", boolType), nil
}

func (c *clause) inSubquery(e *ast.In) (scalar.Expr, error) {
	found, err := c.quantifiedSubquery(&ast.Quantified{Pos: e.Pos, Op: "=", Left: e.Operand, Query: e.Query})
	if e.Not {
		found = not(found)
	}
	return found, err
}

func (c *clause) quantifiedSubquery(e *ast.Quantified) (scalar.Expr, error) {
	bound, err := c.nested(e.Query, e.Pos)
	if err != nil {
		return scalar.Expr{}, err
	}
	left, err := c.exprs(fieldsOf(e.Left)...)
	if err != nil {
		return scalar.Expr{}, err
	}
	if err := checkSubqueryWidth(left, bound, e.Pos); err != nil {
		return scalar.Expr{}, err
	}
	for i, o := range left {
		if c.varies(o.Expr) { // The test is made for each row of the subquery.
			left[i].Expr = c.once(o.Expr, o.start())
		}
	}
	test, err := c.compareRows(cmp.Or(likeOperators[e.Op], e.Op), e.Pos, left, bound.operands())
	if err != nil {
		return scalar.Expr{}, err
	}
	if test.Type.Kind != types.Bool {
		return scalar.Expr{}, sql.Errorf(sql.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", test.Type.Kind).At(e.Pos)
	}
	sub := &logical.Subquery{Kind: logical.Any, Query: bound.node, Test: test, Pos: e.Pos}
	if !e.All {
		return c.resultOf(sub, "any", boolType), nil
	}
	sub.Test = opposite(test)
	return not(c.resultOf(sub, "any", boolType)), nil
}

var likeOperators = map[string]string{
	"~~": string(scalar.OpLike), "!~~": string(scalar.OpNotLike), "~~*": string(scalar.OpILike), "!~~*": string(scalar.OpNotILike),
}

var oppositeOps = map[scalar.Op]scalar.Op{
	"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">", scalar.OpAnd: scalar.OpOr, scalar.OpOr: scalar.OpAnd,
}

func not(e scalar.Expr) scalar.Expr { return boolean(scalar.OpNot, e) }

// opposite is NOT test, spelled so that x <> ALL (…) shows the equality that a join can hash.
func opposite(test scalar.Expr) scalar.Expr {
	op, ok := oppositeOps[test.Op]
	if !ok {
		return not(test)
	}
	args := slices.Clone(test.Args)
	if op == scalar.OpAnd || op == scalar.OpOr {
		for i, arg := range args {
			args[i] = opposite(arg)
		}
	}
	return boolean(op, args...)
}
