package binder

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (b *binder) update(s *ast.Update) (statement.Statement, error) {
	scan, rows, err := b.existingRows("update", s.Table, s.Alias, s.With)
	if err != nil {
		return nil, err
	}
	// WHERE is bound first, as in PostgreSQL, for the types of parameters.
	matching, err := b.filter(scan, s.Where, rows)
	if err != nil {
		return nil, err
	}
	plan, err := b.replacement(matching, rows, s.Set, nil)
	if err != nil {
		return nil, err
	}
	returning, err := b.returning(s.Returning, scan.Table, s.Table, s.Alias, rows.outer)
	return &statement.Update{Table: scan.Table, Plan: plan, Returning: returning}, err
}

func (b *binder) delete(s *ast.Delete) (statement.Statement, error) {
	scan, rows, err := b.existingRows("delete from", s.Table, s.Alias, s.With)
	if err != nil {
		return nil, err
	}
	plan, err := b.filter(scan, s.Where, rows)
	if err != nil {
		return nil, err
	}
	returning, err := b.returning(s.Returning, scan.Table, s.Table, s.Alias, rows.outer)
	return &statement.Delete{Table: scan.Table, Plan: b.project(plan).pass(scan.Output).node(), Returning: returning}, err
}

// existingRows scans the table of an UPDATE or a DELETE.
func (b *binder) existingRows(action string, name ast.Name, alias ast.Ident, with *ast.With) (*logical.Scan, *scope, error) {
	table, outer, err := b.changedTable(action, name, with)
	if err != nil {
		return nil, nil, err
	}
	if table.AppendOnly {
		return nil, nil, sql.Errorf(sql.WrongObjectType, "cannot %s append-only table %q", action, table.Name).At(name.Pos).
			WithDetail("A table with a WATERMARK and no primary key takes only new rows.").
			WithHint("Create the table with a PRIMARY KEY to change its rows.")
	}
	scan := b.scan(table, name.Pos)
	return scan, outer.with(writtenItem(name, alias.Name, table, scan.Output)), nil
}

// replacement returns each row of the scope's first item that where accepts, followed by that row after set.
func (b *binder) replacement(input logical.Node, rows *scope, set []ast.Assignment, where ast.Expr) (logical.Node, error) {
	table, old := rows.items[0].table, rows.items[0].columns
	values, assigned := refs(old), map[int]bool{}
	for _, assignment := range set {
		position, err := columnPosition(table, assignment.Column)
		if err != nil {
			return nil, err
		}
		if assigned[position] {
			return nil, sql.Errorf(sql.SyntaxError, "multiple assignments to same column %q", assignment.Column.Name).At(assignment.Column.Pos)
		}
		value, err := b.in("UPDATE", rows).value(assignment.Value, table.Columns[position])
		if err != nil {
			return nil, err
		}
		values[position], assigned[position] = given(value, table, position), true
	}
	input, err := b.filter(input, where, rows)
	if err != nil {
		return nil, err
	}
	pair := b.project(b.provide(input, values...)).pass(old)
	for position, value := range values {
		pair.add(old[position].Name, value)
	}
	return b.withComputed(pair.node(), table), nil
}
