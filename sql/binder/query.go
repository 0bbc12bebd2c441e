package binder

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// maxResultColumns is PostgreSQL's limit, which keeps a row within what the wire protocol can describe.
const maxResultColumns = 1664

// A relation is a bound query.
type relation struct {
	node logical.Node
	// sources has the syntax behind each column.
	sources []ast.Expr
	// untyped holds, by position, the bare literals and parameters that a set operation is still to type.
	// The node's columns there are only stand-ins.
	untyped map[int]operand
	// withKeys is node with the columns that only its ORDER BY has, and order is that ORDER BY.
	withKeys logical.Node
	order    []logical.SortKey
}

func (r relation) operands() []operand {
	operands := make([]operand, len(r.sources))
	for i, column := range r.node.Columns() {
		operands[i] = operand{column.Ref(), r.sources[i]}
		if literal, ok := r.untyped[i]; ok {
			operands[i] = literal
		}
	}
	return operands
}

// query binds a query. A result that is a bare literal or parameter takes its kind from the same position of wanted,
// and is text if there is none.
func (b *binder) query(q *ast.Query, outer *scope, wanted []types.Type) (relation, error) {
	s, q, err := b.begin(q, outer)
	if err != nil {
		return relation{}, err
	}
	return s.finish(q, wanted)
}

// begin binds a query's body, and returns the query whose ORDER BY and LIMIT apply to that.
func (b *binder) begin(q *ast.Query, outer *scope) (s *selection, _ *ast.Query, err error) {
	if err := b.spend(queryCost, q.Pos); err != nil {
		return nil, nil, err
	}
	if q, err = unwrap(q); err != nil {
		return nil, nil, err
	}
	if outer, err = b.with(q.With, outer); err != nil {
		return nil, nil, err
	}
	size := b.size - queryCost
	switch body := q.Body.(type) {
	case *ast.Select:
		s, err = b.selectBody(body, outer)
	case *ast.Values:
		s, err = b.valuesBody(body, outer)
	case *ast.SetOp:
		s, err = b.setOpBody(body, outer)
	default:
		err = refuse("this form of query", body.Position())
	}
	if err == nil {
		s.sizeBefore = size
	}
	return s, q, err
}

// unwrap joins the clauses inside parentheses with those outside. As in PostgreSQL they are one query's,
// so (SELECT … LIMIT 1) ORDER BY a sorts first.
func unwrap(q *ast.Query) (*ast.Query, error) {
	inner, ok := q.Body.(*ast.Query)
	if !ok {
		return q, nil
	}
	twice := func(clause string, pos int) error {
		return sql.Errorf(sql.SyntaxError, "multiple %s clauses not allowed", clause).At(pos)
	}
	switch {
	case len(q.OrderBy) > 0 && len(inner.OrderBy) > 0:
		return nil, twice("ORDER BY", start(q.OrderBy[0].Expr))
	case q.Offset != nil && inner.Offset != nil:
		return nil, twice("OFFSET", start(q.Offset))
	case q.Limit != nil && inner.Limit != nil:
		return nil, twice("LIMIT", start(q.Limit))
	case q.With != nil && inner.With != nil:
		return nil, twice("WITH", q.With.Pos)
	}
	return unwrap(&ast.Query{
		Pos: q.Pos, With: cmp.Or(q.With, inner.With), Body: inner.Body, OrderBy: slices.Concat(q.OrderBy, inner.OrderBy),
		Limit: cmp.Or(q.Limit, inner.Limit), Offset: cmp.Or(q.Offset, inner.Offset), WithTies: q.WithTies || inner.WithTies,
	})
}

// A commonTable is an entry of a WITH clause.
type commonTable struct {
	ast.CTE
	outer *scope
	// unused is the plan that was bound to check the entry, until the first use takes it.
	unused logical.Node
	// size is what that plan cost.
	size int
}

// with returns outer with the entries of a WITH clause, if there is one.
func (b *binder) with(with *ast.With, outer *scope) (*scope, error) {
	if with == nil {
		return outer, nil
	}
	if with.Recursive {
		return nil, refuse("WITH RECURSIVE", with.Pos)
	}
	seen := map[string]bool{}
	for _, entry := range with.CTEs {
		if seen[entry.Name.Name] {
			return nil, sql.Errorf(sql.DuplicateAlias, "WITH query name %q specified more than once", entry.Name.Name).At(entry.Name.Pos)
		}
		seen[entry.Name.Name] = true
		cte := &commonTable{CTE: entry, outer: outer}
		before := b.size
		bound, err := b.query(entry.Query, outer, nil)
		if err != nil {
			return nil, err
		}
		if _, err := cte.columns(bound.node); err != nil {
			return nil, err
		}
		cte.unused, cte.size, b.size = bound.node, b.size-before, before
		outer = &scope{outer: outer, cte: cte}
	}
	return outer, nil
}

func (cte *commonTable) columns(plan logical.Node) ([]logical.Column, error) {
	return renamed(plan.Columns(), cte.Columns, fmt.Sprintf("WITH query %q", cte.Name.Name), cte.Name.Pos)
}

// use returns a plan of a WITH query that shares no column id with any other use.
func (b *binder) use(cte *commonTable, pos int) (logical.Node, error) {
	if plan := cte.unused; plan != nil {
		cte.unused, b.size = nil, b.size+cte.size
		return plan, nil
	}
	bound, err := b.query(cte.Query, cte.outer, nil)
	if err == nil && b.planVaries(bound.node) {
		err = refuse("reading a WITH query that calls a volatile function more than once", pos).
			WithDetail("Each reading would get other rows.").WithHint("Put its rows in a table or a streaming query of their own, and read that.")
	}
	return bound.node, err
}

// valuesBody binds VALUES as a SELECT * from its rows, which ORDER BY can then name.
func (b *binder) valuesBody(body *ast.Values, outer *scope) (*selection, error) {
	values, err := b.values(body, outer)
	if err != nil {
		return nil, err
	}
	return b.selectAll(values, "*VALUES*", outer), nil
}

func (b *binder) selectAll(r relation, name string, outer *scope) *selection {
	columns := r.node.Columns()
	s := b.newSelection(r.node, outer.with(&fromItem{name: name, columns: columns}))
	for i, o := range r.operands() {
		s.show(target{operand: o, name: columns[i].Name})
	}
	return s
}

func checkWidth(columns int) error {
	if columns > maxResultColumns {
		return sql.Errorf(sql.TooManyColumns, "target lists can have at most %d entries", maxResultColumns)
	}
	return nil
}

// limit returns the query's Limit, still without its input, or nil if it needs none.
func (b *binder) limit(q *ast.Query, s *scope) (*logical.Limit, error) {
	first := cmp.Or(q.Limit, q.Offset)
	switch {
	case first == nil:
		return nil, nil
	case q.WithTies && len(q.OrderBy) == 0:
		return nil, sql.Errorf(sql.SyntaxError, "WITH TIES cannot be specified without ORDER BY clause").At(start(first))
	}
	offset, err := b.rowCount("OFFSET", q.Offset, s)
	if err != nil {
		return nil, err
	}
	count, err := b.rowCount("LIMIT", q.Limit, s)
	if none := scalar.Null(bigintType); err != nil || offset.Equal(none) && count.Equal(none) {
		return nil, err
	}
	return &logical.Limit{Offset: offset, Count: count, WithTies: q.WithTies, Pos: start(first)}, nil
}

func (b *binder) rowCount(clause string, e ast.Expr, s *scope) (scalar.Expr, error) {
	if e == nil {
		return scalar.Null(bigintType), nil
	}
	o, err := b.in(clause, s).expr(e)
	if err != nil {
		return scalar.Expr{}, err
	}
	count, err := b.argumentOf(clause, o, bigintType)
	return count, cmp.Or(err, b.in(clause, s).checkNoVariables(clause, o))
}

func (c *clause) checkNoVariables(construct string, o operand) error {
	switch columns := o.Columns(); {
	case slices.ContainsFunc(columns, c.scope.owns):
		return sql.Errorf(sql.InvalidColumnReference, "argument of %s must not contain variables", construct).At(o.start())
	case len(columns) > 0:
		return refuse("an argument of "+construct+" that is not a constant", o.start())
	default:
		return nil
	}
}
