// Package dispatcher stores JobGraphs, starts a JobMaster for each, and recovers them all after a restart.
//
// It knows which jobs read and write which tables. So it is where names are kept unique, dependents block a DROP,
// and waits follow chains of queries. Running one job is left to its JobMaster, and durability to the store.
package dispatcher

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/mirror"
	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

var errClosed = sql.Errorf(sql.AdminShutdown, "the server is shutting down")

// A Dispatcher is safe for concurrent use.
type Dispatcher struct {
	store     *store.Store
	resources *resourcemanager.ResourceManager
	gateway   *rpc.Gateway
	logger    *slog.Logger
	// checkpointTimeout is for every JobMaster.
	checkpointTimeout time.Duration

	// ddl is held to change the catalog or the set of jobs. Reads, waits and messages take no lock.
	ddl      sync.Mutex
	topology atomic.Pointer[topology]
	// succession is held, within ddl, from the commit of a take-over until the new jobs are in the topology.
	succession sync.RWMutex
	claims     *claims
	mirrors    *mirror.Keeper

	closed       atomic.Bool
	stopWatching func()
	// life bounds the commits of jobs. It ends when Close has waited long enough for them.
	life context.Context
	end  context.CancelFunc
}

// New returns a Dispatcher with no jobs. Connect the TaskManagers that are at hand to its Gateway, then call Recover.
func New(tables *store.Store, checkpointTimeout time.Duration, logger *slog.Logger) *Dispatcher {
	d := &Dispatcher{store: tables, checkpointTimeout: checkpointTimeout, logger: logger, claims: newClaims()}
	d.life, d.end = context.WithCancel(context.Background())
	d.topology.Store(newTopology(nil))
	d.mirrors = mirror.NewKeeper(tables, logger)
	d.resources = resourcemanager.New(func(effect resourcemanager.Effect) { d.tell(jobmaster.FromResourceManager(effect)) })
	d.gateway = rpc.NewGateway(workers{d})
	d.stopWatching = tables.Watch(d.committed)
	return d
}

// Gateway is where TaskManagers connect. The caller closes it, after the Dispatcher.
func (d *Dispatcher) Gateway() *rpc.Gateway { return d.gateway }

// Resources is for whoever starts and stops TaskManagers.
func (d *Dispatcher) Resources() *resourcemanager.ResourceManager { return d.resources }

// Slots lists the TaskManagers.
func (d *Dispatcher) Slots() []resourcemanager.Usage { return d.resources.Usage() }

// Recover starts every stored job. The oldest ask for slots first.
func (d *Dispatcher) Recover() error {
	d.ddl.Lock()
	defer d.ddl.Unlock()
	view := d.store.View()
	defer view.Release()
	var jobs []*job
	for _, record := range view.Records(specPrefix) {
		j, err := d.load(view, record)
		if err != nil {
			return err
		}
		if j.Exclusive {
			d.claims.own(j.Output, j.Name)
		}
		jobs = append(jobs, j)
	}
	jobs = d.dropCandidates(jobs)
	if err := d.recoverMirrors(jobs); err != nil {
		return err
	}
	d.launch(jobs...)
	d.removeReaders(seedReader)
	return nil
}

// launch starts jobs that are stored. The caller holds d.ddl.
func (d *Dispatcher) launch(jobs ...*job) {
	d.topology.Store(d.topology.Load().with(jobs))
	d.start(jobs)
}

// start is for jobs that have just joined the topology.
func (d *Dispatcher) start(jobs []*job) {
	// A commit is either in this view, or is told to the jobs by way of that topology.
	view := d.store.View()
	defer view.Release()
	for _, j := range jobs {
		j.master.InputChanged(j.lastInputChange(view))
		j.master.Start()
		d.mirrors.Start(j.Identity, mirrorReader{j})
	}
}

// Close takes a last checkpoint of each running job, for which it waits until ctx ends, and stops them all.
func (d *Dispatcher) Close(ctx context.Context) {
	defer context.AfterFunc(ctx, d.end)()
	d.ddl.Lock()
	defer d.ddl.Unlock()
	d.closed.Store(true)
	jobs := d.topology.Load().jobs
	var saving sync.WaitGroup
	for _, j := range jobs {
		if j.master.Status().Phase != jobmaster.Running || j.Candidate {
			j.master.Stop() // First, or it would be offered the slots of the others.
		}
	}
	for _, j := range jobs {
		saving.Go(func() {
			if _, err := j.master.Await(ctx, jobmaster.Goal{Purpose: jobmaster.Halt}); err != nil {
				d.logger.Warn("gave up on a last checkpoint; the query will resume from the one before", "query", j.Name)
			}
			j.master.Stop()
			if j.deliverer.Trouble().Cause == nil {
				_ = j.awaitDelivery(ctx) // What is left goes out after the next start.
			}
			j.deliverer.Stop()
		})
	}
	saving.Wait()
	d.mirrors.Close()
	d.stopWatching()
	d.end()
}

// lockDDL takes d.ddl, unless it fails.
func (d *Dispatcher) lockDDL() error {
	d.ddl.Lock()
	if d.closed.Load() {
		d.ddl.Unlock()
		return errClosed
	}
	return nil
}

// Pause halts the named job after a checkpoint.
func (d *Dispatcher) Pause(ctx context.Context, name string) error {
	return d.alter(name, func(j *job) error { return j.master.Pause(ctx) })
}

// Resume starts the named job if it is paused or has failed, and returns the present commit.
func (d *Dispatcher) Resume(name string) (table.Seq, error) {
	seq := d.store.Seq()
	return seq, d.alter(name, func(j *job) error { return j.resume(seq) })
}

func (d *Dispatcher) alter(name string, change func(*job) error) error {
	j, err := d.find(name)
	if err != nil {
		return err
	}
	if j.master.Status().Phase == jobmaster.Finished {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "streaming query %q has finished", name).
			WithDetail("It has read all of its sources to their end.").
			WithHint("To run it again, drop it and create it anew.")
	}
	if err := change(j); err != nil {
		return err
	}
	if j.successor() != nil {
		return d.alter(name, change)
	}
	if d.closed.Load() && j.master.Status().Phase == jobmaster.Stopped {
		return errClosed
	}
	return nil
}

func (d *Dispatcher) committed(commit store.Commit) {
	readers := d.topology.Load().readers
	for _, id := range commit.Changed {
		for _, j := range readers[id] {
			j.master.InputChanged(commit.Seq)
		}
	}
}

func (d *Dispatcher) tell(attempt executiongraph.Attempt, what jobmaster.Happening) {
	if j := d.topology.Load().byID[attempt.Job]; j != nil && what != nil && attempt.Number != 0 {
		j.master.Tell(attempt.Number, what)
	}
}

// workers routes what TaskManagers say.
type workers struct{ *Dispatcher }

func (w workers) Registered(session uint64, r *rpc.Register) {
	w.logger.Info("TaskManager joined", "id", r.Id, "address", r.Address, "slots", r.Slots)
	host := resourcemanager.Host{ID: r.Id, Address: r.Address, Session: session}
	w.resources.Handle(resourcemanager.Registered{TaskManager: resourcemanager.TaskManager{Host: host, Slots: int(r.Slots), Memory: r.Memory}})
}

func (w workers) Reported(report *rpc.Report) { w.tell(jobmaster.FromReport(report)) }

func (w workers) Leaving(taskManager string) {
	w.logger.Info("TaskManager is leaving", "id", taskManager)
	w.resources.Handle(resourcemanager.Leaving{ID: taskManager})
}

func (w workers) Lost(taskManager string, cause error) {
	if !w.closed.Load() {
		w.logger.Warn("TaskManager is gone", "id", taskManager, "cause", cause)
	}
	w.resources.Handle(resourcemanager.Lost{ID: taskManager})
}
