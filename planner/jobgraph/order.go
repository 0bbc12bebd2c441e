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
}

// A TopN keeps the first rows of each partition.
type TopN struct{}
