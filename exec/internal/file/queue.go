package file

import (
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	// queuedBytes is about a segment, so that reading the next holds nothing up.
	queuedBytes   = 8 << 20
	queuedBatches = 256
)

// A queue passes copies of batches from the goroutine that reads them to the one that encodes them.
type queue struct {
	batches chan *batch.Batch
	room    *semaphore.Weighted
	spare   sync.Pool
}

func newQueue(columnTypes []types.Type) *queue {
	return &queue{
		batches: make(chan *batch.Batch, queuedBatches), room: semaphore.NewWeighted(queuedBytes),
		spare: sync.Pool{New: func() any { return batch.New(columnTypes) }},
	}
}

// roomFor is never so little that the channel could fill.
func roomFor(b *batch.Batch) int64 {
	return int64(min(max(b.Size(), queuedBytes/queuedBatches), queuedBytes))
}

func (q *queue) fill(ctx context.Context, changes table.Reader) error {
	for {
		b, err := changes.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		own := q.spare.Get().(*batch.Batch)
		own.Append(&batch.Batch{Len: b.Len, Cols: b.Cols, Weights: b.Weights})
		if err := q.room.Acquire(ctx, roomFor(own)); err != nil {
			return err
		}
		q.batches <- own
	}
}

func (q *queue) release(b *batch.Batch) {
	q.room.Release(roomFor(b))
	b.Reset()
	q.spare.Put(b)
}
