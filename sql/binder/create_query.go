package binder

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (b *binder) createQuery(s *ast.CreateQuery) (statement.Statement, error) {
	name, err := objectName(s.Name)
	if err != nil {
		return nil, err
	}
	create := &statement.CreateQuery{
		Kind: s.Kind, Name: name, Options: slices.Clone(s.Options), OrReplace: s.OrReplace, IfNotExists: s.IfNotExists,
		Definition: b.zoneStatement() + s.Text,
	}
	if s.Into != nil {
		if create.Into, err = b.table(*s.Into, nil); err != nil {
			return nil, err
		}
		if err := checkOwnedByUser(create.Into, "write into", s.Into.Pos); err != nil {
			return nil, err
		}
		if create.IntoPos = s.Into.Pos; create.Into.Kind == catalog.External {
			create.Into = create.Into.Written()
		}
	}
	b.streaming, b.into = true, create.Into
	if create.Into == nil || len(create.Into.Columns) == 0 {
		create.Plan, err = b.tableOf(s.Query)
		create.Dependencies = b.dependencies
		return create, err
	}
	d, err := b.destination(create.Into, nil, create.IntoPos)
	if err != nil {
		return nil, err
	}
	create.Plan, err = d.fromQuery(s.Query, nil)
	create.Dependencies = b.dependencies
	return create, err
}

// tableOf binds a query whose results are to be the columns of a table.
func (b *binder) tableOf(q *ast.Query) (logical.Node, error) {
	result, err := b.query(q, nil, nil)
	if err != nil {
		return nil, err
	}
	columns := result.node.Columns()
	if len(columns) == 0 {
		return nil, refuse("a streaming query with no columns", q.Pos)
	}
	for i, column := range columns {
		if err := checkStorable(column.Name, column.Type, start(result.sources[i])); err != nil {
			return nil, err
		}
	}
	return result.node, checkTableColumns(columns, result.sources, q.Pos)
}

func checkTableColumns(columns []logical.Column, sources []ast.Expr, pos int) error {
	seen := map[string]bool{}
	for i, column := range columns {
		if seen[column.Name] {
			return duplicateColumn(column.Name, start(sources[i])).WithHint("Give each result its own name, with AS.")
		}
		seen[column.Name] = true
	}
	return checkTableWidth(len(columns), pos)
}
