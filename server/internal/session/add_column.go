package session

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/statement"
)

// maxMissingBytes bounds the default that old rows get, which every read of them repeats in memory.
const maxMissingBytes = 4 << 10

// addColumns rewrites no row. The old ones are read as if they had the default of this moment.
func (s *session) addColumns(ctx context.Context, st *statement.AddColumns) error {
	if err := stillDefined(s.tx.work.Own(ctx, st.Table)); err != nil {
		return err
	}
	for _, name := range st.Skipped {
		s.notify(sql.Errorf(sql.DuplicateColumn, "column %q of relation %q already exists, skipping", name, st.Table.Name))
	}
	if len(st.Fills) == 0 {
		return nil
	}
	if err := connector.Check(st.Altered, nil); err != nil {
		return err
	}
	if st.Table.Kind == catalog.Stored {
		if err := s.fillColumns(ctx, st); err != nil {
			return err
		}
	}
	s.tx.work.Alter(st.Altered)
	return nil
}

// fillColumns sets the Missing value of each new column.
func (s *session) fillColumns(ctx context.Context, st *statement.AddColumns) error {
	if _, err := s.tx.work.Enter(ctx, st.Table); err != nil {
		return err
	}
	added := st.Altered.Columns[len(st.Table.Columns):]
	err := s.query(ctx, st.Defaults, func(b *batch.Batch) error {
		for i, v := range b.Cols {
			if value := v.Value(0); !value.Null {
				added[i].Missing = new(scalar.Const(added[i].Type, value))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	queries := s.engine.Cluster.Queries()
	writer := slices.IndexFunc(queries, func(q cluster.Query) bool { return q.Output.ID == st.Table.ID })
	for i, column := range added {
		refusal := refusalOfRows(st.Table, column, st.Fills[i])
		if writer >= 0 && (refusal != nil || st.Fills[i] != statement.FillConstant) {
			return sql.Errorf(sql.ObjectInUse, "cannot add column %q while streaming query %q writes into table %q", column.Name, queries[writer].Name, st.Table.Name).
				WithDetail("The query would go on writing rows that lack the column.").
				WithHint("Give the column a constant DEFAULT, or drop the query first.")
		}
		if refusal == nil {
			continue
		}
		if err := s.tx.work.RequireEmpty(ctx, st.Table.ID, refusal); err != nil {
			return err
		}
		added[i].Missing = nil
	}
	return nil
}

// refusalOfRows says why a column can be added only to an empty table, or returns nil.
func refusalOfRows(t *catalog.Table, column catalog.Column, fill statement.Fill) error {
	const hint = "Add a plain column, and fill it with UPDATE."
	switch {
	case fill == statement.FillPerRow:
		return sql.Unsupported("adding a generated column, or one with a volatile DEFAULT, to a table that has rows").WithHint(hint)
	case column.Missing == nil && column.NotNull:
		return sql.Errorf(sql.NotNullViolation, "column %q of relation %q contains null values", column.Name, t.Name)
	case column.Missing != nil && len(*column.Missing.Literal) > maxMissingBytes:
		return sql.Errorf(sql.ProgramLimitExceeded, "a column that is added to a table with rows can have a DEFAULT of at most %d bytes", maxMissingBytes).WithHint(hint)
	default:
		return nil
	}
}
