package exec

import (
	"math"
	"time"

	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// rangesOf turns a source's limits into hints for its scan. A value that is NULL or fails is left to the filter.
func rangesOf(limits []jobgraph.ColumnLimit, now time.Time) (ranges []table.Range) {
	for _, limit := range limits {
		value, err := eval.Constant(limit.Value, now)
		if err != nil || value.Null {
			continue
		}
		r := table.Range{Column: limit.Column, Min: value.Int, Max: value.Int}
		switch limit.Op {
		case "<", "<=":
			r.Min = math.MinInt64
		case ">", ">=":
			r.Max = math.MaxInt64
		}
		ranges = append(ranges, r)
	}
	return ranges
}
