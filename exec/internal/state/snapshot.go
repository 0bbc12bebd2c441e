package state

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/millrace-sql/millrace/exec/internal/frame"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A Snapshot is what one checkpoint saves of a Store, or a part of that.
type Snapshot struct {
	Data []byte
	// Base reports that Data starts a chain. Otherwise it follows the snapshots before it.
	Base bool
	// framed is Data with room for a frame's header before it, and most is the size past which a part must not grow.
	framed []byte
	most   int
	// continues is set for all parts but the first.
	continues bool
}

// A part takes a sixteenth of the budget, within these bounds.
const leastPartBytes, greatestPartBytes = 1 << 20, 16 << 20

// Save gives emit, in parts of bounded size, what changed since the last time, or a base once the chain would be twice
// the size of one. So the cost of checkpoints follows the change, and that of a restore follows the size.
func (s *Store) Save(emit func(Snapshot) error) error {
	if s.budget == nil {
		return s.save(greatestPartBytes, emit)
	}
	return s.save(int(min(max(s.budget.limit/16, leastPartBytes), greatestPartBytes)), emit)
}

// Snapshot is Save in one part, for a store that has no budget and so cannot fail.
func (s *Store) Snapshot() (whole Snapshot) {
	_ = s.save(math.MaxInt, func(part Snapshot) error {
		whole = part
		return nil
	})
	return whole
}

func (s *Store) save(partBytes int, emit func(Snapshot) error) error {
	for _, paged := range s.paged {
		if err := paged.evict(); err != nil {
			return err
		}
	}
	entries, changes := s.count()
	if changes == 0 {
		return nil
	}
	w := &partWriter{most: partBytes, base: s.records+changes > 2*entries, emit: emit}
	if s.records += changes; w.base {
		s.records = entries
	}
	for _, h := range s.holdings {
		if h.shelf != nil {
			if err := h.save(w); err != nil {
				return err
			}
		}
		for _, t := range h.tables {
			t.write(w)
			t.forgetChanges()
		}
	}
	return w.close()
}

func (s *Store) count() (entries, changes int) {
	for _, t := range s.tables {
		entries, changes = entries+t.Len(), changes+t.changes()
	}
	for _, h := range s.holdings {
		if h.shelf != nil {
			entries, changes = entries+h.shelf.entries, changes+h.shelf.journal.changes
		}
	}
	return entries, changes
}

func (t *Table) changes() int { return len(t.touched) + len(t.deleted) }

// A partWriter gathers sections into the parts of a snapshot.
type partWriter struct {
	// most bounds a part, but for a record that is larger by itself.
	most int
	base bool
	emit func(Snapshot) error
	// err is emit's first. No part follows it.
	err error

	framed []byte
	parts  int
}

// reserve makes room for sections, in this part or the next. It allocates once for a part of one table.
func (w *partWriter) reserve(bytes int) {
	if len(w.framed)-frame.HeaderBytes > w.most-bytes {
		w.flush()
	}
	if w.framed == nil {
		w.framed = make([]byte, frame.HeaderBytes, frame.HeaderBytes+bytes)
	}
	w.framed = grow(w.framed, bytes)
}

func (w *partWriter) add(sections []byte) {
	w.reserve(len(sections))
	w.framed = append(w.framed, sections...)
}

func (w *partWriter) flush() {
	starts := w.base && w.parts == 0
	if w.err == nil && len(w.framed) > frame.HeaderBytes {
		w.err = w.emit(Snapshot{Data: w.framed[frame.HeaderBytes:], Base: starts, framed: w.framed, most: w.most, continues: w.parts > 0})
		w.parts++
	}
	w.framed = nil
}

// close gives a base a part even if it is empty, since it replaces the chain.
func (w *partWriter) close() error {
	if w.flush(); w.err == nil && w.base && w.parts == 0 {
		return w.emit(Snapshot{Base: true})
	}
	return w.err
}

// sectionSizes holds the length of each key group's records.
type sectionSizes [jobgraph.KeyGroups]int

// headerBytes is room for a section's four numbers.
const headerBytes = 24

// A run is some of the records that a snapshot needs of a table: tombstones, then the entries in [from, to)
// of all IDs for a base, or of those touched.
type run struct {
	tombstones []tombstone
	from, to   int
	sizes      sectionSizes
	bytes      int
}

func (r *run) count(keyGroup uint8, bytes int) {
	if r.sizes[keyGroup] == 0 {
		r.bytes += headerBytes
	}
	r.sizes[keyGroup] += bytes
	r.bytes += bytes
}

// write measures each run before it copies it, so that each byte is copied once, straight into its section.
func (t *Table) write(w *partWriter) {
	if !t.tracked {
		return
	}
	tombstones, from, end := t.deleted, 0, len(t.touched)
	if w.base {
		tombstones, end = nil, len(t.entries)
	}
	for (len(tombstones) > 0 || from < end) && w.err == nil {
		r := run{tombstones: tombstones[:0], from: from, to: from}
		for ; len(tombstones) > 0 && r.bytes < w.most; tombstones = tombstones[1:] {
			r.count(tombstones[0].keyGroup, uvarintLen(2*uint64(tombstones[0].keyLen)+1)+int(tombstones[0].keyLen))
			r.tombstones = r.tombstones[:len(r.tombstones)+1]
		}
		for ; r.to < end && r.bytes < w.most; r.to++ {
			if id, found := t.unsaved(r.to, w.base); found {
				r.count(t.entries[id].keyGroup, t.putLen(id))
			}
		}
		w.reserve(r.bytes)
		w.framed, from = t.appendSections(w.framed, &r, w.base), r.to
	}
}

// unsaved returns the entry at a position of a run, unless it has been deleted.
func (t *Table) unsaved(position int, base bool) (ID, bool) {
	id := ID(position)
	if !base {
		id = t.touched[position]
	}
	return id, t.entries[id].flags&live != 0
}

func (t *Table) putLen(id ID) int {
	e := &t.entries[id]
	size := uvarintLen(2*uint64(e.keyLen)) + int(e.keyLen) + uvarintLen(uint64(e.valueLen)) + int(e.valueLen)
	for _, word := range t.WordsOf(id) {
		size += uvarintLen(zigzag(word))
	}
	return size
}

// appendSections needs dst to have room for them.
func (t *Table) appendSections(dst []byte, r *run, base bool) []byte {
	var sections [jobgraph.KeyGroups][]byte
	for keyGroup, size := range r.sizes {
		if size > 0 {
			for _, n := range [...]int{t.operator, t.number, keyGroup, size} {
				dst = binary.AppendUvarint(dst, uint64(n))
			}
			sections[keyGroup], dst = dst[len(dst):], dst[:len(dst)+size]
		}
	}
	for _, gone := range r.tombstones {
		section := binary.AppendUvarint(sections[gone.keyGroup], 2*uint64(gone.keyLen)+1)
		sections[gone.keyGroup] = append(section, t.arena.bytes(gone.at, gone.keyLen)...)
	}
	for position := r.from; position < r.to; position++ {
		if id, found := t.unsaved(position, base); found {
			e := &t.entries[id]
			e.flags |= saved
			sections[e.keyGroup] = t.appendPut(sections[e.keyGroup], id)
		}
	}
	return dst
}

func (t *Table) appendPut(dst []byte, id ID) []byte {
	key, value := t.Key(id), t.Value(id)
	dst = append(binary.AppendUvarint(dst, 2*uint64(len(key))), key...)
	for _, word := range t.WordsOf(id) {
		dst = binary.AppendUvarint(dst, zigzag(word))
	}
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

func (t *Table) forgetChanges() {
	for _, gone := range t.deleted {
		t.garbage += int(gone.keyLen)
	}
	for _, id := range t.touched {
		t.entries[id].flags &^= listed
	}
	t.touched, t.deleted = t.touched[:0], t.deleted[:0]
	t.collect()
}

// zigzag makes small negative words short as varints.
func zigzag(word uint64) uint64 { return word<<1 ^ uint64(int64(word)>>63) }

func unzigzag(n uint64) uint64 { return n>>1 ^ -(n & 1) }

func uvarintLen(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }
