package jobmaster

import (
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/exec/table"
)

// patience is how many failures in a row a waiter sits through. Their backoffs add up to less than a second.
const patience = 5

// A Purpose says why someone waits for a job.
type Purpose int

const (
	// Read waits for a checkpoint that reflects the input tables up to the goal's Seq.
	Read Purpose = iota
	// Flush also waits for bounded sources to end, for all that unbounded ones held when it came,
	// and for what the clock has brought about.
	Flush
	// Halt waits for the work done so far to be saved. It does not wait for a job that is not running.
	Halt
)

// A Goal is what a waiter waits for.
type Goal struct {
	Purpose Purpose
	// Seq is a commit that has been made.
	Seq table.Seq
}

type waiter struct {
	id uint64
	Goal
	// begun is the last checkpoint begun before the waiter came.
	begun uint64
	// came is the job's clock at that moment.
	came int64
	// token is set for a flush. Attempt caughtUpIn had answered it for every unbounded source
	// when caughtUpAt was the last checkpoint begun.
	token, caughtUpIn, caughtUpAt uint64
}

func (e Await) happen(s *step) {
	s.changed = max(s.changed, e.Goal.Seq)
	w := waiter{id: e.Waiter, Goal: e.Goal, begun: s.begun, came: s.clock()}
	if e.Goal.Purpose == Flush && s.graph.Count(executiongraph.Unbounded) > 0 {
		s.token++
		w.token = s.token
	}
	s.waiters = append(slices.Clip(s.waiters), w)
	// Whoever asks for a flush may have removed the cause, so it gets a try of its own rather than an old error.
	if e.Goal.Purpose == Flush && s.Phase == Restarting && s.failures >= patience {
		s.schedule()
	}
}

func (e Abandon) happen(s *step) {
	s.waiters = slices.DeleteFunc(slices.Clone(s.waiters), func(w waiter) bool { return w.id == e.Waiter })
}

func (s *step) answerWaiters() {
	var still []waiter
	for _, w := range s.waiters {
		if met := s.meets(w); met || s.hopeless(w) {
			s.emit(Answer{w.id, met})
		} else {
			still = append(still, w)
		}
	}
	s.waiters = still
}

func (j *Job) meets(w waiter) bool {
	switch {
	case w.Purpose == Read || j.Phase == Finished:
		return j.Reflects(w.Seq)
	case w.Purpose == Flush:
		return !j.Halted() && j.Reflects(w.Seq) && j.Checkpoint.Drained && j.showsTime(w) &&
			(w.token == 0 || j.caughtUp(w) && j.savedSince(w.caughtUpAt))
	default:
		return j.savedSince(w.begun)
	}
}

// savedSince reports whether a checkpoint after the given one has completed. An idle job begins none, and needs none.
func (j *Job) savedSince(checkpoint uint64) bool {
	return j.completed > checkpoint || j.Phase == Running && j.run.inFlight == nil && !j.dirty()
}

func (j *Job) hopeless(w waiter) bool {
	if w.Purpose == Halt {
		return j.Phase != Running
	}
	return j.Halted() || j.Phase == Restarting && j.failures >= patience
}

// urges reports whether a checkpoint begun now would end the wait.
func (j *Job) urges(w waiter) bool {
	switch w.Purpose {
	case Read:
		return j.graceUntil.IsZero()
	case Flush:
		return j.caughtUp(w) && (j.Checkpoint.Drained || !j.reading(executiongraph.Bounded))
	default:
		return true
	}
}
