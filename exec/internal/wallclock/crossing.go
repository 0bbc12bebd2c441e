package wallclock

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	never = batch.EndOfTime
	// horizon is in the 26th century. What would happen after that never does.
	horizon = 1 << 54
)

// A crossing finds when a condition that changes only once, for each row, does so. It bisects over the time,
// a batch at once, so it needs the inverse of no function. The search does not depend on the present,
// so a row and its retraction get the same answer.
type crossing struct {
	condition *eval.Program
	// becomes is whether the condition is true afterwards.
	becomes bool
	// sides are the operands if the condition compares two timestamps.
	sides []*eval.Program

	// For each row, the change comes after before and by after. failed marks a row that cannot be computed at after.
	before, after []int64
	failed        []bool
	gaps          []int64
	times         *batch.Vector
	timed         batch.Batch
}

func newCrossings(conditions []scalar.Expr, becomes bool) ([]*crossing, error) {
	var crossings []*crossing
	for _, condition := range conditions {
		exprs := []scalar.Expr{condition}
		if args := condition.Args; len(args) == 2 && isTimestamp(args[0]) && isTimestamp(args[1]) {
			exprs = append(exprs, args...)
		}
		programs := make([]*eval.Program, len(exprs))
		for i, e := range exprs {
			var err error
			if programs[i], err = eval.Compile(e, time.Time{}); err != nil {
				return nil, err
			}
		}
		crossings = append(crossings,
			&crossing{condition: programs[0], sides: programs[1:], becomes: becomes, times: batch.NewVector(types.Of(types.Timestamptz))})
	}
	return crossings, nil
}

func isTimestamp(e scalar.Expr) bool {
	return e.Type.Kind == types.Timestamp || e.Type.Kind == types.Timestamptz
}

// find returns, for each row, the first time since 1970 at which the condition has changed, or never.
// It notes the first failure of each row that cannot be computed even then. A failure only later on counts as false.
func (c *crossing) find(b *batch.Batch, failures []*sql.Error) []int64 {
	c.before, c.after, c.failed = filled(c.before, b.Len, -1), filled(c.after, b.Len, horizon), filled(c.failed, b.Len, false)
	c.times.Ints = filled(c.times.Ints, b.Len, 0)
	c.timed = batch.Batch{Len: b.Len, Cols: append(append(c.timed.Cols[:0], b.Cols...), c.times)}
	for _, failure := range c.probe() {
		if failures[failure.Row] == nil {
			failures[failure.Row] = failure.Err
		}
	}
	c.guess()
	c.times.Ints = filled(c.times.Ints, b.Len, horizon-1)
	for c.probe(); c.halve(); {
		c.probe()
	}
	for row, at := range c.after {
		if at == horizon || c.becomes && c.failed[row] {
			c.after[row] = never
		}
	}
	return c.after
}

// guess settles the usual ts > now() - interval at once: its sides meet after as long as they are apart at time 0.
// For any other condition the probes only narrow the search.
func (c *crossing) guess() {
	if len(c.sides) == 0 {
		return
	}
	left, _ := c.sides[0].Eval(&c.timed)
	right, _ := c.sides[1].Eval(&c.timed)
	c.gaps = slices.Grow(c.gaps[:0], c.timed.Len)
	for row := range c.timed.Len {
		gap := left.Ints[row] - right.Ints[row]
		c.gaps = append(c.gaps, min(max(gap, -gap, 1), horizon))
	}
	for offset := int64(-1); offset <= 1; offset++ {
		for row, gap := range c.gaps {
			c.times.Ints[row] = gap + offset
		}
		c.probe()
	}
}

// halve chooses the middle of each row's range, and reports whether any is still open.
func (c *crossing) halve() (open bool) {
	for row, before := range c.before {
		c.times.Ints[row] = (before + c.after[row]) / 2
		open = open || c.after[row]-before > 1
	}
	return open
}

// probe narrows each row's range by the condition's value at the row's entry in times.
func (c *crossing) probe() []eval.Failure {
	holds, failures := c.condition.Eval(&c.timed)
	rest := failures
	for row, at := range c.times.Ints {
		failed := len(rest) > 0 && rest[0].Row == row
		if failed {
			rest = rest[1:]
		}
		switch {
		case at <= c.before[row] || at >= c.after[row]:
		case failed || c.becomes == (holds.Bools[row] && !holds.IsNull(row)):
			c.after[row], c.failed[row] = at, failed
		default:
			c.before[row] = at
		}
	}
	return failures
}
