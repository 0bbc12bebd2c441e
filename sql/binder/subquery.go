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

// A subquery in an expression is bound to a column that nothing computes yet, and waits in binder.waiting.
// Whoever builds the node that holds the expression calls provide, which puts the subquery under that node.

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

// await returns the column that will hold a subquery's result.
func (b *binder) await(sub *logical.Subquery, name string, t types.Type) scalar.Expr {
	sub.Result = b.newColumn(name, t)
	b.waiting[sub.Result.ID] = sub
	return sub.Result.Ref()
}

func (c *clause) scalarSubquery(e *ast.Subquery) (scalar.Expr, error) {
	bound, err := c.nested(e.Query, e.Pos)
	if err != nil {
		return scalar.Expr{}, err
	}
	if columns := bound.node.Columns(); len(columns) > 0 {
		c.subqueryNames[e] = columns[0].Name
	}
	return c.valueOf(bound.node, e.Pos)
}

// valueOf returns the one value that a plan gives.
func (b *binder) valueOf(plan logical.Node, pos int) (scalar.Expr, error) {
	columns := plan.Columns()
	if len(columns) != 1 {
		return scalar.Expr{}, sql.Errorf(sql.SyntaxError, "subquery must return only one column").At(pos)
	}
	return b.await(&logical.Subquery{Kind: logical.Scalar, Query: plan, Pos: pos}, columns[0].Name, columns[0].Type), nil
}

func (c *clause) exists(e *ast.Exists) (scalar.Expr, error) {
	bound, err := c.nested(e.Query, e.Pos)
	if err != nil {
		return scalar.Expr{}, err
	}
	return c.await(&logical.Subquery{Kind: logical.Exists, Query: bound.node, Pos: e.Pos}, "exists", boolType), nil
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
	test, err := c.compareRows(cmp.Or(likeOperators[e.Op], e.Op), e.Pos, left, bound.operands())
	if err != nil {
		return scalar.Expr{}, err
	}
	if test.Type.Kind != types.Bool {
		return scalar.Expr{}, sql.Errorf(sql.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", test.Type.Kind).At(e.Pos)
	}
	if c.varies(test) {
		return scalar.Expr{}, volatileOperand("IN, ANY or ALL with a subquery", start(e.Left))
	}
	sub := &logical.Subquery{Kind: logical.Any, Query: bound.node, Test: test, Pos: e.Pos}
	if !e.All {
		return c.await(sub, "any", boolType), nil
	}
	sub.Test = opposite(test)
	return not(c.await(sub, "any", boolType)), nil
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

// subqueriesIn returns the subqueries that e names and that still wait for their place.
func (b *binder) subqueriesIn(e scalar.Expr) []*logical.Subquery {
	if len(b.waiting) == 0 {
		return nil
	}
	var found []*logical.Subquery
	for _, id := range e.Columns() {
		if sub := b.waiting[id]; sub != nil {
			found = append(found, sub)
		}
	}
	return found
}

// provide returns input with the results of the subqueries that the expressions wait for.
func (b *binder) provide(input logical.Node, exprs ...scalar.Expr) logical.Node {
	for _, sub := range b.subqueriesIn(scalar.Expr{Args: exprs}) {
		if b.waiting[sub.Result.ID] != nil {
			delete(b.waiting, sub.Result.ID)
			sub.Input = b.provide(input, sub.Test)
			input = sub
		}
	}
	return input
}

// keep returns the rows of input for which a condition holds.
func (b *binder) keep(input logical.Node, condition scalar.Expr) logical.Node {
	return &logical.Filter{Input: b.provide(input, condition), Condition: condition}
}

// reads returns the columns that the expressions read, themselves or through the subqueries that they wait for.
func (b *binder) reads(exprs ...scalar.Expr) []int {
	var ids []int
	for _, id := range (scalar.Expr{Args: exprs}).Columns() {
		sub := b.waiting[id]
		if sub == nil {
			ids = append(ids, id)
			continue
		}
		tested := slices.DeleteFunc(b.reads(sub.Test), func(id int) bool { return hasAny(sub.Query, []int{id}) })
		ids = slices.Concat(ids, tested, freeColumns(sub.Query))
	}
	return ids
}
