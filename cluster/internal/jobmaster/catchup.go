package jobmaster

import (
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
)

// catchUp asks the unbounded sources about the flushes that they have not heard of, and notes which they have answered.
func (s *step) catchUp() {
	ask := s.run.asked
	for i, w := range s.waiters {
		switch {
		case s.caughtUp(w):
		case s.answered(w.token):
			s.waiters = slices.Clone(s.waiters)
			s.waiters[i].caughtUpIn, s.waiters[i].caughtUpAt = s.attempt.Number, s.begun
		default:
			ask = max(ask, w.token)
		}
	}
	if ask > s.run.asked {
		s.run.asked = ask
		s.emit(CatchUp{s.attempt, ask})
	}
}

// caughtUp counts only the present attempt, since what an earlier one emitted may have been lost with it.
func (j *Job) caughtUp(w waiter) bool { return w.token == 0 || w.caughtUpIn == j.attempt.Number }

func (j *Job) answered(token uint64) bool {
	for i, subtask := range j.graph.Subtasks {
		if subtask.Feed == executiongraph.Unbounded && !j.run.ended[i] && j.run.caughtUp[i] < token {
			return false
		}
	}
	return true
}

func (e CaughtUp) happen(s *step) {
	if s.Phase == Running && s.knows(e.Subtask) && e.Token > s.run.caughtUp[e.Subtask] {
		s.run.caughtUp = slices.Clone(s.run.caughtUp)
		s.run.caughtUp[e.Subtask] = e.Token
	}
}
