package store

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/types"
)

// A canceller holds the retractions of some spans. Shown their inserts in order, it says which survive.
// A retraction cancels the oldest equal insert of its own commit or an earlier one.
//
// Rows are always compared in all their identity columns. A key could not stand in for them: the parts of one
// commit may hold +b, +a and -a for one key in that order, and the oldest insert with that key is the survivor.
// The key only narrows down which rows are worth encoding.
type canceller struct {
	table            *tableState
	identity, sketch []int
	// Rows outside wanted are left out, with their retractions.
	wanted ranges

	// debts holds a queue for each identity, oldest commit first. queues finds it by the identity's exact form.
	queues map[string]int
	ends   []queueEnds
	debts  []debt
	// owed is the weight not yet cancelled.
	owed int64
	// filter has a bit set for the sketch of each retraction.
	filter []uint64
	shift  int

	hashes  []uint64
	encoded []byte
}

type queueEnds struct{ head, tail int }

type debt struct {
	seq    table.Seq
	weight int64
	next   int
}

const endOfQueue = -1

func (s *Store) newCanceller(ctx context.Context, t *tableState, spans []span, wanted ranges) (*canceller, error) {
	c := &canceller{table: t, identity: allColumns(len(t.Desc.Columns)), sketch: t.Desc.Key, wanted: wanted, queues: map[string]int{}}
	if t.Rejected {
		c.identity = table.RejectedIdentity()
	}
	if len(c.sketch) == 0 {
		c.sketch = c.identity
	}
	var sketches []uint64
	retracting := slices.DeleteFunc(slices.Clone(spans), func(s span) bool { return s.piece.Retractions == 0 })
	err := s.newCursor(t.Desc, retracting).each(ctx, func(r run) error {
		cols := r.Select(c.identity).Cols
		c.hashes = sketchRows(c.hashes, r.Select(c.sketch))
		for row, weight := range r.Weights {
			if weight < 0 && wanted.contain(r.Batch, row) {
				c.encoded = rowcode.AppendExact(c.encoded[:0], cols, row)
				c.owe(r.seq(row), -weight)
				sketches = append(sketches, c.hashes[row])
			}
		}
		return nil
	})
	// With 16 to 32 bits for each retraction, few other rows pass the filter.
	size := max(bits.Len(uint(len(sketches)))+4, 12)
	c.filter, c.shift = make([]uint64, 1<<size/64), 64-size
	for _, hash := range sketches {
		c.filter[hash>>c.shift/64] |= 1 << (hash >> c.shift % 64)
	}
	return c, err
}

func allColumns(n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// owe notes a retraction of the row in c.encoded.
func (c *canceller) owe(seq table.Seq, weight int64) {
	c.owed += weight
	added := len(c.debts)
	c.debts = append(c.debts, debt{seq, weight, endOfQueue})
	if queue, found := c.queues[string(c.encoded)]; found {
		c.debts[c.ends[queue].tail].next, c.ends[queue].tail = added, added
	} else {
		c.queues[string(c.encoded)] = len(c.ends)
		c.ends = append(c.ends, queueEnds{added, added})
	}
}

// pay cancels what it can of an insert of the row in c.encoded, and returns the weight that is left.
func (c *canceller) pay(seq table.Seq, weight int64) int64 {
	queue, found := c.queues[string(c.encoded)]
	if !found {
		return weight
	}
	for head := &c.ends[queue].head; *head != endOfQueue && weight > 0; {
		d := &c.debts[*head]
		if d.seq >= seq {
			paid := min(d.weight, weight)
			d.weight, weight, c.owed = d.weight-paid, weight-paid, c.owed-paid
		}
		if d.weight == 0 || d.seq < seq {
			*head = d.next
		}
	}
	return weight
}

// survivors are what is left of one run: some of its rows, each with a weight above zero.
type survivors struct {
	// whole reports that the run has no weights and lost no row. The slices may then be empty.
	whole   bool
	rows    []int32
	weights []int64
}

// narrow keeps only some of the survivors of a run of so many rows.
func (left *survivors) narrow(rows int, keep func(row int) bool) {
	if left.whole {
		left.rows, left.weights = batch.AllRows(left.rows, rows), repeat(&left.weights, 1, rows)
	}
	kept := 0
	for i, row := range left.rows {
		if keep(int(row)) {
			left.rows[kept], left.weights[kept] = row, left.weights[i]
			kept++
		}
	}
	*left = survivors{whole: left.whole && kept == rows, rows: left.rows[:kept], weights: left.weights[:kept]}
}

// sift replaces left with the survivors of the next run. Once nothing is owed, it reads only the columns of c.wanted.
func (c *canceller) sift(r run, left *survivors) {
	c.cancel(r, left)
	if len(c.wanted) > 0 {
		left.narrow(r.Len, func(row int) bool { return c.wanted.contain(r.Batch, row) })
	}
}

func (c *canceller) cancel(r run, left *survivors) {
	*left = survivors{whole: len(r.Weights) == 0, rows: left.rows[:0], weights: left.weights[:0]}
	owing := c.owed > 0
	if !owing && left.whole {
		return
	}
	cols := r.Select(c.identity).Cols
	if owing {
		c.hashes = sketchRows(c.hashes, r.Select(c.sketch))
	}
	for row := range r.Len {
		weight := r.Weight(row)
		if weight > 0 && owing && c.mayOwe(c.hashes[row]) {
			c.encoded = rowcode.AppendExact(c.encoded[:0], cols, row)
			weight = c.pay(r.seq(row), weight)
		}
		if weight > 0 {
			left.rows, left.weights = append(left.rows, int32(row)), append(left.weights, weight)
		}
	}
	left.whole = left.whole && len(left.rows) == r.Len
}

func (c *canceller) mayOwe(hash uint64) bool {
	bit := hash >> c.shift
	return c.filter[bit/64]&(1<<(bit%64)) != 0
}

// finish reports a retraction that the inserts did not meet.
func (c *canceller) finish() error {
	if c.owed > 0 && !c.table.mayLackRetracted() {
		return unmatchedRetraction(c.table.Desc)
	}
	return nil
}

// sketchRows returns a cheap hash of each row, in hashes. Rows of one exact form have the same.
func sketchRows(hashes []uint64, b *batch.Batch) []uint64 {
	const golden = 0x9E3779B97F4A7C15
	hashes = slices.Grow(hashes[:0], b.Len)[:b.Len]
	clear(hashes)
	for _, v := range b.Cols {
		layout := v.Type.Layout()
		for row := range hashes {
			var word uint64
			switch {
			case v.IsNull(row):
			case layout == types.IntLayout:
				word = uint64(v.Ints[row])
			case layout == types.BytesLayout:
				word = xxh3.Hash(v.Bytes(row))
			case layout == types.DecimalLayout:
				word = v.Decimals[row].Lo
			case layout == types.FloatLayout && !math.IsNaN(v.Floats[row]):
				word = math.Float64bits(v.Floats[row])
			}
			hashes[row] = (bits.RotateLeft64(hashes[row], 29) ^ word) * golden
		}
	}
	return hashes
}
