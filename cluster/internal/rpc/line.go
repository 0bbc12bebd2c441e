package rpc

import (
	"context"
	"errors"
	"sync"
	"time"
)

// beatsPerTimeout is how many heartbeats in a row must go missing for a peer to be given up.
const beatsPerTimeout = 6

// ErrSilent says that a peer is frozen, or cut off.
var ErrSilent = errors.New("it sent no heartbeat in time")

// An Outbox holds messages for a stream, so that no sender waits for a slow peer. It is safe for concurrent use.
type Outbox[T any] struct {
	wake chan struct{}

	mu     sync.Mutex
	queue  []*T
	closed bool
}

// NewOutbox returns an empty Outbox.
func NewOutbox[T any]() *Outbox[T] { return &Outbox[T]{wake: make(chan struct{}, 1)} }

// Send queues a message, or drops it if the stream has ended.
func (o *Outbox[T]) Send(message *T) {
	o.mu.Lock()
	if !o.closed {
		o.queue = append(o.queue, message)
	}
	o.mu.Unlock()
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *Outbox[T]) take(last bool) []*T {
	o.mu.Lock()
	defer o.mu.Unlock()
	queue := o.queue
	o.queue, o.closed = nil, o.closed || last
	return queue
}

// A Stream is either end of a gRPC stream that runs both ways.
type Stream[Out, In any] interface {
	Send(*Out) error
	Recv() (*In, error)
}

// Converse sends what comes to outbox and calls receive with what arrives, until one of them fails, ctx ends,
// or the peer has been silent for timeout. A timeout of zero is for ever. Heartbeats are empty messages, and reach
// receive like any other. The caller must end the stream afterwards.
func Converse[Out, In any](ctx context.Context, stream Stream[Out, In], outbox *Outbox[Out], timeout time.Duration, receive func(*In) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer outbox.take(true)
	arrivals := make(chan *In)
	go transmit(ctx, stream, outbox, beats(timeout))
	go func() { end(listen(ctx, stream, arrivals)) }()

	// Silence is counted in ticks, not read off the clock, so that a process that was itself held up blames nobody.
	ticks := beats(timeout)
	for missed := 0; missed <= beatsPerTimeout; {
		select {
		case message := <-arrivals:
			if err := receive(message); err != nil {
				return err
			}
			missed = 0
		case <-ticks:
			missed++
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return ErrSilent
}

// beats returns nil for a timeout of zero.
func beats(timeout time.Duration) <-chan time.Time { return time.Tick(timeout / beatsPerTimeout) }

// transmit stops at a failed send without a word, since Recv then says why the stream has ended.
func transmit[Out, In any](ctx context.Context, stream Stream[Out, In], outbox *Outbox[Out], ticks <-chan time.Time) {
	for {
		select {
		case <-ticks:
			outbox.Send(new(Out))
		case <-outbox.wake:
		case <-ctx.Done():
			return
		}
		for _, message := range outbox.take(false) {
			if ctx.Err() != nil || stream.Send(message) != nil {
				return
			}
		}
	}
}

func listen[Out, In any](ctx context.Context, stream Stream[Out, In], arrivals chan<- *In) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		select {
		case arrivals <- message:
		case <-ctx.Done():
			return nil
		}
	}
}
