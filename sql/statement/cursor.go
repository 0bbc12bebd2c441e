package statement

import (
	"math"
	"time"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
)

// Subscribe follows a stored or sink table.
type Subscribe struct {
	Table *catalog.Table
	// After is nil, or returns one bigint: the checkpoint to resume from.
	After logical.Node
	// Snapshot asks for the present rows first, and Progress for a row that ends each checkpoint.
	Snapshot, Progress bool
}

// CopySubscription is COPY (SUBSCRIBE …) TO STDOUT. Options are as in CopyFrom.
type CopySubscription struct {
	Subscribe *Subscribe
	Options   []Option
}

// Declare opens a cursor over a *Select or a *Subscribe.
type Declare struct {
	Name   Name
	Source Statement
	// Hold lets the cursor outlive its transaction.
	Hold bool
}

// A Direction says what the count of a Fetch means.
type Direction string

// The directions. BACKWARD n is Forward with a negative count.
const (
	Forward  Direction = "FORWARD"
	Absolute Direction = "ABSOLUTE"
	Relative Direction = "RELATIVE"
)

// AllRows is the count of FETCH ALL.
const AllRows = math.MaxInt64

// Fetch is FETCH, or with Move the MOVE that returns no rows.
type Fetch struct {
	Cursor    Name
	Direction Direction
	Count     int64
	Move      bool
	// Timeout, if set, is how long a subscription's cursor waits for a first row.
	Timeout *time.Duration
}

// Close closes a cursor, or all of them if Cursor is nil.
type Close struct{ Cursor *Name }

func (*Subscribe) statement()        {}
func (*CopySubscription) statement() {}
func (*Declare) statement()          {}
func (*Fetch) statement()            {}
func (*Close) statement()            {}
