package rpc

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/millrace-sql/millrace/exec/confine"
	"github.com/millrace-sql/millrace/exec/table"
)

// A Handler takes what TaskManagers say. The calls about one TaskManager come from one goroutine, in order,
// starting with Registered and ending with Lost. None may block.
type Handler interface {
	// Registered gives the session, which tells this stay of the TaskManager from any other.
	Registered(session uint64, register *Register)
	// Reported gives only what concerns an attempt that is deployed there.
	Reported(*Report)
	Leaving(taskManager string)
	Lost(taskManager string, cause error)
}

// Terms are what a Gateway offers to TaskManagers in other processes.
type Terms struct {
	Trust            Trust
	HeartbeatTimeout time.Duration
	Tables           table.Log
	Objects          table.Objects
	// Store is the URL at which TaskManagers reach the objects by themselves, if they can.
	Store string
	// Policy confines the TaskManagers too.
	Policy confine.Policy
}

// A Gateway is the JobManager's end of every stream. It is safe for concurrent use.
type Gateway struct {
	handler Handler

	mu      sync.Mutex
	servers []*grpc.Server
	closed  bool
	// links holds each connected TaskManager by its session.
	links map[uint64]*link
}

// NewGateway returns a Gateway that is not yet listening.
func NewGateway(handler Handler) *Gateway {
	return &Gateway{handler: handler, links: map[uint64]*link{}}
}

// Serve takes TaskManagers from listener in the background, until Close closes it.
func (g *Gateway) Serve(listener net.Listener, terms Terms) {
	g.serve(terms.Trust.NewServer(), listener, terms)
}

// DialInMemory returns a connection for a TaskManager in the same process, which the caller closes.
// The two live and die together, so they exchange no heartbeats.
func (g *Gateway) DialInMemory() (*grpc.ClientConn, error) {
	pipe := bufconn.Listen(pipeBytes)
	g.serve(Trust{}.NewServer(), pipe, Terms{})
	return dialPipe(pipe)
}

func (g *Gateway) serve(server *grpc.Server, listener net.Listener, terms Terms) {
	RegisterJobManagerServer(server, &service{gateway: g, Terms: terms})
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.servers = append(g.servers, server); g.closed {
		server.Stop()
	}
	go func() { _ = server.Serve(listener) }() // It retries what is temporary, and so ends only by being stopped.
}

// Close ends every stream. The Handler is not called after it returns.
func (g *Gateway) Close() {
	g.mu.Lock()
	servers := g.servers
	g.closed = true
	g.mu.Unlock()
	for _, server := range servers {
		server.Stop()
	}
}

// A service is a Gateway on one listener.
type service struct {
	UnimplementedJobManagerServer
	Terms
	gateway *Gateway
}

// Connect serves one TaskManager.
func (s *service) Connect(stream JobManager_ConnectServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	l, err := s.gateway.join(first.GetRegister())
	if err != nil {
		return err
	}
	defer s.gateway.part(l)

	// The Welcome is queued before any command that the slots give rise to, and sent once they are known.
	welcome := &Welcome{
		Session: l.session, HeartbeatTimeout: int64(s.HeartbeatTimeout), Store: s.Store,
		Confined: s.Policy.Confined, FileRoot: s.Policy.Root, Variables: s.Policy.Variables, Withheld: s.Policy.Withheld,
	}
	l.outbox.Send(&Command{Body: &Command_Welcome{Welcome: welcome}})
	handler := s.gateway.handler
	handler.Registered(l.session, first.GetRegister())
	err = Converse(context.Background(), stream, l.outbox, s.HeartbeatTimeout, func(report *Report) error {
		switch {
		case report.GetLeaving() != nil:
			handler.Leaving(l.id)
		case report.GetFigures() != nil:
			l.answer(report.GetFigures())
		case l.takes(report):
			handler.Reported(report)
		}
		return nil
	})
	l.end()
	if status.Code(err) == codes.Canceled {
		err = errors.New("its connection closed")
	}
	handler.Lost(l.id, err)
	return status.Errorf(codes.Aborted, "the JobManager gave this TaskManager up: %v", err)
}

func (g *Gateway) join(register *Register) (*link, error) {
	switch {
	case register == nil:
		return nil, status.Error(codes.InvalidArgument, "a TaskManager must register first")
	case register.Version != ProtocolVersion:
		return nil, status.Errorf(codes.FailedPrecondition,
			"the TaskManager speaks protocol %d and the JobManager %d; run the same release of both", register.Version, ProtocolVersion)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, other := range g.links {
		if other.id == register.Id {
			return nil, status.Errorf(codes.AlreadyExists, "a TaskManager %q is already connected", register.Id)
		}
	}
	l := &link{
		id: register.Id, session: rand.Uint64(), outbox: NewOutbox[Command](),
		deployments: map[attemptKey]*Deployment{}, readings: map[uint64]*Reading{},
	}
	g.links[l.session] = l
	return l, nil
}

func (g *Gateway) part(l *link) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.links, l.session)
}

// link returns one that has ended if the session is unknown.
func (g *Gateway) link(session uint64) *link {
	g.mu.Lock()
	defer g.mu.Unlock()
	if l := g.links[session]; l != nil {
		return l
	}
	return &link{outbox: NewOutbox[Command]()}
}
