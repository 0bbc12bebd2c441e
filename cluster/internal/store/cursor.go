package store

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A run is a stored batch, which must not be changed, and the span that it is from.
type run struct {
	*batch.Batch
	span span
}

// seq returns the commit that wrote a row.
func (r run) seq(row int) table.Seq {
	if r.span.packed {
		return table.Seq(r.Positions[row])
	}
	return r.span.first
}

// withCommits returns a view of the batch in which each row's position is its commit. It may use buffer.
func (r run) withCommits(buffer *[]int64) *batch.Batch {
	view := *r.Batch
	if !r.span.packed {
		view.Positions = repeat(buffer, int64(r.span.first), r.Len)
	}
	return &view
}

// repeat makes buffer hold value n times, and returns it.
func repeat(buffer *[]int64, value int64, n int) []int64 {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	for i := range *buffer {
		(*buffer)[i] = value
	}
	return *buffer
}

// A cursor reads spans as they are stored, holding one piece at a time.
type cursor struct {
	store *Store
	desc  *catalog.Table
	spans []span
	// keep puts what is read in the cache.
	keep bool
	// columns, if not nil, lets the others be nil in a run. No span may then be only a part of its piece.
	columns []int

	span    span
	batches []*batch.Batch
}

func (s *Store) newCursor(desc *catalog.Table, spans []span) *cursor {
	var bytes int64
	for _, span := range spans {
		bytes += span.piece.Bytes
	}
	return &cursor{store: s, desc: desc, spans: spans, keep: s.worthCaching(bytes)}
}

// next returns a run that is not empty, or io.EOF.
func (c *cursor) next(ctx context.Context) (run, error) {
	for {
		for len(c.batches) > 0 {
			b := c.span.clip(c.batches[0])
			if c.batches = c.batches[1:]; b != nil {
				return run{b, c.span}, nil
			}
		}
		if len(c.spans) == 0 {
			return run{}, io.EOF
		}
		batches, err := c.read(ctx, c.spans[0].piece)
		if err != nil {
			return run{}, err
		}
		c.span, c.spans, c.batches = c.spans[0], c.spans[1:], batches
	}
}

func (c *cursor) read(ctx context.Context, p *piece) ([]*batch.Batch, error) {
	if o := p.outline.Load(); o != nil && c.columns != nil && !c.keep {
		return o.read(ctx, c.desc, 0, len(o.inserts), c.columns)
	}
	d, err := c.store.decode(ctx, c.desc, p, c.keep)
	if err != nil {
		return nil, err
	}
	return d.batches, nil
}

// each calls use for all the runs that are left.
func (c *cursor) each(ctx context.Context, use func(run) error) error {
	for {
		r, err := c.next(ctx)
		if err != nil {
			return unlessEOF(err)
		}
		if err := use(r); err != nil {
			return err
		}
	}
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// clip returns the rows of one of the piece's batches that are in the span, or nil if none is.
func (s span) clip(b *batch.Batch) *batch.Batch {
	if !s.packed {
		return b
	}
	from, _ := slices.BinarySearch(b.Positions, int64(s.first))
	to, _ := slices.BinarySearch(b.Positions, int64(s.last)+1)
	if from >= to {
		return nil
	}
	if to-from == b.Len {
		return b
	}
	clipped := batch.New(b.Types())
	clipped.AppendRange(b, from, to)
	return clipped
}

// A changeReader is the table.Reader of Changes.
type changeReader struct {
	cursor    *cursor
	columns   []int
	positions []int64
	release   func()
}

func (c *changeReader) Next(ctx context.Context) (*batch.Batch, error) {
	r, err := c.cursor.next(ctx)
	if err != nil {
		return nil, err
	}
	return r.withCommits(&c.positions).Select(c.columns), nil
}

func (c *changeReader) Close() error {
	c.release()
	return nil
}
