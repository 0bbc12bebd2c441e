package window

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// runs holds rows, each as a weight of 8 bytes, a length and the row. Equal neighbours share one entry,
// so a session that is only counted takes the same room however long it lasts.
type runs struct {
	encoded []byte
	// last is where the last entry starts, and lastRow where its row does.
	last, lastRow int
}

const (
	weightBytes = 8
	// keptBytes is the largest buffer that a session keeps for its next rows.
	keptBytes = 1024
)

func (r *runs) add(row []byte, weight int64) {
	if len(r.encoded) > 0 && bytes.Equal(r.encoded[r.lastRow:], row) {
		// Under state_ttl a retraction may have no row, and must then not cancel a later one.
		if before := int64(binary.LittleEndian.Uint64(r.encoded[r.last:])); before > 0 == (weight > 0) {
			binary.LittleEndian.PutUint64(r.encoded[r.last:], uint64(before+weight))
			return
		}
	}
	r.last = len(r.encoded)
	r.encoded = binary.AppendUvarint(binary.LittleEndian.AppendUint64(r.encoded, uint64(weight)), uint64(len(row)))
	r.lastRow = len(r.encoded)
	r.encoded = append(r.encoded, row...)
}

// take adds the rows of other, which is left with no meaning. It copies the shorter of the two, and returns the bytes added.
func (r *runs) take(other *runs) int {
	if len(other.encoded) > len(r.encoded) {
		*r, *other = *other, *r
	}
	before := len(r.encoded)
	for row, weight := range eachRun(other.encoded) {
		r.add(row, weight)
	}
	return len(r.encoded) - before
}

func (r *runs) reset() {
	if r.encoded = r.encoded[:0]; cap(r.encoded) > keptBytes {
		r.encoded = nil
	}
}

func eachRun(encoded []byte) iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		for rest := encoded; len(rest) > 0; {
			length, size := binary.Uvarint(rest[weightBytes:])
			row := rest[weightBytes+size:][:length]
			if !yield(row, int64(binary.LittleEndian.Uint64(rest))) {
				return
			}
			rest = rest[weightBytes+size+len(row):]
		}
	}
}

const timeBytes = 8

// appendTime appends bytes that sort as times do.
func appendTime(dst []byte, time int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(time)^1<<63)
}

func readTime(src []byte) int64 { return int64(binary.BigEndian.Uint64(src) ^ 1<<63) }

// A rowFormat encodes what a session must keep of a row: its time if the session may be rebuilt,
// and the columns that are passed on, less those that the partition's key spells out.
type rowFormat struct {
	timed  bool
	stored []int
	// fromKey and fromRow are columns of the output.
	fromKey, fromRow []*batch.Vector

	cols    []*batch.Vector
	encoded []byte
}

func newRowFormat(spec *jobgraph.Session, out *batch.Batch) rowFormat {
	f := rowFormat{timed: spec.Retracts}
	for _, column := range spec.Partition {
		f.fromKey = append(f.fromKey, out.Cols[slices.Index(spec.Columns, column)])
	}
	if slices.ContainsFunc(f.fromKey, func(v *batch.Vector) bool { return !rowcode.KeyIsExact(v.Type) }) {
		f.fromKey = nil
	}
	for i, column := range spec.Columns {
		if !slices.Contains(f.fromKey, out.Cols[i]) {
			f.stored, f.fromRow = append(f.stored, column), append(f.fromRow, out.Cols[i])
		}
	}
	return f
}

// read names the batch whose rows encode is given.
func (f *rowFormat) read(b *batch.Batch) {
	f.cols = f.cols[:0]
	for _, column := range f.stored {
		f.cols = append(f.cols, b.Cols[column])
	}
}

func (f *rowFormat) encode(row int, time int64) []byte {
	if f.encoded = f.encoded[:0]; f.timed {
		f.encoded = appendTime(f.encoded, time)
	}
	f.encoded = rowcode.AppendExact(f.encoded, f.cols, row)
	return f.encoded
}

func (f *rowFormat) decode(key, row []byte) {
	if f.timed {
		row = row[timeBytes:]
	}
	rowcode.Decode(key, f.fromKey)
	rowcode.Decode(row, f.fromRow)
}

// chunksOf yields the chunks of a session. The caller may remove the one it is given.
func (s *sessions) chunksOf(id state.ID) iter.Seq[state.ID] {
	return func(yield func(state.ID) bool) {
		left := s.items.WordsOf(id)[chunksWord]
		if left == 0 {
			return
		}
		s.key = appendTime(s.key[:0], s.bounds(id).start)
		for chunk, _ := s.chunks.Seek(s.transient[id].partition, s.key); left > 0; left-- {
			next, _ := s.chunks.Next(chunk)
			if !yield(chunk) {
				return
			}
			chunk = next
		}
	}
}

// show emits the rows of a session that are not out.
func (s *sessions) show(id state.ID) error {
	if !s.spec.Updates || s.transient[id].hidden {
		if err := s.emitSaved(id, 1); err != nil {
			return err
		}
	}
	return s.emitRuns(id, s.transient[id].unsaved.encoded, 1)
}

// hide takes back the rows of a session that are out.
func (s *sessions) hide(id state.ID) error {
	if !s.spec.Updates || s.transient[id].hidden {
		return nil
	}
	s.transient[id].hidden = true
	return s.emitSaved(id, -1)
}

func (s *sessions) emitSaved(id state.ID, sign int64) error {
	for chunk := range s.chunksOf(id) {
		if err := s.emitRuns(id, s.chunks.Value(chunk), sign); err != nil {
			return err
		}
	}
	return nil
}

func (s *sessions) emitRuns(id state.ID, encoded []byte, sign int64) error {
	key, bounds := s.partitions.Key(s.transient[id].partition), s.bounds(id)
	for row, weight := range eachRun(encoded) {
		copies := int64(1)
		if s.env.AdHoc {
			copies, weight = weight, 1
		}
		for range copies {
			s.format.decode(key, row)
			if s.endRow(bounds, sign*weight); s.out.Full(s.env.BatchRows) {
				if err := s.emit(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *sessions) endRow(bounds span, weight int64) {
	out := s.out
	for i, time := range [...]int64{bounds.start, bounds.end, bounds.end - jobgraph.WindowTimeLag} {
		added := out.Cols[len(s.spec.Columns)+i]
		added.Ints = append(added.Ints, time)
	}
	if weight != 1 || len(out.Weights) > 0 {
		for len(out.Weights) < out.Len {
			out.Weights = append(out.Weights, 1)
		}
		out.Weights = append(out.Weights, weight)
	}
	out.Len++
}

func (s *sessions) emit() error {
	defer s.out.Reset()
	return s.env.Emit(s.out)
}
