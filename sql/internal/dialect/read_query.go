package dialect

import (
	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
)

// query reads a SELECT or a set operation.
func (rd *reader) query(node tidb.Node) *ast.Query {
	if s, ok := node.(*tidb.SelectStmt); ok {
		body, _ := rd.term(s)
		return rd.withClauses(body, s.With, s.OrderBy, s.Limit)
	}
	s := node.(*tidb.SetOprStmt)
	return rd.withClauses(rd.setOperations(s.SelectList.Selects), s.With, s.OrderBy, s.Limit)
}

// withClauses makes a query of body. As in PostgreSQL, clauses outside parentheses join those inside:
// (SELECT … LIMIT 1) ORDER BY a sorts first.
func (rd *reader) withClauses(body ast.QueryBody, with *tidb.WithClause, order *tidb.OrderByClause, count *tidb.Limit) *ast.Query {
	q, ok := body.(*ast.Query)
	if !ok {
		q = &ast.Query{Pos: startOf(body), Body: body}
	}
	if with := rd.with(with); with != nil {
		rd.refuseSecond(q.With != nil, "WITH", with.Pos)
		q.With, q.Pos = with, with.Pos
	}
	if items := rd.orderBy(order); items != nil {
		rd.refuseSecond(q.OrderBy != nil, "ORDER BY", items[0].Expr.Position())
		q.OrderBy = items
	}
	if count != nil {
		l, _ := rd.marker(count.Count)
		rd.setLimit(q, l.(*limit))
	}
	return q
}

func startOf(body ast.QueryBody) int {
	if op, ok := body.(*ast.SetOp); ok {
		return startOf(op.Left)
	}
	return body.Position()
}

func (rd *reader) setLimit(q *ast.Query, l *limit) {
	if l.count != nil {
		rd.refuseSecond(q.Limit != nil, "LIMIT", l.count.Position())
		q.Limit, q.WithTies = l.count, l.tiesPos != 0
	}
	if l.offset != nil {
		rd.refuseSecond(q.Offset != nil, "OFFSET", l.offset.Position())
		q.Offset = l.offset
	}
	if l.tiesPos != 0 && q.OrderBy == nil {
		rd.cursor.Fail(sql.Errorf(sql.SyntaxError, "WITH TIES cannot be specified without ORDER BY clause").At(l.tiesPos))
	}
}

func (rd *reader) refuseSecond(hasFirst bool, clause string, pos int) {
	if hasFirst {
		rd.cursor.Fail(sql.Errorf(sql.SyntaxError, "multiple %s clauses not allowed", clause).At(pos))
	}
}

func (rd *reader) with(clause *tidb.WithClause) *ast.With {
	if clause == nil {
		return nil
	}
	var with *ast.With
	for _, cte := range clause.CTEs {
		entry := rd.named(cte.Name).(withEntry)
		entry.cte.Query = rd.query(cte.Query.Query)
		with = entry.with
		with.CTEs = append(with.CTEs, entry.cte)
	}
	with.Recursive = clause.IsRecursive
	return with
}

var setOpOf = map[tidb.SetOprType]ast.SetOp{
	tidb.Union: {Kind: ast.Union}, tidb.UnionAll: {Kind: ast.Union, All: true},
	tidb.Except: {Kind: ast.Except}, tidb.ExceptAll: {Kind: ast.Except, All: true},
	tidb.Intersect: {Kind: ast.Intersect}, tidb.IntersectAll: {Kind: ast.Intersect, All: true},
}

// setOperations groups TiDB's flat list of terms. INTERSECT binds more tightly than the others.
func (rd *reader) setOperations(terms []tidb.Node) ast.QueryBody {
	tree, _ := rd.term(terms[0].(*tidb.SelectStmt))
	last := &tree // the operand that an INTERSECT would take
	for _, node := range terms[1:] {
		s := node.(*tidb.SelectStmt)
		op := setOpOf[*s.AfterSetOperator]
		op.Right, op.Pos = rd.term(s)
		if op.Kind == ast.Intersect {
			op.Left, *last = *last, &op
		} else {
			op.Left, tree, last = tree, &op, &op.Right
		}
	}
	return tree
}

// term reads an operand of a set operation, and returns the position of the operator before it too.
func (rd *reader) term(s *tidb.SelectStmt) (body ast.QueryBody, operatorPos int) {
	var value any
	switch s.Kind {
	case tidb.SelectStmtKindTable:
		value = rd.tableMarker(s.From)
	case tidb.SelectStmtKindValues:
		value, _ = rd.marker(s.Lists[0].Values[0])
	default:
		value, _ = rd.marker(s.Fields.Fields[0].Expr)
	}
	t := value.(*term)
	switch q := t.inner; {
	case q != nil && q.With == nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil:
		t.body = q.Body
	case q != nil:
		t.body = q
	case s.Kind == tidb.SelectStmtKindValues:
		values := t.body.(*ast.Values)
		values.Rows = make([][]ast.Expr, len(s.Lists)-1)
		for i, row := range s.Lists[1:] {
			values.Rows[i] = rd.exprs(row.Values)
		}
	case s.Kind == tidb.SelectStmtKindSelect:
		rd.fillSelect(t.body.(*ast.Select), s)
	}
	return t.body, t.operatorPos
}

func (rd *reader) fillSelect(out *ast.Select, s *tidb.SelectStmt) {
	out.Distinct = s.Distinct
	out.Items = rd.selectItems(s.Fields.Fields[1:])
	out.From = rd.from(s.From.TableRefs)
	out.Where = rd.expr(s.Where)
	if s.GroupBy != nil {
		out.GroupBy = rd.keys(s.GroupBy.Items)
	}
	if s.Having != nil {
		out.Having = rd.expr(s.Having.Expr)
	}
	for i := range s.WindowSpecs {
		spec := &s.WindowSpecs[i]
		out.Windows = append(out.Windows, ast.NamedWindow{Name: rd.ident(spec.Name), Window: rd.window(spec)})
	}
}

func (rd *reader) ident(name tidb.CIStr) ast.Ident { return rd.named(name).(ast.Ident) }

func (rd *reader) selectItems(fields []*tidb.SelectField) []ast.SelectItem {
	var items []ast.SelectItem
	for _, field := range fields {
		item := ast.SelectItem{Expr: rd.expr(field.Expr)}
		if field.AsName.O != "" {
			item.Alias = rd.ident(field.AsName)
		}
		items = append(items, item)
	}
	return items
}

// tableMarker returns the marker of a clause that names one table.
func (rd *reader) tableMarker(clause *tidb.TableRefsClause) any {
	return rd.named(clause.TableRefs.Left.(*tidb.TableSource).Source.(*tidb.TableName).Name)
}

// from reads the items of FROM. To TiDB a comma is a join with no ON, and a lone table a join with no right side.
func (rd *reader) from(node tidb.ResultSetNode) []ast.TableExpr {
	if join, ok := node.(*tidb.Join); ok && join.On == nil {
		items := rd.from(join.Left)
		if join.Right == nil {
			return items
		}
		return append(items, rd.table(join.Right))
	}
	if table := rd.table(node); table != nil {
		return []ast.TableExpr{table}
	}
	return nil
}

// table returns nil for the stand-in of a SELECT with no FROM.
func (rd *reader) table(node tidb.ResultSetNode) ast.TableExpr {
	if join, ok := node.(*tidb.Join); ok {
		return rd.join(join)
	}
	source := node.(*tidb.TableSource)
	if name, ok := source.Source.(*tidb.TableName); ok {
		table, _ := rd.named(name.Name).(ast.TableExpr)
		return table
	}
	derived := rd.named(source.AsName).(*ast.DerivedTable)
	derived.Query = rd.query(source.Source)
	return derived
}

// TiDB calls an inner join a cross join.
var joinKindOf = map[tidb.JoinType]ast.JoinKind{
	tidb.CrossJoin: ast.InnerJoin, tidb.LeftJoin: ast.LeftJoin, tidb.RightJoin: ast.RightJoin, tidb.FullJoin: ast.FullJoin,
}

func (rd *reader) join(node *tidb.Join) *ast.Join {
	value, condition := rd.marker(node.On.Expr)
	join := value.(*ast.Join)
	if join.Kind != ast.CrossJoin {
		join.Kind = joinKindOf[node.Tp]
	}
	join.Left, join.Right = rd.table(node.Left), rd.table(node.Right)
	if condition != nil {
		join.On = rd.expr(condition[0])
	}
	return join
}
