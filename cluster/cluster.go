// Package cluster keeps tables and runs streaming queries. A Cluster is a JobManager (Dispatcher,
// ResourceManager and a JobMaster for each query) and one TaskManager, over one data folder.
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
	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/cluster/internal/taskmanager"
)

const (
	defaultMemory = 1 << 30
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
	// Etcd lists the endpoints of the etcd that elects the leader and keeps the metadata.
	Etcd []string
	// Store is the URL of the bucket that keeps the objects, such as s3://bucket/prefix.
	Store string
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// A Cluster is safe for concurrent use.
type Cluster struct {
	store       *store.Store
	dispatcher  *dispatcher.Dispatcher
	connection  *grpc.ClientConn
	taskManager *taskmanager.TaskManager
}

// Start opens the data folder and resumes every query in it. It fails at once if another process has it open.
// The context bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if options.Slots < 0 || options.Memory < 0 {
		return nil, fmt.Errorf("slots (%d) and memory (%d) must not be negative", options.Slots, options.Memory)
	}
	logger := cmp.Or(options.Logger, slog.Default())
	tables, err := store.OpenFolder(ctx, options.DataDir, store.Options{Logger: logger})
	if err != nil {
		return nil, err
	}
	c := &Cluster{store: tables, dispatcher: dispatcher.New(tables, logger)}
	if c.connection, err = c.dispatcher.Gateway().DialInMemory(); err == nil {
		c.taskManager, err = taskmanager.Start(taskmanager.Config{
			ID: "local", Address: "in-process", Slots: options.Slots, Memory: cmp.Or(options.Memory, defaultMemory),
			JobManager: rpc.NewJobManagerClient(c.connection), Tables: tables, Objects: tables.Objects(), Logger: logger,
		})
	}
	if err == nil {
		err = c.dispatcher.Recover()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close takes a last checkpoint of each running query, for which it waits a few seconds at most, and stops.
// Calls that wait for a query, and later changes, fail with 57P01. Call it once.
func (c *Cluster) Close() error {
	saving, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	c.dispatcher.Close(saving)

	stopping, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	var errs []error
	if c.taskManager != nil {
		errs = append(errs, c.taskManager.Close(stopping))
	}
	if c.connection != nil {
		errs = append(errs, c.connection.Close())
	}
	c.dispatcher.Gateway().Close()
	return errors.Join(append(errs, c.store.Close())...)
}
