package store

import (
	"context"
	"fmt"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A scratch writes objects and keeps them until release. Those that no commit has named by then are deleted.
type scratch struct {
	store *Store
	names []string
}

func (s *scratch) put(ctx context.Context, kind string, data []byte) (name string, err error) {
	name = fmt.Sprintf("store/%s/%d-%d", kind, s.store.epoch, s.store.lastObject.Add(1))
	s.store.keeper.reference([]string{name}, +1)
	s.names = append(s.names, name)
	return name, s.store.objects.Put(ctx, name, data)
}

func (s *scratch) release() {
	s.store.keeper.reference(s.names, -1)
	s.names = nil
}

// A pieceWriter turns batches into pieces of about Options.segmentBytes.
type pieceWriter struct {
	scratch *scratch
	table   catalog.TableID
	segment *segment.Writer
	pieces  []*piece
}

func (s *scratch) newWriter(desc *catalog.Table) *pieceWriter {
	return &pieceWriter{scratch: s, table: desc.ID, segment: segment.NewWriter(desc.Types())}
}

func (w *pieceWriter) add(ctx context.Context, b *batch.Batch) error {
	if err := w.segment.Add(b); err != nil {
		return err
	}
	if int64(w.segment.Size()) < w.scratch.store.options.segmentBytes {
		return nil
	}
	return w.cut(ctx, 0)
}

// keep adds a piece as it is, after the rows so far.
func (w *pieceWriter) keep(ctx context.Context, p *piece) error {
	err := w.cut(ctx, 0)
	w.pieces = append(w.pieces, p)
	return err
}

// finish returns the pieces. All that it wrote are objects.
func (w *pieceWriter) finish(ctx context.Context) ([]*piece, error) {
	err := w.cut(ctx, 0)
	return w.pieces, err
}

// finishInline is finish, except that a small last piece rides in the commit.
func (w *pieceWriter) finishInline(ctx context.Context) ([]*piece, error) {
	err := w.cut(ctx, table.InlineBytes)
	return w.pieces, err
}

func (w *pieceWriter) cut(ctx context.Context, inlineBytes int) error {
	if w.segment.Size() == 0 {
		return nil
	}
	bounds := w.segment.Bounds()
	data, inserts, retractions, err := w.segment.Finish()
	if err != nil {
		return err
	}
	p := &piece{Part: table.Part{Bytes: int64(len(data)), Inserts: inserts, Retractions: retractions, Bounds: bounds}}
	if len(data) <= inlineBytes {
		p.Inline = data
	} else {
		p.Object, err = w.scratch.put(ctx, fmt.Sprintf("table-%d", w.table), data)
	}
	w.pieces = append(w.pieces, p)
	return err
}
