package over

import (
	"bytes"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/sql/logical"
)

// A call computes one function.
type call struct {
	logical.OverCall
	e     *engine
	index int
	// compute appends the result for a row of the open partition to out.
	compute func(position int64, item state.ID, out *batch.Vector) error
	// For lag and lead the frame is the one row that they read, and for the ranking functions it is the row's peers.
	start, end *bound
	// n is the constant of ntile, lag, lead or nth_value.
	n int64

	// shared, for an aggregate, is the window for all partitions that have none of their own.
	shared *window
	digest *digest
	cursor cursor
}

func newCall(e *engine, index int) (*call, error) {
	c := &call{OverCall: e.spec.Calls[index], e: e, index: index, n: 1}
	if err := c.makeBounds(); err != nil {
		return nil, err
	}
	if err := c.chooseFunction(); err != nil || c.shared != nil || len(c.Direct) == 0 {
		return c, err
	}
	return c, c.takeConstant()
}

func (c *call) makeBounds() (err error) {
	frame := c.Frame
	if !c.UsesFrame() {
		frame = logical.Frame{Range: true, Start: logical.Bound{Kind: logical.CurrentRow}, End: logical.Bound{Kind: logical.CurrentRow}}
	}
	if c.start, err = c.e.newBound(frame, false); err == nil {
		c.end, err = c.e.newBound(frame, true)
	}
	return err
}

func (c *call) chooseFunction() error {
	switch c.Func {
	case "row_number":
		c.compute = integer(func(position int64, _ state.ID) int64 { return c.trimmed() + position + 1 })
	case "rank":
		c.compute = integer(func(position int64, item state.ID) int64 { return c.trimmed() + c.start.of(position, item) + 1 })
	case "dense_rank":
		c.compute = integer(c.denseRank)
	case "ntile":
		c.compute = integer(c.bucket)
	case "percent_rank":
		c.compute = fraction(func(position int64, item state.ID) (int64, int64) { return c.start.of(position, item), c.e.total - 1 })
	case "cume_dist":
		c.compute = fraction(func(position int64, item state.ID) (int64, int64) { return c.end.of(position, item), c.e.total })
	case "lag", "lead":
		c.compute = c.valueInFrame
		c.aimAtNeighbour()
	case "first_value", "last_value", "nth_value":
		c.compute = c.valueInFrame
	default:
		return c.makeAggregate()
	}
	return nil
}

func (c *call) takeConstant() error {
	n, err := eval.Constant(c.Direct[0], c.e.env.Now)
	switch c.n = min(max(n.Int, -farRows), farRows); {
	case err != nil:
		return err
	case n.Null:
		c.compute = func(_ int64, _ state.ID, out *batch.Vector) error {
			out.AppendNull()
			return nil
		}
	case c.Func == "lag" || c.Func == "lead":
		c.aimAtNeighbour()
	}
	return nil
}

func (c *call) aimAtNeighbour() {
	distance := c.n
	if c.Func == "lag" {
		distance = -distance
	}
	c.start.measure, c.start.distance, c.end.measure, c.end.distance = inRows, distance, inRows, distance
}

func (c *call) trimmed() int64 { return int64(c.e.Table.WordsOf(c.e.owner)[trimmedWord]) }

func integer(f func(int64, state.ID) int64) func(int64, state.ID, *batch.Vector) error {
	return func(position int64, item state.ID, out *batch.Vector) error {
		out.Ints = append(out.Ints, f(position, item))
		return nil
	}
}

func fraction(f func(int64, state.ID) (part, whole int64)) func(int64, state.ID, *batch.Vector) error {
	return func(position int64, item state.ID, out *batch.Vector) error {
		part, whole := f(position, item)
		out.Floats = append(out.Floats, float64(part)/float64(max(whole, 1)))
		return nil
	}
}

// denseRank counts on from the row before, which remembers its own.
func (c *call) denseRank(_ int64, item state.ID) int64 {
	e, rank := c.e, uint64(1)
	if previous, ok := e.rows.Prev(item); ok {
		if rank = e.items.WordsOf(previous)[denseRankWord]; !bytes.Equal(e.sortKeys(previous), e.sortKeys(item)) {
			rank++
		}
	}
	if word := &e.items.WordsOf(item)[denseRankWord]; *word != rank {
		*word = rank
		e.items.Touch(item)
	}
	return int64(rank)
}

// bucket gives the rows left over to the first buckets, one each.
func (c *call) bucket(position int64, _ state.ID) int64 {
	size, bigger := c.e.total/c.n, c.e.total%c.n
	if position < bigger*(size+1) {
		return position/(size+1) + 1
	}
	return (position-bigger)/size + 1
}

func (c *call) valueInFrame(position int64, item state.ID, out *batch.Vector) error {
	from, to := c.start.of(position, item), c.end.of(position, item)
	wanted, column := from, c.Args[0]
	switch c.Func {
	case "last_value":
		wanted = to - 1
	case "nth_value":
		wanted += c.n - 1
	}
	switch {
	case wanted >= from && wanted < to:
		item = c.e.seek(&c.cursor, wanted)
	case len(c.Args) > 1:
		column = c.Args[1]
	default:
		out.AppendNull()
		return nil
	}
	row := c.e.decode(item)
	out.AppendRange(c.e.decoded.Cols[column], row, row+1)
	return nil
}
