package systable

import (
	"context"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	viewColumns     = []catalog.Column{column("name", types.Text), column("definition", types.Text)}
	functionColumns = []catalog.Column{
		column("name", types.Text), column("signature", types.Text), column("returns", types.Text), column("definition", types.Text),
	}
)

func (s Scanner) openViews(_ context.Context, request table.Scan) (table.Reader, error) {
	rows := batch.New(request.Table.Types())
	for _, t := range s.View.Tables() {
		if t.Kind == catalog.View {
			rows.AppendValues(text(t.Name), text(t.Definition))
		}
	}
	return scan.Batch(rows.Select(request.Columns)), nil
}

func (s Scanner) openFunctions(_ context.Context, request table.Scan) (table.Reader, error) {
	functions, err := s.View.AllFunctions()
	if err != nil {
		return nil, err
	}
	rows := batch.New(request.Table.Types())
	for _, f := range functions {
		rows.AppendValues(text(f.Name), text(f.Signature()), text(f.Result.String()), text(f.Definition))
	}
	return scan.Batch(rows.Select(request.Columns)), nil
}
