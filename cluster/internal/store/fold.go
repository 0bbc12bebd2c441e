package store

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
)

// foldIfDue makes a base of the table's present rows, if enough of what a scan reads is dead.
// A table that only grows is never folded.
func (s *Store) foldIfDue(ctx context.Context, t *tableState, out *scratch) (func(*draft), error) {
	if !s.options.foldIsDue(t) {
		return nil, nil
	}
	pieces, err := s.liveRows(ctx, t, out)
	if err == nil && t.Rejected {
		pieces, err = s.newestRows(ctx, t, pieces, out)
	}
	if err != nil {
		return nil, err
	}
	folded := &base{Seq: t.changed, Pieces: pieces, Watermark: t.watermark, index: newKeyIndex()}
	if t.base().index.used.Load() {
		// Build the next index here, or else a statement would have to.
		alone := &tableState{definition: t.definition, bases: []*base{folded}}
		alone.derive()
		if err := s.candidates(ctx, alone, nil, nil); err != nil {
			return nil, err
		}
	}
	return func(d *draft) { d.installBase(t.Desc.ID, folded) }, nil
}

func (o Options) foldIsDue(t *tableState) bool {
	totals := t.totals
	switch {
	case t.logCost == 0 || t.Queue:
		return false
	case t.Rejected && totals.inserts > o.RejectedRows+o.RejectedRows/rowsPerRetraction:
		return true
	case totals.retractions == 0 || t.logCost < o.packBytes:
		return false
	}
	// Each retraction stands for two dead rows: itself and its insert.
	return totals.retractions*rowsPerRetraction >= totals.rows() ||
		totals.retractionBytes*(rowsPerRetraction+2) >= float64(totals.bytes) ||
		totals.retractionBytes >= maxRetractionBytes
}

// A folder copies the rows that survive retraction.
type folder struct {
	store     *Store
	table     *tableState
	canceller *canceller
	writer    *pieceWriter
}

// liveRows returns pieces that hold the table's rows and no retraction.
func (s *Store) liveRows(ctx context.Context, t *tableState, out *scratch) ([]*piece, error) {
	spans := t.rowsAt(t.base(), t.changed)
	c, err := s.newCanceller(ctx, t.definition, spans)
	if err != nil {
		return nil, err
	}
	f := &folder{store: s, table: t, canceller: c, writer: out.newWriter(t.Desc)}
	for _, whole := range spans {
		if err := f.fold(ctx, whole); err != nil {
			return nil, err
		}
	}
	if err := c.finish(); err != nil {
		return nil, err
	}
	return f.writer.finish(ctx)
}

// fold passes on the survivors of one piece. A large one that loses nothing stays as it is.
func (f *folder) fold(ctx context.Context, whole span) error {
	p := whole.piece
	reusable := !p.inline() && p.Retractions == 0 && p.Bytes >= f.store.options.segmentBytes/4
	owed := f.canceller.owed
	if reusable && owed == 0 {
		return f.writer.keep(ctx, p)
	}
	var runs []run
	var left []survivors
	err := f.store.consume(f.table, whole).each(ctx, func(r run) error {
		runs, left = append(runs, r), append(left, survivors{})
		f.canceller.sift(r, &left[len(left)-1])
		return nil
	})
	if err != nil {
		return err
	}
	if reusable && f.canceller.owed == owed {
		return f.writer.keep(ctx, p)
	}
	f.store.cache.forget(p)
	for i, r := range runs {
		if err := f.writer.add(ctx, left[i].of(r.Batch)); err != nil {
			return err
		}
	}
	return nil
}

// of returns the survivors as a batch, with no watermarks or positions.
func (left survivors) of(b *batch.Batch) *batch.Batch {
	bare := &batch.Batch{Len: b.Len, Cols: b.Cols}
	if left.whole {
		return bare
	}
	kept := batch.New(b.Types())
	kept.AppendRows(bare, left.rows)
	if slices.ContainsFunc(left.weights, func(weight int64) bool { return weight > 1 }) {
		kept.Weights = left.weights
	}
	return kept
}

// newestRows drops all but the newest Options.RejectedRows from pieces that hold no retraction.
func (s *Store) newestRows(ctx context.Context, t *tableState, pieces []*piece, out *scratch) ([]*piece, error) {
	excess := -s.options.RejectedRows
	for _, p := range pieces {
		excess += p.Inserts
	}
	for excess > 0 && pieces[0].Inserts <= excess {
		excess, pieces = excess-pieces[0].Inserts, pieces[1:]
	}
	if excess <= 0 {
		return pieces, nil
	}
	w := out.newWriter(t.Desc)
	err := s.consume(t, span{piece: pieces[0]}).each(ctx, func(r run) error {
		var left survivors
		for row := range r.Len {
			dropped := min(r.Weight(row), excess)
			if excess -= dropped; dropped < r.Weight(row) {
				left.rows, left.weights = append(left.rows, int32(row)), append(left.weights, r.Weight(row)-dropped)
			}
		}
		return w.add(ctx, left.of(r.Batch))
	})
	if err != nil {
		return nil, err
	}
	oldest, err := w.finish(ctx)
	return append(oldest, pieces[1:]...), err
}
