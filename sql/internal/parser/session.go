package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (p parser) show() ast.Statement {
	switch first := p.Peek(); {
	case p.Accept("tables"):
		return &ast.ShowObjects{Kind: statement.Table}
	case p.Accept("views"):
		return &ast.ShowObjects{Kind: statement.View}
	case p.Accept("functions"):
		return &ast.ShowObjects{Kind: statement.Function}
	case p.Accept("streaming", "queries"), p.Accept("materialized", "views"):
		return &ast.ShowObjects{Kind: statement.StreamingQuery}
	case p.Accept("create"):
		p.refuse(otherObjects, "show create", first.Pos)
		kind := p.objectKind(first)
		if kind == statement.MaterializedView {
			kind = statement.StreamingQuery
		}
		return &ast.ShowCreate{Kind: kind, Name: p.Name()}
	}
	return &ast.ShowSetting{Name: p.settingName()}
}

// settingName reads the name after SHOW or RESET.
func (p parser) settingName() ast.Ident {
	name := ast.Ident{Pos: p.Pos()}
	switch {
	case p.Accept("time", "zone"):
		name.Name = "timezone"
	case p.Accept("transaction", "isolation", "level"):
		name.Name = "transaction_isolation"
	case p.Accept("session", "authorization"):
		name.Name = "session_authorization"
	default:
		name.Name = p.dottedName()
	}
	return name
}

func (p parser) set() *ast.Set {
	local := !p.Ahead(1).Is(".") && p.Accept("local")
	if !local && !p.At("session", "authorization") && !p.Ahead(1).Is(".") {
		p.Accept("session")
	}
	if pos := p.Pos(); p.Accept("session", "authorization", "default") {
		return &ast.Set{Name: ast.Ident{Pos: pos, Name: "session_authorization"}}
	}
	if !p.Ahead(1).Is(".") {
		p.refuse(otherSetForms, "set", p.Pos())
	}
	s := &ast.Set{Name: ast.Ident{Pos: p.Pos()}, Local: local}
	switch {
	case p.Accept("time", "zone"):
		s.Name.Name = "timezone"
		if p.Accept("interval") {
			s.Value = new("INTERVAL '" + p.ExpectKind(lexer.String).Text + "'")
			p.Accept("hour", "to", "minute")
		} else if !p.Accept("local") && !p.Accept("default") {
			s.Value = new(p.value())
		}
	case p.Ahead(1).Kind == lexer.String && p.Accept("names"):
		s.Name.Name, s.Value = "client_encoding", new(p.value())
	case p.Ahead(1).Kind == lexer.String && p.Accept("schema"):
		s.Name.Name, s.Value = "search_path", new(p.value())
	default:
		s.Name.Name = p.dottedName()
		s.Value = p.settingValue()
	}
	return s
}

func (p parser) settingValue() *string {
	p.RefuseAt("SET FROM CURRENT", "from", "current")
	if !p.Accept("to") {
		p.Expect("=")
	}
	if p.Accept("default") {
		return nil
	}
	var values []string
	for more := true; more; more = p.Accept(",") {
		values = append(values, p.value())
	}
	return new(strings.Join(values, ", "))
}
