package rpc

import (
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Refuse answers every call on listener with reason, until stop closes it.
func (t Trust) Refuse(listener net.Listener, reason string) (stop func()) {
	server := t.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return status.Error(codes.Unavailable, reason) }))
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // It ends only by being stopped.
	return func() { server.Stop(); serving.Wait() }
}
