package binder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (b *binder) addColumns(s *ast.AddColumns) (statement.Statement, error) {
	table, err := b.table(s.Table, nil)
	if err != nil {
		return nil, err
	}
	if err := checkOwnedByUser(table, "alter", s.Table.Pos); err != nil {
		return nil, err
	}
	if len(table.Columns) == 0 {
		return nil, refuse("adding a column to a table that declares none", s.Table.Pos).WithHint("Drop the table and create it again.")
	}
	altered, definitions := new(*table), make([]ast.ColumnDef, len(table.Columns))
	altered.Columns = slices.Clone(table.Columns)
	bound := &statement.AddColumns{Table: table, Altered: altered}
	for _, added := range s.Columns {
		if name := added.Name.Name; altered.ColumnIndex(name) >= 0 && added.IfNotExists {
			bound.Skipped = append(bound.Skipped, name)
			continue
		} else if altered.ColumnIndex(name) >= 0 {
			return nil, sql.Errorf(sql.DuplicateColumn, "column %q of relation %q already exists", name, table.Name).At(added.Name.Pos)
		}
		column, err := b.columnDefinition(added.ColumnDef)
		if err != nil {
			return nil, err
		}
		altered.Columns, definitions = append(altered.Columns, column), append(definitions, added.ColumnDef)
		// The definition stays a script that makes the table as it is.
		altered.Definition += fmt.Sprintf(";\nALTER TABLE \"%s\" ADD COLUMN %s", strings.ReplaceAll(table.Name, `"`, `""`), added.Text)
	}
	if err := cmp.Or(checkTableWidth(len(altered.Columns), s.Table.Pos), b.computedColumns(altered, definitions), checkProctime(altered, s.Table.Pos)); err != nil {
		return nil, err
	}
	var values []scalar.Expr
	for _, column := range altered.Columns[len(table.Columns):] {
		value, fill := b.defaultOf(column), statement.FillConstant
		switch {
		case value.Volatile(), column.Computed != nil && !isProctime(column):
			value, fill = scalar.Null(column.Type), statement.FillPerRow
		case column.Default != nil && !value.Equal(*column.Default):
			fill = statement.FillOnce
		}
		values, bound.Fills = append(values, value), append(bound.Fills, fill)
	}
	bound.Defaults = &logical.Project{Input: oneEmptyRow(), Output: b.scan(altered, 0).Output[len(table.Columns):], Exprs: values}
	return bound, nil
}
