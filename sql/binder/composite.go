package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// row binds ROW(…), in which t.* stands for t's columns.
func (c *clause) row(e *ast.Row) (scalar.Expr, error) {
	var values []scalar.Expr
	for _, field := range e.Fields {
		expanded, isStar, err := c.expand(field)
		if !isStar {
			var t target
			t, err = c.target(field)
			expanded = []target{t}
		}
		if err != nil {
			return scalar.Expr{}, err
		}
		for _, t := range expanded {
			values = append(values, t.Expr)
		}
	}
	row, err := scalar.Row(nil, values...)
	return row, at(err, e.Pos)
}

// expand returns what e stands for if it is *, t.* or (row).*.
func (c *clause) expand(e ast.Expr) (targets []target, isStar bool, err error) {
	if star, ok := e.(*ast.Star); ok {
		columns, err := c.scope.star(star)
		for _, column := range columns {
			targets = append(targets, target{operand: operand{column.Ref(), star}, name: column.Name})
		}
		return targets, true, cmp.Or(err, c.spend(len(columns), star.Pos))
	}
	field, ok := e.(*ast.Field)
	if !ok || field.Name != "" {
		return nil, false, nil
	}
	row, err := c.target(field.Operand)
	if err == nil && row.Type.Kind != types.Row {
		err = sql.Errorf(sql.WrongObjectType, "type %s is not composite", row.Type.Base()).At(row.start())
	}
	for i, value := range fieldValues(row.Expr) {
		if err == nil {
			_, err = c.repeated(".*", row.operand)
		}
		targets = append(targets, target{operand{value, e}, row.Type.Fields()[i].Name, row.mentions})
	}
	return targets, true, err
}

// fieldValues returns each field of a row, and nothing for any other value.
func fieldValues(row scalar.Expr) (values []scalar.Expr) {
	for _, field := range row.Type.Fields() {
		value, _ := fieldOf(row, field.Name) // The row has that field.
		values = append(values, value)
	}
	return values
}

// fieldOf takes a field straight from a constructor, so that (t).a reads only that column.
func fieldOf(row scalar.Expr, name string) (scalar.Expr, error) {
	i := slices.IndexFunc(row.Type.Fields(), func(field types.Field) bool { return field.Name == name })
	computed := func(arg scalar.Expr) bool { return arg.Op != scalar.OpColumn }
	if row.Op == scalar.OpRow && i >= 0 && !slices.ContainsFunc(row.Args, computed) {
		return row.Args[i], nil
	}
	return scalar.Field(row, name)
}

func (c *clause) field(e *ast.Field) (scalar.Expr, error) {
	if e.Name == "" {
		return scalar.Expr{}, sql.Errorf(sql.FeatureNotSupported, `row expansion via "*" is not supported here`).At(start(e))
	}
	row, err := c.expr(e.Operand)
	if err != nil {
		return scalar.Expr{}, err
	}
	value, err := fieldOf(row.Expr, e.Name)
	return value, at(err, row.start())
}

func rowOf(columns []logical.Column) (scalar.Expr, error) {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return scalar.Row(names, refs(columns)...)
}

// wholeRow binds the name of a FROM item, or t.*, where one value is wanted.
func (c *clause) wholeRow(qualifier []string, pos int) (scalar.Expr, error) {
	if len(qualifier) == 0 {
		return scalar.Expr{}, refuse("* in place of a value", pos)
	}
	item, err := c.scope.qualified(qualifier, pos)
	switch {
	case err != nil:
		return scalar.Expr{}, err
	case item.isValue:
		return item.columns[0].Ref(), nil
	case item.padded:
		return scalar.Expr{}, refuse("a reference to a whole row that an outer join may leave out", pos).
			WithHint("Name one of its columns, or list them in ROW(…).")
	}
	row, err := rowOf(item.columns)
	return row, cmp.Or(at(err, pos), c.spend(len(item.columns), pos))
}

// columnRef binds a name: a column, or else a FROM item, or else a field of a column as Flink writes it.
func (c *clause) columnRef(e *ast.ColumnRef) (scalar.Expr, error) {
	if c.name == defaultClause && c.scope == nil {
		return scalar.Expr{}, sql.Errorf(sql.FeatureNotSupported, "cannot use column reference in DEFAULT expression").At(e.Pos)
	}
	column, err := c.scope.column(e)
	switch last := len(e.Parts) - 1; {
	case err == nil && column.Type.Kind == types.Unknown:
		return scalar.Expr{}, sql.Errorf(sql.InvalidObjectDefinition, "cannot use generated column %q in column generation expression", column.Name).
			At(e.Pos).WithDetail("A generated column cannot reference another generated column.")
	case err == nil && c.scope.encloses(column.ID):
		c.outerMentions = append(c.outerMentions, mention{expr: column.Ref(), pos: e.Pos})
	case last > 0 && e.Parts[last] == "tableoid" && hasCode(err, sql.UndefinedColumn):
		if oid, ok := c.tableOID(e); ok {
			return oid, nil
		}
	case last == 0 && hasCode(err, sql.UndefinedColumn):
		if _, missing := c.scope.qualified(e.Parts, e.Pos); missing == nil {
			return c.wholeRow(e.Parts, e.Pos)
		}
	case last > 0 && hasCode(err, sql.UndefinedTable):
		if row, missing := c.columnRef(&ast.ColumnRef{Pos: e.Pos, Parts: e.Parts[:last]}); missing == nil && row.Type.Kind == types.Row {
			value, err := fieldOf(row, e.Parts[last])
			return value, at(err, e.Pos)
		}
	}
	return column.Ref(), err
}
