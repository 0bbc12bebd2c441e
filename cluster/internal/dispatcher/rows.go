package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/millrace-sql/millrace/cluster/internal/archive"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// partBytes is about the size of the store's own segments, which these become.
const partBytes = 2 << 20

// A rowWriter turns weighted rows into segments, each an object whose name starts with prefix.
type rowWriter struct {
	ctx     context.Context
	to      archive.Putter
	prefix  string
	segment *segment.Writer
	parts   []table.Part
}

func newRowWriter(ctx context.Context, to archive.Putter, prefix string, columns []types.Type) *rowWriter {
	return &rowWriter{ctx: ctx, to: to, prefix: prefix, segment: segment.NewWriter(columns)}
}

func (w *rowWriter) add(b *batch.Batch) error {
	if err := w.segment.Add(&batch.Batch{Len: b.Len, Cols: b.Cols, Weights: b.Weights}); err != nil || w.segment.Size() < partBytes {
		return err
	}
	return w.cut()
}

func (w *rowWriter) addNegated(b *batch.Batch) error {
	negated := &batch.Batch{Len: b.Len, Cols: b.Cols, Weights: make([]int64, b.Len)}
	for row := range b.Len {
		negated.Weights[row] = -b.Weight(row)
	}
	return w.add(negated)
}

// cut puts the rows so far among the parts.
func (w *rowWriter) cut() error {
	if w.segment.Size() == 0 {
		return nil
	}
	data, inserts, retractions, err := w.segment.Finish()
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s%d.rows", w.prefix, len(w.parts))
	w.parts = append(w.parts, table.Part{Object: name, Bytes: int64(len(data)), Inserts: inserts, Retractions: retractions})
	return w.to.Put(w.ctx, name, data)
}

func wholeRows(t *catalog.Table) table.Scan {
	scan := table.Scan{Table: t}
	for column := range t.Columns {
		scan.Columns = append(scan.Columns, column)
	}
	return scan
}

// scanAll visits the rows that a view shows of a table.
func scanAll(ctx context.Context, view *store.View, t *catalog.Table, visit func(*batch.Batch) error) error {
	rows, err := view.Scan(ctx, wholeRows(t))
	if err != nil {
		return err
	}
	return visitAll(ctx, rows, visit)
}

// visitAll closes rows.
func visitAll(ctx context.Context, rows table.Reader, visit func(*batch.Batch) error) error {
	defer rows.Close()
	b, err := rows.Next(ctx)
	for ; err == nil; b, err = rows.Next(ctx) {
		if err := visit(b); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// savedRows are the rows of a table in a savepoint.
type savedRows struct {
	Columns []types.Type `json:"columns"`
	Parts   []table.Part `json:"parts,omitempty"`
	// Expired reports that retention had dropped some.
	Expired bool `json:"expired,omitempty"`
}

func (s *savedRows) visit(ctx context.Context, files table.Objects, visit func(*batch.Batch) error) error {
	for _, part := range s.Parts {
		batches, err := segment.Read(ctx, files, part, s.Columns)
		for i := 0; i < len(batches) && err == nil; i++ {
			err = visit(batches[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
