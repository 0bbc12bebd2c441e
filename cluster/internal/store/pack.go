package store

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/table"
)

// packIfDue joins neighbouring small entries into one whose rows are in objects. It keeps every change,
// with its commit and watermark, so scans and readers share the result.
func (s *Store) packIfDue(ctx context.Context, t *tableState, out *scratch) (func(*draft), error) {
	unfolded := t.after(t.base().Seq)
	entries := s.options.choosePack(t.log[unfolded:])
	if entries == nil {
		entries = s.options.choosePack(t.log[:unfolded])
	}
	if entries == nil {
		return nil, nil
	}
	packed := joinMarks(entries, t.horizon())
	var err error
	if packed.Pieces, err = s.joinRows(ctx, t, entries, out); err != nil {
		return nil, err
	}
	return func(d *draft) { d.installEntry(t.Desc.ID, packed) }, nil
}

// choosePack returns entries that are worth joining, or nil. A large entry is never joined to another.
func (o Options) choosePack(log []*entry) []*entry {
	start, cost := 0, int64(0)
	for i, e := range log {
		if e.cost() < o.segmentBytes/2 {
			if cost += e.cost(); cost >= o.segmentBytes {
				return log[start : i+1]
			}
			continue
		}
		// The small entries before a large one will get no more neighbours.
		if small := log[start:i]; len(small) > 1 || len(small) == 1 && small[0].hasInline() {
			return small
		}
		if e.hasInline() {
			return log[i : i+1]
		}
		start, cost = i+1, 0
	}
	return o.chooseNewest(log[start:])
}

// chooseNewest returns the newest of some small entries once they are worth an object. An entry that is already
// in objects joins only if it then grows by half, so a row is copied a logarithmic number of times.
func (o Options) chooseNewest(small []*entry) []*entry {
	start := len(small)
	var items, cost int64
	for i, e := range slices.Backward(small) {
		if items > 0 && !e.hasInline() && e.items() > 2*items {
			break
		}
		start, items, cost = i, items+e.items(), cost+e.cost()
	}
	if cost < o.packBytes || len(small)-start < 2 {
		return nil
	}
	return small[start:]
}

// joinMarks returns an entry that covers the given ones, with those of their marks that a reader may ask about.
func joinMarks(entries []*entry, horizon table.Seq) *entry {
	joined := &entry{First: entries[0].First, Last: entries[len(entries)-1].Last, Watermark: entries[0].Watermark}
	for _, e := range entries {
		for _, m := range e.Marks {
			if m.Seq <= horizon {
				joined.Watermark = m.Watermark
			} else {
				joined.Marks = append(joined.Marks, m)
			}
		}
	}
	return joined
}

func (s *Store) joinRows(ctx context.Context, t *tableState, entries []*entry, out *scratch) ([]*piece, error) {
	w := out.newWriter(t.Desc)
	var positions []int64
	for _, whole := range t.changesIn(entries[0].First-1, entries[len(entries)-1].Last) {
		var err error
		if len(entries) == 1 && !whole.piece.inline() {
			err = w.keep(ctx, whole.piece)
		} else {
			err = s.consume(t, whole).each(ctx, func(r run) error { return w.add(ctx, r.withCommits(&positions)) })
			s.cache.forget(whole.piece)
		}
		if err != nil {
			return nil, err
		}
	}
	return w.finish(ctx)
}

// consume returns a cursor over a span that compaction may replace, and that is therefore not worth caching.
func (s *Store) consume(t *tableState, whole span) *cursor {
	return &cursor{store: s, desc: t.Desc, spans: []span{whole}}
}
