package logical

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/scalar"
)

// An Over adds Results[i] for each Calls[i], computed over the rows that agree in Partition, in the given Order.
type Over struct {
	Input     Node
	Partition []int
	Order     []SortKey
	Calls     []OverCall
	Results   []Column
	Pos       int
}

// An OverCall is an aggregate over a frame, or one of row_number, rank, dense_rank, percent_rank, cume_dist, ntile,
// lag, lead, first_value, last_value and nth_value. The bigint constant that ntile, lag, lead and nth_value take
// is Direct[0]. The default of lag or lead, if any, is Args[1].
type OverCall struct {
	scalar.Aggregate
	Frame Frame `json:"frame"`
}

// UsesFrame is false for the ranking functions, lag and lead, which ignore their frame.
func (c OverCall) UsesFrame() bool {
	return !slices.Contains([]string{"row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead"}, c.Func)
}

// A Frame is the rows that a call sees. The default one is spelled out: RANGE from unbounded to the current row.
type Frame struct {
	// Range measures offsets in the values of the one sort key. Otherwise they count rows.
	Range bool  `json:"range,omitempty"`
	Start Bound `json:"start"`
	End   Bound `json:"end"`
}

// A BoundKind is where one end of a frame lies.
type BoundKind string

// The kinds of Bound. Unbounded is the partition's first row for a start, and its last for an end.
const (
	Unbounded  BoundKind = "unbounded"
	Preceding  BoundKind = "preceding"
	CurrentRow BoundKind = "current row"
	Following  BoundKind = "following"
)

// A Bound is one end of a frame.
type Bound struct {
	Kind BoundKind `json:"kind"`
	// Offset is set for Preceding and Following, and reads no column. It is a bigint for ROWS. For RANGE it is
	// an interval if the key is a date, time or interval, a bigint if it is an integer, and else of the key's kind.
	Offset *scalar.Expr `json:"offset,omitempty"`
	// Zone, if set, is the session's zone by whose calendar an offset's days and months are counted.
	Zone string `json:"zone,omitempty"`
}

func (n *Over) Columns() []Column         { return slices.Concat(n.Input.Columns(), n.Results) }
func (n *Over) Inputs() []Node            { return []Node{n.Input} }
func (n *Over) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }

// A TopN keeps the rows whose rank in their partition is above Offset and at most Last.
// The planner makes it from a filter on a ranking function.
type TopN struct {
	Input     Node
	Partition []int
	Order     []SortKey
	// Func is row_number, rank or dense_rank.
	Func         string
	Offset, Last int64
	// Rank, unless its ID is 0, is added to each row.
	Rank Column
	Pos  int
}

func (n *TopN) Columns() []Column {
	if n.Rank.ID == 0 {
		return n.Input.Columns()
	}
	return append(slices.Clone(n.Input.Columns()), n.Rank)
}
func (n *TopN) Inputs() []Node            { return []Node{n.Input} }
func (n *TopN) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }
