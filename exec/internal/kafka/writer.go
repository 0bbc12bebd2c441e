package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

var errStalled = errors.New("the brokers have stopped answering")

// A writer is a driver.Writer.
type writer struct {
	*connector
	brokers             *cluster
	records             *recordMaker
	id, transactionalID string
	batchBytes          int
	delivered           table.Seq

	// acknowledged counts the records that the brokers have taken.
	acknowledged atomic.Int64
	// produce sends a record of the transaction at hand.
	produce func(*kgo.Record)
}

func (w *writer) Delivered() table.Seq { return w.delivered }

func (w *writer) Write(ctx context.Context, changes table.Reader, upTo table.Seq) error {
	return w.transact(ctx, encodeProgress(upTo), func(ctx context.Context) error {
		for ctx.Err() == nil {
			b, err := changes.Next(ctx)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			records, err := w.records.make(b)
			if err != nil {
				return err
			}
			for i := range records {
				w.produce(&records[i])
			}
		}
		return nil
	})
}

// transact commits what send produces, together with the writer's progress.
func (w *writer) transact(ctx context.Context, progress []byte, send func(context.Context) error) error {
	task := fmt.Sprintf("write to topic %q", w.topics[0])
	if err := w.brokers.BeginTransaction(); err != nil {
		return w.explain(err, task)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go w.watch(ctx, stop)
	// A record's promise runs before Flush returns, so no transaction that lacks a record is committed.
	promise := func(r *kgo.Record, err error) {
		if w.acknowledged.Add(1); err != nil {
			stop(w.refusal(r, err))
		}
	}
	w.produce = func(r *kgo.Record) { w.brokers.Produce(ctx, r, promise) }
	if err := send(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	w.produce(&kgo.Record{Topic: w.progressTopic, Key: []byte(w.id), Value: progress})
	err := w.brokers.Flush(ctx)
	if err == nil && ctx.Err() == nil {
		if err = w.brokers.EndTransaction(ctx, kgo.TryCommit); err == nil {
			w.awaitMarkers(ctx)
			return nil
		}
	}
	return w.explain(cmp.Or(context.Cause(ctx), err), task)
}

// watch ends a transaction that is not getting on, and one that is but would always take too long.
// The client itself would wait without end for a record that it has sent once.
func (w *writer) watch(ctx context.Context, stop context.CancelCauseFunc) {
	deadline, stall := time.Now().Add(w.timeout*9/10), min(patience, w.timeout/3)
	for seen := w.acknowledged.Load(); sleep(ctx, min(stall, time.Until(deadline))) == nil; {
		switch now := w.acknowledged.Load(); {
		case now == seen:
			stop(errStalled)
		case !time.Now().Before(deadline):
			stop(sql.Errorf(sql.ProgramLimitExceeded, "the rows to write to topic %q do not fit a transaction of %v", w.topics[0], w.timeout).
				WithHint("Raise the option transaction_timeout, and the brokers' transaction.max.timeout.ms if it is less. Then resume the query."))
		default:
			seen = now
		}
	}
}

func (w *writer) refusal(r *kgo.Record, err error) error {
	if !errors.Is(err, kerr.MessageTooLarge) && !errors.Is(err, kerr.RecordListTooLarge) {
		return w.explain(err, fmt.Sprintf("write to topic %q", r.Topic))
	}
	return sql.Errorf(sql.ProgramLimitExceeded, "a record of %d bytes is too large for topic %q", len(r.Key)+len(r.Value), r.Topic).
		WithDetail("The limit is about %d bytes before compression. The value starts: %s", w.batchBytes, format.Printable(format.View(r.Value), 200)).
		WithHint("Raise the topic's max.message.bytes, and resume the query.")
}

// awaitMarkers waits for consumers to see a transaction, which the brokers acknowledge a moment before.
// It is committed whatever goes wrong here.
func (w *writer) awaitMarkers(ctx context.Context) {
	request := kmsg.NewPtrDescribeTransactionsRequest()
	request.TransactionalIDs = []string{w.transactionalID}
	for pause := time.Millisecond; sleep(ctx, pause) == nil; pause = min(pause*3/2, 100*time.Millisecond) {
		response, err := request.RequestWith(ctx, w.brokers)
		if err != nil || len(response.TransactionStates) == 0 || response.TransactionStates[0].State != "PrepareCommit" {
			return
		}
	}
}

func (w *writer) Close() error {
	w.abandon()
	return nil
}

// abandon aborts an open transaction, which holds up consumers. If that fails, the next writer or its timeout does it.
func (w *writer) abandon() {
	ctx, cancel := context.WithTimeout(context.Background(), partingWait)
	defer cancel()
	if w.brokers.AbortBufferedRecords(ctx) == nil {
		_ = w.brokers.EndTransaction(ctx, kgo.TryAbort)
	}
	w.brokers.Close()
}
