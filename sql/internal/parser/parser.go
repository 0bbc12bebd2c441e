// Package parser turns the text that a client sent into syntax trees. It reads definitions and session commands
// itself, as MySQL has nothing like most of them, and leaves queries, expressions and writes to package dialect.
//
// Text that PostgreSQL would take and the tree cannot hold is refused with SQLSTATE 0A000 and the construct's name.
// Parsing takes time linear in the text, and nesting past ast.MaxDepth is refused with SQLSTATE 54001.
package parser

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/dialect"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
	"github.com/millrace-sql/millrace/sql/statement"
)

// Parse returns the statements of text, which semicolons separate. Empty text has none.
// Every error is a *sql.Error. Parse is safe for concurrent use.
func Parse(text string) ([]ast.Statement, error) { return parse(text, parser.statement) }

func parse(text string, read func(parser) ast.Statement) ([]ast.Statement, error) {
	statements, err := lexer.New(text)
	if err != nil {
		return nil, err
	}
	var trees []ast.Statement
	for statements.More() {
		cursor, err := statements.Statement()
		if err != nil {
			return nil, withoutPassword(sql.AsError(err), text)
		}
		if cursor.Peek().Kind == lexer.End {
			continue
		}
		tree := read(parser{cursor})
		cursor.ExpectKind(lexer.End)
		if err := cursor.Err(); err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	return trees, nil
}

// A parser reads one statement. Once its cursor has failed, what its methods return means nothing.
type parser struct{ *lexer.Cursor }

func (p parser) statement() ast.Statement {
	pos := p.Pos()
	tree := p.statementBody()
	if p.Err() == nil {
		*tree.Origin() = ast.Source{Pos: pos, Text: p.TextSince(pos), Params: p.Params()}
		if outer, ok := tree.(*ast.Prepare); ok {
			outer.Params = 0
		}
	}
	return tree
}

func (p parser) statementBody() ast.Statement {
	if s := p.transaction(); s != nil {
		return s
	}
	switch first := p.Peek(); {
	case dialect.AtStatement(p.Cursor):
		return dialect.Statement(p.Cursor)
	case p.atUsers():
		return p.manageUsers()
	case p.Accept("create"):
		return p.create(first)
	case p.Accept("alter"):
		return p.alter(first)
	case p.Accept("drop"):
		return p.drop(first)
	case p.Accept("copy"):
		return p.copy()
	case p.Accept("truncate"):
		return p.truncate()
	case p.Accept("subscribe"):
		return p.subscribe()
	case p.Accept("declare"):
		return p.declare()
	case p.Accept("fetch"), p.Accept("move"):
		return p.fetch(first.Is("move"))
	case p.Accept("close"):
		return p.closeCursor()
	case p.Accept("flush"):
		return p.flush()
	case p.Accept("backup"):
		return &ast.Backup{URL: p.destination()}
	case p.Accept("explain", "streaming", "query"), p.Accept("explain", "materialized", "view"):
		return &ast.ExplainQuery{Name: p.Name()}
	case p.Accept("explain"):
		return p.explain()
	case p.Accept("show"):
		return p.show()
	case p.Accept("set"):
		return p.set()
	case p.Accept("reset"):
		return &ast.Set{Name: p.settingName(), Reset: true}
	case p.Accept("deallocate"):
		return p.deallocate()
	case p.Accept("prepare"):
		return p.prepare()
	case !p.At("execute", "statement", "set") && p.Accept("execute"):
		return p.execute()
	case p.Accept("discard"):
		return p.discard()
	case p.Accept("unlisten"):
		return p.unlisten()
	}
	if p.At("execute", "statement", "set") || p.At("begin", "statement", "set") {
		p.Fail(sql.Unsupported("STATEMENT SET").At(p.Pos()).WithHint("Write CREATE STREAMING QUERY name INTO table AS SELECT … for each INSERT."))
	}
	p.refuse(otherStatements, "", p.Pos())
	p.Unexpected()
	return nil
}

// objectKind reads TABLE, VIEW, FUNCTION, STREAMING QUERY or MATERIALIZED VIEW, and refuses whatever else can follow verb.
func (p parser) objectKind(verb *lexer.Token) statement.ObjectKind {
	switch {
	case p.Accept("table"):
		return statement.Table
	case p.Accept("view"):
		return statement.View
	case p.Accept("function"):
		return statement.Function
	case p.Accept("streaming"):
		p.Expect("query")
		return statement.StreamingQuery
	case p.Accept("materialized"):
		p.Expect("view")
		return statement.MaterializedView
	}
	p.refuse(otherObjects, verb.Text, verb.Pos)
	p.Unexpected()
	return ""
}

func (p parser) flush() *ast.Flush {
	if p.Peek().Kind == lexer.End {
		return &ast.Flush{}
	}
	return &ast.Flush{Query: new(p.Name())}
}

func (p parser) explain() *ast.Explain {
	p.refuse(explainForms, "explain", p.Pos())
	if p.At("(") && p.Ahead(1).In(explainOptions) {
		p.Refuse("EXPLAIN with options")
	}
	if !dialect.AtStatement(p.Cursor) && !p.At("create") {
		p.Unexpected()
		return nil
	}
	inner := p.statement()
	switch inner := inner.(type) {
	case *ast.CreateTable:
		p.Fail(sql.Unsupported("EXPLAIN CREATE TABLE").At(inner.Pos))
	case *ast.ManageUsers:
		p.Fail(sql.Unsupported("EXPLAIN CREATE USER").At(inner.Pos))
	case *ast.CreateView, *ast.CreateFunction:
		p.Fail(sql.Unsupported("EXPLAIN of a view's or a function's definition").At(inner.Origin().Pos))
	}
	return &ast.Explain{Statement: inner}
}
