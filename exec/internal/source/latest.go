package source

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// changesKeyGroup has all splits and rows of an external table that changes, since any split may change any key.
const changesKeyGroup = 0

// latest remembers the present rows of an external table that changes. An upsert names no old row and a delete only
// a key, but operators need whole rows to retract. It also makes a change that is sent twice harmless.
type latest struct {
	// source is what to ask of the connector: the columns to emit, then the rest of the key.
	source *jobgraph.Source
	width  int
	// key holds positions in source.Columns. Without one, a whole row is its own key and is counted.
	key []int
	// rows maps a key to its row's count and exact form.
	rows *state.PagedTable

	keys    rowcode.Keys
	encoded []byte
	changes *batch.Batch
}

func newLatest(env operator.Env) *latest {
	source := *env.Spec.Source
	l := &latest{source: &source, width: len(source.Columns), rows: env.NewPagedTable(1), changes: batch.New(env.Spec.Types())}
	source.Columns = slices.Clone(source.Columns)
	for _, position := range source.Table.Key {
		if !slices.Contains(source.Columns, position) {
			source.Columns = append(source.Columns, position)
		}
		l.key = append(l.key, slices.Index(source.Columns, position))
	}
	return l
}

// apply takes what a reader returned, and returns the changes that it makes.
func (l *latest) apply(b *batch.Batch) (*batch.Batch, error) {
	l.changes.Reset()
	l.changes.Source, l.changes.Split = b.Source, b.Split
	l.keys.Encode(b, l.key)
	for row := range b.Len {
		l.encoded = rowcode.AppendExact(l.encoded[:0], b.Cols[:l.width], row)
		if len(l.key) > 0 {
			l.replace(b, row)
		} else {
			l.count(b, row)
		}
	}
	return l.changes, l.rows.Settle()
}

func (l *latest) replace(b *batch.Batch, row int) {
	key := l.keys.At(row)
	id, found := l.rows.Find(key, rowcode.Hash(key))
	if found {
		l.change(l.rows.Value(id), -1, b, row)
	}
	switch {
	case b.Weight(row) > 0:
		id = l.rows.Upsert(key, changesKeyGroup)
		l.rows.SetValue(id, l.encoded)
		l.rows.WordsOf(id)[0] = 1
		l.change(l.encoded, 1, b, row)
	case found:
		l.rows.Delete(id)
	}
}

// count drops the retraction of a row that it has not seen, which was written before the reading began.
func (l *latest) count(b *batch.Batch, row int) {
	key, weight := l.encoded, b.Weight(row)
	if _, found := l.rows.Find(key, rowcode.Hash(key)); !found && weight < 0 {
		return
	}
	id := l.rows.Upsert(key, changesKeyGroup)
	count := &l.rows.WordsOf(id)[0]
	if *count += uint64(weight); *count == 0 {
		l.rows.Delete(id)
	}
	l.change(l.encoded, weight, b, row)
}

func (l *latest) change(encoded []byte, weight int64, cause *batch.Batch, row int) {
	rowcode.Decode(encoded, l.changes.Cols)
	l.changes.Len++
	l.changes.Weights = append(l.changes.Weights, weight)
	if len(cause.Positions) > 0 {
		l.changes.Positions = append(l.changes.Positions, cause.Positions[row])
	}
}

func (l *latest) absorb(b *batch.Batch) error {
	_, err := l.apply(b)
	return err
}

// emitAll emits the present rows, with no weights.
func (l *latest) emitAll(env operator.Env) error {
	out := batch.New(env.Spec.Types())
	for id := range l.rows.All() {
		encoded := l.rows.Value(id)
		if len(l.key) == 0 {
			encoded = l.rows.Key(id)
		}
		for range l.rows.WordsOf(id)[0] {
			rowcode.Decode(encoded, out.Cols)
			if out.Len++; out.Full(env.BatchRows) {
				if err := env.Emit(out); err != nil {
					return err
				}
				out.Reset()
			}
		}
	}
	return env.Emit(out)
}
