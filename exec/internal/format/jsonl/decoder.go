// Package jsonl encodes and decodes JSON Lines: one object on each line.
//
// The lines of a file nearly always repeat the same text between their values. A line that has been parsed teaches the
// decoder that text, and later lines only need comparing with it. Other lines are scanned key by key, and the jx library
// takes what the scan cannot. Each way checks a line in full, and gives the same fields. Converting them is left to format.Builder.
package jsonl

import (
	"bytes"

	"github.com/go-faster/jx"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

const whitespace = " \t\r\n"

// A Decoder is a format.Decoder.
type Decoder struct {
	out    *format.Builder
	names  *format.Names
	keys   keyMemo
	parser jx.Decoder
	shapes shapes
	// stops has a bit for each byte of the input, as markStops sets them.
	stops []byte

	members []member
	// named reports, for each column, that the line at hand has its exact name.
	named []bool
}

// A member is where a value lies, quotes included, and the slot that it fills.
type member struct {
	from, to int
	slot     *format.Slot
}

// NewDecoder returns a decoder that fills out, a builder of columns of table.
func NewDecoder(table *catalog.Table, out *format.Builder) *Decoder {
	d := &Decoder{out: out, names: format.NewNames(table), named: make([]bool, len(table.Columns))}
	var unescaper jx.Decoder
	out.JSON = true
	out.Unescape = func(dst, quoted []byte) []byte {
		unescaper.ResetBytes(quoted)
		dst, _ = unescaper.StrAppend(dst) // The string was checked when its end was found.
		return dst
	}
	return d
}

// Decode implements format.Decoder.
func (d *Decoder) Decode(data []byte, offset int64) int {
	data = data[:lineEnd(data, min(len(data)-1, format.GroupBytes))]
	d.stops = markStops(d.stops, data)
	d.out.Begin(data, offset)
	at := 0
	for at < len(data) && d.out.HasRoom() {
		end := d.match(data, at)
		if end >= 0 {
			d.out.Accept(at, end)
		} else if end = d.scan(data, at); end >= 0 {
			d.accept(data[:end], at)
		} else {
			end = lineEnd(data, at)
			d.parse(data[:end], at)
		}
		at = end
	}
	d.out.Flush()
	return at
}

// lineEnd returns the place after the first newline from at on.
func lineEnd(data []byte, at int) int { return at + bytes.IndexByte(data[at:], '\n') + 1 }

// parse takes the last line of data, which starts at from and has no known shape.
func (d *Decoder) parse(data []byte, from int) {
	d.startLine()
	line := bytes.TrimLeft(bytes.TrimPrefix(data[from:], []byte(format.ByteOrderMark)), whitespace)
	if len(line) == 0 {
		return
	}
	d.parser.ResetBytes(line)
	err := d.parser.ObjBytes(func(parser *jx.Decoder, key []byte) error {
		slot := d.slot(d.names.Find(key))
		raw, err := parser.Raw()
		if err != nil {
			return err
		}
		at := cap(data) - cap(raw)
		d.members = append(d.members, member{from: at, to: at + len(raw), slot: slot})
		d.out.Set(slot, cellOf(raw, at))
		return nil
	})
	if err != nil || !endsAfterObject(data, from, d.members) {
		d.out.Reject(from, len(data), malformed(line))
		return
	}
	d.accept(data, from)
}

// startLine forgets what an earlier try has found.
func (d *Decoder) startLine() {
	d.out.Unset()
	d.members = d.members[:0]
	clear(d.named)
}

// accept ends the last line of data, whose members are listed.
func (d *Decoder) accept(data []byte, from int) {
	d.shapes.learn(data, from, d.members)
	d.out.Accept(from, len(data))
}

// endsAfterObject reports whether only the closing brace follows the last member of a valid object.
func endsAfterObject(data []byte, from int, members []member) bool {
	if len(members) > 0 {
		from = members[len(members)-1].to
	}
	_, rest, _ := bytes.Cut(data[from:], []byte("}"))
	return len(bytes.TrimLeft(rest, whitespace)) == 0
}

// slot says where a key's value goes. The last of a repeated key counts, but an exact name beats a similar one.
func (d *Decoder) slot(column int, exact bool) *format.Slot {
	if exact {
		d.named[column] = true
	} else if column != format.NoColumn && d.named[column] {
		column = format.NoColumn
	}
	return d.out.Slot(column)
}

// cellOf describes a valid JSON value that lies at from.
func cellOf(raw []byte, from int) format.Cell {
	cell := format.Cell{From: int32(from), To: int32(from + len(raw))}
	switch raw[0] {
	case 'n':
		return format.Cell{}
	case '"':
		if bytes.IndexByte(raw, '\\') >= 0 {
			cell.Form = format.Escaped
		} else {
			cell = format.Cell{From: cell.From + 1, To: cell.To - 1, Form: format.Unchecked}
		}
	case 't', 'f':
		cell.Form = format.Plain
	case '{', '[':
		cell.Form = format.Unchecked
	default:
		cell.Form = format.Number
	}
	return cell
}

func malformed(line []byte) *sql.Error {
	return sql.Errorf(sql.InvalidTextRepresentation, "invalid JSON: %s", syntaxFault(line)).
		WithHint("Each line must hold one whole JSON object.")
}
