package aggregate

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// distinctIntegers takes the place of a distinctSet of integers or times that are never retracted.
// The set's own items stay as they were restored, since state that was saved without blocks has its values there.
type distinctIntegers struct {
	*distinctSet
	blocks blocks
	// partial reports that sightings are only collected, for the final phase to judge.
	partial   bool
	sightings sightings

	// The rest describes the batch at hand: the calls that want each row, and the values that may be new, with their rows.
	wanting []uint16
	offered []sighting
	rows    []int
}

func (d *distinctSet) fitsBlocks() bool {
	return !d.retracts && d.layout == types.IntLayout && len(d.calls) <= bitsPerCell
}

func newDistinctIntegers(g *groups, set *distinctSet) *distinctIntegers {
	return &distinctIntegers{distinctSet: set, blocks: blocks{members: g.newMembers(1)}, partial: g.spec.Phase == jobgraph.Partial}
}

func (d *distinctIntegers) sift(ids []state.ID, b *batch.Batch) {
	d.wanting = slices.Grow(d.wanting[:0], len(ids))[:len(ids)]
	wanting, values := d.wanting, b.Cols[d.column].Ints
	clear(wanting)
	for i, c := range d.calls {
		for row, weight := range c.weights[:len(wanting)] {
			wanting[row] |= uint16(oneIf(weight != 0)) << (i % bitsPerCell)
		}
		clear(c.weights)
	}
	d.rows = d.rows[:0]
	for row, id := range ids {
		if wanting[row] != 0 && d.sightings.note(id, values[row], wanting[row]) && !d.partial {
			d.offered, d.rows = append(d.offered, sighting{owner: id, value: values[row], calls: wanting[row]}), append(d.rows, row)
		}
	}
	if d.partial {
		return
	}
	d.sightings.clear() // By the next batch an ID may name another group.
	for at, entered := range d.enterOffered() {
		for i, c := range d.calls {
			c.weights[d.rows[at]] = int64(entered.calls >> i & 1)
		}
	}
}

// absorb leaves the work to settle.
func (d *distinctIntegers) absorb(id state.ID, key []byte, added []uint64) {
	d.offered = append(d.offered, sighting{owner: id, value: rowcode.IntOfKey(key), calls: uint16(added[0])})
}

func (d *distinctIntegers) settle() {
	for _, entered := range d.enterOffered() {
		results := d.owners.WordsOf(entered.owner)
		for i, c := range d.calls {
			results[c.offset] += uint64(entered.calls >> i & 1)
		}
	}
}

// enterOffered returns the values that were offered, each with the calls that gain it.
func (d *distinctIntegers) enterOffered() []sighting {
	entered := d.offered
	d.offered = d.offered[:0]
	if d.blocks.markAll(entered); d.items.Len() == 0 {
		return entered
	}
	for i, v := range entered {
		d.key = rowcode.AppendIntKey(d.key[:0], v.value)
		if item, found := d.Find(v.owner, d.key); found {
			entered[i].calls &^= uint16(d.words(item)[0])
		}
	}
	return entered
}

// sightings lists the values that each group has met. It knows most repeats, but not all.
type sightings struct {
	list []sighting
	// recent has, by hash, a place in list that may be stale. last has each group's last place plus one, or 0.
	recent *[1 << recentBits]uint32
	last   []uint32
}

const recentBits = 13

type sighting struct {
	value    int64
	owner    state.ID
	previous uint32
	calls    uint16
}

// note is false only if all the calls have met the value before.
func (s *sightings) note(owner state.ID, value int64, calls uint16) bool {
	const goldenRatio, ownerSpacing = 0x9E3779B97F4A7C15, 1_000_003
	if s.recent == nil {
		s.recent = new([1 << recentBits]uint32)
	}
	place := &s.recent[(uint64(value)+uint64(owner)*ownerSpacing)*goldenRatio>>(64-recentBits)]
	if int(*place) < len(s.list) {
		if known := &s.list[*place]; known.value == value && known.owner == owner {
			fresh := calls &^ known.calls
			known.calls |= calls
			return fresh != 0
		}
	}
	for len(s.last) <= int(owner) {
		s.last = append(s.last, 0)
	}
	*place, s.list = uint32(len(s.list)), append(s.list, sighting{value, owner, s.last[owner], calls})
	s.last[owner] = uint32(len(s.list))
	return true
}

func (s *sightings) appendItems(dst []byte, owner state.ID) []byte {
	if int(owner) >= len(s.last) {
		return dst
	}
	for at := s.last[owner]; at != 0; at = s.list[at-1].previous {
		dst = rowcode.AppendIntKey(append(dst, rowcode.IntKeyBytes), s.list[at-1].value)
		dst = binary.LittleEndian.AppendUint64(dst, uint64(s.list[at-1].calls))
	}
	return dst
}

func (s *sightings) extent() (words, bytes int) {
	return 0, len(s.list) * int(unsafe.Sizeof(sighting{}))
}

func (s *sightings) clear() {
	for _, seen := range s.list {
		s.last[seen.owner] = 0
	}
	s.list = s.list[:0]
}
