// Package pgcopy reads and writes the data of COPY in PostgreSQL's text, CSV and binary formats.
//
// It follows PostgreSQL 15 to the letter and forgives only a byte order mark: the first bad record ends the read, with
// PostgreSQL's code and message. Options are checked by package connector, and constraints by the insert.
package pgcopy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Format is a value of COPY's option FORMAT.
type Format string

// COPY's formats.
const (
	Text   Format = "text"
	CSV    Format = "csv"
	Binary Format = "binary"
)

// Options are COPY's, with their defaults filled in.
type Options struct {
	Format                   Format
	Delimiter, Quote, Escape byte
	Null                     string
	Header, MatchHeader      bool
	// These hold positions of columns.
	ForceNull, ForceNotNull, ForceQuote map[int]bool
	// Zone is the session's, in which times are read and shown.
	Zone types.Zone
}

const (
	bufferBytes = 64 << 10
	// maxShownBytes is how much of a line or value an error repeats, as in PostgreSQL.
	maxShownBytes = 100
)

// A Reader is a table.Reader.
type Reader struct {
	in      *bufio.Reader
	table   *catalog.Table
	options Options
	rows    *batch.Batch
	// readRow adds one row to the vectors of rows, or returns io.EOF.
	readRow func() error
	// line is the number of the line or binary row at hand.
	line int64
	err  error
}

// NewReader returns a reader of all the columns of table. Before it reports the end, it has read all of in.
func NewReader(in io.Reader, table *catalog.Table, options Options) *Reader {
	r := &Reader{in: bufio.NewReaderSize(in, bufferBytes), table: table, options: options, rows: batch.New(table.Types())}
	if options.Format == Binary {
		r.readRow = (&binaryRows{Reader: r}).read
	} else {
		r.readRow = newTextRows(r).read
	}
	return r
}

// Next implements table.Reader. An error from the input is returned as it is.
func (r *Reader) Next(ctx context.Context) (*batch.Batch, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.rows.Reset()
	for r.err == nil && !r.rows.Full(batch.DefaultRows) {
		if r.err = r.readRow(); r.err == nil {
			r.rows.Len++
		}
	}
	if r.err == nil || errors.Is(r.err, io.EOF) && r.rows.Len > 0 {
		return r.rows, nil
	}
	return nil, r.err
}

// Close implements table.Reader. It leaves the input open.
func (r *Reader) Close() error { return nil }

// located puts what PostgreSQL gives as an error's context in its detail.
func (r *Reader) located(err error, place string) error {
	located := sql.AsError(err)
	located.Detail = strings.TrimSpace(fmt.Sprintf("COPY %s, line %d%s\n%s", r.table.Name, r.line, place, located.Detail))
	return located
}

func shown(text []byte) string {
	return `: "` + format.Printable(format.View(text), maxShownBytes) + `"`
}

func badFormat(message string, args ...any) *sql.Error {
	return sql.Errorf(sql.BadCopyFileFormat, message, args...)
}

func tooLong() *sql.Error {
	return sql.Errorf(sql.ProgramLimitExceeded, "the record is longer than the limit of %d MiB", format.MaxRecordBytes>>20)
}
