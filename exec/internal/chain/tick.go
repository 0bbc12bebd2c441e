package chain

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// tick tells a Ticker the time. One that is also a Pacer is paced again, since time alone may move its watermark.
// Only a Stamp can have one before any input does.
func (n *Node) tick(now int64) error {
	ticker, ok := n.op.(operator.Ticker)
	if !ok {
		return nil
	}
	err := ticker.Tick(now)
	pacer, ok := n.op.(operator.Pacer)
	if err != nil || !ok || slices.Max(n.watermarks) == batch.NoWatermark && n.spec.Stamp == nil {
		return err
	}
	own, err := pacer.Pace(n.watermarks)
	if err != nil || own <= n.watermark {
		return err
	}
	n.watermark = own
	for i := 0; i < len(n.outputs) && err == nil; i++ {
		err = n.outputs[i].node.Advance(n.outputs[i].input, own)
	}
	return err
}

// NextTick returns when a Flush would next have something to do without more input, or batch.EndOfTime for never.
func (c *Chain) NextTick() int64 {
	next, delays := int64(batch.EndOfTime), clockDelays(c.graph)
	for _, n := range c.nodes {
		if ticker, ok := n.op.(operator.Ticker); ok {
			next = min(next, ticker.NextTick())
		}
		if n.spec == nil {
			continue
		}
		if delay, driven := delays[n.spec.ID]; driven {
			next = min(next, n.awaitedTime(delay))
		}
	}
	return next
}

// awaitedTime returns when a watermark that trails the clock by delay would give the node something to do.
// If an operator on the way holds that watermark back, the time passes and every checkpoint asks again.
func (n *Node) awaitedTime(delay int64) int64 {
	if sink := n.spec.Sink; sink != nil && sink.KeepsWatermarks {
		return batch.NoWatermark // The windows that wait for it are those of other jobs.
	}
	if held, closes := n.held(); held > 0 && closes < batch.EndOfTime-delay {
		return closes + delay
	}
	return batch.EndOfTime
}

// clockDelays holds, for each operator whose watermark the clock can move, the least by which it trails the clock.
func clockDelays(graph *jobgraph.Graph) map[int]int64 {
	delays := map[int]int64{}
	for _, task := range graph.Tasks {
		for _, op := range task.Operators {
			for _, input := range op.Inputs {
				delay, driven := delays[input.Operator]
				if least, seen := delays[op.ID]; driven && (!seen || delay < least) {
					delays[op.ID] = delay
				}
			}
			if op.Stamp != nil && op.Stamp.MakesWatermark {
				delays[op.ID] = 0
			} else if source := op.Source; source != nil && source.EventTime && source.IdleAdvance > 0 {
				delays[op.ID] = source.Table.Watermark.Delay
			}
		}
	}
	return delays
}
