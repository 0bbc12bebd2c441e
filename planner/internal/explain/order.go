package explain

import (
	"fmt"
	"math"
	"strings"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
)

func describeSort(op operator) description {
	d := description{detail: ordering(op.Sort.Keys, op.name)}
	if op.Sort.Top != nil {
		d.detail += ", keeping only the first rows"
	}
	return d
}

func describeTopN(op operator) description {
	spec := op.TopN
	d := description{detail: ranks(spec.Func, spec.Offset, spec.Last) + arrangement(spec.Partition, spec.Order, op.name)}
	if spec.Partial {
		d.detail += ", within each subtask"
		return d
	}
	if spec.AddsRank {
		d.detail += ", adding the rank"
	}
	keepsAll := spec.Retracts || spec.Last == math.MaxInt64
	switch {
	case keepsAll:
		d.state = "every row"
	case spec.Func == "row_number":
		d.state = "at most " + rowCount(int(spec.Last))
	default:
		d.state = fmt.Sprintf("the rows up to rank %d", spec.Last)
	}
	if len(spec.Partition) > 0 && !keepsAll {
		d.state += " for each partition"
	}
	if keepsAll || len(spec.Partition) > 0 {
		d.state += freeing(spec.Arrangement)
	}
	d.timing = releasing(spec.Arrangement, op.name)
	return d
}

func describeTopNNode(n *logical.TopN, name func(int) string) string {
	return "TopN " + ranks(n.Func, n.Offset, n.Last) + arrangement(n.Partition, n.Order, name)
}

func ranks(function string, offset, last int64) string {
	switch {
	case last == math.MaxInt64:
		return fmt.Sprintf("%s > %d", function, offset)
	case offset+1 == last:
		return fmt.Sprintf("%s = %d", function, last)
	case offset == 0:
		return fmt.Sprintf("%s <= %d", function, last)
	default:
		return fmt.Sprintf("%s > %d and <= %d", function, offset, last)
	}
}

func arrangement(partition []int, order []logical.SortKey, name func(int) string) string {
	var parts []string
	if len(partition) > 0 {
		parts = append(parts, "PARTITION BY "+list(partition, func(_, column int) string { return name(column) }))
	}
	if len(order) > 0 {
		parts = append(parts, "ORDER BY "+ordering(order, name))
	}
	return " OVER (" + strings.Join(parts, " ") + ")"
}

func freeing(a jobgraph.Arrangement) string {
	switch {
	case a.Closing != nil:
		return ", freed when the watermark closes the window"
	case a.Retracts:
		return ", freed when it is deleted"
	default:
		return neverFreed
	}
}

func releasing(a jobgraph.Arrangement, name func(int) string) string {
	switch {
	case a.Once:
		return "A window's rows come out once, when the watermark reaches its end or the input ends."
	case a.FinalAfter != 0:
		return "A row comes out once, when the watermark passes its " + name(a.Order[0].Column) + " or the input ends."
	default:
		return ""
	}
}
