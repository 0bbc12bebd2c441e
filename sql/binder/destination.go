package binder

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A destination is the columns of a table that a statement supplies. The others get their defaults.
type destination struct {
	*binder
	table *catalog.Table
	// names is the statement's list of columns, if it has one.
	names     []ast.Ident
	positions []int
	pos       int
}

func (b *binder) destination(table *catalog.Table, names []ast.Ident, pos int) (*destination, error) {
	d := &destination{binder: b, table: table, names: names, pos: pos}
	for _, name := range names {
		position, err := columnPosition(table, name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(d.positions, position) {
			return nil, duplicateColumn(name.Name, name.Pos)
		}
		d.positions = append(d.positions, position)
	}
	if len(names) == 0 {
		d.positions = impliedPositions(table, nil)
	}
	return d, nil
}

// impliedPositions returns the columns that a row of values fills when the statement lists none.
// A computed column is passed over, as in Flink, unless DEFAULT stands in its place, as in PostgreSQL.
func impliedPositions(table *catalog.Table, row []ast.Expr) (positions []int) {
	for position, column := range table.Columns {
		if next := len(positions); column.Computed == nil || len(row) >= len(table.Columns) || next < len(row) && isDefault(row[next]) {
			positions = append(positions, position)
		}
	}
	return positions
}

func isDefault(e ast.Expr) bool {
	_, ok := e.(*ast.Default)
	return ok
}

// fit checks the width of a row of values. With no list of columns, a short row fills the first ones.
func (d *destination) fit(row []ast.Expr) error {
	if len(d.names) == 0 {
		d.positions = impliedPositions(d.table, row)
	}
	subject := "INSERT"
	if d.streaming {
		subject = "the query"
	}
	switch {
	case len(row) > len(d.positions):
		return sql.Errorf(sql.SyntaxError, "%s has more expressions than target columns", subject).At(start(row[len(d.positions)]))
	case len(row) < len(d.names):
		return sql.Errorf(sql.SyntaxError, "%s has more target columns than expressions", subject).At(d.names[len(row)].Pos)
	}
	d.positions = d.positions[:len(row)]
	return nil
}

// value binds what a statement writes to a column, which may be DEFAULT.
func (c *clause) value(e ast.Expr, column catalog.Column) (scalar.Expr, error) {
	switch {
	case isDefault(e):
		return c.defaultOf(column), nil
	case column.Computed != nil && c.name == "UPDATE":
		return scalar.Expr{}, notWritable(cannotUpdateComputed, column.Name, start(e))
	case column.Computed != nil:
		return scalar.Expr{}, notWritable(cannotInsertComputed, column.Name, start(e))
	}
	o, err := c.exprFor(e, column.Type)
	if err != nil {
		return scalar.Expr{}, err
	}
	return c.assign(o, column, "expression")
}

func (b *binder) defaultOf(column catalog.Column) scalar.Expr {
	if column.Default == nil {
		return scalar.Null(column.Type)
	}
	return b.settle(*column.Default)
}

// given is required for a value that a statement gives. A computed column's is checked once it is computed.
func given(value scalar.Expr, table *catalog.Table, position int) scalar.Expr {
	if table.Columns[position].Computed != nil {
		return value
	}
	return required(value, table, position)
}

// required makes a value fail if it is NULL and the table's column does not allow that.
func required(value scalar.Expr, table *catalog.Table, position int) scalar.Expr {
	column := table.Columns[position]
	if value.Literal != nil || !column.NotNull && !slices.Contains(table.Key, position) {
		return value
	}
	message := fmt.Sprintf("null value in column %q of relation %q violates not-null constraint", column.Name, table.Name)
	return scalar.Expr{Op: scalar.OpRequire, Type: value.Type, Args: []scalar.Expr{value, scalar.Const(textType, types.Value{Text: message})}}
}

// defaultRow returns a row of the table with each column that the statement leaves out filled in.
func (d *destination) defaultRow() []scalar.Expr {
	row := make([]scalar.Expr, len(d.table.Columns))
	for position, column := range d.table.Columns {
		if slices.Contains(d.positions, position) {
			continue
		}
		row[position] = given(d.defaultOf(column), d.table, position)
	}
	return row
}

// widen turns rows of the supplied columns, already of their types, into rows of the table.
func (d *destination) widen(input logical.Node, values []scalar.Expr) logical.Node {
	row := d.defaultRow()
	for i, position := range d.positions {
		row[position] = given(values[i], d.table, position)
	}
	whole := d.project(input)
	for position, value := range row {
		whole.add(d.table.Columns[position].Name, value)
	}
	return d.withComputed(whole.node(), d.table)
}

func refs(columns []logical.Column) []scalar.Expr {
	exprs := make([]scalar.Expr, len(columns))
	for i, column := range columns {
		exprs[i] = column.Ref()
	}
	return exprs
}

// fromQuery returns a query's rows as rows of the table.
func (d *destination) fromQuery(q *ast.Query, outer *scope) (logical.Node, error) {
	var wanted []types.Type
	for _, position := range d.positions {
		wanted = append(wanted, d.table.Columns[position].Type)
	}
	result, err := d.query(q, outer, wanted)
	if err != nil {
		return nil, err
	}
	if err := d.fit(result.sources); err != nil {
		return nil, err
	}
	values := refs(result.node.Columns())
	for i, position := range d.positions {
		if column := d.table.Columns[position]; column.Computed != nil {
			return nil, notWritable(cannotInsertComputed, column.Name, start(result.sources[i]))
		}
		if values[i], err = d.assign(operand{values[i], result.sources[i]}, d.table.Columns[position], "expression"); err != nil {
			return nil, err
		}
	}
	return d.widen(result.node, values), nil
}

// maxCopiedDefaults bounds the defaults that are written out in each row of a Values.
// Beyond it a Project adds them, so that short rows for a wide table do not fill memory.
const maxCopiedDefaults = 1 << 18

// fromValues returns the rows of VALUES as rows of the table. Each value goes straight to its column's type,
// so the rows need no type in common.
func (d *destination) fromValues(body *ast.Values, outer *scope) (logical.Node, error) {
	if err := cmp.Or(checkRowLengths(body), d.fit(body.Rows[0])); err != nil {
		return nil, err
	}
	c := d.in("VALUES", outer.with())
	rows := make([][]scalar.Expr, len(body.Rows))
	for r, row := range body.Rows {
		rows[r] = make([]scalar.Expr, len(row))
		for i, e := range row {
			var err error
			if rows[r][i], err = c.value(e, d.table.Columns[d.positions[i]]); err != nil {
				return nil, err
			}
		}
	}
	if len(rows)*(len(d.table.Columns)-len(d.positions)) <= maxCopiedDefaults {
		return d.wholeRows(rows), nil
	}
	output := d.scan(d.supplied(), d.pos).Output
	return d.widen(d.rows(output, rows), refs(output)), nil
}

// wholeRows replaces each row of the supplied columns with a row of the table.
func (d *destination) wholeRows(rows [][]scalar.Expr) logical.Node {
	defaults := d.defaultRow()
	for r, values := range rows {
		rows[r] = slices.Clone(defaults)
		for i, position := range d.positions {
			rows[r][position] = given(values[i], d.table, position)
		}
	}
	return d.withComputed(d.rows(d.scan(d.table, d.pos).Output, rows), d.table)
}

// supplied returns a virtual table of the supplied columns.
func (d *destination) supplied() *catalog.Table { return virtualTable(d.table, d.positions) }

// virtualTable has some columns of a table, with none of their constraints.
func virtualTable(table *catalog.Table, positions []int) *catalog.Table {
	virtual := &catalog.Table{Name: table.Name, Kind: catalog.Virtual, AppendOnly: true}
	for _, position := range positions {
		virtual.Columns = append(virtual.Columns, catalog.Column{Name: table.Columns[position].Name, Type: table.Columns[position].Type})
	}
	return virtual
}
