package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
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

	// answered counts the records that have been taken or refused.
	answered atomic.Int64
}

func (w *writer) Delivered() table.Seq { return w.delivered }

func (w *writer) Write(ctx context.Context, changes table.Reader, upTo table.Seq) error {
	return w.transact(ctx, changes, encodeProgress(upTo))
}

// transact commits changes, if there are any, together with the writer's progress.
func (w *writer) transact(ctx context.Context, changes table.Reader, progress []byte) error {
	task := fmt.Sprintf("write to topic %q", w.topics[0])
	if err := w.brokers.BeginTransaction(); err != nil {
		return w.explain(err, task)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go w.watch(ctx, stop)
	// Flush does not wait for a record that the client refuses at once, so the answers are counted here.
	var unanswered sync.WaitGroup
	promise := func(r *kgo.Record, err error) {
		if w.answered.Add(1); err != nil {
			stop(w.refusal(r, err))
		}
		unanswered.Done()
	}
	produce := func(r *kgo.Record) {
		unanswered.Add(1)
		w.brokers.Produce(ctx, r, promise)
	}
	if err := w.send(ctx, changes, produce); err != nil && ctx.Err() == nil {
		return err
	}
	produce(&kgo.Record{Topic: w.progressTopic, Key: []byte(w.id), Value: progress})
	err := w.brokers.Flush(ctx)
	if err == nil && ctx.Err() == nil {
		unanswered.Wait()
	}
	if err == nil && ctx.Err() == nil {
		if err = w.brokers.EndTransaction(ctx, kgo.TryCommit); err == nil {
			w.awaitMarkers(ctx)
			return nil
		}
	}
	return w.explain(cmp.Or(context.Cause(ctx), err), task)
}

func (w *writer) send(ctx context.Context, changes table.Reader, produce func(*kgo.Record)) error {
	for changes != nil && ctx.Err() == nil {
		b, err := changes.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		records, err := w.records.make(b)
		if err != nil {
			return err
		}
		for i := range records {
			produce(&records[i])
		}
	}
	return nil
}

// watch ends a transaction that is not getting on, and one that is but would always take too long.
// The client itself would wait without end for a record that it has sent once.
func (w *writer) watch(ctx context.Context, stop context.CancelCauseFunc) {
	deadline, stall := time.Now().Add(w.timeout*9/10), min(patience, w.timeout/3)
	for seen := w.answered.Load(); sleep(ctx, min(stall, time.Until(deadline))) == nil; {
		switch now := w.answered.Load(); {
		case now == seen:
			stop(errStalled)
		case !time.Now().Before(deadline):
			stop(sql.Errorf(sql.ProgramLimitExceeded, "the rows to write to topic %q do not fit a transaction of %v", w.topics[0], w.timeout).
				WithHint("Raise the option transaction_timeout with ALTER TABLE, and the brokers' transaction.max.timeout.ms if it is less. Then resume the query."))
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
