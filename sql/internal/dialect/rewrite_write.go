package dialect

import (
	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

var writeStarts = lexer.Words("insert update delete")

// statement has the next query, INSERT, UPDATE or DELETE stored in result.
func (r *rewriter) statement(result *ast.Statement) {
	if !r.atWrite() {
		s := &ast.QueryStatement{}
		*result = s
		r.queryFragment(&s.Query)
		return
	}
	var with *ast.With
	if r.At("with") { // MySQL has no WITH before INSERT.
		r.fragment(
			func() { r.with(); r.emit("TABLE"); r.mark(nil) },
			func(rd *reader, s tidb.StmtNode) { with = rd.with(s.(*tidb.SelectStmt).With) })
	}
	r.fragment(r.write, func(rd *reader, s tidb.StmtNode) { *result = rd.write(s, with) })
}

// atWrite reports whether INSERT, UPDATE or DELETE is next, or follows the WITH that is.
func (r *rewriter) atWrite() bool {
	if !r.At("with") {
		return r.Peek().In(writeStarts)
	}
	for n := 1; r.Ahead(n).Kind != lexer.End; n++ {
		if span := int(r.Ahead(n).Span); span > 0 {
			n += span
			if after := r.Ahead(n + 1); !after.Is("as") && !after.Is(",") {
				return after.In(writeStarts)
			}
		}
	}
	return false
}

// write rewrites INSERT, UPDATE or DELETE. The marker for the table is the unfinished statement.
func (r *rewriter) write() {
	switch {
	case r.pass("insert"):
		r.require("into")
		r.insert()
	case r.pass("update"):
		s := &ast.Update{Table: r.relationName(), Alias: r.targetAlias()}
		r.mark(s)
		r.require("set")
		r.list(r.assignment)
		r.RefuseAt("UPDATE with FROM", "from")
		r.where()
		r.returning(&s.Returning)
	default:
		r.require("delete", "from")
		s := &ast.Delete{Table: r.relationName(), Alias: r.targetAlias()}
		r.mark(s)
		r.RefuseAt("DELETE with USING", "using")
		r.where()
		r.returning(&s.Returning)
	}
}

// returning makes a SELECT of any RETURNING list: after a table, TiDB would take the word for an alias.
func (r *rewriter) returning(result *[]ast.SelectItem) {
	if r.Accept("returning") {
		r.fragment(
			func() { r.emit("SELECT"); r.list(r.selectItem) },
			func(rd *reader, s tidb.StmtNode) { *result = rd.selectItems(s.(*tidb.SelectStmt).Fields.Fields) })
	}
}

func (r *rewriter) targetAlias() ast.Ident {
	if r.Accept("as") || r.Peek().IsName() && !r.At("set") {
		return r.Ident()
	}
	return ast.Ident{}
}

func (r *rewriter) where() {
	r.RefuseAt("WHERE CURRENT OF", "where", "current", "of")
	if r.pass("where") {
		r.expr()
	}
}

func (r *rewriter) insert() {
	s := &ast.Insert{Table: r.Name()}
	r.mark(s)
	if r.Accept("as") {
		s.Alias = r.Ident()
	}
	hasColumns := !r.atSubquery() && r.pass("(")
	if hasColumns {
		r.list(r.targetColumn)
		r.require(")")
	}
	r.RefuseAt("OVERRIDING", "overriding")
	switch {
	case !hasColumns && r.Accept("default"):
		r.require("values")
		r.emit("(", ")")
	case r.At("(") || r.Peek().In(queryStarts):
		r.query()
	default:
		r.Unexpected()
	}
	if pos := r.Pos(); r.Accept("on") {
		s.OnConflict = &ast.OnConflict{Pos: pos}
		r.onConflict(s.OnConflict)
	}
	r.returning(&s.Returning)
}

func (r *rewriter) onConflict(clause *ast.OnConflict) {
	r.Expect("conflict")
	r.RefuseAt("ON CONFLICT ON CONSTRAINT", "on", "constraint")
	if r.At("(") {
		if r.Ahead(1).Is("(") || r.Ahead(2).Is("(") {
			r.Refuse("an expression in ON CONFLICT")
		}
		clause.Columns = r.Idents()
		r.RefuseAt("an index predicate in ON CONFLICT", "where")
	}
	r.Expect("do")
	if r.Accept("nothing") {
		return
	}
	r.emit("ON", "DUPLICATE", "KEY")
	r.require("update")
	r.Expect("set")
	r.list(r.assignment)
	if r.Accept("where") {
		r.exprFragment(&clause.Where, allOperators)
	}
	if clause.Columns == nil {
		r.Fail(sql.Errorf(sql.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			At(clause.Pos).WithHint("Name the primary key, as in ON CONFLICT (id)."))
	}
}

func (r *rewriter) assignment() {
	r.RefuseAt("assigning to a list of columns", "(")
	r.targetColumn()
	r.require("=")
	r.expr()
}

func (r *rewriter) targetColumn() {
	r.mark(r.Ident())
	if r.At(".") {
		refuseWithHint(r.Cursor, "assigning to a field of a column", "Name the column alone, without its table.")
	}
	r.RefuseAt("assigning to an element of an array", "[")
}
