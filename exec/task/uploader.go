package task

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
)

// segmentsInFlight lets one segment be written while another is synced.
const segmentsInFlight = 2

// An uploader stores a subtask's segments and snapshots in the background, and sends each Ack after all that it names.
// Its first error fails the subtask.
type uploader struct {
	ctx    context.Context
	config Config
	gauge  *gauge.Gauge
	// One piece of work may wait while another runs. Past that, a slow store is backpressure.
	work chan func() error
	// inFlight has a token for each segment that is being stored.
	inFlight chan struct{}
	running  sync.WaitGroup
	fail     context.CancelCauseFunc
	objects  atomic.Int64
	// state belongs to the goroutine that does the work.
	state state.Chain

	// The rest is for the next Ack, and belongs to the subtask.
	rows, rejected []table.Part
	storing        *sync.WaitGroup
}

func startUploader(ctx context.Context, config Config, gauge *gauge.Gauge, fail context.CancelCauseFunc) *uploader {
	u := &uploader{
		ctx: ctx, config: config, gauge: gauge, state: config.State, fail: fail,
		work: make(chan func() error, 1), inFlight: make(chan struct{}, segmentsInFlight), storing: new(sync.WaitGroup),
	}
	u.running.Go(func() { fail(contain.Run(u.run)) })
	return u
}

func (u *uploader) run() error {
	for {
		select {
		case work := <-u.work:
			if err := work(); err != nil {
				return err
			}
		case <-u.ctx.Done():
			return nil
		}
	}
}

// wait returns once the uploader has stopped, which it does when its context ends.
func (u *uploader) wait() { u.running.Wait() }

func (u *uploader) enqueue(work func() error) error { return hand(u, u.work, work) }

// hand sends on a channel that is full while the store is slow.
func hand[T any](u *uploader, to chan T, value T) error {
	if len(to) == cap(to) {
		defer u.gauge.Resume(u.gauge.Storing())
	}
	select {
	case to <- value:
		return nil
	case <-u.ctx.Done():
		return context.Cause(u.ctx)
	}
}

func (u *uploader) nextName(kind string) string {
	return fmt.Sprintf("%s%d-%d-%d.%s", u.config.ObjectPrefix, u.config.Task, u.config.Index, u.objects.Add(1), kind)
}

// storeSegment returns the part that data, which it keeps, will be by the time of the next Ack.
func (u *uploader) storeSegment(data []byte) (table.Part, error) {
	part := table.PartOf(u.nextName("seg"), data)
	if part.Object == "" {
		return part, nil
	}
	if err := hand(u, u.inFlight, struct{}{}); err != nil {
		return part, err
	}
	storing := u.storing
	storing.Add(1)
	u.running.Go(func() {
		defer storing.Done()
		if err := contain.Run(func() error { return u.config.Objects.Put(u.ctx, part.Object, data) }); err != nil {
			u.fail(fmt.Errorf("saving rows: %w", err))
			return
		}
		segment.Recycle(data)
		<-u.inFlight
	})
	return part, nil
}

// acknowledge saves a store, and then sends the Ack. As far as the budget can lend the memory, it copies all parts of the
// snapshot and returns. Past that it waits for the uploads, so that state of any size is saved through a few parts.
func (u *uploader) acknowledge(ack Ack, store *state.Store) error {
	var parts []state.Snapshot
	borrowed := 0
	send := func() error {
		sent, owed := parts, borrowed
		parts, borrowed = nil, 0
		return u.enqueue(func() error {
			defer store.Repay(owed)
			return u.extend(sent)
		})
	}
	err := store.Save(func(part state.Snapshot) error {
		ack.StateBytes, ack.Changed = ack.StateBytes+int64(len(part.Data)), true
		if parts = append(parts, part); !store.Borrow(len(part.Data)) {
			return send()
		}
		borrowed += len(part.Data)
		return nil
	})
	if err != nil {
		return err
	}
	ack.Rows, ack.Rejected, u.rows, u.rejected = u.rows, u.rejected, nil, nil
	segments := u.storing
	u.storing = new(sync.WaitGroup)
	return u.enqueue(func() error {
		err := u.extend(parts)
		if store.Repay(borrowed); err != nil {
			return err
		}
		// A segment that could not be stored has ended the context.
		if segments.Wait(); u.ctx.Err() != nil {
			return context.Cause(u.ctx)
		}
		ack.State = u.state
		ack.Changed = ack.Changed || ack.RowsRead+ack.RowsWritten > 0 || len(ack.Rows)+len(ack.Rejected) > 0
		u.config.OnAck(ack)
		return nil
	})
}

func (u *uploader) extend(parts []state.Snapshot) (err error) {
	for i := 0; i < len(parts) && err == nil; i++ {
		u.state, err = u.state.Extend(u.ctx, u.config.Objects, u.nextName("state"), parts[i])
		parts[i] = state.Snapshot{} // The collector may have it.
	}
	return err
}
