package taskmanager

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/table"
)

// A session is one stream to the JobManager, and the attempts that were deployed over it. They end with it.
type session struct {
	tm         *TaskManager
	jobManager string
	connection *grpc.ClientConn
	stream     rpc.JobManager_ConnectClient
	outbox     *rpc.Outbox[rpc.Report]
	ctx        context.Context
	cancel     context.CancelFunc

	id               uint64
	heartbeatTimeout time.Duration
	// objects is nil if they are reached through the JobManager.
	objects table.Objects

	// Only the goroutine that receives commands changes these two, with tm.mu held.
	// For each job they hold the attempt that is running, and the last one to have been deployed.
	attempts map[uint64]*attempt
	latest   map[uint64]uint64
}

func (s *session) serve() error {
	defer s.close()
	return rpc.Converse(s.ctx, s.stream, s.outbox, s.heartbeatTimeout, func(command *rpc.Command) error {
		s.obey(command)
		return nil
	})
}

func (s *session) close() {
	s.cancel()
	_ = s.connection.Close() // This fails only if it is closed already.
}

func (s *session) obey(command *rpc.Command) {
	current := s.attempts[command.Job]
	if current != nil && current.number != command.Attempt {
		current = nil
	}
	switch {
	case command.GetDeploy() != nil:
		if s.latest[command.Job] < command.Attempt {
			s.deploy(command.Job, command.Attempt, command.GetDeploy())
		}
	case command.GetCancel() != nil:
		if current != nil {
			s.evict(current)
		}
		s.tm.running.Go(func() {
			if current != nil {
				current.subtasks.Wait()
			}
			s.outbox.Send(&rpc.Report{Job: command.Job, Attempt: command.Attempt, Body: &rpc.Report_Stopped{Stopped: &rpc.Stopped{}}})
		})
	case command.GetMeasure() != nil:
		s.tm.running.Go(func() { s.measure(current, command.GetMeasure().Token) })
	case current != nil:
		current.obey(command)
	}
}

// measure answers for an attempt that has started, or for none if that is nil.
func (s *session) measure(a *attempt, token uint64) {
	var figures []gauge.Subtask
	if a != nil {
		for _, subtask := range a.all {
			figures = append(figures, subtask.Figures())
		}
	}
	s.outbox.Send(&rpc.Report{Body: &rpc.Report_Figures{Figures: rpc.EncodeFigures(token, figures)}})
}

func (s *session) evict(a *attempt) {
	a.evict()
	s.tm.change(func() { delete(s.attempts, a.job) })
}

func (s *session) deploy(job, number uint64, deploy *rpc.Deploy) {
	a := newAttempt(s, job, number, deploy)
	// The ResourceManager has the last word on who owns a slot.
	for _, other := range s.attempts {
		if other.job == job || slices.ContainsFunc(other.slots, func(slot uint32) bool { return slices.Contains(a.slots, slot) }) {
			s.evict(other)
		}
	}
	a.guard(func() error { return a.start(deploy) })
	s.tm.running.Go(a.subtasks.Wait)
	s.tm.change(func() { s.attempts[job], s.latest[job] = a, number })
}
