package scalar

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
)

// An Aggregate is a call of an aggregate function. Its arguments and filter are columns of the input,
// numbered as in Expr.Column.
type Aggregate struct {
	// Func is a name that ResolveAggregate takes. count(*) is count with no argument.
	Func     string     `json:"func"`
	Type     types.Type `json:"type"`
	Args     []int      `json:"args,omitempty"`
	Distinct bool       `json:"distinct,omitempty"`
	// Filter, if set, is a boolean column. Only rows where it is true count.
	Filter *int `json:"filter,omitempty"`
	// OrderBy orders the rows of string_agg and its kin. For WITHIN GROUP it is that one key, which is also Args[0].
	OrderBy []SortKey `json:"order_by,omitempty"`
	// Direct holds the arguments before WITHIN GROUP, which read no column.
	Direct []Expr `json:"direct,omitempty"`
}

// A SortKey orders rows by one column.
type SortKey struct {
	Column     int  `json:"column"`
	Descending bool `json:"descending,omitempty"`
	NullsFirst bool `json:"nulls_first,omitempty"`
}

// Columns returns every column that the call reads.
func (a Aggregate) Columns() []int {
	var columns []int
	a.Renumber(func(column int) int {
		columns = append(columns, column)
		return column
	})
	return columns
}

// Renumber returns the call with each column replaced by the one that to names.
func (a Aggregate) Renumber(to func(column int) int) Aggregate {
	a.Args, a.OrderBy = slices.Clone(a.Args), RenumberKeys(a.OrderBy, to)
	for i, column := range a.Args {
		a.Args[i] = to(column)
	}
	if a.Filter != nil {
		a.Filter = new(to(*a.Filter))
	}
	return a
}

// RenumberKeys returns the keys with each column replaced by the one that to names.
func RenumberKeys(keys []SortKey, to func(column int) int) []SortKey {
	keys = slices.Clone(keys)
	for i, key := range keys {
		keys[i].Column = to(key.Column)
	}
	return keys
}
