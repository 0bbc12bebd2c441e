package pgcopy

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// textRows reads the text and CSV formats.
type textRows struct {
	*lineReader
	fields []field
	// decoded holds the values that differ from how they were written.
	decoded []byte
	// firstLine is kept for hints.
	firstLine string
}

type field struct {
	value []byte
	null  bool
}

func newTextRows(r *Reader) *textRows { return &textRows{lineReader: newLineReader(r)} }

func (t *textRows) read() error {
	if t.line == 0 {
		if err := t.start(); err != nil {
			return err
		}
	}
	if err := t.next(); err != nil {
		return err
	}
	if t.line == 1 {
		t.firstLine = string(t.text)
	}
	err := t.takeRecord()
	if err == nil {
		return nil
	}
	fault := sql.AsError(err)
	fault.Hint = cmp.Or(fault.Hint, t.hint())
	return fault
}

func (t *textRows) takeRecord() error {
	if err := t.split(); err != nil {
		return err
	}
	if columns := len(t.table.Columns); len(t.fields) > columns && (columns > 0 || len(t.text) > 0) {
		return t.located(badFormat("extra data after last expected column"), shown(t.text))
	}
	for i := range t.table.Columns {
		if i >= len(t.fields) {
			return t.located(badFormat(`missing data for column "%s"`, t.table.Columns[i].Name), shown(t.text))
		}
		if err := t.store(i, t.fields[i]); err != nil {
			return err
		}
	}
	return nil
}

func (t *textRows) store(position int, f field) error {
	if f.null && t.options.ForceNotNull[position] {
		f.null = false
	} else if t.options.ForceNull != nil && t.options.ForceNull[position] && string(f.value) == t.options.Null {
		f.null = true
	}
	switch column, vector := &t.table.Columns[position], t.rows.Cols[position]; {
	case f.null:
		vector.AppendNull()
	case column.Type.IsText() && !column.Type.Limited:
		vector.AppendBytes(f.value)
	default:
		value, err := t.options.Zone.Parse(column.Type, format.View(f.value))
		if err != nil {
			return t.located(err, ", column "+column.Name+shown(f.value))
		}
		vector.AppendValue(value)
	}
	return nil
}

// start passes over the header and a byte order mark, which PostgreSQL would make part of the first value.
func (t *textRows) start() error {
	first, err := t.in.Peek(len(format.ByteOrderMark))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(first) == format.ByteOrderMark {
		t.skip(len(first))
	}
	if !t.options.Header {
		return nil
	}
	return t.header()
}

func (t *textRows) header() error {
	// An input with no lines has an empty header, which does not match.
	err := t.next()
	if t.firstLine = string(t.text); !t.options.MatchHeader || err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := t.split(); err != nil {
		return err
	}
	if len(t.fields) != len(t.table.Columns) {
		return t.located(badFormat("wrong number of fields in header line: got %d, expected %d", len(t.fields), len(t.table.Columns)), shown(t.text))
	}
	for i, f := range t.fields {
		got, want := `"`+string(f.value)+`"`, t.table.Columns[i].Name
		if f.null {
			got = "null value (" + got + ")"
		}
		if f.null || string(f.value) != want {
			return t.located(badFormat(`column name mismatch in header line field %d: got %s, expected "%s"`, i+1, got, want), shown(t.text))
		}
	}
	return nil
}

func checkEncoding(text []byte) error {
	_, err := types.Parse(types.Of(types.Text), format.View(text))
	return err
}

// split fills fields from the record in text.
func (t *textRows) split() error {
	if err := checkEncoding(t.text); err != nil {
		return t.located(err, "")
	}
	t.fields, t.decoded = t.fields[:0], t.decoded[:0]
	special, decode := byte('\\'), t.unescape
	if t.options.Format == CSV {
		special, decode = t.options.Quote, t.unquote
	}
	plain := bytes.IndexByte(t.text, special) < 0
	for rest := t.text; ; {
		size := bytes.IndexByte(rest, t.options.Delimiter)
		if size < 0 {
			size = len(rest)
		}
		f := field{value: rest[:size], null: string(rest[:size]) == t.options.Null}
		if !plain && bytes.IndexByte(f.value, special) >= 0 {
			var err error
			if f, size, err = decode(rest); err != nil {
				return t.located(err, shown(t.text))
			}
		}
		if t.fields = append(t.fields, f); size == len(rest) {
			return nil
		}
		rest = rest[size+1:]
	}
}

// unescape reads the first field of text, and returns its length.
func (t *textRows) unescape(text []byte) (_ field, size int, _ error) {
	start, written := len(t.decoded), 0
	for size < len(text) && text[size] != t.options.Delimiter {
		c := text[size]
		if size++; c == '\\' {
			if size == len(text) {
				break // PostgreSQL drops a backslash that ends the input.
			}
			var length int
			c, length = escaped(text[size:])
			size += length
		}
		t.decoded, written = append(t.decoded, c), size
	}
	if string(text[:written]) == t.options.Null {
		return field{value: text[:written], null: true}, size, nil
	}
	return field{value: t.decoded[start:]}, size, checkEncoding(t.decoded[start:])
}

// escaped returns the byte that the text after a backslash stands for, and how much of it does.
func escaped(text []byte) (c byte, length int) {
	if i := strings.IndexByte("bfnrtv", text[0]); i >= 0 {
		return "\b\f\n\r\t\v"[i], 1
	}
	digits, base, start := "01234567", 8, 0
	if text[0] == 'x' {
		digits, base, start = "0123456789abcdefABCDEF", 16, 1
	}
	end := start
	for end < min(len(text), 3) && strings.IndexByte(digits, text[end]) >= 0 {
		end++
	}
	if end == start {
		return text[0], 1
	}
	code, _ := strconv.ParseUint(format.View(text[start:end]), base, 16)
	return byte(code), end
}

// unquote reads the first field of text, in which quotes may open and close anywhere, and returns its length.
func (t *textRows) unquote(text []byte) (_ field, size int, _ error) {
	quote, escape, delimiter := t.options.Quote, t.options.Escape, t.options.Delimiter
	// Most quoted fields need no more than their quotes taken off.
	if size := bytes.IndexByte(text[1:], quote) + 2; text[0] == quote && size > 1 && (size == len(text) || text[size] == delimiter) {
		if value := text[1 : size-1]; escape == quote || bytes.IndexByte(value, escape) < 0 {
			return field{value: value}, size, nil
		}
	}
	start, decoded, inQuotes := len(t.decoded), t.decoded, false
	for ; size < len(text) && (inQuotes || text[size] != delimiter); size++ {
		switch c := text[size]; {
		case c == escape && inQuotes && size+1 < len(text) && (text[size+1] == escape || text[size+1] == quote):
			size++
			decoded = append(decoded, text[size])
		case c == quote:
			inQuotes = !inQuotes
		default:
			decoded = append(decoded, c)
		}
	}
	if t.decoded = decoded; inQuotes {
		return field{}, size, badFormat("unterminated CSV quoted field")
	}
	return field{value: decoded[start:]}, size, nil
}
