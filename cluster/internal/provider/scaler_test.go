package provider

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
)

// scripted hands each demand to the test, and returns what the test answers.
type scripted struct {
	demands chan Demand
	answers chan error
}

func (s scripted) Reconcile(ctx context.Context, demand Demand) error {
	select {
	case s.demands <- demand:
		return <-s.answers
	case <-ctx.Done():
		return ctx.Err()
	}
}

type resources struct {
	usage   []resourcemanager.Usage
	lacking int
	changed chan struct{}
}

func (r *resources) Lacking() int                   { return r.lacking }
func (r *resources) Usage() []resourcemanager.Usage { return r.usage }
func (r *resources) Changed() <-chan struct{}       { return r.changed }
func (r *resources) Retire(string) bool             { return false }

func TestScalerTimesIdlenessAndKeepsTheReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &resources{usage: make([]resourcemanager.Usage, 1), changed: make(chan struct{}, 1)}
		r.usage[0].ID = "a"
		p := scripted{make(chan Demand), make(chan error)}
		s := Start(p, r, func() error { return nil }, slog.New(slog.DiscardHandler))
		defer s.Stop()
		// step expects a demand, and changes the resources before it answers.
		step := func(lacking int, idle time.Duration, change func(), reason error) {
			t.Helper()
			if got := <-p.demands; got.Lacking != lacking || !slices.Equal(got.Workers, []Worker{{ID: "a", Idle: idle}}) {
				t.Errorf("got %+v, want %d lacking and %v idle", got, lacking, idle)
			}
			change()
			p.answers <- reason
			synctest.Wait()
			if got := s.Reason(); (got != "") != (reason != nil) {
				t.Errorf("the reason is %q after %v", got, reason)
			}
		}
		step(0, 0, func() {}, nil)
		step(0, quietPeriod, func() { r.lacking = 2; r.changed <- struct{}{} }, nil)
		step(2, quietPeriod+leastPause, func() { r.lacking, r.usage[0].Used = 0, 1 }, errors.New("no node"))
		step(0, 0, func() { r.usage[0].Used = 0 }, nil)
		step(0, 0, func() {}, nil)
	})
}

func TestDeposedLeaderLeavesWorkersAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := scripted{make(chan Demand), make(chan error)}
		s := Start(p, &resources{lacking: 1}, func() error { return errors.New("deposed") }, slog.New(slog.DiscardHandler))
		defer s.Stop()
		select {
		case demand := <-p.demands:
			t.Errorf("the provider was given %+v", demand)
		case <-time.After(2 * quietPeriod):
		}
	})
}
