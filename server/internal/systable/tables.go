package systable

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var tableColumns = []catalog.Column{
	column("name", types.Text), column("kind", types.Text), column("rows", types.Int8), column("bytes", types.Int8),
	column("retention", types.Interval), column("pinned_bytes", types.Int8), column("pinned_by", types.Text),
}

// openTables gives an external table or a view NULL for its rows and bytes.
func (s Scanner) openTables(_ context.Context, request table.Scan) (table.Reader, error) {
	// To find what is pinned takes a look at every segment's entry.
	wantsPins := slices.ContainsFunc(request.Columns, func(i int) bool { return i >= request.Table.ColumnIndex("pinned_bytes") })
	rows := batch.New(request.Table.Types())
	for _, t := range s.View.Tables() {
		count, bytes, retention, pinned, pinnedBy := null, null, null, null, null
		if t.Kind == catalog.Stored || t.Kind == catalog.Sink {
			count, bytes = number(s.View.Rows(t.ID)), number(s.View.Bytes(t.ID))
		}
		if r := t.Retention; r != nil {
			retention = types.Value{Span: types.Span{Days: int32(r.Micros / types.MicrosPerDay), Micros: r.Micros % types.MicrosPerDay}}
		}
		if wantsPins {
			size, by := s.Cluster.Pinned(s.View, t.ID)
			if pinned = number(size); len(by) > 0 {
				pinnedBy = text(strings.Join(by, ", "))
			}
		}
		rows.AppendValues(text(t.Name), text(t.Kind), count, bytes, retention, pinned, pinnedBy)
	}
	return scan.Batch(rows.Select(request.Columns)), nil
}
