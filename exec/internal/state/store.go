package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A Store is the state of one subtask.
//
// A snapshot is a run of sections, applied in order, so two snapshots joined end to end are one. All numbers are varints.
//
//	section:   operator id, table number, key group, length of its records, records
//	put:       2 × key length, key, each word (signed), value length, value
//	tombstone: 2 × key length + 1, key
type Store struct {
	tables []namedTable
	// records counts those in the chain of snapshots that would restore the store.
	records int
}

type namedTable struct {
	operator, number int
	*Table
}

// Table adds a table. An operator makes its tables in a fixed order, which numbers them.
func (s *Store) Table(operator, stride int) *Table {
	named := namedTable{operator: operator, Table: NewTable(stride)}
	for _, other := range s.tables {
		if other.operator == operator {
			named.number++
		}
	}
	named.tracked = true
	s.tables = append(s.tables, named)
	return named.Table
}

// A Snapshot is what one checkpoint saves of a Store.
type Snapshot struct {
	Data []byte
	// Base reports that Data stands alone. Otherwise it follows the snapshots before it, and is empty if nothing changed.
	Base bool
}

// Snapshot returns what changed since the last one, or a base once the chain would be twice the size of one.
// So the cost of checkpoints follows the change, and that of a restore follows the size.
func (s *Store) Snapshot() Snapshot {
	entries, changes := 0, 0
	for _, t := range s.tables {
		entries += t.Len()
		changes += len(t.touched) + len(t.deleted)
	}
	if changes == 0 {
		return Snapshot{}
	}
	snapshot := Snapshot{Base: s.records+changes > 2*entries}
	if s.records += changes; snapshot.Base {
		s.records = entries
	}
	for _, t := range s.tables {
		snapshot.Data = t.appendSections(snapshot.Data, snapshot.Base)
	}
	return snapshot
}

func (t namedTable) appendSections(dst []byte, base bool) []byte {
	var sections [jobgraph.KeyGroups][]byte
	put := func(id ID) {
		e := &t.entries[id]
		e.flags |= saved
		sections[e.keyGroup] = t.appendPut(sections[e.keyGroup], id)
	}
	for _, gone := range t.deleted {
		if !base {
			section := binary.AppendUvarint(sections[gone.keyGroup], 2*uint64(gone.keyLen)+1)
			sections[gone.keyGroup] = append(section, t.arena[gone.at:][:gone.keyLen]...)
		}
		t.garbage += int(gone.keyLen)
	}
	for _, id := range t.touched {
		if t.entries[id].flags &^= listed; !base && t.entries[id].flags&live != 0 {
			put(id)
		}
	}
	if base {
		for id := range t.All() {
			put(id)
		}
	}
	t.touched, t.deleted = t.touched[:0], t.deleted[:0]
	t.collect()

	for keyGroup, records := range sections {
		if len(records) > 0 {
			dst = grow(dst, len(records)+4*binary.MaxVarintLen64)
			for _, n := range [...]int{t.operator, t.number, keyGroup, len(records)} {
				dst = binary.AppendUvarint(dst, uint64(n))
			}
			dst = append(dst, records...)
		}
	}
	return dst
}

func (t *Table) appendPut(dst []byte, id ID) []byte {
	key, value := t.Key(id), t.Value(id)
	dst = grow(dst, len(key)+len(value)+(t.Stride+2)*binary.MaxVarintLen64)
	dst = append(binary.AppendUvarint(dst, 2*uint64(len(key))), key...)
	for _, word := range t.WordsOf(id) {
		dst = binary.AppendVarint(dst, int64(word))
	}
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

var errMalformed = errors.New("saved state does not fit the job's operators")

// Restore applies a snapshot to a store whose tables are all made, and that has had no other changes.
func (s *Store) Restore(data []byte) error {
	for r := (reader{rest: data}); len(r.rest) > 0; {
		operator, number, keyGroup := int(r.uvarint()), int(r.uvarint()), uint8(r.uvarint())
		records := reader{rest: r.bytes(r.uvarint())}
		i := slices.IndexFunc(s.tables, func(t namedTable) bool { return t.operator == operator && t.number == number })
		if r.overrun || i < 0 {
			return fmt.Errorf("%w: operator %d, table %d", errMalformed, operator, number)
		}
		for ; len(records.rest) > 0; s.records++ {
			s.tables[i].apply(&records, keyGroup)
		}
		if records.overrun {
			return fmt.Errorf("%w: a record of operator %d is cut short", errMalformed, operator)
		}
	}
	return nil
}

// apply replays one record, without counting it as a change.
func (t *Table) apply(r *reader, keyGroup uint8) {
	t.tracked = false
	defer func() { t.tracked = true }()

	header := r.uvarint()
	key := r.bytes(header / 2)
	if header%2 == 1 {
		if id, found := t.Find(key, rowcode.Hash(key)); found {
			t.entries[id].flags &^= saved
			t.Delete(id)
		}
		return
	}
	id := t.Upsert(key, keyGroup)
	t.entries[id].flags |= saved
	words := t.WordsOf(id)
	for i := range words {
		zigzag := r.uvarint()
		words[i] = zigzag>>1 ^ -(zigzag & 1)
	}
	t.SetValue(id, r.bytes(r.uvarint()))
}

type reader struct {
	rest    []byte
	overrun bool
}

func (r *reader) uvarint() uint64 {
	value, length := binary.Uvarint(r.rest)
	if length <= 0 {
		r.rest, r.overrun = nil, true
		return 0
	}
	r.rest = r.rest[length:]
	return value
}

func (r *reader) bytes(length uint64) []byte {
	if length > uint64(len(r.rest)) {
		r.rest, r.overrun = nil, true
		return nil
	}
	taken := r.rest[:length]
	r.rest = r.rest[length:]
	return taken
}
