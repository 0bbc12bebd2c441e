package driver

import (
	"context"

	"github.com/millrace-sql/millrace/exec/table"
)

// A Sink is a table that can be written. The table that it was made from is the query's view of it: it has the query's
// columns even if it was declared with none, and no virtual ones. AppendOnly reports that the query never retracts a row.
// Key, if there is one, is a key of the query.
//
// A writer id names one query for life, among all clusters. It has up to 48 lower-case letters, digits and underscores.
type Sink interface {
	// Admit is called when a query is created. It reports what would keep these rows from being written.
	Admit(ctx context.Context) error
	// OpenWriter fences all earlier writers of that id, so that none of them can complete a Write from now on.
	OpenWriter(ctx context.Context, id string) (Writer, error)
	// Forget removes what the writers of a dropped query kept outside, but not its rows.
	Forget(ctx context.Context, id string) error
}

// A Writer delivers a query's committed rows exactly once. One goroutine makes every call, and closes it after any error.
type Writer interface {
	// Delivered returns the upTo of the last Write that took effect before OpenWriter returned, or 0.
	Delivered() table.Seq
	// Write makes the changes of one or more checkpoints visible, together with upTo, all or nothing.
	// If it does not take effect, the next Write starts with the same changes but may go further.
	//
	// Unless the table is AppendOnly, the changes are net: every weight is +1 or -1, and no row has both. With a Key,
	// each key has an old row, a new row, or an old row directly followed by a new one in the same batch.
	Write(ctx context.Context, changes table.Reader, upTo table.Seq) error
	Close() error
}
