package dialect

import (
	"strconv"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

// A reader turns TiDB's trees into ours. Its type assertions hold for whatever a user writes,
// because the rewriter alone decides what stands in each place of a skeleton.
type reader struct {
	cursor  *lexer.Cursor
	markers []any
}

// named returns the value of the marker mN.
func (rd *reader) named(name tidb.CIStr) any { return rd.numbered(name.O[1:]) }

func (rd *reader) numbered(digits string) any {
	n, _ := strconv.Atoi(digits)
	return rd.markers[n]
}

// marker returns the value of the marker that node is or calls, and the arguments. For any other node it returns nil.
func (rd *reader) marker(node tidb.ExprNode) (any, []tidb.ExprNode) {
	switch n := node.(type) {
	case *tidb.ColumnNameExpr:
		return rd.named(n.Name.Name), nil
	case *tidb.FuncCallExpr:
		return rd.named(n.FnName), n.Args
	case *number:
		return rd.numbered(n.GetString()), nil
	}
	return nil, nil
}

func (rd *reader) exprs(nodes []tidb.ExprNode) []ast.Expr {
	if len(nodes) == 0 {
		return nil
	}
	first, _ := rd.marker(nodes[0])
	if constants, ok := first.([]ast.Expr); ok {
		return constants
	}
	exprs := make([]ast.Expr, len(nodes))
	for i, node := range nodes {
		exprs[i] = rd.expr(node)
	}
	return exprs
}

// expr returns nil for a nil node.
func (rd *reader) expr(node tidb.ExprNode) ast.Expr {
	switch n := node.(type) {
	case nil:
		return nil
	case *tidb.ParenthesesExpr:
		return rd.expr(n.Expr)
	case *tidb.RowExpr:
		chain := make([]element, len(n.Values))
		for i, value := range n.Values {
			chain[i] = rd.element(value)
		}
		return group(rd.cursor, chain)
	}
	return rd.element(node).operand
}

func (rd *reader) element(node tidb.ExprNode) element {
	value, args := rd.marker(node)
	switch m := value.(type) {
	case *link:
		rd.fill(m.node, args)
		return element{link: m}
	case *call:
		return element{operand: rd.call(m, args)}
	case parenthesized:
		fields := rd.exprs(args)
		if len(fields) == 1 {
			return element{operand: fields[0]}
		}
		return element{operand: &ast.Row{Pos: m.pos, Fields: fields}}
	}
	operand := value.(ast.Expr)
	rd.fill(operand, args)
	return element{operand: operand}
}

// fill gives node the parts that were the arguments of its marker.
func (rd *reader) fill(node ast.Expr, args []tidb.ExprNode) {
	if len(args) == 0 {
		return
	}
	if subquery, ok := args[0].(*tidb.SubqueryExpr); ok {
		fillQuery(node, rd.query(subquery.Query))
		return
	}
	switch n := node.(type) {
	case *ast.Case:
		c := args[0].(*tidb.CaseExpr)
		n.Operand = rd.expr(c.Value)
		for _, when := range c.WhenClauses {
			n.Whens = append(n.Whens, ast.When{Condition: rd.expr(when.Expr), Result: rd.expr(when.Result)})
		}
		n.Else = rd.expr(c.ElseClause)
	case *ast.Cast:
		n.Operand = rd.expr(args[0])
	case *ast.Between:
		n.Low = rd.expr(args[0])
	case *ast.Quantified:
		n.Array = rd.expr(args[0])
	case *ast.NamedArg:
		n.Value = rd.expr(args[0])
	case *ast.In:
		n.List = rd.exprs(args)
	case *ast.Array:
		n.Elements = rd.exprs(args)
	case *ast.Row:
		n.Fields = rd.exprs(args)
	case *ast.GroupingSet:
		n.Items = rd.exprs(args)
	}
}

func fillQuery(node ast.Expr, query *ast.Query) {
	switch n := node.(type) {
	case *ast.Subquery:
		n.Query = query
	case *ast.Exists:
		n.Query = query
	case *ast.Array:
		n.Query = query
	case *ast.In:
		n.Query = query
	case *ast.Quantified:
		n.Query = query
	}
}

func (rd *reader) call(c *call, args []tidb.ExprNode) *ast.Call {
	node := c.node
	for _, arg := range args {
		if over, ok := arg.(*tidb.WindowFuncExpr); ok {
			node.Over = rd.window(&over.Spec)
			continue
		}
		switch value, inner := rd.marker(arg); value.(type) {
		case *ast.OrderItem:
			node.OrderBy = append(node.OrderBy, rd.orderItem(arg))
		case filter:
			node.Filter = rd.expr(inner[0])
		default:
			node.Args = append(node.Args, rd.expr(arg))
		}
	}
	if i := c.swap; i > 0 {
		node.Args[i-1], node.Args[i] = node.Args[i], node.Args[i-1]
	}
	return node
}

func (rd *reader) orderItem(node tidb.ExprNode) ast.OrderItem {
	value, args := rd.marker(node)
	item := *value.(*ast.OrderItem)
	item.Expr = rd.expr(args[0])
	return item
}

func (rd *reader) orderBy(clause *tidb.OrderByClause) []ast.OrderItem {
	if clause == nil {
		return nil
	}
	items := make([]ast.OrderItem, len(clause.Items))
	for i, item := range clause.Items {
		items[i] = rd.orderItem(item.Expr)
	}
	return items
}

func (rd *reader) keys(items []*tidb.ByItem) []ast.Expr {
	keys := make([]ast.Expr, len(items))
	for i, item := range items {
		keys[i] = rd.expr(item.Expr)
	}
	return keys
}

var frameUnitOf = map[tidb.FrameType]ast.FrameUnit{tidb.Rows: ast.Rows, tidb.Ranges: ast.Range, tidb.Groups: ast.Groups}

func (rd *reader) window(spec *tidb.WindowSpec) *ast.Window {
	window := rd.named(spec.Ref).(*ast.Window)
	if spec.PartitionBy != nil {
		window.PartitionBy = rd.keys(spec.PartitionBy.Items)
	}
	window.OrderBy = rd.orderBy(spec.OrderBy)
	if frame := window.Frame; frame != nil {
		frame.Unit = frameUnitOf[spec.Frame.Type]
		frame.Start, frame.End = rd.bound(&spec.Frame.Extent.Start), rd.bound(&spec.Frame.Extent.End)
		if problem := frameProblem(frame.Start.Kind, frame.End.Kind); problem != "" {
			rd.cursor.Fail(sql.Errorf(sql.WindowingError, "%s", problem).At(frame.Pos))
		}
	}
	return window
}

func (rd *reader) bound(b *tidb.FrameBound) ast.Bound {
	switch {
	case b.Type == tidb.CurrentRow:
		return ast.Bound{Kind: ast.CurrentRow}
	case b.UnBounded && b.Type == tidb.Preceding:
		return ast.Bound{Kind: ast.UnboundedPreceding}
	case b.UnBounded:
		return ast.Bound{Kind: ast.UnboundedFollowing}
	}
	offset, _ := rd.marker(b.Expr)
	bound := ast.Bound{Kind: ast.Following, Offset: *offset.(*ast.Expr)}
	if b.Type == tidb.Preceding {
		bound.Kind = ast.Preceding
	}
	return bound
}

func frameProblem(start, end ast.BoundKind) string {
	switch {
	case start == ast.UnboundedFollowing:
		return "frame start cannot be UNBOUNDED FOLLOWING"
	case end == ast.UnboundedPreceding:
		return "frame end cannot be UNBOUNDED PRECEDING"
	case start > end && start == ast.CurrentRow:
		return "frame starting from current row cannot have preceding rows"
	case start > end:
		return "frame starting from following row cannot have preceding rows"
	}
	return ""
}
