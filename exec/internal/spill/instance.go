package spill

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
)

// An instance is an operator as it was last built. Its methods do nothing for an interface that the operator lacks.
type instance struct {
	op operator.Operator
	// given holds the watermarks that it has had. Ticked is set if time has passed since, which may move its own.
	given  []int64
	ticked bool
}

func newInstance(op operator.Operator, inputs int) instance {
	return instance{op: op, given: slices.Repeat([]int64{batch.NoWatermark}, inputs)}
}

func (i *instance) restored() {
	if restorer, ok := i.op.(operator.Restorer); ok {
		restorer.Restored()
	}
}

// pace gives the operator watermarks, and raises output to its own.
func (i *instance) pace(watermarks []int64, output *int64) (err error) {
	own := slices.Min(watermarks)
	pacer, paces := i.op.(operator.Pacer)
	switch {
	case paces && (i.ticked || !slices.Equal(watermarks, i.given)):
		own, err = pacer.Pace(watermarks)
	case !paces && own > slices.Min(i.given):
		err = i.op.Advance(own)
	default:
		own = *output
	}
	copy(i.given, watermarks)
	i.ticked, *output = false, max(*output, own)
	return err
}

func (i *instance) tick(now int64) error {
	if ticker, ok := i.op.(operator.Ticker); ok {
		i.ticked = true
		return ticker.Tick(now)
	}
	return nil
}

func (i *instance) nextTick() int64 {
	if ticker, ok := i.op.(operator.Ticker); ok {
		return ticker.NextTick()
	}
	return batch.EndOfTime
}

func (i *instance) holds() (groups, nextClose int64) {
	if holder, ok := i.op.(operator.Holder); ok {
		return holder.Held()
	}
	return 0, 0
}

func (i *instance) buffered() int {
	if buffer, ok := i.op.(operator.Buffer); ok {
		return buffer.Buffered()
	}
	return 0
}
