package pgwire

import (
	"bytes"
	"context"
	"io"
	"sync"
)

const (
	readBytes = 16 << 10
	// readAheadBytes is how much unread input may lie between a running statement and a hang-up that it notices.
	readAheadBytes = 256 << 10
)

// An inbox reads a socket ahead of the session. So a client that goes away is noticed while a statement runs,
// and a wait for input can be cancelled without losing any.
type inbox struct {
	// ctx ends a Read that waits. It belongs to whoever reads.
	ctx             context.Context
	filled, drained chan struct{}

	mu     sync.Mutex
	buffer bytes.Buffer
	ended  bool
}

func newInbox(ctx context.Context) *inbox {
	return &inbox{ctx: ctx, filled: make(chan struct{}, 1), drained: make(chan struct{}, 1)}
}

// fill returns when the socket ends, or when ctx does while the inbox is full.
func (in *inbox) fill(ctx context.Context, socket io.Reader) {
	chunk := make([]byte, readBytes)
	for {
		n, err := socket.Read(chunk)
		in.mu.Lock()
		in.buffer.Write(chunk[:n])
		in.ended = err != nil
		in.mu.Unlock()
		signal(in.filled)
		if err != nil {
			return
		}
		for in.full() {
			select {
			case <-in.drained:
			case <-ctx.Done():
				return
			}
		}
	}
}

func (in *inbox) full() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.buffer.Len() >= readAheadBytes
}

// Read fails with errHungUp or with the cause of the inbox's context.
func (in *inbox) Read(p []byte) (int, error) {
	for in.ctx.Err() == nil {
		in.mu.Lock()
		n, _ := in.buffer.Read(p)
		ended := in.ended
		in.mu.Unlock()
		switch {
		case n > 0 || len(p) == 0:
			signal(in.drained)
			return n, nil
		case ended:
			return 0, errHungUp
		}
		select {
		case <-in.filled:
		case <-in.ctx.Done():
		}
	}
	return 0, context.Cause(in.ctx)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
