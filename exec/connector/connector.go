// Package connector reads external tables. It checks their options, cuts them into splits and reads each split
// from a saved position. Watermarks, checkpoints and rejected rows are left to the subtask.
package connector

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// A Request says what to read.
type Request struct {
	Source *jobgraph.Source
	Split  jobgraph.Split
	// Position is what Reader.Position returned, or nil for the start of the split.
	Position []byte
	// BatchRows is the most rows to return at once.
	BatchRows int
	// ToPresentEnd ends a split that would otherwise wait for more. Ad-hoc statements set it.
	ToPresentEnd bool
	// Wake may be called from any goroutine, when a Read that returned nothing is worth repeating.
	Wake func()
}

// A BadRecord is a record that could not be parsed, or computed, in a column that the query reads.
type BadRecord struct {
	Position int64
	// Raw is the record as valid text.
	Raw string
	Err *sql.Error
	// Computing reports that the record was parsed, but a computed column failed.
	Computing bool
}

// A Reader reads one split. One goroutine makes every call.
type Reader interface {
	// Read returns the next rows, with Source.Columns and their positions, and the bad records among them.
	// Both stay valid until the next call. Read does not wait for data: with none at hand it returns neither,
	// and calls Wake later. After the last record it returns io.EOF and nothing else.
	// A *sql.Error means that trying again will not help.
	Read() (*batch.Batch, []BadRecord, error)
	// Position returns where to resume so as to get exactly the records not yet returned.
	Position() []byte
	Close() error
}
