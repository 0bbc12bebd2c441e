package parser

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/dialect"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (p parser) create(verb *lexer.Token) ast.Statement {
	orReplace := p.Accept("or")
	if orReplace {
		p.Expect("replace")
	}
	kind := p.objectKind(verb)
	if kind == statement.Function {
		p.RefuseAt("CREATE FUNCTION IF NOT EXISTS", "if", "not")
		return p.createFunction(&ast.CreateFunction{OrReplace: orReplace, Name: p.FunctionName()})
	}
	ifNotExists := p.Accept("if", "not")
	if ifNotExists {
		p.Expect("exists")
	}
	if kind == statement.Table {
		return p.createTable(&ast.CreateTable{OrReplace: orReplace, IfNotExists: ifNotExists, Name: p.Name()})
	}
	if kind == statement.View {
		return p.createView(&ast.CreateView{OrReplace: orReplace, IfNotExists: ifNotExists, Name: p.Name()})
	}
	return p.createQuery(&ast.CreateQuery{Kind: kind, OrReplace: orReplace, IfNotExists: ifNotExists, Name: p.Name()})
}

func (p parser) createView(s *ast.CreateView) *ast.CreateView {
	if p.At("(") {
		s.Columns = p.Idents()
	}
	p.RefuseAt("a view with options", "with")
	p.Expect("as")
	s.QueryPos = p.Pos()
	s.Query = dialect.Query(p.Cursor)
	p.RefuseAt("WITH CHECK OPTION", "with")
	return s
}

func (p parser) createQuery(s *ast.CreateQuery) *ast.CreateQuery {
	if p.At("(") {
		p.Fail(sql.Unsupported("a column list for a " + string(s.Kind)).At(p.Pos()).
			WithHint("Name the columns with AS in the select list."))
	}
	if p.Accept("into") {
		s.Into = new(p.Name())
	}
	p.RefuseAt("USING", "using")
	if p.Accept("with") {
		s.Options = p.options()
	}
	p.RefuseAt("TABLESPACE", "tablespace")
	p.Expect("as")
	s.QueryPos = p.Pos()
	s.Query = dialect.Query(p.Cursor)
	p.RefuseAt("WITH NO DATA", "with", "no", "data")
	p.Accept("with", "data")
	return s
}

func (p parser) alter(verb *lexer.Token) ast.Statement {
	p.refuse(unalterableObjects, verb.Text, verb.Pos)
	kind := p.objectKind(verb)
	lead := "ALTER " + string(kind)
	p.RefuseAt(lead+" IF EXISTS", "if", "exists")
	if kind == statement.Table {
		p.Accept("only")
	}
	name := p.Name()
	if kind == statement.Table && p.At("add") {
		return p.addColumns(name)
	}
	p.refuse(otherAlterations, lead, p.Pos())
	if kind == statement.Table {
		p.Expect("set")
		s := &ast.AlterTable{Name: name, Options: p.options()}
		p.RefuseAt("ALTER TABLE with several actions", ",")
		return s
	}
	return p.alterQuery(&ast.AlterQuery{Name: name})
}

func (p parser) alterQuery(s *ast.AlterQuery) *ast.AlterQuery {
	switch {
	case p.Accept("set"):
		s.Action, s.Options = statement.SetOptions, p.options()
	case p.Accept("savepoint"):
		if s.Action = statement.Savepoint; p.At("to") {
			s.URL = p.destination()
		}
	case p.Accept("pause"):
		s.Action = statement.Pause
	default:
		p.Expect("resume")
		s.Action = statement.Resume
	}
	return s
}

// destination reads TO 'url'.
func (p parser) destination() string {
	p.Expect("to")
	url := p.ExpectKind(lexer.String)
	if url.Text == "" {
		p.Fail(sql.Errorf(sql.InvalidParameterValue, "the URL must not be empty").At(url.Pos).WithHint("Name a folder, or s3://bucket/prefix."))
	}
	return url.Text
}

func (p parser) drop(verb *lexer.Token) ast.Statement {
	if p.Accept("function") {
		return p.dropFunction()
	}
	s := &ast.Drop{Kind: p.objectKind(verb), IfExists: p.Accept("if", "exists")}
	for more := true; more; more = p.Accept(",") {
		s.Names = append(s.Names, p.Name())
	}
	s.Cascade = p.cascade()
	return s
}

func (p parser) cascade() bool { return !p.Accept("restrict") && p.Accept("cascade") }
