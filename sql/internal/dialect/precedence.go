package dialect

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

// A level is how tightly an operator binds in PostgreSQL.
type level uint8

const (
	loosest level = iota
	orLevel
	andLevel
	notLevel
	isLevel
	comparisonLevel
	matchLevel // BETWEEN, IN, LIKE
	escapeLevel
	otherLevel // every symbol with no level of its own, and OPERATOR()
	sumLevel
	productLevel
	powerLevel
	zoneLevel
	collateLevel
	signLevel
	castLevel
	selectionLevel // subscripts and fields
)

// associates reports whether a op b op c has a meaning.
func (l level) associates() bool { return l != isLevel && l != comparisonLevel && l != matchLevel }

func symbolLevel(op string) level {
	switch op {
	case "=", "<>", "<", "<=", ">", ">=":
		return comparisonLevel
	case "+", "-":
		return sumLevel
	case "*", "/", "%":
		return productLevel
	case "^":
		return powerLevel
	}
	return otherLevel
}

// A place is where an operator stands among its operands.
type place uint8

const (
	prefix place = iota
	infix
	postfix
)

// A link is the marker for an operator.
type link struct {
	token *lexer.Token
	place place
	level level
	// node lacks its operands. AND, OR and ESCAPE have none.
	node ast.Expr
}

// An element of a chain is an operand or a link.
type element struct {
	operand ast.Expr
	link    *link
}

// A grouper turns a chain into a tree by precedence climbing. The rewriter has seen to it that no operand is missing.
type grouper struct {
	cursor *lexer.Cursor
	rest   []element
}

func group(c *lexer.Cursor, chain []element) ast.Expr {
	g := grouper{cursor: c, rest: chain}
	tree := g.above(loosest)
	if len(g.rest) > 0 { // An ESCAPE that no LIKE took.
		c.Fail(c.SyntaxError(g.rest[0].link.token))
	}
	return tree
}

func (g *grouper) take() element {
	first := g.rest[0]
	g.rest = g.rest[1:]
	return first
}

func (g *grouper) at(l level) bool { return len(g.rest) > 0 && g.rest[0].link.level == l }

// above takes an operand and all the operators after it that bind more tightly than floor.
func (g *grouper) above(floor level) ast.Expr {
	first := g.take()
	left := first.operand
	if first.link != nil {
		left = attach(first.link.node, nil, g.above(first.link.level))
	}
	for len(g.rest) > 0 && !g.at(escapeLevel) {
		next := g.rest[0].link
		if next.level == floor && !floor.associates() {
			g.cursor.Fail(g.cursor.SyntaxError(next.token))
		}
		if next.level <= floor {
			break
		}
		left = g.extend(left, next)
	}
	return left
}

// extend takes the operator l and applies it to left.
func (g *grouper) extend(left ast.Expr, l *link) ast.Expr {
	if l.level == andLevel || l.level == orLevel {
		operands := []ast.Expr{left}
		for g.at(l.level) {
			g.take()
			operands = append(operands, g.above(l.level))
		}
		if l.level == andLevel {
			return &ast.And{Pos: l.token.Pos, Operands: operands}
		}
		return &ast.Or{Pos: l.token.Pos, Operands: operands}
	}
	g.take()
	if l.place == postfix {
		return attach(l.node, left, nil)
	}
	right := g.above(l.level)
	if like, ok := l.node.(*ast.Like); ok && g.at(escapeLevel) {
		g.take()
		like.Escape = g.above(l.level)
	}
	return attach(l.node, left, right)
}

// attach gives the node of a link its operands.
func attach(node, left, right ast.Expr) ast.Expr {
	switch n := node.(type) {
	case *ast.Unary:
		n.Operand = right
		return applySign(n)
	case *ast.Not:
		n.Operand = right
	case *ast.Binary:
		n.Left, n.Right = left, right
	case *ast.IsDistinct:
		n.Left, n.Right = left, right
	case *ast.Between:
		n.Operand, n.High = left, right
	case *ast.Like:
		n.Operand, n.Pattern = left, right
	case *ast.Call: // AT TIME ZONE
		n.Args = []ast.Expr{right, left}
	case *ast.Quantified:
		n.Left = left
	case *ast.Is:
		n.Operand = left
	case *ast.In:
		n.Operand = left
	case *ast.Cast:
		n.Operand = left
	case *ast.Collate:
		n.Operand = left
	case *ast.Subscript:
		n.Operand = left
	case *ast.Field:
		n.Operand = left
	}
	return node
}

// applySign makes a minus sign part of the number after it.
func applySign(u *ast.Unary) ast.Expr {
	number, ok := u.Operand.(*ast.Literal)
	if !ok || u.Op != "-" || number.Kind != ast.Integer && number.Kind != ast.Decimal {
		return u
	}
	text, wasNegative := strings.CutPrefix(number.Text, "-")
	if !wasNegative {
		text = "-" + text
	}
	return &ast.Literal{Pos: u.Pos, Kind: number.Kind, Text: text}
}
