package state

import (
	"io"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/millrace-sql/millrace/exec/internal/frame"
)

// A journal holds the changes to spilled state since the last checkpoint, so that the next need not look for them.
// It is written once and read once, in order, so it is a plain file of frames: Pebble would copy it at each compaction.
type journal struct {
	// file is nil until the changes outgrow memory. It holds frames of the given sizes, which come before unwritten.
	file   vfs.File
	frames []int
	// unwritten is empty, or room for a frame's header and then sections.
	unwritten []byte
	changes   int
}

// frameBytes is how much of a journal stays in memory.
const frameBytes = leastPartBytes / 4

// noteChanges adds the changes of the tables to the journal.
func (h *Holding) noteChanges() {
	s, j := h.shelf, &h.shelf.journal
	w := &partWriter{most: frameBytes, emit: func(part Snapshot) error {
		if len(j.unwritten) > 0 && len(j.unwritten)+len(part.Data) > frameBytes {
			s.check(j.writeFrame(h.store.budget.files, s.dir))
		}
		if len(j.unwritten) == 0 {
			j.unwritten = part.framed
		} else {
			j.unwritten = append(j.unwritten, part.Data...)
		}
		return s.err()
	}}
	for _, t := range h.tables {
		j.changes += t.changes()
		t.write(w)
	}
	w.flush()
}

func (j *journal) writeFrame(files vfs.FS, dir string) (err error) {
	if j.file == nil {
		if j.file, err = files.Create(filepath.Join(dir, "journal"), vfs.WriteCategoryUnspecified); err != nil {
			return err
		}
	}
	frame.Seal(fileKind, formatVersion, j.unwritten)
	_, err = j.file.Write(j.unwritten)
	j.frames, j.unwritten = append(j.frames, len(j.unwritten)), nil
	return err
}

func (j *journal) copyTo(w *partWriter) error {
	var buffer []byte
	offset := int64(0)
	for _, size := range j.frames {
		buffer = grow(buffer[:0], size)[:size]
		if _, err := io.ReadFull(io.NewSectionReader(j.file, offset, int64(size)), buffer); err != nil {
			return err
		}
		sections, err := frame.Open(fileKind, formatVersion, buffer)
		if err != nil {
			return err
		}
		if w.add(sections); w.err != nil {
			break // The writer reports it.
		}
		offset += int64(size)
	}
	if len(j.unwritten) > 0 {
		w.add(j.unwritten[frame.HeaderBytes:])
	}
	return nil
}

// reset empties the journal. Its next frame replaces the file.
func (j *journal) reset() error {
	file := j.file
	if *j = (journal{}); file == nil {
		return nil
	}
	return file.Close()
}

// save writes what a snapshot needs from disk, and empties the journal. For a base the tables must be empty.
func (h *Holding) save(w *partWriter) error {
	s := h.shelf
	if !w.base {
		s.check(s.journal.copyTo(w))
	} else if err := h.eachPartition(pageTag, func(partitions []Partition) error { return h.saveWhole(w, partitions) }); err != nil {
		return err
	}
	s.check(s.journal.reset())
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
