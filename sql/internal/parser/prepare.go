package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/dialect"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

func (p parser) prepare() *ast.Prepare {
	if p.Ahead(1).Kind == lexer.String {
		p.RefuseAt("PREPARE TRANSACTION", "transaction")
	}
	s := &ast.Prepare{Name: p.Ident()}
	p.optionalList(func() { s.Types = append(s.Types, dialect.Type(p.Cursor)) })
	if p.Expect("as"); !dialect.AtStatement(p.Cursor) {
		p.Unexpected()
		return nil
	}
	s.Statement = p.statement()
	return s
}

func (p parser) execute() *ast.Execute {
	s := &ast.Execute{Name: p.Ident()}
	p.optionalList(func() { s.Args = append(s.Args, dialect.Expr(p.Cursor)) })
	return s
}

// optionalList reads one or more items in parentheses, if those come next.
func (p parser) optionalList(item func()) {
	if !p.Accept("(") {
		return
	}
	for more := true; more; more = p.Accept(",") {
		item()
	}
	p.Expect(")")
}

func (p parser) deallocate() *ast.Deallocate {
	if p.Ahead(1).Kind != lexer.End {
		p.Accept("prepare")
	}
	if p.Accept("all") {
		return &ast.Deallocate{}
	}
	return &ast.Deallocate{Name: new(p.Ident())}
}

func (p parser) discard() *ast.Discard {
	if p.Accept("temporary") {
		return &ast.Discard{Tag: "DISCARD TEMP"}
	}
	if !p.Peek().In(discardable) {
		p.Unexpected()
	}
	what := strings.ToUpper(p.Next().Text)
	return &ast.Discard{Tag: "DISCARD " + what, All: what == "ALL"}
}

var discardable = lexer.Words("all plans sequences temp")

// unlisten reads what pools send to clean a session. It never has anything to do, as LISTEN is refused.
func (p parser) unlisten() *ast.Discard {
	if !p.Accept("*") {
		p.Ident()
	}
	return &ast.Discard{Tag: "UNLISTEN"}
}
