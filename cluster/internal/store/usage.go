package store

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql/catalog"
)

// Usage says why a table takes more room than Stats.Bytes.
type Usage struct {
	// Pinned is the size of the segments that are kept although no scan of the view reads them.
	Pinned int64
	// Readers has the share of Pinned that each reader needs, by its name, if that is not zero. Shares overlap.
	Readers map[string]int64
	// OpenReads is the share that only older views and their scans need.
	OpenReads int64
}

// Usage returns the zero value if there is no such table.
func (v *View) Usage(id catalog.TableID) Usage {
	t := v.state.tables[id]
	if t == nil {
		return Usage{}
	}
	scanned := pieceSet{}
	scanned.add(t.rowsAt(t.base(), t.changed))
	usage, kept := Usage{Readers: map[string]int64{}}, maps.Clone(scanned)
	usage.Pinned = kept.add(t.allSpans())
	for name, r := range t.readers {
		needed := t.changesIn(r.Seq, t.changed)
		if r.Snapshot {
			needed = t.rowsAt(t.baseAt(r.Seq), t.changed)
		}
		if bytes := maps.Clone(scanned).add(needed); bytes > 0 {
			usage.Readers[name] = bytes
		}
	}
	for _, older := range v.store.keeper.pinnedBefore(v.state) {
		if was := older.tables[id]; was != nil {
			// An inline piece is held in memory, and its key has gone.
			usage.OpenReads += kept.add(slices.DeleteFunc(was.allSpans(), func(s span) bool { return s.piece.inline() }))
		}
	}
	usage.Pinned += usage.OpenReads
	return usage
}

func (t *tableState) allSpans() []span {
	spans := t.changesIn(0, t.changed)
	for _, b := range t.bases {
		spans = append(spans, spansOf(b.Pieces, b.Seq)...)
	}
	return spans
}

// A pieceSet knows an object by its name, because a base and an entry that share one load it as two pieces.
type pieceSet map[pieceID]struct{}

type pieceID struct {
	object string
	inline *piece
}

// add returns the bytes that were not yet in the set.
func (set pieceSet) add(spans []span) (bytes int64) {
	for _, s := range spans {
		id := pieceID{object: s.piece.Object}
		if s.piece.inline() {
			id.inline = s.piece
		}
		if _, known := set[id]; !known {
			set[id], bytes = struct{}{}, bytes+s.piece.Bytes
		}
	}
	return bytes
}
