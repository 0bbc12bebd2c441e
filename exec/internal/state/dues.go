package state

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
)

// A Clock is a kind of time that a partition on disk can wait for.
type Clock uint8

// The clocks.
const (
	Watermark Clock = iota
	// Ticks is the time that barriers tell, which state_ttl goes by.
	Ticks
)

// dues holds, for each clock, when a partition must next be loaded though no row has come for it.
type dues [2]int64

// never is not a due. What waits for the end of time is due just before it.
const never = math.MaxInt64

var noDues = dues{never, never}

// shortDue makes never a varint of one byte.
func shortDue(at int64) uint64 { return uint64(at) ^ never }
func undue(n uint64) int64     { return int64(n ^ never) }

// A Wait is told of an entry that has something to do once a clock reaches a time.
type Wait func(t *Table, id ID, clock Clock, at int64)

type alarm struct {
	at        int64
	partition Partition
	clock     Clock
}

// sortAlarms lists, by partition, what the entries in the tables wait for.
func (h *Holding) sortAlarms(waits func(Wait)) (alarms []alarm) {
	wait := func(t *Table, id ID, clock Clock, at int64) {
		if clock == Ticks {
			at = max(at, h.shelf.ticked) // Due then need not wade through the deleted dues of earlier ticks.
		}
		alarms = append(alarms, alarm{min(at, never-1), h.partitionOf(t, t.Key(id)), clock})
	}
	if waits != nil {
		waits(wait)
	}
	for _, t := range h.tables {
		if t.expiry != nil {
			t.expiry.timers.Each(t, Ticks, 0, wait)
		}
	}
	slices.SortFunc(alarms, func(a, b alarm) int { return cmp.Compare(a.partition, b.partition) })
	return alarms
}

const dueKeyBytes = 10

func appendDue(dst []byte, clock Clock, at int64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, dueTag, byte(clock)), uint64(at)^1<<63)
}

func (s *shelf) moveDue(clock Clock, p Partition, from, to int64) {
	key := func(at int64) []byte {
		s.key = binary.BigEndian.AppendUint32(appendDue(s.key[:0], clock, at), uint32(p))
		return s.key
	}
	if from != to && from != never {
		s.delete(key(from))
	}
	if from != to && to != never {
		s.set(key(to), nil)
		s.next[clock] = min(s.next[clock], to)
	}
}

// Due lends visit, some at a time and in order, the partitions that are due by a time. It must evict what it loads.
func (h *Holding) Due(clock Clock, now int64, visit func([]Partition) error) error {
	s := h.shelf
	if s.next[clock] == never {
		return nil
	}
	if now >= s.next[clock] {
		from, to := appendDue(nil, clock, s.next[clock]), appendDue(nil, clock, min(now, never-1)+1)
		if err := h.eachInRange(from, to, dueKeyBytes, visit); err != nil {
			return err
		}
	}
	// Starting from the last known due passes each deleted one only once.
	from := appendDue(nil, clock, s.next[clock])
	s.next[clock] = never
	s.scan(from, appendDue(nil, clock, never), func(key, _ []byte) bool {
		s.next[clock] = int64(binary.BigEndian.Uint64(key[2:]) ^ 1<<63)
		return false
	})
	if clock == Ticks {
		s.ticked = now
	}
	return s.err()
}

// NextDue returns when a partition on disk is next due, or math.MaxInt64 for never. It is exact after Due.
func (h *Holding) NextDue(clock Clock) int64 { return h.shelf.next[clock] }
