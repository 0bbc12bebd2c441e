package jobmaster

import (
	"context"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/exec/table"
)

// never is when a held job would restart by itself.
var never = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

type (
	// Hold ends the attempt and begins no other until Release, so that the last checkpoint stays the last.
	// A job that would be running is Restarting meanwhile. It keeps its slots, and those who wait for it go on waiting.
	Hold struct{}
	// Release ends a Hold. The job goes on in its new Shape, or as it was if that is nil.
	Release struct{ Shape *Shape }
)

// A Shape is another way to run a job's operators, and its last checkpoint's states dealt out to suit.
type Shape struct {
	// JobGraph is encoded.
	JobGraph  []byte
	Execution *executiongraph.Graph
	Interval  time.Duration
	States    [][]table.Part
}

func (Hold) happen(s *step) {
	s.held = true
	if s.Phase == Created || s.Phase == Running || s.Phase == Restarting {
		s.cancel()
		s.failures = 0
		s.schedule()
	}
}

// awaitRelease takes the place of an attempt that would begin during a Hold.
func (s *step) awaitRelease() {
	s.Phase, s.Cause, s.Placement, s.retryAt = Restarting, nil, resourcemanager.Placement{}, never
}

func (e Release) happen(s *step) {
	s.held = false
	if shape := e.Shape; shape != nil {
		s.graph, s.interval, s.states = shape.Execution, shape.Interval, shape.States
		s.Reshapes++
	}
	if s.Phase == Restarting {
		s.schedule()
	}
}

// Reshape calls store during a Hold, and goes on with the Shape that it returns, or as before if it fails.
// Calls must not overlap.
func (m *JobMaster) Reshape(store func() (*Shape, error)) error {
	_ = m.call(Hold{}) // Neither event stores anything, so neither can fail.
	shape, err := store()
	_ = m.call(Release{shape})
	m.settle()
	return err
}

// Hold keeps the last checkpoint the last, until release or Stop. It must not overlap with another, or with Reshape.
func (m *JobMaster) Hold() (release func()) {
	_ = m.call(Hold{}) // Neither event stores anything, so neither can fail.
	return func() { _ = m.call(Release{}) }
}

// Retire is Stop for a job whose id another takes on. It returns the last attempt, which that one's must follow.
func (m *JobMaster) Retire() executiongraph.Attempt {
	m.Stop()
	return m.job.attempt
}

// saveWait bounds the wait of SaveWork, since a job that is stuck is one that people want to pause or change.
const saveWait = 4 * time.Second

// SaveWork waits a few seconds at most for a checkpoint of the work done so far. Its only error is that of ctx.
func (m *JobMaster) SaveWork(ctx context.Context) error {
	saving, cancel := context.WithTimeout(ctx, saveWait)
	defer cancel()
	if _, err := m.Await(saving, Goal{Purpose: Halt}); err != nil {
		return ctx.Err()
	}
	return nil
}
