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

// A Sieve is an Operator that tries filters in order.
type Sieve interface {
	// FiltersPassed returns how many of them any one row has passed.
	FiltersPassed() int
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

// A Buffer is an Operator that holds more than its state tables until the next Flush.
type Buffer interface {
	// Buffered returns how many bytes.
	Buffered() int
}

// A Spiller is an Operator whose keys have nothing to do with each other, so that its state may lie on disk and be
// worked on some keys at a time. Between barriers it may then be given a Tick at state.Between and a Flush,
// and be replaced by one that is restored from its tables. See package spill.
type Spiller interface {
	// KeyColumns returns the key of an input. With none, the state cannot spill.
	KeyColumns(input int) []int
	// Waits names the entries that will have something to do without more rows, other than by a state.Expiry.
	Waits(wait state.Wait)
}

// A Gate is a Spiller and Pacer whose watermark stands still while any of its entries waits.
type Gate interface {
	// Reached returns where state.Watermark stands for those entries.
	Reached(watermarks []int64) int64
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
	AdHoc bool
	// Meter counts the memory of an ad-hoc statement, and State holds that of a job.
	Meter     *state.Meter
	State     *state.Store
	BatchRows int
	Now       time.Time
	// Ticked is the time of the last barrier that a Spiller's forerunners have had, or 0.
	Ticked int64
}

// NewTable returns a table that is saved with each checkpoint.
func (e Env) NewTable(stride int) *state.Table {
	if e.AdHoc {
		return e.Meter.Table(stride)
	}
	return e.State.Table(e.Spec.ID, stride)
}

// NewDerivedTable returns a table that counts as state, but is rebuilt after a restore and never saved.
func (e Env) NewDerivedTable(stride int) *state.Table {
	if e.AdHoc {
		return e.Meter.Table(stride)
	}
	return e.State.UnsavedTable(e.Spec.ID, stride)
}

// NewPagedTable is NewTable for an operator that is no Spiller, and only looks keys up.
func (e Env) NewPagedTable(stride int) *state.PagedTable {
	if e.AdHoc {
		return state.Unpaged(e.Meter.Table(stride))
	}
	return e.State.PagedTable(e.Spec.ID, stride)
}

// Streamlined is the Advance and Flush of an operator that holds no rows back.
type Streamlined struct{}

func (Streamlined) Advance(int64) error { return nil }
func (Streamlined) Flush() error        { return nil }
