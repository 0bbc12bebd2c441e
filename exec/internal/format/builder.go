// Package format turns the fields of text records into columns. Its subpackages find the fields.
//
// A decoder notes where each field of a few records lies, and a Builder then converts them a column at a time.
// Every format therefore reads a value the same way, and a record's fate never depends on its neighbours.
// Reading bytes, and the limit on a record's size, are left to the connector.
package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	// MaxRecordBytes is the longest record, its line end included.
	MaxRecordBytes = 16 << 20
	// Padding is how far past the end of its input a decoder may look, so that it can load whole words.
	Padding = 128
	// GroupBytes is how much input is split before it is converted. Both passes then run in the L1 cache.
	GroupBytes = 16 << 10

	// groupRecords lets a byte index a group, which spares checks of bounds.
	groupRecords = 255
	// maxRawBytes is how much of a bad record is reported.
	maxRawBytes = 64 << 10
)

// A Decoder splits text into the records of a Builder. One goroutine makes every call.
type Decoder interface {
	// Decode takes records from the start of data while the Builder has room, and returns their length.
	// It may stop early, but returns 0 only if the first record does not end within data.
	// data ends with a newline, has Padding spare capacity, and lies at offset in its source.
	Decode(data []byte, offset int64) int
}

// A Form says what is known of a field's bytes.
type Form uint8

const (
	// Null has no bytes.
	Null Form = iota
	// Plain is valid UTF-8 without NUL.
	Plain
	// Number is a number in the format's own syntax, to which no Spelling applies.
	Number
	// Unchecked may be any bytes.
	Unchecked
	// Escaped is Unchecked once Builder.Unescape has decoded it.
	Escaped
)

// A Cell is the place of one field in a decoder's input.
type Cell struct {
	From, To int32
	Form     Form
}

// A Slot takes one column's field of each record.
type Slot [groupRecords + 1]Cell

// A BadRecord is a record that gave no row.
type BadRecord struct {
	Position int64
	Raw      string
	Err      *sql.Error
}

// NewBadRecord copies the start of raw.
func NewBadRecord(position int64, raw []byte, err *sql.Error) BadRecord {
	return BadRecord{Position: position, Raw: Printable(strings.TrimRight(View(raw), "\r\n"), maxRawBytes), Err: err}
}

// TooLong is the error for a record of more than MaxRecordBytes.
func TooLong() *sql.Error {
	return sql.Errorf(sql.ProgramLimitExceeded, "the record is longer than the limit of %d MiB", MaxRecordBytes>>20).
		WithHint("Write each record on a line of its own, and shorten its longest values.")
}

type record struct {
	from, to int32
	err      *sql.Error
}

// A Builder gathers one batch of rows, and the bad records among them.
// A decoder calls Begin, then for each record Set and Accept or Reject, then Flush.
type Builder struct {
	Batch *batch.Batch
	Bad   []BadRecord
	// Unescape appends the meaning of an Escaped field. The decoder sets it.
	Unescape func(dst, field []byte) []byte
	// JSON reports that every field is a valid JSON value, less its quotes unless it is Escaped. The decoder sets it.
	JSON bool

	spelling Spelling
	columns  []column
	// slots maps a table's column to its place in columns.
	slots []int
	// cells has an entry for each column, then one that takes the fields nobody reads.
	cells   []Slot
	records [groupRecords + 1]record
	pending uint8
	failed  bool
	room    int

	data      []byte
	offset    int64
	unescaped []byte
}

// NewBuilder returns a Builder of the given columns of a table.
func NewBuilder(table *catalog.Table, read []int, spelling Spelling) *Builder {
	b := &Builder{
		Batch:    &batch.Batch{},
		spelling: spelling,
		slots:    slices.Repeat([]int{len(read)}, len(table.Columns)),
		cells:    make([]Slot, len(read)+1),
	}
	for slot, position := range read {
		b.slots[position] = slot
		b.columns = append(b.columns, newColumn(&table.Columns[position], spelling))
		b.Batch.Cols = append(b.Batch.Cols, b.columns[slot].vector)
	}
	return b
}

// Reset empties the batch and makes room for that many records, good or bad.
func (b *Builder) Reset(records int) {
	b.Batch.Reset()
	b.Bad, b.room = b.Bad[:0], records
}

// HasRoom reports whether another record may be added.
func (b *Builder) HasRoom() bool { return b.room > 0 }

// Slot returns where to Set a column of the table. It may be one that is not read, or NoColumn.
func (b *Builder) Slot(column int) *Slot {
	if column == NoColumn {
		return &b.cells[len(b.columns)]
	}
	return &b.cells[b.slots[column]]
}

// Begin names the input that cells refer to until Flush.
func (b *Builder) Begin(data []byte, offset int64) { b.data, b.offset = data, offset }

// Set gives the next record a field. Fields that are not set are NULL.
func (b *Builder) Set(slot *Slot, cell Cell) { slot[b.pending] = cell }

// Unset forgets the fields of the next record.
func (b *Builder) Unset() {
	for slot := range b.columns {
		b.Set(&b.cells[slot], Cell{})
	}
}

// Accept ends the record that lies in [from, to).
func (b *Builder) Accept(from, to int) {
	r := &b.records[b.pending]
	r.from, r.to = int32(from), int32(to)
	b.room--
	if b.pending++; b.pending == groupRecords {
		b.Flush()
	}
}

// Reject ends a malformed record.
func (b *Builder) Reject(from, to int, err *sql.Error) {
	b.Unset()
	b.records[b.pending].err, b.failed = err, true
	b.Accept(from, to)
}

// AddBad reports a record that no decoder saw. It is for use after Flush.
func (b *Builder) AddBad(record BadRecord) { b.Bad, b.room = append(b.Bad, record), b.room-1 }

// Flush moves the records so far into Batch and Bad.
func (b *Builder) Flush() {
	for slot := range b.columns {
		c, cells := &b.columns[slot], b.cells[slot][:b.pending]
		for i := 0; i < len(cells); i++ {
			if i += c.appendCommon(b.data, cells[i:]); i < len(cells) {
				b.appendAny(c, cells[i], &b.records[i])
			}
		}
		clear(cells)
	}
	if b.failed {
		b.dropFailed()
	} else {
		positions := b.Batch.Positions
		for i := range b.records[:b.pending] {
			positions = append(positions, b.offset+int64(b.records[i].from))
		}
		b.Batch.Positions = positions
	}
	b.Batch.Len, b.pending, b.failed = len(b.Batch.Positions), 0, false
}

// appendAny converts a field of any form. One that fails leaves a NULL, which dropFailed takes out.
func (b *Builder) appendAny(c *column, cell Cell, r *record) {
	value, err := types.Value{Null: true}, r.err
	switch field := b.data[cell.From:cell.To]; {
	case err != nil:
	case c.nested != nil && cell.Form != Null:
		value, err = b.parseNested(c.nested, cell)
	case cell.Form == Escaped:
		b.unescaped = b.Unescape(b.unescaped[:0], field)
		value, err = b.spelling.parse(c.Column, View(b.unescaped), Unchecked)
	case cell.Form != Null:
		value, err = b.spelling.parse(c.Column, View(field), cell.Form)
	case c.NotNull:
		err = nullViolation(c.Column)
	}
	if err != nil {
		value, r.err, b.failed = types.Value{Null: true}, err, true
	}
	c.vector.AppendValue(value)
}

func (b *Builder) parseNested(n *nested, cell Cell) (types.Value, *sql.Error) {
	switch field := b.data[cell.From:cell.To]; {
	case b.JSON && b.data[cell.From-1] == '"':
		return n.fromJSON(b.data[cell.From-1 : cell.To+1])
	case b.JSON:
		return n.fromJSON(field)
	case cell.Form == Escaped:
		b.unescaped = b.Unescape(b.unescaped[:0], field)
		return n.fromText(b.unescaped)
	default:
		return n.fromText(field)
	}
}

func (b *Builder) dropFailed() {
	kept := make([]int32, 0, groupRecords)
	for i := range int(b.pending) {
		r := &b.records[i]
		position := b.offset + int64(r.from)
		if r.err == nil {
			kept = append(kept, int32(b.Batch.Len+i))
			b.Batch.Positions = append(b.Batch.Positions, position)
			continue
		}
		b.Bad = append(b.Bad, NewBadRecord(position, b.data[r.from:r.to], r.err))
		r.err = nil
	}
	for i := range b.columns {
		c := &b.columns[i]
		if c.spare == nil {
			c.spare = batch.NewVector(c.Type)
		}
		c.spare.Reset()
		c.spare.AppendRows(c.vector, kept)
		c.vector.Truncate(b.Batch.Len)
		c.vector.AppendRange(c.spare, 0, len(kept))
	}
}

// View returns bytes as a string that is valid only while they do not change.
func View(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// Printable returns a copy of about the first limit bytes of text. Bytes that text columns cannot hold become \xNN.
func Printable(text string, limit int) string {
	var out strings.Builder
	for at := 0; at < len(text); {
		if at >= limit {
			out.WriteString("...")
			break
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, text[at])
		} else {
			out.WriteString(text[at : at+size])
		}
		at += size
	}
	return out.String()
}
