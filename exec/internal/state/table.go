// Package state holds what operators remember. Every operator builds on Table, so saving, restoring and
// moving state by key group, charging it to a Budget and spilling it are written once. Tables hold no pointers,
// which keeps them out of the garbage collector's way. Nothing here is safe for concurrent use unless it says so.
package state

import (
	"bytes"
	"iter"
	"math"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/rowcode"
)

// An ID names an entry of a Table until it is deleted. IDs are dense, so they can index slices. They are not saved.
type ID = uint32

// A Table maps a key to a fixed number of words and an optional run of bytes.
type Table struct {
	// Words holds Stride words for each ID. An insert may move it. Call Touch on an entry whose words you change.
	Words  []uint64
	Stride int
	// OperatorKey must be set unless each entry's key starts with the key of its operator. It returns bytes that do.
	OperatorKey func(entryKey []byte) []byte

	// A slot is 0, or the high half of a key's hash followed by its ID plus one. Probing is linear.
	// There are none after an Append.
	slots   []uint64
	entries []entry
	free    []ID
	// The arena holds each entry's key followed by its value.
	arena   arena
	garbage int

	origin
	// touched and deleted are what the next delta must hold.
	touched []ID
	deleted []tombstone
	expiry  *Expiry
	// warmth keeps the reads of Warm and Fetch from being optimized away.
	warmth uint64
}

// An origin is a table's place in a Store. Tracked is set if it has one, and so is saved.
type origin struct {
	tracked          bool
	holding          *Holding
	operator, number int
}

type entry struct {
	at               place
	keyLen, valueLen uint32
	hash             uint32
	keyGroup         uint8
	flags            uint8
	// spare counts the bytes after the value into which it may grow.
	spare uint16
}

const (
	live   = 1 << iota
	listed // in Table.touched
	saved  // in some checkpoint, so that deleting it needs a tombstone
)

type tombstone struct {
	at       place
	keyLen   uint32
	keyGroup uint8
}

const initialSlots = 16

// NewTable returns a table that is never saved.
func NewTable(stride int) *Table {
	return &Table{Stride: stride, slots: make([]uint64, initialSlots)}
}

// Len returns the number of entries.
func (t *Table) Len() int { return len(t.entries) - len(t.free) }

// Cap returns a bound on all IDs.
func (t *Table) Cap() int { return len(t.entries) }

// DataBytes returns the size of the keys and values, with any that are yet to be collected.
func (t *Table) DataBytes() int { return t.arena.size }

// derivedBytes is charged for each entry, for the lists, trees and timers that operators keep by ID.
const derivedBytes = 40

// bytes returns the memory that the table has taken, in use or not.
func (t *Table) bytes() int {
	return 8*(cap(t.Words)+len(t.slots)) + 4*(cap(t.free)+cap(t.touched)) + t.arena.capacity + derivedBytes*len(t.entries) +
		int(unsafe.Sizeof(entry{}))*cap(t.entries) + int(unsafe.Sizeof(tombstone{}))*cap(t.deleted)
}

// entryBytes returns about what bytes counts for an entry, apart from its key and value.
func (t *Table) entryBytes() int {
	const slotsPerEntry = 3
	return 8*(t.Stride+slotsPerEntry) + int(unsafe.Sizeof(entry{})) + derivedBytes
}

// Key returns an entry's key. Like Value, it is valid until the table next changes.
func (t *Table) Key(id ID) []byte {
	e := &t.entries[id]
	return t.arena.bytes(e.at, e.keyLen)
}

// Value returns an entry's bytes.
func (t *Table) Value(id ID) []byte {
	e := &t.entries[id]
	return t.arena.bytes(e.at+place(e.keyLen), e.valueLen)
}

// WordsOf returns an entry's words.
func (t *Table) WordsOf(id ID) []uint64 { return t.Words[int(id)*t.Stride:][:t.Stride] }

// KeyGroup returns the key group that an entry is saved under.
func (t *Table) KeyGroup(id ID) uint8 { return t.entries[id].keyGroup }

// All yields every ID. The caller may delete the one it is given.
func (t *Table) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for id := range t.entries {
			if t.entries[id].flags&live != 0 && !yield(ID(id)) {
				return
			}
		}
	}
}

// Find looks a key up. The hash is rowcode.Hash of the key.
func (t *Table) Find(key []byte, hash uint64) (ID, bool) {
	mask := uint64(len(t.slots) - 1)
	for i := hash >> 32 & mask; t.slots[i] != 0; i = (i + 1) & mask {
		if slot := t.slots[i]; slot>>32 == hash>>32 && bytes.Equal(t.Key(ID(slot)-1), key) {
			return ID(slot) - 1, true
		}
	}
	return 0, false
}

// Warm brings into the cache the slots of keys that are about to be looked up. Its reads overlap, as those of Find cannot.
func (t *Table) Warm(hashes []uint64) {
	const cachedSlots = 1 << 15
	if len(t.slots) <= cachedSlots {
		return
	}
	slots, mask, sum := t.slots, uint64(len(t.slots)-1), uint64(0)
	for _, hash := range hashes {
		sum += slots[hash>>32&mask]
	}
	t.warmth = sum
}

// Insert adds a key that is not there, with words of zero, and touches it.
func (t *Table) Insert(key []byte, hash uint64, keyGroup uint8, value []byte) ID {
	if 2*t.Len() >= len(t.slots) {
		t.growSlots()
	}
	id := t.add(t.arena.add(key, value), len(key), len(value), keyGroup)
	t.entries[id].hash = uint32(hash >> 32)
	t.occupy(hash>>32<<32 | uint64(id+1))
	return id
}

// Append is Insert for a table whose entries are reached only by their IDs. It spares the hashing and the slots,
// so Find, Insert and Upsert must not follow it.
func (t *Table) Append(key []byte, keyGroup uint8, value []byte) ID {
	t.slots = nil
	return t.add(t.arena.add(key, value), len(key), len(value), keyGroup)
}

func (t *Table) add(at place, keyLen, valueLen int, keyGroup uint8) ID {
	var id ID
	if last := len(t.free) - 1; last >= 0 {
		id, t.free = t.free[last], t.free[:last]
	} else {
		id = ID(len(t.entries))
		t.entries = append(grow(t.entries, 1), entry{})
		t.Words = grow(t.Words, t.Stride)[:len(t.Words)+t.Stride]
	}
	clear(t.WordsOf(id))
	e := &t.entries[id]
	*e = entry{at: at, keyLen: uint32(keyLen), valueLen: uint32(valueLen), keyGroup: keyGroup, flags: live | e.flags&listed}
	t.Touch(id)
	return id
}

// Upsert finds or inserts a key, and touches it.
func (t *Table) Upsert(key []byte, keyGroup uint8) ID {
	hash := rowcode.Hash(key)
	id, found := t.Find(key, hash)
	if !found {
		return t.Insert(key, hash, keyGroup, nil)
	}
	t.Touch(id)
	return id
}

// SetValue replaces an entry's bytes, and touches it.
func (t *Table) SetValue(id ID, value []byte) {
	t.Touch(id)
	e := &t.entries[id]
	room := int(e.valueLen) + int(e.spare)
	if spare := room - len(value); spare >= 0 && spare <= min(len(value)/4, math.MaxUint16) {
		e.valueLen, e.spare = uint32(len(value)), uint16(spare)
		copy(t.Value(id), value)
		return
	}
	// A value that is replaced is mostly replaced by one of about its size, so a little room spares most moves.
	key, spare := t.Key(id), min(len(value)/32, math.MaxUint16)
	t.garbage += len(key) + room
	e.at, e.valueLen, e.spare = t.arena.addWithRoom(key, value, spare), uint32(len(value)), uint16(spare)
	t.collect()
}

// Fetch brings an entry's bytes into the cache. The reads of several calls in a row overlap.
func (t *Table) Fetch(id ID) {
	const cacheLine, most = 64, 1024
	e := &t.entries[id]
	data := t.arena.bytes(e.at, min(e.keyLen+e.valueLen, most))
	for at := len(data) - 1; at >= 0; at -= cacheLine {
		t.warmth += uint64(data[at])
	}
}

// Touch puts an entry in the next checkpoint.
func (t *Table) Touch(id ID) {
	if e := &t.entries[id]; t.tracked && e.flags&listed == 0 {
		e.flags |= listed
		t.touched = append(grow(t.touched, 1), id)
	}
}

// Delete removes an entry.
func (t *Table) Delete(id ID) {
	e := &t.entries[id]
	if t.slots != nil {
		t.vacate(uint64(e.hash)<<32 | uint64(id+1))
	}
	t.garbage += int(e.valueLen) + int(e.spare)
	if e.flags&saved != 0 {
		t.deleted = append(t.deleted, tombstone{e.at, e.keyLen, e.keyGroup})
	} else {
		t.garbage += int(e.keyLen)
	}
	e.flags &= listed
	t.free = append(t.free, id)
	t.collect()
}

// DeleteAll removes every entry and its time to live, and frees their memory. IDs start again from 0.
func (t *Table) DeleteAll() {
	old := *t
	t.reset()
	if t.expiry = old.expiry; t.expiry != nil {
		t.expiry.timers = Timers{}
	}
	bury := func(at place, keyLen uint32, keyGroup uint8) {
		t.deleted = append(grow(t.deleted, 1), tombstone{t.arena.add(old.arena.bytes(at, keyLen), nil), keyLen, keyGroup})
	}
	for _, gone := range old.deleted {
		bury(gone.at, gone.keyLen, gone.keyGroup)
	}
	for _, e := range old.entries {
		if e.flags&saved != 0 {
			bury(e.at, e.keyLen, e.keyGroup)
		}
	}
}

// Clear empties a table that is never saved, and keeps its memory.
func (t *Table) Clear() {
	clear(t.slots)
	t.Words, t.entries, t.free, t.garbage = t.Words[:0], t.entries[:0], t.free[:0], 0
	t.arena.reset()
}

// reset forgets the entries and their changes, and frees their memory.
func (t *Table) reset() {
	*t = Table{Stride: t.Stride, OperatorKey: t.OperatorKey, origin: t.origin, slots: make([]uint64, initialSlots)}
}

func (t *Table) occupy(slot uint64) {
	mask := uint64(len(t.slots) - 1)
	i := slot >> 32 & mask
	for t.slots[i] != 0 {
		i = (i + 1) & mask
	}
	t.slots[i] = slot
}

// vacate closes the gap by moving later slots back, so lookups never wade through deleted ones.
func (t *Table) vacate(slot uint64) {
	mask := uint64(len(t.slots) - 1)
	gap := slot >> 32 & mask
	for t.slots[gap] != slot {
		gap = (gap + 1) & mask
	}
	for i := (gap + 1) & mask; t.slots[i] != 0; i = (i + 1) & mask {
		if home := t.slots[i] >> 32 & mask; (i-home)&mask >= (i-gap)&mask {
			t.slots[gap], gap = t.slots[i], i
		}
	}
	t.slots[gap] = 0
}

func (t *Table) growSlots() {
	old := t.slots
	t.slots = make([]uint64, 2*len(old))
	for _, slot := range old {
		if slot != 0 {
			t.occupy(slot)
		}
	}
}

// collect copies the arena once the garbage outweighs the work of walking the table.
func (t *Table) collect() {
	if t.garbage < t.arena.size/2+len(t.entries)+1024 {
		return
	}
	var kept arena
	move := func(at *place, length uint32) { *at = kept.add(t.arena.bytes(*at, length), nil) }
	for id := range t.All() {
		e := &t.entries[id]
		move(&e.at, e.keyLen+e.valueLen+uint32(e.spare))
	}
	for i := range t.deleted {
		move(&t.deleted[i].at, t.deleted[i].keyLen)
	}
	t.arena, t.garbage = kept, 0
}
