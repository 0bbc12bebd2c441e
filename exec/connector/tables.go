package connector

import (
	"io"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// Check validates the options of a table that is being created or altered.
func Check(t *catalog.Table, options []statement.Option) error { return nil }

// Prepare completes a source before its job is submitted.
func Prepare(source *jobgraph.Source, parallelism int) error {
	source.MaxFuture = 7 * 24 * 3600e9
	return nil
}

// Open starts to read a split.
func Open(request Request) (Reader, error) { return nil, sql.Unsupported("reading an external table") }

// SinkKind says how a query writes INTO an external table.
func SinkKind(t *catalog.Table) (jobgraph.SinkKind, error) { return jobgraph.BlackholeSink, nil }

// NewCopyReader reads the data of COPY FROM STDIN.
func NewCopyReader(in io.Reader, input *catalog.Table, options []statement.Option) (table.Reader, error) {
	return nil, sql.Unsupported("COPY FROM")
}
