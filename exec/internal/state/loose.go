package state

import (
	"encoding/binary"
	"slices"
)

// A restore meets a partition's entries in no order, and among tombstones. Past the budget it writes each to disk
// under a key of its own, and they are gathered into pages afterwards.

// loosen spills a holding in the middle of a restore.
func (h *Holding) loosen() error {
	if err := h.openShelf(); err != nil {
		return err
	}
	h.shelf.loose = true
	var record []byte
	for _, t := range h.tables {
		for id := range t.All() {
			record = t.appendPut(record[:0], id)
			h.applyLoose(t, &reader{rest: record}, t.KeyGroup(id))
		}
	}
	h.discard()
	return h.Charge(0)
}

// applyLoose is Table.apply for a table that is on disk.
func (h *Holding) applyLoose(t *Table, r *reader, keyGroup uint8) {
	s, record, position := h.shelf, r.rest, uint64(slices.Index(h.tables, t))
	header := r.uvarint()
	key, isPut := r.bytes(header/2), header%2 == 0
	if isPut {
		for range t.Stride {
			r.uvarint()
		}
		r.bytes(r.uvarint())
	}
	if r.overrun {
		return
	}
	s.key = append(binary.AppendUvarint(s.keyOf(looseTag, h.partitionOf(t, key)), position), key...)
	if !isPut {
		s.delete(s.key)
		return
	}
	s.value = append(append(binary.AppendUvarint(s.value[:0], position), keyGroup), record[:len(record)-len(r.rest)]...)
	s.set(s.key, s.value)
}

// Survey must be called after a restore that spilled, before any other use. It lends visit every partition,
// some at a time and in order, to load and evict. At other times it does nothing.
func (h *Holding) Survey(visit func([]Partition) error) error {
	s := h.shelf
	if s == nil || !s.loose {
		return nil
	}
	s.commit()
	if err := h.eachPartition(looseTag, visit); err != nil {
		return err
	}
	s.loose = false
	s.deleteRange([]byte{looseTag}, []byte{looseTag + 1})
	s.commit()
	return s.err()
}

func (h *Holding) loadLoose(p Partition) (err error) {
	s, uncharged := h.shelf, 0
	from := s.keyOf(looseTag, p)
	// A table's position, which follows the partition, never starts with two bytes of 0xFF.
	s.scan(from, append(slices.Clone(from), 0xFF, 0xFF), func(_, item []byte) bool {
		h.loadItems(item)
		if uncharged += len(item); uncharged >= pieceBytes {
			uncharged, err = 0, h.Charge(0)
		}
		return err == nil
	})
	if err != nil {
		return err
	}
	return s.err()
}
