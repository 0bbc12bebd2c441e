// Package mirror keeps a copy of each PostgreSQL table that a query reads through the connector postgres-cdc.
//
// A query has one mirror for each database, with one replication slot. The mirror writes its snapshot, and then whole
// transactions, into unnamed stored tables, and each commit holds the place in the log that it reaches. The job reads those
// like any stored table, so no checkpoint splits a transaction, and a restart of the job is nothing to PostgreSQL.
// The tables hold text, as it was sent: parsing it and rejecting rows are left to the job. See docs/postgres.md.
package mirror

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

const (
	firstRetry   = 50 * time.Millisecond
	longestRetry = 3 * time.Second
	// jobPoll is how often a mirror looks whether its job has halted or resumed.
	jobPoll = 250 * time.Millisecond
	// checkEvery is how often the definitions of the tables are compared with the plan.
	checkEvery = 5 * time.Second
	// patience is how long a wait sits through failures, which is enough for PostgreSQL to restart.
	patience = 5 * time.Second
)

// A Job is the query that reads a mirror. It is safe for concurrent use.
type Job interface {
	// Reading is false while the query is paused or has failed.
	Reading() bool
	// Checkpointed returns the last commit that a checkpoint reflects.
	Checkpointed() table.Seq
	// Fail returns once Reading is false.
	Fail(cause error)
}

type mirror struct {
	store  *store.Store
	plan   *plan
	logger *slog.Logger

	// job and stop are set when the mirror starts.
	job  Job
	stop func()
	// snapshot is the one that was taken when the query was created, until it is read.
	snapshot *connector.Snapshot

	mu       sync.Mutex
	standing standing
}

// A standing is how a mirror is doing.
type standing struct {
	// reached is a place up to which all changes are in the tables. It is 0 until the snapshot is.
	reached connector.LSN
	// trouble is why the last try failed, until one has got somewhere.
	trouble  *sql.Error
	failedAt time.Time
	// outdated is closed when there is a newer standing.
	outdated chan struct{}
}

func (m *mirror) present() standing {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.standing
}

func (m *mirror) publish(next standing) {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.standing.outdated)
	next.outdated = make(chan struct{})
	m.standing = next
}

// advance ends any trouble once the stream has moved, or has nothing more to give.
func (m *mirror) advance(place connector.LSN, quiet bool) {
	if s := m.present(); place > s.reached || quiet && s.trouble != nil {
		m.publish(standing{reached: max(place, s.reached)})
	}
}

// sleep reports whether ctx has lasted.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// run keeps the mirror up while its job reads, until ctx ends.
func (m *mirror) run(ctx context.Context) {
	defer m.closeSnapshot()
	for delay := jobPoll; ctx.Err() == nil; sleep(ctx, delay) {
		var err error
		if m.job.Reading() {
			err = m.whileReading(ctx)
		}
		m.closeSnapshot()
		before := m.present()
		if err == nil || !connector.Passing(err) {
			if delay = jobPoll; err != nil {
				m.job.Fail(err)
			}
			m.publish(standing{reached: before.reached})
			continue
		}
		if delay = min(2*delay, longestRetry); before.trouble == nil {
			delay = firstRetry
			m.logger.Warn("reading from PostgreSQL failed, and is tried again", "error", err)
		}
		m.publish(standing{reached: before.reached, trouble: sql.AsError(err), failedAt: time.Now()})
	}
}

func (m *mirror) closeSnapshot() {
	if m.snapshot != nil {
		m.snapshot.Close()
		m.snapshot = nil
	}
}

// whileReading makes one try. It returns nil if that was ended from outside.
func (m *mirror) whileReading(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for sleep(ctx, jobPoll) && m.job.Reading() {
		}
	}()
	if err := contain.Run(func() error { return m.try(ctx) }); ctx.Err() == nil {
		return err
	}
	return nil
}

func (m *mirror) try(ctx context.Context) error {
	var stored uint64
	view := m.store.View()
	err := record.Get(view, m.plan.placeKey(), &stored)
	view.Release()
	place := connector.LSN(stored)
	if err == nil {
		err = m.checkRestored(ctx, place)
	}
	if err == nil && place == 0 {
		place, err = m.readSnapshot(ctx)
	}
	if err != nil {
		return err
	}
	m.advance(place, false)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(contain.Task(func() error {
		stream, err := m.stored().Capture.Stream(ctx, place)
		if err != nil {
			return err
		}
		defer stream.Close()
		if err := m.adoptSlot(ctx); err != nil {
			return err
		}
		group.Go(contain.Task(func() error { return m.stored().Capture.Watch(ctx, func() bool { return sleep(ctx, checkEvery) }) }))
		return (&follower{mirror: m, stream: stream, saved: place}).run(ctx)
	}))
	return group.Wait()
}

func (m *mirror) readSnapshot(ctx context.Context) (_ connector.LSN, err error) {
	if m.snapshot == nil {
		// A new snapshot replaces the slot. This commit fails for a leader that has been deposed, whose successor may be using it.
		tx := m.store.Begin()
		tx.DeleteRecord(m.plan.placeKey())
		if _, err := tx.Commit(ctx); err != nil {
			return 0, err
		}
		m.logger.Info("starting the snapshot again")
		if m.snapshot, err = m.stored().Capture.Snapshot(ctx); err != nil {
			return 0, err
		}
	}
	defer m.closeSnapshot()
	c, err := m.plan.begin(ctx, m.store, overlayBytes)
	if err != nil {
		return 0, err
	}
	defer c.abort()
	if err := c.addSnapshot(ctx, m.snapshot.Read); err != nil {
		return 0, err
	}
	_, err = c.finish(ctx, m.snapshot.At)
	return m.snapshot.At, err
}

// catchUp waits until the tables hold all that PostgreSQL had committed, or the job has halted.
// It fails if PostgreSQL stays out of reach.
func (m *mirror) catchUp(ctx context.Context) error {
	deadline := time.Now().Add(patience)
	if err := m.await(ctx, 1, deadline); err != nil {
		return err
	}
	for m.job.Reading() {
		end, err := m.stored().Capture.Mark(ctx)
		switch {
		case err == nil:
			return m.await(ctx, end, time.Now().Add(patience))
		case ctx.Err() != nil:
			return ctx.Err()
		case !connector.Passing(err):
			m.job.Fail(err)
		case time.Now().After(deadline):
			return err
		default:
			sleep(ctx, jobPoll)
		}
	}
	return nil
}

// await waits until the tables reach a place, the job halts, or a try fails after the deadline.
func (m *mirror) await(ctx context.Context, place connector.LSN, deadline time.Time) error {
	for {
		s := m.present()
		switch {
		case s.reached >= place || !m.job.Reading():
			return nil
		case s.failedAt.After(deadline):
			return s.trouble
		}
		select {
		case <-s.outdated:
		case <-time.After(jobPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
