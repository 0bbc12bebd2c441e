package provider

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
)

const (
	// Without a change in demand, a Provider looks at its workers this often: briskly while a job waits.
	waitingPeriod = time.Second
	quietPeriod   = 5 * time.Second
	// leastPause bounds the calls that a burst of changes makes.
	leastPause       = 100 * time.Millisecond
	reconcileTimeout = 30 * time.Second
)

// Resources is the ResourceManager.
type Resources interface {
	Lacking() int
	Usage() []resourcemanager.Usage
	Changed() <-chan struct{}
	Retire(id string) bool
}

// A Scaler drives a Provider. It is safe for concurrent use.
type Scaler struct {
	provider  Provider
	resources Resources
	leading   func() error
	logger    *slog.Logger
	idleSince map[string]time.Time
	reason    atomic.Pointer[string]

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start runs a Provider until Stop, whenever leading returns nil.
func Start(provider Provider, resources Resources, leading func() error, logger *slog.Logger) *Scaler {
	ctx, stop := context.WithCancel(context.Background())
	s := &Scaler{provider: provider, resources: resources, leading: leading, logger: logger, stop: stop}
	s.reason.Store(new(""))
	s.running.Go(func() { s.run(ctx) })
	return s
}

// Stop leaves the workers running, for the next leader.
func (s *Scaler) Stop() {
	s.stop()
	s.running.Wait()
}

// Reason says why lacking slots do not come, or is empty.
func (s *Scaler) Reason() string { return *s.reason.Load() }

func (s *Scaler) run(ctx context.Context) {
	for ctx.Err() == nil {
		demand := s.demand(time.Now())
		// To a leader that wakes up deposed, its successor's workers would look lost.
		if s.leading() == nil {
			s.reconcile(ctx, demand)
		}
		period := quietPeriod
		if demand.Lacking > 0 {
			period = waitingPeriod
		}
		select {
		case <-ctx.Done():
		case <-time.After(period):
		case <-s.resources.Changed():
			time.Sleep(leastPause)
		}
	}
}

// demand reads the workers first. One that registers between the two reads then counts as still on its way,
// which delays a start, whereas the other order would start a worker too many.
func (s *Scaler) demand(now time.Time) Demand {
	demand := Demand{Now: now, Retire: s.resources.Retire}
	idleSince := map[string]time.Time{}
	for _, usage := range s.resources.Usage() {
		worker := Worker{ID: usage.ID, Leaving: usage.Leaving}
		if usage.Used == 0 {
			since, known := s.idleSince[usage.ID]
			if !known {
				since = now
			}
			idleSince[usage.ID], worker.Idle = since, now.Sub(since)
		}
		demand.Workers = append(demand.Workers, worker)
	}
	s.idleSince, demand.Lacking = idleSince, s.resources.Lacking()
	return demand
}

func (s *Scaler) reconcile(life context.Context, demand Demand) {
	ctx, cancel := context.WithTimeout(life, reconcileTimeout)
	defer cancel()
	reason := ""
	if err := s.provider.Reconcile(ctx, demand); err != nil && life.Err() == nil {
		reason = err.Error()
	}
	if before := s.reason.Swap(&reason); reason != "" && reason != *before {
		s.logger.Warn("waiting for workers", "lacking_slots", demand.Lacking, "reason", reason)
	}
}
