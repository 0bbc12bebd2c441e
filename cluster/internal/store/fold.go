package store

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
)

// foldIfDue makes a base of the table's present rows, if enough of what a scan reads is dead, or some has expired.
// Otherwise a table that only grows is never folded.
func (s *Store) foldIfDue(ctx context.Context, t *tableState, out *scratch) (func(*draft), error) {
	now := s.options.now()
	expiry := t.dueExpiry(now)
	if expiry == nil && !s.options.foldIsDue(t) {
		return nil, nil
	}
	pieces, err := s.liveRows(ctx, t, expiry, out)
	if err == nil && t.Rejected {
		pieces, err = s.newestRows(ctx, t, pieces, out)
	}
	if err != nil {
		return nil, err
	}
	folded := &base{
		Seq: t.changed, Pieces: pieces, Watermark: t.watermark, index: newKeyIndex(),
		Expired: t.base().Expired, expiredAt: t.base().expiredAt,
	}
	if expiry != nil {
		folded.Expired, folded.expiredAt = true, now
	}
	if t.base().index.used.Load() {
		// Build the next index here, or else a statement would have to.
		alone := &tableState{definition: t.definition, bases: []*base{folded}}
		alone.derive()
		if err := s.candidates(ctx, alone, nil, nil); err != nil {
			return nil, err
		}
	}
	return func(d *draft) {
		// The table may have been cleared meanwhile, which makes a newer base.
		if present := d.tables[t.Desc.ID]; present != nil && present.base().Seq <= folded.Seq && (expiry == nil || expiry.allowed(present, folded.Seq)) {
			d.installBase(present, folded)
		}
	}, nil
}

func (o Options) foldIsDue(t *tableState) bool {
	totals := t.totals
	switch {
	case t.logCost == 0 || t.Queue:
		return false
	case t.Rejected && o.rejectedOverflow(totals):
		return true
	case totals.retractions == 0 || t.logCost < o.packBytes:
		return false
	}
	// Each retraction stands for two dead rows: itself and its insert.
	return totals.retractions*rowsPerRetraction >= totals.rows() ||
		totals.retractionBytes*(rowsPerRetraction+2) >= float64(totals.bytes) ||
		totals.retractionBytes >= maxRetractionBytes
}

// A folder copies the rows that survive retraction, and the expiry if there is one.
type folder struct {
	store     *Store
	table     *tableState
	canceller *canceller
	expiry    *expiry
	writer    *pieceWriter
}

// liveRows returns pieces that hold the table's rows and no retraction.
func (s *Store) liveRows(ctx context.Context, t *tableState, expiry *expiry, out *scratch) ([]*piece, error) {
	spans := t.rowsAt(t.base(), t.changed)
	c, err := s.newCanceller(ctx, t, spans, nil)
	if err != nil {
		return nil, err
	}
	f := &folder{store: s, table: t, canceller: c, expiry: expiry, writer: out.newWriter(t.Desc)}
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
	someExpire, allExpire := f.expiry.reach(p)
	reusable := !someExpire && !p.inline() && p.Retractions == 0 && p.Bytes >= f.store.options.segmentBytes/4
	owed := f.canceller.owed
	if allExpire && owed == 0 {
		f.store.cache.forget(p)
		return nil
	}
	if reusable && owed == 0 {
		return f.writer.keep(ctx, p)
	}
	var runs []run
	var left []survivors
	err := f.store.consume(f.table, whole).each(ctx, func(r run) error {
		runs, left = append(runs, r), append(left, survivors{})
		f.canceller.sift(r, &left[len(left)-1])
		if someExpire {
			f.expiry.sift(r.Batch, &left[len(left)-1])
		}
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
