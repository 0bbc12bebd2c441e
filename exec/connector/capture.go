package connector

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/postgres"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

const postgresCDC = "postgres-cdc"

// What package cluster needs to keep mirrors of tables in PostgreSQL.
type (
	Capture   = postgres.Capture
	Captured  = postgres.Captured
	Change    = postgres.Change
	LSN       = postgres.LSN
	Row       = postgres.Row
	SlotState = postgres.SlotState
	Snapshot  = postgres.Snapshot
	Stream    = postgres.Stream
)

// AppendRow adds a row to columns of text.
func AppendRow(cols []*batch.Vector, row Row) { postgres.AppendRow(cols, row) }

// IsCaptured reports whether a streaming query reads the table by way of a mirror. See jobgraph.Source.Mirror.
func IsCaptured(t *catalog.Table) bool {
	return t.Kind == catalog.External && connectorName(t) == postgresCDC
}

// PlanCaptures returns a Capture for each database that the sources, which are all captured, read. reader names their query.
func PlanCaptures(ctx context.Context, reader string, sources []*jobgraph.Source) ([]*Capture, error) {
	wanted := make([]postgres.Wanted, len(sources))
	for i, source := range sources {
		s, _, err := configureSource(source.Table)
		if err != nil {
			return nil, err
		}
		wanted[i] = postgres.Wanted{Source: s.(*postgres.Source), Columns: withoutComputed(source).Columns}
	}
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	return postgres.PlanCaptures(ctx, reader, wanted)
}

// A MirrorDecoder makes a source's rows of the text in its mirror. It serves package exec alone.
type MirrorDecoder struct {
	// Columns are those of the mirror to read.
	Columns []int

	parser *postgres.Parser
	reader driver.Reader
}

// NewMirrorDecoder returns a decoder for a captured source.
func NewMirrorDecoder(source *jobgraph.Source) (_ *MirrorDecoder, err error) {
	supplied := withoutComputed(source)
	d := &MirrorDecoder{Columns: make([]int, len(supplied.Columns)), parser: postgres.NewParser(supplied)}
	for i := range d.Columns {
		d.Columns[i] = i
	}
	if d.reader = d.parser; slices.ContainsFunc(source.Table.Columns, isComputed) {
		d.reader, err = computing(d.parser, source)
	}
	return d, err
}

// Decode returns rows and bad records, which last until the next call. The position of each is its row in text.
func (d *MirrorDecoder) Decode(text *batch.Batch) (*batch.Batch, []driver.BadRecord, error) {
	d.parser.Feed(text)
	return d.reader.Read()
}
