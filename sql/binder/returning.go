package binder

import (
	"cmp"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/statement"
)

// returning binds a RETURNING list, or returns nil if there is none.
func (b *binder) returning(items []ast.SelectItem, table *catalog.Table, name ast.Name, alias ast.Ident, outer *scope) (*statement.Returning, error) {
	if len(items) == 0 {
		return nil, nil
	}
	positions := make([]int, len(table.Columns))
	for i := range positions {
		positions[i] = i
	}
	rows := b.scan(virtualTable(table, positions), name.Pos)
	s := b.newSelection(rows, outer.with(writtenItem(name, alias.Name, table, rows.Output)))
	list := s.clause
	s.clause = *b.in("RETURNING", s.scope) // It allows no aggregate, window or set-returning function.
	for _, item := range items {
		if err := cmp.Or(s.selectItem(item), checkWidth(s.visible)); err != nil {
			return nil, err
		}
	}
	s.clause = list
	result, err := s.finish(&ast.Query{}, nil)
	return &statement.Returning{Plan: result.node, Rows: rows.Table}, err
}
