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
// so that a row costs one lookup however many FILTERs there are.
//
// Under retraction a value has a word for each call, which counts its copies. Otherwise it needs only a bit
// for each, and a repeat stays out of checkpoints.
type distinctSet struct {
	*members
	column   int
	layout   types.Layout
	calls    []*call
	retracts bool

	key   []byte
	added []uint64
}

// callsPerSet is how many bits a word has.
const callsPerSet = 64

func (d *distinctSet) open(g *groups) {
	if d.added = make([]uint64, 1); d.retracts {
		d.added = make([]uint64, len(d.calls))
	}
	d.members = g.newMembers(len(d.added))
}

// A sifter stands before the accumulators of the DISTINCT calls on one column.
type sifter interface {
	sift(ids []state.ID, b *batch.Batch)
	// settle follows the last absorb of a batch.
	settle()
}

func (*distinctSet) settle() {}

// sifter may ask for a table, so it is called once all others have theirs and have the numbers that they were saved under.
func (d *distinctSet) sifter(g *groups) sifter {
	if !d.fitsBlocks() {
		g.carried = append(g.carried, carried{d.members, len(d.added), d.absorb})
		return d
	}
	integers := newDistinctIntegers(g, d)
	g.carried = append(g.carried, carried{&integers.sightings, 1, integers.absorb})
	return integers
}

// sift leaves each call a weight of +1 where a value enters its group, and -1 where its last copy leaves.
func (d *distinctSet) sift(ids []state.ID, b *batch.Batch) {
	arg := b.Cols[d.column:][:1]
	for row, id := range ids {
		wanting := uint64(0)
		for i, c := range d.calls {
			wanting |= uint64(oneIf(c.weights[row] != 0)) << i
		}
		if wanting == 0 {
			continue
		}
		if d.added[0] = wanting; d.retracts {
			for i, c := range d.calls {
				d.added[i] = uint64(c.weights[row])
			}
		}
		d.key = rowcode.AppendKey(d.key[:0], arg, row)
		entered, left := d.change(id, d.key, d.added)
		for i, c := range d.calls {
			c.weights[row] = int64(entered>>i&1 - left>>i&1)
		}
	}
}

// absorb adds a value that a partial phase saw. Only count is split, so no accumulator needs the value itself.
func (d *distinctSet) absorb(id state.ID, key []byte, added []uint64) {
	entered, left := d.change(id, key, added)
	results := d.owners.WordsOf(id)
	for i, c := range d.calls {
		results[c.offset] += entered>>i&1 - left>>i&1
	}
}

// change adds to a value's words, and returns a bit for each call that gains the value, and for each that loses it.
func (d *distinctSet) change(id state.ID, key []byte, added []uint64) (entered, left uint64) {
	item := d.upsert(id, key)
	words := d.words(item)
	if !d.retracts {
		if entered = added[0] &^ words[0]; entered != 0 {
			words[0] |= entered
			d.items.Touch(item)
		}
		return entered, 0
	}
	var before, after uint64
	for i, copies := range added {
		before |= uint64(oneIf(int64(words[i]) > 0)) << i
		words[i] += copies
		after |= uint64(oneIf(int64(words[i]) > 0)) << i
	}
	if slices.Max(words) == 0 {
		d.remove(id, item)
	} else {
		d.items.Touch(item)
	}
	return after &^ before, before &^ after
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
