package session

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/server/internal/systable"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// columns describes a statement's result. It is nil if there is none, and empty for a SELECT of no columns.
func (s *session) columns(bound statement.Statement) ([]pgwire.Column, error) {
	columns := []pgwire.Column{}
	switch st := bound.(type) {
	case *statement.Select:
		for _, column := range st.Plan.Columns() {
			columns = append(columns, pgwire.Column{Name: column.Name, Type: column.Type})
		}
		return columns, nil
	case *statement.ShowObjects:
		listing := listingOf(st.Kind)
		for _, position := range listing.Columns {
			column := listing.Table.Columns[position]
			columns = append(columns, pgwire.Column{Name: column.Name, Type: column.Type})
		}
		return columns, nil
	case *statement.Explain:
		return textColumns("QUERY PLAN"), nil
	case *statement.ShowCreate:
		return textColumns("definition"), nil
	case *statement.ShowSetting:
		if st.Name.Text == allSettings {
			return textColumns("name", "setting", "description"), nil
		}
		entry, err := s.settings.Get(st.Name.Text)
		return textColumns(entry.Name), atName(st.Name, err)
	default:
		return nil, nil
	}
}

func textColumns(names ...string) (columns []pgwire.Column) {
	for _, name := range names {
		columns = append(columns, pgwire.Column{Name: name, Type: types.Of(types.Text)})
	}
	return columns
}

// sendText sends rows of the given width, whose values are listed row after row.
func sendText(result pgwire.Result, width int, values ...string) error {
	rows := batch.New(slices.Repeat([]types.Type{types.Of(types.Text)}, width))
	for i, value := range values {
		rows.Cols[i%width].AppendValue(types.Value{Text: value})
	}
	rows.Len = len(values) / width
	return result.Rows(rows)
}

func (s *session) explain(st *statement.Explain, result pgwire.Result) error {
	defaults, err := s.defaultsFor(st.Statement)
	if err != nil {
		return err
	}
	lines, err := planner.Explain(st.Statement, defaults)
	if err != nil {
		return err
	}
	return sendText(result, 1, lines...)
}

// listingOf returns the part of a system table that SHOW lists.
func listingOf(kind statement.ObjectKind) table.Scan {
	listing, names := table.Scan{Table: systable.Table("tables")}, []string{"name", "kind"}
	if kind != statement.Table {
		listing.Table, names = systable.Table("queries"), []string{"name", "state", "parallelism", "restarts", "error"}
	}
	for _, name := range names {
		listing.Columns = append(listing.Columns, listing.Table.ColumnIndex(name))
	}
	return listing
}

func (s *session) showObjects(ctx context.Context, st *statement.ShowObjects, result pgwire.Result) error {
	view := s.engine.Cluster.View()
	defer view.Release()
	rows, err := s.scanner(view).Scan(ctx, listingOf(st.Kind))
	if err != nil {
		return err
	}
	return scan.Each(ctx, rows, result.Rows)
}

// showCreate shows for a sink table the query that makes it.
func (s *session) showCreate(st *statement.ShowCreate, result pgwire.Result) error {
	if st.Kind == statement.Table {
		t := s.table(st.Name.Text)
		if t == nil {
			return s.pointToOutput(sql.Errorf(sql.UndefinedTable, "relation %q does not exist", st.Name.Text).At(st.Name.Pos), st.Name.Text)
		}
		if t.Kind != catalog.Sink {
			return sendText(result, 1, t.Definition)
		}
	}
	q, err := s.engine.Cluster.Query(st.Name.Text)
	if err != nil {
		return atName(st.Name, err)
	}
	return sendText(result, 1, q.Definition)
}
