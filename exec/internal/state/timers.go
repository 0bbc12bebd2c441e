package state

import (
	"math"
)

// Timers orders the entries of a table by a time that each has. It is not saved: an operator keeps the time
// in the entry, and sets the timers again after a restore. The zero value is ready to use.
type Timers struct {
	heap []timer
	// place holds each ID's position in heap plus one, or 0.
	place []int32
}

type timer struct {
	at int64
	id ID
}

// Len returns how many timers are set.
func (t *Timers) Len() int { return len(t.heap) }

// Next returns the earliest time, or math.MaxInt64 if no timer is set.
func (t *Timers) Next() int64 {
	if len(t.heap) == 0 {
		return math.MaxInt64
	}
	return t.heap[0].at
}

// Each tells wait of every timer, for entries of table. Each waits for its time and then lag.
func (t *Timers) Each(table *Table, clock Clock, lag int64, wait Wait) {
	for _, item := range t.heap {
		wait(table, item.id, clock, min(item.at, math.MaxInt64-lag)+lag)
	}
}

// Set gives an entry its timer, or moves it.
func (t *Timers) Set(id ID, at int64) {
	for len(t.place) <= int(id) {
		t.place = append(t.place, 0)
	}
	if t.place[id] == 0 {
		t.heap = append(t.heap, timer{})
		t.place[id] = int32(len(t.heap))
	}
	t.settle(int(t.place[id]-1), timer{at, id})
}

// Cancel removes an entry's timer, if it has one.
func (t *Timers) Cancel(id ID) {
	if int(id) >= len(t.place) || t.place[id] == 0 {
		return
	}
	gap, last := int(t.place[id]-1), t.heap[len(t.heap)-1]
	t.heap, t.place[id] = t.heap[:len(t.heap)-1], 0
	if last.id != id {
		t.settle(gap, last)
	}
}

// PopDue removes the earliest timer if it is at or before now, and returns its entry.
func (t *Timers) PopDue(now int64) (ID, bool) {
	if len(t.heap) == 0 || t.heap[0].at > now {
		return 0, false
	}
	id := t.heap[0].id
	t.Cancel(id)
	return id, true
}

// settle fills a gap in the heap, moving it up or down to where the timer belongs.
func (t *Timers) settle(gap int, moving timer) {
	for parent := (gap - 1) / 2; gap > 0 && t.heap[parent].at > moving.at; parent = (gap - 1) / 2 {
		t.put(gap, t.heap[parent])
		gap = parent
	}
	for child := 2*gap + 1; child < len(t.heap); child = 2*gap + 1 {
		if child+1 < len(t.heap) && t.heap[child+1].at < t.heap[child].at {
			child++
		}
		if t.heap[child].at >= moving.at {
			break
		}
		t.put(gap, t.heap[child])
		gap = child
	}
	t.put(gap, moving)
}

func (t *Timers) put(position int, item timer) {
	t.heap[position], t.place[item.id] = item, int32(position+1)
}

// An Expiry serves state_ttl. It keeps, in one word of each entry of a table, when the entry is to be forgotten.
// All methods of a nil Expiry do nothing, so an operator without the option pays only that word.
type Expiry struct {
	table  *Table
	word   int
	ttl    int64
	timers Timers
}

// NewExpiry returns nil if ttl is 0.
func NewExpiry(table *Table, word int, ttl int64) *Expiry {
	if ttl == 0 {
		return nil
	}
	table.expiry = &Expiry{table: table, word: word, ttl: ttl}
	return table.expiry
}

// Between is the time of a tick that is no barrier's, which an operator is given before it spills. Nothing expires at it,
// and a time to live that it starts is started again by the next real tick.
const Between = math.MinInt64

// Restored sets the timers of a table that has been loaded.
func (e *Expiry) Restored() {
	if e != nil {
		for id := range e.table.All() {
			e.timers.Set(id, int64(e.table.WordsOf(id)[e.word]))
		}
	}
}

// Changed starts an entry's time to live again.
func (e *Expiry) Changed(id ID, now int64) {
	if e == nil {
		return
	}
	if now != Between {
		now += e.ttl
	}
	e.table.WordsOf(id)[e.word] = uint64(now)
	e.table.Touch(id)
	e.timers.Set(id, now)
}

// Cancel must be called before an entry is deleted for any other reason than PopDue.
func (e *Expiry) Cancel(id ID) {
	if e != nil {
		e.timers.Cancel(id)
	}
}

// PopDue returns an entry whose time is up, for the caller to delete.
func (e *Expiry) PopDue(now int64) (ID, bool) {
	if e == nil || now == Between {
		return 0, false
	}
	for e.timers.Next() == Between {
		e.Changed(e.timers.heap[0].id, now)
	}
	return e.timers.PopDue(now)
}

// Next returns when the next entry's time is up, or math.MaxInt64.
func (e *Expiry) Next() int64 {
	if e == nil {
		return math.MaxInt64
	}
	return e.timers.Next()
}
