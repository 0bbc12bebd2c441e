package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/exec/table"
)

// fetch calls use with the row of each ordinal, and the ordinal's position. They ascend, so no piece is read twice.
func (s *Store) fetch(ctx context.Context, t *tableState, ordinals []int64, use func(i int, b *batch.Batch, row int)) error {
	for i := 0; i < len(ordinals); {
		at := t.layout[sort.Search(len(t.layout), func(p int) bool { return t.layout[p].first > ordinals[i] })-1]
		inserts, batchAt, err := s.openBatches(ctx, t, at.piece)
		if err != nil {
			return err
		}
		first, before := at.first, i
		for n := 0; n < len(inserts) && i < len(ordinals); first, n = first+inserts[n], n+1 {
			if ordinals[i] >= first+inserts[n] {
				continue
			}
			b, err := batchAt(n)
			if err != nil {
				return err
			}
			// passed is the ordinal of row, in a batch that has weights.
			for row, passed := 0, first; i < len(ordinals) && ordinals[i] < first+inserts[n]; i++ {
				if len(b.Weights) == 0 {
					row = int(ordinals[i] - first)
				}
				for len(b.Weights) > 0 && passed+max(b.Weights[row], 0) <= ordinals[i] {
					row, passed = row+1, passed+max(b.Weights[row], 0)
				}
				use(i, b, row)
			}
		}
		if i == before {
			return fmt.Errorf("a segment of table %q holds fewer rows than its commit said", t.Desc.Name)
		}
	}
	return nil
}

// openBatches returns the inserts of each batch of a piece, and a way to read one.
// A table too large for the cache is read a batch at a time, where that can be done.
func (s *Store) openBatches(ctx context.Context, t *tableState, p *piece) ([]int64, func(int) (*batch.Batch, error), error) {
	if o := p.outline.Load(); o != nil && !s.worthCaching(t.totals.bytes) && s.cache.get(p) == nil {
		return o.inserts, func(n int) (*batch.Batch, error) {
			batches, err := o.read(ctx, t.Desc, n, n+1, allColumns(len(t.Desc.Columns)))
			if err != nil {
				return nil, err
			}
			return batches[0], nil
		}, nil
	}
	d, err := s.decode(ctx, t.Desc, p, true)
	if err != nil {
		return nil, nil, err
	}
	return d.inserts, func(n int) (*batch.Batch, error) { return d.batches[n], nil }, nil
}

// withHashes calls use with each row of t whose key has one of the given hashes, and the position of that hash.
func (s *Store) withHashes(ctx context.Context, t *tableState, hashes []uint64, use func(i int, b *batch.Batch, row int)) error {
	type candidate struct {
		asked   int
		ordinal int64
	}
	var found []candidate
	err := s.candidates(ctx, t, hashes, func(i int, ordinal int64) { found = append(found, candidate{i, ordinal}) })
	if err != nil {
		return err
	}
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Compare(a.ordinal, b.ordinal) })
	ordinals := make([]int64, len(found))
	for i, c := range found {
		ordinals[i] = c.ordinal
	}
	return s.fetch(ctx, t, ordinals, func(i int, b *batch.Batch, row int) { use(found[i].asked, b, row) })
}

// withKeys calls use with each row of t that has the key of a row of keys, a batch of the key's columns alone.
func (s *Store) withKeys(ctx context.Context, t *tableState, keys *batch.Batch, use func(i int, b *batch.Batch, row int32)) error {
	h, hashes := s.newHasher(), make([]uint64, keys.Len)
	for row := range hashes {
		hashes[row] = h.key(keys.Cols, row)
	}
	var asked, held []byte
	var source, bare *batch.Batch
	var keyCols []*batch.Vector
	return s.withHashes(ctx, t, hashes, func(i int, b *batch.Batch, row int) {
		if b != source {
			source, bare, keyCols = b, &batch.Batch{Cols: b.Cols}, b.Select(t.Desc.Key).Cols
		}
		asked, held = rowcode.AppendKey(asked[:0], keys.Cols, i), rowcode.AppendKey(held[:0], keyCols, row)
		if bytes.Equal(asked, held) {
			use(i, bare, int32(row))
		}
	})
}

// lookup is View.Lookup for a batch of the key's columns alone.
func (s *Store) lookup(ctx context.Context, t *tableState, keys *batch.Batch) (*batch.Batch, []int32, error) {
	// found gathers the rows in the table's order. where[i] is one more than the row found for key i.
	found, where := batch.New(t.Desc.Types()), make([]int32, keys.Len)
	err := s.withKeys(ctx, t, keys, func(i int, b *batch.Batch, row int32) {
		found.AppendRows(b, []int32{row})
		where[i] = int32(found.Len)
	})
	if err != nil {
		return nil, nil, err
	}
	var matched, order []int32
	for i, row := range where {
		if row > 0 {
			matched, order = append(matched, int32(i)), append(order, row-1)
		}
	}
	existing := batch.New(t.Desc.Types())
	existing.AppendRows(found, order)
	return existing, matched, nil
}

// scanKey may find several rows in a sink table, whose query can have read a key both before and after it expired.
func (s *Store) scanKey(ctx context.Context, t *tableState, key *batch.Batch, columns []int) (table.Reader, error) {
	found := batch.New(t.Desc.Types())
	err := s.withKeys(ctx, t, key, func(_ int, b *batch.Batch, row int32) { found.AppendRows(b, []int32{row}) })
	if err != nil {
		return nil, err
	}
	return &batchReader{found.Select(columns)}, nil
}

// A batchReader is the table.Reader of one batch, which may be empty.
type batchReader struct{ batch *batch.Batch }

func (r *batchReader) Next(context.Context) (*batch.Batch, error) {
	b := r.batch
	if r.batch = nil; b == nil || b.Len == 0 {
		return nil, io.EOF
	}
	return b, nil
}

func (*batchReader) Close() error { return nil }
