// Package wallclock holds the operators that read the clock: one that stamps rows with the processing time and
// other volatile values, and one that lets rows in and out of a result as now() moves. Whatever the clock does,
// a retraction matches the row that it retracts. When barriers come, and what time they tell, is left to the JobMaster.
package wallclock

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
)

// A rowTable has an entry for each distinct row that is put in it. Its first word counts the row's copies.
type rowTable struct {
	*state.PagedTable
	// keyedBy holds the columns that the exchange into the operator hashes.
	keyedBy []int

	// The rest describes the row last looked for.
	key      []byte
	hash     uint64
	keyCols  []*batch.Vector
	routeKey []byte
}

const copiesWord = 0

func newRowTable(env operator.Env, table *state.PagedTable) *rowTable {
	return &rowTable{PagedTable: table, keyedBy: env.Spec.Inputs[0].Keys}
}

func (t *rowTable) find(b *batch.Batch, row int) (state.ID, bool) {
	t.key = rowcode.AppendExact(t.key[:0], b.Cols, row)
	t.hash = rowcode.Hash(t.key)
	return t.Find(t.key, t.hash)
}

// insert adds the row that find has just missed.
func (t *rowTable) insert(b *batch.Batch, row int, value []byte) state.ID {
	t.keyCols = t.keyCols[:0]
	for _, column := range t.keyedBy {
		t.keyCols = append(t.keyCols, b.Cols[column])
	}
	t.routeKey = rowcode.AppendKey(t.routeKey[:0], t.keyCols, row)
	return t.Insert(t.key, t.hash, state.KeyGroupOf(rowcode.Hash(t.routeKey)), value)
}

// count adds weight to an entry's copies, and returns how many there are.
func (t *rowTable) count(id state.ID, weight int64) int64 {
	t.Touch(id)
	t.WordsOf(id)[copiesWord] += uint64(weight)
	return int64(t.WordsOf(id)[copiesWord])
}
