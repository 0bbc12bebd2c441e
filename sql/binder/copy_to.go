package binder

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (b *binder) copyTo(s *ast.CopyTo) (_ statement.Statement, err error) {
	query := s.Query
	if query == nil {
		if query, err = b.copiedColumns(s.Table, s.Columns); err != nil {
			return nil, err
		}
	}
	result, err := b.query(query, nil, nil)
	return &statement.CopyTo{Plan: result.node, Options: slices.Clone(s.Options)}, err
}

// copiedColumns returns the query that COPY of a table stands for.
// With no list it leaves out a stored table's generated columns, so that COPY FROM takes the data back.
func (b *binder) copiedColumns(name ast.Name, columns []ast.Ident) (*ast.Query, error) {
	table, err := b.table(name, nil)
	if err != nil {
		return nil, err
	}
	if columns == nil {
		for _, column := range table.Columns {
			if column.Computed == nil || table.Kind != catalog.Stored {
				columns = append(columns, ast.Ident{Pos: name.Pos, Name: column.Name})
			}
		}
	}
	body := &ast.Select{Pos: name.Pos, From: []ast.TableExpr{&ast.TableName{Pos: name.Pos, Name: name}}}
	for i, column := range columns {
		if slices.ContainsFunc(columns[:i], func(earlier ast.Ident) bool { return earlier.Name == column.Name }) {
			return nil, sql.Errorf(sql.DuplicateColumn, "column %q specified more than once", column.Name).At(column.Pos)
		}
		body.Items = append(body.Items, ast.SelectItem{Expr: &ast.ColumnRef{Pos: column.Pos, Parts: []string{name.Name, column.Name}}})
	}
	return &ast.Query{Pos: name.Pos, Body: body}, nil
}
