package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// computedColumns binds the expression of each computed column of a table that has all its columns.
func (b *binder) computedColumns(table *catalog.Table, definitions []ast.ColumnDef) error {
	columns := b.scan(table, 0).Output
	for i, definition := range definitions {
		if definition.Computed != nil || table.Columns[i].Computed != nil {
			columns[i].Type = types.Of(types.Unknown) // That is how columnRef knows to refuse it.
		}
	}
	c := b.in(computedClause, &scope{items: []*fromItem{{name: table.Name, columns: columns}}})
	for i, definition := range definitions {
		if definition.Computed == nil {
			continue
		}
		column := &table.Columns[i]
		value, err := c.computedValue(definition, *column)
		if err := cmp.Or(err, checkStorable(column.Name, value.Type, definition.Name.Pos)); err != nil {
			return err
		}
		column.Type, column.Computed = value.Type, new(value.Renumber(func(id int) int { return id - columns[0].ID }))
	}
	return nil
}

func (c *clause) computedValue(definition ast.ColumnDef, column catalog.Column) (scalar.Expr, error) {
	o, err := c.exprFor(definition.Computed, column.Type)
	if err != nil {
		return scalar.Expr{}, err
	}
	if definition.Type == nil {
		o, err = c.typed(o, textType)
	} else {
		o.Expr, err = c.assign(o, column, "default expression")
	}
	if err == nil && o.Op != opProctime && (o.Volatile() || len(c.awaited(o.Expr)) > 0 || !o.Rewrite(c.evaluate).Equal(o.Expr)) {
		err = sql.Errorf(sql.InvalidObjectDefinition, "generation expression is not immutable").At(o.start()).
			WithHint("For the time of reading, write name AS PROCTIME(). For the time of writing, use a DEFAULT.")
	}
	return o.Expr, err
}

// isProctime reports whether a column is AS PROCTIME(). Such a column is computed by each query, and stored as NULL.
func isProctime(column catalog.Column) bool {
	return column.Computed != nil && column.Computed.Op == opProctime
}

func checkProctime(table *catalog.Table, pos int) error {
	for position, column := range table.Columns {
		if isProctime(column) && (column.NotNull || table.Watermark != nil && table.Watermark.Column == position) {
			return sql.Errorf(sql.InvalidTableDefinition, "processing-time column %q cannot have a watermark, a key or NOT NULL", column.Name).At(pos).
				WithHint("Windows over processing time need no watermark.")
		}
	}
	return nil
}

// read returns a table's rows as a query sees them.
func (b *binder) read(table *catalog.Table, pos int) logical.Node {
	scan := b.scan(table, pos)
	if !slices.ContainsFunc(table.Columns, isProctime) {
		return scan
	}
	stored := &logical.Scan{Table: table, Pos: pos}
	whole := &logical.Project{Input: stored, Output: scan.Output, Exprs: refs(scan.Output)}
	for position, column := range table.Columns {
		if isProctime(column) {
			whole.Exprs[position] = b.evaluate(*column.Computed)
		} else {
			stored.Output, stored.Positions = append(stored.Output, scan.Output[position]), append(stored.Positions, position)
		}
	}
	return whole
}

// writtenItem offers the rows that a statement changes, in which a processing-time column has no value to read.
func writtenItem(name ast.Name, alias string, table *catalog.Table, columns []logical.Column) *fromItem {
	columns = slices.Clone(columns)
	for position, column := range table.Columns {
		if isProctime(column) {
			columns[position].Name = ""
		}
	}
	return tableItem(name, alias, table, columns)
}

// withComputed fills in the computed columns of the row of a table with which each row of input ends.
func (b *binder) withComputed(input logical.Node, table *catalog.Table) logical.Node {
	columns := input.Columns()
	before, row := columns[:len(columns)-len(table.Columns)], columns[len(columns)-len(table.Columns):]
	whole := b.project(input).pass(before)
	for position, column := range table.Columns {
		value := row[position].Ref()
		if column.Computed != nil && !isProctime(column) {
			value = required(column.Computed.Renumber(func(position int) int { return row[position].ID }), table, position)
		}
		whole.add(row[position].Name, value)
	}
	return whole.node()
}

// notWritable is the error for a value given for a computed column. The message names the column with %q.
func notWritable(message, column string, pos int) error {
	return sql.Errorf(sql.GeneratedAlways, message, column).At(pos).WithDetail("Column %q is a generated column.", column)
}

const (
	cannotInsertComputed = "cannot insert a non-DEFAULT value into column %q"
	cannotUpdateComputed = "column %q can only be updated to DEFAULT"
)
