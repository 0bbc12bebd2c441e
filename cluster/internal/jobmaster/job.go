// Package jobmaster runs one job: it gets slots, deploys attempts, grants input, takes checkpoints, restarts
// after failures, and tells those who wait when the job has caught up.
//
// Step makes every decision. It does no I/O and reads no clock. A JobMaster feeds it events and runs its effects.
// At most one checkpoint is in flight, and a job with nothing to do has no timer and no effects.
// What a commit writes, and how jobs depend on each other, is left to package dispatcher.
package jobmaster

import (
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

// A Phase is where a job is in its life. All legal changes of phase are in lifecycle.go.
type Phase string

// The phases. A job is Created whenever it waits for slots, and Stopped once it is dropped or the cluster closes.
const (
	Created    Phase = "CREATED"
	Running    Phase = "RUNNING"
	Restarting Phase = "RESTARTING"
	Paused     Phase = "PAUSED"
	Finished   Phase = "FINISHED"
	Failed     Phase = "FAILED"
	Stopped    Phase = "STOPPED"
)

// A Checkpoint sums up one committed checkpoint. Before a job's first, ID is 0 and Seq is the commit that created it.
type Checkpoint struct {
	ID uint64 `json:"id"`
	// Seq is the commit up to which the input tables are reflected.
	Seq table.Seq `json:"seq"`
	// Drained reports that every bounded source is reflected to its end.
	Drained bool `json:"drained"`

	// Time is the instant that the checkpoint shows, and NextTick when the clock alone would next change that, or 0.
	// Both are microseconds since 1970.
	Time     int64 `json:"time,omitempty"`
	NextTick int64 `json:"next_tick,omitempty"`
	// Lag is set while idle splits hold the watermark back, which the next checkpoint ends.
	Lag Lag `json:"lag,omitzero"`

	Watermark   int64 `json:"watermark"`
	OpenWindows int64 `json:"open_windows"`
	NextClose   int64 `json:"next_close"`
	// RowsRead and RowsWritten count from the job's creation.
	RowsRead    int64 `json:"rows_read"`
	RowsWritten int64 `json:"rows_written"`
	// RowsFollowed counts those of RowsRead that came from unbounded splits.
	RowsFollowed int64 `json:"rows_followed,omitempty"`

	CompletedAt time.Time     `json:"completed_at"`
	Duration    time.Duration `json:"duration"`
	Bytes       int64         `json:"bytes"`
}

// A Failure is what made a job restart or fail.
type Failure struct {
	At    time.Time
	Cause *sql.Error
}

// Status is what others may know of a job. Its slices and pointers are shared and never changed.
type Status struct {
	Phase Phase
	// Cause is why the job is Failed or Restarting. After several failures in a row it stays while
	// the job runs, until that has saved its work, so that a job that keeps failing never looks sound.
	Cause *sql.Error
	// Lack is set once a Created job has heard that there are not enough slots.
	Lack      *resourcemanager.Lack
	Placement resourcemanager.Placement
	Restarts  int
	// Failures holds the last few since NewJob, oldest first.
	Failures []Failure
	// Reshapes counts the Shapes that the job has taken since NewJob. Placement is for the last.
	Reshapes int

	Checkpoint Checkpoint
	// Recent holds the last few checkpoints, oldest first.
	Recent []Checkpoint
	// CommittedAt is a commit as of which the job's tables show Checkpoint.
	CommittedAt table.Seq

	// graceUntil is set while readers of a fresh job wait for its bounded sources to end.
	graceUntil time.Time
}

// Halted reports that the job will not move until something else changes.
func (s *Status) Halted() bool {
	return s.Phase != Running && s.Phase != Restarting && (s.Phase != Created || s.Lack != nil)
}

// Reflects reports whether a read that needs the input tables up to seq has nothing to wait for.
func (s *Status) Reflects(seq table.Seq) bool {
	return s.Phase == Finished || s.Checkpoint.ID > 0 && s.Checkpoint.settled() >= seq && s.graceUntil.IsZero()
}

// A Job is the whole state of a JobMaster. Step copies a slice before it changes one, so a Job is a value.
type Job struct {
	Status
	graph    *executiongraph.Graph
	interval time.Duration
	// timeout is how long a checkpoint may take, or zero for ever. timeouts counts those in a row that took longer.
	timeout  time.Duration
	timeouts int

	attempt executiongraph.Attempt
	// states holds each subtask's state at Checkpoint.
	states [][]table.Part
	// changed is the last commit known to have changed an input table.
	changed table.Seq
	// begun and completed number the last checkpoints to be so, whether or not there was anything to commit.
	begun, completed uint64
	// time is the latest that any attempt has been told.
	time int64
	// failures counts failures in a row with no commit between them.
	failures int
	retryAt  time.Time
	// held is set from a Hold to its Release.
	held    bool
	waiters []waiter
	// token numbers the flushes.
	token uint64
	run   run
}

// run is the part of a Job that starts afresh with each attempt.
type run struct {
	deployedAt time.Time
	granted    table.Seq
	// nextPeriodic is when a checkpoint is due if there is anything to save.
	nextPeriodic time.Time
	// ended marks the source subtasks that have ended, and endUnsaved that one did so after the last barrier.
	ended      []bool
	endUnsaved bool
	inFlight   *inFlight
	// asked is the last token that the unbounded sources were sent, and caughtUp the last that each answered.
	asked    uint64
	caughtUp []uint64
	// moving is set if the job is to leave its slots once a checkpoint after moveAfter has completed.
	moving    bool
	moveAfter uint64
}

// Saved is what is stored of a job, and all that a JobMaster needs to take it up.
type Saved struct {
	Checkpoint Checkpoint
	States     [][]table.Part
	Paused     bool
	Failure    *sql.Error
	Restarts   int
}

// NewJob returns a job that awaits Start. Its attempts come after last, and its tables show saved as of commit at.
func NewJob(graph *executiongraph.Graph, interval time.Duration, last executiongraph.Attempt, saved Saved, at table.Seq) Job {
	j := Job{
		Status: Status{Phase: Created, Restarts: saved.Restarts, Checkpoint: saved.Checkpoint, CommittedAt: at},
		graph:  graph, interval: interval, attempt: last, states: saved.States,
		changed: saved.Checkpoint.Seq, begun: saved.Checkpoint.ID, completed: saved.Checkpoint.ID,
		time: max(saved.Checkpoint.Time, saved.Checkpoint.CompletedAt.UnixMicro()),
	}
	if saved.Checkpoint.ID == 0 {
		j.Checkpoint.Watermark, j.Checkpoint.Drained = batch.NoWatermark, graph.Count(executiongraph.Bounded) == 0
	} else {
		j.Recent = []Checkpoint{saved.Checkpoint}
	}
	switch {
	case saved.Failure != nil:
		j.Phase, j.Cause = Failed, saved.Failure
	case j.Checkpoint.Watermark == batch.EndOfTime:
		j.Phase = Finished
	case saved.Paused:
		j.Phase = Paused
	}
	return j
}
