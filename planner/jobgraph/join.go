package jobgraph

import (
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A Join matches the rows of two inputs that agree in their keys and pass Condition. It emits the left's columns,
// then the right's, then the boolean of a mark join. At most one of Closing, Interval and AsOf is set.
type Join struct {
	Kind logical.JoinKind `json:"kind"`
	// Sides describes the left input, then the right.
	Sides [2]JoinSide `json:"sides"`
	// NullsMatch says, for each key, whether NULL matches NULL.
	NullsMatch []bool `json:"nulls_match,omitempty"`
	// Condition, if set, reads all columns of the left input followed by all those of the right.
	Condition *scalar.Expr `json:"condition,omitempty"`

	// Closing is set if a watermark ends each key. Its Key is 0.
	Closing *Closing `json:"closing,omitempty"`
	// Once joins the rows of a key only when it closes. Otherwise results are updated.
	Once     bool          `json:"once,omitempty"`
	Interval *JoinInterval `json:"interval,omitempty"`
	AsOf     AsOf          `json:"as_of,omitempty"`

	// Leading, if set, says which pairs need not be emitted.
	Leading *LeadingPairs `json:"leading,omitempty"`
}

// A JoinSide is one input of a Join.
type JoinSide struct {
	Keys []int `json:"keys,omitempty"`
	// Emitted is how many of the input's first columns the join emits.
	Emitted int `json:"emitted"`
	// Retracts reports that the input's rows can be retracted.
	Retracts bool `json:"retracts,omitempty"`
	// EventTime is the column that an interval join compares, or by which a temporal join picks a version.
	EventTime *int `json:"event_time,omitempty"`
}

// A JoinInterval holds the least and the greatest number of microseconds by which a right row's time
// may be after that of a left row that it matches.
type JoinInterval struct {
	Least    int64 `json:"least"`
	Greatest int64 `json:"greatest"`
}

// An AsOf says which version of the right row with its key a left row meets.
type AsOf string

const (
	// AsOfEventTime is the last version at or before the left row's time.
	AsOfEventTime AsOf = "event_time"
	// AsOfBarrier is the version at the first barrier after the left row.
	AsOfBarrier AsOf = "barrier"
	// AsOfEnd is the version at the end of the right input.
	AsOfEnd AsOf = "end"
)
