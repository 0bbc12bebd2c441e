// Package taskmanager runs the subtasks that a JobManager deploys into its slots, one goroutine each,
// and carries their rows to and from other TaskManagers.
//
// It knows the JobManager only through messages, and ignores those about an attempt that it is not running.
// It keeps nothing: when it loses the JobManager it ends every attempt and registers afresh.
// The first error or panic in an attempt ends that attempt and no other. What follows is left to the JobMaster.
package taskmanager

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"google.golang.org/grpc"

	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/exec/memory"
	"github.com/millrace-sql/millrace/exec/table"
)

// Config is what a TaskManager offers and works with.
type Config struct {
	// ID is unique in the cluster. Address is where other TaskManagers reach Listener.
	ID, Address string
	// Listener is closed with the TaskManager. It is nil for one that has no peers.
	Listener net.Listener
	// Trust guards Listener, and the connections to other TaskManagers.
	Trust rpc.Trust
	// Slots is zero if they come on demand.
	Slots int
	// Memory is the bytes of Budget. Fixed slots each get an equal share, and those on demand all draw on the whole.
	Memory int64
	Budget *memory.Budget

	// JobManagers are addresses for Dial. The TaskManager joins whichever takes it.
	JobManagers []string
	Dial        func(address string) (*grpc.ClientConn, error)
	// Tables and Objects are set in the JobManager's own process. Elsewhere the JobManager says how to reach them.
	Tables  table.Log
	Objects table.Objects
	// Policy is the one that the process was started with. It is nil in the JobManager's own process.
	Policy *confine.Policy
	Logger *slog.Logger
}

// A TaskManager is one worker. It is safe for concurrent use.
type TaskManager struct {
	rpc.UnimplementedTaskManagerServer
	config Config
	server *grpc.Server
	peers  peerConnections
	// slotBudgets outlast attempts, so one that is still stopping counts against the slot that it is leaving.
	slotBudgets []*memory.Budget
	stop        context.CancelFunc
	// running counts the goroutines of the sessions and of every attempt.
	running sync.WaitGroup

	// mu guards session, and the attempts in it.
	mu sync.Mutex
	// session is nil while there is no JobManager.
	session *session
	// changed is closed and replaced whenever one of those changes.
	changed chan struct{}
}

// Start returns a TaskManager that looks for its JobManager in the background, for as long as it takes.
func Start(config Config) *TaskManager {
	ctx, stop := context.WithCancel(context.Background())
	tm := &TaskManager{config: config, server: config.Trust.NewServer(), stop: stop, changed: make(chan struct{})}
	tm.peers.trust, tm.peers.bySession = config.Trust, map[uint64]*sharedConnection{}
	for range config.Slots {
		tm.slotBudgets = append(tm.slotBudgets, config.Budget.Share(config.Slots))
	}
	rpc.RegisterTaskManagerServer(tm.server, tm)
	if config.Listener != nil {
		tm.running.Go(func() { _ = tm.server.Serve(config.Listener) }) // It ends only by being stopped.
	}
	tm.running.Go(func() { tm.stayRegistered(ctx) })
	return tm
}

func (tm *TaskManager) budgetOf(slot uint32) *memory.Budget {
	if tm.config.Slots == 0 {
		return tm.config.Budget
	}
	return tm.slotBudgets[slot]
}

// AwaitRegistration returns once a JobManager knows the TaskManager's slots. Its only error is that of ctx.
func (tm *TaskManager) AwaitRegistration(ctx context.Context) error {
	return tm.await(ctx, func() bool { return tm.session != nil })
}

// Leave has the JobManager checkpoint the TaskManager's jobs and take them away, and waits for that until ctx ends.
func (tm *TaskManager) Leave(ctx context.Context) error {
	var told *session
	return tm.await(ctx, func() bool {
		if tm.session != nil && tm.session != told {
			told = tm.session
			told.outbox.Send(&rpc.Report{Body: &rpc.Report_Leaving{Leaving: &rpc.Leaving{}}})
		}
		return tm.session == nil || len(tm.session.attempts) == 0
	})
}

// Close cancels every subtask, and waits for them until ctx ends.
func (tm *TaskManager) Close(ctx context.Context) error {
	tm.stop()
	stopped := make(chan struct{})
	go func() {
		tm.server.Stop()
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

// change runs edit with tm.mu held, and wakes those who await.
func (tm *TaskManager) change(edit func()) {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	edit()
	close(tm.changed)
	tm.changed = make(chan struct{})
}

// await returns once holds, which it calls with tm.mu held, is true.
func (tm *TaskManager) await(ctx context.Context, holds func() bool) error {
	for {
		tm.mu.Lock()
		done, changed := holds(), tm.changed
		tm.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
