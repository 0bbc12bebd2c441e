package mirror

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// slotWait bounds how long CREATE waits for a new slot.
const slotWait = 30 * time.Second

// A Keeper has all the mirrors of a cluster. It knows a query by its identity, and is safe for concurrent use.
type Keeper struct {
	store  *store.Store
	logger *slog.Logger

	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	mu      sync.Mutex
	mirrors map[string][]*mirror
}

// NewKeeper returns a Keeper with no mirrors.
func NewKeeper(tables *store.Store, logger *slog.Logger) *Keeper {
	k := &Keeper{store: tables, logger: logger, mirrors: map[string][]*mirror{}}
	k.life, k.end = context.WithCancel(context.Background())
	return k
}

// Close stops all mirrors, and leaves their slots.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.end()
	k.mu.Unlock()
	k.background.Wait()
}

// spawn runs work in the background, with a context that Close ends and waits for. The caller holds k.mu.
func (k *Keeper) spawn(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(k.life)
	done := make(chan struct{})
	if ctx.Err() != nil {
		return cancel
	}
	k.background.Go(func() {
		defer close(done)
		defer cancel()
		work(ctx)
	})
	return func() {
		cancel()
		<-done
	}
}

func (k *Keeper) add(p *plan) *mirror {
	m := &mirror{
		store: k.store, plan: p, logger: k.logger.With("query", p.Query, "slot", p.Capture.Slot),
		standing: standing{outdated: make(chan struct{})},
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.mirrors[p.Identity] = append(k.mirrors[p.Identity], m)
	return m
}

func (k *Keeper) of(identity string) []*mirror {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.mirrors[identity]
}

func (k *Keeper) plans() ([]*plan, error) {
	view := k.store.View()
	defer view.Release()
	var plans []*plan
	for _, r := range view.Records(planPrefix) {
		p := &plan{}
		if err := record.Get(view, r.Key, p); err != nil {
			return nil, err
		}
		plans = append(plans, p)
	}
	return plans, nil
}

// Recover loads the mirrors of the queries with the given identities, and releases all others in the background.
func (k *Keeper) Recover(identities []string) error {
	plans, err := k.plans()
	for _, p := range plans {
		if slices.Contains(identities, p.Identity) {
			k.add(p)
		} else {
			k.releaseLater(p, 0)
		}
	}
	return err
}

// Prepare gives each captured source of a new query its Mirror, and fixes the starting point.
// Whatever it returns, Start or Release must follow.
func (k *Keeper) Prepare(ctx context.Context, query, identity string, graph *jobgraph.Graph) error {
	var sources []*jobgraph.Source
	for _, source := range graph.Sources() {
		if source.Mirror = 0; connector.IsCaptured(source.Table) {
			source.Splits, source.Bounded = nil, false
			sources = append(sources, source)
		}
	}
	captures, err := connector.PlanCaptures(ctx, identity, sources)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, slotWait)
	defer cancel()
	for _, capture := range captures {
		p, tx := &plan{Query: query, Identity: identity, Capture: capture}, k.store.Begin()
		if err := p.create(tx); err != nil {
			return err
		}
		if _, err := tx.Commit(ctx); err != nil {
			return err
		}
		for i, t := range capture.Tables {
			sources[t.Source].Mirror = p.Tables[i]
		}
		m := k.add(p)
		if m.snapshot, err = capture.Snapshot(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Start runs the mirrors of a query that has been stored as the reader of their tables. A second call does nothing.
func (k *Keeper) Start(identity string, job Job) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, m := range k.mirrors[identity] {
		if m.job == nil {
			m.job = job
			m.stop = k.spawn(m.run)
		}
	}
}

// started returns the mirrors of a query, once they run.
func (k *Keeper) started(identity string) []*mirror {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(k.mirrors[identity]), func(m *mirror) bool { return m.job == nil })
}

// AwaitSnapshots waits for a query's snapshots to be stored, but no longer than ctx, nor past a failure.
func (k *Keeper) AwaitSnapshots(ctx context.Context, identity string) {
	for _, m := range k.started(identity) {
		if m.await(ctx, 1, time.Time{}) != nil {
			return
		}
	}
}

// CatchUp waits until a query's mirrors hold all that was committed upstream before the call, or the query has halted.
// It fails with the cause if a database stays out of reach.
func (k *Keeper) CatchUp(ctx context.Context, identity string) error {
	for _, m := range k.started(identity) {
		if err := m.catchUp(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Trouble returns why one of a query's mirrors is trying again, or nil.
func (k *Keeper) Trouble(identity string) *sql.Error {
	for _, m := range k.of(identity) {
		if trouble := m.present().trouble; trouble != nil {
			return trouble
		}
	}
	return nil
}

// SlotNames returns the names of a query's replication slots.
func (k *Keeper) SlotNames(identity string) []string {
	var names []string
	for _, m := range k.of(identity) {
		names = append(names, m.plan.Capture.Slot)
	}
	return names
}
