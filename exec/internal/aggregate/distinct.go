package aggregate

import (
	"bytes"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A distinctSet holds each group's values of one column, for all the DISTINCT calls on that column,
// so that a row costs one lookup however many FILTERs there are. A value has a word for each call, which counts its copies.
type distinctSet struct {
	*members
	column int
	calls  []*call
	// retracts is unset if only the first copy matters. The others then stay out of checkpoints.
	retracts bool
	key      []byte
}

// sift leaves each call a weight of +1 where a value enters its group, and -1 where its last copy leaves.
func (d *distinctSet) sift(ids []state.ID, b *batch.Batch) {
	arg := b.Cols[d.column:][:1]
	for row, id := range ids {
		wanted := int64(0)
		for _, c := range d.calls {
			wanted |= c.weights[row]
		}
		if wanted == 0 {
			continue
		}
		d.key = rowcode.AppendKey(d.key[:0], arg, row)
		item := d.upsert(id, d.key)
		copies, crossed := d.words(item), int64(0)
		for i, c := range d.calls {
			c.weights[row] = countCopies(&copies[i], c.weights[row])
			crossed |= c.weights[row]
		}
		d.settle(id, item, crossed != 0)
	}
}

// countCopies returns +1 if the count leaves zero, and -1 if it gets there.
func countCopies(copies *uint64, weight int64) int64 {
	before := int64(*copies)
	*copies = uint64(before + weight)
	return oneIf(before+weight > 0) - oneIf(before > 0)
}

func (d *distinctSet) settle(id, item state.ID, crossed bool) {
	switch {
	case d.retracts && slices.Max(d.words(item)) == 0:
		d.remove(id, item)
	case d.retracts || crossed:
		d.items.Touch(item)
	}
}

// absorb adds a value that a partial phase saw. Only count is split, so no accumulator needs the value itself.
func (d *distinctSet) absorb(id state.ID, key []byte, added []uint64) {
	item := d.upsert(id, key)
	copies, results, crossed := d.words(item), d.owners.WordsOf(id), int64(0)
	for i, c := range d.calls {
		change := countCopies(&copies[i], int64(added[i]))
		results[c.offset] += uint64(change)
		crossed |= change
	}
	d.settle(id, item, crossed != 0)
}

// formAffectsSum reports whether equal values of type t can add up to sums that print differently.
func formAffectsSum(t types.Type) bool {
	return t.Kind == types.Interval || t.Kind == types.Numeric && !t.Limited
}

// leastForms is DISTINCT where it matters which of 1.5 and 1.50 is counted. It is always the least form present.
type leastForms struct {
	accumulator
	values sortedValues

	before, after []byte
	changes       input
}

func newLeastForms(spec scalar.Aggregate, arg types.Type) (accumulator, error) {
	inner, err := newArithmetic(spec.Func, arg, true)
	return &leastForms{accumulator: inner, values: newSortedValues(spec.Args, arg), changes: input{arg: batch.NewVector(arg)}}, err
}

func (l *leastForms) open(g *groups) { l.values.open(g) }

func (l *leastForms) add(in input) {
	changes := &l.changes
	changes.arg.Reset()
	changes.table, changes.offset, changes.ids, changes.weights = in.table, in.offset, changes.ids[:0], changes.weights[:0]
	for row, weight := range in.weights {
		if weight == 0 {
			continue
		}
		id := in.ids[row]
		l.values.encode(in, row, nil)
		l.before = l.appendLeast(l.before[:0], id)
		l.values.put(id, weight)
		if l.after = l.appendLeast(l.after[:0], id); !bytes.Equal(l.before, l.after) {
			l.change(id, l.before, -1)
			l.change(id, l.after, 1)
		}
	}
	l.accumulator.add(*changes)
}

// appendLeast appends the least form that the group has of the value last encoded, if it has any.
func (l *leastForms) appendLeast(dst []byte, id state.ID) []byte {
	wanted := l.values.key[:l.values.exactAt]
	if item, found := l.values.bag.Seek(id, wanted); found && bytes.Equal(l.values.identity(item), wanted) {
		return append(dst, l.values.exact(item)...)
	}
	return dst
}

func (l *leastForms) change(id state.ID, exact []byte, weight int64) {
	if len(exact) > 0 {
		rowcode.Decode(exact, []*batch.Vector{l.changes.arg})
		l.changes.ids, l.changes.weights = append(l.changes.ids, id), append(l.changes.weights, weight)
	}
}
