package aggregate

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Running computes one call over one group of rows, such as a frame of OVER. Nothing of it is saved.
// Without ORDER BY, string_agg and its kin follow the order of Add, and a retraction takes out the earliest equal value.
type Running struct {
	groups *groups
	// columns are those that the call reads, and rows holds a copy of them.
	columns []int
	rows    *batch.Batch
	weights []int64
}

// NewRunning takes the type of each of the call's arguments. Unless retracts is set, no sign may be negative.
func NewRunning(call scalar.Aggregate, argTypes []types.Type, retracts bool) (*Running, error) {
	r := &Running{}
	call = call.Renumber(func(column int) int {
		r.columns = append(r.columns, column)
		return len(r.columns) - 1
	})
	spec := &jobgraph.Aggregate{Calls: []scalar.Aggregate{call}, ArgTypes: make([]types.Type, 1), Retracts: retracts}
	copy(spec.ArgTypes, argTypes)
	var err error
	if r.groups, err = newGroups(spec, setting{retracts: retracts, inOrder: true}, state.NewTable, 0); err != nil {
		return nil, err
	}
	r.groups.table.Insert(nil, rowcode.Hash(nil), 0, nil)
	return r, nil
}

// Add counts each of the rows [from, to) of b sign times. It ignores b's own weights.
func (r *Running) Add(b *batch.Batch, from, to int, sign int64) {
	if r.rows == nil {
		r.rows = batch.New(b.Select(r.columns).Types())
	}
	r.rows.Reset()
	for i, column := range r.columns {
		r.rows.Cols[i].AppendRange(b.Cols[column], from, to)
	}
	g := r.groups
	r.rows.Len, g.ids, r.weights = to-from, g.ids[:0], r.weights[:0]
	for range r.rows.Len {
		g.ids, r.weights = append(g.ids, 0), append(r.weights, sign)
	}
	g.add(r.rows, r.weights)
}

// Result appends the result for the rows so far to out, unless it returns an error.
func (r *Running) Result(out *batch.Vector) error {
	return r.groups.appendResult(r.groups.calls[0], 0, out)
}

// Reset forgets all rows.
func (r *Running) Reset() {
	clear(r.groups.table.Words)
	r.groups.empty(0)
}
