package task

import (
	"context"
	"sync"
	"time"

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
	// catchUps have not been passed on yet.
	catchUps []func()
	// lastBarrier is the checkpoint of the last barrier taken out, and committed reports that it has since completed.
	lastBarrier uint64
	committed   bool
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

// CatchUp has a source subtask call done once it has emitted all that its external table holds now. It never blocks.
func (s *Subtask) CatchUp(done func()) {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	s.mail.catchUps = append(s.mail.catchUps, done)
	s.mail.notify()
}

// Committed tells a source subtask that a checkpoint is complete. It never blocks.
func (s *Subtask) Committed(checkpoint uint64) {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	s.mail.committed = checkpoint == s.mail.lastBarrier
	s.mail.notify()
}

// passOn tells src of commits and flushes.
func (m *mailbox) passOn(src source.Source) {
	m.mu.Lock()
	catchUps, committed := m.catchUps, m.committed
	m.catchUps, m.committed = nil, false
	m.mu.Unlock()
	endless, external := src.(source.Endless)
	if external && committed {
		endless.Committed()
	}
	for _, done := range catchUps {
		if external {
			endless.CatchUp(done)
		} else {
			done()
		}
	}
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
	m.barriers, m.lastBarrier, m.committed = m.barriers[1:], barrier.Checkpoint, false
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
		s.mail.passOn(s.source)
		granted, barrier := s.mail.next(s.source)
		if barrier != nil {
			if err := s.checkpoint(*barrier); err != nil {
				return err
			}
			continue
		}
		if err := s.step(ctx, granted); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// step reads about a batch, or else waits for something to do.
func (s *Subtask) step(ctx context.Context, granted table.Seq) error {
	if delay := s.member.delay(); delay > 0 {
		return s.pause(ctx, time.After(delay))
	}
	outer := s.head.Enter(0, 0)
	busy, err := s.source.Step(ctx, granted)
	if s.head.Leave(outer); err != nil || busy {
		return err
	}
	s.member.ranDry()
	return s.pause(ctx, nil)
}

// tickSource lets time pass for the source, if there is one, and notes how its splits stand.
func (s *Subtask) tickSource(barrier Barrier, ack *Ack) error {
	if s.source == nil {
		return nil
	}
	defer s.head.Leave(s.head.Enter(0, 0))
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

// pause sends part-filled batches, then waits to be woken, or until the given time.
func (s *Subtask) pause(ctx context.Context, until <-chan time.Time) error {
	if err := s.sendAll(nil); err != nil {
		return err
	}
	resume := s.gauge.Idle()
	select {
	case <-s.mail.wake:
		s.gauge.Resume(resume)
		return s.chain.Relieve()
	case <-until:
		s.gauge.Resume(resume)
		return nil
	case <-ctx.Done():
		return nil
	}
}
