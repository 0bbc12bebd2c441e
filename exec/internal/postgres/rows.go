package postgres

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// only names the rows that are published as the table's: those of its partitions, but not of tables that inherit from it.
func (r *relation) only() string {
	if r.partitioned() {
		return r.quoted()
	}
	return "ONLY " + r.quoted()
}

// selectAll fails where a policy would hide rows, since their changes would not be hidden.
func (r *relation) selectAll(columns []string) string {
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = quote(name)
	}
	return "SET row_security = off; SELECT " + cmp.Or(strings.Join(quoted, ", "), "NULL") + " FROM " + r.only()
}

// textRows streams a table as batches of text. The connection serves nothing else until they end.
type textRows struct {
	doing   string
	results *pgconn.MultiResultReader
	columns []Column
	// result is nil once it has been read.
	result *pgconn.ResultReader
	rows   *batch.Batch
}

func (r *relation) readText(ctx context.Context, conn *pgx.Conn, columns []Column) *textRows {
	t := &textRows{
		doing: "read PostgreSQL table " + r.String(), results: conn.PgConn().Exec(ctx, r.selectAll(namesOf(columns))), columns: columns,
		rows: batch.New(slices.Repeat([]types.Type{types.Of(types.Text)}, len(columns))),
	}
	for t.result == nil && t.results.NextResult() {
		if result := t.results.ResultReader(); len(result.FieldDescriptions()) > 0 {
			t.result = result
		}
	}
	return t
}

// next returns a batch that is not empty and lasts until the next call, or io.EOF.
func (t *textRows) next(limit int) (*batch.Batch, error) {
	for t.rows.Reset(); t.result != nil && !t.rows.Full(limit); t.rows.Len++ {
		if !t.result.NextRow() {
			t.result = nil
			break
		}
		row := t.result.Values()
		for i := range t.columns {
			row[i] = t.columns[i].text(row[i])
		}
		AppendRow(t.rows.Cols, row)
	}
	if t.rows.Len > 0 {
		return t.rows, nil
	}
	return nil, cmp.Or(explain(t.results.Close(), t.doing), io.EOF)
}

// AppendRow adds the first values of a row to columns of text.
func AppendRow(cols []*batch.Vector, row Row) {
	for i, v := range cols {
		if row[i] == nil {
			v.AppendNull()
		} else {
			v.AppendBytes(row[i])
		}
	}
}

// Plan implements driver.Source, for ad-hoc statements alone.
func (s *Source) Plan(context.Context, []int, int) ([]jobgraph.Split, bool, error) {
	return []jobgraph.Split{{Name: s.table, Size: 1}}, true, nil
}

// Start implements driver.Source. It reads the present rows.
func (s *Source) Start(ctx context.Context, reading driver.Reading) (driver.Session, error) {
	conn, err := s.connect(ctx, nil)
	if err != nil {
		return nil, err
	}
	r, err := s.findReadable(ctx, conn)
	var columns []Column
	if err == nil {
		columns, err = r.captured(s.names(reading.Source.Columns))
	}
	if err != nil {
		hangUp(conn)
		return nil, explain(err, "read table "+s.table)
	}
	return &scan{
		conn: conn, text: r.readText(ctx, conn, columns),
		parser: NewParser(reading.Source), batchRows: reading.BatchRows,
	}, nil
}

// A scan is both the session of an ad-hoc statement and its one reader.
type scan struct {
	conn      *pgx.Conn
	text      *textRows
	parser    *Parser
	batchRows int
}

func (s *scan) Open(jobgraph.Split, []byte, func()) (driver.Reader, error) { return s, nil }

func (s *scan) Read() (*batch.Batch, []driver.BadRecord, error) {
	text, err := s.text.next(s.batchRows)
	if err != nil {
		return nil, nil, err
	}
	s.parser.Feed(text)
	return s.parser.Read()
}

func (s *scan) Position() []byte { return nil }

func (s *scan) Close() error {
	hangUp(s.conn)
	return nil
}
