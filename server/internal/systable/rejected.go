package systable

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var rejectedColumns = slices.Concat([]catalog.Column{column("query", types.Text)}, table.Rejected().Columns)

// A rejectedReader reads one query's rejected rows after another, and puts the query's name before each.
type rejectedReader struct {
	view    *cluster.View
	columns []int
	// stored are the columns other than the name, as positions in a query's own table.
	stored []int
	// queries[0] is the one that current reads.
	queries []cluster.Query
	current table.Reader
	names   *batch.Vector
}

func (s Scanner) openRejected(_ context.Context, request table.Scan) (table.Reader, error) {
	r := &rejectedReader{view: s.View, columns: request.Columns, queries: s.Cluster.Queries(), names: batch.NewVector(types.Of(types.Text))}
	for _, position := range request.Columns {
		if position > 0 {
			r.stored = append(r.stored, position-1)
		}
	}
	return r, nil
}

func (r *rejectedReader) Next(ctx context.Context) (*batch.Batch, error) {
	for ; len(r.queries) > 0; r.queries = r.queries[1:] {
		if r.current == nil {
			current, err := r.view.Scan(ctx, table.Scan{Table: r.queries[0].Rejected, Columns: r.stored})
			if err != nil && sql.AsError(err).Code == sql.UndefinedTable {
				continue // The query is younger than the view.
			}
			if err != nil {
				return nil, err
			}
			r.current = current
		}
		switch b, err := r.current.Next(ctx); {
		case err == nil:
			return r.named(b), nil
		case !errors.Is(err, io.EOF):
			return nil, err
		}
		if err := r.Close(); err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

func (r *rejectedReader) named(b *batch.Batch) *batch.Batch {
	r.names.Reset()
	name := []byte(r.queries[0].Name)
	for range b.Len {
		r.names.AppendBytes(name)
	}
	named, stored := &batch.Batch{Len: b.Len}, b.Cols
	for _, position := range r.columns {
		if position == 0 {
			named.Cols = append(named.Cols, r.names)
		} else {
			named.Cols, stored = append(named.Cols, stored[0]), stored[1:]
		}
	}
	return named
}

func (r *rejectedReader) Close() error {
	current := r.current
	if r.current = nil; current == nil {
		return nil
	}
	return current.Close()
}
