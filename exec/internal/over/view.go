package over

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/partition"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A view reads the rows of the open partition by their positions, which count from 0.
type view struct {
	rows  *state.Multiset
	items *state.Table
	codec *partition.Codec

	owner state.ID
	total int64
	// opened counts the calls of open. Whatever was worked out under an earlier count is stale.
	opened int64

	// decoded holds the rows that were read lately, which are those of decodedItems.
	// Slots gives each item's place there plus one, or 0.
	decoded      *batch.Batch
	decodedItems []state.ID
	decodedBytes int
	slots        []int32

	// visits counts the rows that were read.
	visits int
}

const (
	// decodedRows lets a row be decoded just once as a frame of everyday size slides over it.
	decodedRows = 1024
	// nearby is how many steps from row to row cost about as much as a descent from the root.
	nearby = 8
)

func newView(partitions, items *state.Table, columns []jobgraph.Column, order []scalar.SortKey) *view {
	return &view{
		rows: state.NewRankedMultiset(partitions, items), items: items, codec: partition.NewCodec(columns, order),
		decoded: batch.New((&jobgraph.Operator{Columns: columns}).Types()),
	}
}

// open turns to a partition. Cursors work only while all its counts are 1 and it does not change.
func (v *view) open(owner state.ID) {
	v.owner, v.total = owner, v.rows.Total(owner)
	v.opened++
}

func (v *view) encoded(item state.ID) []byte {
	key := v.rows.Key(item)
	return key[:len(key)-copyBytes]
}

func (v *view) sortKeys(item state.ID) []byte { return partition.SortKeys(v.encoded(item)) }

// decode returns an item's row in decoded, which is valid until the next call.
func (v *view) decode(item state.ID) int {
	v.visits++
	slot := partition.Slot(&v.slots, item)
	if *slot == 0 {
		if v.decoded.Len >= decodedRows || v.decodedBytes >= batch.TargetBytes {
			v.dropDecoded()
		}
		encoded := v.encoded(item)
		v.codec.Decode(encoded, v.decoded)
		v.decoded.Len++
		v.decodedItems, v.decodedBytes = append(v.decodedItems, item), v.decodedBytes+len(encoded)
		*slot = int32(v.decoded.Len)
	}
	return int(*slot - 1)
}

func (v *view) dropDecoded() {
	for _, item := range v.decodedItems {
		v.slots[item] = 0
	}
	v.decodedItems, v.decodedBytes = v.decodedItems[:0], 0
	v.decoded.Reset()
}

func (v *view) remove(item state.ID) {
	*partition.Slot(&v.slots, item) = 0
	v.rows.Remove(v.owner, item)
}

// A cursor remembers a row, so that one near it is found in constant time.
type cursor struct {
	opened, position int64
	item             state.ID
}

// seek returns the item at a position, which must exist.
func (v *view) seek(c *cursor, position int64) state.ID {
	v.visits++
	if c.opened != v.opened || position > c.position+nearby || position < c.position-nearby {
		c.item, _ = v.rows.At(v.owner, position)
		c.opened, c.position = v.opened, position
	}
	for ; c.position < position; c.position++ {
		c.item, _ = v.rows.Next(c.item)
	}
	for ; c.position > position; c.position-- {
		c.item, _ = v.rows.Prev(c.item)
	}
	return c.item
}

// A cut lies between rows: just before those that start with keys, or just after them.
type cut struct {
	keys  []byte
	after bool
}

// follows reports whether the cut comes after an encoded row.
func (c cut) follows(encoded []byte) bool {
	order := partition.ComparePrefix(encoded, c.keys)
	return order < 0 || order == 0 && c.after
}

// locate returns how many rows come before a cut. It looks near the cursor first.
func (v *view) locate(c *cursor, at cut) int64 {
	for step := 0; step < nearby && c.opened == v.opened; step++ {
		if at.follows(v.encoded(c.item)) {
			if c.position+1 == v.total {
				return v.total
			}
			v.seek(c, c.position+1)
		} else if previous, ok := v.rows.Prev(c.item); ok && !at.follows(v.encoded(previous)) {
			v.seek(c, c.position-1)
		} else {
			return c.position
		}
	}
	position := v.search(func(item state.ID) bool { return !at.follows(v.encoded(item)) })
	v.seek(c, min(position, v.total-1))
	return position
}

// search returns the position of the first row that passes a test, or the total. It needs no cursor.
func (v *view) search(passes func(item state.ID) bool) int64 {
	if item, found := v.rows.Search(v.owner, passes); found {
		return v.rows.Rank(item)
	}
	return v.total
}
