package over

import (
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/aggregate"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

// bigFrame is the size from which a partition keeps its own window between changes, rather than fill one anew.
// Such windows are not saved: after a restore, the first change fills them again.
const bigFrame = 32

// A window is an aggregate over the rows [from, to) of a partition, which slides to each frame in turn.
type window struct {
	running  *aggregate.Running
	retracts bool
	from, to int64
	// filled is unset if running does not hold those rows.
	filled bool
	// opened is the view's count when the shared window was last used.
	opened     int64
	head, tail cursor

	// result holds the result if it is known and not a failure.
	result *batch.Vector
}

func (c *call) makeAggregate() (err error) {
	c.compute = c.aggregate
	if c.shared, err = c.newWindow(c.start.measure != unbounded); err != nil {
		return err
	}
	if c.Frame.Start.Kind == logical.Unbounded && !c.e.spec.KeepsAllRows() {
		c.digest, err = newDigest(c)
	}
	return err
}

// newWindow leaves FILTER to the call.
func (c *call) newWindow(retracts bool) (*window, error) {
	var argTypes []types.Type
	for _, column := range c.Args {
		argTypes = append(argTypes, c.e.decoded.Cols[column].Type)
	}
	unfiltered := c.Aggregate
	unfiltered.Filter = nil
	running, err := aggregate.NewRunning(unfiltered, argTypes, retracts)
	return &window{running: running, retracts: retracts, result: batch.NewVector(c.Type)}, err
}

// collects reports whether the result lists the rows in the order in which they were added, as string_agg's does.
func (c *call) collects() bool { return strings.HasSuffix(c.Func, "_agg") }

func (c *call) aggregate(position int64, item state.ID, out *batch.Vector) error {
	from := c.start.of(position, item)
	to := max(from, c.end.of(position, item))
	w, err := c.windowFor(to - from)
	if err != nil {
		return err
	}
	if c.slide(w, from, to); w.result.Len() == 0 {
		if err := w.running.Result(w.result); err != nil {
			return err
		}
	}
	out.AppendRange(w.result, 0, 1)
	return nil
}

func (c *call) windowFor(size int64) (w *window, err error) {
	e := c.e
	kept := e.kept[e.owner]
	switch {
	case kept != nil && kept[c.index] != nil:
		return kept[c.index], nil
	case size < bigFrame || e.spec.Once || c.collects():
		w = c.shared
		w.filled, w.opened = w.filled && w.opened == e.opened, e.opened
		return w, nil
	case kept == nil:
		kept = make([]*window, len(e.calls))
		e.kept[e.owner] = kept
	}
	if w, err = c.newWindow(c.shared.retracts || e.spec.FinalAfter == 0); err == nil {
		kept[c.index] = w
	}
	return w, err
}

// slide moves a window to a frame, or fills it anew if it cannot move there or that is less work.
func (c *call) slide(w *window, from, to int64) {
	shrinks, goesBack := from > w.from || to < w.to, from < w.from || to < w.to
	distance := max(from-w.from, w.from-from) + max(to-w.to, w.to-to)
	if !w.filled || distance > to-from || shrinks && !w.retracts || goesBack && c.collects() {
		w.running.Reset()
		w.result.Reset()
		if w.from, w.to, w.filled = from, from, true; c.digest != nil {
			c.digest.replay(w.running)
		}
	}
	for ; w.to < to; w.to++ {
		c.add(w, c.e.seek(&w.head, w.to), 1)
	}
	for ; w.from > from; w.from-- {
		c.add(w, c.e.seek(&w.tail, w.from-1), 1)
	}
	for ; w.from < from; w.from++ {
		c.add(w, c.e.seek(&w.tail, w.from), -1)
	}
	for ; w.to > to; w.to-- {
		c.add(w, c.e.seek(&w.head, w.to-1), -1)
	}
}

func (c *call) add(w *window, item state.ID, sign int64) {
	if row := c.e.decode(item); c.counts(row) {
		w.running.Add(c.e.decoded, row, row+1, sign)
		w.result.Reset()
	}
}

// counts reports whether a decoded row passes the call's FILTER.
func (c *call) counts(row int) bool {
	if c.Filter == nil {
		return true
	}
	filter := c.e.decoded.Cols[*c.Filter]
	return filter.Bools[row] && !filter.IsNull(row)
}

// shiftWindows keeps a partition's own windows true when a row comes (+1) or goes (-1).
// A window with a digest goes on holding a row that is trimmed.
func (e *engine) shiftWindows(owner, item state.ID, sign int64) {
	kept := e.kept[owner]
	if kept == nil {
		return
	}
	position := e.rows.Rank(item)
	for i, w := range kept {
		switch c := e.calls[i]; {
		case w == nil:
		case c.digest != nil && sign < 0:
			w.to, w.filled = w.to-1, w.filled && position < w.to
		case position < w.from:
			w.from, w.to = w.from+sign, w.to+sign
		case position < w.to:
			c.add(w, item, sign)
			w.to += sign
		}
	}
}
