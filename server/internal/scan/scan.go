// Package scan serves rows that the server holds itself as the tables that execution reads.
package scan

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
)

// Batch returns a reader of b's rows.
func Batch(b *batch.Batch) table.Reader { return &single{b} }

type single struct{ rows *batch.Batch }

func (s *single) Next(context.Context) (*batch.Batch, error) {
	rows := s.rows
	if s.rows = nil; rows == nil || rows.Len == 0 {
		return nil, io.EOF
	}
	return rows, nil
}

func (*single) Close() error { return nil }

// Project returns some columns of whole rows. Closing the result closes rows.
func Project(rows table.Reader, columns []int) table.Reader { return projection{rows, columns} }

type projection struct {
	table.Reader
	columns []int
}

func (p projection) Next(ctx context.Context) (*batch.Batch, error) {
	b, err := p.Reader.Next(ctx)
	if err != nil {
		return nil, err
	}
	return b.Select(p.columns), nil
}

// Only serves a plan that has a single scan, of a table whose whole rows come from the reader. The scan closes it.
type Only struct{ Rows table.Reader }

// Scan implements table.Scanner.
func (o Only) Scan(_ context.Context, request table.Scan) (table.Reader, error) {
	return Project(o.Rows, request.Columns), nil
}

// Each passes every batch to visit, and closes rows.
func Each(ctx context.Context, rows table.Reader, visit func(*batch.Batch) error) error {
	defer rows.Close()
	for {
		b, err := rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(b)
		}
		if err != nil {
			return err
		}
	}
}
