// Package driver declares what a connector offers. Each has a func(*catalog.Table, *option.Set) Connector, which reads
// its options and touches nothing outside. The table has no computed columns.
//
// An error for which Passing is true is met by trying again. Any other fails the query. None may hold a secret.
// Watermarks, checkpoints, rejected rows and retries are left to the callers.
package driver

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// A Connector is an external table whose options have been understood. It is also a Source, a Sink or both.
type Connector interface {
	// Probe reports within seconds what would keep the table from being used at all.
	// It cannot know whether the table is to be read or written.
	Probe(ctx context.Context) error
}

// Passing reports whether an error may go away by itself: a lost connection, a failed read or write, a full disk.
func Passing(err error) bool {
	var known *sql.Error
	if !errors.As(err, &known) {
		return true
	}
	class := string(known.Code)
	return strings.HasPrefix(class, "08") || strings.HasPrefix(class, "40") || strings.HasPrefix(class, "57") ||
		known.Code == sql.IOError || known.Code == sql.DiskFull || known.Code == sql.TooManyConnections
}

// A Source is a table that can be read.
type Source interface {
	// Plan fixes the starting point for reading some columns. A split that could be cut is cut into at most that many.
	Plan(ctx context.Context, columns []int, subtasks int) (splits []jobgraph.Split, bounded bool, err error)
	// Start begins one subtask's or one statement's reading. ctx lasts until the Session is closed.
	Start(ctx context.Context, reading Reading) (Session, error)
}

// A Recaller is a Source that may lose records once they have been read.
type Recaller interface {
	// Recall takes the splits that a query has been reading, and says in clauses what has been lost since. It returns splits that
	// start there again, or as near as is left, unless a new Plan would.
	Recall(ctx context.Context, known []Place) (splits []jobgraph.Split, lost []string, err error)
}

// A Place is a split, and what its Reader last gave as its Position, if anything.
type Place struct {
	jobgraph.Split
	Position []byte
}

// A Reading says what to read.
type Reading struct {
	Source *jobgraph.Source
	// BatchRows is the most rows to return at once.
	BatchRows int
	// ToPresentEnd ends a split that would otherwise wait for more, and makes Read wait for what lies before that end.
	// Ad-hoc statements set it. They read one split after another, and leave no trace outside.
	ToPresentEnd bool
}

// A Session holds what the readers of one subtask share. One goroutine makes every call, and those of its Readers.
type Session interface {
	// Open reads a split from what Reader.Position returned, or from its start for nil. It is cheap to close a Reader
	// between batches and open it again where it was. wake may be called from any goroutine, even after
	// the Reader is closed, when a Read that returned nothing is worth repeating.
	Open(split jobgraph.Split, position []byte, wake func()) (Reader, error)
	Close() error
}

// A Reader reads one split.
type Reader interface {
	// Read returns the next rows, with Source.Columns and their positions, and the bad records among them.
	// Both stay valid until the next call. Read does not wait for data: with none at hand it returns neither.
	// After the last record of a split that ends it returns io.EOF and nothing else.
	//
	// The batches of a table that is not AppendOnly may have weights. If it has a Key, then Source.Columns include it,
	// +1 puts a row in place of any with its key, and -1 removes the row with its key, whatever its other columns.
	// Without a Key they are plain changes.
	Read() (*batch.Batch, []BadRecord, error)
	// Position returns where to resume so as to get exactly the records not yet returned.
	Position() []byte
	Close() error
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

// A Follower is the Session of a table that grows. Its splits have distinct names, and its Readers are Tails.
type Follower interface {
	Session
	// Survey lists all splits that there are now. One that Plan did not return is read from its start.
	// Another goroutine calls it, one call at a time: for each FLUSH, and otherwise every SurveyInterval.
	Survey(ctx context.Context) ([]Extent, error)
	SurveyInterval() time.Duration
	// Confirm says that a checkpoint holds these positions, by the name of the split. It must not block.
	Confirm(positions map[string][]byte)
}

// An Extent is a split and its present end, in any unit.
type Extent struct {
	jobgraph.Split
	End int64
}

// ErrGone is what a Tail's Read returns when its split is no more. Unlike io.EOF it frees the name at once:
// a survey that lists it, even one begun earlier, has found a new split.
var ErrGone = errors.New("the split is gone")

// A Tail is a Reader that knows whether it has caught up.
type Tail interface {
	Reader
	// Reached returns an Extent.End before which nothing is left for Read to return. A half-written record is not
	// waited for. A split that has nothing at hand is read again when it calls wake, or when a survey finds another End.
	Reached() int64
}
