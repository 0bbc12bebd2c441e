// Package taskmanager runs the subtasks that a JobManager deploys into its slots, one goroutine each.
//
// It knows the JobManager only through messages, and ignores those about an attempt that it is not running.
// The first error or panic in an attempt ends that attempt and no other. What follows is left to the JobMaster.
package taskmanager

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/exec/table"
)

// reconnectDelay keeps a TaskManager that is turned away from spinning.
const reconnectDelay = 100 * time.Millisecond

// Config is what a TaskManager offers and works with.
type Config struct {
	ID, Address string
	// Slots is zero if they come on demand.
	Slots  int
	Memory int64

	JobManager rpc.JobManagerClient
	Tables     table.Log
	Objects    table.Objects
	Logger     *slog.Logger
}

// A TaskManager is one worker.
type TaskManager struct {
	config Config
	stop   context.CancelFunc
	// running counts the goroutines of the connection and of every subtask.
	running sync.WaitGroup
}

// Start returns once the JobManager knows the TaskManager's slots.
func Start(config Config) (*TaskManager, error) {
	ctx, stop := context.WithCancel(context.Background())
	tm := &TaskManager{config: config, stop: stop}
	first, err := tm.register(ctx)
	if err != nil {
		stop()
		return nil, fmt.Errorf("registering TaskManager %s: %w", config.ID, err)
	}
	tm.running.Go(func() { tm.stayConnected(ctx, first) })
	return tm, nil
}

// Close cancels every subtask, and waits for them until ctx ends.
func (tm *TaskManager) Close(ctx context.Context) error {
	tm.stop()
	stopped := make(chan struct{})
	go func() {
		tm.running.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for the subtasks of TaskManager %s: %w", tm.config.ID, ctx.Err())
	}
}

func (tm *TaskManager) stayConnected(ctx context.Context, first *connection) {
	for err := first.serve(); ctx.Err() == nil; {
		tm.config.Logger.Warn("TaskManager has no JobManager", "id", tm.config.ID, "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectDelay):
		}
		var next *connection
		if next, err = tm.register(ctx); err == nil {
			err = next.serve()
		}
	}
}

// A connection is one stream to the JobManager, and the attempts that were deployed over it.
type connection struct {
	*TaskManager
	// A gRPC stream takes one sender at a time.
	sending sync.Mutex
	stream  rpc.JobManager_ConnectClient
	// attempts holds the running attempt of each job. It belongs to the goroutine that receives.
	attempts map[uint64]*attempt
}

func (tm *TaskManager) register(ctx context.Context) (*connection, error) {
	stream, err := tm.config.JobManager.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{TaskManager: tm, stream: stream, attempts: map[uint64]*attempt{}}
	c.send(&rpc.Report{Body: &rpc.Report_Register{Register: &rpc.Register{
		Id: tm.config.ID, Address: tm.config.Address, Slots: uint32(tm.config.Slots), Memory: tm.config.Memory,
	}}})
	if _, err := stream.Recv(); err != nil { // The Welcome.
		return nil, err
	}
	return c, nil
}

func (c *connection) send(report *rpc.Report) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.stream.Send(report) // A failed send ends the stream, and Recv then says why.
}

// serve obeys commands until the stream ends. The attempts end too, since they run in the stream's context.
func (c *connection) serve() error {
	for {
		command, err := c.stream.Recv()
		if err != nil {
			return err
		}
		c.obey(command)
	}
}

func (c *connection) obey(command *rpc.Command) {
	current := c.attempts[command.Job]
	running := current != nil && current.number == command.Attempt
	switch body := command.Body.(type) {
	case *rpc.Command_Deploy:
		if current == nil || current.number < command.Attempt {
			c.deploy(command.Job, command.Attempt, body.Deploy)
		}
	case *rpc.Command_Grant:
		if running {
			current.grant(table.Seq(body.Grant.Seq))
		}
	case *rpc.Command_Trigger:
		if running {
			current.trigger(body.Trigger)
		}
	case *rpc.Command_CatchUp:
		if running {
			current.catchUp(body.CatchUp.Token)
		}
	case *rpc.Command_Completed:
		if running {
			current.completed(body.Completed.Checkpoint)
		}
	case *rpc.Command_Cancel:
		if running {
			c.evict(current)
		}
		c.running.Go(func() {
			if running {
				current.subtasks.Wait()
			}
			c.send(&rpc.Report{Job: command.Job, Attempt: command.Attempt, Body: &rpc.Report_Stopped{Stopped: &rpc.Stopped{}}})
		})
	}
}

func (c *connection) evict(a *attempt) {
	a.cancel()
	delete(c.attempts, a.job)
}

func (c *connection) deploy(job, number uint64, deploy *rpc.Deploy) {
	// The ResourceManager has the last word on who owns a slot.
	for other, a := range c.attempts {
		if other == job || slices.ContainsFunc(a.slots, func(slot uint32) bool { return slices.Contains(deploy.Slots, slot) }) {
			c.evict(a)
		}
	}
	a := &attempt{connection: c, job: job, number: number, slots: deploy.Slots}
	a.ctx, a.cancel = context.WithCancel(c.stream.Context())
	c.attempts[job] = a
	a.guard(func() error { return a.start(deploy) })
	c.running.Go(a.subtasks.Wait)
}
