// Package join matches the rows of two inputs by hashing their keys. Each operator here keeps rows in a store,
// and has a matcher test a batch of one side against stored rows of the other. They differ in which rows they offer it,
// in when a row is known to have no match, and in what frees the store.
//
// A pair of rows for which the condition fails is rejected and counts as no match. The planner has computed the keys,
// brought equal ones to one subtask, and taken out late rows, but for those of a temporal join's right side.
package join

import (
	"math"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// The inputs. The other of side s is 1-s.
const (
	left  = 0
	right = 1
)

// New returns the operator for a jobgraph.Join.
func New(env operator.Env) (operator.Operator, error) {
	m, err := newMatcher(env)
	if err != nil {
		return nil, err
	}
	switch spec := env.Spec.Join; {
	case spec.AsOf == jobgraph.AsOfEventTime:
		return newTemporal(m), nil
	case spec.AsOf != "":
		return newLookup(m), nil
	case spec.Interval != nil:
		return newInterval(m), nil
	case spec.Once:
		return newWindowed(m), nil
	default:
		return newRegular(m), nil
	}
}

// plus adds a duration to a time, and stops at the ends of time.
func plus(time, duration int64) int64 {
	switch sum := time + duration; {
	case duration > 0 && sum < time:
		return math.MaxInt64
	case duration < 0 && sum > time:
		return math.MinInt64
	default:
		return sum
	}
}

// strictlyBefore returns the last time that a watermark is strictly past. The end of time is past every time.
func strictlyBefore(watermark int64) int64 {
	if watermark == batch.EndOfTime {
		return watermark
	}
	return plus(watermark, -1)
}
