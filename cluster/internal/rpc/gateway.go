package rpc

import (
	"context"
	"math"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
)

const (
	// maxMessageBytes lifts gRPC's 4 MiB, which the splits of a large folder or the state of a wide job can pass.
	maxMessageBytes = math.MaxInt32
	// pipeBytes is the buffer of an in-memory connection. A longer message passes through it in pieces.
	pipeBytes = 256 << 10
)

// A Handler takes what TaskManagers say. The calls about one TaskManager come from one goroutine, in order,
// starting with Registered and ending with Lost. None may block.
type Handler interface {
	Registered(*Register)
	Reported(*Report)
	Lost(taskManager string)
}

// A Gateway is the JobManager's end of every stream. It is safe for concurrent use.
type Gateway struct {
	UnimplementedJobManagerServer
	handler Handler
	server  *grpc.Server
	// links maps the id of each connected TaskManager to its *link.
	links sync.Map
}

type link struct {
	// A gRPC stream takes one sender at a time, and none once its handler has returned.
	mu     sync.Mutex
	stream JobManager_ConnectServer
	// stopping maps each cancelled attempt, as [job, attempt], to the func() to call when it has stopped.
	stopping sync.Map
}

func (l *link) stopped(attempt any) {
	if then, ok := l.stopping.LoadAndDelete(attempt); ok {
		then.(func())()
	}
}

// NewGateway returns a Gateway that is not yet listening.
func NewGateway(handler Handler) *Gateway {
	g := &Gateway{handler: handler, server: grpc.NewServer(grpc.MaxRecvMsgSize(maxMessageBytes), grpc.WaitForHandlers(true))}
	RegisterJobManagerServer(g.server, g)
	return g
}

// DialInMemory returns a connection for a TaskManager in the same process, which the caller closes.
func (g *Gateway) DialInMemory() (*grpc.ClientConn, error) {
	listener := bufconn.Listen(pipeBytes)
	go func() { _ = g.server.Serve(listener) }() // This listener fails only by being closed.
	return grpc.NewClient("passthrough:///jobmanager",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)))
}

// Close ends every stream. The Handler is not called after it returns.
func (g *Gateway) Close() { g.server.Stop() }

// Send queues a command. If the TaskManager is gone the command is dropped, and the Handler hears of the loss.
func (g *Gateway) Send(taskManager string, command *Command) {
	g.withLink(taskManager, func(l *link) {
		_ = l.stream.Send(command) // A failed send ends the stream, which Connect reports.
	})
}

// Cancel ends an attempt. It calls stopped, which must not block, once the attempt has stopped or its TaskManager is gone.
func (g *Gateway) Cancel(taskManager string, job, attempt uint64, stopped func()) {
	connected := g.withLink(taskManager, func(l *link) {
		l.stopping.Store([2]uint64{job, attempt}, stopped)
		_ = l.stream.Send(&Command{Job: job, Attempt: attempt, Body: &Command_Cancel{Cancel: &Cancel{}}})
	})
	if !connected {
		stopped()
	}
}

func (g *Gateway) withLink(taskManager string, use func(*link)) (connected bool) {
	found, ok := g.links.Load(taskManager)
	if !ok {
		return false
	}
	l := found.(*link)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stream != nil {
		use(l)
	}
	return l.stream != nil
}

// Connect serves one TaskManager.
func (g *Gateway) Connect(stream JobManager_ConnectServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	register := first.GetRegister()
	if register == nil {
		return status.Error(codes.InvalidArgument, "a TaskManager must register first")
	}
	l := &link{stream: stream}
	if _, taken := g.links.LoadOrStore(register.Id, l); taken {
		return status.Errorf(codes.AlreadyExists, "TaskManager %q is already connected", register.Id)
	}
	defer g.disconnect(register.Id, l)

	// The Welcome must come before any command that the new slots give rise to.
	l.mu.Lock()
	g.handler.Registered(register)
	err = stream.Send(&Command{Body: &Command_Welcome{Welcome: &Welcome{}}})
	l.mu.Unlock()
	for err == nil {
		var report *Report
		if report, err = stream.Recv(); report.GetStopped() != nil {
			l.stopped([2]uint64{report.Job, report.Attempt})
		} else if err == nil {
			g.handler.Reported(report)
		}
	}
	return err
}

func (g *Gateway) disconnect(taskManager string, l *link) {
	l.mu.Lock()
	l.stream = nil
	l.mu.Unlock()
	for attempt := range l.stopping.Range {
		l.stopped(attempt)
	}
	g.handler.Lost(taskManager)
	g.links.Delete(taskManager)
}
