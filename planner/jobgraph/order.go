package jobgraph

import (
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A Sort orders a bounded input.
type Sort struct {
	Keys []scalar.SortKey `json:"keys"`
	// Top is the Limit that follows, if any. It lets the sort forget rows that cannot be among the first.
	Top *Limit `json:"top,omitempty"`
}

// A Limit passes Count rows after the first Offset. NULL means no offset, or no limit.
type Limit struct {
	Offset scalar.Expr `json:"offset"`
	Count  scalar.Expr `json:"count"`
	// Ties, if set, also passes the rows that equal the last one in these columns.
	Ties []int `json:"ties,omitempty"`
}

// An Arrangement says how a TopN or an Over divides and orders rows, and when its results are final.
// Rows that tie in Order are ordered by their other columns. Results are updated, unless Once or FinalAfter is set.
type Arrangement struct {
	Partition []int            `json:"partition,omitempty"`
	Order     []scalar.SortKey `json:"order,omitempty"`
	// Retracts reports that input rows can be retracted.
	Retracts bool `json:"retracts,omitempty"`
	// Closing is set if a watermark ends each partition. Its Key is a place in Partition.
	Closing *Closing `json:"closing,omitempty"`
	// Once emits each partition only when it closes, or else when the input ends.
	Once bool `json:"once,omitempty"`
	// FinalAfter, if not 0, says that Order starts with an ascending event time. A row is then emitted once,
	// when the watermark reaches its time plus this many microseconds.
	FinalAfter int64 `json:"final_after,omitempty"`
}

// A TopN keeps the rows whose rank in their partition is above Offset and at most Last.
type TopN struct {
	Arrangement
	// Func is row_number, rank or dense_rank.
	Func   string `json:"func"`
	Offset int64  `json:"offset,omitempty"`
	Last   int64  `json:"last"`
	// AddsRank adds the rank to each row.
	AddsRank bool `json:"adds_rank,omitempty"`
	// Partial runs before the exchange and saves no state. It drops rows that it knows to rank after Last.
	Partial bool `json:"partial,omitempty"`
}

// KeepsOneRow reports whether the best row of a partition is all that must be remembered.
// Only such a TopN may set FinalAfter.
func (t *TopN) KeepsOneRow() bool {
	return t.Func == "row_number" && t.Offset == 0 && t.Last == 1 && !t.Retracts
}
