package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// An outline is what it takes to read single batches and columns of a piece.
type outline struct {
	directory *segment.Directory
	objects   table.Stretches
	// inserts adds up the positive weights of each batch.
	inserts []int64
}

// decode returns the rows of a piece. Unless keep is set, they push nothing out of the cache.
func (s *Store) decode(ctx context.Context, desc *catalog.Table, p *piece, keep bool) (*decoded, error) {
	d, err := s.decodeAsWritten(ctx, desc, p, keep)
	if err != nil {
		return nil, err
	}
	return d.as(desc)
}

func (s *Store) decodeAsWritten(ctx context.Context, desc *catalog.Table, p *piece, keep bool) (*decoded, error) {
	if p.held != nil {
		return p.held, ctx.Err()
	}
	if d := s.cache.get(p); d != nil {
		return d, ctx.Err()
	}
	var batches []*batch.Batch
	var directory *segment.Directory
	var err error
	stretches, partial := s.objects.(table.Stretches)
	if partial && !p.inline() && p.outline.Load() == nil {
		batches, directory, err = segment.Survey(ctx, s.objects, p.Part, desc.Types())
	} else {
		batches, err = segment.ReadOlder(ctx, s.objects, p.Part, desc.Types())
	}
	if err != nil {
		return nil, readingTable(desc, err)
	}
	d := newDecoded(p, batches)
	if directory != nil {
		p.outline.Store(&outline{directory, stretches, d.inserts})
	}
	if keep {
		s.cache.put(d)
	}
	return d, nil
}

func newDecoded(p *piece, batches []*batch.Batch) *decoded {
	// A vector's headers and padding outweigh the values of a few rows.
	const vectorBytes = 384
	d := &decoded{piece: p, batches: batches, inserts: make([]int64, len(batches))}
	for i, b := range batches {
		d.bytes += int64(b.Size() + vectorBytes*(len(b.Cols)+1))
		if len(b.Weights) == 0 {
			d.inserts[i] = int64(b.Len)
		}
		for _, weight := range b.Weights {
			d.inserts[i] += max(weight, 0)
		}
	}
	return d
}

// read returns some columns of the batches [from, to), with nil for the others.
func (o *outline) read(ctx context.Context, desc *catalog.Table, from, to int, columns []int) ([]*batch.Batch, error) {
	batches, err := o.directory.Read(ctx, o.objects, from, to, columns)
	if err != nil {
		return nil, readingTable(desc, err)
	}
	return widen(desc, batches, columns)
}

func readingTable(desc *catalog.Table, err error) error {
	return fmt.Errorf("reading table %q: %w", cmp.Or(desc.Name, table.Rejected().Name), err)
}
