// Package segment encodes batches for storage. A segment keeps its rows in order, with their weights,
// watermarks and positions, but not their Source and Split, nor the boundaries between small batches.
//
// It is one checksummed frame around Arrow IPC streams laid end to end. A stream has a single schema,
// so another starts wherever a batch differs from the one before in carrying weights, watermarks or positions.
// Where segments are kept, and what their weights add up to, is left to package cluster.
package segment

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/frame"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	version = 1

	// A batch below both limits is gathered with its neighbours: a copy costs less than a message of its own.
	tinyRows  = 256
	tinyBytes = 64 << 10

	// A batch of more than blockBytes is cut up, since a read of one row fetches its whole batch.
	blockBytes = 256 << 10
)

var kind = [4]byte{'R', 'O', 'W', 'S'}

// A Writer builds one segment after another. One goroutine makes every call. After an error it must be dropped.
type Writer struct {
	gathered *batch.Batch
	// out is empty, or holds room for the frame's header and then the streams.
	out    *bytes.Buffer
	stream *ipc.Writer
	schema *arrow.Schema
	// expected is the size of the segment before. Starting with that much room saves copies as out grows.
	expected             int
	inserts, retractions int64
	bounds               []Bound
}

// NewWriter returns an empty writer for batches of the given columns.
func NewWriter(columnTypes []types.Type) *Writer {
	return &Writer{gathered: batch.New(columnTypes), out: new(bytes.Buffer), bounds: noBounds(len(columnTypes))}
}

// Add appends the rows of b, which it borrows until it returns.
func (w *Writer) Add(b *batch.Batch) error {
	if b.Len == 0 {
		return nil
	}
	if err := w.checkColumns(b); err != nil {
		return err
	}
	w.count(b)
	if b.Len < tinyRows && b.Size() < tinyBytes {
		w.gathered.Append(b)
		if w.gathered.Len < batch.DefaultRows && w.gathered.Size() < blockBytes {
			return nil
		}
		return w.flush()
	}
	if err := w.flush(); err != nil {
		return err
	}
	if b.Size() <= blockBytes {
		return w.write(b)
	}
	step := 1 + b.Len/(1+b.Size()/blockBytes)
	for from := 0; from < b.Len; from += step {
		w.gathered.AppendRange(b, from, min(from+step, b.Len))
		if err := w.flush(); err != nil {
			return err
		}
	}
	return nil
}

// Size returns about how many bytes Finish would return. It is 0 exactly when no row has been added.
func (w *Writer) Size() int {
	if w.gathered.Len == 0 {
		return w.out.Len()
	}
	return max(w.out.Len(), frame.HeaderBytes) + w.gathered.Size()
}

// Finish returns the segment, which is the caller's, and the sums of its positive and of its negative weights,
// neither below zero. The writer is then empty.
func (w *Writer) Finish() (data []byte, inserts, retractions int64, err error) {
	if err := w.flush(); err != nil {
		return nil, 0, 0, err
	}
	if err := w.endStream(); err != nil {
		return nil, 0, 0, err
	}
	w.start()
	data = w.out.Bytes()
	if len(data) < cap(data)/4 {
		// A small segment may be kept for long, and must not keep a large buffer with it.
		data = bytes.Clone(data)
		Recycle(w.out.Bytes())
	}
	frame.Seal(kind, version, data)
	inserts, retractions = w.inserts, w.retractions
	*w = Writer{gathered: w.gathered, out: new(bytes.Buffer), expected: len(data), bounds: noBounds(len(w.bounds))}
	return data, inserts, retractions, nil
}

// checkColumns refuses a batch that would be stored without complaint and then be unreadable.
func (w *Writer) checkColumns(b *batch.Batch) error {
	if len(b.Cols) != len(w.gathered.Cols) {
		return fmt.Errorf("a batch of %d columns cannot join a segment of %d", len(b.Cols), len(w.gathered.Cols))
	}
	for i, col := range b.Cols {
		if want := w.gathered.Cols[i].Type; col.Type.Layout() != want.Layout() || col.Len() != b.Len {
			return fmt.Errorf("column %d has %d values of type %s, but the segment needs %d of type %s", i, col.Len(), col.Type, b.Len, want)
		}
	}
	return nil
}

func (w *Writer) count(b *batch.Batch) {
	for i, col := range b.Cols {
		w.bounds[i].widen(col)
	}
	if len(b.Weights) == 0 {
		w.inserts += int64(b.Len)
	}
	for _, weight := range b.Weights {
		w.inserts += max(weight, 0)
		w.retractions -= min(weight, 0)
	}
}

func (w *Writer) start() {
	if w.out.Len() == 0 {
		w.out = newBuffer(w.expected + w.expected/8)
		w.out.Write(make([]byte, frame.HeaderBytes))
	}
}

func (w *Writer) flush() error {
	if w.gathered.Len == 0 {
		return nil
	}
	defer w.gathered.Reset()
	return w.write(w.gathered)
}

func (w *Writer) write(b *batch.Batch) error {
	w.start()
	record := b.Record()
	if w.stream == nil || !record.Schema().Equal(w.schema) {
		if err := w.endStream(); err != nil {
			return err
		}
		w.schema = record.Schema()
		w.stream = ipc.NewWriter(w.out, ipc.WithSchema(w.schema))
	}
	return w.stream.Write(record)
}

func (w *Writer) endStream() error {
	stream := w.stream
	if stream == nil {
		return nil
	}
	w.stream = nil
	return stream.Close()
}
