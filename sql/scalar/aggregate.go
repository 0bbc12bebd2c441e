package scalar

import "github.com/millrace-sql/millrace/sql/types"

// An Aggregate is a call of an aggregate function. Its arguments and filter are columns of the input,
// numbered as in Expr.Column.
type Aggregate struct {
	// Func is count, sum, avg, min, max, bool_and or bool_or. count(*) is count with no argument.
	Func     string     `json:"func"`
	Type     types.Type `json:"type"`
	Args     []int      `json:"args,omitempty"`
	Distinct bool       `json:"distinct,omitempty"`
	// Filter, if set, is a boolean column. Only rows where it is true count.
	Filter *int `json:"filter,omitempty"`
}
