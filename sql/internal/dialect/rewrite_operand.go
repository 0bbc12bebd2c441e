package dialect

import (
	"strconv"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

// maxNameParts is schema, table and column.
const maxNameParts = 3

// exprList rewrites expressions between commas. A list of constants alone becomes one marker:
// such lists are the bulk of a large INSERT, and have no structure to parse.
func (r *rewriter) exprList() {
	count := 0
	for n := 0; ; n++ {
		width := r.constantWidth(n)
		n += width
		count++
		if width == 0 || !r.Ahead(n).Is(",") && !r.Ahead(n).Is(")") {
			r.list(r.expr)
			return
		}
		if r.Ahead(n).Is(")") {
			break
		}
	}
	constants := make([]ast.Expr, count)
	for i := range constants {
		constants[i] = r.constant()
		r.Accept(",")
	}
	r.mark(constants)
}

// constantWidth returns how many tokens the constant n tokens ahead has, or 0 if there is none.
func (r *rewriter) constantWidth(n int) int {
	switch token := r.Ahead(n); {
	case token.IsNumber(), token.Kind == lexer.String, token.Kind == lexer.Param,
		token.Is("null"), token.Is("true"), token.Is("false"), token.Is("default"):
		return 1
	case token.Is("-") && r.Ahead(n+1).IsNumber():
		return 2
	}
	return 0
}

func (r *rewriter) constant() ast.Expr {
	token := r.Next()
	kind := ast.Bool
	switch {
	case token.Kind == lexer.Integer:
		kind = ast.Integer
	case token.Kind == lexer.Decimal:
		kind = ast.Decimal
	case token.Kind == lexer.String:
		kind = ast.String
	case token.Kind == lexer.Param:
		number, _ := strconv.Atoi(token.Text) // The lexer has checked it.
		return &ast.Param{Pos: token.Pos, Number: number}
	case token.Is("-"):
		return applySign(&ast.Unary{Pos: token.Pos, Op: "-", Operand: r.constant()})
	case token.Is("default"):
		return &ast.Default{Pos: token.Pos}
	case token.Is("null"):
		return &ast.Literal{Pos: token.Pos, Kind: ast.Null}
	}
	return &ast.Literal{Pos: token.Pos, Kind: kind, Text: token.Text}
}

// operand rewrites one operand with its subscripts and field selections, and returns how many of those it has.
func (r *rewriter) operand() int {
	first := r.Peek()
	switch {
	case r.constantWidth(0) == 1:
		r.mark(r.constant())
		if first.Kind != lexer.Param {
			return 0
		}
	case r.atSubquery():
		r.apply(&ast.Subquery{Pos: first.Pos}, r.subquery)
	case r.Accept("("):
		r.apply(parenthesized{first.Pos}, r.exprList)
		r.Expect(")")
	case r.keywordOperand(), r.typedLiteral():
		return 0
	case r.atCall():
		r.call()
		return 0
	default:
		r.columnRef()
	}
	return r.selections()
}

// parenthesized is the marker for (a) and for the row (a, b).
type parenthesized struct{ pos int }

func (r *rewriter) columnRef() {
	first := r.Ident()
	parts := []string{first.Name}
	for r.Accept(".") {
		if len(parts) == maxNameParts {
			r.Fail(sql.Unsupported("a name qualified by a database").At(first.Pos))
		}
		if r.Accept("*") {
			r.mark(&ast.Star{Pos: first.Pos, Table: parts})
			return
		}
		parts = append(parts, r.Label().Name)
	}
	r.mark(&ast.ColumnRef{Pos: first.Pos, Parts: parts})
}

func (r *rewriter) selections() (count int) {
	for ; ; count++ {
		switch first := r.Peek(); {
		case r.Accept("["):
			r.subscript(first)
		case r.Accept("."):
			field := &ast.Field{Pos: first.Pos}
			if !r.Accept("*") {
				field.Name = r.Label().Name
			}
			r.link(&link{first, postfix, selectionLevel, field}, nil)
		default:
			return count
		}
	}
}

func (r *rewriter) subscript(bracket *lexer.Token) {
	node := &ast.Subscript{Pos: bracket.Pos}
	r.link(&link{bracket, postfix, selectionLevel, node}, nil)
	if !r.At(":") {
		r.exprFragment(&node.Index, allOperators)
	}
	if node.Slice = r.Accept(":"); node.Slice && !r.At("]") {
		r.exprFragment(&node.Upper, allOperators)
	}
	r.Expect("]")
}

// keywordOperand rewrites an operand that a keyword starts, if one is next.
func (r *rewriter) keywordOperand() bool {
	first := r.Peek()
	switch pos := first.Pos; {
	case first.Kind != lexer.Word:
		return false
	case r.At("case"):
		r.apply(&ast.Case{Pos: pos}, r.caseExpr)
	case r.Accept("cast"), r.At("try_cast", "(") && r.Accept("try_cast"):
		cast := &ast.Cast{Pos: pos, Try: first.Is("try_cast")}
		r.inParentheses(func() {
			r.apply(cast, r.expr)
			r.Expect("as")
			cast.Type = Type(r.Cursor)
		})
	case r.At("exists", "(") && r.Accept("exists"):
		r.apply(&ast.Exists{Pos: pos}, r.subquery)
	case r.At("array", "(") && r.Accept("array"):
		r.apply(&ast.Array{Pos: pos}, r.subquery)
	case r.Accept("array"):
		r.array(pos)
	case r.At("map", "[") && r.Ahead(3).Is(","):
		refuseWithHint(r.Cursor, "MAP", "Write jsonb_build_object(key, value, …).")
	case r.Accept("row", "("):
		r.apply(&ast.Row{Pos: pos}, func() { r.exprsUntil(")") })
	default:
		return r.niladicCall()
	}
	return true
}

// exprsUntil rewrites a list that may be empty, and reads the token that closes it.
func (r *rewriter) exprsUntil(closer string) {
	if !r.At(closer) {
		r.exprList()
	}
	r.Expect(closer)
}

func (r *rewriter) caseExpr() {
	r.require("case")
	if !r.At("when") {
		r.expr()
	}
	for r.pass("when") || r.pass("then") || r.pass("else") {
		r.expr()
	}
	r.require("end")
}

// array rewrites [a, b] or [[a], [b]].
func (r *rewriter) array(pos int) {
	r.Expect("[")
	r.apply(&ast.Array{Pos: pos}, func() {
		if !r.At("[") {
			r.exprsUntil("]")
			return
		}
		r.nested(func() int {
			r.list(func() { r.array(r.Pos()) })
			return 0
		})
		r.Expect("]")
	})
}

// typedLiteral rewrites a type's name followed by a string, if that is next.
func (r *rewriter) typedLiteral() bool {
	if !r.Peek().IsFunctionName() {
		return false
	}
	n := 1
	if r.Ahead(n).Is(".") {
		n += 2
	}
	if r.Ahead(n).Is("(") {
		n += int(r.Ahead(n).Span) + 1
	}
	if r.Ahead(n).Kind != lexer.String && !r.Peek().In(longTypeStarts) {
		return false
	}
	trial := *r.Cursor
	typ := baseType(&trial)
	if trial.Peek().Kind != lexer.String {
		return false
	}
	*r.Cursor = trial
	text := r.Next()
	if isInterval(typ) && typ.Modifiers == nil {
		literalFields(r.Cursor, &typ, text.Text)
	}
	r.mark(&ast.Cast{Pos: typ.Pos, Type: typ, Operand: &ast.Literal{Pos: text.Pos, Kind: ast.String, Text: text.Text}})
	return true
}
