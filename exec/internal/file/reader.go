package file

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/parquet"
)

// A position is how far a range has been read.
type position struct {
	progress
	// MidLine reports that the last record had no newline.
	MidLine bool `json:"mid_line,omitempty"`
}

// A progress is all that is saved of the position in a file that is not followed.
type progress struct {
	Version uint8 `json:"version"`
	// Next is the place of the first record not yet returned.
	Next int64 `json:"next"`
	// Lines is the number of lines before the place Counted. Only a bad record moves them on.
	Counted int64 `json:"counted"`
	Lines   int64 `json:"lines"`
}

func startOf(r *Range) position {
	return position{progress: progress{Version: rangeVersion, Next: r.Start}}
}

// A reader reads the records of one range of an open file, and moves a position on.
type reader struct {
	records interface {
		// read returns at least one row or bad record, or io.EOF.
		read() (*batch.Batch, []format.BadRecord, error)
		close()
	}
	// widener is nil if the file's folders give no values.
	widener      *widener
	table, split string
	bad          []driver.BadRecord
}

func (s *session) newReader(f io.ReaderAt, r *Range, at *position, split string) (_ *reader, err error) {
	made := &reader{table: s.Table.Name, split: split}
	if len(r.Partition) > 0 {
		if made.widener, err = s.newWidener(r, s.reading.Source.Columns); err != nil {
			return nil, err
		}
	}
	if r.Format == Parquet {
		made.records, err = s.openRows(f, r, at, s.reading.Source.Columns, s.reading.BatchRows)
	} else {
		made.records, err = s.openLines(f, r, at, s.reading.Source.Columns, s.reading.BatchRows)
	}
	if err != nil {
		return nil, err
	}
	return made, nil
}

func (r *reader) read() (*batch.Batch, []driver.BadRecord, error) {
	rows, bad, err := r.records.read()
	if err != nil {
		return nil, nil, err
	}
	r.bad = r.bad[:0]
	for _, record := range bad {
		r.bad = append(r.bad, driver.BadRecord{Position: record.Position, Raw: record.Raw, Err: record.Err})
	}
	if r.widener != nil {
		rows = r.widener.widen(rows)
	}
	rows.Source, rows.Split = r.table, r.split
	return rows, r.bad, nil
}

// A rowReader reads a range of a Parquet file.
type rowReader struct {
	r         *Range
	at        *position
	file      *faultNoter
	rows      *parquet.Reader
	batchRows int
}

func (c *Config) openRows(f io.ReaderAt, r *Range, at *position, read []int, batchRows int) (*rowReader, error) {
	noter := &faultNoter{ReaderAt: f}
	table, read := r.stored(c.Table, read)
	opened, err := parquet.Open(noter, r.FileSize, table)
	if err != nil {
		return nil, cmp.Or(noter.fault, r.unreadable(err))
	}
	return &rowReader{r: r, at: at, file: noter, rows: opened.NewReader(read, c.Spelling, at.Next), batchRows: batchRows}, nil
}

func (r *rowReader) close() { r.rows.Close() }

func (r *rowReader) read() (*batch.Batch, []format.BadRecord, error) {
	if r.at.Next == r.r.End {
		return nil, nil, io.EOF
	}
	rows, bad, err := r.rows.Read(int(min(int64(r.batchRows), r.r.End-r.at.Next)))
	if err != nil {
		return nil, nil, cmp.Or(r.file.fault, r.r.unreadable(err))
	}
	for _, record := range bad {
		record.Err.Detail = strings.TrimSpace(fmt.Sprintf(`Row %d of "%s". %s`, record.Position+1, r.r.Name, record.Err.Detail))
	}
	r.at.Next += int64(rows.Len + len(bad))
	return rows, bad, nil
}
