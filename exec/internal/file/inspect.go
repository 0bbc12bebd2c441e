package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/exec/internal/format/jsonl"
	"github.com/millrace-sql/millrace/exec/internal/format/parquet"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

var binaryKinds = []struct{ magic, name, remedy string }{
	{"\x1f\x8b", "twice compressed", "Decompress it once."},
	{"\xfd7zXZ\x00", "xz-compressed", "Decompress it, or compress it with gzip or zstd."},
	{"\x04\x22\x4d\x18", "lz4-compressed", "Decompress it, or compress it with gzip or zstd."},
	{"BZh91AY&SY", "bzip2-compressed", "Decompress it, or compress it with gzip or zstd."},
	{"PK\x03\x04", "zip or Excel", "Unpack it, or save it as CSV."},
	{"\xd0\xcf\x11\xe0", "Excel", "Save it as CSV."},
	{"Obj\x01", "Avro", "Convert it to Parquet, JSON Lines or CSV."},
}

var byteOrderMarks = []struct{ mark, encoding string }{
	{format.ByteOrderMark, ""}, {"\xff\xfe", "utf-16le"}, {"\xfe\xff", "utf-16be"},
}

// errUnfinished is the error for a growing file that does not yet show how its records are laid out.
var errUnfinished = errors.New("the start of the file is half-written")

// inspect returns the range of all of a file's records. It learns from name what the bytes do not tell.
func (c *Config) inspect(f io.ReaderAt, name string, now place.Entry, growing bool) (*Range, error) {
	r := &Range{
		Version: rangeVersion, Name: name, Path: now.Path, End: now.Size, Growing: growing,
		Format: cmp.Or(c.Format, formatsByExtension[extension(name)]), Encoding: c.Encoding, Partition: c.partitionOf(name),
	}
	if len(r.Partition) == len(c.Table.Columns) {
		return nil, sql.Errorf(sql.InvalidTableDefinition, `the folders of file "%s" give every declared column`, name).
			WithHint("Also declare a column that lies in the file.")
	}
	if err := r.measure(f, now); err != nil {
		return nil, err
	}
	first, err := readFirst(f)
	if r.Compression = compressionOf(first); err == nil && r.Compression != "" {
		r.End = openEnd
		first, err = readFirst(r.content(f))
	}
	if err != nil {
		return nil, err
	}
	if err := r.checkKind(first); err != nil {
		return nil, err
	}
	switch {
	case r.FileSize == 0:
	case r.Format == Parquet:
		err = c.findRowGroups(f, r)
	default:
		for _, bom := range byteOrderMarks {
			if bytes.HasPrefix(first, []byte(bom.mark)) {
				r.Start, r.Encoding = int64(len(bom.mark)), bom.encoding
			}
		}
		r.BareCR = !isPartName(name) && r.endsLinesWithCR(first)
		err = c.findRecords(r.content(f), r)
	}
	return r, err
}

func readFirst(f io.ReaderAt) ([]byte, error) {
	first := make([]byte, firstBytes)
	n, err := f.ReadAt(first, 0)
	if errors.Is(err, io.EOF) || errors.Is(err, errCutShort) {
		err = nil
	}
	return first[:n], err
}

func (r *Range) checkKind(first []byte) error {
	for _, kind := range binaryKinds {
		if bytes.HasPrefix(first, []byte(kind.magic)) {
			return sql.Unsupported(fmt.Sprintf(`reading the %s file "%s"`, kind.name, r.Name)).WithHint("%s", kind.remedy)
		}
	}
	switch isParquet := bytes.HasPrefix(first, []byte("PAR1\x15")); {
	case r.Format == "":
		return sql.Errorf(sql.InvalidParameterValue, `the name of file "%s" does not tell its format`, r.Name).
			WithHint("Set format to 'json', 'csv' or 'parquet', or leave the file out with a pattern such as 'data/*.csv'.")
	case isParquet && r.Format != Parquet:
		return sql.Errorf(sql.BadCopyFileFormat, `file "%s" is Parquet, not %s`, r.Name, r.Format).WithHint("Set format = 'parquet'.")
	case r.Format == Parquet && r.Compression != "":
		return sql.Unsupported(fmt.Sprintf(`reading the %s-compressed file "%s" as Parquet`, r.Compression, r.Name)).
			WithHint("Decompress it first. Parquet has its own compression inside the file.")
	default:
		return nil
	}
}

func (c *Config) findRowGroups(f io.ReaderAt, r *Range) error {
	noter := &faultNoter{ReaderAt: f}
	table, _ := r.stored(c.Table, nil)
	opened, err := parquet.Open(noter, r.FileSize, table)
	if err != nil && r.Growing && noter.fault == nil && parquet.Unfinished(f, r.FileSize) {
		return errUnfinished
	} else if err != nil {
		return cmp.Or(noter.fault, r.unreadable(err))
	}
	r.groups, r.End = opened.RowGroups()
	return nil
}

// unreadable adds the file's name to what a format has found wrong with it.
func (r *Range) unreadable(err error) error {
	fault := sql.AsError(err)
	fault.Message = fmt.Sprintf(`cannot read file "%s": %s`, r.Name, fault.Message)
	return fault
}

// endsLinesWithCR reports whether the first line ends in a carriage return alone, as a Mac's spreadsheet may write.
func (r *Range) endsLinesWithCR(first []byte) bool {
	either := Range{Encoding: r.Encoding, BareCR: true}
	end := either.lineLength(first)
	// The zeros are the other halves of UTF-16's characters.
	if end == 0 || !bytes.HasSuffix(bytes.TrimRight(first[:end], "\x00"), []byte("\r")) {
		return false
	}
	after := bytes.TrimLeft(first[end:], "\r\x00")
	return len(after) > 0 && after[0] != '\n'
}

// findRecords has the format check the start of the file, and reads on while it finds none of the table's columns.
func (c *Config) findRecords(f io.ReaderAt, r *Range) error {
	t, err := openText(f, r, r.Start)
	if err != nil {
		return err
	}
	defer t.close()
	table, _ := r.stored(c.Table, nil)
	for {
		if err := t.fill(); err != nil {
			return err
		}
		head := t.unread()
		if t.exhausted() && t.growing {
			if head = t.lines(); len(bytes.TrimSpace(head)) == 0 && len(t.unread()) < format.MaxRecordBytes {
				return errUnfinished
			}
		}
		var fault *sql.Error
		switch r.Format {
		case codec.JSON:
			fault = jsonl.Inspect(table, head, t.whole())
		case Debezium:
			fault = c.findEvents(head, t.whole())
		default:
			fault = c.findHeader(table, t, r)
		}
		if fault == nil {
			return nil
		}
		if fault.Code != sql.UndefinedColumn || t.exhausted() || len(t.unread()) >= format.MaxRecordBytes {
			return r.unreadable(fault)
		}
	}
}

func (c *Config) findHeader(table *catalog.Table, t *text, r *Range) *sql.Error {
	options := c.CSV
	if options.NoHeader && extension(r.Name) == ".tsv" {
		options.Delimiter = cmp.Or(options.Delimiter, '\t')
	}
	layout, start, fault := csv.Inspect(table, options, t.lines(), t.whole())
	if fault == nil {
		layout.Exact = isPartName(r.Name)
		r.CSV, r.Start = &layout, t.fileOffset(t.offset+int64(start))
	}
	return fault
}
