package binder

import (
	"cmp"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	boolType     = types.Of(types.Bool)
	bigintType   = types.Of(types.Int8)
	textType     = types.Of(types.Text)
	intervalType = types.Of(types.Interval)
)

// A clause binds the expressions of one part of a statement.
type clause struct {
	*binder
	scope *scope
	// name completes the message "… are not allowed in".
	name string
	// grouping collects aggregate calls. It is nil where they are not allowed.
	grouping *grouping
}

// The names of the clauses that have rules of their own.
const (
	defaultClause   = "DEFAULT expressions"
	watermarkClause = "WATERMARK"
	computedClause  = "column generation expressions"
	overClause      = "the arguments of a window function"
	aggregateClause = "the arguments of an aggregate"
)

func (b *binder) in(name string, s *scope) *clause {
	b.definesTable = b.definesTable || name == defaultClause || name == computedClause
	return &clause{binder: b, scope: s, name: name}
}

// named returns c under another name. It still collects aggregate calls, but no longer takes window functions.
func (c *clause) named(name string) *clause {
	renamed := *c
	renamed.name = name
	return &renamed
}

// An operand is a bound expression with the syntax that it came from.
type operand struct {
	scalar.Expr
	source ast.Expr
}

func (o operand) start() int { return start(o.source) }

// start returns where an expression's text begins, which is where PostgreSQL points at a fault in the whole of it.
func start(e ast.Expr) int {
	var first ast.Expr
	switch e := e.(type) {
	case *ast.Binary:
		first = e.Left
	case *ast.IsDistinct:
		first = e.Left
	case *ast.And:
		first = e.Operands[0]
	case *ast.Or:
		first = e.Operands[0]
	case *ast.Is:
		first = e.Operand
	case *ast.Between:
		first = e.Operand
	case *ast.Like:
		first = e.Operand
	case *ast.In:
		first = e.Operand
	case *ast.Subscript:
		first = e.Operand
	case *ast.Field:
		first = e.Operand
	case *ast.Collate:
		first = e.Operand
	case *ast.Quantified:
		first = e.Left
	case *ast.Cast:
		first = e.Operand
	case *ast.Call:
		if len(e.Args) == 0 {
			return e.Pos
		}
		first = e.Args[len(e.Args)-1] // AT TIME ZONE puts its left operand last.
	default:
		return e.Position()
	}
	return min(start(first), e.Position())
}

func exprsOf(operands []operand) []scalar.Expr {
	exprs := make([]scalar.Expr, len(operands))
	for i, o := range operands {
		exprs[i] = o.Expr
	}
	return exprs
}

func (c *clause) expr(e ast.Expr) (operand, error) {
	if err := c.spend(1, e.Position()); err != nil {
		return operand{}, err
	}
	mark := c.grouping.mark()
	bound, err := c.form(e)
	bound = c.inZone(bound)
	c.grouping.note(bound, e.Position(), mark)
	return operand{bound, e}, err
}

func (c *clause) exprs(list ...ast.Expr) ([]operand, error) {
	operands := make([]operand, len(list))
	for i, e := range list {
		var err error
		if operands[i], err = c.expr(e); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

func (c *clause) form(e ast.Expr) (scalar.Expr, error) {
	switch e := e.(type) {
	case *ast.Literal:
		return c.literalInZone(e)
	case *ast.Param:
		return c.param(e)
	case *ast.ColumnRef:
		return c.columnRef(e)
	case *ast.Unary:
		return c.operator(e.Op, e.Pos, e.Operand)
	case *ast.Binary:
		return c.binary(e.Op, e.Pos, e.Left, e.Right)
	case *ast.And:
		return c.connective(scalar.OpAnd, e.Operands)
	case *ast.Or:
		return c.connective(scalar.OpOr, e.Operands)
	case *ast.Not:
		return c.connective(scalar.OpNot, []ast.Expr{e.Operand})
	case *ast.Is:
		return c.is(e)
	case *ast.IsDistinct:
		return c.binary(negatable(e.Not, scalar.OpIsDistinct, scalar.OpIsNotDistinct), e.Pos, e.Left, e.Right)
	case *ast.Between:
		return c.between(e)
	case *ast.Like:
		return c.like(e)
	case *ast.In:
		return c.inList(e)
	case *ast.Quantified:
		return c.quantified(e)
	case *ast.Array:
		return c.array(e, types.Of(types.Unknown))
	case *ast.Subscript:
		return c.subscript(e)
	case *ast.Row:
		return c.row(e)
	case *ast.Field:
		return c.field(e)
	case *ast.Star:
		return c.wholeRow(e.Table, e.Pos)
	case *ast.Subquery:
		return c.scalarSubquery(e)
	case *ast.Exists:
		return c.exists(e)
	case *ast.Case:
		return c.caseWhen(e)
	case *ast.Cast:
		return c.explicitCast(e)
	case *ast.Collate:
		return c.collate(e)
	case *ast.Call:
		return c.function(e)
	case *ast.Default:
		return scalar.Expr{}, sql.Errorf(sql.SyntaxError, "DEFAULT is not allowed in this context").At(e.Pos)
	default:
		return scalar.Expr{}, refuse(constructName(e), e.Position())
	}
}

// constructName names the forms of expression that have no binding.
func constructName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.NamedArg:
		return "a named argument"
	case *ast.GroupingSet:
		return string(e.Kind)
	case *ast.TableArg:
		return "a table in place of a value"
	case *ast.Descriptor:
		return "DESCRIPTOR in place of a value"
	default:
		return "this form of expression"
	}
}

func (c *clause) param(e *ast.Param) (scalar.Expr, error) {
	switch function := cmp.Or(c.within, c.defining); {
	case function != nil && e.Number <= len(function.arguments):
		return function.arguments[e.Number-1].Ref(), nil
	case function != nil:
		return scalar.Expr{}, noParameter(e)
	case c.streaming:
		return scalar.Expr{}, refuse("a parameter in a streaming query", e.Pos).
			WithDetail("The query's definition is kept as text, which must say all that it does.")
	case c.name == defaultClause || c.name == computedClause || c.name == watermarkClause:
		return scalar.Expr{}, noParameter(e)
	default:
		return c.params.constant(e)
	}
}

// condition binds an expression that the named construct needs to be boolean.
func (c *clause) condition(construct string, e ast.Expr) (scalar.Expr, error) {
	o, err := c.expr(e)
	if err != nil {
		return scalar.Expr{}, err
	}
	return c.argumentOf(construct, o, boolType)
}

// filter keeps the rows of input that a WHERE clause accepts. There may be none.
func (b *binder) filter(input logical.Node, where ast.Expr, s *scope) (logical.Node, error) {
	if where == nil {
		return input, nil
	}
	condition, err := b.in("WHERE", s).condition("WHERE", where)
	return b.keep(input, condition), err
}
