package state

import "encoding/binary"

// journal keeps the changes to the tables for the next checkpoint, which then need not look for them on disk.
func (h *Holding) journal() {
	s := h.shelf
	chunkBytes := min(max(h.RoundBytes(), pieceBytes), leastPartBytes/2)
	w := &partWriter{most: chunkBytes, emit: func(part Snapshot) error {
		if len(s.unsaved) > 0 && len(s.unsaved)+len(part.Data) > chunkBytes {
			s.set(journalKey(s.chunks), s.unsaved)
			s.chunks, s.unsaved = s.chunks+1, s.unsaved[:0]
		}
		s.unsaved = append(s.unsaved, part.Data...)
		return nil
	}}
	for _, t := range h.tables {
		s.changes += t.changes()
		t.write(w)
	}
	w.flush()
}

func journalKey(chunk int) []byte {
	return binary.BigEndian.AppendUint64([]byte{journalTag}, uint64(chunk))
}

// save writes what a snapshot needs from disk, and empties the journal. For a base the tables must be empty.
func (h *Holding) save(w *partWriter) error {
	s := h.shelf
	if w.base {
		if err := h.eachPartition(pageTag, func(partitions []Partition) error { return h.saveWhole(w, partitions) }); err != nil {
			return err
		}
	} else {
		for chunk := range s.chunks {
			w.add(s.get(journalKey(chunk)))
		}
		w.add(s.unsaved)
	}
	for chunk := range s.chunks {
		s.delete(journalKey(chunk))
	}
	s.commit()
	s.unsaved, s.chunks, s.changes = nil, 0, 0
	return s.err()
}

// saveWhole passes partitions through the tables, and leaves them on disk as they were.
func (h *Holding) saveWhole(w *partWriter, partitions []Partition) error {
	s := h.shelf
	entries, bytes := s.entries, s.bytes
	for i, p := range partitions {
		if err := h.Load(p); err != nil {
			return err
		}
		if i+1 == len(partitions) || h.Bytes() >= h.RoundBytes() {
			for _, t := range h.tables {
				t.write(w)
			}
			h.discard()
		}
	}
	s.entries, s.bytes = entries, bytes
	return w.err
}
