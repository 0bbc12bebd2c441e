package jobgraph

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
)

// An Over adds one result for each call to each row. It may set FinalAfter only if no call looks ahead.
type Over struct {
	Arrangement
	Calls []logical.OverCall `json:"calls"`
}

// KeepsAllRows reports whether every row is needed until its partition ends. Otherwise the watermark trims
// the rows that no frame can reach, and those that an aggregate from the partition's start has summed up.
func (o *Over) KeepsAllRows() bool {
	summed := []string{"count", "sum", "avg", "min", "max", "bool_and", "bool_or", "first_value", "last_value", "nth_value"}
	return o.FinalAfter == 0 || slices.ContainsFunc(o.Calls, func(c logical.OverCall) bool {
		return c.UsesFrame() && c.Frame.Start.Kind == logical.Unbounded && (c.Distinct || !slices.Contains(summed, c.Func))
	})
}

// FreesPartitions reports whether the watermark leaves nothing of a partition that gets no more rows.
func (o *Over) FreesPartitions() bool {
	return o.Closing != nil || o.FinalAfter != 0 && !slices.ContainsFunc(o.Calls, func(c logical.OverCall) bool {
		return !c.UsesFrame() || !c.Frame.Range || c.Frame.Start.Kind == logical.Unbounded
	})
}
