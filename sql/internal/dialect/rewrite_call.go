package dialect

import (
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

var (
	// niladic functions are called with no parentheses, and those that are clocks may have a precision.
	niladic = lexer.Words("current_date current_user current_role session_user user current_catalog current_schema")
	clocks  = lexer.Words("current_timestamp current_time localtimestamp localtime")
	// refusedForms look like calls, but have a grammar of their own.
	refusedForms = lexer.Words(`treat normalize xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlparse xmlpi
		xmlroot xmlserialize xmltable`)
	trimSides = map[string]string{"both": "btrim", "leading": "ltrim", "trailing": "rtrim"}
)

// A call is the marker for a call. Its arguments in the skeleton are the real ones, then any items of ORDER BY,
// a filter and a window.
type call struct {
	node *ast.Call
	// swap, if not 0, is an argument that was written before the one that it follows.
	swap int
}

// filter is the marker for FILTER (WHERE …).
type filter struct{}

func namedCall(pos int, name string) *ast.Call {
	return &ast.Call{Pos: pos, Name: ast.Name{Pos: pos, Name: name}}
}

// niladicCall rewrites CURRENT_TIMESTAMP or one of its kin, if that is next.
func (r *rewriter) niladicCall() bool {
	r.RefuseAt("COLLATION FOR", "collation", "for")
	first := r.Peek()
	if !first.In(niladic) && !first.In(clocks) || r.At("current_schema", "(") {
		return false
	}
	node := namedCall(first.Pos, r.Next().Text)
	if first.In(clocks) && r.Accept("(") {
		precision := r.ExpectKind(lexer.Integer)
		node.Args = []ast.Expr{&ast.Literal{Pos: precision.Pos, Kind: ast.Integer, Text: precision.Text}}
		r.Expect(")")
	}
	r.mark(node)
	return true
}

// atCall reports whether a function's name and a parenthesis are next.
func (r *rewriter) atCall() bool {
	first := r.Peek()
	return r.Ahead(1).Is("(") && first.IsFunctionName() ||
		r.Ahead(1).Is(".") && r.Ahead(3).Is("(") && first.IsName() && r.Ahead(2).IsLabel()
}

func (r *rewriter) call() {
	first := r.Peek()
	if first.In(refusedForms) {
		r.Refuse(strings.ToUpper(first.Text))
	}
	c := &call{node: &ast.Call{Pos: first.Pos, Name: r.FunctionName()}}
	r.apply(c, func() {
		r.Expect("(")
		if first.Kind == lexer.Word && c.node.Name.Schema == "" && r.keywordArguments(c) {
			r.Expect(")")
			return
		}
		ordered := r.arguments(c.node)
		r.Expect(")")
		r.callSuffixes(c.node, ordered)
	})
}

// arguments rewrites the inside of a plain call, and reports whether it has an ORDER BY.
func (r *rewriter) arguments(node *ast.Call) bool {
	if node.Star = r.Accept("*"); node.Star || r.At(")") {
		return false
	}
	node.Distinct = !r.Accept("all") && r.Accept("distinct")
	r.list(func() { r.argument(r.expr) })
	if r.At("to") && (node.Name.Name == "floor" || node.Name.Name == "ceil") {
		refuseWithHint(r.Cursor, "rounding a time with TO", "Write date_trunc('hour', ts).")
	}
	if !r.At("order") {
		return false
	}
	r.aggregateOrder()
	return true
}

// argument rewrites an argument, which may have a name.
func (r *rewriter) argument(value func()) {
	r.RefuseAt("VARIADIC", "variadic")
	if !r.Peek().IsLabel() || !r.Ahead(1).Is("=>") && !r.Ahead(1).Is(":=") {
		value()
		return
	}
	name := r.Label()
	r.Next()
	r.apply(&ast.NamedArg{Pos: name.Pos, Name: name.Name}, value)
}

func (r *rewriter) aggregateOrder() {
	r.Expect("order", "by")
	r.separate()
	r.list(r.orderItem)
}

func (r *rewriter) callSuffixes(node *ast.Call, ordered bool) {
	if pos := r.Pos(); r.Accept("within") {
		if ordered {
			r.Fail(sql.Errorf(sql.SyntaxError, "cannot use multiple ORDER BY clauses with WITHIN GROUP").At(pos))
		}
		if node.Distinct {
			r.Fail(sql.Errorf(sql.SyntaxError, "cannot use DISTINCT with WITHIN GROUP").At(pos))
		}
		node.WithinGroup = true
		r.Expect("group")
		r.inParentheses(r.aggregateOrder)
	}
	if r.Accept("filter") {
		r.Expect("(", "where")
		r.separate()
		r.apply(filter{}, r.expr)
		r.Expect(")")
	}
	r.RefuseAt("IGNORE NULLS", "ignore", "nulls")
	r.RefuseAt("RESPECT NULLS", "respect", "nulls")
	if r.Accept("over") {
		r.separate()
		r.over()
	}
}

// keywordArguments rewrites the inside of a call whose arguments keywords can separate, if c is one.
func (r *rewriter) keywordArguments(c *call) bool {
	switch c.node.Name.Name {
	case "extract":
		if next := r.Peek(); !next.IsName() && next.Kind != lexer.String {
			r.Unexpected()
		}
		field := r.Next()
		r.mark(&ast.Literal{Pos: field.Pos, Kind: ast.String, Text: strings.ToLower(field.Text)})
		r.requireArgument("from")
	case "position":
		c.swap = 1
		r.chain(symbolOperators)
		r.Expect("in")
		r.separate()
		r.chain(symbolOperators)
	case "substring":
		r.substring(c)
	case "overlay":
		r.expr()
		if r.acceptArgument("placing") {
			r.requireArgument("from")
			r.acceptArgument("for")
		} else {
			r.moreArguments()
		}
	case "trim":
		r.trim(c)
	default:
		return false
	}
	return true
}

// acceptArgument rewrites the argument after separator, if that is next.
func (r *rewriter) acceptArgument(separator string) bool {
	if !r.Accept(separator) {
		return false
	}
	r.separate()
	r.expr()
	return true
}

func (r *rewriter) requireArgument(separator string) {
	if !r.acceptArgument(separator) {
		r.Unexpected()
	}
}

func (r *rewriter) moreArguments() {
	if r.pass(",") {
		r.list(r.expr)
	}
}

func (r *rewriter) substring(c *call) {
	r.expr()
	switch pos := r.Pos(); {
	case r.acceptArgument("from"):
		r.acceptArgument("for")
	case r.acceptArgument("for"):
		c.swap = 2
		if !r.acceptArgument("from") {
			r.separate()
			r.mark(&ast.Literal{Pos: pos, Kind: ast.Integer, Text: "1"})
		}
	case r.acceptArgument("similar"):
		r.requireArgument("escape")
	default:
		r.moreArguments()
	}
}

func (r *rewriter) trim(c *call) {
	c.node.Name.Name = "btrim"
	if next := r.Peek(); next.Kind == lexer.Word && trimSides[next.Text] != "" {
		c.node.Name.Name = trimSides[r.Next().Text]
	}
	leadingFrom := r.Accept("from")
	r.expr()
	if !leadingFrom && r.acceptArgument("from") {
		c.swap = 1
	} else {
		r.moreArguments()
	}
}
