package parser

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/statement"
)

// The printer writes a tree as SQL with every grouping in parentheses, which both people and PostgreSQL can read.

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func joined[T any](items []T, separator string, show func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = show(item)
	}
	return strings.Join(texts, separator)
}

func listed[T any](lead string, items []T, show func(T) string) string {
	return when(len(items) > 0, lead+joined(items, ", ", show))
}

func optional(lead string, e ast.Expr) string {
	if e == nil {
		return ""
	}
	return lead + showExpr(e)
}

func showString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func showWord(name string) string {
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func showIdent(i ast.Ident) string { return showWord(i.Name) }
func showIdents(list []ast.Ident) string {
	return listed(" (", list, showIdent) + when(len(list) > 0, ")")
}
func showAs(i ast.Ident) string        { return when(i.Name != "", " AS "+showIdent(i)) }
func showExprs(list []ast.Expr) string { return joined(list, ", ", showExpr) }
func showName(n ast.Name) string {
	return when(n.Schema != "", showWord(n.Schema)+".") + showWord(n.Name)
}

func showType(t ast.Type) string {
	return when(t.Schema != "", t.Schema+".") + when(t.Quoted, `"`) + t.Name + when(t.Quoted, `"`) + when(t.Fields != "", " "+t.Fields) +
		listed("(", t.Modifiers, strconv.Itoa) + when(t.Modifiers != nil, ")") + showMembers(t.Members) + strings.Repeat("[]", t.ArrayDims)
}

func showMembers(members []ast.Member) string {
	member := func(m ast.Member) string { return when(m.Name.Name != "", showIdent(m.Name)+" ") + showType(m.Type) }
	return when(members != nil, "("+joined(members, ", ", member)+")")
}

func showLiteral(l *ast.Literal) string {
	switch {
	case l.Kind == ast.Null:
		return "NULL"
	case l.Kind == ast.String:
		return showString(l.Text)
	case l.Text[0] == '-':
		return "(" + l.Text + ")"
	}
	return l.Text
}

func showExpr(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Literal:
		return showLiteral(e)
	case *ast.Param:
		return fmt.Sprint("$", e.Number)
	case *ast.ColumnRef:
		return joined(e.Parts, ".", showWord)
	case *ast.Star:
		return joined(e.Table, ".", showWord) + when(e.Table != nil, ".") + "*"
	case *ast.Default:
		return "DEFAULT"
	case *ast.Subquery:
		return showBody(e.Query)
	case *ast.Exists:
		return "EXISTS " + showBody(e.Query)
	case *ast.Case:
		arm := func(w ast.When) string { return optional(" WHEN ", w.Condition) + optional(" THEN ", w.Result) }
		return "CASE" + optional(" ", e.Operand) + joined(e.Whens, "", arm) + optional(" ELSE ", e.Else) + " END"
	case *ast.Cast:
		return when(e.Try, "TRY_") + "CAST(" + showExpr(e.Operand) + " AS " + showType(e.Type) + ")"
	case *ast.Call:
		return showCall(e)
	case *ast.NamedArg:
		return e.Name + " => " + showExpr(e.Value)
	case *ast.Array:
		if e.Query != nil {
			return "ARRAY" + showBody(e.Query)
		}
		return "ARRAY[" + showExprs(e.Elements) + "]"
	case *ast.Row:
		return "ROW(" + showExprs(e.Fields) + ")"
	case *ast.Subscript:
		return "(" + showExpr(e.Operand) + ")[" + optional("", e.Index) + when(e.Slice, ":") + optional("", e.Upper) + "]"
	case *ast.Field:
		return "(" + showExpr(e.Operand) + ")." + e.Name + when(e.Name == "", "*")
	case *ast.GroupingSet:
		return string(e.Kind) + " (" + showExprs(e.Items) + ")"
	case *ast.TableArg:
		return "TABLE " + showTable(e.Table) + listed(" PARTITION BY (", e.PartitionBy, showExpr) + when(e.PartitionBy != nil, ")")
	case *ast.Descriptor:
		return "DESCRIPTOR" + showIdents(e.Columns)
	}
	return "(" + showOperator(e) + ")"
}

func showOperator(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Unary:
		return e.Op + " " + showExpr(e.Operand)
	case *ast.Binary:
		return showExpr(e.Left) + " " + e.Op + " " + showExpr(e.Right)
	case *ast.And:
		return joined(e.Operands, " AND ", showExpr)
	case *ast.Or:
		return joined(e.Operands, " OR ", showExpr)
	case *ast.Not:
		return "NOT " + showExpr(e.Operand)
	case *ast.Is:
		return showExpr(e.Operand) + " IS " + when(e.Not, "NOT ") + string(e.Test)
	case *ast.IsDistinct:
		return showExpr(e.Left) + " IS " + when(e.Not, "NOT ") + "DISTINCT FROM " + showExpr(e.Right)
	case *ast.Between:
		return showExpr(e.Operand) + when(e.Not, " NOT") + " BETWEEN " + when(e.Symmetric, "SYMMETRIC ") + showExpr(e.Low) + " AND " + showExpr(e.High)
	case *ast.Like:
		return showExpr(e.Operand) + when(e.Not, " NOT") + " " + string(e.Kind) + " " + showExpr(e.Pattern) + optional(" ESCAPE ", e.Escape)
	case *ast.In:
		return showExpr(e.Operand) + when(e.Not, " NOT") + " IN " + showSet(e.Query, e.List...)
	case *ast.Quantified:
		return showExpr(e.Left) + " " + e.Op + when(e.All, " ALL ") + when(!e.All, " ANY ") + showSet(e.Query, e.Array)
	case *ast.Collate:
		return showExpr(e.Operand) + " COLLATE " + showName(e.Collation)
	}
	panic(fmt.Sprintf("no such expression: %T", e))
}

func showSet(q *ast.Query, list ...ast.Expr) string {
	if q != nil {
		return showBody(q)
	}
	return "(" + showExprs(list) + ")"
}

func showCall(c *ast.Call) string {
	text := showName(c.Name) + "(" + when(c.Distinct, "DISTINCT ") + when(c.Star, "*") + showExprs(c.Args)
	text += when(c.WithinGroup, ") WITHIN GROUP (") + listed(when(!c.WithinGroup, " ")+"ORDER BY ", c.OrderBy, showOrder) + ")"
	text += optional(" FILTER (WHERE ", c.Filter) + when(c.Filter != nil, ")")
	if c.Over != nil {
		text += " OVER " + showWindow(c.Over)
	}
	return text
}

func showOrder(o ast.OrderItem) string {
	return showExpr(o.Expr) + when(o.Descending, " DESC") +
		when(o.NullsFirst && !o.Descending, " NULLS FIRST") + when(!o.NullsFirst && o.Descending, " NULLS LAST")
}

func showWindow(w *ast.Window) string {
	if w.Bare {
		return showIdent(w.Base)
	}
	text := showIdent(w.Base) + listed(" PARTITION BY ", w.PartitionBy, showExpr) + listed(" ORDER BY ", w.OrderBy, showOrder)
	if f := w.Frame; f != nil {
		text += " " + string(f.Unit) + " BETWEEN" + showBound(f.Start) + " AND" + showBound(f.End)
	}
	return "(" + strings.TrimSpace(text) + ")"
}

func showBound(b ast.Bound) string {
	kinds := []string{" UNBOUNDED PRECEDING", " PRECEDING", " CURRENT ROW", " FOLLOWING", " UNBOUNDED FOLLOWING"}
	return optional(" ", b.Offset) + kinds[b.Kind]
}

func showWith(w *ast.With) string {
	if w == nil {
		return ""
	}
	cte := func(c ast.CTE) string { return showIdent(c.Name) + showIdents(c.Columns) + " AS " + showBody(c.Query) }
	return listed("WITH "+when(w.Recursive, "RECURSIVE "), w.CTEs, cte) + " "
}

func showQuery(q *ast.Query) string {
	text := showWith(q.With) + showBody(q.Body) + listed(" ORDER BY ", q.OrderBy, showOrder)
	if q.WithTies {
		return text + optional(" FETCH FIRST ", q.Limit) + " ROWS WITH TIES" + optional(" OFFSET ", q.Offset)
	}
	return text + optional(" LIMIT ", q.Limit) + optional(" OFFSET ", q.Offset)
}

func showItem(i ast.SelectItem) string { return showExpr(i.Expr) + showAs(i.Alias) }

func showBody(body ast.QueryBody) string {
	switch b := body.(type) {
	case *ast.Query:
		return "(" + showQuery(b) + ")"
	case *ast.SetOp:
		return "(" + showBody(b.Left) + " " + string(b.Kind) + when(b.All, " ALL") + " " + showBody(b.Right) + ")"
	case *ast.Values:
		return listed("VALUES ", b.Rows, func(row []ast.Expr) string { return "(" + showExprs(row) + ")" })
	}
	s := body.(*ast.Select)
	window := func(w ast.NamedWindow) string { return showIdent(w.Name) + " AS " + showWindow(w.Window) }
	return "SELECT" + when(s.Distinct, " DISTINCT") + listed(" ON (", s.DistinctOn, showExpr) + when(s.DistinctOn != nil, ")") +
		listed(" ", s.Items, showItem) + listed(" FROM ", s.From, showTable) + optional(" WHERE ", s.Where) +
		listed(" GROUP BY ", s.GroupBy, showExpr) + optional(" HAVING ", s.Having) + listed(" WINDOW ", s.Windows, window)
}

func showAlias(a ast.Alias) string { return showAs(ast.Ident{Name: a.Name}) + showIdents(a.Columns) }

func showTable(table ast.TableExpr) string {
	switch t := table.(type) {
	case *ast.TableName:
		return showName(t.Name) + optional(" FOR SYSTEM_TIME AS OF ", t.AsOf) + showAlias(t.Alias)
	case *ast.DerivedTable:
		return when(t.Lateral, "LATERAL ") + showBody(t.Query) + showAlias(t.Alias)
	case *ast.TableFunction:
		return when(t.Lateral, "LATERAL ") + showName(t.Name) + "(" + showExprs(t.Args) + ")" +
			when(t.WithOrdinality, " WITH ORDINALITY") + showAlias(t.Alias)
	}
	j := table.(*ast.Join)
	return "(" + showTable(j.Left) + when(j.Natural, " NATURAL") + " " + string(j.Kind) + " JOIN " + showTable(j.Right) +
		optional(" ON ", j.On) + when(j.Using != nil, " USING") + showIdents(j.Using) + ")" + showAlias(j.Alias)
}

func showAssignment(a ast.Assignment) string { return showIdent(a.Column) + " = " + showExpr(a.Value) }

func showOptions(lead string, options []statement.Option) string {
	option := func(o statement.Option) string {
		return showWord(o.Key) + " = " + showString(strings.ReplaceAll(o.Value, statement.NameSeparator, ","))
	}
	return listed(lead+" (", options, option) + when(options != nil, ")")
}

func showInsert(s *ast.Insert) string {
	text := showWith(s.With) + "INSERT INTO " + showName(s.Table) + showAs(s.Alias) + showIdents(s.Columns)
	if s.Query == nil {
		text += " DEFAULT VALUES"
	} else {
		text += " " + showQuery(s.Query)
	}
	if c := s.OnConflict; c != nil {
		text += " ON CONFLICT" + showIdents(c.Columns) + when(c.Set == nil, " DO NOTHING") +
			listed(" DO UPDATE SET ", c.Set, showAssignment) + optional(" WHERE ", c.Where)
	}
	return text + listed(" RETURNING ", s.Returning, showItem)
}

func showColumn(c ast.ColumnDef) string {
	text := showIdent(c.Name) + optional(" AS ", c.Computed)
	if c.Type != nil {
		text += " " + showType(*c.Type)
	}
	return text + when(c.Metadata != "", " METADATA FROM "+c.Metadata) + when(c.Virtual, " VIRTUAL") + when(c.NotNull, " NOT NULL") + optional(" DEFAULT ", c.Default) + when(c.ExprText != "", " /* "+c.ExprText+" */")
}

func showCreateTable(s *ast.CreateTable) string {
	elements := joined(s.Columns, ", ", showColumn)
	if k := s.PrimaryKey; k != nil {
		elements += ", PRIMARY KEY" + showIdents(k.Columns) + when(k.NotEnforced, " NOT ENFORCED")
	}
	if w := s.Watermark; w != nil {
		elements += ", WATERMARK FOR " + showIdent(w.Column) + " AS " + showExpr(w.Expr) + " /* " + w.ExprText + " */"
	}
	return "CREATE TABLE " + when(s.IfNotExists, "IF NOT EXISTS ") + showName(s.Name) +
		when(s.Columns != nil, " ("+elements+")") + when(s.PartitionedBy != nil, " PARTITIONED BY"+showIdents(s.PartitionedBy)) +
		showOptions(" WITH", s.Options)
}

func ifSet[T any](lead string, value *T, show func(T) string) string {
	if value == nil {
		return ""
	}
	return lead + show(*value)
}

func showStatement(tree ast.Statement) string {
	switch s := tree.(type) {
	case *ast.QueryStatement:
		return showQuery(s.Query)
	case *ast.Insert:
		return showInsert(s)
	case *ast.Update:
		return showWith(s.With) + "UPDATE " + showName(s.Table) + showAs(s.Alias) + listed(" SET ", s.Set, showAssignment) +
			optional(" WHERE ", s.Where) + listed(" RETURNING ", s.Returning, showItem)
	case *ast.Delete:
		return showWith(s.With) + "DELETE FROM " + showName(s.Table) + showAs(s.Alias) +
			optional(" WHERE ", s.Where) + listed(" RETURNING ", s.Returning, showItem)
	case *ast.CopyFrom:
		return "COPY " + showName(s.Table) + showIdents(s.Columns) + " FROM STDIN" + showOptions("", s.Options)
	case *ast.CopyTo:
		if s.Query != nil {
			return "COPY (" + showQuery(s.Query) + ") TO STDOUT" + showOptions("", s.Options)
		}
		return "COPY " + showName(s.Table) + showIdents(s.Columns) + " TO STDOUT" + showOptions("", s.Options)
	case *ast.CreateTable:
		return showCreateTable(s)
	case *ast.AlterTable:
		return "ALTER TABLE " + showName(s.Name) + showOptions(" SET", s.Options)
	case *ast.CreateQuery:
		return "CREATE " + when(s.OrReplace, "OR REPLACE ") + string(s.Kind) + when(s.IfNotExists, " IF NOT EXISTS") + " " +
			showName(s.Name) + ifSet(" INTO ", s.Into, showName) + showOptions(" WITH", s.Options) + " AS " + showQuery(s.Query)
	case *ast.CreateView:
		return "CREATE " + when(s.OrReplace, "OR REPLACE ") + "VIEW " + when(s.IfNotExists, "IF NOT EXISTS ") + showName(s.Name) +
			showIdents(s.Columns) + " AS " + showQuery(s.Query)
	case *ast.CreateFunction:
		return "CREATE " + when(s.OrReplace, "OR REPLACE ") + "FUNCTION " + showName(s.Name) + showMembers(s.Args) +
			" RETURNS " + showType(s.Returns) + when(s.Strict, " STRICT") + optional(" RETURN ", s.Body)
	case *ast.DropFunction:
		signature := func(f ast.Signature) string { return showName(f.Name) + showMembers(f.Args) }
		return "DROP FUNCTION" + when(s.IfExists, " IF EXISTS") + listed(" ", s.Functions, signature) + when(s.Cascade, " CASCADE")
	case *ast.AlterQuery:
		return "ALTER STREAMING QUERY " + showName(s.Name) + " " + string(s.Action) +
			listed(" ", s.Options, func(o statement.Option) string { return o.Key + "=" + o.Value }) + when(s.URL != "", " TO "+s.URL)
	case *ast.Backup:
		return "BACKUP TO " + s.URL
	case *ast.Drop:
		return "DROP " + string(s.Kind) + when(s.IfExists, " IF EXISTS") + listed(" ", s.Names, showName) + when(s.Cascade, " CASCADE")
	case *ast.Transaction:
		return string(s.Action) + when(s.Savepoint != "", " "+showWord(s.Savepoint)) + when(s.Chain, " AND CHAIN") + showOptions("", s.Modes)
	case *ast.AddColumns:
		added := func(c ast.AddedColumn) string { return "ADD " + when(c.IfNotExists, "IF NOT EXISTS ") + c.Text }
		return "ALTER TABLE " + showName(s.Table) + listed(" ", s.Columns, added)
	case *ast.Truncate:
		return "TRUNCATE" + listed(" ", s.Tables, showName)
	case *ast.Subscribe:
		return "SUBSCRIBE " + showName(s.Table) + optional(" AFTER ", s.After) + showOptions(" WITH", s.Options)
	case *ast.CopySubscription:
		return "COPY (" + showStatement(s.Subscribe) + ") TO STDOUT" + showOptions("", s.Options)
	case *ast.Declare:
		return "DECLARE " + showIdent(s.Name) + " CURSOR" + when(s.Hold, " WITH HOLD") + " FOR " + showStatement(s.For)
	case *ast.Fetch:
		return fmt.Sprintf("%s %s %d FROM %s", when(s.Move, "MOVE")+when(!s.Move, "FETCH"), s.Direction, s.Count, showIdent(s.Cursor)) +
			showOptions(" WITH", s.Options)
	case *ast.Close:
		return "CLOSE" + when(s.Cursor == nil, " ALL") + ifSet(" ", s.Cursor, showIdent)
	case *ast.Flush:
		return "FLUSH" + ifSet(" ", s.Query, showName)
	case *ast.Explain:
		return "EXPLAIN " + showStatement(s.Statement)
	case *ast.ExplainQuery:
		return "EXPLAIN STREAMING QUERY " + showName(s.Name)
	case *ast.ShowObjects:
		return "SHOW every " + string(s.Kind)
	case *ast.ShowCreate:
		return "SHOW CREATE " + string(s.Kind) + " " + showName(s.Name)
	case *ast.Prepare:
		return "PREPARE " + showIdent(s.Name) + " (" + joined(s.Types, ", ", showType) + ") AS " + showStatement(s.Statement)
	case *ast.Execute:
		return "EXECUTE " + showIdent(s.Name) + " (" + showExprs(s.Args) + ")"
	case *ast.Discard:
		return s.Tag
	case *ast.ShowSetting:
		return "SHOW " + showIdent(s.Name)
	case *ast.Set:
		return when(s.Value == nil, "RE") + "SET " + showIdent(s.Name) + ifSet(" = ", s.Value, showString)
	}
	name := tree.(*ast.Deallocate).Name
	return "DEALLOCATE" + when(name == nil, " ALL") + ifSet(" ", name, showIdent)
}
