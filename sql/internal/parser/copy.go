package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/dialect"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
	"github.com/millrace-sql/millrace/sql/statement"
)

var copyStringOptions = lexer.Words("delimiter null quote escape encoding")

func (p parser) copy() ast.Statement {
	if p.Accept("(", "subscribe") {
		subscribe := p.subscribe()
		p.Expect(")", "to")
		return &ast.CopySubscription{Subscribe: subscribe, Options: p.copyEnd("to", nil)}
	}
	if p.Accept("(") {
		p.refuse(otherStatements, "", p.Pos())
		for _, verb := range []string{"insert", "update", "delete"} {
			p.RefuseAt("COPY of a statement that changes rows", verb)
		}
		query := dialect.Query(p.Cursor)
		p.Expect(")", "to")
		return &ast.CopyTo{Query: query, Options: p.copyEnd("to", nil)}
	}
	var options []statement.Option
	if pos := p.Pos(); p.Accept("binary") {
		options = append(options, statement.Option{Key: "format", Value: "binary", Pos: pos})
	}
	table := p.Name()
	var columns []ast.Ident
	if p.At("(") {
		columns = p.Idents()
	}
	if p.Accept("to") {
		return &ast.CopyTo{Table: table, Columns: columns, Options: p.copyEnd("to", options)}
	}
	p.Expect("from")
	options = p.copyEnd("from", options)
	p.RefuseAt("COPY with WHERE", "where")
	return &ast.CopyFrom{Table: table, Columns: columns, Options: options}
}

// copyEnd reads what follows the direction, and adds to the options so far.
func (p parser) copyEnd(direction string, options []statement.Option) []statement.Option {
	if p.Peek().Kind == lexer.String || p.At("program") {
		p.Fail(sql.Unsupported("COPY " + direction + " a file or program on the server").At(p.Pos()).
			WithHint(`Use psql's \copy, or a table with the file connector.`))
	}
	// Either word means the client, in either direction.
	if !p.Accept("stdout") {
		p.Expect("stdin")
	}
	options = append(options, p.copyOptions()...)
	if repeat := firstRepeat(options); repeat != nil {
		p.Fail(sql.Errorf(sql.SyntaxError, "conflicting or redundant options").At(repeat.Pos))
	}
	return options
}

func (p parser) copyOptions() []statement.Option {
	var options []statement.Option
	if pos := p.Pos(); p.Accept("using", "delimiters") || p.Accept("delimiters") {
		options = append(options, statement.Option{Key: "delimiter", Value: p.ExpectKind(lexer.String).Text, Pos: pos})
	}
	p.Accept("with")
	if !p.Accept("(") {
		for p.Peek().Kind == lexer.Word && !p.At("where") {
			options = append(options, p.keywordCopyOption())
		}
		return options
	}
	for more := true; more; more = p.Accept(",") {
		options = append(options, p.listedCopyOption())
	}
	p.Expect(")")
	return options
}

// listedCopyOption reads an option of the list in parentheses.
func (p parser) listedCopyOption() statement.Option {
	option := statement.Option{Pos: p.Pos(), Key: strings.ToLower(p.Label().Name), Value: "true"}
	switch {
	case p.At(","), p.At(")"):
	case p.Accept("("):
		option.Value = p.copyColumns()
		p.Expect(")")
	case p.At("*"):
		option.Value = p.copyColumns()
	default:
		option.Value = p.value()
	}
	return option
}

// keywordCopyOption reads an option in the older syntax, which has no parentheses.
func (p parser) keywordCopyOption() statement.Option {
	first := p.Peek()
	option := statement.Option{Pos: first.Pos, Key: first.Text, Value: "true"}
	switch {
	case p.Accept("csv"), p.Accept("binary"):
		option.Key, option.Value = "format", first.Text
	case p.Accept("header"), p.Accept("freeze"):
	case first.In(copyStringOptions):
		p.Next()
		p.Accept("as")
		option.Value = p.ExpectKind(lexer.String).Text
	case p.Accept("force", "quote"):
		option.Key, option.Value = "force_quote", p.copyColumns()
	case p.Accept("force", "null"):
		option.Key, option.Value = "force_null", p.copyColumns()
	default:
		p.Expect("force", "not", "null")
		option.Key, option.Value = "force_not_null", p.copyColumns()
	}
	return option
}

func (p parser) copyColumns() string {
	if p.Accept("*") {
		return "*"
	}
	var names []string
	for more := true; more; more = p.Accept(",") {
		if p.Peek().Kind == lexer.String {
			names = append(names, p.Next().Text)
		} else {
			names = append(names, p.Ident().Name)
		}
	}
	return strings.Join(names, statement.NameSeparator)
}
