package csv

import (
	"bytes"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// Options are what the user has said about the files.
type Options struct {
	// Delimiter is 0 if the header is to tell it.
	Delimiter, Quote byte
	// NoHeader takes fields in the order of the table's columns.
	NoHeader bool
	// Null is a spelling of NULL, besides nothing at all.
	Null string
	// Ragged lets a record lack its last fields, or have more that are empty.
	Ragged bool
}

// A Decoder is a format.Decoder.
type Decoder struct {
	out     *format.Builder
	layout  Layout
	options Options
	targets []target
	fields  []field
}

// A target is where one field of each record goes.
type target struct {
	slot *format.Slot
	text bool
}

// NewDecoder returns a decoder that fills out, a builder of columns of table.
func NewDecoder(table *catalog.Table, out *format.Builder, options Options, layout Layout) *Decoder {
	d := &Decoder{out: out, layout: layout, options: options}
	for _, column := range layout.Columns {
		text := column != format.NoColumn && table.Columns[column].Type.IsText()
		d.targets = append(d.targets, target{slot: out.Slot(column), text: text})
	}
	out.Unescape = layout.unescape
	return d
}

// Decode implements format.Decoder.
func (d *Decoder) Decode(data []byte, offset int64) int {
	_, groupEnd := lineBounds(data, min(len(data)-1, format.GroupBytes))
	clean := utf8.Valid(data[:groupEnd]) && bytes.IndexByte(data[:groupEnd], 0) < 0
	d.out.Begin(data, offset)
	defer d.out.Flush()
	at := 0
	for at < groupEnd && d.out.HasRoom() {
		var next int
		var result outcome
		switch d.fields, next, result = d.layout.split(d.fields[:0], data, at); result {
		case unfinished:
			return at
		case strayQuote:
			// The quote that seemed to close the field may belong to a later record, so only one line is given up.
			_, next = lineBounds(data, at)
			d.out.Reject(at, next, UnclosedQuote())
		default:
			d.take(data, at, next, clean && next <= groupEnd)
		}
		at = next
	}
	return at
}

// DecodeOne takes data[from:], which ends with a newline, as one record. The caller calls the Builder's Begin and Flush.
func (d *Decoder) DecodeOne(data []byte, from int) {
	var next int
	var result outcome
	switch d.fields, next, result = d.layout.split(d.fields[:0], data, from); {
	case result != complete:
		d.out.Reject(from, len(data), UnclosedQuote())
	case len(bytes.TrimSpace(data[next:])) > 0:
		d.out.Reject(from, len(data), sql.Errorf(sql.BadCopyFileFormat, "the message holds more than one record").
			WithHint("Send each record as a message of its own, and quote a value that holds a line end."))
	default:
		d.take(data, from, len(data), false)
	}
}

// UnclosedQuote is the error for a line that opens a quoted field which does not end properly.
func UnclosedQuote() *sql.Error {
	return sql.Errorf(sql.BadCopyFileFormat, "a quoted field is not closed before a delimiter or the end of a line").
		WithHint(`Close the field and double each quote inside it. If quotes are ordinary text in this file, set quote = ''.`)
}

func (d *Decoder) take(data []byte, from, to int, clean bool) {
	if !d.layout.Exact && (allBlank(data, d.fields) || d.layout.isHeader(data[from:to])) {
		return
	}
	fields, want := d.fields, len(d.targets)
	if len(fields) != want {
		if !d.options.Ragged || len(fields) > want && !allBlank(data, fields[want:]) {
			d.out.Reject(from, to, sql.Errorf(sql.BadCopyFileFormat, "the record has %d fields, but %d were expected", len(fields), want).
				WithHint("Quote each value that holds %q. If records may lack their last fields or add empty ones, set ragged_rows = true.",
					d.layout.Delimiter))
			return
		}
		fields = fields[:min(len(fields), want)]
	}
	for i, f := range fields {
		if d.isNull(data[f.From:f.To], f.quoted, d.targets[i].text) {
			continue
		}
		if clean && f.Form == format.Unchecked {
			f.Form = format.Plain
		}
		d.out.Set(d.targets[i].slot, f.Cell)
	}
	d.out.Accept(from, to)
}

// isNull lets quotes keep a value from being NULL only where it could be a text.
func (d *Decoder) isNull(value []byte, quoted, text bool) bool {
	if text {
		return !quoted && (len(value) == 0 || string(value) == d.options.Null)
	}
	return blank(value) || string(value) == d.options.Null
}

func blank(value []byte) bool {
	return len(value) == 0 || value[0] <= ' ' && len(bytes.Trim(value, " \t")) == 0
}

// allBlank finds empty lines and a spreadsheet's empty rows. A lone "" is how a file of one column writes an empty text.
func allBlank(data []byte, fields []field) bool {
	for _, f := range fields {
		if !blank(data[f.From:f.To]) {
			return false
		}
	}
	return len(fields) > 1 || !fields[0].quoted
}
