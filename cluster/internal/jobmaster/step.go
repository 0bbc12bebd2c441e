package jobmaster

import (
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/sql"
)

// An Event is something that happened to a job.
type Event struct {
	At time.Time
	// Attempt is the number of the attempt that the event is about, or 0 if it is about the job.
	Attempt uint64
	What    Happening
}

// A Happening is one of the types below.
type Happening interface{ happen(*step) }

// What happens to a job.
type (
	// Start is a job's first event.
	Start struct{}
	// Tick only tells the time. One is due at the job's Deadline.
	Tick struct{}
	// InputChanged says that a commit changed an input table.
	InputChanged struct{ Seq table.Seq }
	// Await asks for an Answer once the goal is met or out of reach.
	Await struct {
		Waiter uint64
		Goal   Goal
	}
	// Abandon withdraws an Await.
	Abandon struct{ Waiter uint64 }
	// Pause halts the job at its last checkpoint.
	Pause struct{}
	// Resume starts a paused or failed job, and cuts a backoff short.
	Resume struct{}
	// Fail halts the job for a cause outside it, whatever that is, until Resume.
	Fail struct{ Cause *sql.Error }
	// Stop is a job's last event.
	Stop struct{}
)

// What happens to an attempt.
type (
	// SlotsOffered gives the attempt its slots.
	SlotsOffered struct{ Placement resourcemanager.Placement }
	// SlotsLacking says that it must wait for them.
	SlotsLacking struct{ Lack resourcemanager.Lack }
	// SlotsLeaving says that one of their TaskManagers is about to stop.
	SlotsLeaving struct{}
	// Acked brings one subtask's share of a checkpoint.
	Acked struct {
		Subtask int
		Ack     task.Ack
	}
	// SourceEnded says that a source subtask has emitted all that it ever will.
	SourceEnded struct{ Subtask int }
	// CaughtUp answers a CatchUp for one subtask.
	CaughtUp struct {
		Subtask int
		Token   uint64
	}
	// Committed says that a Commit took effect as the given commit.
	Committed struct{ Seq table.Seq }
	// Broke says that a subtask or a Commit failed, or that the slots are gone.
	Broke struct{ Cause *sql.Error }
)

// An Effect is one of the types below. Effects are run in order.
type Effect interface{ effect() }

type (
	// Save stores whether the job is paused or has failed. It comes first among the effects of its step.
	Save struct {
		Paused   bool
		Failure  *sql.Error
		Restarts int
	}
	// Commit stores a checkpoint and its rows in one transaction.
	// Its outcome, Committed or Broke, must be the job's next event.
	Commit struct {
		Attempt        executiongraph.Attempt
		Previous, Next Checkpoint
		// Each of these two has one entry for each subtask, but there are no PreviousStates before the first commit.
		PreviousStates, States [][]table.Part
		Rows, Rejected         []table.Part
		Restarts               int
	}
	// Negotiate requests or releases slots.
	Negotiate struct{ Event resourcemanager.Event }
	// Deploy starts an attempt. States is nil if the job has no checkpoint.
	Deploy struct {
		Attempt   executiongraph.Attempt
		Placement resourcemanager.Placement
		Seq       table.Seq
		States    [][]table.Part
		Time      int64
	}
	// Grant lets the sources read tables up to Seq.
	Grant struct {
		Attempt executiongraph.Attempt
		Seq     table.Seq
	}
	// Trigger begins a checkpoint.
	Trigger struct {
		Attempt executiongraph.Attempt
		Barrier task.Barrier
	}
	// CatchUp asks each unbounded source to say when it has emitted all that there is to read at present.
	CatchUp struct {
		Attempt executiongraph.Attempt
		Token   uint64
	}
	// Completed tells unbounded sources that a checkpoint is committed, or had nothing to commit.
	Completed struct {
		Attempt    executiongraph.Attempt
		Checkpoint uint64
	}
	// Cancel ends an attempt.
	Cancel struct{ Attempt executiongraph.Attempt }
	// Answer ends an Await. If the goal was not met, the job's Status says why.
	Answer struct {
		Waiter uint64
		Met    bool
	}
)

func (Save) effect()      {}
func (Commit) effect()    {}
func (Negotiate) effect() {}
func (Deploy) effect()    {}
func (Grant) effect()     {}
func (Trigger) effect()   {}
func (CatchUp) effect()   {}
func (Completed) effect() {}
func (Cancel) effect()    {}
func (Answer) effect()    {}

// Step returns the job after event, and the effects to run. It leaves j as it was.
func Step(j Job, event Event) (Job, []Effect) {
	if event.Attempt != 0 && event.Attempt != j.attempt.Number {
		return j, nil // Stale: it comes from an attempt that has been replaced.
	}
	s := step{Job: j, now: event.At}
	event.What.happen(&s)

	if !s.now.Before(s.graceUntil) {
		s.graceUntil = time.Time{}
	}
	if overdue := s.overdueAt(); !overdue.IsZero() && !s.now.Before(overdue) {
		s.timeOut()
	}
	if s.Phase == Restarting && !s.now.Before(s.retryAt) {
		s.schedule()
	}
	if s.Phase == Running {
		s.catchUp()
	}
	s.answerWaiters()
	if s.run.moving && s.savedSince(s.run.moveAfter) {
		s.cancel()
		s.schedule()
		s.answerWaiters()
	}
	if s.Phase == Running {
		s.grant()
		s.triggerIfDue()
		if !s.dirty() {
			s.Cause = nil
		}
	}
	return s.Job, s.effects
}

// Deadline returns when the job needs a Tick, or the zero time if it needs none.
func (j *Job) Deadline() time.Time {
	var deadline time.Time
	switch {
	case j.Phase == Restarting:
		deadline = j.retryAt
	case j.run.inFlight != nil:
		deadline = j.overdueAt()
	case j.Phase == Running && j.dirty():
		deadline = j.run.nextPeriodic
	case j.Phase == Running && j.Checkpoint.NextTick != 0:
		if deadline = time.UnixMicro(j.Checkpoint.NextTick); deadline.Before(j.run.nextPeriodic) {
			deadline = j.run.nextPeriodic
		}
	}
	if deadline.IsZero() || !j.graceUntil.IsZero() && j.graceUntil.Before(deadline) {
		return j.graceUntil
	}
	return deadline
}

// A step is a Job in the middle of an event.
type step struct {
	Job
	now     time.Time
	effects []Effect
}

func (s *step) emit(effect Effect) { s.effects = append(s.effects, effect) }

func (Tick) happen(*step) {}
