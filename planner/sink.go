package planner

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/internal/physical"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// sinkTable describes the table that a query owns, with what later queries may rely on.
func sinkTable(query *statement.CreateQuery, result physical.Stream) *catalog.Table {
	table := &catalog.Table{
		Name: query.Name.Text, Kind: catalog.Sink, Definition: query.Definition,
		Key: result.KeyPositions(), AppendOnly: result.AppendOnly,
	}
	for _, c := range result.Columns {
		table.Columns = append(table.Columns, catalog.Column{Name: c.Name, Type: c.Type})
	}
	if column := result.EventTime(); column >= 0 {
		table.Watermark = &catalog.Watermark{Column: column}
	}
	return table
}

// checkInto refuses a query whose rows would break a promise of its INTO table.
func checkInto(query *statement.CreateQuery, result physical.Stream) error {
	into := query.Into
	if into.Kind == catalog.Stored && into.AppendOnly && !result.AppendOnly {
		return sql.Errorf(sql.FeatureNotSupported, "table %q accepts only inserts, but this query updates its rows", into.Name).
			At(query.IntoPos).
			WithDetail("A table with a WATERMARK and no PRIMARY KEY is append-only.").
			WithHint("Group by a window such as TUMBLE over an append-only table, or write to a table with a PRIMARY KEY.")
	}
	outsideKey := func(column int) bool { return !slices.Contains(into.Key, column) }
	if len(into.Key) > 0 && (result.Key == nil || slices.ContainsFunc(result.KeyPositions(), outsideKey)) {
		return sql.Errorf(sql.InvalidTableDefinition, "the primary key of table %q is not a key of this query", into.Name).
			At(query.IntoPos).
			WithDetail("The query could produce two rows with the same key.").
			WithHint("GROUP BY the columns of the key, or write to a table with no PRIMARY KEY.")
	}
	return nil
}

// externalTable returns a query's view of the external table that it writes.
func externalTable(query *statement.CreateQuery, result physical.Stream) (*catalog.Table, error) {
	written := *query.Into
	if written.AppendOnly && !result.AppendOnly {
		return nil, sql.Errorf(sql.FeatureNotSupported, "table %q accepts only inserts, but this query updates its rows", written.Name).
			At(query.IntoPos).
			WithDetail("A row that has been sent there cannot be taken back.").
			WithHint("Group by a window such as TUMBLE over an append-only table, or write to a table that takes updates: " +
				"connector upsert-kafka or postgres with a PRIMARY KEY, or connector kafka with format debezium-json.")
	}
	if len(written.Columns) == 0 {
		own := sinkTable(query, result)
		if written.Columns = own.Columns; !written.AppendOnly {
			written.Key = own.Key
		}
	}
	written.AppendOnly = result.AppendOnly
	return &written, nil
}
