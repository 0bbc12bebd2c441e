package dialect

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

var (
	joinStarts = lexer.Words("join inner left right full cross natural")
	outerSides = lexer.Words("left right full")
)

func (r *rewriter) from() {
	r.nested(func() (items int) {
		r.list(func() { items++; r.joinTree() })
		return items - 1
	})
}

// joinTree rewrites one item of FROM, and returns the join at its root, or nil.
// Every join goes out with an ON, which holds its marker: TiDB rotates the tree under a join that has none.
func (r *rewriter) joinTree() (root *ast.Join) {
	r.nested(func() (joins int) {
		var waiting []*ast.Join // for their ON or USING
		if root = r.tablePrimary(); root != nil && root.Alias.Name != "" {
			root = nil
		}
		for {
			switch {
			case r.Peek().In(joinStarts):
				joins++
				join := r.joinOperator()
				r.tablePrimary()
				if join.Natural || join.Kind == ast.CrossJoin {
					root = join
					r.emit("ON")
					r.mark(join)
				} else {
					waiting = append(waiting, join)
				}
			case len(waiting) > 0:
				root, waiting = waiting[len(waiting)-1], waiting[:len(waiting)-1]
				r.joinCondition(root)
			default:
				return joins
			}
		}
	})
	return root
}

func (r *rewriter) joinOperator() *ast.Join {
	join := &ast.Join{Pos: r.Pos(), Natural: r.Accept("natural")}
	switch next := r.Peek(); {
	case !join.Natural && r.Accept("cross"):
		join.Kind = ast.CrossJoin
	case next.In(outerSides):
		r.require(next.Text)
		r.Accept("outer")
		r.emit("OUTER") // Without it, TiDB takes FULL for an alias.
	default:
		r.Accept("inner")
	}
	r.require("join")
	return join
}

func (r *rewriter) joinCondition(join *ast.Join) {
	if !r.Accept("using") {
		r.require("on")
		r.apply(join, r.expr)
		return
	}
	join.Using = r.Idents()
	r.RefuseAt("an alias for USING", "as")
	r.emit("ON")
	r.mark(join)
}

// tablePrimary rewrites one operand of a join. If that is a join in parentheses, it returns it.
func (r *rewriter) tablePrimary() *ast.Join {
	pos := r.Pos()
	lateral := r.Accept("lateral")
	r.RefuseAt("ROWS FROM", "rows", "from")
	switch {
	case r.atSubquery():
		table := &ast.DerivedTable{Pos: pos, Lateral: lateral}
		r.subquery()
		table.Alias = r.alias()
		r.emit("AS")
		r.mark(table)
	case r.At("table", "(") || r.atCall() || lateral:
		r.tableFunction(lateral)
	case r.pass("("):
		return r.closeJoin(r.joinTree())
	default:
		r.tableName()
	}
	r.RefuseAt("TABLESAMPLE", "tablesample")
	return nil
}

func (r *rewriter) closeJoin(join *ast.Join) *ast.Join {
	if join == nil { // MySQL lets a lone table stand in parentheses.
		r.Unexpected()
		return nil
	}
	r.require(")")
	join.Alias = r.alias()
	return join
}

// relationName reads a table's name. ONLY t and t * mean t, as no table inherits from another.
func (r *rewriter) relationName() ast.Name {
	r.Accept("only")
	name := r.Name()
	r.Accept("*")
	return name
}

func (r *rewriter) tableName() {
	name := r.relationName()
	table := &ast.TableName{Pos: name.Pos, Name: name}
	r.mark(table)
	if r.Accept("for", "system_time") {
		r.Expect("as", "of")
		r.exprFragment(&table.AsOf, allOperators)
	}
	table.Alias = r.alias()
}

func (r *rewriter) alias() ast.Alias {
	if r.At("match_recognize", "(") {
		refuseWithHint(r.Cursor, "MATCH_RECOGNIZE", "Compare a row with those before it by lag(…) OVER (PARTITION BY key ORDER BY time), or join the table with itself.")
	}
	r.RefuseAt("a column definition list", "as", "(")
	if !r.Accept("as") && !r.Peek().IsName() {
		return ast.Alias{}
	}
	name := r.Ident()
	alias := ast.Alias{Pos: name.Pos, Name: name.Name}
	if r.At("(") {
		if r.Ahead(1).IsName() && r.Ahead(2).IsFunctionName() {
			r.Refuse("a column definition list")
		}
		alias.Columns = r.Idents()
	}
	return alias
}

func (r *rewriter) tableFunction(lateral bool) {
	wrapped := r.Accept("table", "(")
	if r.Peek().In(refusedForms) {
		r.Refuse(strings.ToUpper(r.Peek().Text))
	}
	name := r.FunctionName()
	function := &ast.TableFunction{Pos: name.Pos, Name: name, Lateral: lateral}
	r.mark(function)
	r.inParentheses(func() {
		if !r.At(")") {
			r.listFragment(&function.Args, func() { r.list(func() { r.argument(r.tableFunctionArg) }) })
		}
	})
	if wrapped {
		r.Expect(")")
	}
	function.WithOrdinality = r.Accept("with", "ordinality")
	function.Alias = r.alias()
}

func (r *rewriter) tableFunctionArg() {
	pos := r.Pos()
	switch {
	case r.At("descriptor", "("):
		r.Next()
		r.mark(&ast.Descriptor{Pos: pos, Columns: r.Idents()})
	case r.Accept("table"), r.Ahead(int(r.Peek().Span) + 1).Is("partition"):
		arg := &ast.TableArg{Pos: pos, Table: r.argumentTable()}
		if r.Accept("partition", "by") {
			arg.PartitionBy = r.partitionColumns()
		}
		r.RefuseAt("ORDER BY on a table argument", "order", "by")
		r.mark(arg)
	default:
		r.expr()
	}
}

func (r *rewriter) argumentTable() ast.TableExpr {
	if !r.At("(") {
		name := r.Name()
		return &ast.TableName{Pos: name.Pos, Name: name}
	}
	table := &ast.DerivedTable{Pos: r.Pos()}
	r.inParentheses(func() { r.queryFragment(&table.Query) })
	return table
}

// partitionColumns reads a, or (a, b), or a, b if a DESCRIPTOR shows where that list ends.
func (r *rewriter) partitionColumns() []ast.Expr {
	var names []ast.Ident
	if r.At("(") {
		names = r.Idents()
	} else {
		names = append(names, r.Ident())
		n := 0
		for r.Ahead(n).Is(",") && r.Ahead(n+1).IsName() && r.Ahead(n+2).Is(",") {
			n += 2
		}
		if r.Ahead(n + 1).Is("descriptor") {
			for range n / 2 {
				r.Expect(",")
				names = append(names, r.Ident())
			}
		}
	}
	columns := make([]ast.Expr, len(names))
	for i, name := range names {
		columns[i] = &ast.ColumnRef{Pos: name.Pos, Parts: []string{name.Name}}
	}
	return columns
}
