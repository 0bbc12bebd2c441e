package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/cluster/internal/taskmanager"
	"github.com/millrace-sql/millrace/exec/bucket"
	"github.com/millrace-sql/millrace/exec/confine"
)

// ServeWorkers lets Workers join by way of listener, in the background. Close closes it.
// If queries wait for slots, it returns only when the Workers of an earlier JobManager have had time to come back.
// It is only for a Cluster with RemoteWorkers, since the TaskManager of this process cannot exchange rows with another.
func (c *Cluster) ServeWorkers(listener net.Listener) {
	terms := rpc.Terms{
		Trust: c.options.Trust, Policy: confine.Current(),
		HeartbeatTimeout: cmp.Or(c.options.HeartbeatTimeout, DefaultHeartbeatTimeout), Tables: c.store, Objects: c.store.Objects(),
	}
	if strings.HasPrefix(c.options.Store, bucket.Scheme) {
		terms.Store = c.options.Store
	}
	resources := c.dispatcher.Resources()
	resources.Handle(resourcemanager.Gathering{On: true})
	defer resources.Handle(resourcemanager.Gathering{On: false})
	c.dispatcher.Gateway().Serve(listener, terms)
	if resources.Lacking() > 0 {
		time.Sleep(2 * taskmanager.RetryDelay)
	}
}

// WorkerOptions configure a Worker.
type WorkerOptions struct {
	// JobManagers lists, as HOST:PORT, every JobManager that may come to lead. At least one is required.
	JobManagers []string
	// Trust must match that of the JobManagers and the other Workers.
	Trust Trust
	// Policy confines the whole process, together with that of the JobManager which it joins.
	Policy confine.Policy
	// Address is where other Workers reach this one. The default is that of its listener.
	Address string
	// ID is unique in the cluster. The default is Address.
	ID string
	// DataDir is for state that does not fit in Memory. Nothing in it need outlive the Worker,
	// and the default is a temporary folder.
	DataDir string
	// Slots defaults to the cores.
	Slots int
	// Memory is the bytes that the slots divide among them. The default is 1 GiB.
	Memory int64
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// A Worker is a TaskManager that runs apart from its JobManager. It is safe for concurrent use.
type Worker struct {
	id          string
	folder      scratchFolder
	taskManager *taskmanager.TaskManager
	logger      *slog.Logger
}

// StartWorker returns a Worker that takes rows from other Workers on listener, which it owns from then on.
// It joins the JobManager that leads, whenever there is one, and does so again each time it loses it.
func StartWorker(listener net.Listener, options WorkerOptions) (*Worker, error) {
	if err := options.check(); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	folder, err := claimFolder(options.DataDir)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	bytes := cmp.Or(options.Memory, DefaultMemory)
	budget, err := openBudget(bytes, folder.path)
	if err != nil {
		return nil, errors.Join(folder.release(err), listener.Close())
	}
	address := cmp.Or(options.Address, listener.Addr().String())
	w := &Worker{id: cmp.Or(options.ID, address), folder: folder, logger: cmp.Or(options.Logger, slog.Default())}
	w.taskManager = taskmanager.Start(taskmanager.Config{
		ID: w.id, Address: address, Listener: listener,
		Slots: cmp.Or(options.Slots, runtime.GOMAXPROCS(0)), Memory: bytes, Budget: budget,
		JobManagers: options.JobManagers, Dial: options.Trust.Dial, Trust: options.Trust, Policy: &options.Policy, Logger: w.logger,
	})
	return w, nil
}

// ID is the Worker's name in the cluster.
func (w *Worker) ID() string { return w.id }

func (o WorkerOptions) check() error {
	if len(o.JobManagers) == 0 {
		return errors.New("a TaskManager needs the address of a JobManager")
	}
	for _, address := range o.JobManagers {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("a JobManager is given as HOST:PORT: %w", err)
		}
	}
	return checkCapacity(o.Slots, o.Memory)
}

// AwaitRegistration returns once a JobManager knows the Worker's slots. Its only error is that of ctx.
func (w *Worker) AwaitRegistration(ctx context.Context) error {
	return w.taskManager.AwaitRegistration(ctx)
}

// Close has each query that runs here take a checkpoint and move, for which it waits a few seconds at most, and stops.
func (w *Worker) Close() error {
	saving, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	if w.taskManager.Leave(saving) != nil {
		w.logger.Warn("gave up on a last checkpoint; queries will resume from the one before")
	}
	stopping, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	return w.folder.release(w.taskManager.Close(stopping))
}
