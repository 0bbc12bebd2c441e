// Package aggregate groups rows and keeps their aggregates right under inserts and retractions.
//
// A group is an entry of a state table. Its first word counts its rows, and each call's accumulator
// has the next few. Calls that need the values themselves keep them in further tables.
// Sums are exact, so no result depends on the order of rows or on how work was split.
package aggregate

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// New returns the operator for a jobgraph.Aggregate.
func New(env operator.Env) (operator.Operator, error) {
	spec, newTable := env.Spec.Aggregate, env.NewTable
	if spec.Phase == jobgraph.Partial {
		newTable = state.NewTable
	}
	expiryWords := int(oneIf(env.Spec.StateTTL != 0))
	g, err := newGroups(spec, setting{retracts: spec.Retracts, inOrder: env.AdHoc, now: env.Now}, newTable, expiryWords)
	if err != nil {
		return nil, err
	}
	for _, column := range env.Spec.Columns[:len(spec.Keys)] {
		g.exactKeys = g.exactKeys && rowcode.KeyIsExact(column.Type)
	}
	if spec.Phase == jobgraph.Partial {
		return newPartial(env, g), nil
	}
	return newResults(env, g), nil
}

const rowsWord = 0

// groups is the part that all phases share: finding each row's group and adding the row to it.
type groups struct {
	spec     *jobgraph.Aggregate
	newTable func(stride int) *state.Table
	table    *state.Table
	calls    []*call
	// words counts those of a group that its rows and the calls take.
	words   int
	sets    []*distinctSet
	sifters []sifter
	// annexes hold what groups keep beside their words. A partial phase sends on those that are carried.
	annexes []annex
	carried []carried
	// exactKeys reports that a key can be decoded. Otherwise a group's value holds the first form of it seen.
	exactKeys bool

	// The rest describes the batch at hand, and is reused.
	keys    rowcode.Keys
	keyCols []*batch.Vector
	exact   []byte
	ids     []state.ID
	created []int32 // the rows that made a group
	ones    []int64
	packed  []uint64
}

// An annex keeps items for each group, in a table of its own.
type annex interface {
	Reindex()
	Empty(owner state.ID)
}

func newGroups(spec *jobgraph.Aggregate, s setting, newTable func(stride int) *state.Table, spareWords int) (*groups, error) {
	g := &groups{spec: spec, newTable: newTable, words: rowsWord + 1, exactKeys: true}
	for i, aggregate := range spec.Calls {
		c, err := newCall(aggregate, spec.ArgTypes[i], s)
		if err != nil {
			return nil, err
		}
		c.offset, c.words = g.words, c.accumulator.size()
		g.calls, g.words = append(g.calls, c), g.words+c.words
	}
	g.table = newTable(g.words + spareWords)
	for i, c := range g.calls {
		if k, ok := c.accumulator.(keeper); ok {
			k.open(g)
		}
		if c.sifted {
			set := g.setOf(c.Args[0])
			set.layout, set.calls = spec.ArgTypes[i].Layout(), append(set.calls, c)
		}
	}
	for _, set := range g.sets {
		set.open(g)
	}
	for _, set := range g.sets {
		g.sifters = append(g.sifters, set.sifter(g))
	}
	return g, nil
}

func (g *groups) setOf(column int) *distinctSet {
	for _, set := range g.sets {
		if set.column == column && len(set.calls) < callsPerSet {
			return set
		}
	}
	g.sets = append(g.sets, &distinctSet{column: column, retracts: g.spec.Retracts})
	return g.sets[len(g.sets)-1]
}

func (g *groups) newBag(newMultiset func(owners, items *state.Table) *state.Multiset) *state.Multiset {
	bag := newMultiset(g.table, g.newTable(state.MultisetStride))
	g.annexes = append(g.annexes, bag)
	return bag
}

func (g *groups) newMembers(words int) *members {
	m := newMembers(g.table, g.newTable(ownerKeyLenWord+1+words))
	g.annexes = append(g.annexes, m)
	return m
}

func (g *groups) empty(id state.ID) {
	for _, a := range g.annexes {
		a.Empty(id)
	}
}

// preloadRows is few enough for their groups to stay in the nearest caches.
const preloadRows = 256

// find sets ids to the group of each row of b, making those that are missing.
func (g *groups) find(b *batch.Batch) {
	g.ids, g.created = slices.Grow(g.ids[:0], b.Len)[:b.Len], g.created[:0]
	g.keys.EncodeLeading(b, g.spec.Keys, g.rowsToLookUp(b))
	for row, hash := range g.keys.Hashes {
		// Before the exchange keys repeat, and the table is small.
		if row%preloadRows == 0 && g.spec.Phase == jobgraph.Final {
			g.table.Preload(g.keys.Hashes[row:min(row+preloadRows, len(g.keys.Hashes))])
		}
		key := g.keys.At(row)
		id, found := g.table.Find(key, hash)
		if !found {
			id = g.table.Insert(key, hash, state.KeyGroupOf(hash), g.exactKey(b, row))
			g.created = append(g.created, int32(row))
		}
		g.ids[row] = id
	}
	for row := len(g.keys.Hashes); row < b.Len; row++ {
		g.ids[row] = g.ids[0]
	}
}

// rowsToLookUp is 1 if all rows plainly have the same key, as they mostly do when it is a day or a window.
func (g *groups) rowsToLookUp(b *batch.Batch) int {
	for _, column := range g.spec.Keys {
		v := b.Cols[column]
		if len(v.Ints) == 0 || v.MayHaveNulls() || !slices.Equal(v.Ints[1:], v.Ints[:len(v.Ints)-1]) {
			return b.Len
		}
	}
	return min(b.Len, 1)
}

func (g *groups) exactKey(b *batch.Batch, row int) []byte {
	if g.exactKeys {
		return nil
	}
	g.keyCols = g.keyCols[:0]
	for _, column := range g.spec.Keys {
		g.keyCols = append(g.keyCols, b.Cols[column])
	}
	g.exact = rowcode.AppendExact(g.exact[:0], g.keyCols, row)
	return g.exact
}

// appendKey adds a group's key to the first columns of out.
func (g *groups) appendKey(out *batch.Batch, id state.ID) {
	encoded := g.table.Value(id)
	if g.exactKeys {
		encoded = g.table.Key(id)
	}
	rowcode.Decode(encoded, out.Cols[:len(g.spec.Keys)])
}

func (g *groups) appendResult(c *call, id state.ID, out *batch.Vector) error {
	return c.accumulator.result(id, g.table.WordsOf(id)[c.offset:][:c.words], out)
}

// add folds the rows of b into the groups that find found. No weights means +1 for each.
func (g *groups) add(b *batch.Batch, weights []int64) {
	if len(weights) == 0 {
		for len(g.ones) < b.Len {
			g.ones = append(g.ones, 1)
		}
		weights = g.ones[:b.Len]
	}
	count{}.add(input{table: g.table, offset: rowsWord, ids: g.ids, weights: weights})
	for _, c := range g.calls {
		c.weigh(b, weights)
	}
	for _, s := range g.sifters {
		s.sift(g.ids, b)
	}
	for _, c := range g.calls {
		if c.sifted && g.spec.Phase == jobgraph.Partial {
			continue // Only the final phase can tell which values are new.
		}
		c.accumulator.add(input{table: g.table, offset: c.offset, ids: g.ids, cols: b.Cols, arg: c.argument(b), weights: c.weights})
	}
}
