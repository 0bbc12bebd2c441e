// Package cluster keeps tables and runs streaming queries. A Cluster is a JobManager (Dispatcher,
// ResourceManager and a JobMaster for each query) over one data folder. It has one TaskManager in
// the same process, or any number that are each a Worker in another.
//
// Every change is one commit, with a table.Seq. It is atomic, and durable when the call returns. A checkpoint
// is such a commit, so after a crash each query resumes with every acknowledged write counted exactly once.
// Errors meant for users are *sql.Error. Parsing, planning, sessions and ad-hoc statements are left to the caller.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/grpc"

	"github.com/millrace-sql/millrace/cluster/internal/dispatcher"
	"github.com/millrace-sql/millrace/cluster/internal/provider"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/cluster/internal/taskmanager"
)

// What Options may leave out.
const (
	DefaultMemory            = 1 << 30
	DefaultHeartbeatTimeout  = 3 * time.Second
	DefaultCheckpointTimeout = 10 * time.Minute
)

const (
	inProcess = "in-process"
	// minHeartbeatTimeout keeps heartbeats from being all that the processes do.
	minHeartbeatTimeout = 10 * time.Millisecond
	// maxCheckpointTimeout leaves room for the doubling that follows each timeout.
	maxCheckpointTimeout = 1000 * time.Hour
	// maxSlots is far more than a machine has cores for.
	maxSlots = 1 << 16
	// closeWait bounds the wait for last checkpoints, and then that for subtasks to stop.
	// Both together stay within the ten seconds that a container is commonly given.
	closeWait = 4 * time.Second
)

// Options configure a Cluster.
type Options struct {
	// DataDir is created if need be.
	DataDir string
	// Slots fixes the number of slots. With zero they come on demand.
	Slots int
	// Memory is the bytes that the slots divide among them. The default is 1 GiB.
	Memory int64
	// RemoteWorkers leaves out the TaskManager of this process, and so Slots and Memory. See ServeWorkers.
	RemoteWorkers bool
	// Trust says which RemoteWorkers may join.
	Trust Trust
	// HeartbeatTimeout is how long a process may be silent before the others give it up.
	HeartbeatTimeout time.Duration
	// CheckpointTimeout is how long a checkpoint may take before its query restarts.
	CheckpointTimeout time.Duration
	// SubscribeRetention is how long a table keeps its changes for subscribers, and SubscribeBytes how much of them.
	SubscribeRetention time.Duration
	SubscribeBytes     int64
	// Etcd lists the endpoints of the etcd that elects the leader and keeps the metadata.
	Etcd []string
	// Store is the URL of the bucket that keeps the objects, such as s3://bucket/prefix.
	Store string
	// Provider starts and stops the RemoteWorkers.
	Provider ProviderOptions
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

func (o Options) check() error {
	switch {
	case o.HeartbeatTimeout != 0 && o.HeartbeatTimeout < minHeartbeatTimeout:
		return fmt.Errorf("the heartbeat timeout (%s) must be at least %s", o.HeartbeatTimeout, minHeartbeatTimeout)
	case o.CheckpointTimeout < 0 || o.CheckpointTimeout > maxCheckpointTimeout:
		return fmt.Errorf("the checkpoint timeout (%s) must be positive, and at most %s", o.CheckpointTimeout, maxCheckpointTimeout)
	case o.SubscribeRetention < 0 || o.SubscribeBytes < 0:
		return fmt.Errorf("the time (%s) and the bytes (%d) retained for subscribers must be positive", o.SubscribeRetention, o.SubscribeBytes)
	default:
		return checkCapacity(o.Slots, o.Memory)
	}
}

func checkCapacity(slots int, memory int64) error {
	if slots < 0 || memory < 0 {
		return fmt.Errorf("slots (%d) and memory (%d) must not be negative", slots, memory)
	}
	if slots > maxSlots {
		return fmt.Errorf("a TaskManager has at most %d slots, not %d", maxSlots, slots)
	}
	return nil
}

// A Cluster is safe for concurrent use.
type Cluster struct {
	leadership
	options    Options
	store      *store.Store
	feed       *store.Feed
	dispatcher *dispatcher.Dispatcher
	scaler     *provider.Scaler
	// taskManager is nil with RemoteWorkers.
	taskManager *taskmanager.TaskManager
}

// Start opens the data folder and resumes every query in it. It fails at once if another process has it open.
// With Options.Etcd it first waits to be elected. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	logger := cmp.Or(options.Logger, slog.Default())
	options.Logger = logger
	workers, err := options.Provider.open(logger)
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options}
	if c.store, c.leadership, err = openStorage(ctx, options); err != nil {
		return nil, err
	}
	c.feed = c.store.NewFeed(store.Window{
		Time: cmp.Or(options.SubscribeRetention, DefaultSubscribeRetention), Bytes: cmp.Or(options.SubscribeBytes, DefaultSubscribeBytes),
	})
	c.dispatcher = dispatcher.New(c.store, cmp.Or(options.CheckpointTimeout, DefaultCheckpointTimeout), logger)
	c.scaler = provider.Start(workers, c.dispatcher.Resources(), c.leading, logger)
	if !options.RemoteWorkers {
		err = c.startTaskManager(ctx, logger)
	}
	if err == nil {
		err = c.dispatcher.Recover()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// startTaskManager returns once the TaskManager of this process has registered.
func (c *Cluster) startTaskManager(ctx context.Context, logger *slog.Logger) error {
	bytes := cmp.Or(c.options.Memory, DefaultMemory)
	budget, err := openBudget(bytes, c.options.DataDir)
	if err != nil {
		return err
	}
	c.taskManager = taskmanager.Start(taskmanager.Config{
		ID: "local", Address: inProcess, Slots: c.options.Slots, Memory: bytes, Budget: budget,
		JobManagers: []string{inProcess}, Dial: func(string) (*grpc.ClientConn, error) { return c.dispatcher.Gateway().DialInMemory() },
		Tables: c.store, Objects: c.store.Objects(), Logger: logger,
	})
	return c.taskManager.AwaitRegistration(ctx)
}

// Close takes a last checkpoint of each running query, for which it waits a few seconds at most, and stops.
// Calls that wait for a query, and later changes, fail with 57P01. Call it once.
func (c *Cluster) Close() error {
	saving, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	if c.Leading() != nil {
		cancel() // A checkpoint could not be committed.
	}
	c.scaler.Stop()
	c.dispatcher.Close(saving)

	stopping, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	var errs []error
	if c.taskManager != nil {
		errs = append(errs, c.taskManager.Close(stopping))
	}
	c.dispatcher.Gateway().Close()
	return errors.Join(append(errs, c.store.Close())...)
}
