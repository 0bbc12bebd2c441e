package state

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/exec/rowcode"
)

// A shelf is the state of a Holding on disk. Keys start with a tag, and their numbers are big-endian.
//
//	page:     partition                      its two dues, entries and further pieces, then items
//	piece:    partition, number              further items of a large partition
//	due:      clock, time, partition         nothing
//	loose:    partition, table, entry's key  an item that a restore has read, until Survey puts it in its page
//
// An item is a table's position in the holding, a key group, and a put as a snapshot has it.
type shelf struct {
	*disk
	// entries and bytes count what lies on disk and is not loaded.
	entries int
	bytes   int64
	loose   bool
	// loaded lists the pages whose entries are in the tables.
	loaded []page
	// next holds the earliest due on each clock, or an earlier time.
	next   dues
	ticked int64

	journal journal

	key, value []byte
}

const (
	dueTag = iota
	looseTag
	pageTag
	pieceTag
)

// pieceBytes keeps Pebble, which copies a value several times, from ever holding a large partition whole.
const pieceBytes = 64 << 10

// A page is the head of a partition on disk.
type page struct {
	partition       Partition
	dues            dues
	entries, pieces int
	// bytes is what the items of a loaded page took.
	bytes int64
}

func (s *shelf) keyOf(tag byte, p Partition) []byte {
	s.key = binary.BigEndian.AppendUint32(append(s.key[:0], tag), uint32(p))
	return s.key
}

func (s *shelf) pieceKey(p Partition, number int) []byte {
	s.key = binary.BigEndian.AppendUint32(s.keyOf(pieceTag, p), uint32(number))
	return s.key
}

func (h *Holding) partitionOf(t *Table, key []byte) Partition {
	if t.OperatorKey != nil {
		key = t.OperatorKey(key)
	}
	return PartitionOf(rowcode.Hash(key[:h.keyLen(key)]))
}

// Load adds a partition that is not loaded to the tables. Partitions load fastest in their order.
func (h *Holding) Load(p Partition) error {
	s := h.shelf
	if s.loose {
		return h.loadLoose(p)
	}
	value := s.get(s.keyOf(pageTag, p))
	if value == nil {
		return s.err()
	}
	r := reader{rest: value}
	head := page{p, dues{undue(r.uvarint()), undue(r.uvarint())}, int(r.uvarint()), int(r.uvarint()), 0}
	head.bytes = int64(len(r.rest))
	h.loadItems(r.rest)
	for number := range head.pieces {
		piece := s.get(s.pieceKey(p, number))
		head.bytes += int64(len(piece))
		h.loadItems(piece)
		if err := h.Charge(0); err != nil {
			return err
		}
	}
	s.loaded, s.entries, s.bytes = append(s.loaded, head), s.entries-head.entries, s.bytes-head.bytes
	return s.err()
}

func (h *Holding) loadItems(items []byte) {
	for r := (reader{rest: items}); len(r.rest) > 0; {
		t, keyGroup := h.tables[r.uvarint()], r.bytes(1)[0]
		t.apply(&r, keyGroup)
	}
}

// Evict moves all entries from the tables to disk, which leaves whatever the operator derived from them stale.
// It must have been flushed. Waits, if not nil, names the entries that wait for a clock.
func (h *Holding) Evict(waits func(Wait)) error {
	if h.shelf == nil {
		if err := h.openShelf(); err != nil {
			return err
		}
	}
	s := h.shelf
	h.noteChanges()
	slices.SortFunc(s.loaded, func(a, b page) int { return cmp.Compare(a.partition, b.partition) })
	entries, alarms, loaded := h.sortEntries(), h.sortAlarms(waits), s.loaded
	for p, more := leastPartition(entries); more || len(loaded) > 0; p, more = leastPartition(entries) {
		old := page{dues: noDues}
		if len(loaded) > 0 && (!more || loaded[0].partition <= p) {
			old, loaded = loaded[0], loaded[1:]
			p = old.partition
		}
		head := page{partition: p, dues: noDues}
		for ; len(alarms) > 0 && alarms[0].partition == p; alarms = alarms[1:] {
			head.dues[alarms[0].clock] = min(head.dues[alarms[0].clock], alarms[0].at)
		}
		if head.dues == old.dues && h.skipUnchanged(old, entries) {
			s.entries, s.bytes = s.entries+old.entries, s.bytes+old.bytes
			continue
		}
		h.writePage(&head, entries)
		s.replace(old, head)
	}
	h.discard()
	s.commit()
	return h.Charge(0)
}

// discard empties the tables.
func (h *Holding) discard() {
	h.shelf.loaded = h.shelf.loaded[:0]
	for _, t := range h.tables {
		t.reset()
	}
}

// sortEntries lists each saved table's entries, as a partition followed by an ID.
func (h *Holding) sortEntries() [][]uint64 {
	sorted := make([][]uint64, len(h.tables))
	for i, t := range h.tables {
		if !t.tracked {
			continue
		}
		sorted[i] = make([]uint64, 0, t.Len())
		for id := range t.All() {
			sorted[i] = append(sorted[i], uint64(h.partitionOf(t, t.Key(id)))<<32|uint64(id))
		}
		slices.Sort(sorted[i])
	}
	return sorted
}

func leastPartition(sorted [][]uint64) (least Partition, found bool) {
	least = math.MaxUint32
	for _, entries := range sorted {
		if len(entries) > 0 {
			least, found = min(least, Partition(entries[0]>>32)), true
		}
	}
	return least, found
}

// skipUnchanged takes a page's entries from the front of sorted, if they are as they were loaded.
func (h *Holding) skipUnchanged(old page, sorted [][]uint64) bool {
	inPage := func(entries []uint64) (count int) {
		for count < len(entries) && Partition(entries[count]>>32) == old.partition {
			count++
		}
		return count
	}
	if old.entries == 0 {
		return false
	}
	untouched := 0
	for i, t := range h.tables {
		for _, entry := range sorted[i][:inPage(sorted[i])] {
			if t.entries[ID(entry)].flags&listed != 0 {
				return false
			}
			untouched++
		}
	}
	if untouched != old.entries {
		return false
	}
	for i := range sorted {
		sorted[i] = sorted[i][inPage(sorted[i]):]
	}
	return true
}

// writePage takes the entries of one partition from the front of sorted, and counts them in head.
func (h *Holding) writePage(head *page, sorted [][]uint64) {
	s := h.shelf
	items := s.value[:0]
	for i, t := range h.tables {
		for ; len(sorted[i]) > 0 && Partition(sorted[i][0]>>32) == head.partition; sorted[i] = sorted[i][1:] {
			if len(items) >= pieceBytes {
				s.set(s.pieceKey(head.partition, head.pieces), items)
				s.bytes, head.pieces, items = s.bytes+int64(len(items)), head.pieces+1, items[:0]
			}
			id := ID(sorted[i][0])
			items = t.appendPut(append(binary.AppendUvarint(items, uint64(i)), t.KeyGroup(id)), id)
			head.entries++
		}
	}
	if head.entries == 0 {
		s.delete(s.keyOf(pageTag, head.partition))
		return
	}
	s.entries, s.bytes = s.entries+head.entries, s.bytes+int64(len(items))
	numbers := make([]byte, 0, 4*binary.MaxVarintLen64)
	for _, n := range [...]uint64{shortDue(head.dues[0]), shortDue(head.dues[1]), uint64(head.entries), uint64(head.pieces)} {
		numbers = binary.AppendUvarint(numbers, n)
	}
	s.value = slices.Insert(items, 0, numbers...)
	s.set(s.keyOf(pageTag, head.partition), s.value)
}

// replace deletes what is left of a page that has been written over, and moves its dues.
func (s *shelf) replace(old, head page) {
	for number := head.pieces; number < old.pieces; number++ {
		s.delete(s.pieceKey(head.partition, number))
	}
	for clock, at := range head.dues {
		s.moveDue(Clock(clock), head.partition, old.dues[clock], at)
	}
}

// eachPartition lends visit, some at a time and in order, the partitions that have keys with a tag.
func (h *Holding) eachPartition(tag byte, visit func([]Partition) error) error {
	return h.eachInRange([]byte{tag}, []byte{tag + 1}, 1, visit)
}

// eachInRange is eachPartition for the keys in [from, to), which hold a partition at an offset. Visit may write.
func (h *Holding) eachInRange(from, to []byte, offset int, visit func([]Partition) error) error {
	// More than a round can take, as no partition is this small.
	const leastPartitionBytes = 128
	s, most := h.shelf, 1+h.RoundBytes()/leastPartitionBytes
	var partitions []Partition
	for from != nil {
		start := from
		from, partitions = nil, partitions[:0]
		s.scan(start, to, func(key, _ []byte) bool {
			switch p := Partition(binary.BigEndian.Uint32(key[offset:])); {
			case len(partitions) > 0 && partitions[len(partitions)-1] == p:
			case len(partitions) < most:
				partitions = append(partitions, p)
			default:
				from = slices.Clone(key)
			}
			return from == nil
		})
		if err := s.err(); err != nil || len(partitions) == 0 {
			return err
		}
		slices.Sort(partitions)
		if err := visit(partitions); err != nil {
			return err
		}
	}
	return nil
}
