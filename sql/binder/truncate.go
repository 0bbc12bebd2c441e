package binder

import (
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (b *binder) truncate(s *ast.Truncate) (statement.Statement, error) {
	bound := &statement.Truncate{}
	for _, name := range s.Tables {
		table, err := b.storedTable(name, "truncate")
		if err != nil {
			return nil, err
		}
		bound.Tables = append(bound.Tables, table)
	}
	return bound, nil
}
