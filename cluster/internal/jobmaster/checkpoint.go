package jobmaster

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/sql"
)

// recentCheckpoints is how many checkpoints a job remembers for people to look at.
const recentCheckpoints = 16

type inFlight struct {
	barrier task.Barrier
	began   time.Time
	// drains reports that every bounded source had ended before the barrier.
	drains bool
	acks   []*task.Ack
	// commit is set once every ack is in.
	commit *Commit
}

func (e InputChanged) happen(s *step) { s.changed = max(s.changed, e.Seq) }

func (s *step) grant() {
	if s.changed > s.run.granted {
		s.run.granted = s.changed
		s.emit(Grant{s.attempt, s.changed})
	}
}

func (e SourceEnded) happen(s *step) {
	if s.Phase == Running && s.knows(e.Subtask) && !s.run.ended[e.Subtask] {
		s.run.ended = slices.Clone(s.run.ended)
		s.run.ended[e.Subtask], s.run.endUnsaved = true, true
	}
}

func (j *Job) knows(subtask int) bool { return subtask >= 0 && subtask < len(j.graph.Subtasks) }

// reading reports whether a subtask of one of the given feeds has not ended in the running attempt.
func (j *Job) reading(feeds ...executiongraph.Feed) bool {
	for i, subtask := range j.graph.Subtasks {
		if slices.Contains(feeds, subtask.Feed) && !j.run.ended[i] {
			return true
		}
	}
	return false
}

// dirty reports whether the running attempt may hold anything that the last checkpoint does not.
func (j *Job) dirty() bool {
	return j.Checkpoint.ID == 0 || j.changed > j.Checkpoint.Seq || !j.Checkpoint.Drained || j.Checkpoint.Lag.Pending ||
		j.run.endUnsaved || j.reading(executiongraph.Unbounded)
}

// atEnd reports whether the next checkpoint would be the first to show the end of the bounded sources, or of all.
func (j *Job) atEnd() bool {
	return j.run.endUnsaved && !j.reading(executiongraph.Bounded) &&
		(!j.Checkpoint.Drained || !j.reading(executiongraph.Table, executiongraph.Unbounded))
}

func (s *step) triggerIfDue() {
	if s.run.inFlight != nil || !s.dirty() && !s.Checkpoint.outdated(s.clock()) {
		return
	}
	if s.now.Before(s.run.nextPeriodic) && !s.atEnd() && !s.run.moving && !slices.ContainsFunc(s.waiters, s.urges) {
		return
	}
	s.begun++
	s.run.nextPeriodic, s.run.endUnsaved = s.now.Add(s.interval), false
	s.run.inFlight = &inFlight{
		barrier: task.Barrier{Checkpoint: s.begun, Seq: s.run.granted, Time: s.tellTime(), Lead: s.Checkpoint.lead()},
		began:   s.now,
		drains:  !s.reading(executiongraph.Bounded),
		acks:    make([]*task.Ack, len(s.graph.Subtasks)),
	}
	s.emit(Trigger{s.attempt, s.run.inFlight.barrier})
}

// overdueAt returns when the checkpoint in flight is given up, or the zero time if there is no such limit. The limit
// doubles with each that is given up, since a barrier may have a long backlog to get through, and must do so in the end.
func (j *Job) overdueAt() time.Time {
	const enoughDoublings = 10
	if j.timeout == 0 || j.run.inFlight == nil || j.run.inFlight.commit != nil {
		return time.Time{}
	}
	return j.run.inFlight.began.Add(j.timeout << min(j.timeouts, enoughDoublings))
}

func (s *step) timeOut() {
	flight := s.run.inFlight
	late := s.graph.Subtasks[slices.Index(flight.acks, nil)]
	cause := sql.Errorf(sql.QueryCanceled, "checkpoint %d did not complete within %s", flight.barrier.Checkpoint, s.overdueAt().Sub(flight.began)).
		WithDetail("The first that had not acknowledged it was subtask %d of task %d.", late.Index, late.Task).
		WithHint("The next one gets twice as long. If the query is only slow, raise --checkpoint-timeout.")
	s.timeouts++
	Broke{cause}.happen(s)
}

func (e Acked) happen(s *step) {
	if s.run.inFlight == nil || !s.knows(e.Subtask) {
		return
	}
	flight := *s.run.inFlight
	if e.Ack.Checkpoint != flight.barrier.Checkpoint || flight.acks[e.Subtask] != nil {
		return
	}
	flight.acks = slices.Clone(flight.acks)
	flight.acks[e.Subtask] = &e.Ack
	s.run.inFlight = &flight
	if slices.Contains(flight.acks, nil) {
		return
	}
	if commit := s.gather(&flight); worthCommitting(commit, flight.acks) {
		flight.commit = &commit
		s.emit(commit)
	} else {
		s.complete(flight.barrier.Checkpoint)
	}
}

func (s *step) complete(checkpoint uint64) {
	s.completed, s.timeouts, s.Cause, s.run.inFlight = checkpoint, 0, nil, nil
	if s.graph.Count(executiongraph.Unbounded) > 0 {
		s.emit(Completed{s.attempt, checkpoint})
	}
}

func (s *step) gather(flight *inFlight) Commit {
	commit := Commit{Attempt: s.attempt, Previous: s.Checkpoint, PreviousStates: s.states, Restarts: s.Restarts}
	next := Checkpoint{
		ID: flight.barrier.Checkpoint, Seq: flight.barrier.Seq, Watermark: batch.EndOfTime,
		Time: flight.barrier.Time, NextTick: nextTick(flight.acks), Lag: lagOf(flight.acks, s.Checkpoint.Seq),
		RowsRead: s.Checkpoint.RowsRead, RowsWritten: s.Checkpoint.RowsWritten, RowsFollowed: s.Checkpoint.RowsFollowed,
		CompletedAt: s.now, Duration: s.now.Sub(flight.began),
	}
	for subtask, ack := range flight.acks {
		commit.States = append(commit.States, ack.State)
		commit.Rows = append(commit.Rows, ack.Rows...)
		commit.Rejected = append(commit.Rejected, ack.Rejected...)
		next.Watermark = min(next.Watermark, ack.Watermark)
		if ack.OpenWindows > 0 && (next.OpenWindows == 0 || ack.NextClose < next.NextClose) {
			next.NextClose = ack.NextClose
		}
		next.OpenWindows += ack.OpenWindows
		next.RowsRead += ack.RowsRead
		if s.graph.Subtasks[subtask].Feed == executiongraph.Unbounded {
			next.RowsFollowed += ack.RowsRead
		}
		next.RowsWritten += ack.RowsWritten
		next.Bytes += ack.StateBytes + totalBytes(ack.Rows) + totalBytes(ack.Rejected)
	}
	next.Drained = s.Checkpoint.Drained || flight.drains || next.Watermark == batch.EndOfTime
	commit.Next = next
	return commit
}

func totalBytes(parts []table.Part) int64 {
	var total int64
	for _, part := range parts {
		total += part.Bytes
	}
	return total
}

// worthCommitting is false for a job whose external sources are quiet. A later Seq alone is worth a commit,
// because the input tables keep their changes until then. A watermark alone is not: it is that of processing time,
// since any other moves with the state of its source.
func worthCommitting(c Commit, acks []*task.Ack) bool {
	return c.Previous.ID == 0 || c.Next.Seq != c.Previous.Seq || c.Next.Drained != c.Previous.Drained ||
		c.Next.Watermark == batch.EndOfTime ||
		c.Next.NextTick != c.Previous.NextTick || c.Next.Lag != c.Previous.Lag ||
		slices.ContainsFunc(acks, func(ack *task.Ack) bool { return ack.Changed })
}

func (e Committed) happen(s *step) {
	if s.run.inFlight == nil || s.run.inFlight.commit == nil {
		return
	}
	commit := s.run.inFlight.commit
	s.Checkpoint, s.states, s.CommittedAt = commit.Next, commit.States, e.Seq
	s.Recent = slices.Concat(s.Recent[max(0, len(s.Recent)+1-recentCheckpoints):], []Checkpoint{commit.Next})
	s.failures = 0
	s.complete(commit.Next.ID)
	if commit.Next.Drained {
		s.graceUntil = time.Time{}
	}
	if commit.Next.Watermark == batch.EndOfTime {
		s.halt(Finished)
	}
}
