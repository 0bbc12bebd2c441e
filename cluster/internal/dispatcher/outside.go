package dispatcher

import (
	"context"
	"crypto/rand"
	"regexp"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/delivery"
	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// forgetWait bounds what a DROP spends on a system that may be gone for good.
const forgetWait = 10 * time.Second

var unsafeInIdentity = regexp.MustCompile(`[^a-z0-9]+`)

// newIdentity returns a name that an operator can recognize, and that no other query of any cluster has.
func newIdentity(query string) string {
	stem := unsafeInIdentity.ReplaceAllString(strings.ToLower(query), "_")
	return stem[:min(len(stem), 32)] + "_" + strings.ToLower(rand.Text()[:15])
}

// introduce gives a job's external sources its identity, and asks its external sink whether it would take the rows.
func introduce(ctx context.Context, graph *jobgraph.Graph, identity string) error {
	for _, source := range graph.Sources() {
		if source.Table.Kind == catalog.External {
			source.Reader = identity
		}
	}
	if external := graph.ExternalTable(); external != nil {
		return connector.Admit(ctx, external)
	}
	return nil
}

// outboxReader differs from the reader of the job's inputs, which goes when the job finishes.
func (s *Spec) outboxReader() string { return s.key() + "/delivery" }

func (j *job) startDelivery() {
	j.confirmed, j.confirm = context.WithCancel(context.Background())
	view := j.storage.dispatcher.store.View()
	defer view.Release()
	if _, restored := view.Record(j.restoredKey()); !restored {
		j.confirm()
	}
	if j.Outbox == 0 {
		return
	}
	d, external := j.storage.dispatcher, j.Graph.ExternalTable()
	j.deliverer = delivery.Start(d.life, delivery.Config{
		Store: d.store, Outbox: j.Outbox, Reader: j.outboxReader(), Table: external, Logger: d.logger.With("query", j.Name),
		Open: func(ctx context.Context) (connector.Writer, error) {
			if err := j.awaitConfirmation(ctx); err != nil {
				return nil, err
			}
			return connector.OpenWriter(ctx, j.externalTable(), j.Identity)
		},
		Advance: func(upTo table.Seq) error {
			_, err := j.storage.write(func(tx *store.Tx) error {
				tx.AdvanceReader(j.outboxReader(), j.Outbox, upTo)
				return nil
			})
			return err
		},
		GiveUp: func(cause *sql.Error) { j.master.Fail(cause) },
	})
}

// withDelivery shows the trouble of a job's deliverer as its own, even if its subtasks have finished.
func (j *job) withDelivery(status *jobmaster.Status) *jobmaster.Status {
	trouble := j.deliverer.Trouble()
	if trouble.Cause == nil || status.Cause != nil || status.Phase == jobmaster.Stopped {
		return status
	}
	shown := *status
	shown.Cause = trouble.Cause
	switch {
	case trouble.Lasting && status.Phase != jobmaster.Paused:
		shown.Phase = jobmaster.Failed
	case status.Phase == jobmaster.Finished:
		shown.Phase = jobmaster.Running
	}
	return &shown
}

// awaitDelivery waits until all that the job has committed is delivered.
func (j *job) awaitDelivery(ctx context.Context) error {
	trouble, err := j.deliverer.Await(ctx)
	switch {
	case trouble.Cause == nil:
		return err
	case trouble.Lasting:
		return explain(j.Name, jobmaster.Failed, *trouble.Cause)
	default:
		return explain(j.Name, jobmaster.Restarting, *trouble.Cause)
	}
}

// resume starts a paused or failed job. A delivery that failed is tried again once the job has seen commit seq,
// so that a row which was refused can be corrected at its source.
func (j *job) resume(seq table.Seq) error {
	if err := j.confirmRestore(); err != nil {
		return err
	}
	if err := j.master.Resume(); err != nil {
		return err
	}
	j.deliverer.Retry(func(ctx context.Context) {
		seq, _ := j.catchUpMirrors(ctx, seq)
		view := j.storage.dispatcher.store.View()
		goal := jobmaster.Goal{Purpose: jobmaster.Flush, Seq: min(seq, j.lastInputChange(view))}
		view.Release()
		_, _ = j.master.Await(ctx, goal) // However it ends, the delivery is worth a try.
	})
	return nil
}

// undelivered warns of the rows that go with a dropped job.
func (j *job) undelivered(view *store.View) []*sql.Error {
	if j.Outbox == 0 || j.deliverer.Delivered() >= view.Stats(j.Outbox).Changed {
		return nil
	}
	return []*sql.Error{sql.Errorf(sql.Warning, "streaming query %q had rows that were not yet delivered to %q", j.Name, j.Graph.ExternalTable().Name).
		WithHint("To wait for delivery, FLUSH before you DROP.")}
}

// forgetOutside removes the delivery marks of a dropped job, or warns that it could not.
func (j *job) forgetOutside(ctx context.Context) []*sql.Error {
	if j.Outbox == 0 || j.confirmed.Err() == nil { // The marks of a restored job are still the original's.
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, forgetWait)
	defer cancel()
	external := j.externalTable()
	if err := connector.Forget(ctx, external, j.Identity); err != nil {
		return []*sql.Error{sql.Errorf(sql.Warning, "could not remove the delivery mark %q from table %q: %v", j.Identity, external.Name, err).
			WithDetail("The query is dropped. The mark is small, and does no harm.")}
	}
	return nil
}
