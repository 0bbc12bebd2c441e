package jobgraph

import (
	"encoding/json"
	"time"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// An Operator is one step of a task. Exactly one of its pointers is set.
// Everywhere in it, a column is a position in the operator's input.
type Operator struct {
	ID      int      `json:"id"`
	Inputs  []Input  `json:"inputs,omitempty"`
	Columns []Column `json:"columns"`
	// AppendOnly reports that the operator never retracts a row.
	AppendOnly bool `json:"append_only,omitempty"`

	Source    *Source    `json:"source,omitempty"`
	Values    *Values    `json:"values,omitempty"`
	Calc      *Calc      `json:"calc,omitempty"`
	Window    *Window    `json:"window,omitempty"`
	Aggregate *Aggregate `json:"aggregate,omitempty"`
	Sort      *Sort      `json:"sort,omitempty"`
	Limit     *Limit     `json:"limit,omitempty"`
	Sink      *Sink      `json:"sink,omitempty"`
}

// A Column is one output of an operator.
type Column struct {
	Name string     `json:"name"`
	Type types.Type `json:"type"`
}

// Types returns the type of each output.
func (o *Operator) Types() []types.Type {
	columnTypes := make([]types.Type, len(o.Columns))
	for i, c := range o.Columns {
		columnTypes[i] = c.Type
	}
	return columnTypes
}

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
	// Key, if set, holds the one value of each column of Table.Key that the query wants.
	Key []scalar.Expr `json:"key,omitempty"`

	// The connector of an external table fills in the rest before the job is submitted.

	Splits []Split `json:"splits,omitempty"`
	// Bounded reports that the splits end.
	Bounded bool `json:"bounded,omitempty"`
	// MaxFuture is how far past the clock an event time may be.
	MaxFuture time.Duration `json:"max_future,omitempty"`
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

// Values emits fixed rows once.
type Values struct {
	Rows [][]scalar.Expr `json:"rows"`
}

// A Calc keeps the rows that pass each of Filters, tried in order, and computes Exprs for those.
type Calc struct {
	Filters []scalar.Expr `json:"filters,omitempty"`
	Exprs   []scalar.Expr `json:"exprs"`
}

// A Window repeats each row for each of its windows, and adds window_start, window_end and window_time.
// Durations are microseconds.
type Window struct {
	EventTime int   `json:"event_time"`
	Size      int64 `json:"size"`
	Slide     int64 `json:"slide"`
	Offset    int64 `json:"offset,omitempty"`
	// DropsLate reports that the column has a watermark, so a row is left out of the windows that it is late for.
	DropsLate bool `json:"drops_late,omitempty"`
}

// WindowTimeLag is how far window_time is before window_end, in microseconds.
const WindowTimeLag = 1000

// A Phase is an aggregate's part in the work.
type Phase string

const (
	// Complete turns rows into results.
	Complete Phase = "complete"
	// Partial runs before the exchange and saves no state. It emits the keys, then one column of packed accumulators.
	Partial Phase = "partial"
	// Final merges what Partial emits into results.
	Final Phase = "final"
)

// An Aggregate groups rows. Unless it is Partial, it emits the keys, then one result for each call.
type Aggregate struct {
	Phase Phase `json:"phase"`
	Keys  []int `json:"keys,omitempty"`
	// Calls and ArgTypes are the same in a Partial and its Final, and refer to the Partial's input.
	Calls []scalar.Aggregate `json:"calls,omitempty"`
	// ArgTypes holds the type of each call's argument, and is Unknown for count(*).
	ArgTypes []types.Type `json:"arg_types,omitempty"`
	// Retracts reports that the rows being aggregated can be retracted.
	Retracts bool `json:"retracts,omitempty"`
	// Closing is set if a watermark ends each group.
	Closing *Closing `json:"closing,omitempty"`
	// Once emits each group only when it closes, or else when the input ends. Otherwise results are updated.
	Once bool `json:"once,omitempty"`
}

// CanSplit reports whether every call has a state of fixed size, so that a Partial phase can compute some of it.
func (a *Aggregate) CanSplit() bool {
	for i, call := range a.Calls {
		isExtreme := call.Func == "min" || call.Func == "max"
		if call.Distinct || isExtreme && (a.Retracts || a.ArgTypes[i].Layout() == types.BytesLayout) {
			return false
		}
	}
	return true
}

// Closing says that a group is final, and its state freed, once the watermark reaches Keys[Key] plus After.
type Closing struct {
	Key   int   `json:"key"`
	After int64 `json:"after,omitempty"`
}

// A Sort orders a bounded input.
type Sort struct {
	Keys []logical.SortKey `json:"keys"`
	// Top is the Limit that follows, if any. It lets the sort forget rows that cannot be among the first.
	Top *Limit `json:"top,omitempty"`
}

// A Limit passes Count rows after the first Offset. NULL means no offset, or no limit.
type Limit struct {
	Offset scalar.Expr `json:"offset"`
	Count  scalar.Expr `json:"count"`
}

// A SinkKind says where a job's rows go.
type SinkKind string

const (
	// TableSink stages rows for the checkpoint's commit into a sink table or a stored table.
	TableSink SinkKind = "table"
	// BlackholeSink counts rows and drops them.
	BlackholeSink SinkKind = "blackhole"
	// ResultSink hands rows to the caller of an ad-hoc statement.
	ResultSink SinkKind = "result"
)

// A Sink ends a job. Its columns are its input's.
type Sink struct {
	Kind SinkKind `json:"kind"`
	// KeepsWatermarks stores each row's own watermark, by which later queries judge its lateness.
	KeepsWatermarks bool `json:"keeps_watermarks,omitempty"`
}
