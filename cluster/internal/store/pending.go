package store

import (
	"context"
	"slices"
	"sort"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// pending is a workspace's changes to one table, in order and numbered from 0. A copy shares nothing that
// changes but keys, so a savepoint or a view needs no more than a copy.
type pending struct {
	// chunks[:spilled] are objects, and the rest are one batch each in memory.
	chunks  []chunk
	spilled int
	rows    int64
	// heldBytes is the size of those batches. retractedBytes is about that of all retractions, which a scan gathers.
	heldBytes, retractedBytes int64
	// cleared reports that the committed rows go, all of them.
	cleared bool
	// churned reports that a retraction may be of a row that is itself pending.
	churned bool
	// retractedFrom is the table from which the first retraction came.
	retractedFrom *vintage
	keys          *pendingKeys
	// keyEdits is how many of the edits to keys are of these changes.
	keyEdits int
}

type chunk struct {
	piece *piece
	first int64
}

func heldChunk(b *batch.Batch, first int64) chunk {
	p := &piece{}
	p.held = newDecoded(p, []*batch.Batch{b})
	p.Bytes, p.Inserts = int64(b.Size()), p.held.inserts[0]
	p.Retractions = int64(b.Len) - p.Inserts
	return chunk{p, first}
}

// add borrows b, whose weights are 1 or -1. A small batch takes in those before it that are no larger,
// so there are few of them, and a row is copied a logarithmic number of times.
func (p *pending) add(b *batch.Batch) {
	kept, rows := len(p.chunks), b.Len
	for ; kept > p.spilled; kept-- {
		last := p.chunks[kept-1].piece.held.batches[0]
		if last.Len > rows || last.Len+rows > batch.DefaultRows || len(last.Cols) != len(b.Cols) {
			break
		}
		rows += last.Len
	}
	joined := batch.New(b.Types())
	for _, c := range p.chunks[kept:] {
		joined.Append(c.piece.held.batches[0])
		p.heldBytes -= c.piece.Bytes
	}
	joined.Append(&batch.Batch{Len: b.Len, Cols: b.Cols, Weights: b.Weights})
	p.rows += int64(b.Len)
	added := heldChunk(joined, p.rows-int64(rows))
	p.chunks, p.heldBytes = append(p.chunks[:kept:kept], added), p.heldBytes+added.piece.Bytes
	rowBytes := int64(b.Size()/b.Len + retractionOverhead)
	for _, weight := range b.Weights {
		if weight < 0 {
			p.retractedBytes += rowBytes
		}
	}
}

// spill moves the batches in memory to objects.
func (p *pending) spill(ctx context.Context, desc *catalog.Table, out *scratch) error {
	w, first := out.newWriter(desc), p.chunks[p.spilled].first
	if err := p.each(ctx, out.store, desc, first, func(b *batch.Batch, _ int64) error { return w.add(ctx, b) }); err != nil {
		return err
	}
	pieces, err := w.finish(ctx)
	if err != nil {
		return err
	}
	p.chunks = slices.Clip(p.chunks[:p.spilled])
	for _, written := range pieces {
		p.chunks = append(p.chunks, chunk{written, first})
		first += written.Inserts + written.Retractions
	}
	p.spilled, p.heldBytes = len(p.chunks), 0
	return nil
}

// chunkOf returns the position of the chunk that has a change, or of the last one if there is no such change.
func (p *pending) chunkOf(number int64) int {
	return max(sort.Search(len(p.chunks), func(i int) bool { return p.chunks[i].first > number })-1, 0)
}

// spans returns the chunks from a position on, as one commit that comes after all others.
func (p *pending) spans(from int) []span {
	const never = table.Seq(1 << 62)
	spans := make([]span, len(p.chunks)-from)
	for i, c := range p.chunks[from:] {
		spans[i] = span{piece: c.piece, first: never, last: never, retracts: p.retractedBytes > 0}
	}
	return spans
}

// A pendingCursor reads the changes from some number on.
type pendingCursor struct {
	cursor *cursor
	// number is that of the cursor's next change.
	number, from int64
}

func (p *pending) newCursor(s *Store, desc *catalog.Table, from int64) *pendingCursor {
	if from == p.rows {
		return &pendingCursor{cursor: s.newCursor(desc, nil)}
	}
	at := p.chunkOf(from)
	return &pendingCursor{cursor: s.newCursor(desc, p.spans(at)), number: p.chunks[at].first, from: from}
}

// next returns a batch, which must not be changed, and the number of its first change. It ends with io.EOF.
func (c *pendingCursor) next(ctx context.Context) (*batch.Batch, int64, error) {
	for {
		r, err := c.cursor.next(ctx)
		if err != nil {
			return nil, 0, err
		}
		first := c.number
		switch c.number += int64(r.Len); {
		case first >= c.from:
			return r.Batch, first, nil
		case c.number > c.from:
			rest := batch.New(r.Types())
			rest.AppendRange(r.Batch, int(c.from-first), r.Len)
			return rest, c.from, nil
		}
	}
}

func (p *pending) each(ctx context.Context, s *Store, desc *catalog.Table, from int64, use func(b *batch.Batch, first int64) error) error {
	for c := p.newCursor(s, desc, from); ; {
		b, first, err := c.next(ctx)
		if err != nil {
			return unlessEOF(err)
		}
		if err := use(b, first); err != nil {
			return err
		}
	}
}

// fetch adds the row of one change to rows.
func (p *pending) fetch(ctx context.Context, s *Store, desc *catalog.Table, number int64, rows *batch.Batch) error {
	c := p.chunks[p.chunkOf(number)]
	d, err := s.decode(ctx, desc, c.piece, true)
	if err != nil {
		return err
	}
	row := int(number - c.first)
	for _, b := range d.batches {
		if row < b.Len {
			rows.AppendRange(&batch.Batch{Cols: b.Cols}, row, row+1)
			break
		}
		row -= b.Len
	}
	return nil
}

// writeTo passes on the changes. A row that came and went within the transaction is left out,
// so that no query ever meets it.
func (p *pending) writeTo(ctx context.Context, desc *catalog.Table, w *pieceWriter) error {
	s := w.scratch.store
	if p.churned {
		return p.writeNet(ctx, desc, w)
	}
	for _, c := range p.chunks[:p.spilled] {
		if err := w.keep(ctx, c.piece); err != nil {
			return err
		}
	}
	return s.newCursor(desc, p.spans(p.spilled)).each(ctx, func(r run) error { return w.add(ctx, r.Batch) })
}

func (p *pending) writeNet(ctx context.Context, desc *catalog.Table, w *pieceWriter) error {
	// Of each row that is retracted, so many retractions and inserts cancel.
	type pairs struct{ retractions, inserts int64 }
	cancelling := map[string]*pairs{}
	var encoded []byte
	var kept []int32
	pass := func(visit func(weight int64, known *pairs) (keep bool)) error {
		return p.each(ctx, w.scratch.store, desc, 0, func(b *batch.Batch, _ int64) error {
			kept = kept[:0]
			for row := range b.Len {
				if encoded = rowcode.AppendExact(encoded[:0], b.Cols, row); visit(b.Weight(row), cancelling[string(encoded)]) {
					kept = append(kept, int32(row))
				}
			}
			return w.add(ctx, pick(b, kept))
		})
	}
	countRetractions := func(weight int64, known *pairs) bool {
		if weight < 0 && known == nil {
			cancelling[string(encoded)] = &pairs{retractions: 1}
		} else if weight < 0 {
			known.retractions++
		}
		return false
	}
	countInserts := func(weight int64, known *pairs) bool {
		if weight > 0 && known != nil {
			known.inserts = min(known.inserts+1, known.retractions)
		}
		return false
	}
	for _, count := range []func(int64, *pairs) bool{countRetractions, countInserts} {
		if err := pass(count); err != nil {
			return err
		}
	}
	for _, known := range cancelling {
		known.retractions = known.inserts
	}
	return pass(func(weight int64, known *pairs) bool {
		if known == nil {
			return true
		}
		left := &known.inserts
		if weight < 0 {
			left = &known.retractions
		}
		*left--
		return *left < 0
	})
}

func pick(from *batch.Batch, rows []int32) *batch.Batch {
	picked := batch.New(from.Types())
	picked.AppendRows(from, rows)
	return picked
}
