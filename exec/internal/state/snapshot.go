package state

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/millrace-sql/millrace/exec/internal/frame"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A Snapshot is what one checkpoint saves of a Store.
type Snapshot struct {
	Data []byte
	// Base reports that Data stands alone. Otherwise it follows the snapshots before it, and is empty if nothing changed.
	Base bool
	// framed is Data with room for a frame's header before it.
	framed []byte
}

// Snapshot returns what changed since the last one, or a base once the chain would be twice the size of one.
// So the cost of checkpoints follows the change, and that of a restore follows the size.
func (s *Store) Snapshot() Snapshot {
	entries, changes := 0, 0
	for _, t := range s.tables {
		entries += t.Len()
		changes += len(t.touched) + len(t.deleted)
	}
	if changes == 0 {
		return Snapshot{}
	}
	base := s.records+changes > 2*entries
	if s.records += changes; base {
		s.records = entries
	}
	// Measuring first lets each byte be copied once, which matters when there are gigabytes.
	sizes, total := make([]sectionSizes, len(s.tables)), frame.HeaderBytes
	for i, t := range s.tables {
		sizes[i] = t.measure(base)
		for _, size := range sizes[i] {
			if size > 0 {
				total += size + 4*binary.MaxVarintLen64
			}
		}
	}
	framed := make([]byte, frame.HeaderBytes, total)
	for i, t := range s.tables {
		framed = t.appendSections(framed, &sizes[i], base)
		t.forgetChanges()
	}
	return Snapshot{Data: framed[frame.HeaderBytes:], Base: base, framed: framed}
}

// sectionSizes holds the length of each key group's records.
type sectionSizes [jobgraph.KeyGroups]int

// unsaved returns the tombstones and the entries that a snapshot must hold.
func (t *Table) unsaved(base bool) ([]tombstone, iter.Seq[ID]) {
	if base {
		return nil, t.All()
	}
	return t.deleted, func(yield func(ID) bool) {
		for _, id := range t.touched {
			if t.entries[id].flags&live != 0 && !yield(id) {
				return
			}
		}
	}
}

func (t *Table) measure(base bool) (sizes sectionSizes) {
	tombstones, ids := t.unsaved(base)
	for _, gone := range tombstones {
		sizes[gone.keyGroup] += uvarintLen(2*uint64(gone.keyLen)+1) + int(gone.keyLen)
	}
	for id := range ids {
		e := &t.entries[id]
		size := uvarintLen(2*uint64(e.keyLen)) + int(e.keyLen) + uvarintLen(uint64(e.valueLen)) + int(e.valueLen)
		for _, word := range t.WordsOf(id) {
			size += uvarintLen(zigzag(word))
		}
		sizes[e.keyGroup] += size
	}
	return sizes
}

// appendSections needs dst to have room for them.
func (t namedTable) appendSections(dst []byte, sizes *sectionSizes, base bool) []byte {
	var sections [jobgraph.KeyGroups][]byte
	for keyGroup, size := range sizes {
		if size > 0 {
			for _, n := range [...]int{t.operator, t.number, keyGroup, size} {
				dst = binary.AppendUvarint(dst, uint64(n))
			}
			sections[keyGroup], dst = dst[len(dst):], dst[:len(dst)+size]
		}
	}
	tombstones, ids := t.unsaved(base)
	for _, gone := range tombstones {
		section := binary.AppendUvarint(sections[gone.keyGroup], 2*uint64(gone.keyLen)+1)
		sections[gone.keyGroup] = append(section, t.arena.bytes(gone.at, gone.keyLen)...)
	}
	for id := range ids {
		e := &t.entries[id]
		e.flags |= saved
		sections[e.keyGroup] = t.appendPut(sections[e.keyGroup], id)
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
