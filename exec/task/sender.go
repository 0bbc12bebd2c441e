package task

import (
	"cmp"
	"context"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/leader"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// watermarksPerSend lets batches fill while watermarks come with every one. Results show only at barriers,
// so a watermark that waits a little delays nothing but the freeing of state.
const watermarksPerSend = 16

// A sender is the operator at the sending end of an exchange. It copies rows into a batch for each receiver.
type sender struct {
	ctx context.Context
	edge
	columns     []jobgraph.Column
	columnTypes []types.Type
	batchRows   int
	// probe is that of the operator whose rows are sent.
	probe   *gauge.Probe
	sampler *gauge.Sampler
	// sieve is nil if all rows must be sent.
	sieve *leader.Sieve

	outboxes         []outbox
	watermark        int64
	unsentWatermarks int
	keys             rowcode.Keys
	// writer encodes for receivers in other processes.
	writer *segment.Writer
}

type outbox struct {
	// filling is the batch of a credit that has been taken, or nil.
	filling *batch.Batch
	// spare is a batch that has been encoded for a Peer, and so can be filled again.
	spare         *batch.Batch
	sentWatermark int64
	rows          []int32
}

func newSender(ctx context.Context, e edge, from *jobgraph.Operator, batchRows int) *sender {
	s := &sender{ctx: ctx, edge: e, columns: from.Columns, columnTypes: from.Types(), batchRows: batchRows, watermark: batch.NoWatermark}
	s.writer = segment.NewWriter(s.columnTypes)
	if e.input.Leaders != nil {
		s.sieve = leader.NewSieve(e.input.Leaders, s.columnTypes)
	}
	for range e.channels {
		s.outboxes = append(s.outboxes, outbox{sentWatermark: batch.NoWatermark})
	}
	return s
}

func (s *sender) Process(_ int, b *batch.Batch) error {
	if s.sieve != nil {
		b = s.sieve.Sift(b)
	}
	s.partition(b)
	for to := range s.outboxes {
		out := &s.outboxes[to]
		if len(out.rows) == 0 {
			continue
		}
		// A batch names one split, for the report of a rejected row.
		if out.filling != nil && (out.filling.Split != b.Split || out.filling.Source != b.Source) {
			if err := s.send(to, nil); err != nil {
				return err
			}
		}
		if err := s.takeCredit(to); err != nil {
			return err
		}
		if out.filling.AppendRows(b, out.rows); out.filling.Full(s.batchRows) {
			if err := s.send(to, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// partition lists the rows of b that go to each receiver.
func (s *sender) partition(b *batch.Batch) {
	if len(s.outboxes) == 1 {
		s.outboxes[0].rows = batch.AllRows(s.outboxes[0].rows, b.Len)
		return
	}
	for to := range s.outboxes {
		s.outboxes[to].rows = s.outboxes[to].rows[:0]
	}
	s.keys.Encode(b, s.input.Keys)
	for row, hash := range s.keys.Hashes {
		out := &s.outboxes[s.receiverOf(hash)]
		out.rows = append(out.rows, int32(row))
	}
	s.sampler.Sample(s.keys.Hashes, func(row int) (string, int) {
		return keyText(b, row, s.input.Keys, s.columns), s.receiverOf(s.keys.Hashes[row])
	})
}

func (s *sender) receiverOf(hash uint64) int {
	return state.Owner(state.KeyGroupOf(hash), len(s.outboxes))
}

func (s *sender) takeCredit(to int) error {
	out := &s.outboxes[to]
	if out.filling != nil {
		return nil
	}
	if len(s.channels[to].free) == 0 {
		defer s.probe.Resume(s.probe.Blocked())
	}
	select {
	case out.filling = <-s.channels[to].free:
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
	if out.filling = cmp.Or(out.filling, out.spare); out.filling == nil {
		out.filling = batch.New(s.columnTypes)
	}
	out.filling.Reset()
	return nil
}

func (s *sender) send(to int, barrier *Barrier) error {
	out, c := &s.outboxes[to], s.channels[to]
	m := message{from: c, rows: out.filling, watermark: s.watermark, barrier: barrier}
	out.filling, out.sentWatermark = nil, s.watermark
	if c.remoteReceiver == nil {
		c.to.messages <- m
		return nil
	}
	out.spare = m.rows
	packet, err := c.pack(s.writer, m)
	if err == nil {
		c.remoteReceiver.Send(packet)
	}
	return err
}

func (s *sender) Advance(watermark int64) error {
	s.watermark = watermark
	if s.unsentWatermarks++; s.unsentWatermarks < watermarksPerSend {
		return nil
	}
	return s.sendAll(nil)
}

// Flush leaves the rows for the barrier's own message.
func (s *sender) Flush() error { return nil }

// sendAll sends each receiver what it has not had yet, and then the barrier if there is one.
func (s *sender) sendAll(barrier *Barrier) error {
	s.unsentWatermarks = 0
	for to, out := range s.outboxes {
		if barrier == nil && out.filling == nil && out.sentWatermark == s.watermark {
			continue
		}
		if err := s.takeCredit(to); err != nil {
			return err
		}
		if err := s.send(to, barrier); err != nil {
			return err
		}
	}
	return nil
}
