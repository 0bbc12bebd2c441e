package aggregate

import (
	"bytes"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// results is the Complete or Final phase. It shows a group in one of two ways:
// once, when the group's window closes or the input ends; or as net changes, -old and +new, at each barrier.
type results struct {
	*groups
	env     operator.Env
	updates bool
	windows windowIndex
	// expiry is nil without state_ttl, and ledger also if no row is retracted.
	expiry *state.Expiry
	ledger *ledger

	// changed lists the groups that may differ from what was last emitted, and shown holds what that was.
	changed   []change
	isChanged []bool
	shown     *batch.Batch

	out      *batch.Batch
	rendered *batch.Batch // one row
	old, new []byte
}

type change struct {
	id state.ID
	// row is the group's place in shown, or -1 if it showed nothing.
	row int32
	// failure is why it showed nothing, if it had rows.
	failure *sql.Error
}

// shownBytes bounds the old results that are kept. Past it, changes go out ahead of the barrier.
const shownBytes = 64 << 20

func newResults(env operator.Env, g *groups) *results {
	columnTypes := env.Spec.Types()
	r := &results{
		groups: g, env: env, updates: !g.spec.Once, expiry: state.NewExpiry(g.table, g.words, env.Spec.StateTTL),
		shown: batch.New(columnTypes), out: batch.New(columnTypes), rendered: batch.New(columnTypes),
	}
	if r.expiry != nil && g.spec.Retracts {
		r.ledger = newLedger(g)
	}
	return r
}

func (r *results) Restored() {
	for _, a := range r.annexes {
		a.Reindex()
	}
	r.expiry.Restored()
	if closing := r.spec.Closing; closing != nil {
		for id := range r.table.All() {
			r.rendered.Reset()
			r.appendKey(r.rendered, id)
			r.windows.add(r.rendered.Cols[closing.Key].Ints[0]+closing.After, id)
		}
	}
}

func (r *results) Process(_ int, b *batch.Batch) error {
	r.find(b)
	r.makeRoom()
	for _, row := range r.created {
		r.noteChange(r.ids[row], false)
		if closing := r.spec.Closing; closing != nil {
			r.windows.add(b.Cols[r.spec.Keys[closing.Key]].Ints[row]+closing.After, r.ids[row])
		}
	}
	for _, id := range r.ids {
		r.table.Touch(id)
		if r.updates && !r.isChanged[id] {
			r.noteChange(id, r.exists(id))
		}
	}
	switch {
	case r.spec.Phase == jobgraph.Final:
		r.merge(b)
	case r.ledger != nil:
		r.add(b, r.ledger.admit(r.groups, b))
	default:
		r.add(b, b.Weights)
	}
	// Under state_ttl the list of changes must last until Tick.
	if r.shown.Size() >= shownBytes && r.expiry == nil {
		return r.Flush()
	}
	return nil
}

// exists reports whether the group has a row in the result. With no GROUP BY there always is one.
func (r *results) exists(id state.ID) bool {
	return r.table.WordsOf(id)[rowsWord] != 0 || len(r.spec.Keys) == 0
}

// noteChange remembers what a group shows, before its first change since the last Flush.
func (r *results) noteChange(id state.ID, existed bool) {
	if !r.updates {
		return
	}
	r.makeRoom()
	r.isChanged[id] = true
	c := change{id: id, row: -1}
	if existed {
		if c.failure = r.render(r.shown, id); c.failure == nil {
			c.row = int32(r.shown.Len - 1)
		}
	}
	r.changed = append(r.changed, c)
}

func (r *results) makeRoom() {
	if missing := r.table.Cap() - len(r.isChanged); missing > 0 {
		r.isChanged = append(r.isChanged, make([]bool, missing)...)
	}
}

// render appends a group's row to out, unless a result cannot be computed.
func (r *results) render(out *batch.Batch, id state.ID) *sql.Error {
	r.appendKey(out, id)
	for i, c := range r.calls {
		column := len(r.spec.Keys) + i
		if err := r.appendResult(c, id, out.Cols[column]); err != nil {
			for _, partial := range out.Cols[:column] {
				partial.Truncate(out.Len)
			}
			return sql.AsError(err)
		}
	}
	out.Len++
	return nil
}

func (r *results) Flush() error {
	if !r.updates {
		return nil
	}
	r.ensureGlobalGroup()
	for _, c := range r.changed {
		r.isChanged[c.id] = false
		if err := r.emitChange(c); err != nil {
			return err
		}
		// An empty group of a window stays until the window closes, because the index names it.
		if !r.exists(c.id) && r.spec.Closing == nil {
			r.forget(c.id)
		}
	}
	r.changed = r.changed[:0]
	r.shown.Reset()
	return r.emit()
}

func (r *results) ensureGlobalGroup() {
	if len(r.spec.Keys) == 0 && r.table.Len() == 0 {
		hash := rowcode.Hash(nil)
		r.noteChange(r.table.Insert(nil, hash, state.KeyGroupOf(hash), nil), false)
	}
}

func (r *results) emitChange(c change) error {
	if c.failure != nil {
		if err := r.reject(c.id, c.failure, -1); err != nil {
			return err
		}
	}
	if c.row >= 0 {
		if r.exists(c.id) && r.showsSame(c) {
			return nil
		}
		r.out.AppendRange(r.shown, int(c.row), int(c.row)+1)
		r.weigh(-1)
	}
	return r.emitGroup(c.id)
}

func (r *results) showsSame(c change) bool {
	r.rendered.Reset()
	if r.render(r.rendered, c.id) != nil {
		return false
	}
	keys := len(r.spec.Keys)
	r.old = rowcode.AppendExact(r.old[:0], r.shown.Cols[keys:], int(c.row))
	r.new = rowcode.AppendExact(r.new[:0], r.rendered.Cols[keys:], 0)
	return bytes.Equal(r.old, r.new)
}

// emitGroup emits the group's present row, if it has one.
func (r *results) emitGroup(id state.ID) error {
	if r.exists(id) {
		if failure := r.render(r.out, id); failure != nil {
			return r.reject(id, failure, 1)
		}
		r.weigh(1)
	}
	if r.out.Full(r.env.BatchRows) {
		return r.emit()
	}
	return nil
}

// weigh sets the weight of the last row of out. A batch with no retraction carries no weights.
func (r *results) weigh(weight int64) {
	if weight == 1 && len(r.out.Weights) == 0 {
		return
	}
	for len(r.out.Weights) < r.out.Len {
		r.out.Weights = append(r.out.Weights, 1)
	}
	r.out.Weights[r.out.Len-1] = weight
}

func (r *results) emit() error {
	defer r.out.Reset()
	return r.env.Emit(r.out)
}

// reject reports a group whose result cannot be computed, by its key.
func (r *results) reject(id state.ID, failure *sql.Error, weight int64) error {
	key := batch.New(r.env.Spec.Types()[:len(r.spec.Keys)])
	r.appendKey(key, id)
	key.Len, key.Weights = 1, []int64{weight}
	return r.env.Reject(operator.RejectRow(operator.Expression, failure, key, 0, r.env.Spec.Columns))
}

func (r *results) forget(id state.ID) {
	r.empty(id)
	r.expiry.Cancel(id)
	r.table.Delete(id)
}

func (r *results) Advance(watermark int64) error {
	switch {
	case r.spec.Closing != nil:
		return r.closeWindows(watermark)
	case watermark != batch.EndOfTime:
		return nil
	case r.updates:
		return r.Flush()
	}
	return r.emitAll()
}

// EmitSaved emits the present row of each group that load restores to env.State.
func EmitSaved(env operator.Env, load func() error) error {
	op, err := New(env)
	if err == nil {
		err = load()
	}
	if err != nil {
		return err
	}
	r := op.(*results)
	r.Restored()
	return r.emitAll()
}

func (r *results) emitAll() error {
	r.ensureGlobalGroup()
	for id := range r.table.All() {
		if err := r.emitGroup(id); err != nil {
			return err
		}
	}
	return r.emit()
}

func (r *results) closeWindows(watermark int64) error {
	if !r.windows.due(watermark) {
		return nil
	}
	if err := r.Flush(); err != nil {
		return err
	}
	for r.windows.due(watermark) {
		for _, id := range r.windows.pop() {
			if !r.updates {
				if err := r.emitGroup(id); err != nil {
					return err
				}
			}
			r.forget(id)
		}
	}
	return r.emit()
}

func (r *results) Held() (groups, nextClose int64) {
	if r.updates || len(r.windows.closes) == 0 {
		return 0, 0
	}
	return int64(r.table.Len()), r.windows.closes[0]
}

func (r *results) Buffered() int { return r.shown.Size() + len(r.changed)*int(unsafe.Sizeof(change{})) }

func (r *results) KeyColumns(int) []int { return r.spec.Keys }

func (r *results) Waits(wait state.Wait) {
	for closesAt, ids := range r.windows.groups {
		for _, id := range ids {
			wait(r.table, id, state.Watermark, closesAt)
		}
	}
}
