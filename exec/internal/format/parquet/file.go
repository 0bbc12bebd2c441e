// Package parquet reads and writes Parquet files. The parquet-go library handles pages, encodings and codecs.
//
// A value whose type is that of its column is copied. Any other, nested ones included, goes by way of JSON,
// so names and values are matched by the same rules as in the text formats. Errors are *sql.Error.
package parquet

import (
	"io"
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

const (
	magic = "PAR1"
	// readBytes is fetched at once for each column that is read.
	readBytes = 256 << 10
)

// A File is an open Parquet file, with its fields matched to the columns of a table.
type File struct {
	file  *pq.File
	table *catalog.Table
	// fields has an entry for each column. It is nil for one that the file lacks.
	fields []*pq.Column
}

// Open reads the footer of a file.
func Open(data io.ReaderAt, size int64, table *catalog.Table) (_ *File, err error) {
	defer guard(&err)
	if !endsWithMagic(data, size) {
		return nil, sql.Errorf(sql.DataCorrupted, "it is not a Parquet file, or it is cut short or encrypted").
			WithHint("Copy the file again, or set the right format.")
	}
	opened, err := pq.OpenFile(data, size, pq.SkipPageIndex(true), pq.SkipBloomFilters(true), pq.ReadBufferSize(readBytes))
	if err != nil {
		return nil, damaged(err)
	}
	f := &File{file: opened, table: table, fields: make([]*pq.Column, len(table.Columns))}
	names, found := format.NewNames(table), []string(nil)
	for _, field := range opened.Root().Columns() {
		if column, exact := names.Find([]byte(field.Name())); column != format.NoColumn && (exact || f.fields[column] == nil) {
			f.fields[column] = field
		}
		found = append(found, field.Name())
	}
	if !slices.ContainsFunc(f.fields, func(field *pq.Column) bool { return field != nil }) {
		return nil, sql.Errorf(sql.UndefinedColumn, "none of the declared columns was found").
			WithDetail("The file has %s.", format.Printable(strings.Join(found, ", "), 400)).WithHint("Name the columns after those of the file.")
	}
	return f, nil
}

// Unfinished reports whether a file starts as Parquet does, but has no footer.
func Unfinished(data io.ReaderAt, size int64) bool {
	first := make([]byte, len(magic))
	n, _ := data.ReadAt(first, 0)
	return strings.HasPrefix(magic, string(first[:n])) && !endsWithMagic(data, size)
}

func endsWithMagic(data io.ReaderAt, size int64) bool {
	last := make([]byte, len(magic))
	if size < int64(3*len(magic)) {
		return false
	}
	_, _ = data.ReadAt(last, size-int64(len(magic))) // What is not read does not match.
	return string(last) == magic
}

// RowGroups returns the first row of each row group, and the number of rows.
func (f *File) RowGroups() (starts []int64, rows int64) {
	for _, group := range f.file.RowGroups() {
		starts, rows = append(starts, rows), rows+max(group.NumRows(), 0)
	}
	return starts, rows
}

func damaged(cause any) *sql.Error {
	return sql.Errorf(sql.DataCorrupted, "the Parquet data is damaged: %v", cause)
}

// guard is deferred around the library, which panics on some damaged files.
func guard(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(cause)
	}
}
