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
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// columns describes a statement's result. It is nil if there is none, and empty for a SELECT of no columns.
func (s *session) columns(bound statement.Statement) ([]pgwire.Column, error) {
	if returning := returningOf(bound); returning != nil {
		return resultColumns(returning.Plan), nil
	}
	columns := []pgwire.Column{}
	switch st := bound.(type) {
	case *statement.Select:
		return resultColumns(st.Plan), nil
	case *statement.ShowObjects:
		listing := listingOf(st.Kind)
		for _, position := range listing.Columns {
			column := listing.Table.Columns[position]
			columns = append(columns, pgwire.Column{Name: column.Name, Type: column.Type})
		}
		return columns, nil
	case *statement.Subscribe:
		if s.inPsql() {
			return nil, nil
		}
		return subscriptionColumns(st), nil
	case *statement.Fetch:
		return s.fetchColumns(st), nil
	case *statement.Explain, *statement.ExplainQuery:
		return textColumns("QUERY PLAN"), nil
	case *statement.Backup:
		return textColumns("backup"), nil
	case *statement.AlterQuery:
		if st.Action != statement.Savepoint {
			return nil, nil
		}
		return textColumns("savepoint"), nil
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

func resultColumns(plan logical.Node) []pgwire.Column {
	columns := []pgwire.Column{}
	for _, column := range plan.Columns() {
		columns = append(columns, pgwire.Column{Name: column.Name, Type: column.Type})
	}
	return columns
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

func (s *session) explain(ctx context.Context, st *statement.Explain, result pgwire.Result) error {
	defaults, err := s.defaultsFor(st.Statement)
	if err != nil {
		return err
	}
	lines, err := planner.Explain(st.Statement, defaults)
	if err != nil {
		return err
	}
	upgrade, err := s.explainUpgrade(ctx, st.Statement)
	if err != nil {
		return err
	}
	return sendText(result, 1, append(lines, upgrade...)...)
}

// explainQuery does not wait for the session's writes to reach the query, since it may be asked why they do not.
func (s *session) explainQuery(ctx context.Context, st *statement.ExplainQuery, result pgwire.Result) error {
	job, err := s.engine.Cluster.Report(ctx, st.Name.Text)
	if err != nil {
		return atName(st.Name, err)
	}
	return sendText(result, 1, job.Lines()...)
}

var listings = map[statement.ObjectKind]struct {
	table   string
	columns []string
}{
	statement.Table:          {"tables", []string{"name", "kind"}},
	statement.View:           {"views", []string{"name"}},
	statement.Function:       {"functions", []string{"signature", "returns"}},
	statement.StreamingQuery: {"queries", []string{"name", "state", "parallelism", "restarts", "error"}},
}

// listingOf returns the part of a system table that SHOW lists.
func listingOf(kind statement.ObjectKind) table.Scan {
	listing := table.Scan{Table: systable.Table(listings[kind].table)}
	for _, name := range listings[kind].columns {
		listing.Columns = append(listing.Columns, listing.Table.ColumnIndex(name))
	}
	return listing
}

func (s *session) showObjects(ctx context.Context, st *statement.ShowObjects, result pgwire.Result) error {
	view := s.view()
	defer view.Release()
	rows, err := s.scanner(view).Scan(ctx, listingOf(st.Kind))
	if err != nil {
		return err
	}
	return scan.Each(ctx, rows, result.Rows)
}

// showCreate shows for a sink table the query that makes it.
func (s *session) showCreate(st *statement.ShowCreate, result pgwire.Result) error {
	if st.Kind == statement.Function {
		return s.showFunction(st.Name, result)
	}
	if st.Kind != statement.StreamingQuery {
		t := s.table(st.Name.Text)
		if t == nil {
			return s.pointToOutput(sql.Errorf(sql.UndefinedTable, "relation %q does not exist", st.Name.Text).At(st.Name.Pos), st.Name.Text)
		}
		if st.Kind == statement.View && t.Kind != catalog.View {
			return sql.Errorf(sql.WrongObjectType, "%q is not a view", t.Name).At(st.Name.Pos)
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

// showFunction sends a row for each overload.
func (s *session) showFunction(name statement.Name, result pgwire.Result) error {
	view := s.view()
	defer view.Release()
	overloads, err := view.Functions(name.Text)
	if err != nil {
		return err
	}
	if len(overloads) == 0 {
		return sql.Errorf(sql.UndefinedFunction, "could not find a function named %q", name.Text).At(name.Pos)
	}
	var definitions []string
	for _, f := range overloads {
		definitions = append(definitions, f.Definition)
	}
	return sendText(result, 1, definitions...)
}
