package connector

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/csv"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

var (
	unsupportedFormats = []string{"parquet", "avro", "avro-confluent", "debezium-json", "orc"}
	csvOptionKeys      = []string{"delimiter", "quote", "header", "null", "ragged_rows"}

	dateOrders = map[string]format.DateOrder{"dmy": format.DayFirst, "mdy": format.MonthFirst}
	epochUnits = map[string]time.Duration{
		"seconds": time.Second, "milliseconds": time.Millisecond, "microseconds": time.Microsecond, "nanoseconds": time.Nanosecond,
	}
)

type fileSource struct {
	file.Config
	// pathPos is where the statement gives the path.
	pathPos int
}

func newFileSource(t *catalog.Table, o *option.Set) driver.Connector {
	o.Refuse(unsupportedFormats, "format")
	o.RefuseKeys("compression")
	if _, given := o.Values["follow"]; given && o.Flag("follow", false) {
		o.Fail("follow", sql.Unsupported("option follow"))
	}
	s := &fileSource{pathPos: o.Positions["path"], Config: file.Config{
		Table:    t,
		Path:     filePath(o),
		Format:   file.Format(o.Choice("format", string(file.JSON), string(file.CSV))),
		Encoding: encodingName(o),
		Spelling: spelling(o),
		CSV:      csvOptions(o),
	}}
	for _, key := range csvOptionKeys {
		if s.Format == file.JSON && o.Has(key) {
			o.Fail(key, sql.Errorf(sql.InvalidParameterValue, `option "%s" applies only to format csv`, key))
		}
	}
	return s
}

func filePath(o *option.Set) string {
	path := strings.TrimPrefix(o.Text("path", ""), "file://")
	if path == "" {
		o.Fail("connector", sql.Errorf(sql.InvalidParameterValue, `connector file needs the option "path"`).
			WithHint("Name a file, a folder or a pattern, as in path = 'data/*.csv'."))
	}
	if scheme, _, isURL := strings.Cut(path, "://"); isURL {
		o.Fail("path", sql.Unsupported("a path that starts with "+scheme+"://"))
	}
	return path
}

// encodingName returns the standard name of the encoding, or "" for UTF-8.
func encodingName(o *option.Set) string {
	label := o.Text("encoding", "utf-8")
	if page, ok := strings.CutPrefix(strings.ToLower(label), "win"); ok && len(page) <= len("1252") {
		label = "windows-" + page // This is how PostgreSQL spells them.
	}
	charset, err := htmlindex.Get(label)
	name := ""
	if err == nil {
		name, err = htmlindex.Name(charset)
	}
	if err != nil || name == "replacement" {
		o.Invalid("encoding", "Use a name such as utf-8, windows-1252, iso-8859-2, utf-16le, shift_jis or gbk.")
	}
	if name == "utf-8" {
		return ""
	}
	return name
}

func spelling(o *option.Set) format.Spelling {
	s := format.Spelling{
		DateOrder:    dateOrders[o.Choice("date_order", "dmy", "mdy")],
		EpochUnit:    epochUnits[o.Choice("epoch_unit", "seconds", "milliseconds", "microseconds", "nanoseconds")],
		DecimalComma: o.Text("decimal_separator", ".") == ",",
		Thousands:    o.Text("thousands_separator", ""),
	}
	point := o.Text("decimal_separator", ".")
	if point != "." && point != "," {
		o.Invalid("decimal_separator", "It must be '.' or ','.")
	}
	if len(s.Thousands) > 1 || !strings.Contains(",.' ", s.Thousands) || s.Thousands == point {
		o.Invalid("thousands_separator", "It must be a comma, a period, an apostrophe or a space, and differ from decimal_separator.")
	}
	return s
}

func csvOptions(o *option.Set) csv.Options {
	c := csv.Options{
		Delimiter: character(o, "delimiter", ""),
		Quote:     character(o, "quote", `"`),
		NoHeader:  !o.Flag("header", true),
		Null:      o.Text("null", ""),
		Ragged:    o.Flag("ragged_rows", false),
	}
	if o.Has("delimiter") && (c.Delimiter == 0 || c.Delimiter == c.Quote) {
		o.Invalid("delimiter", "It must be one character, and differ from quote.")
	}
	return c
}

// character returns 0 for an empty value.
func character(o *option.Set, key, fallback string) byte {
	switch value := o.Text(key, fallback); {
	case value == "":
		return 0
	case value == `\t` || strings.EqualFold(value, "tab"):
		return '\t'
	case len(value) > 1 || value[0] >= utf8.RuneSelf || value[0] == '\n' || value[0] == '\r':
		o.Invalid(key, `It must be one ASCII character other than a line end. Write a tab as '\t'.`)
		return 0
	default:
		return value[0]
	}
}

func (s *fileSource) Probe(context.Context) error {
	_, err := s.Config.Plan(nil)
	if err == nil {
		return nil
	}
	located := sql.AsError(err).At(s.pathPos)
	if located.Code == sql.InternalError {
		located.Code = sql.IOError
	}
	return located
}

func (s *fileSource) Plan(_ context.Context, columns []int, subtasks int) ([]jobgraph.Split, bool, error) {
	ranges, err := s.Config.Plan(columns)
	if err == nil {
		ranges, err = file.Cut(ranges, subtasks, file.MinRangeBytes)
	}
	splits := make([]jobgraph.Split, len(ranges))
	for i := 0; i < len(ranges) && err == nil; i++ {
		splits[i], err = driver.NewSplit(ranges[i].Name, ranges[i].Size(), ranges[i])
	}
	return splits, true, err
}

func (s *fileSource) Start(_ context.Context, reading driver.Reading) (driver.Session, error) {
	return fileSession{s, reading}, nil
}

type fileSession struct {
	source *fileSource
	driver.Reading
}

func (fileSession) Close() error { return nil }

func (s fileSession) Open(split jobgraph.Split, position []byte, _ func()) (driver.Reader, error) {
	r := &file.Range{Name: split.Name}
	if err := driver.DecodeSpec(split, r); err != nil {
		return nil, err
	}
	reader, err := s.source.Open(r, s.Source.Columns, position, s.BatchRows)
	if err != nil {
		return nil, err
	}
	return &fileReader{Reader: reader, table: s.source.Table.Name, split: r.Name}, nil
}

type fileReader struct {
	*file.Reader
	table, split string
	bad          []driver.BadRecord
}

func (r *fileReader) Read() (*batch.Batch, []driver.BadRecord, error) {
	rows, bad, err := r.Reader.Read()
	if err != nil {
		return nil, nil, err
	}
	r.bad = r.bad[:0]
	for _, record := range bad {
		r.bad = append(r.bad, driver.BadRecord{Position: record.Position, Raw: record.Raw, Err: record.Err})
	}
	rows.Source, rows.Split = r.table, r.split
	return rows, r.bad, nil
}
