// Package delivery carries the rows that a job has committed to its outbox on to an external table.
//
// The table stores, in the same transaction as the rows, the last commit that it has been given. That mark, not the
// outbox, says where to go on after a crash, so no row is lost or sent twice. One delivery holds whole checkpoints.
package delivery

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

const (
	firstBackoff, maxBackoff = 50 * time.Millisecond, 10 * time.Second
	// patience is how many failures in a row a waiter sits through.
	patience = 5
)

// Config says what to deliver, and where.
type Config struct {
	Store  *store.Store
	Outbox catalog.TableID
	// Reader is the name of the deliverer's claim on the outbox, which Advance moves.
	Reader  string
	Advance func(upTo table.Seq) error
	// Table is what the writers of Open write.
	Table *catalog.Table
	Open  func(context.Context) (connector.Writer, error)
	// GiveUp is told of a fault that trying again will not cure.
	GiveUp func(*sql.Error)
	Logger *slog.Logger

	limits limits
}

// Trouble is why the last try failed. It has no Cause if that did not fail.
type Trouble struct {
	Cause *sql.Error
	// Lasting reports that there will be no other try until Retry.
	Lasting bool
}

// A Deliverer works on a goroutine of its own, and is safe for concurrent use. A nil one has nothing to deliver.
type Deliverer struct {
	config Config
	cancel context.CancelFunc
	done   chan struct{}
	// arrived says that the outbox has grown, and urged that someone does not want to wait out a backoff.
	arrived, urged chan struct{}
	writer         connector.Writer
	// outdated reports that the next delivery needs a new writer.
	outdated atomic.Bool

	mu sync.Mutex
	progress
	// changed is closed and replaced whenever progress changes.
	changed chan struct{}
	// prepare is run before the next try.
	prepare func(context.Context)
}

type progress struct {
	delivered table.Seq
	trouble   Trouble
	// tries counts those that have ended, and failures those in a row that failed.
	tries, failures int
}

// Start begins to deliver, until Stop or the end of ctx.
func Start(ctx context.Context, config Config) *Deliverer {
	if config.limits == (limits{}) {
		config.limits = defaultLimits
	}
	d := &Deliverer{
		config: config, done: make(chan struct{}), changed: make(chan struct{}),
		arrived: make(chan struct{}, 1), urged: make(chan struct{}, 1),
	}
	view := config.Store.View()
	defer view.Release()
	for _, reader := range view.Readers(config.Outbox) {
		if reader.Name == config.Reader {
			d.delivered = reader.Seq
		}
	}
	ctx, d.cancel = context.WithCancel(ctx)
	go d.run(ctx)
	return d
}

// Stop abandons any delivery under way, and returns once none is.
func (d *Deliverer) Stop() {
	if d != nil {
		d.cancel()
		<-d.done
	}
}

// Delivered returns the last commit that is known to have been delivered.
func (d *Deliverer) Delivered() table.Seq {
	now, _ := d.observe()
	return now.delivered
}

// Trouble returns the outcome of the last try.
func (d *Deliverer) Trouble() Trouble {
	if d == nil {
		return Trouble{}
	}
	now, _ := d.observe()
	return now.trouble
}

// Retry cuts a backoff short. After lasting trouble it tries again, once prepare has returned.
func (d *Deliverer) Retry(prepare func(context.Context)) {
	if d == nil {
		return
	}
	d.update(func() {
		if d.trouble.Lasting {
			d.trouble, d.failures, d.prepare = Trouble{}, 0, prepare
		}
	})
	signal(d.urged)
}

// Reopen has the next delivery call Open again.
func (d *Deliverer) Reopen() {
	if d != nil {
		d.outdated.Store(true)
	}
}

// Await waits until what is now in the outbox is delivered, or the deliverer has stopped, or is in trouble that
// it returns. Whoever waits may have removed the cause, so passing trouble gets a fresh try.
func (d *Deliverer) Await(ctx context.Context) (Trouble, error) {
	if d == nil {
		return Trouble{}, nil
	}
	goal := d.outbox().Changed
	first, _ := d.observe()
	signal(d.urged)
	for {
		now, changed := d.observe()
		switch {
		case now.delivered >= goal:
			return Trouble{}, nil
		// The try that was under way may have begun before the cause was removed.
		case now.trouble.Lasting || now.failures >= patience && now.tries > first.tries+1:
			return now.trouble, nil
		case now.failures >= patience:
			signal(d.urged)
		}
		select {
		case <-changed:
		case <-d.done:
			return Trouble{}, sql.Errorf(sql.AdminShutdown, "the query was stopped before its rows were delivered to %q", d.config.Table.Name)
		case <-ctx.Done():
			return Trouble{}, ctx.Err()
		}
	}
}

func (d *Deliverer) observe() (progress, <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.progress, d.changed
}

func (d *Deliverer) update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	close(d.changed)
	d.changed = make(chan struct{})
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (d *Deliverer) outbox() store.Stats {
	view := d.config.Store.View()
	defer view.Release()
	return view.Stats(d.config.Outbox)
}

func (d *Deliverer) run(ctx context.Context) {
	defer close(d.done)
	defer d.closeWriter()
	defer d.config.Store.Watch(func(commit store.Commit) {
		if slices.Contains(commit.Changed, d.config.Outbox) {
			signal(d.arrived)
		}
	})()
	for ctx.Err() == nil {
		d.mu.Lock()
		now, prepare := d.progress, d.prepare
		d.prepare = nil
		d.mu.Unlock()
		if prepare != nil {
			prepare(ctx)
		}
		if waiting := d.outbox(); !now.trouble.Lasting && waiting.Changed > now.delivered {
			d.try(ctx, now.delivered, waiting)
			continue
		}
		select {
		case <-d.arrived:
		case <-d.urged:
		case <-ctx.Done():
		}
	}
}

// try makes one delivery, and waits out the backoff if that fails.
func (d *Deliverer) try(ctx context.Context, after table.Seq, waiting store.Stats) {
	var upTo table.Seq
	err := contain.Run(func() (err error) {
		upTo, err = d.deliver(ctx, after, waiting)
		return err
	})
	if err == nil {
		d.update(func() { d.progress = progress{delivered: upTo, tries: d.tries + 1} })
		return
	}
	if d.closeWriter(); ctx.Err() != nil {
		return
	}
	trouble := Trouble{Cause: sql.AsError(err), Lasting: !connector.Passing(err)}
	trouble.Cause.Message = "could not write to table \"" + d.config.Table.Name + "\": " + trouble.Cause.Message
	if trouble.Lasting {
		d.config.GiveUp(trouble.Cause)
	} else {
		d.config.Logger.Warn("delivery failed, and will be tried again", "error", trouble.Cause.Message)
	}
	var backoff time.Duration
	d.update(func() {
		backoff = min(firstBackoff<<min(d.failures, 16), maxBackoff)
		d.trouble, d.tries, d.failures = trouble, d.tries+1, d.failures+1
	})
	select {
	case <-time.After(backoff):
	case <-d.urged:
	case <-ctx.Done():
	}
}

// deliver returns how far the table has come, which is past after.
func (d *Deliverer) deliver(ctx context.Context, after table.Seq, waiting store.Stats) (upTo table.Seq, err error) {
	if d.outdated.Swap(false) {
		d.closeWriter()
	}
	if d.writer == nil {
		writer, err := d.config.Open(ctx)
		if err != nil {
			return 0, err
		}
		switch d.writer = writer; {
		case writer.Delivered() > d.outbox().Changed:
			return 0, sql.Errorf(sql.ObjectNotInPrerequisiteState, "it holds rows that this query has not yet produced").
				WithDetail("Another copy of the query has written to it, or the data folder is older than the table.").
				WithHint("Drop the query and create it again.")
		case writer.Delivered() > after:
			return writer.Delivered(), d.config.Advance(writer.Delivered())
		case writer.Delivered() > 0 && writer.Delivered() < after:
			return 0, sql.Errorf(sql.ObjectNotInPrerequisiteState, "it has lost rows that this query delivered").
				WithDetail("It was restored from a backup, or failed over to a replica that was behind.").
				WithHint("Drop the query and create it again. To go on without those rows, create it from a SAVEPOINT.")
		}
	}
	load, err := d.measure(ctx, after, waiting)
	if err != nil {
		return 0, err
	}
	changes, err := d.read(ctx, load)
	if err != nil {
		return 0, err
	}
	if err := errors.Join(d.writer.Write(ctx, changes, load.upTo), changes.Close()); err != nil {
		return 0, err
	}
	return load.upTo, d.config.Advance(load.upTo)
}

func (d *Deliverer) closeWriter() {
	if d.writer != nil {
		_ = d.writer.Close() // It holds nothing that the next writer does not fence.
		d.writer = nil
	}
}
