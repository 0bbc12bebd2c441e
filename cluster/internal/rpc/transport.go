package rpc

import (
	"context"
	"math"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/test/bufconn"
)

const (
	// ProtocolVersion changes whenever processes of two releases could misunderstand each other.
	ProtocolVersion = 3

	// maxMessageBytes lifts gRPC's 4 MiB, which the splits of a large folder or the state of a wide job can pass.
	maxMessageBytes = math.MaxInt32
	// pipeBytes is the buffer of an in-memory connection. A longer message passes through it in pieces.
	pipeBytes = 256 << 10
	// reapAfter is when a server probes a quiet connection. It only frees sockets: heartbeats find faults far sooner.
	reapAfter = time.Minute
	// handshakeWait is the time in which a caller must show that it belongs to the cluster.
	handshakeWait = 10 * time.Second
)

// gRPC's own pool has no size between 32 KiB and 1 MiB, where most batches fall, and clears all of a buffer that it
// hands out. That was half the cost of an exchange.
func init() {
	pool, err := mem.NewBinaryTieredBufferPool(8, 12, 14, 15, 16, 17, 18, 19, 20)
	if err != nil {
		panic(err)
	}
	experimental.SetDefaultBufferPool(pool)
}

// NewServer returns a server for other processes of the cluster. Its Stop waits for the calls under way.
func (t Trust) NewServer(more ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(more, grpc.Creds(t.credentials()), grpc.ConnectionTimeout(handshakeWait),
		grpc.MaxRecvMsgSize(maxMessageBytes), grpc.WaitForHandlers(true), grpc.KeepaliveParams(keepalive.ServerParameters{Time: reapAfter}))...)
}

// Dial returns a connection to the process at HOST:PORT, which the caller closes. It connects on first use.
func (t Trust) Dial(address string) (*grpc.ClientConn, error) { return t.dial(address) }

func (t Trust) dial(address string, more ...grpc.DialOption) (*grpc.ClientConn, error) {
	// Calls fail at once while a connection backs off, so it must not do that for longer than a job does.
	retry := backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 2, MaxDelay: time.Second}
	return grpc.NewClient("passthrough:///"+address, append(more,
		grpc.WithTransportCredentials(t.credentials()), grpc.WithNoProxy(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: reapAfter}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)))...)
}

func dialPipe(pipe *bufconn.Listener) (*grpc.ClientConn, error) {
	return Trust{}.dial("jobmanager",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }))
}
