package state

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/millrace-sql/millrace/exec/rowcode"
)

// A Store is the state of one subtask. The zero value has no budget.
//
// A snapshot is a run of sections, applied in order, so two snapshots joined end to end are one. All numbers are varints.
//
//	section:   operator id, table number, key group, length of its records, records
//	put:       2 × key length, key, each word (signed), value length, value
//	tombstone: 2 × key length + 1, key
type Store struct {
	// Wants, if set, makes Restore take only some key groups, and only of the tables that there are.
	Wants func(keyGroup uint8) bool

	// tables holds those that are saved.
	tables []*Table
	paged  []*PagedTable
	// records counts those in the chain of snapshots that would restore the store.
	records int

	holdings []*Holding
	ctx      context.Context
	budget   *Budget
	host     Host
	borrowed atomic.Int64
}

// A Host is the subtask of a store that has a budget.
type Host struct {
	// Wake asks for every holding to be charged again. Any goroutine may call it, and it must not block.
	Wake   func()
	Logger *slog.Logger
}

// Limit charges an empty store to a budget, which may be nil, until Close. Work on disk stops when ctx ends.
func (s *Store) Limit(ctx context.Context, budget *Budget, host Host) {
	s.ctx, s.budget, s.host = ctx, budget, host
}

// Limited reports whether there is a store and it has a budget.
func (s *Store) Limited() bool { return s != nil && s.budget != nil }

// Close gives the store's memory back to the budget, and deletes what it has spilled.
func (s *Store) Close() (err error) {
	if s.budget == nil {
		return nil
	}
	for _, h := range s.holdings {
		err = errors.Join(err, h.closeShelf())
		s.budget.close(&h.account)
	}
	s.Repay(int(s.borrowed.Load()))
	return err
}

// Borrow reports whether the budget has bytes to spare for a while, and if so takes them until Repay or Close.
// Unlike state, they never make anything spill.
func (s *Store) Borrow(bytes int) bool {
	b := s.budget
	if b == nil {
		return true
	}
	if b.movable.Load()+b.fixed.Load()+b.lent.Load()+int64(bytes) > b.limit || b.spillers.Load() > 0 {
		return false
	}
	s.Repay(-bytes)
	return true
}

// Repay gives back what was borrowed. Any goroutine may call it.
func (s *Store) Repay(bytes int) {
	if s.budget != nil {
		s.borrowed.Add(-int64(bytes))
		s.budget.lent.Add(-int64(bytes))
	}
}

// Holding returns that of an operator.
func (s *Store) Holding(operator int) *Holding {
	if i := slices.IndexFunc(s.holdings, func(h *Holding) bool { return h.operator == operator }); i >= 0 {
		return s.holdings[i]
	}
	return s.addHolding(operator, fmt.Sprint("operator ", operator))
}

func (s *Store) addHolding(operator int, name string) *Holding {
	h := &Holding{Name: name, store: s, operator: operator}
	if h.account.wake = s.host.Wake; s.budget != nil {
		s.budget.open(&h.account)
	}
	s.holdings = append(s.holdings, h)
	return h
}

// Table adds a table. An operator makes its tables in a fixed order, which numbers them.
func (s *Store) Table(operator, stride int) *Table { return s.Holding(operator).table(stride, true) }

// UnsavedTable adds a table that is charged but never saved.
func (s *Store) UnsavedTable(operator, stride int) *Table {
	return s.Holding(operator).table(stride, false)
}

func (s *Store) track(h *Holding, t *Table) {
	t.origin = origin{holding: h, operator: h.operator, tracked: true}
	for _, other := range s.tables {
		if other.operator == h.operator {
			t.number++
		}
	}
	s.tables = append(s.tables, t)
}

var errMalformed = errors.New("saved state does not fit the job's operators")

// Restore applies a snapshot to a store whose tables are all made, and that has had no other changes.
// What passes the budget spills.
func (s *Store) Restore(data []byte) error {
	for r := (reader{rest: data}); len(r.rest) > 0; {
		operator, number, keyGroup := int(r.uvarint()), int(r.uvarint()), uint8(r.uvarint())
		records := reader{rest: r.bytes(r.uvarint())}
		i := slices.IndexFunc(s.tables, func(t *Table) bool { return t.operator == operator && t.number == number })
		if !r.overrun && s.Wants != nil && (i < 0 || !s.Wants(keyGroup)) {
			continue
		}
		if r.overrun || i < 0 {
			return fmt.Errorf("%w: operator %d, table %d", errMalformed, operator, number)
		}
		for t := s.tables[i]; len(records.rest) > 0; s.records++ {
			if t.holding.shelf == nil {
				t.apply(&records, keyGroup)
			} else {
				t.holding.applyLoose(t, &records, keyGroup)
			}
		}
		if records.overrun {
			return fmt.Errorf("%w: a record of operator %d is cut short", errMalformed, operator)
		}
		if err := s.chargeRestored(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) chargeRestored() error {
	for _, h := range s.holdings {
		err := h.Charge(0)
		if err == nil && h.Pressed() {
			err = h.loosen()
		}
		if err != nil {
			return err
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
