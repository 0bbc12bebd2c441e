package jobgraph

import (
	"github.com/millrace-sql/millrace/sql/catalog"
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
	// StateTTL, if not 0, is how many microseconds after a key last changed the operator forgets it.
	StateTTL int64 `json:"state_ttl,omitempty"`

	Source      *Source      `json:"source,omitempty"`
	Values      *Values      `json:"values,omitempty"`
	Calc        *Calc        `json:"calc,omitempty"`
	Window      *Window      `json:"window,omitempty"`
	Aggregate   *Aggregate   `json:"aggregate,omitempty"`
	Sort        *Sort        `json:"sort,omitempty"`
	Limit       *Limit       `json:"limit,omitempty"`
	Sink        *Sink        `json:"sink,omitempty"`
	Union       *Union       `json:"union,omitempty"`
	Generate    *Generate    `json:"generate,omitempty"`
	Join        *Join        `json:"join,omitempty"`
	TopN        *TopN        `json:"top_n,omitempty"`
	Over        *Over        `json:"over,omitempty"`
	Session     *Session     `json:"session,omitempty"`
	DropLate    *DropLate    `json:"drop_late,omitempty"`
	Stamp       *Stamp       `json:"stamp,omitempty"`
	ClockFilter *ClockFilter `json:"clock_filter,omitempty"`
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

// Values emits fixed rows once.
type Values struct {
	Rows [][]scalar.Expr `json:"rows"`
}

// A Calc keeps the rows that pass each of Filters, tried in order, and computes Exprs for those.
type Calc struct {
	Filters []scalar.Expr `json:"filters,omitempty"`
	Exprs   []scalar.Expr `json:"exprs"`
}

// A Union passes on the rows of all its inputs.
type Union struct{}

// A DropLate rejects each row whose time is before the row's own watermark. So the event-time operator
// that follows sees no time before the watermark that it was last given. A NULL time passes.
type DropLate struct {
	EventTime int `json:"event_time"`
}

// A SinkKind says where a job's rows go.
type SinkKind string

const (
	// TableSink stages rows for the checkpoint's commit into a sink table or a stored table.
	TableSink SinkKind = "table"
	// BlackholeSink counts rows and drops them.
	BlackholeSink SinkKind = "blackhole"
	// ExternalSink stages rows as TableSink does, and they are delivered to Sink.Table once they are committed.
	ExternalSink SinkKind = "external"
	// ResultSink hands rows to the caller of an ad-hoc statement.
	ResultSink SinkKind = "result"
)

// A Sink ends a job. Its columns are its input's.
type Sink struct {
	Kind SinkKind `json:"kind"`
	// KeepsWatermarks stores each row's own watermark, by which later queries judge its lateness.
	KeepsWatermarks bool `json:"keeps_watermarks,omitempty"`
	// ClosedUpTo, if set, is the watermark up to which an earlier version of the query has written its windows.
	// Rows of those windows, by Graph.ResultClosing, are rejected as late.
	ClosedUpTo *int64 `json:"closed_up_to,omitempty"`
	// Table is what an ExternalSink writes. Its columns are the sink's, and it is AppendOnly if the query's rows are.
	Table *catalog.Table `json:"table,omitempty"`
}
