package pgcopy

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	signature = "PGCOPY\n\xff\r\n\x00"
	// Of the flags, the low 16 may be ignored.
	oidsFlag      = 1 << 16
	criticalFlags = 0xFFFF << 16
)

// binaryRows reads the binary format.
type binaryRows struct {
	*Reader
	value []byte
	// size is the length of the row so far.
	size int
}

// take returns the next n bytes, which stay valid until the next call. fault is the message if they are missing.
func (b *binaryRows) take(n int, fault string) ([]byte, error) {
	b.value = slices.Grow(b.value[:0], n)[:n]
	_, err := io.ReadFull(b.in, b.value)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, b.located(badFormat("%s", fault), "")
	}
	return b.value, err
}

func (b *binaryRows) int32(fault string) (int32, error) {
	word, err := b.take(4, fault)
	if err != nil {
		return 0, err
	}
	return int32(binary.BigEndian.Uint32(word)), nil
}

func (b *binaryRows) header() error {
	const unrecognized, noLength = "COPY file signature not recognized", "invalid COPY file header (missing length)"
	start, err := b.take(len(signature), unrecognized)
	if err != nil {
		return err
	}
	if string(start) != signature {
		return badFormat(unrecognized)
	}
	switch flags, err := b.int32("invalid COPY file header (missing flags)"); {
	case err != nil:
		return err
	case flags&oidsFlag != 0:
		return badFormat("invalid COPY file header (WITH OIDS)")
	case uint32(flags)&criticalFlags != 0:
		return badFormat("unrecognized critical flags in COPY file header")
	}
	extension, err := b.int32(noLength)
	if err != nil {
		return err
	}
	if extension < 0 {
		return badFormat(noLength)
	}
	if _, err = b.in.Discard(int(extension)); errors.Is(err, io.EOF) {
		return badFormat("invalid COPY file header (wrong length)")
	}
	return err
}

func (b *binaryRows) read() error {
	if b.line == 0 {
		if err := b.header(); err != nil {
			return err
		}
	}
	b.line, b.size = b.line+1, 0
	// The trailer is optional, and pgx sends none.
	head, err := b.in.Peek(2)
	if err != nil {
		return err
	}
	count := int(int16(binary.BigEndian.Uint16(head)))
	_, _ = b.in.Discard(len(head)) // What was peeked at is there.
	if count == -1 {
		if _, err := b.in.ReadByte(); err != nil {
			return err
		}
		return b.located(badFormat("received copy data after EOF marker"), "")
	}
	if count != len(b.table.Columns) {
		return b.located(badFormat("row field count is %d, expected %d", count, len(b.table.Columns)), "")
	}
	for i := range count {
		if err := b.field(i); err != nil {
			return err
		}
	}
	return nil
}

func (b *binaryRows) field(position int) error {
	const truncated = "unexpected EOF in COPY data"
	column, vector := &b.table.Columns[position], b.rows.Cols[position]
	size, err := b.int32(truncated)
	switch b.size += int(size); {
	case err != nil:
		return err
	case size == -1:
		vector.AppendNull()
		return nil
	case size < 0:
		return b.located(badFormat("invalid field size"), ", column "+column.Name)
	case b.size > format.MaxRecordBytes:
		return b.located(tooLong(), ", column "+column.Name)
	}
	data, err := b.take(int(size), truncated)
	if err != nil {
		return err
	}
	var value types.Value
	if column.Type.IsText() {
		value, err = types.Parse(column.Type, format.View(data)) // It spares a copy.
	} else {
		value, err = types.ParseBinary(column.Type, data)
	}
	if err != nil {
		return b.located(err, ", column "+column.Name)
	}
	vector.AppendValue(value)
	return nil
}
