package jobgraph

import (
	"encoding/json"
	"time"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A Source reads a table of any kind.
type Source struct {
	Table *catalog.Table `json:"table"`
	// Columns are the positions in the table to read.
	Columns []int `json:"columns"`
	// EventTime reports that the job needs the table's watermark. Columns then includes its column,
	// and no file may be cut into ranges.
	EventTime bool `json:"event_time,omitempty"`
	// JudgesTime reports that the job closes windows by that watermark, and so rejects a time too far ahead.
	JudgesTime bool `json:"judges_time,omitempty"`
	// AllWatermarks gives every row its own watermark, even a row that is not behind it and a row of a snapshot,
	// whose watermark is batch.NoWatermark. A sink table has only those that its query stored.
	AllWatermarks bool `json:"all_watermarks,omitempty"`
	// Key, if set, holds the one value of each column of Table.Key that the query wants.
	Key []scalar.Expr `json:"key,omitempty"`
	// Bridge is set for a job that began from a savepoint, if this stored or sink table had changed since then.
	Bridge *Bridge `json:"bridge,omitempty"`
	// ReflectsUpTo, if set, is the commit in which this sink table took on rows that the job had already read elsewhere,
	// as both were being rebuilt. The table's changes up to there are skipped.
	ReflectsUpTo uint64 `json:"reflects_up_to,omitempty"`
	// Limits are conditions that an ad-hoc statement goes on to test, by which storage may skip rows.
	Limits []ColumnLimit `json:"limits,omitempty"`

	// The connector of an external table fills in the rest before the job is submitted.

	Splits []Split `json:"splits,omitempty"`
	// Reader names the query to the system behind the table. It has up to 48 lower-case letters, digits
	// and underscores, and no other query of any cluster has the same.
	Reader string `json:"reader,omitempty"`
	// Mirror, if set, is read in place of splits. It is a stored table whose first columns hold, as text, those that are
	// read or computed from. Its first commit is a snapshot of the table upstream, and each later one some whole transactions.
	Mirror catalog.TableID `json:"mirror,omitempty"`
	// Bounded reports that the splits end.
	Bounded bool `json:"bounded,omitempty"`
	// MaxFuture is how far past the clock an event time may be.
	MaxFuture time.Duration `json:"max_future,omitempty"`
	// IdleTimeout, if not 0, is how long a split may be quiet before it follows the watermark of the job's others.
	IdleTimeout time.Duration `json:"idle_timeout,omitempty"`
	// IdleAdvance, if not 0, is how long a split may be quiet before its watermark follows the clock.
	IdleAdvance time.Duration `json:"idle_advance,omitempty"`
}

// A ColumnLimit compares a column of types.IntLayout, given by its position in the table, with a value that reads no column.
type ColumnLimit struct {
	Column int `json:"column"`
	// Op is one of = < <= > >=.
	Op    scalar.Op   `json:"op"`
	Value scalar.Expr `json:"value"`
}

// A Split is a part of an external table that one subtask reads in order.
type Split struct {
	// Name is what users see. The ranges of one file share it.
	Name string `json:"name"`
	// Size is the split's share of the work, in any unit.
	Size int64 `json:"size"`
	// Spec belongs to the connector.
	Spec json.RawMessage `json:"spec,omitempty"`
}
