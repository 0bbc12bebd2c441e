package taskmanager

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/status"

	"github.com/millrace-sql/millrace/cluster/internal/objects"
	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/exec/confine"
)

const (
	// RetryDelay is what a JobManager that has just come up may wait for a TaskManager.
	RetryDelay = 200 * time.Millisecond
	// registerTimeout ends a try at an address that swallows packets.
	registerTimeout = 3 * time.Second
)

func (tm *TaskManager) stayRegistered(ctx context.Context) {
	for {
		s := tm.findJobManager(ctx)
		if s == nil {
			return
		}
		tm.config.Logger.Info("TaskManager registered", "id", tm.config.ID, "jobmanager", s.jobManager)
		tm.change(func() { tm.session = s })
		err := s.serve()
		tm.change(func() { tm.session = nil })
		if ctx.Err() == nil {
			tm.config.Logger.Warn("TaskManager lost its JobManager, and has stopped its subtasks",
				"id", tm.config.ID, "jobmanager", s.jobManager, "error", status.Convert(err).Message())
		}
	}
}

// findJobManager tries all addresses at once, so that one which is frozen does not delay its successor.
// It returns nil if ctx ends first.
func (tm *TaskManager) findJobManager(ctx context.Context) (found *session) {
	search, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var first sync.Once
	var tries sync.WaitGroup
	for _, address := range tm.config.JobManagers {
		tries.Go(func() {
			if s := tm.keepTrying(ctx, search, address); s != nil {
				first.Do(func() { found = s })
				if giveUp(); found != s {
					s.close()
				}
			}
		})
	}
	tries.Wait()
	return found
}

// keepTrying returns a session that lasts no longer than ctx, or nil once search has ended.
func (tm *TaskManager) keepTrying(ctx, search context.Context, address string) *session {
	for logged := ""; search.Err() == nil; {
		try, cancel := context.WithTimeout(search, registerTimeout)
		s, err := tm.register(ctx, try, address)
		if cancel(); err == nil {
			return s
		}
		if reason := tm.explain(err); reason != logged && search.Err() == nil {
			tm.config.Logger.Info("TaskManager waits for a JobManager", "jobmanager", address, "reason", reason)
			logged = reason
		}
		select {
		case <-search.Done():
		case <-time.After(RetryDelay):
		}
	}
	return nil
}

// explain guesses why a JobManager hung up before it said anything, as one with a secret does on a caller with none.
func (tm *TaskManager) explain(err error) string {
	reason := status.Convert(err).Message()
	if strings.Contains(reason, "error reading server preface") && !tm.config.Trust.Guarded() {
		return "it closed the connection; if it has a cluster secret or --rpc-cert, this TaskManager needs the same"
	}
	return reason
}

func (tm *TaskManager) register(ctx, try context.Context, address string) (*session, error) {
	connection, err := tm.config.Dial(address)
	if err != nil {
		return nil, err
	}
	s := &session{
		tm: tm, jobManager: address, connection: connection, outbox: rpc.NewOutbox[rpc.Report](),
		objects: tm.config.Objects, attempts: map[uint64]*attempt{}, latest: map[uint64]uint64{},
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	inTime := context.AfterFunc(try, s.cancel)
	if err = s.greet(); !inTime() {
		err = errors.New("it does not answer")
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) greet() (err error) {
	if s.stream, err = rpc.NewJobManagerClient(s.connection).Connect(s.ctx); err != nil {
		return err
	}
	config := s.tm.config
	_ = s.stream.Send(&rpc.Report{Body: &rpc.Report_Register{Register: &rpc.Register{ // If this fails, Recv says why.
		Id: config.ID, Address: config.Address, Slots: uint32(config.Slots), Memory: config.Memory, Version: rpc.ProtocolVersion,
	}}})
	answer, err := s.stream.Recv()
	if err != nil {
		return err
	}
	welcome := answer.GetWelcome()
	s.id, s.heartbeatTimeout = welcome.GetSession(), time.Duration(welcome.GetHeartbeatTimeout())
	if config.Policy != nil {
		err = confine.Impose(config.Policy.Under(confine.Policy{
			Confined: welcome.GetConfined(), Root: welcome.GetFileRoot(), Variables: welcome.GetVariables(), Withheld: welcome.GetWithheld(),
		}))
	}
	if err == nil && welcome.GetStore() != "" {
		s.objects, err = objects.Open(s.ctx, welcome.Store)
	}
	return err
}
