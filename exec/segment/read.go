package segment

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/frame"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// Read returns the batches of the segment in part. None is empty, and the caller must not change them.
// An error names the object. Damage is SQLSTATE XX001, and no row of a damaged segment is returned.
func Read(ctx context.Context, objects table.Objects, part table.Part, columnTypes []types.Type) ([]*batch.Batch, error) {
	batches, err := ReadOlder(ctx, objects, part, columnTypes)
	if len(batches) > 0 && len(batches[0].Cols) < len(columnTypes) {
		return nil, named(part.Object, undecodable(wrongWidth(len(batches[0].Cols), columnTypes)))
	}
	return batches, err
}

// ReadOlder is Read for a segment of a table that may have gained columns since. The batches have only those written.
func ReadOlder(ctx context.Context, objects table.Objects, part table.Part, columnTypes []types.Type) ([]*batch.Batch, error) {
	batches, err := read(ctx, objects, part, columnTypes, nil)
	return batches, named(part.Object, err)
}

func wrongWidth(columns int, columnTypes []types.Type) error {
	return fmt.Errorf("it has %d columns, but %d were expected", columns, len(columnTypes))
}

func undecodable(cause error) error {
	return sql.Errorf(sql.DataCorrupted, "its rows cannot be decoded: %v", cause)
}

// Survey is ReadOlder for a part that is an object, and also returns its Directory.
func Survey(ctx context.Context, objects table.Objects, part table.Part, columnTypes []types.Type) ([]*batch.Batch, *Directory, error) {
	directory := &Directory{object: part.Object}
	batches, err := read(ctx, objects, part, columnTypes, directory)
	if err != nil {
		return nil, nil, named(part.Object, err)
	}
	return batches, directory, nil
}

func named(object string, err error) error {
	switch {
	case err == nil:
		return nil
	case object == "":
		return fmt.Errorf("inline segment: %w", err)
	default:
		return fmt.Errorf("segment %q: %w", object, err)
	}
}

func read(ctx context.Context, objects table.Objects, part table.Part, columnTypes []types.Type, directory *Directory) ([]*batch.Batch, error) {
	data, err := part.Load(ctx, objects)
	if err != nil {
		return nil, err
	}
	payload, err := frame.Open(kind, version, data)
	if err != nil {
		return nil, err
	}
	var batches []*batch.Batch
	for source := (&messages{rest: payload, size: len(data)}); len(source.rest) > 0; {
		err := readStream(source, columnTypes, func(b *batch.Batch) {
			if batches = append(batches, b); directory != nil {
				directory.list(b, source.last)
			}
		})
		if err != nil {
			return nil, undecodable(err)
		}
	}
	return batches, nil
}

func readStream(source *messages, columnTypes []types.Type, use func(*batch.Batch)) error {
	stream, err := ipc.NewReaderFromMessageReader(source, ipc.WithAllocator(memory.NewGoAllocator()))
	if err != nil {
		return err
	}
	for stream.Next() {
		record := stream.Record()
		record.Retain()
		// Columns are named by their positions, and the weights and such that follow them by words.
		width := int(record.NumCols())
		for width > 0 && record.ColumnName(width-1) != strconv.Itoa(width-1) {
			width--
		}
		if width > len(columnTypes) {
			return wrongWidth(width, columnTypes)
		}
		b, err := batch.FromRecord(record, columnTypes[:width])
		if err != nil {
			return err
		}
		use(b)
	}
	return stream.Err()
}

// messages hands Arrow's reader each message where it lies. Arrow's own would copy every body a second time.
type messages struct {
	// rest is the end of a segment of size bytes.
	rest []byte
	size int
	last message
}

type message struct {
	metadata, body []byte
	bodyAt         int64
}

// Message returns the next message, or io.EOF at the end of a stream.
func (m *messages) Message() (*ipc.Message, error) {
	prefix, err := m.take(8) // a marker, then the length of the metadata
	if err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint32(prefix.Bytes()[4:])
	if length == 0 {
		return nil, io.EOF
	}
	metadata, err := m.take(int64(length))
	if err != nil {
		return nil, err
	}
	body, err := m.take(ipc.NewMessage(metadata, memory.NewBufferBytes(nil)).BodyLen())
	if err != nil {
		return nil, err
	}
	m.last = message{metadata.Bytes(), body.Bytes(), int64(m.size - len(m.rest) - body.Len())}
	return ipc.NewMessage(metadata, body), nil
}

func (m *messages) take(n int64) (*memory.Buffer, error) {
	if n < 0 || n > int64(len(m.rest)) {
		return nil, io.ErrUnexpectedEOF
	}
	taken := m.rest[:n]
	m.rest = m.rest[n:]
	return memory.NewBufferBytes(taken), nil
}

func (*messages) Retain()  {}
func (*messages) Release() {}
