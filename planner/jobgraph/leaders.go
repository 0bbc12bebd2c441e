package jobgraph

import "github.com/millrace-sql/millrace/sql/scalar"

// Leaders says that a row sent to a join or a top-N will have no part in any result if another of its group sorts before it.
// Dropping such rows changes no result, so a job may drop as few as it likes.
type Leaders struct {
	Order scalar.SortKey `json:"order"`
	// A group is the rows that agree in these columns, and in Window if that is set.
	Group []int `json:"group,omitempty"`
	// Window tumbles, in no zone and by no months. A row that it might reject outranks none.
	Window *Window `json:"window,omitempty"`
}

// LeadingPairs says that, of the pairs which share their row of the other side, only those are wanted
// whose row of Side sorts first. As with Leaders, a join may drop as few of the rest as it likes.
type LeadingPairs struct {
	Side  int            `json:"side"`
	Order scalar.SortKey `json:"order"`
}
