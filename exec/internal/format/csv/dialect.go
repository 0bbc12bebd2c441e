// Package csv encodes and decodes delimited text as spreadsheets and programs write it. It finds the header and the
// delimiter from the declared columns, and splits records. Converting fields is left to format.Builder,
// and PostgreSQL's stricter CSV to package pgcopy.
package csv

import (
	"bytes"

	"github.com/millrace-sql/millrace/exec/internal/format"
)

// A Dialect says how fields are written. A quote is special only at the start of a field, and is doubled within it.
type Dialect struct {
	Delimiter byte `json:"delimiter"`
	// Quote is 0 if no field is quoted.
	Quote byte `json:"quote"`
	// Padded reports that the spaces around a field are not part of it.
	Padded bool `json:"padded,omitempty"`
}

// A field's cell leaves out its quotes. Its form is Unchecked or Escaped.
type field struct {
	format.Cell
	quoted bool
}

type outcome uint8

const (
	complete outcome = iota
	// unfinished is a record whose quote is still open at the end of the data.
	unfinished
	// strayQuote is a record with text after a closing quote.
	strayQuote
)

// lineBounds returns where the text of the line around at stops, and where the next line starts.
func lineBounds(data []byte, at int) (stop, next int) {
	stop = at + bytes.IndexByte(data[at:], '\n')
	next = stop + 1
	for stop > at && data[stop-1] == '\r' {
		stop--
	}
	return stop, next
}

// split appends the fields of the record at the given place in data, which ends with a newline.
func (d Dialect) split(fields []field, data []byte, at int) (_ []field, next int, _ outcome) {
	stop, next := lineBounds(data, at)
	for {
		if d.Padded {
			at = skipSpaces(data, at)
		}
		var f field
		if data[at] != d.Quote || d.Quote == 0 {
			f, at = d.bare(data[:stop], at)
		} else {
			if f, at = d.quoted(data, at+1); at < 0 {
				return fields, 0, unfinished
			}
			if at > stop {
				stop, next = lineBounds(data, at)
			}
			if at = skipSpaces(data, at); at < stop && data[at] != d.Delimiter {
				return fields, 0, strayQuote
			}
		}
		if fields = append(fields, f); at >= stop {
			return fields, next, complete
		}
		at++
	}
}

func skipSpaces(data []byte, at int) int {
	for data[at] == ' ' {
		at++
	}
	return at
}

func (d Dialect) bare(line []byte, from int) (f field, end int) {
	end = len(line)
	if size := bytes.IndexByte(line[from:], d.Delimiter); size >= 0 {
		end = from + size
	}
	to := end
	for d.Padded && to > from && line[to-1] == ' ' {
		to--
	}
	return field{Cell: format.Cell{From: int32(from), To: int32(to), Form: format.Unchecked}}, end
}

// quoted returns the place after the closing quote, or -1.
func (d Dialect) quoted(data []byte, from int) (f field, end int) {
	f = field{Cell: format.Cell{From: int32(from), Form: format.Unchecked}, quoted: true}
	for at := from; ; at += 2 {
		size := bytes.IndexByte(data[at:], d.Quote)
		if size < 0 {
			return f, -1
		}
		if at += size; data[at+1] != d.Quote {
			f.To = int32(at)
			return f, at + 1
		}
		f.Form = format.Escaped
	}
}

func (d Dialect) unescape(dst, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		if dst = append(dst, text[i]); text[i] == d.Quote {
			i++
		}
	}
	return dst
}

// OpensQuote reports whether any of the whole lines in data, taken as the start of a record, ends inside quotes.
// If none does in the format.MaxRecordBytes before a line, then that line starts a record.
func (d Dialect) OpensQuote(data []byte) bool {
	var fields []field
	for line := range bytes.Lines(data) {
		if bytes.IndexByte(line, d.Quote) < 0 {
			continue
		}
		var result outcome
		if fields, _, result = d.split(fields[:0], line, 0); result == unfinished {
			return true
		}
	}
	return false
}
