package parser

import (
	"strconv"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/dialect"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
	"github.com/millrace-sql/millrace/sql/statement"
)

var queryStarts = lexer.Words("select values table with")

func (p parser) subscribe() *ast.Subscribe {
	p.Accept("to")
	if p.At("(") || p.Peek().In(queryStarts) {
		p.Fail(sql.Unsupported("SUBSCRIBE to a query").At(p.Pos()).
			WithHint("Write CREATE STREAMING QUERY name AS SELECT …, and then SUBSCRIBE name."))
	}
	s := &ast.Subscribe{Table: p.Name()}
	if p.Accept("after") {
		s.After = dialect.SimpleExpr(p.Cursor)
	}
	if p.Accept("with") {
		s.Options = p.options()
	}
	return s
}

func (p parser) declare() *ast.Declare {
	d := &ast.Declare{Name: p.Ident()}
	for p.Accept("no", "scroll") || p.Accept("insensitive") || p.Accept("asensitive") {
		// Every cursor is all of these.
	}
	switch {
	case p.At("scroll"):
		p.Fail(sql.Unsupported("a SCROLL cursor").At(p.Pos()).WithHint("Cursors keep no rows, so they only move forward."))
	case p.At("binary"):
		p.Fail(sql.Unsupported("a BINARY cursor").At(p.Pos()).WithHint("Have the driver ask for binary results of FETCH."))
	}
	p.Expect("cursor")
	d.Hold = !p.Accept("without", "hold") && p.Accept("with", "hold")
	p.Expect("for")
	if p.Accept("subscribe") {
		d.For = p.subscribe()
	} else {
		d.For = &ast.QueryStatement{Query: dialect.Query(p.Cursor)}
	}
	return d
}

func (p parser) fetch(move bool) *ast.Fetch {
	f := &ast.Fetch{Move: move, Direction: statement.Forward, Count: 1}
	// A cursor may have the name of a direction.
	if p.Ahead(1).Kind != lexer.End {
		f.Direction, f.Count = p.direction(move)
	}
	if !p.Accept("from") {
		p.Accept("in")
	}
	f.Cursor = p.Ident()
	if p.Accept("with") {
		f.Options = p.options()
	}
	return f
}

func (p parser) direction(move bool) (statement.Direction, int64) {
	switch {
	case p.Accept("next"):
		return statement.Forward, 1
	case p.Accept("prior"):
		return statement.Forward, -1
	case p.Accept("first"):
		return statement.Absolute, 1
	case p.Accept("last"):
		return statement.Absolute, -1
	case p.Accept("absolute"):
		return statement.Absolute, p.signedCount()
	case p.Accept("relative"):
		return statement.Relative, p.signedCount()
	case move && p.Accept("backward", "all"):
		return statement.Absolute, 0
	case p.Accept("backward"):
		return statement.Forward, -p.rowCount()
	}
	p.Accept("forward")
	return statement.Forward, p.rowCount()
}

// rowCount reads ALL or a number, and is 1 if there is neither.
func (p parser) rowCount() int64 {
	switch {
	case p.Accept("all"):
		return statement.AllRows
	case p.At("-"), p.At("+"), p.Peek().IsNumber():
		return p.signedCount()
	default:
		return 1
	}
}

func (p parser) signedCount() int64 {
	sign := int64(1)
	if !p.Accept("+") && p.Accept("-") {
		sign = -1
	}
	count, err := strconv.ParseInt(p.Peek().Text, 10, 64)
	if err != nil || !p.Peek().IsNumber() {
		p.Unexpected()
	}
	p.Next()
	return sign * count
}

func (p parser) closeCursor() *ast.Close {
	if p.Accept("all") {
		return &ast.Close{}
	}
	return &ast.Close{Cursor: new(p.Ident())}
}
