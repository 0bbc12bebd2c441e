package dispatcher

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A wait follows one commit down chains of jobs. A job's output shows the effect of that commit only as of a
// later one, its checkpoint's, and that is the commit which the jobs after it must reach.
type wait struct {
	*Dispatcher
	ctx     context.Context
	jobs    *topology
	purpose jobmaster.Purpose
	seq     table.Seq

	mu sync.Mutex
	// visits makes sure that a job is waited for once, however many paths lead to it.
	visits map[*job]func() (arrival, error)
	seen   []Info
}

// An arrival says as of which commit a table shows all that was waited for. If a job on the way was not
// waited for, it is partial.
type arrival struct {
	at      table.Seq
	partial bool
}

func (a arrival) and(b arrival) arrival { return arrival{max(a.at, b.at), a.partial || b.partial} }

func (d *Dispatcher) newWait(ctx context.Context, purpose jobmaster.Purpose, seq table.Seq) *wait {
	return &wait{
		Dispatcher: d, ctx: ctx, jobs: d.topology.Load(), purpose: purpose, seq: seq,
		visits: map[*job]func() (arrival, error){},
	}
}

// AwaitTable waits until a table reflects commit seq, as far as it can, and describes the jobs upstream of it.
func (d *Dispatcher) AwaitTable(ctx context.Context, id catalog.TableID, seq table.Seq) ([]Info, error) {
	if len(d.topology.Load().writers[id]) == 0 && (!d.isSinkTable(id) || len(d.settledTopology().writers[id]) == 0) {
		return nil, nil
	}
	w := d.newWait(ctx, jobmaster.Read, min(seq, d.store.Seq()))
	if _, err := w.forTables(id); err != nil {
		return nil, err
	}
	return w.seen, nil
}

func (d *Dispatcher) isSinkTable(id catalog.TableID) bool {
	view := d.store.View()
	defer view.Release()
	t := view.TableByID(id)
	return t != nil && t.Kind == catalog.Sink
}

// Flush waits for the named job and those upstream of it.
func (d *Dispatcher) Flush(ctx context.Context, name string) error {
	j, err := d.find(name)
	if err != nil {
		return err
	}
	output, err := d.newWait(ctx, jobmaster.Flush, d.store.Seq()).forJob(j)
	if err == nil && output.partial && j.latest().master.Status().Phase == jobmaster.Stopped {
		return NoSuchQuery(name).WithDetail("It was dropped before it had caught up.")
	}
	return err
}

// FlushAll waits for every job at once, so that their checkpoints share syncs and the first failure ends the wait.
func (d *Dispatcher) FlushAll(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	w := d.newWait(ctx, jobmaster.Flush, d.store.Seq())
	for _, j := range w.jobs.byName {
		group.Go(func() error {
			_, err := w.forJob(j)
			return err
		})
	}
	return group.Wait()
}

func (w *wait) forTables(ids ...catalog.TableID) (arrival, error) {
	all := arrival{at: w.seq}
	for _, id := range ids {
		for _, writer := range w.jobs.writers[id] {
			one, err := w.forJob(writer)
			if err != nil {
				return arrival{}, err
			}
			all = all.and(one)
		}
	}
	return all, nil
}

func (w *wait) forJob(j *job) (arrival, error) {
	w.mu.Lock()
	visit := w.visits[j]
	if visit == nil {
		visit = sync.OnceValues(func() (arrival, error) { return w.visitLatest(j) })
		w.visits[j] = visit
	}
	w.mu.Unlock()
	return visit()
}

// visitLatest goes on waiting for any new version that takes over meanwhile.
func (w *wait) visitLatest(j *job) (arrival, error) {
	output, err := w.visit(j)
	if next := j.successor(); next != nil {
		return w.visitLatest(next)
	}
	return output, err
}

func (w *wait) visit(j *job) (arrival, error) {
	status := j.master.Status()
	if status.Halted() {
		// What is upstream cannot reach the output, so it is not waited for.
		return w.conclude(j, jobmaster.Outcome{Met: status.Phase == jobmaster.Finished, Status: status})
	}
	inputs, err := w.forTables(j.Logs...)
	if err != nil {
		return arrival{}, err
	}
	if w.purpose == jobmaster.Read {
		return w.read(j, inputs)
	}
	if inputs.at, err = j.catchUpMirrors(w.ctx, inputs.at); err != nil {
		return arrival{}, cmp.Or(w.ctx.Err(), explain(j.Name, jobmaster.Restarting, *sql.AsError(err)))
	}
	outcome, err := j.master.Await(w.ctx, w.goal(j, inputs))
	if err != nil {
		return arrival{}, err
	}
	return w.conclude(j, outcome)
}

// goal stops at the last change of the job's inputs, since later commits are nothing to it.
func (w *wait) goal(j *job, inputs arrival) jobmaster.Goal {
	view := w.store.View()
	defer view.Release()
	return jobmaster.Goal{Purpose: w.purpose, Seq: min(inputs.at, j.lastInputChange(view))}
}

func (w *wait) read(j *job, inputs arrival) (arrival, error) {
	known := j.reflected.Load()
	outcome := jobmaster.Outcome{Met: true, Status: j.master.Status()}
	switch {
	case w.seq == 0 || w.seq < j.created && len(j.Logs) == 0: // Nothing that the session did can reach the job.
		w.note(j, outcome.Status)
		return inputs, nil
	case known != nil && w.seq <= known.of:
		w.note(j, outcome.Status)
		return arrival{at: known.at}, nil
	}
	if goal := w.goal(j, inputs); !outcome.Reflects(goal.Seq) {
		var err error
		if outcome, err = j.master.Await(w.ctx, goal); err != nil {
			return arrival{}, err
		}
	}
	output, err := w.conclude(j, outcome)
	if output.partial = output.partial || inputs.partial; err == nil && !output.partial {
		j.reflected.Store(&reflection{of: w.seq, at: output.at})
	}
	return output, err
}

func (w *wait) note(j *job, status *jobmaster.Status) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen = append(w.seen, j.info(status))
}

// conclude fails a flush that is out of reach. A read makes do with the last checkpoint.
func (w *wait) conclude(j *job, outcome jobmaster.Outcome) (arrival, error) {
	w.note(j, outcome.Status)
	if outcome.Phase == jobmaster.Stopped && w.closed.Load() {
		return arrival{}, errClosed
	}
	if trouble := j.info(outcome.Status).Trouble(); trouble != nil && !outcome.Met && w.purpose == jobmaster.Flush {
		return arrival{}, explain(j.Name, outcome.Phase, *trouble)
	}
	output := arrival{at: outcome.CommittedAt, partial: !outcome.Met}
	if outcome.Met && w.purpose == jobmaster.Flush {
		return output, j.awaitDelivery(w.ctx)
	}
	return output, nil
}

// explain keeps the SQLSTATE of the cause, and says which query it stopped.
func explain(name string, phase jobmaster.Phase, cause sql.Error) error {
	switch phase {
	case jobmaster.Failed:
		cause.Message = fmt.Sprintf("streaming query %q has failed: %s", name, cause.Message)
		if cause.Hint == "" {
			cause.Hint = "Remove the cause, then try again with ALTER STREAMING QUERY ... RESUME."
		}
	case jobmaster.Restarting:
		cause.Message = fmt.Sprintf("streaming query %q keeps failing: %s", name, cause.Message)
	default:
		cause.Message = fmt.Sprintf("streaming query %q is %s", name, cause.Message)
	}
	return &cause
}
