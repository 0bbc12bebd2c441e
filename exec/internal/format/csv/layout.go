package csv

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

const (
	// maxTitleLines is how many lines that are not blank may stand above the header.
	maxTitleLines = 50
	// usualDelimiters are tried in this order.
	usualDelimiters = ",;\t|"
)

// A Layout is what the start of one file says about the rest.
type Layout struct {
	Dialect
	// Columns holds the table's column for each field, or format.NoColumn.
	Columns []int `json:"columns"`
	// HeaderBytes and HeaderHash identify the header, which files that were joined repeat.
	HeaderBytes int    `json:"header_bytes,omitempty"`
	HeaderHash  uint64 `json:"header_hash,omitempty"`
	// Exact reports that an Encoder wrote the text, so a record of only NULLs, or one like the header, is a row.
	Exact bool `json:"exact,omitempty"`
}

func bareLine(line []byte) []byte {
	return bytes.TrimRight(bytes.TrimPrefix(line, []byte(format.ByteOrderMark)), "\r\n")
}

func (l *Layout) isHeader(record []byte) bool {
	const slack = len(format.ByteOrderMark + "\r\r\n")
	return uint(len(record)-l.HeaderBytes) <= uint(slack) && l.HeaderBytes > 0 && xxh3.Hash(bareLine(record)) == l.HeaderHash
}

// A candidate is one line, split at one delimiter, as the header.
type candidate struct {
	Layout
	from, to int
	found    int
	// repeated is a column that two fields name equally well, or format.NoColumn.
	repeated int
}

// InOrder returns the layout of records that have no header, and a field for each column.
func InOrder(table *catalog.Table, options Options) Layout {
	layout := Layout{Dialect: Dialect{Delimiter: cmp.Or(options.Delimiter, ','), Quote: options.Quote}}
	for column := range table.Columns {
		layout.Columns = append(layout.Columns, column)
	}
	return layout
}

// Inspect finds the layout of a file from whole lines at its start, and where its records begin.
// whole reports that head is all of the file. An error with the code sql.UndefinedColumn may go away with a longer head.
func Inspect(table *catalog.Table, options Options, head []byte, whole bool) (_ Layout, start int, _ *sql.Error) {
	if options.NoHeader || whole && len(bytes.TrimSpace(head)) == 0 {
		return InOrder(table, options), 0, nil
	}
	delimiters := []byte(usualDelimiters)
	if options.Delimiter != 0 {
		delimiters = []byte{options.Delimiter}
	}
	names := format.NewNames(table)
	var best candidate
	for _, delimiter := range delimiters {
		c := findHeader(names, len(table.Columns), Dialect{Delimiter: delimiter, Quote: options.Quote}, head)
		if c.found > best.found || c.found == best.found && c.from < best.from {
			best = c
		}
	}
	if best.found == 0 {
		return Layout{}, 0, names.NoneFound(head,
			"Name the columns after the header, or set the option delimiter. If the file has no header, set header = false.")
	}
	if best.repeated != format.NoColumn {
		return Layout{}, 0, sql.Errorf(sql.AmbiguousColumn, "the header names column %q more than once", table.Columns[best.repeated].Name).
			WithHint("Rename one of them in the file.")
	}
	best.Padded = best.spaced(head, best.from) && best.spaced(head, best.to)
	// In a file of one column, a value may well equal the header.
	if header := bareLine(head[best.from:best.to]); len(best.Columns) > 1 {
		best.HeaderBytes, best.HeaderHash = len(header), xxh3.Hash(header)
	}
	return best.Layout, best.to, nil
}

// findHeader returns the earliest line that names the most columns.
func findHeader(names *format.Names, declared int, dialect Dialect, head []byte) (best candidate) {
	padded := dialect
	padded.Padded = true
	var fields []field
	widest := 0
	for at, lines := 0, 0; at < len(head) && lines <= maxTitleLines && best.found < declared; {
		var next int
		var result outcome
		if fields, next, result = padded.split(fields[:0], head, at); result != complete {
			_, at = lineBounds(head, at)
			lines++
			continue
		}
		if !allBlank(head, fields) {
			c := dialect.asHeader(names, head, fields)
			c.from, c.to = at, next
			// Below lines as wide as itself, a line with one familiar word is more likely a record.
			if c.found > best.found && (c.found >= min(2, declared) || len(fields) > widest) {
				best = c
			}
			filled := slices.DeleteFunc(fields, func(f field) bool { return f.From == f.To })
			widest, lines = max(widest, len(filled)), lines+1
		}
		at = next
	}
	return best
}

func (d Dialect) asHeader(names *format.Names, head []byte, fields []field) candidate {
	c := candidate{Layout: Layout{Dialect: d, Columns: slices.Repeat([]int{format.NoColumn}, len(fields))}, repeated: format.NoColumn}
	exactly := map[int]bool{}
	for _, wantExact := range []bool{true, false} {
		for i, f := range fields {
			name := head[f.From:f.To]
			if f.Form == format.Escaped {
				name = d.unescape(nil, name)
			}
			column, exact := names.Find(name)
			if column == format.NoColumn || exact != wantExact {
				continue
			}
			if wasExact, taken := exactly[column]; !taken {
				c.Columns[i], exactly[column] = column, exact
			} else if wasExact == exact {
				c.repeated = column
			}
		}
	}
	c.found = len(exactly)
	return c
}

// spaced reports whether the first line from at on has spaces after its delimiters, as typed files do.
// Empty and quoted fields may go without.
func (d Dialect) spaced(head []byte, at int) bool {
	for at < len(head) && (head[at] == '\r' || head[at] == '\n') {
		at++
	}
	if at == len(head) {
		return false
	}
	d.Padded = true
	spaces := 0
	fields, _, _ := d.split(nil, head, at)
	for _, f := range fields[min(1, len(fields)):] {
		if f.quoted {
			f.From--
		}
		if head[f.From-1] == ' ' {
			spaces++
		} else if !f.quoted && f.From < f.To {
			return false
		}
	}
	return spaces > 0
}
