package systable

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var tableColumns = []catalog.Column{column("name", types.Text), column("kind", types.Text), column("rows", types.Int8)}

// openTables counts rows only if that column is read. The count of an external table or a view is NULL.
func (s Scanner) openTables(ctx context.Context, request table.Scan) (_ table.Reader, err error) {
	counting := slices.Contains(request.Columns, request.Table.ColumnIndex("rows"))
	rows := batch.New(request.Table.Types())
	for _, t := range s.View.Tables() {
		count := null
		if counting && (t.Kind == catalog.Stored || t.Kind == catalog.Sink) {
			if count, err = s.count(ctx, t); err != nil {
				return nil, err
			}
		}
		rows.AppendValues(text(t.Name), text(t.Kind), count)
	}
	return scan.Batch(rows.Select(request.Columns)), nil
}

func (s Scanner) count(ctx context.Context, t *catalog.Table) (count types.Value, err error) {
	rows, err := s.View.Scan(ctx, table.Scan{Table: t})
	if err != nil {
		return count, err
	}
	err = scan.Each(ctx, rows, func(b *batch.Batch) error {
		count.Int += int64(b.Len)
		return nil
	})
	return count, err
}
