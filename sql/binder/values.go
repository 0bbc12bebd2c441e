package binder

import (
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

func (b *binder) values(body *ast.Values, outer *scope) (relation, error) {
	if err := checkRowLengths(body); err != nil {
		return relation{}, err
	}
	c := b.in("VALUES", outer.with())
	columns := make([][]operand, len(body.Rows[0]))
	for _, row := range body.Rows {
		cells, err := c.exprs(row...)
		if err != nil {
			return relation{}, err
		}
		for i, cell := range cells {
			columns[i] = append(columns[i], cell)
		}
	}
	var output []logical.Column
	rows := make([][]scalar.Expr, len(body.Rows))
	for i, column := range columns {
		cells, common, err := b.unify("VALUES", column)
		if err != nil {
			return relation{}, err
		}
		output = append(output, b.newColumn("column"+strconv.Itoa(i+1), common))
		for row, cell := range cells {
			rows[row] = append(rows[row], cell)
		}
	}
	return relation{node: b.rows(output, rows), sources: body.Rows[0]}, nil
}

// rows returns a list of rows. One that has a subquery or reads an enclosing query is computed on its own.
func (b *binder) rows(output []logical.Column, rows [][]scalar.Expr) logical.Node {
	computed := func(row []scalar.Expr) bool { return len(scalar.Expr{Args: row}.Columns()) > 0 }
	if !slices.ContainsFunc(rows, computed) {
		return &logical.Values{Output: output, Rows: rows}
	}
	if len(rows) == 1 {
		return &logical.Project{Input: b.provide(oneEmptyRow(), rows[0]...), Output: output, Exprs: rows[0]}
	}
	union := &logical.Union{Output: output}
	for len(rows) > 0 {
		n := max(slices.IndexFunc(rows, computed), 1)
		if !slices.ContainsFunc(rows, computed) {
			n = len(rows)
		}
		union.Branches, rows = append(union.Branches, b.rows(b.columnsLike(output), rows[:n])), rows[n:]
	}
	return union
}

// columnsLike returns columns with the same names and types, and ids of their own.
func (b *binder) columnsLike(columns []logical.Column) []logical.Column {
	like := make([]logical.Column, len(columns))
	for i, column := range columns {
		like[i] = b.newColumn(column.Name, column.Type)
	}
	return like
}

func checkRowLengths(values *ast.Values) error {
	for _, row := range values.Rows {
		if len(row) != len(values.Rows[0]) {
			return sql.Errorf(sql.SyntaxError, "VALUES lists must all be the same length").At(start(row[0]))
		}
	}
	return checkWidth(len(values.Rows[0]))
}
