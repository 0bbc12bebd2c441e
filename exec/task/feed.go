package task

import (
	"context"
	"sync"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/source"
	"github.com/millrace-sql/millrace/exec/table"
)

// A mailbox holds what the JobMaster has told a source subtask.
type mailbox struct {
	wake chan struct{}

	mu       sync.Mutex
	granted  table.Seq
	barriers []Barrier
}

// Grant lets a source subtask read stored and sink tables up to a commit. It never blocks.
// A grant that follows a Trigger takes effect after that barrier.
func (s *Subtask) Grant(seq table.Seq) {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	s.mail.granted = max(s.mail.granted, seq)
	s.mail.notify()
}

// Trigger asks a source subtask to emit a barrier. It never blocks.
func (s *Subtask) Trigger(barrier Barrier) {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	s.mail.barriers = append(s.mail.barriers, barrier)
	s.mail.notify()
}

func (m *mailbox) notify() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// next returns how far src may read. If src has come to a barrier, it also takes that out and returns it.
func (m *mailbox) next(src source.Source) (table.Seq, *Barrier) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.barriers) == 0 {
		return m.granted, nil
	}
	barrier := m.barriers[0]
	if !src.Reached(barrier.Seq) {
		return barrier.Seq, nil
	}
	m.barriers = m.barriers[1:]
	return barrier.Seq, &barrier
}

// runSource drives a task that starts with a source.
func (s *Subtask) runSource(ctx context.Context) error {
	for ended := false; ctx.Err() == nil; {
		watermark := s.source.Watermark()
		if err := s.head.Advance(0, watermark); err != nil {
			return err
		}
		if watermark == batch.EndOfTime && !ended {
			ended = true
			s.config.OnSourceEnd()
		}
		granted, barrier := s.mail.next(s.source)
		if barrier != nil {
			if err := s.checkpoint(*barrier); err != nil {
				return err
			}
			continue
		}
		busy, err := s.source.Step(ctx, granted)
		if err == nil && !busy {
			err = s.pause(ctx)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// tickSource lets time pass for the source, if there is one, and notes how its splits stand.
func (s *Subtask) tickSource(barrier Barrier, ack *Ack) error {
	if s.source == nil {
		return nil
	}
	standing, err := s.source.Tick(barrier.Time, barrier.Lead)
	if standing == nil {
		return err
	}
	ack.Splits = &Splits{Active: standing.Active, Idle: standing.Idle, Greatest: standing.Greatest}
	ack.wantTick(standing.NextTick)
	return s.head.Advance(0, s.source.Watermark())
}

// wantTick brings NextTick forward, unless at is batch.EndOfTime.
func (a *Ack) wantTick(at int64) {
	if at != batch.EndOfTime && (a.NextTick == 0 || at < a.NextTick) {
		a.NextTick = max(at, 1)
	}
}

// pause sends part-filled batches, then waits for something to do.
func (s *Subtask) pause(ctx context.Context) error {
	if err := s.sendAll(nil); err != nil {
		return err
	}
	select {
	case <-s.mail.wake:
	case <-ctx.Done():
	}
	return nil
}
