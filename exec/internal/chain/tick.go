package chain

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
)

// tick tells a Ticker the time. One that is also a Pacer is paced again, since time alone may move its watermark.
func (n *Node) tick(now int64) error {
	ticker, ok := n.op.(operator.Ticker)
	if !ok {
		return nil
	}
	err := ticker.Tick(now)
	pacer, ok := n.op.(operator.Pacer)
	if err != nil || !ok {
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
	next := int64(batch.EndOfTime)
	for _, n := range c.nodes {
		if ticker, ok := n.op.(operator.Ticker); ok {
			next = min(next, ticker.NextTick())
		}
	}
	return next
}
