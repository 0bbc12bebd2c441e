package connector

import (
	"context"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

var unsupportedFormats = []string{"parquet", "avro", "avro-confluent", "debezium-json", "orc"}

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
		Table:  t,
		Path:   filePath(o),
		Format: file.Format(o.Choice("format", string(file.JSON), string(file.CSV))),
	}}
	text := codec.ReadOptions(o, s.Format != file.JSON)
	s.Encoding, s.Spelling, s.CSV = text.Encoding, text.Spelling, text.CSV
	s.CSV.NoHeader = !o.Flag("header", true)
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
