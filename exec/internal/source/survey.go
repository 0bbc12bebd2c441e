package source

import (
	"context"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/exec/internal/driver"
)

// A surveyor lists the splits of a growing table in the background, so that a slow system holds up no barrier.
type surveyor struct {
	cancel context.CancelFunc
	done   chan struct{}
	urged  chan struct{}

	mu sync.Mutex
	// asked waits for a survey that has yet to begin.
	asked  []func()
	latest *survey
	// extents are those of the last survey, even once it is taken.
	extents []driver.Extent
}

type survey struct {
	extents []driver.Extent
	err     error
	// asked is what waited for this survey, or for an earlier one that nobody took.
	asked []func()
}

func startSurveyor(ctx context.Context, follower driver.Follower, wake func()) *surveyor {
	s := &surveyor{done: make(chan struct{}), urged: make(chan struct{}, 1)}
	ctx, s.cancel = context.WithCancel(ctx)
	go func() {
		defer close(s.done)
		for ctx.Err() == nil && s.survey(ctx, follower) {
			wake()
			select {
			case <-time.After(follower.SurveyInterval()):
			case <-s.urged:
			case <-ctx.Done():
			}
		}
		wake()
	}()
	return s
}

// survey makes one, and reports whether that went well.
func (s *surveyor) survey(ctx context.Context, follower driver.Follower) bool {
	s.mu.Lock()
	next := &survey{asked: s.asked}
	s.asked = nil
	s.mu.Unlock()

	next.err = contain.Run(func() (err error) {
		next.extents, err = follower.Survey(ctx)
		return err
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest != nil {
		next.asked = append(s.latest.asked, next.asked...)
	}
	s.latest, s.extents = next, next.extents
	return next.err == nil
}

// ask has done handed back with a survey that begins after this call.
func (s *surveyor) ask(done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked = append(s.asked, done)
	select {
	case s.urged <- struct{}{}:
	default:
	}
}

// take returns the survey that has ended since the last call, or nil.
func (s *surveyor) take() *survey {
	s.mu.Lock()
	defer s.mu.Unlock()
	latest := s.latest
	s.latest = nil
	return latest
}

func (s *surveyor) lastExtents() []driver.Extent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.extents
}

func (s *surveyor) stop() {
	s.cancel()
	<-s.done
}
