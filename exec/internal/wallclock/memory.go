package wallclock

import (
	"cmp"
	"encoding/binary"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// A memory keeps the values that were added to each copy of each row. A retraction takes back the newest copy.
type memory struct {
	// An entry of rows holds the values of a row's first copy. Those of the others are in repeats,
	// under the row followed by the copy's number.
	rows    *rowTable
	repeats *state.PagedTable
	expiry  *state.Expiry

	key, value []byte
	kept       []int32
	known      *batch.Batch
	values     *batch.Batch
}

// The words of memory.rows, after copiesWord.
const (
	expiryWord = iota + 1
	memoryStride
)

func newMemory(env operator.Env) *memory {
	columnTypes, inputs := env.Spec.Types(), len(env.Inputs[0])
	newTable := env.NewPagedTable
	if env.Spec.StateTTL != 0 { // The timers need every row at hand.
		newTable = func(stride int) *state.PagedTable { return state.Unpaged(env.NewTable(stride)) }
	}
	m := &memory{
		rows: newRowTable(env, newTable(memoryStride)), repeats: newTable(0),
		known: batch.New(columnTypes[:inputs]), values: batch.New(columnTypes[inputs:]),
	}
	m.expiry = state.NewExpiry(m.rows.Table, expiryWord, env.Spec.StateTTL)
	return m
}

// reconcile remembers the fresh values of the rows that are added, and recalls those of the rows that are retracted.
// It returns the changes with their values, less the retractions of rows that it has forgotten.
func (m *memory) reconcile(b *batch.Batch, fresh []*batch.Vector, now int64) (*batch.Batch, []*batch.Vector) {
	m.kept = m.kept[:0]
	m.values.Reset()
	for row := range b.Len {
		id, found := m.rows.find(b, row)
		switch {
		case b.Weight(row) > 0:
			m.value = rowcode.AppendExact(m.value[:0], fresh, row)
			rowcode.Decode(m.value, m.values.Cols)
			if !found {
				id = m.rows.insert(b, row, m.value)
			}
			m.push(id, now)
		case found:
			m.pop(id, now)
		default:
			continue
		}
		m.kept = append(m.kept, int32(row))
	}
	if len(m.kept) == b.Len {
		return b, m.values.Cols
	}
	m.known.Reset()
	m.known.AppendRows(b, m.kept)
	return m.known, m.values.Cols
}

func (m *memory) push(id state.ID, now int64) {
	m.expiry.Changed(id, now)
	if copies := m.rows.count(id, 1); copies > 1 {
		m.repeats.SetValue(m.repeat(id, copies), m.value)
	}
}

func (m *memory) pop(id state.ID, now int64) {
	left := m.rows.count(id, -1)
	if left == 0 {
		rowcode.Decode(m.rows.Value(id), m.values.Cols)
		m.expiry.Cancel(id)
		m.rows.Delete(id)
		return
	}
	newest := m.repeat(id, left+1)
	if value := m.repeats.Value(newest); len(value) > 0 { // Otherwise the disk has failed, and settle says so.
		rowcode.Decode(value, m.values.Cols)
	}
	m.repeats.Delete(newest)
	m.expiry.Changed(id, now)
}

// repeat finds or makes the entry of a row's second or later copy.
func (m *memory) repeat(id state.ID, number int64) state.ID {
	m.key = binary.AppendVarint(append(m.key[:0], m.rows.Key(id)...), number)
	hash := rowcode.Hash(m.key)
	if repeat, found := m.repeats.Find(m.key, hash); found {
		return repeat
	}
	return m.repeats.Insert(m.key, hash, m.rows.KeyGroup(id), nil)
}

// settle must follow reconcile, before its result is used.
func (m *memory) settle() error { return cmp.Or(m.rows.Settle(), m.repeats.Settle()) }

func (m *memory) expire(now int64) {
	for id, due := m.expiry.PopDue(now); due; id, due = m.expiry.PopDue(now) {
		for number := m.rows.count(id, 0); number > 1; number-- {
			m.repeats.Delete(m.repeat(id, number))
		}
		m.rows.Delete(id)
	}
}
