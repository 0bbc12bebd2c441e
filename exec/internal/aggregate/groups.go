// Package aggregate groups rows and keeps their aggregates right under inserts and retractions.
//
// A group is an entry of a state table. Its first word counts its rows, and each call's accumulator
// has the next few. Sums are exact, so no result depends on the order of rows or on how work was split.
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
	spec := env.Spec.Aggregate
	g := &groups{spec: spec, exactKeys: true}
	for _, column := range env.Spec.Columns[:len(spec.Keys)] {
		g.exactKeys = g.exactKeys && rowcode.KeyIsExact(column.Type)
	}
	stride := rowsWord + 1
	for i := range spec.Calls {
		c, err := newCall(spec, i, stride)
		if err != nil {
			return nil, err
		}
		g.calls = append(g.calls, c)
		stride += c.words
	}
	if spec.Phase == jobgraph.Partial {
		g.table = state.NewTable(stride)
		return newPartial(env, g), nil
	}
	g.table = env.NewTable(stride)
	for _, c := range g.calls {
		c.makeBags(func() *state.Multiset {
			bag := state.NewMultiset(g.table, env.NewTable(state.MultisetStride))
			g.bags = append(g.bags, bag)
			return bag
		})
	}
	return newResults(env, g), nil
}

const rowsWord = 0

// groups is the part that all phases share: finding each row's group and adding the row to it.
type groups struct {
	spec  *jobgraph.Aggregate
	table *state.Table
	calls []*call
	bags  []*state.Multiset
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

// find sets ids to the group of each row of b, making those that are missing.
func (g *groups) find(b *batch.Batch) {
	g.keys.Encode(b, g.spec.Keys)
	g.ids, g.created = slices.Grow(g.ids[:0], b.Len)[:b.Len], g.created[:0]
	for row, hash := range g.keys.Hashes {
		key := g.keys.At(row)
		id, found := g.table.Find(key, hash)
		if !found {
			id = g.table.Insert(key, hash, state.KeyGroupOf(hash), g.exactKey(b, row))
			g.created = append(g.created, int32(row))
		}
		g.ids[row] = id
	}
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

// add folds the rows of b into the groups that find found.
func (g *groups) add(b *batch.Batch) {
	weights := b.Weights
	if len(weights) == 0 {
		for len(g.ones) < b.Len {
			g.ones = append(g.ones, 1)
		}
		weights = g.ones[:b.Len]
	}
	count{}.add(input{table: g.table, offset: rowsWord, ids: g.ids, weights: weights})
	for _, c := range g.calls {
		c.add(g.table, g.ids, b, weights)
	}
}
