package lexer

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
)

// A Cursor walks the tokens of one statement. It keeps its first error, and from then on stands at End,
// so a grammar needs no error checks: its loops stop by themselves, and its caller asks Err once.
// A copy of a Cursor moves on its own, which is how to try a reading.
type Cursor struct {
	text   string
	tokens []Token
	next   int
	params int
	err    *sql.Error
}

// Err returns the cursor's error, or nil.
func (c *Cursor) Err() *sql.Error { return c.err }

// Params returns the greatest n of any $n in the statement.
func (c *Cursor) Params() int { return c.params }

// Peek returns the next token.
func (c *Cursor) Peek() *Token { return &c.tokens[c.next] }

// Ahead returns the token n after the next one, or End.
func (c *Cursor) Ahead(n int) *Token { return &c.tokens[min(c.next+n, len(c.tokens)-1)] }

// Pos returns the position of the next token.
func (c *Cursor) Pos() int { return c.Peek().Pos }

// Next returns the next token and moves past it, unless it is End.
func (c *Cursor) Next() *Token {
	token := c.Peek()
	if token.Kind != End {
		c.next++
	}
	return token
}

// TextSince returns the text from pos through the last token read.
func (c *Cursor) TextSince(pos int) string {
	if c.err != nil {
		return ""
	}
	return c.text[pos-1 : c.tokens[c.next-1].end]
}

// At reports whether the next tokens are these keywords or symbols, in order.
func (c *Cursor) At(sequence ...string) bool {
	for i, text := range sequence {
		if !c.Ahead(i).Is(text) {
			return false
		}
	}
	return true
}

// Accept moves past sequence if all of it is next.
func (c *Cursor) Accept(sequence ...string) bool {
	if !c.At(sequence...) {
		return false
	}
	c.next += len(sequence)
	return true
}

// Expect moves past sequence, or fails at the first token that differs.
func (c *Cursor) Expect(sequence ...string) {
	for _, text := range sequence {
		if !c.Accept(text) {
			c.Unexpected()
		}
	}
}

// ExpectKind reads a token that must be of the given kind.
func (c *Cursor) ExpectKind(kind Kind) *Token {
	if c.Peek().Kind != kind {
		c.Unexpected()
	}
	return c.Next()
}

// Fail records err, unless the cursor has failed already.
func (c *Cursor) Fail(err *sql.Error) {
	if c.err == nil {
		c.err, c.next = err, len(c.tokens)-1
	}
}

// FailEarlier records err if it stands before the cursor's error, or if there is none.
func (c *Cursor) FailEarlier(err *sql.Error) {
	if c.err != nil && err.Pos < c.err.Pos {
		c.err = nil
	}
	c.Fail(err)
}

// SyntaxError returns the error that blames token.
func (c *Cursor) SyntaxError(token *Token) *sql.Error {
	return errorNear("syntax error", c.text[token.Pos-1:token.end]).At(token.Pos)
}

// Unexpected fails with a syntax error at the next token.
func (c *Cursor) Unexpected() {
	if c.err == nil {
		c.Fail(c.SyntaxError(c.Peek()))
	}
}

// Refuse fails because the construct that starts at the next token is not supported.
func (c *Cursor) Refuse(construct string) { c.Fail(sql.Unsupported(construct).At(c.Pos())) }

// RefuseAt refuses construct if sequence is next.
func (c *Cursor) RefuseAt(construct string, sequence ...string) {
	if c.At(sequence...) {
		c.Refuse(construct)
	}
}

// Ident reads the name of a column or a table.
func (c *Cursor) Ident() ast.Ident {
	if !c.Peek().IsName() {
		c.Unexpected()
	}
	return c.Label()
}

// Label reads a name that may be a reserved word.
func (c *Cursor) Label() ast.Ident {
	if !c.Peek().IsLabel() {
		c.Unexpected()
	}
	token := c.Next()
	return ast.Ident{Pos: token.Pos, Name: token.Text}
}

// Idents reads a list of names between parentheses.
func (c *Cursor) Idents() []ast.Ident {
	var names []ast.Ident
	c.Expect("(")
	for more := true; more; more = c.Accept(",") {
		names = append(names, c.Ident())
	}
	c.Expect(")")
	return names
}

// Name reads the name of a table or a query, with or without a schema.
func (c *Cursor) Name() ast.Name { return c.qualified(c.Ident()) }

// FunctionName reads the name of a function or a type, with or without a schema.
func (c *Cursor) FunctionName() ast.Name {
	if !c.Peek().IsFunctionName() {
		c.Unexpected()
	}
	return c.qualified(c.Label())
}

func (c *Cursor) qualified(first ast.Ident) ast.Name {
	if !c.Accept(".") {
		return ast.Name{Pos: first.Pos, Name: first.Name}
	}
	name := ast.Name{Pos: first.Pos, Schema: first.Name, Name: c.Label().Name}
	if c.At(".") {
		c.Fail(sql.Unsupported("a name qualified by a database").At(first.Pos))
	}
	return name
}
