package binder

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (b *binder) insert(s *ast.Insert) (statement.Statement, error) {
	table, outer, err := b.changedTable("insert into", s.Table, s.With)
	if err != nil {
		return nil, err
	}
	d, err := b.destination(table, s.Columns, s.Table.Pos)
	if err != nil {
		return nil, err
	}
	insert := &statement.Insert{Table: table}
	if s.Query == nil {
		d.positions = nil
		insert.Plan = d.wholeRows([][]scalar.Expr{{}})
	} else if values, ok := bareValues(s.Query); ok {
		insert.Plan, err = d.fromValues(values, outer)
	} else {
		insert.Plan, err = d.fromQuery(s.Query, outer)
	}
	if err == nil && s.OnConflict != nil {
		insert.OnConflict, err = b.onConflict(s, table, outer)
	}
	if err == nil {
		insert.Returning, err = b.returning(s.Returning, table, s.Table, s.Alias, outer)
	}
	return insert, err
}

// changedTable binds what INSERT, UPDATE and DELETE have in common.
func (b *binder) changedTable(action string, name ast.Name, with *ast.With) (*catalog.Table, *scope, error) {
	outer, err := b.with(with, nil)
	if err != nil {
		return nil, nil, err
	}
	table, err := b.storedTable(name, action)
	return table, outer, err
}

func bareValues(q *ast.Query) (*ast.Values, bool) {
	values, ok := q.Body.(*ast.Values)
	return values, ok && q.With == nil && len(q.OrderBy) == 0 && q.Limit == nil && q.Offset == nil
}

// onConflict returns nil where no conflict can arise.
func (b *binder) onConflict(s *ast.Insert, table *catalog.Table, outer *scope) (*statement.OnConflict, error) {
	if err := checkConflictTarget(s.OnConflict, table); err != nil || len(table.Key) == 0 {
		return nil, err
	}
	if s.OnConflict.Set == nil {
		return &statement.OnConflict{}, nil
	}
	width := len(table.Columns)
	positions := make([]int, 2*width)
	for i := range positions {
		positions[i] = i % width
	}
	pairs := b.scan(virtualTable(table, positions), s.Table.Pos)
	existing := writtenItem(s.Table, s.Alias.Name, table, pairs.Output[:width])
	proposed := &fromItem{name: "excluded", columns: pairs.Output[width:]}
	if existing.name == proposed.name {
		return nil, sql.Errorf(sql.DuplicateAlias, "table name %q specified more than once", proposed.name).At(s.Table.Pos).
			WithHint("Give the table another alias, with INSERT INTO name AS alias.")
	}
	update, err := b.replacement(pairs, outer.with(existing, proposed), s.OnConflict.Set, s.OnConflict.Where)
	return &statement.OnConflict{Update: update, Pairs: pairs.Table}, err
}

func checkConflictTarget(conflict *ast.OnConflict, table *catalog.Table) error {
	if len(conflict.Columns) == 0 {
		return nil
	}
	var positions []int
	for _, name := range conflict.Columns {
		position, err := columnPosition(table, name)
		if err != nil {
			return err
		}
		positions = append(positions, position)
	}
	slices.Sort(positions)
	if !slices.Equal(slices.Compact(positions), slices.Sorted(slices.Values(table.Key))) {
		return sql.Errorf(sql.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification").
			At(conflict.Columns[0].Pos).WithHint("List the columns of the table's primary key.")
	}
	return nil
}

func (b *binder) copyFrom(s *ast.CopyFrom) (statement.Statement, error) {
	table, err := b.storedTable(s.Table, "copy to")
	if err != nil {
		return nil, err
	}
	d, err := b.destination(table, s.Columns, s.Table.Pos)
	if err != nil {
		return nil, err
	}
	for i, name := range s.Columns {
		if table.Columns[d.positions[i]].Computed != nil {
			return nil, sql.Errorf(sql.InvalidColumnReference, "column %q is a generated column", name.Name).At(name.Pos).
				WithDetail("Generated columns cannot be used in COPY.")
		}
	}
	input := b.scan(d.supplied(), s.Table.Pos)
	plan := d.widen(input, refs(input.Output))
	return &statement.CopyFrom{Input: input.Table, Insert: &statement.Insert{Table: table, Plan: plan}, Options: slices.Clone(s.Options)}, nil
}
