package task

import (
	"context"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
)

// runReceiver drives a task that other tasks feed. It aligns barriers: once a channel has delivered one,
// its later messages wait, keeping their credits, until every channel has.
func (s *Subtask) runReceiver(ctx context.Context) error {
	in := s.config.Network.inboxes[s.config.Task][s.config.Index]
	var waiting, released []message
	blocked := 0
	for {
		var m message
		var err error
		if len(released) > 0 {
			m, released = released[0], released[1:]
		} else if m, err = s.receive(ctx, in); err != nil {
			return err
		}
		if m.from.blocked {
			waiting = append(waiting, m)
			continue
		}
		if err := s.deliver(in, m); err != nil {
			return err
		}
		if m.barrier == nil {
			continue
		}
		m.from.blocked = true
		if blocked++; blocked < len(in.channels) {
			continue
		}
		if err := s.checkpoint(*m.barrier); err != nil {
			return err
		}
		for _, c := range in.channels {
			c.blocked = false
		}
		blocked, waiting, released = 0, nil, append(waiting, released...)
	}
}

func (s *Subtask) receive(ctx context.Context, in *inbox) (message, error) {
	for {
		var resume gauge.Activity
		if len(in.messages) == 0 {
			if err := s.sendAll(nil); err != nil {
				return message{}, err
			}
			resume = s.gauge.Idle()
		}
		select {
		case m := <-in.messages:
			s.gauge.Resume(resume)
			return m, nil
		case <-s.mail.wake:
			s.gauge.Resume(resume)
			if err := s.chain.Relieve(); err != nil {
				return message{}, err
			}
		case <-ctx.Done():
			return message{}, context.Cause(ctx)
		}
	}
}

// deliver passes on a message's rows and watermark, and returns its credit.
func (s *Subtask) deliver(in *inbox, m message) error {
	if err := s.head.Process(m.from.input, m.rows); err != nil {
		return err
	}
	m.release()
	if m.watermark == m.from.watermark {
		return nil
	}
	m.from.watermark = m.watermark
	least := int64(batch.EndOfTime)
	for _, c := range in.channels {
		if c.input == m.from.input {
			least = min(least, c.watermark)
		}
	}
	return s.head.Advance(m.from.input, least)
}
