package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/exec/rowcode"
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
		words[i] = unzigzag(r.uvarint())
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
