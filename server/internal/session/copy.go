package session

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/server/internal/scan"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

func isBinary(options []statement.Option) bool {
	return slices.ContainsFunc(options, func(o statement.Option) bool { return o.Key == "format" && strings.EqualFold(o.Value, "binary") })
}

func (s *session) copyFrom(ctx context.Context, st *statement.CopyFrom) (int, error) {
	return s.mutate(ctx, mutation{table: st.Insert.Table, produce: func(w *writer) error {
		data := s.client.CopyIn(ctx, isBinary(st.Options), len(st.Input.Columns))
		rows, err := connector.NewCopyReader(data, st.Input, st.Options, s.Zone())
		if err != nil {
			return err
		}
		if err := s.engine.evaluate(ctx, st.Insert.Plan, scan.Only{Rows: rows}, w.insert); err != nil {
			return err
		}
		// The rows may end at a marker, after which the client can still give up.
		_, err = io.Copy(io.Discard, data)
		return err
	}}, nil)
}

func (s *session) copyTo(ctx context.Context, st *statement.CopyTo) (rows int, _ error) {
	output := &catalog.Table{}
	for _, column := range st.Plan.Columns() {
		output.Columns = append(output.Columns, catalog.Column{Name: column.Name, Type: column.Type})
	}
	data := s.client.CopyOut(isBinary(st.Options), len(output.Columns))
	w, err := connector.NewCopyWriter(data, output, st.Options, s.Zone())
	if err != nil {
		return 0, err
	}
	err = s.query(ctx, st.Plan, func(b *batch.Batch) error {
		rows += b.Len
		return cmp.Or(w.Write(b), ctx.Err())
	})
	if err == nil {
		err = w.Finish()
	}
	if err != nil {
		return 0, err
	}
	return rows, data.Close()
}
