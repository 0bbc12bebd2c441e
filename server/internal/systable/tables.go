package systable

import (
	"context"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var tableColumns = []catalog.Column{column("name", types.Text), column("kind", types.Text), column("rows", types.Int8)}

// openTables gives an external table or a view NULL for its rows.
func (s Scanner) openTables(_ context.Context, request table.Scan) (table.Reader, error) {
	rows := batch.New(request.Table.Types())
	for _, t := range s.View.Tables() {
		count := null
		if t.Kind == catalog.Stored || t.Kind == catalog.Sink {
			count = types.Value{Int: s.View.Rows(t.ID)}
		}
		rows.AppendValues(text(t.Name), text(t.Kind), count)
	}
	return scan.Batch(rows.Select(request.Columns)), nil
}
