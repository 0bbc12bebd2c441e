package partition

import (
	"bytes"
	"iter"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A partition's words.
const (
	// endWord is when the partition closes or expires. None does both.
	endWord = iota
	// Stride is the least stride of a table of partitions. Any further words are the caller's.
	Stride
)

// A Set finds each row's partition, and knows when the watermark or state_ttl ends one.
type Set struct {
	Table *state.Table

	spec   *jobgraph.Arrangement
	keys   rowcode.Keys
	ids    []state.ID
	closes state.Timers
	expiry *state.Expiry
	// renewed holds the partitions whose time to live starts again at the next tick.
	renewed Marks
}

// NewSet returns the partitions of an operator, kept in table.
func NewSet(env operator.Env, spec *jobgraph.Arrangement, table *state.Table) *Set {
	return &Set{Table: table, spec: spec, expiry: state.NewExpiry(table, endWord, env.Spec.StateTTL)}
}

// Restored sets the timers of a table that has been loaded.
func (s *Set) Restored() {
	if s.expiry.Restored(); s.spec.Closing != nil {
		for id := range s.Table.All() {
			s.closes.Set(id, int64(s.Table.WordsOf(id)[endWord]))
		}
	}
}

// Assign returns the partition of each row, adding those that are missing. The next call reuses the slice.
func (s *Set) Assign(b *batch.Batch) []state.ID {
	s.keys.Encode(b, s.spec.Partition)
	s.Table.Warm(s.keys.Hashes)
	s.ids = s.ids[:0]
	for row, hash := range s.keys.Hashes {
		id, found := s.Table.Find(s.keys.At(row), hash)
		if !found {
			id = s.Table.Insert(s.keys.At(row), hash, state.KeyGroupOf(hash), nil)
			if closing := s.spec.Closing; closing != nil {
				closesAt := b.Cols[s.spec.Partition[closing.Key]].Ints[row] + closing.After
				s.Table.WordsOf(id)[endWord] = uint64(closesAt)
				s.closes.Set(id, closesAt)
			}
		}
		s.Renew(id)
		s.ids = append(s.ids, id)
	}
	return s.ids
}

// Renew starts a partition's time to live again.
func (s *Set) Renew(id state.ID) {
	if s.expiry != nil {
		s.renewed.Mark(id)
	}
}

// Delete removes a partition.
func (s *Set) Delete(id state.ID) {
	s.closes.Cancel(id)
	s.expiry.Cancel(id)
	s.renewed.Unmark(id)
	s.Table.Delete(id)
}

// DeleteAll removes every partition.
func (s *Set) DeleteAll() {
	s.closes, s.renewed = state.Timers{}, Marks{}
	s.Table.DeleteAll()
}

// EndsAny reports whether the watermark closes a window, or ends the input.
func (s *Set) EndsAny(watermark int64) bool { return s.closes.Next() <= watermark }

// Closed yields the partitions that the watermark ends, for the caller to delete. Those with no window end
// only if they wait for the end of the input. They come in the order of their keys, as PostgreSQL's do.
func (s *Set) Closed(watermark int64) iter.Seq[state.ID] {
	if s.spec.Closing != nil || !s.spec.Once || watermark != batch.EndOfTime {
		return popAll(s.closes.PopDue, watermark)
	}
	byKey := func(a, b state.ID) int { return bytes.Compare(s.Table.Key(a), s.Table.Key(b)) }
	return slices.Values(slices.SortedFunc(s.Table.All(), byKey))
}

// Held serves operator.Holder for the partitions that wait for their window to close.
func (s *Set) Held() (groups, nextClose int64) {
	if !s.spec.Once {
		return 0, 0
	}
	return int64(s.closes.Len()), s.closes.Next()
}

// Expired yields the partitions whose time to live is up, for the caller to delete or to Renew later.
func (s *Set) Expired(now int64) iter.Seq[state.ID] {
	for id := range s.renewed.Drain() {
		s.expiry.Changed(id, now)
	}
	return popAll(s.expiry.PopDue, now)
}

// NextTick serves operator.Ticker.
func (s *Set) NextTick() int64 { return s.expiry.Next() }

// KeyColumns serves operator.Spiller.
func (s *Set) KeyColumns(int) []int { return s.spec.Partition }

// Waits serves operator.Spiller.
func (s *Set) Waits(wait state.Wait) { s.closes.Each(s.Table, state.Watermark, 0, wait) }

func popAll(pop func(int64) (state.ID, bool), at int64) iter.Seq[state.ID] {
	return func(yield func(state.ID) bool) {
		for id, due := pop(at); due && yield(id); {
			id, due = pop(at)
		}
	}
}

// Marks is a set of IDs that remembers their order. The zero value is empty.
type Marks struct {
	ids    []state.ID
	marked []bool
}

// Mark adds an ID, and reports whether it was missing.
func (m *Marks) Mark(id state.ID) bool {
	marked := Slot(&m.marked, id)
	if *marked {
		return false
	}
	*marked, m.ids = true, append(m.ids, id)
	return true
}

// Unmark removes an ID.
func (m *Marks) Unmark(id state.ID) {
	if int(id) < len(m.marked) {
		m.marked[id] = false
	}
}

// Clear removes all IDs.
func (m *Marks) Clear() {
	for _, id := range m.ids {
		m.marked[id] = false
	}
	m.ids = m.ids[:0]
}

// Drain removes and yields each ID.
func (m *Marks) Drain() iter.Seq[state.ID] {
	return func(yield func(state.ID) bool) {
		for _, id := range m.ids {
			if m.marked[id] {
				if m.marked[id] = false; !yield(id) {
					return
				}
			}
		}
		m.ids = m.ids[:0]
	}
}

// Slot returns an ID's element of a slice, which it first extends with zeros if need be.
func Slot[T any](s *[]T, id state.ID) *T {
	if int(id) >= len(*s) {
		*s = state.Reach(*s, id)
	}
	return &(*s)[id]
}
