package taskmanager

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/rpc"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// A peer is the task.Peer for another TaskManager of an attempt. One stream carries all channels between the two,
// both ways. Credits make room for whatever arrives, so it is always read, and a slow channel holds up no other.
type peer struct {
	host   *rpc.Host
	outbox *rpc.Outbox[rpc.Packet]
	// joined is set once the stream is there. There is never a second, since packets would be missing from it.
	joined atomic.Bool
}

func (p *peer) Send(packet task.Packet) {
	p.outbox.Send(&rpc.Packet{Body: &rpc.Packet_Data{Data: rpc.EncodeData(packet)}})
}

func (p *peer) Credit(channel int) {
	p.outbox.Send(&rpc.Packet{Body: &rpc.Packet_Credit{Credit: &rpc.Credit{Channel: uint32(channel)}}})
}

// connect makes the attempt's network. Of two TaskManagers it is always the one with the lesser session that calls,
// so all their jobs share one connection.
func (a *attempt) connect(graph *jobgraph.Graph, subtasks []executiongraph.Subtask, hosts []*rpc.Host) {
	elsewhere := map[[2]int]task.Peer{}
	for _, subtask := range subtasks {
		if host := hosts[subtask.Group]; host.Session != a.session.id {
			if a.peers[host.Session] == nil {
				a.peers[host.Session] = &peer{host: host, outbox: rpc.NewOutbox[rpc.Packet]()}
			}
			elsewhere[[2]int{subtask.Task, subtask.Index}] = a.peers[host.Session]
		}
	}
	a.network = task.NewNetwork(graph)
	a.network.Place(func(task, index int) task.Peer { return elsewhere[[2]int{task, index}] })
	for session, p := range a.peers {
		if a.session.id < session {
			p.joined.Store(true)
			a.session.tm.running.Go(func() { a.guard(func() error { return p.explain(a.call(p)) }) })
		}
	}
}

func (a *attempt) call(p *peer) (err error) {
	connection, release, err := a.session.tm.peers.take(p.host)
	if err != nil {
		return err
	}
	defer func() { release(errors.Is(err, rpc.ErrSilent)) }()
	ctx, cancel := context.WithCancel(a.deployed)
	defer cancel()

	dialing := time.AfterFunc(a.session.heartbeatTimeout, cancel)
	stream, err := rpc.NewTaskManagerClient(connection).Exchange(ctx)
	if !dialing.Stop() {
		return rpc.ErrSilent
	} else if err != nil {
		return err
	}
	hello := &rpc.Hello{Caller: a.caller(), To: p.host.Session}
	_ = stream.Send(&rpc.Packet{Body: &rpc.Packet_Hello{Hello: hello}}) // If this fails, Recv says why.
	return a.exchange(p, stream)
}

// Exchange takes the call of a peer, which may come before the attempt has been deployed here.
func (tm *TaskManager) Exchange(stream rpc.TaskManager_ExchangeServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	a, err := tm.awaitAttempt(stream.Context(), first.GetHello())
	if err != nil {
		return err
	}
	caller := first.GetHello().GetCaller()
	if a == nil || a.peers[caller.GetSession()] == nil || a.peers[caller.GetSession()].joined.Swap(true) {
		return status.Errorf(codes.FailedPrecondition, "TaskManager %s is not running attempt %x with the caller", tm.config.ID, caller.GetAttempt())
	}
	p := a.peers[caller.GetSession()]
	a.guard(func() error { return p.explain(a.exchange(p, stream)) })
	return status.Errorf(codes.Aborted, "the attempt has ended on TaskManager %s", tm.config.ID)
}

// awaitAttempt returns nil for an attempt that has been replaced or cancelled, or that was meant for another session.
func (tm *TaskManager) awaitAttempt(ctx context.Context, hello *rpc.Hello) (found *attempt, err error) {
	job, number := hello.GetCaller().GetJob(), hello.GetCaller().GetAttempt()
	err = tm.await(ctx, func() bool {
		s := tm.session
		if s == nil || s.id != hello.GetTo() {
			return s != nil // With no session, the Welcome may be on its way.
		}
		if a := s.attempts[job]; a != nil && a.number == number {
			found = a
		}
		return s.latest[job] >= number
	})
	return found, err
}

func (a *attempt) exchange(p *peer, stream rpc.Stream[rpc.Packet, rpc.Packet]) error {
	return rpc.Converse(a.deployed, stream, p.outbox, a.session.heartbeatTimeout, func(packet *rpc.Packet) error {
		switch body := packet.Body.(type) {
		case *rpc.Packet_Data:
			return a.network.Receive(a.deployed, body.Data.Decode())
		case *rpc.Packet_Credit:
			return a.network.Credit(int(body.Credit.Channel))
		default:
			return nil
		}
	})
}

func (p *peer) explain(cause error) error {
	return sql.Errorf(sql.ConnectionFailure, "lost the connection to TaskManager %s: %s", p.host.Id, status.Convert(cause).Message()).
		WithHint("Check that it is running, and that the other TaskManagers can reach it at %s.", p.host.Address)
}
