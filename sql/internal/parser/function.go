package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/dialect"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

var (
	// idleFunctionOptions change no answer, as a body is inlined and so shows its own volatility.
	idleFunctionOptions = phrases(`immutable, stable, volatile, leakproof, not leakproof, parallel safe, parallel restricted,
		parallel unsafe, security invoker, security definer, external security invoker, external security definer`)
	otherFunctionOptions = phrases("begin atomic, rows, set, support, transform, using jar, window")
	otherArgumentModes   = phrases("out, inout, in out, variadic")
)

func (p parser) createFunction(s *ast.CreateFunction) *ast.CreateFunction {
	if p.At("as") {
		p.Fail(sql.Unsupported("a function that a class implements").At(p.Pos()).
			WithHint("Write CREATE FUNCTION name(argument type, …) RETURNS type RETURN expression."))
	}
	s.Args = p.functionArguments()
	p.Expect("returns")
	if p.At("setof") || p.At("table") {
		p.Fail(sql.Unsupported("a function that returns a set").At(p.Pos()).WithHint("Use a view, or a LATERAL subquery."))
	}
	s.Returns = dialect.Type(p.Cursor)
	quoted, hasLanguage := p.functionOptions(s)
	invalid := func(message string) { p.Fail(sql.Errorf(sql.InvalidFunctionDefinition, "%s", message).At(p.Pos())) }
	switch {
	case quoted != nil && p.At("return"):
		invalid("duplicate function body specified")
	case p.Accept("return"):
		s.Body = dialect.Expr(p.Cursor)
	case p.Peek().Kind != lexer.End:
		p.Unexpected()
	case !hasLanguage:
		invalid("no language specified")
	case quoted == nil:
		invalid("no function body specified")
	default:
		s.Body = p.quotedBody(quoted)
	}
	return s
}

// functionArguments never returns nil.
func (p parser) functionArguments() []ast.Member {
	args := []ast.Member{}
	p.Expect("(")
	for more := !p.At(")"); more; more = p.Accept(",") {
		p.refuse(otherArgumentModes, "create function", p.Pos())
		p.Accept("in")
		var arg ast.Member
		// Only what follows tells a name from the start of a type.
		trial := *p.Cursor
		if dialect.Type(&trial); !trial.At(",") && !trial.At(")") && !trial.At("default") && !trial.At("=") && p.Ahead(1).IsLabel() {
			arg.Name = p.Label()
		}
		arg.Type = dialect.Type(p.Cursor)
		if p.At("default") || p.At("=") {
			p.Fail(sql.Unsupported("a default for an argument").At(p.Pos()).WithHint("Create an overload that lacks the argument."))
		}
		args = append(args, arg)
	}
	p.Expect(")")
	return args
}

// functionOptions returns the string after AS, if there is one.
func (p parser) functionOptions(s *ast.CreateFunction) (body *lexer.Token, hasLanguage bool) {
	for {
		p.refuse(otherFunctionOptions, "create function", p.Pos())
		switch {
		case p.Accept("language"):
			if name := p.Next(); !strings.EqualFold(name.Text, "sql") {
				p.Fail(sql.Unsupported("LANGUAGE " + name.Text).At(name.Pos).WithHint("Write the function in LANGUAGE SQL."))
			}
			hasLanguage = true
		case body == nil && p.Accept("as"):
			body = p.ExpectKind(lexer.String)
		case p.Accept("strict"), p.Accept("returns", "null", "on", "null", "input"):
			s.Strict = true
		case p.Accept("called", "on", "null", "input"):
			s.Strict = false
		case p.Ahead(1).IsNumber() && p.Accept("cost"):
			p.Next()
		case !p.acceptAny(idleFunctionOptions):
			return body, hasLanguage
		}
	}
}

func (p parser) acceptAny(phrases [][]string) bool {
	for _, phrase := range phrases {
		if p.Accept(phrase...) {
			return true
		}
	}
	return false
}

// quotedBody parses the one query of a string, as the expression that gives its first value.
func (p parser) quotedBody(quoted *lexer.Token) ast.Expr {
	// Spaces put each token where it stands in the client's text, but for any quotes that were doubled before it.
	opening := 1
	if rest, dollars := strings.CutPrefix(p.TextSince(quoted.Pos), "$"); dollars {
		opening += strings.Index(rest, "$") + 1
	}
	trees, err := parse(strings.Repeat(" ", quoted.Pos-1+opening)+quoted.Text, parser.functionQuery)
	if err != nil {
		p.Fail(sql.AsError(err))
		return nil
	}
	if len(trees) != 1 {
		p.Fail(sql.Unsupported("a function body that is not one query").At(quoted.Pos))
		return nil
	}
	return firstValue(trees[0].(*ast.QueryStatement).Query)
}

func (p parser) functionQuery() ast.Statement {
	pos := p.Pos()
	if dialect.AtStatement(p.Cursor) {
		if query, ok := p.statement().(*ast.QueryStatement); ok {
			return query
		}
	}
	p.Fail(sql.Unsupported("a function body that is not one query").At(pos))
	return nil
}

func firstValue(q *ast.Query) ast.Expr {
	body, plain := q.Body.(*ast.Select)
	if plain && q.With == nil && q.Limit == nil && q.Offset == nil && q.OrderBy == nil && len(body.Items) == 1 &&
		body.From == nil && body.Where == nil && body.GroupBy == nil && body.Having == nil {
		return body.Items[0].Expr
	}
	if one, ok := q.Limit.(*ast.Literal); ok && one.Text == "1" && !q.WithTies {
		return &ast.Subquery{Pos: q.Pos, Query: q}
	}
	if _, parenthesized := q.Body.(*ast.Query); parenthesized || q.Limit != nil {
		all := ast.SelectItem{Expr: &ast.Star{Pos: q.Pos}}
		q = &ast.Query{Pos: q.Pos, Body: &ast.Select{Pos: q.Pos, Items: []ast.SelectItem{all}, From: []ast.TableExpr{&ast.DerivedTable{Pos: q.Pos, Query: q}}}}
	}
	q.Limit = &ast.Literal{Pos: q.Pos, Kind: ast.Integer, Text: "1"}
	return &ast.Subquery{Pos: q.Pos, Query: q}
}

func (p parser) dropFunction() *ast.DropFunction {
	s := &ast.DropFunction{IfExists: p.Accept("if", "exists")}
	for more := true; more; more = p.Accept(",") {
		f := ast.Signature{Name: p.FunctionName()}
		if p.At("(") {
			f.Args = p.functionArguments()
		}
		s.Functions = append(s.Functions, f)
	}
	s.Cascade = p.cascade()
	return s
}
