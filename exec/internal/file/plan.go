// Package file reads local JSON Lines and CSV files.
//
// Plan fixes which bytes of which files a job reads, and learns all that the start of each file says.
// A Reader can then begin at any record, and gives the same rows and bad records wherever it began.
// Options are parsed by package connector, and records by package format.
package file

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A Format is how a file writes its records.
type Format string

// The values of the option format.
const (
	JSON Format = "json"
	CSV  Format = "csv"
)

// MinRangeBytes is the least part of a file that is worth a subtask of its own.
const MinRangeBytes = 1 << 20

const rangeVersion = 1

// A Config is a table of the file connector.
type Config struct {
	Table *catalog.Table
	Path  string
	// Format is empty if the files' names are to tell it.
	Format Format
	// Encoding is a name from the WHATWG Encoding Standard, or empty for UTF-8.
	Encoding string
	Spelling format.Spelling
	CSV      csv.Options
}

// A Range is a run of whole records in one file. It is stored with the job.
type Range struct {
	Version int `json:"version"`
	// Name is the path as the user would write it, and Path is absolute.
	Name  string `json:"-"`
	Path  string `json:"path"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
	// FileSize and Fingerprint show whether the file is still the one that was planned.
	FileSize    int64  `json:"file_size"`
	Fingerprint uint64 `json:"fingerprint"`

	Format   Format      `json:"format"`
	Encoding string      `json:"encoding,omitempty"`
	BareCR   bool        `json:"bare_cr,omitempty"`
	CSV      *csv.Layout `json:"csv,omitempty"`
}

// Size returns the length of the range.
func (r *Range) Size() int64 { return r.End - r.Start }

// Plan returns a range for each file that has records, in name order. read holds the columns that will be read.
func (c *Config) Plan(read []int) ([]*Range, error) {
	names, err := list(c.Path)
	if err != nil {
		return nil, err
	}
	var ranges []*Range
	for _, name := range names {
		r, err := c.inspect(name)
		if err != nil {
			return nil, err
		}
		if r.Size() == 0 {
			continue
		}
		if len(ranges) > 0 && r.Format != ranges[0].Format {
			return nil, sql.Errorf(sql.InvalidParameterValue, `files "%s" and "%s" have different formats`, ranges[0].Name, name).
				WithHint("Choose the files of one format with a pattern such as 'data/*.csv'.")
		}
		for _, position := range read {
			if column := c.Table.Columns[position]; column.NotNull && r.CSV != nil && !slices.Contains(r.CSV.Columns, position) {
				return nil, sql.Errorf(sql.UndefinedColumn, `the header of file "%s" lacks column %q, which is NOT NULL`, name, column.Name).
					WithHint("Name the column as the header does, or declare it without NOT NULL.")
			}
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}

// Cut divides ranges further, so that consecutive runs of them make that many even shares.
// It makes no piece shorter than about least, and leaves a file whole where it cannot prove that a record starts.
func Cut(ranges []*Range, shares int, least int64) ([]*Range, error) {
	var total, passed int64
	for _, r := range ranges {
		total += r.Size()
	}
	var pieces []*Range
	share := 1
	for _, r := range ranges {
		rest := *r
		for ; share < shares; share++ {
			target := r.Start + total*int64(share)/int64(shares) - passed
			if target >= r.End {
				break
			}
			if target-rest.Start < least || r.End-target < least || r.Encoding != "" || r.BareCR {
				continue
			}
			at, err := r.recordAfter(target)
			if err != nil {
				return nil, err
			}
			if at < r.End {
				piece := rest
				piece.End, rest.Start = at, at
				pieces = append(pieces, &piece)
			}
		}
		pieces, passed = append(pieces, &rest), passed+r.Size()
	}
	return pieces, nil
}

// recordAfter returns the start of the first line after target if a record is sure to start there, or else End.
func (r *Range) recordAfter(target int64) (int64, error) {
	f, err := os.Open(r.Path)
	if err != nil {
		return 0, unreadable(r.Name, err)
	}
	defer f.Close()
	t, err := openText(f, r, target)
	if err != nil {
		return 0, err
	}
	defer t.close()
	if err := t.skipLine(); err != nil {
		return 0, err
	}
	at := t.fileOffset(t.offset)
	if r.CSV == nil || at == r.End {
		return at, nil
	}
	from := max(r.Start, at-format.MaxRecordBytes-1)
	before := make([]byte, at-from)
	if err := r.readAt(f, before, from); err != nil {
		return 0, err
	}
	if from > r.Start {
		before = before[bytes.IndexByte(before, '\n')+1:]
	}
	if r.CSV.OpensQuote(before) {
		return r.End, nil
	}
	return at, nil
}

// readAt fills into with bytes that the file had when it was planned.
func (r *Range) readAt(f io.ReaderAt, into []byte, offset int64) error {
	n, err := f.ReadAt(into, offset)
	switch {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return r.changed(sql.DataCorrupted, "has shrunk")
	default:
		return err
	}
}

func (r *Range) changed(code sql.Code, how string) *sql.Error {
	return sql.Errorf(code, `file "%s" %s since the query started`, r.Path, how).
		WithDetail("It had %d bytes.", r.FileSize).
		WithHint("Put the file back as it was, or create the query again to read what is there.")
}
