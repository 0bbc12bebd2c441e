package dialect

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

var (
	queryStarts  = lexer.Words("select values table with")
	setOperators = lexer.Words("union intersect except")
	limitStarts  = lexer.Words("limit offset fetch")
	// afterTerm words can follow a query in parentheses inside a larger query.
	afterTerm = lexer.Words("union intersect except order limit offset fetch for")
	// afterItems words can follow a select list, which may be empty.
	afterItems = lexer.Words(`into from where group having window union intersect except
		order limit offset fetch for on returning with`)
	lockStrengths = map[string]string{
		"update": "FOR UPDATE", "share": "FOR SHARE", "no": "FOR NO KEY UPDATE", "key": "FOR KEY SHARE", "read": "FOR READ ONLY",
	}
)

// A term is the marker that leads each SELECT, VALUES or TABLE of a skeleton.
type term struct {
	// body is unfinished for SELECT and VALUES, and complete for TABLE t.
	body ast.QueryBody
	// inner takes the place of body for a query in parentheses.
	inner *ast.Query
	// operatorPos is that of the set operator before the term.
	operatorPos int
}

// A limit is the marker for all of LIMIT, OFFSET and FETCH.
type limit struct {
	count, offset ast.Expr
	// tiesPos is where WITH TIES stands, or 0.
	tiesPos int
}

// atSubquery reports whether the next token is a parenthesis that opens a query. ((SELECT 1) UNION SELECT 2) does,
// but ((SELECT 1) + 2) and ((SELECT 1) a JOIN b ON true) do not.
func (r *rewriter) atSubquery() bool {
	if !r.At("(") || r.Pos() <= r.notQueryUpTo {
		return false
	}
	n := 1
	for ; r.Ahead(n).Is("("); n++ {
		after := r.Ahead(n + int(r.Ahead(n).Span) + 1)
		if r.Ahead(n).Span > 0 && !after.Is(")") && !after.In(afterTerm) {
			r.notQueryUpTo = r.Ahead(n - 1).Pos
			return false
		}
	}
	// VALUES can also name a column, and TABLE( starts a table function.
	first, opens := r.Ahead(n), r.Ahead(n+1).Is("(")
	if first.Is("select") || first.Is("with") || first.Is("values") && opens || first.Is("table") && !opens {
		return true
	}
	r.notQueryUpTo = r.Ahead(n - 1).Pos
	return false
}

// subquery rewrites a query in parentheses.
func (r *rewriter) subquery() {
	r.require("(")
	r.query()
	r.require(")")
}

func (r *rewriter) query() {
	r.nested(func() int {
		r.with()
		if r.Peek().In(writeStarts) {
			r.Refuse("INSERT, UPDATE or DELETE inside a query")
		}
		return r.clauses()
	})
}

// clauses rewrites terms and clauses in whatever order they come, and returns the number of set operators.
func (r *rewriter) clauses() (operators int) {
	operatorPos, sorted := 0, false
	for {
		switch next := r.Peek(); {
		case r.term(operatorPos), r.selectClause():
		case next.In(setOperators) && !sorted: // MySQL would let the term before it keep an ORDER BY.
			operatorPos = next.Pos
			operators++
			r.require(next.Text)
			_ = r.pass("all") || r.Accept("distinct")
		case next.Is("order"):
			sorted = true
			r.require("order", "by")
			r.list(r.orderItem)
		case next.In(limitStarts):
			sorted = true
			r.limit()
		case next.Is("for") && lockStrengths[r.Ahead(1).Text] != "":
			r.Refuse(lockStrengths[r.Ahead(1).Text])
		default:
			return operators
		}
	}
}

func (r *rewriter) with() {
	if !r.At("with") {
		return
	}
	with := &ast.With{Pos: r.Pos()}
	r.require("with")
	r.pass("recursive")
	r.list(func() {
		cte := ast.CTE{Name: r.Ident()}
		if r.At("(") {
			cte.Columns = r.Idents()
		}
		r.mark(withEntry{with, cte})
		r.require("as")
		_ = r.Accept("materialized") || r.Accept("not", "materialized")
		r.subquery()
		r.RefuseAt("SEARCH in a recursive query", "search")
		r.RefuseAt("CYCLE in a recursive query", "cycle")
	})
}

// A withEntry is the marker for the name of a CTE.
type withEntry struct {
	with *ast.With
	cte  ast.CTE
}

// term rewrites an operand of a set operation, if one is next. A SELECT's clauses are left to selectClause.
func (r *rewriter) term(operatorPos int) bool {
	pos := r.Pos()
	switch {
	case r.pass("select"):
		r.selectHead(&ast.Select{Pos: pos}, operatorPos)
	case r.pass("values"):
		r.emit("ROW", "(")
		r.mark(&term{body: &ast.Values{Pos: pos}, operatorPos: operatorPos})
		r.emit(")", ",")
		r.list(func() {
			r.emit("ROW")
			r.require("(")
			r.exprList()
			r.require(")")
		})
	case r.pass("table"):
		name := r.relationName()
		r.mark(&term{operatorPos: operatorPos, body: &ast.Select{
			Pos:   pos,
			Items: []ast.SelectItem{{Expr: &ast.Star{Pos: pos}}},
			From:  []ast.TableExpr{&ast.TableName{Pos: name.Pos, Name: name}},
		}})
	case r.At("("):
		// TiDB drops the WITH of some queries in parentheses, so this one poses as a table.
		t := &term{operatorPos: operatorPos}
		r.emit("TABLE")
		r.mark(t)
		r.inParentheses(func() { r.queryFragment(&t.inner) })
	default:
		return false
	}
	return true
}

func (r *rewriter) selectHead(s *ast.Select, operatorPos int) {
	distinct := !r.Accept("all") && r.pass("distinct")
	if distinct && r.Accept("on") {
		r.inParentheses(func() { r.listFragment(&s.DistinctOn, r.exprList) })
	}
	r.mark(&term{body: s, operatorPos: operatorPos})
	if next := r.Peek(); distinct || next.Kind != lexer.End && !next.Is(")") && !next.In(afterItems) {
		r.emit(",")
		r.list(r.selectItem)
	}
	r.RefuseAt("SELECT INTO", "into")
	if !r.At("from") {
		// Without a FROM, MySQL wants the other clauses in another order.
		r.emit("FROM")
		r.mark(nil)
	}
}

func (r *rewriter) selectItem() {
	if r.At("*") {
		r.mark(&ast.Star{Pos: r.Next().Pos})
		return
	}
	r.expr()
	if r.Accept("as") || r.Peek().IsBareLabel() {
		r.emit("AS")
		r.mark(r.Label())
	}
}

// selectClause rewrites a clause of a SELECT, if one is next.
func (r *rewriter) selectClause() bool {
	switch {
	case r.pass("from"):
		r.from()
	case r.pass("where"), r.pass("having"):
		r.expr()
	case r.pass("group"):
		r.require("by")
		r.RefuseAt("GROUP BY DISTINCT", "distinct")
		r.Accept("all")
		r.list(r.groupItem)
	case r.pass("window"):
		r.list(func() {
			r.mark(r.Ident())
			r.require("as")
			r.window()
		})
	default:
		return false
	}
	return true
}

func (r *rewriter) groupItem() {
	pos := r.Pos()
	set := func(kind ast.GroupingKind, item func()) {
		r.nested(func() int {
			r.apply(&ast.GroupingSet{Pos: pos, Kind: kind}, func() { r.list(item) })
			return 0
		})
		r.Expect(")")
	}
	switch {
	case r.Accept("(", ")"):
		r.mark(&ast.Row{Pos: pos})
	case r.Accept("rollup", "("):
		set(ast.Rollup, r.expr)
	case r.Accept("cube", "("):
		set(ast.Cube, r.expr)
	case r.Accept("grouping", "sets", "("):
		set(ast.GroupingSets, r.groupItem)
	default:
		r.expr()
	}
}

func (r *rewriter) orderItem() {
	item := &ast.OrderItem{}
	r.apply(item, r.expr)
	r.RefuseAt("ORDER BY with USING", "using")
	item.Descending = !r.Accept("asc") && r.Accept("desc")
	item.NullsFirst = r.Accept("nulls", "first") || !r.Accept("nulls", "last") && item.Descending
}

// limit rewrites a count and an offset, in either order.
func (r *rewriter) limit() {
	l := &limit{}
	r.emit("LIMIT")
	r.markNumber(l)
	counted := r.limitCount(l)
	if r.Accept("offset") {
		r.exprFragment(&l.offset, allOperators)
		_ = r.Accept("row") || r.Accept("rows")
		if !counted {
			r.limitCount(l)
		}
	}
}

func (r *rewriter) limitCount(l *limit) bool {
	pos := r.Pos()
	switch {
	case r.Accept("limit", "all"):
		l.count = &ast.Literal{Pos: pos, Kind: ast.Null}
	case r.Accept("limit"):
		r.exprFragment(&l.count, allOperators)
		if r.At(",") {
			r.Fail(sql.Errorf(sql.SyntaxError, "LIMIT #,# syntax is not supported").At(pos).
				WithHint("Write LIMIT count OFFSET start."))
		}
	case r.Accept("fetch"):
		r.fetch(l)
	default:
		return false
	}
	return true
}

func (r *rewriter) fetch(l *limit) {
	if !r.Accept("first") {
		r.Expect("next")
	}
	if r.At("row") || r.At("rows") {
		l.count = &ast.Literal{Pos: r.Pos(), Kind: ast.Integer, Text: "1"}
	} else {
		r.exprFragment(&l.count, symbolOperators)
	}
	if !r.Accept("row") {
		r.Expect("rows")
	}
	if pos := r.Pos(); r.Accept("with", "ties") {
		l.tiesPos = pos
	} else {
		r.Expect("only")
	}
}
