package join

import (
	"encoding/binary"
	"iter"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// A store holds rows of both sides in groups that share a key. Only the rows need saving: the groups,
// and the lists that link a group's rows, are rebuilt from them.
type store struct {
	keys   *state.Table
	groups []group
	tables [2]rowTable
	// entry and value are scratch space.
	entry, value []byte
}

// A group has a list of rows for each side.
type group [2]rowList

type rowList struct {
	first, last link
	// total is the sum of the rows' counts.
	total int64
}

// A link is an ID plus one, so that zero means none.
type link uint32

func (l link) id() state.ID { return state.ID(l - 1) }

// A rowTable holds the rows of one side. An entry's key is the length of its group's key, that key, and then:
//
//   - if counted, the row, so that a retraction finds it in one lookup and duplicates share an entry;
//   - otherwise a serial number, with the row as the value, so that the row is never hashed or compared.
type rowTable struct {
	*state.Table
	counted bool
	serial  uint64
	nodes   []node
}

type node struct {
	previous, next link
	group          state.ID
}

// A row's words. An operator's table has as many of the first as it uses.
const (
	countWord = iota
	// matchesWord is how many rows of the other side match. If those are never retracted, it only tells none from some.
	matchesWord
	timeWord
	timedStride
)

func newStore(env operator.Env, keys *state.Table, stride int, counted [2]bool) *store {
	s := &store{keys: keys}
	for side := range s.tables {
		s.tables[side] = rowTable{Table: env.NewTable(stride), counted: counted[side]}
		s.tables[side].OperatorKey = groupKeyOf
	}
	return s
}

// reindex rebuilds the groups after a restore.
func (s *store) reindex() {
	for side := range s.tables {
		t := &s.tables[side]
		for id := range t.All() {
			key, _ := splitEntry(t.Key(id))
			if !t.counted {
				t.serial = max(t.serial, t.serialOf(id))
			}
			g := s.open(key, rowcode.Hash(key), t.KeyGroup(id)).id()
			s.link(side, g, id)
			s.groups[g][side].total += t.count(id)
		}
	}
}

func splitEntry(entry []byte) (key, rest []byte) {
	length, width := binary.Uvarint(entry)
	return entry[width:][:length], entry[width:][length:]
}

func groupKeyOf(entry []byte) []byte {
	key, _ := splitEntry(entry)
	return key
}

// find returns the group of a key, if there is one.
func (s *store) find(key []byte, hash uint64) link {
	if g, found := s.keys.Find(key, hash); found {
		return link(g + 1)
	}
	return 0
}

// open finds or adds the group of a key.
func (s *store) open(key []byte, hash uint64, keyGroup uint8) link {
	g, found := s.keys.Find(key, hash)
	if !found {
		g = s.keys.Insert(key, hash, keyGroup, nil)
	}
	s.groups = state.Reach(s.groups, g)
	return link(g + 1)
}

// openApart finds or adds a group for the rows of one side that can match nothing. The other side never finds it.
func (s *store) openApart(side int, key []byte, keyGroup uint8) state.ID {
	s.entry = append(append(s.entry[:0], key...), byte(side))
	return s.open(s.entry, rowcode.Hash(s.entry), keyGroup).id()
}

// change adds a row of b to a group, or retracts it. It returns the row's entry, and the weight that it applied,
// which falls short for a retraction of more than is stored.
func (s *store) change(side int, g state.ID, b *batch.Batch, row int) (state.ID, int64) {
	t, weight := &s.tables[side], b.Weight(row)
	if !t.counted {
		s.value = rowcode.AppendExact(s.value[:0], b.Cols, row)
		return s.append(side, g, s.value, weight), weight
	}
	s.entry = rowcode.AppendExact(s.startEntry(g), b.Cols, row)
	hash := rowcode.Hash(s.entry)
	id, found := t.Find(s.entry, hash)
	if !found {
		if weight <= 0 {
			return 0, 0
		}
		id = t.Insert(s.entry, hash, s.keys.KeyGroup(g), nil)
		s.link(side, g, id)
	}
	weight = max(weight, -t.count(id))
	s.recount(side, id, weight)
	return id, weight
}

// append adds an encoded row to the end of a list that is not counted.
func (s *store) append(side int, g state.ID, row []byte, count int64) state.ID {
	t := &s.tables[side]
	t.serial++
	s.entry = binary.AppendUvarint(s.startEntry(g), t.serial)
	id := t.Append(s.entry, s.keys.KeyGroup(g), row)
	s.link(side, g, id)
	t.WordsOf(id)[countWord] = uint64(count)
	s.groups[g][side].total += count
	return id
}

func (s *store) startEntry(g state.ID) []byte {
	key := s.keys.Key(g)
	return append(binary.AppendUvarint(s.entry[:0], uint64(len(key))), key...)
}

// recount changes a row's count, and removes the row at zero.
func (s *store) recount(side int, id state.ID, weight int64) {
	t := &s.tables[side]
	if t.count(id)+weight == 0 {
		s.remove(side, id)
		return
	}
	t.WordsOf(id)[countWord] += uint64(weight)
	t.Touch(id)
	s.groups[t.nodes[id].group][side].total += weight
}

func (s *store) link(side int, g, id state.ID) {
	t, list := &s.tables[side], &s.groups[g][side]
	t.nodes = state.Reach(t.nodes, id)
	t.nodes[id] = node{previous: list.last, group: g}
	if list.last == 0 {
		list.first = link(id + 1)
	} else {
		t.nodes[list.last.id()].next = link(id + 1)
	}
	list.last = link(id + 1)
}

// remove takes a row out whatever its count, and returns its group, which stays even if it is empty.
func (s *store) remove(side int, id state.ID) state.ID {
	t := &s.tables[side]
	n := t.nodes[id]
	list := &s.groups[n.group][side]
	if n.previous == 0 {
		list.first = n.next
	} else {
		t.nodes[n.previous.id()].next = n.next
	}
	if n.next == 0 {
		list.last = n.previous
	} else {
		t.nodes[n.next.id()].previous = n.previous
	}
	list.total -= t.count(id)
	t.Delete(id)
	return n.group
}

// discard removes a row, and its group if that leaves it empty.
func (s *store) discard(side int, id state.ID) {
	if g := s.remove(side, id); s.isEmpty(g) {
		s.drop(g)
	}
}

// members yields one side's rows of a group. The caller may remove the one it is given.
func (s *store) members(side int, g state.ID) iter.Seq[state.ID] {
	return func(yield func(state.ID) bool) {
		for at := s.groups[g][side].first; at != 0; {
			id := at.id()
			if at = s.tables[side].nodes[id].next; !yield(id) {
				return
			}
		}
	}
}

func (s *store) isEmpty(g state.ID) bool { return s.groups[g] == group{} }

// drop removes a group and its rows.
func (s *store) drop(g state.ID) {
	for side := range s.tables {
		for id := range s.members(side, g) {
			s.tables[side].Delete(id)
		}
	}
	s.groups[g] = group{}
	s.keys.Delete(g)
}

// waitPast names the rows that have timers, each of which waits for the watermark to be strictly past its time.
func (s *store) waitPast(timers *[2]state.Timers, wait state.Wait) {
	for side := range timers {
		timers[side].Each(s.tables[side].Table, state.Watermark, 1, wait)
	}
}

// row returns a row's exact form. The bytes stay as they are even once the row is removed.
func (t *rowTable) row(id state.ID) []byte {
	if !t.counted {
		return t.Value(id)
	}
	_, row := splitEntry(t.Key(id))
	return row
}

// serialOf tells which of two rows that are not counted came first.
func (t *rowTable) serialOf(id state.ID) uint64 {
	_, rest := splitEntry(t.Key(id))
	serial, _ := binary.Uvarint(rest)
	return serial
}

func (t *rowTable) count(id state.ID) int64 { return t.word(id, countWord) }

func (t *rowTable) word(id state.ID, word int) int64 { return int64(t.Words[int(id)*t.Stride+word]) }

// setWord is for a row that has been touched.
func (t *rowTable) setWord(id state.ID, word int, value int64) {
	t.Words[int(id)*t.Stride+word] = uint64(value)
}
