// Package operator defines what a subtask drives, and holds the operators that keep no keyed state.
// Barriers, exchanges and checkpoints are left to package task.
package operator

import (
	"errors"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// An Operator turns input changes into output changes. One goroutine makes every call.
// After an error other than ErrEnough the operator is dropped, and a job restarts from its last checkpoint.
type Operator interface {
	// Process borrows b, which is not empty, until it returns. Input is a position in the operator's Inputs.
	Process(input int, b *batch.Batch) error
	// Advance emits all that is final at the watermark, which is then passed on. Watermarks only grow.
	Advance(watermark int64) error
	// Flush comes before each barrier. Afterwards the output so far must be the whole answer for the input so far,
	// and all that the operator needs to go on must be in its state tables.
	Flush() error
}

// A Restorer is an Operator that derives more from its state tables. Restored is called once they are loaded.
type Restorer interface {
	Restored()
}

// A Holder is an Operator that shows nothing of a window until the watermark closes it.
type Holder interface {
	// Held returns how many groups wait, and the watermark that the first of them waits for.
	Held() (groups, nextClose int64)
}

// A Pacer is an Operator whose watermark is not simply the least of its inputs'.
type Pacer interface {
	// Pace is called in place of Advance whenever the watermark of any input grows. It emits all that is final,
	// and returns a watermark behind all that it may still emit: batch.EndOfTime once all inputs have ended.
	Pace(watermarks []int64) (int64, error)
}

// A Ticker is an Operator that the wall clock drives. Time passes only at barriers, the same for all subtasks,
// so every checkpoint shows one instant. Times are microseconds since 1970.
type Ticker interface {
	// Tick comes just before Flush. Now never goes back.
	Tick(now int64) error
	// NextTick returns when a Tick would next have something to do, or batch.EndOfTime for never.
	NextTick() int64
}

// ErrEnough says that no more rows are wanted, because a LIMIT is reached.
var ErrEnough = errors.New("no more rows are wanted")

// An Env is what an operator is built from.
type Env struct {
	Spec *jobgraph.Operator
	// Inputs holds the columns of each input.
	Inputs [][]jobgraph.Column
	// Emit lends a batch to the operators that follow. It ignores an empty one.
	Emit func(*batch.Batch) error
	// Reject sets a row aside, or returns an error if that is not allowed.
	Reject func(Rejection) error
	// Interrupted, if set, returns an error once the work is no longer wanted. It is asked before each Emit,
	// so only an operator that can work for long without one need ask.
	Interrupted func() error
	// AdHoc reports that the first rejection ends the statement.
	AdHoc     bool
	State     *state.Store
	BatchRows int
	Now       time.Time
}

// NewTable returns a table that is saved with each checkpoint.
func (e Env) NewTable(stride int) *state.Table {
	if e.AdHoc {
		return state.NewTable(stride)
	}
	return e.State.Table(e.Spec.ID, stride)
}

// Streamlined is the Advance and Flush of an operator that holds no rows back.
type Streamlined struct{}

func (Streamlined) Advance(int64) error { return nil }
func (Streamlined) Flush() error        { return nil }
