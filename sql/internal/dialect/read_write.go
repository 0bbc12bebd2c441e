package dialect

import (
	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/millrace-sql/millrace/sql/internal/ast"
)

// write reads INSERT, UPDATE or DELETE.
func (rd *reader) write(node tidb.StmtNode, with *ast.With) ast.Statement {
	switch s := node.(type) {
	case *tidb.InsertStmt:
		return rd.insert(s, with)
	case *tidb.UpdateStmt:
		update := rd.tableMarker(s.TableRefs).(*ast.Update)
		update.With, update.Set, update.Where = with, rd.assignments(s.List), rd.expr(s.Where)
		return update
	}
	s := node.(*tidb.DeleteStmt)
	deletion := rd.tableMarker(s.TableRefs).(*ast.Delete)
	deletion.With, deletion.Where = with, rd.expr(s.Where)
	return deletion
}

func (rd *reader) insert(s *tidb.InsertStmt, with *ast.With) *ast.Insert {
	insert := rd.tableMarker(s.Table).(*ast.Insert)
	insert.With = with
	for _, column := range s.Columns {
		insert.Columns = append(insert.Columns, rd.ident(column.Name))
	}
	if s.Select != nil {
		insert.Query = rd.query(s.Select)
	}
	if insert.OnConflict != nil {
		insert.OnConflict.Set = rd.assignments(s.OnDuplicate)
	}
	return insert
}

func (rd *reader) assignments(list []*tidb.Assignment) []ast.Assignment {
	var set []ast.Assignment
	for _, a := range list {
		set = append(set, ast.Assignment{Column: rd.ident(a.Column.Name), Value: rd.expr(a.Expr)})
	}
	return set
}
