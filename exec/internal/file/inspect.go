package file

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/exec/internal/format/jsonl"
	"github.com/millrace-sql/millrace/sql"
)

// firstBytes is how much of a file shows its kind and its line ends, and tells it from another of the same name.
const firstBytes = 16 << 10

var formatsByExtension = map[string]Format{".json": JSON, ".jsonl": JSON, ".ndjson": JSON, ".csv": CSV, ".tsv": CSV}

var binaryKinds = []struct{ magic, name, remedy string }{
	{"\x1f\x8b", "gzip-compressed", "Decompress it first."},
	{"\x28\xb5\x2f\xfd", "zstd-compressed", "Decompress it first."},
	{"\xfd7zXZ\x00", "xz-compressed", "Decompress it first."},
	{"\x04\x22\x4d\x18", "lz4-compressed", "Decompress it first."},
	{"BZh91AY&SY", "bzip2-compressed", "Decompress it first."},
	{"PK\x03\x04", "zip or Excel", "Unpack it, or save it as CSV."},
	{"\xd0\xcf\x11\xe0", "Excel", "Save it as CSV."},
	{"PAR1\x15", "Parquet", "Convert it to JSON Lines or CSV."},
	{"Obj\x01", "Avro", "Convert it to JSON Lines or CSV."},
}

var byteOrderMarks = []struct{ mark, encoding string }{
	{format.ByteOrderMark, ""}, {"\xff\xfe", "utf-16le"}, {"\xfe\xff", "utf-16be"},
}

// inspect returns the range of all of a file's records.
func (c *Config) inspect(name string) (*Range, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	r := &Range{Version: rangeVersion, Name: name, Path: path, FileSize: info.Size(), End: info.Size(), Encoding: c.Encoding}
	first, err := r.first(f)
	if err != nil {
		return nil, err
	}
	r.Fingerprint = xxh3.Hash(first)
	for _, kind := range binaryKinds {
		if bytes.HasPrefix(first, []byte(kind.magic)) {
			return nil, sql.Unsupported(fmt.Sprintf(`reading the %s file "%s"`, kind.name, name)).WithHint("%s", kind.remedy)
		}
	}
	for _, bom := range byteOrderMarks {
		if bytes.HasPrefix(first, []byte(bom.mark)) {
			r.Start, r.Encoding = int64(len(bom.mark)), bom.encoding
		}
	}
	r.BareCR = r.endsLinesWithCR(first)
	if r.Format = cmp.Or(c.Format, formatsByExtension[strings.ToLower(filepath.Ext(name))]); r.Format == "" {
		return nil, sql.Errorf(sql.InvalidParameterValue, `the name of file "%s" does not tell its format`, name).
			WithHint("Set format = 'json' or format = 'csv', or leave the file out with a pattern such as 'data/*.csv'.")
	}
	return r, c.findRecords(f, r)
}

func (r *Range) first(f io.ReaderAt) ([]byte, error) {
	first := make([]byte, min(firstBytes, r.FileSize))
	return first, r.readAt(f, first, 0)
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
	for {
		if err := t.fill(); err != nil {
			return err
		}
		var fault *sql.Error
		if r.Format == JSON {
			fault = jsonl.Inspect(c.Table, t.unread(), t.exhausted())
		} else {
			fault = c.findHeader(t, r)
		}
		if fault == nil {
			return nil
		}
		if fault.Code != sql.UndefinedColumn || t.exhausted() || len(t.unread()) >= format.MaxRecordBytes {
			fault.Message = fmt.Sprintf(`cannot read file "%s": %s`, r.Name, fault.Message)
			return fault
		}
	}
}

func (c *Config) findHeader(t *text, r *Range) *sql.Error {
	options := c.CSV
	if options.NoHeader && strings.EqualFold(filepath.Ext(r.Name), ".tsv") {
		options.Delimiter = cmp.Or(options.Delimiter, '\t')
	}
	layout, start, fault := csv.Inspect(c.Table, options, t.lines(), t.exhausted())
	if fault == nil {
		r.CSV, r.Start = &layout, t.fileOffset(t.offset+int64(start))
	}
	return fault
}
