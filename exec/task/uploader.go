package task

import (
	"context"
	"fmt"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/contain"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/types"
)

// segmentBytes is large enough to make an object's sync cheap, and small enough to read whole.
const segmentBytes = 8 << 20

// An uploader stores a subtask's segments and snapshots in the background, in the order given,
// so that an Ack follows all that it names. Its first error fails the subtask.
type uploader struct {
	ctx    context.Context
	config Config
	gauge  *gauge.Gauge
	// One piece of work may wait while another runs. Past that, a slow store is backpressure.
	work chan func() error
	done chan struct{}

	// The rest belongs to the background goroutine.
	objects        int
	state          state.Chain
	rows, rejected []table.Part
}

func startUploader(ctx context.Context, config Config, gauge *gauge.Gauge, fail context.CancelCauseFunc) *uploader {
	u := &uploader{ctx: ctx, config: config, gauge: gauge, state: config.State, work: make(chan func() error, 1), done: make(chan struct{})}
	go func() {
		defer close(u.done)
		fail(contain.Run(u.run))
	}()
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
func (u *uploader) wait() { <-u.done }

func (u *uploader) enqueue(work func() error) error {
	if len(u.work) == cap(u.work) {
		defer u.gauge.Resume(u.gauge.Storing())
	}
	select {
	case u.work <- work:
		return nil
	case <-u.ctx.Done():
		return context.Cause(u.ctx)
	}
}

func (u *uploader) nextName(kind string) string {
	u.objects++
	return fmt.Sprintf("%s%d-%d-%d.%s", u.config.ObjectPrefix, u.config.Task, u.config.Index, u.objects, kind)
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
	return u.enqueue(func() error {
		err := u.extend(parts)
		if store.Repay(borrowed); err != nil {
			return err
		}
		ack.State = u.state
		ack.Rows, ack.Rejected, u.rows, u.rejected = u.rows, u.rejected, nil, nil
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

// A stager turns batches into the segments of one list in the next Ack.
type stager struct {
	uploads *uploader
	parts   *[]table.Part
	writer  *segment.Writer
}

func (u *uploader) newStager(columnTypes []types.Type, parts *[]table.Part) stager {
	return stager{uploads: u, parts: parts, writer: segment.NewWriter(columnTypes)}
}

func (s stager) add(b *batch.Batch) error {
	if err := s.writer.Add(b); err != nil || s.writer.Size() < segmentBytes {
		return err
	}
	return s.flush()
}

func (s stager) flush() error {
	if s.writer.Size() == 0 {
		return nil
	}
	bounds := s.writer.Bounds()
	data, inserts, retractions, err := s.writer.Finish()
	if err != nil {
		return err
	}
	u := s.uploads
	return u.enqueue(func() error {
		part, err := table.Save(u.ctx, u.config.Objects, u.nextName("seg"), data)
		if err != nil {
			return fmt.Errorf("saving rows: %w", err)
		}
		part.Inserts, part.Retractions, part.Bounds = inserts, retractions, bounds
		*s.parts = append(*s.parts, part)
		return nil
	})
}
