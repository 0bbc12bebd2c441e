package over

import (
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/sql/types"
)

// A run is the rows [from, to) of a partition, whose results a change may have touched.
type run struct {
	from, to int64
	// spreads says that the rows after may be touched too, but only up to the first whose results are the same.
	spreads bool
}

// reach returns the rows whose result can change when an item comes to a position, or goes from just before it.
func (c *call) reach(position int64, item state.ID) run {
	e := c.e
	switch {
	case c.Func == "row_number":
		return run{position, position + 1, true}
	case c.Func == "rank" || c.Func == "dense_rank":
		peers := cut{e.sortKeys(item), true}
		end := e.search(func(other state.ID) bool { return !peers.follows(e.encoded(other)) })
		return run{end, end, true}
	case c.Func == "percent_rank" || c.Func == "cume_dist" || c.Func == "ntile":
		return run{to: e.total}
	case c.start.measure == unbounded && c.end.measure == unbounded:
		// All rows have one result, so the first tells whether it has changed.
		return run{spreads: true}
	}
	r := run{from: position - max(0, c.start.distance, c.end.distance), to: position + 1 - min(0, c.start.distance, c.end.distance)}
	switch c.end.measure {
	case unbounded:
		r.from = 0
	case inPeers, inValues:
		r.from = c.end.firstPast(item)
		r.to = r.from
	}
	switch c.start.measure {
	case unbounded:
		return c.reachFromStart(position, r)
	case inPeers, inValues:
		r.to = c.start.firstPast(item)
	}
	return r
}

// firstPast returns the position of the first row for which a bound of RANGE lies after an item.
func (b *bound) firstPast(item state.ID) int64 {
	return b.search(func(other state.ID) bool { return b.cut(other, b.wobble()).follows(b.encoded(item)) })
}

// reachFromStart extends a run for a frame that starts with the partition, and so holds the change for all later rows.
func (c *call) reachFromStart(position int64, r run) run {
	switch {
	case (c.Func == "first_value" || c.Func == "nth_value") && position >= c.n:
	case c.resultIsState() && c.end.wobble() == 0:
		r.spreads = true
	default:
		r.to = c.e.total
	}
	return r
}

// resultIsState reports whether two frames with the same result still agree when the same rows are added to both.
// That is not so of avg, or of a sum that is rounded.
func (c *call) resultIsState() bool {
	switch c.Func {
	case "count", "min", "max", "bool_and", "bool_or", "last_value":
		return true
	case "sum":
		return c.Type.Layout() != types.FloatLayout
	default:
		return false
	}
}
