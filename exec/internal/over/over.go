// Package over computes window functions. Each partition's rows are kept in order, and any run of them can be
// computed by sliding its frames along. The three modes differ in which runs they compute, and when:
//
//   - once: a whole partition, when its window closes or the input ends;
//   - updating: at each Flush, the rows that the changes can reach;
//   - timed: the rows that the watermark has passed, after which rows out of every frame's reach are trimmed.
package over

import (
	"encoding/binary"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/partition"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// New returns the operator for a jobgraph.Over.
func New(env operator.Env) (operator.Operator, error) {
	e, err := newEngine(env)
	switch {
	case err != nil:
		return nil, err
	case e.spec.Once:
		return once{engine: e}, nil
	case e.spec.FinalAfter != 0:
		return newTimed(e), nil
	default:
		return &updating{engine: e}, nil
	}
}

// A partition's words, which only the timed mode uses.
const (
	// doneWord counts the rows in the bag that are out, and trimmedWord those that have left the bag.
	doneWord = partition.Stride + iota
	trimmedWord
	partitionStride
)

// A row's words. Each copy of a row is an item of its own, as each has its own results.
const (
	// copiesWord, in the first copy, counts all.
	copiesWord = state.MultisetStride + iota
	denseRankWord
	rowStride
)

// copyBytes is the length of the copy's number, which ends an item's key.
const copyBytes = 4

// An engine keeps the rows and computes the calls, for one partition at a time.
type engine struct {
	*partition.Set
	*view
	env   operator.Env
	spec  *jobgraph.Over
	calls []*call
	out   *partition.Output
	// kept holds, for the partitions that have big frames, each call's own window or nil.
	kept map[state.ID][]*window

	current    cursor
	results    []*batch.Vector
	key, coded []byte
}

func newEngine(env operator.Env) (*engine, error) {
	spec := env.Spec.Over
	err := spec.Check(func(e scalar.Expr) (types.Value, bool) {
		value, err := eval.Constant(e, env.Now)
		return value, err == nil
	})
	if err != nil {
		return nil, err
	}
	e := &engine{env: env, spec: spec, kept: map[state.ID][]*window{}}
	e.Set = partition.NewSet(env, &spec.Arrangement, env.NewTable(partitionStride))
	e.view = newView(e.Table, env.NewTable(rowStride), env.Inputs[0], spec.Order)
	e.out = partition.NewOutput(env, e.codec)
	for i := range spec.Calls {
		c, err := newCall(e, i)
		if err != nil {
			return nil, err
		}
		e.calls, e.results = append(e.calls, c), append(e.results, batch.NewVector(c.Type))
	}
	return e, nil
}

func (e *engine) Restored() {
	e.Set.Restored()
	e.rows.Reindex()
}

// change adds or takes away copies of a row, and tells changed of each. A copy that is taken away stays
// in its bag with a count of zero. The retraction of a row that state_ttl has forgotten is ignored.
func (e *engine) change(owner state.ID, encoded []byte, weight int64, changed func(owner, item state.ID)) {
	e.key = append(append(e.key[:0], encoded...), make([]byte, copyBytes)...)
	first := e.rows.Upsert(owner, e.key, nil)
	before := int64(e.items.WordsOf(first)[copiesWord])
	after, count := max(0, before+weight), int64(0)
	if weight > 0 {
		count = 1
	}
	e.items.WordsOf(first)[copiesWord] = uint64(after)
	e.items.Touch(first)
	if before == after {
		changed(owner, first)
	}
	for number := min(before, after); number < max(before, after); number++ {
		item := first
		if number > 0 {
			binary.BigEndian.PutUint32(e.key[len(encoded):], uint32(number))
			item = e.rows.Upsert(owner, e.key, nil)
		}
		e.rows.SetCount(item, count)
		e.shiftWindows(owner, item, 2*count-1)
		changed(owner, item)
	}
}

// compute returns the exact form of the results of the row at a position of the open partition.
// It needs the row before to have been computed, now or earlier.
func (e *engine) compute(position int64) (item state.ID, results []byte, failure *sql.Error) {
	item = e.seek(&e.current, position)
	for i, c := range e.calls {
		e.results[i].Reset()
		if err := c.compute(position, item, e.results[i]); err != nil && failure == nil {
			failure = sql.AsError(err)
		}
	}
	if failure != nil {
		return item, nil, failure
	}
	e.coded = rowcode.AppendExact(e.coded[:0], e.results, 0)
	return item, e.coded, nil
}

// emitFinal emits a row whose results will not change.
func (e *engine) emitFinal(position int64) error {
	item, results, failure := e.compute(position)
	if failure != nil {
		return e.reject(item, failure, 1)
	}
	return e.out.Add(e.encoded(item), results, 1)
}

func (e *engine) reject(item state.ID, failure *sql.Error, weight int64) error {
	row := e.decode(item)
	rejection := operator.RejectRow(operator.Expression, failure, e.decoded, row, e.env.Inputs[0])
	rejection.Weight = weight
	return e.env.Reject(rejection)
}

func (e *engine) forget(owner state.ID) {
	delete(e.kept, owner)
	e.dropDecoded()
	e.rows.Empty(owner)
	e.Delete(owner)
}

// once computes each partition when it is complete.
type once struct {
	*engine
}

func (o once) Process(_ int, b *batch.Batch) error {
	for row, owner := range o.Assign(b) {
		o.change(owner, o.codec.Encode(b, row), b.Weight(row), func(_, _ state.ID) {})
	}
	return nil
}

func (o once) Advance(watermark int64) error {
	for owner := range o.Closed(watermark) {
		o.open(owner)
		for position := range o.total {
			if err := o.emitFinal(position); err != nil {
				return err
			}
		}
		o.forget(owner)
	}
	return o.out.Flush()
}

func (once) Flush() error { return nil }
