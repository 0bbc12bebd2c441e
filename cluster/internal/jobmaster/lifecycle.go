package jobmaster

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/sql"
)

const (
	// The wait before a restart doubles from firstBackoff, which a passing fault costs a reader, to maxBackoff.
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// stableAfter is how long an attempt must last for its failure not to count as one in a row.
	stableAfter = time.Minute
	// grace is how long readers wait for the bounded sources of a fresh job, so that a small file shows whole.
	grace = 500 * time.Millisecond
	// recentFailures bounds Status.Failures.
	recentFailures = 16
)

func (Start) happen(s *step) {
	if s.Phase == Created {
		s.schedule()
	}
}

// schedule begins an attempt. A job keeps its slots through a restart, so it is then offered them at once.
func (s *step) schedule() {
	if s.held {
		s.awaitRelease()
		return
	}
	s.attempt.Number++
	s.Phase, s.Placement = Created, resourcemanager.Placement{}
	if s.failures < patience {
		s.Cause = nil
	}
	s.emit(Negotiate{resourcemanager.Requested{Attempt: s.attempt, Slots: s.graph.Slots}})
}

func (e SlotsLacking) happen(s *step) {
	if s.Phase == Created {
		s.Lack = &e.Lack
	}
}

func (e SlotsOffered) happen(s *step) {
	if s.Phase != Created {
		return
	}
	s.Phase, s.Lack, s.Placement = Running, nil, e.Placement
	s.run = run{
		deployedAt: s.now, granted: s.Checkpoint.Seq, nextPeriodic: s.now,
		ended: make([]bool, len(s.graph.Subtasks)), caughtUp: make([]uint64, len(s.graph.Subtasks)),
	}
	if !s.Checkpoint.Drained {
		// Sources that end within the interval then cost one checkpoint, and never show a part of their answer.
		s.run.nextPeriodic = s.now.Add(s.interval)
		if s.Checkpoint.ID == 0 && s.Restarts == 0 {
			s.graceUntil = s.now.Add(grace)
		}
	}
	s.emit(Deploy{s.attempt, e.Placement, s.Checkpoint.Seq, s.states, s.tellTime()})
}

func (SlotsLeaving) happen(s *step) {
	if s.Phase == Running && !s.run.moving {
		s.run.moving, s.run.moveAfter = true, s.begun
	}
}

func (e Broke) happen(s *step) {
	// Slots can be revoked before their offer has arrived.
	if s.Phase != Running && s.Phase != Created {
		return
	}
	if !task.Passing(e.Cause) {
		Fail(e).happen(s)
		return
	}
	// While someone waits every failure counts, or slow attempts could keep them waiting for ever.
	if s.Phase == Running && s.now.Sub(s.run.deployedAt) >= stableAfter && len(s.waiters) == 0 {
		s.failures = 0
	}
	s.cancel()
	s.Phase, s.Cause, s.retryAt = Restarting, e.Cause, s.now.Add(backoff(s.failures))
	s.failures++
	s.Restarts++
	s.remember(e.Cause)
}

func (s *step) remember(cause *sql.Error) {
	kept := s.Failures[max(0, len(s.Failures)+1-recentFailures):]
	s.Failures = append(slices.Clip(kept), Failure{s.now, cause})
}

func (e Fail) happen(s *step) {
	if s.Phase != Failed && s.Phase != Stopped {
		s.emit(Save{Failure: e.Cause, Restarts: s.Restarts})
		s.halt(Failed)
		s.Cause = e.Cause
		s.remember(e.Cause)
	}
}

func backoff(earlierFailures int) time.Duration {
	const enoughDoublings = 20
	return min(firstBackoff<<min(earlierFailures, enoughDoublings), maxBackoff)
}

func (Pause) happen(s *step) {
	if s.Phase != Paused && s.Phase != Finished && s.Phase != Stopped {
		s.emit(Save{Paused: true, Restarts: s.Restarts})
		s.halt(Paused)
	}
}

func (Resume) happen(s *step) {
	if s.Phase == Paused || s.Phase == Failed {
		s.emit(Save{Restarts: s.Restarts})
	} else if s.Phase != Restarting {
		return
	}
	s.failures = 0
	if s.Checkpoint.Watermark == batch.EndOfTime { // It was failed from outside after it had finished.
		s.halt(Finished)
	} else {
		s.schedule()
	}
}

func (Stop) happen(s *step) { s.halt(Stopped) }

// halt ends the attempt, if there is one, and gives up its slots.
func (s *step) halt(phase Phase) {
	s.cancel()
	if s.Phase == Created || s.Phase == Running || s.Phase == Restarting {
		s.emit(Negotiate{resourcemanager.Released{Attempt: s.attempt}})
	}
	s.Phase, s.Cause, s.Placement, s.graceUntil = phase, nil, resourcemanager.Placement{}, time.Time{}
}

func (s *step) cancel() {
	if s.Phase == Running {
		s.emit(Cancel{s.attempt})
	}
	s.run, s.Lack = run{}, nil
}
