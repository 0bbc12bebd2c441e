package dispatcher

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A candidate is a new version of a job while it catches up. It is stored and run like any job, but has no name to be
// found by, and writes a table that has none either. One that does not take over is dropped, at the latest by Recover.
const candidateLabel = "the next version of streaming query "

// catchUp runs a candidate for each upgrade until it has read all there is, and lets them take over together.
func (d *Dispatcher) catchUp(ctx context.Context, plan upgrades) (table.Seq, error) {
	defer d.discard(plan)
	for _, u := range plan {
		if err := d.nominate(ctx, plan, u); err != nil {
			return 0, err
		}
		if _, err := d.newWait(ctx, jobmaster.Flush, d.store.Seq()).forJob(u.candidate); err != nil {
			return 0, u.stumbled(ctx, err)
		}
	}
	// The old versions stop first, so that the new ones end up no less far along.
	for _, u := range plan {
		defer u.old.master.Hold()()
	}
	for _, u := range plan {
		if err := d.finishCatchingUp(ctx, u); err != nil {
			return 0, err
		}
		u.candidate.master.Hold()
	}
	if err := d.checkCaughtUp(ctx, plan); err != nil {
		return 0, err
	}
	prefix, release := d.reserveMoved()
	defer release()
	var handovers []*handover
	for _, u := range plan {
		h, err := d.prepareHandover(ctx, u, prefix)
		if err != nil {
			return 0, err
		}
		handovers = append(handovers, h)
	}
	return d.takeOver(ctx, plan, handovers)
}

// nominate stores and starts a candidate. It reads the candidates before it in the plan, in place of their old versions.
func (d *Dispatcher) nominate(ctx context.Context, plan upgrades, u *upgrade) (err error) {
	if err := u.prepareSources(); err != nil {
		return err
	}
	// A rider of ctx is for the commit of the take-over alone.
	own, cancel := context.WithCancel(d.life)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	identity := newIdentity(u.before.Name)
	if err := introduce(own, u.after.Graph, identity); err != nil {
		return err
	}
	defer func() { d.settleMirrors(own, identity, 0, err) }()
	if err := d.mirrors.Prepare(own, u.before.Name, identity, u.after.Graph); err != nil {
		return err
	}
	graph, err := u.after.Graph.Clone()
	if err != nil {
		return err
	}
	for _, upstream := range plan {
		if source := sourceOf(graph, upstream.output.ID); source != nil && upstream.result != nil {
			source.Table.ID = upstream.candidate.Output
		}
	}
	return d.withObjects(func(all *objects) error {
		spec, err := specOf(all.view, Submission{Name: u.before.Name, Definition: u.after.Definition, Dependencies: u.after.Dependencies, Graph: graph})
		if err != nil {
			return err
		}
		if all.jobs.byName[spec.Name] != u.old {
			return u.interrupted()
		}
		spec.Identity, spec.Candidate = identity, true
		encodedGraph, seq, err := d.storeJob(own, spec, &catalog.Table{Columns: u.columns()}, nil)
		if err != nil {
			return err
		}
		u.candidate = d.newJob(spec, encodedGraph, jobmaster.Saved{Checkpoint: jobmaster.Checkpoint{Seq: seq}}, seq, 0)
		if len(u.lost) == 0 && u.hasHistory() { // Rows may have expired between the plan and the snapshot.
			view := d.store.View()
			defer view.Release()
			u.lost = u.expiries(view)
		}
		d.launch(u.candidate)
		d.logger.Info("a new version of a query is catching up", "query", spec.Name)
		return nil
	})
}

// columns are those of the new version's rows.
func (u *upgrade) columns() (columns []catalog.Column) {
	for _, column := range u.after.Graph.Sink().Columns {
		columns = append(columns, catalog.Column{Name: column.Name, Type: column.Type})
	}
	return columns
}

// prepareSources starts each source where the old version did, if that read the same records.
// A bounded source that is read by event time must not be cut as the old one may have been.
func (u *upgrade) prepareSources() error {
	for _, source := range u.after.Graph.Sources() {
		if err := connector.Prepare(source, u.after.Graph.Parallelism()); err != nil {
			return err
		}
		if starts := u.starts[source.Table.ID]; starts != nil && (len(starts) == 1 || !source.Bounded || !source.EventTime) &&
			connector.Beginning(source.Table) == connector.Beginning(sourceOf(u.before.Graph, source.Table.ID).Table) {
			source.Splits = starts
		}
	}
	return nil
}

// finishCatchingUp waits for no job upstream, since one may be held. The checkpoint reflects every commit so far.
func (d *Dispatcher) finishCatchingUp(ctx context.Context, u *upgrade) error {
	j := u.candidate
	seq, err := j.catchUpMirrors(ctx, d.store.Seq())
	if err != nil {
		return u.stumbled(ctx, err)
	}
	outcome, err := j.master.Await(ctx, jobmaster.Goal{Purpose: jobmaster.Flush, Seq: seq})
	if err != nil || outcome.Met {
		return err
	}
	if trouble := j.info(outcome.Status).Trouble(); trouble != nil {
		return u.stumbled(ctx, trouble)
	}
	return u.interrupted()
}

// stumbled explains why a candidate did not catch up.
func (u *upgrade) stumbled(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	info := u.candidate.info(u.candidate.master.Status())
	cause := *sql.AsError(err)
	if own := info.Trouble(); own != nil {
		cause = *own
	}
	refusal := u.refusal(cause.Code, "the new version did not catch up: %s", cause.Message).WithDetail("%s", cause.Detail)
	if info.Lack != nil {
		return refusal.WithHint("It needs slots of its own beside the old version. Pause that or another query, raise --slots, or start another TaskManager.")
	}
	return refusal.WithHint("The old version goes on. Remove the cause, and run the statement again.")
}

// checkCaughtUp repeats, with every version held, the checks that time could have overtaken.
func (d *Dispatcher) checkCaughtUp(ctx context.Context, plan upgrades) (err error) {
	view := d.store.View()
	defer view.Release()
	for _, u := range plan {
		now := u.old.master.Status()
		switch {
		case now.Phase == jobmaster.Finished && len(u.readers) > 0 && !u.finished() && (u.method == splice || len(u.inflexibleReaders()) < len(u.readers)):
			return u.interrupted()
		case u.method == splice:
			continue
		case !u.before.keepsResult() && u.hasWritten(now.Checkpoint.RowsWritten):
			return plan.unrepeatable(view, u)
		}
		if u.status = now; len(u.lost) == 0 {
			if u.lost, err = u.shortfall(ctx, view); err != nil {
				return err
			}
		}
		if len(u.lost) > 0 && plan[0].choice != planner.DiscardHistory {
			return plan.erasure(view, u)
		}
	}
	return nil
}

// discard drops the candidates that have not taken over.
func (d *Dispatcher) discard(plan upgrades) {
	_, err := d.drop(d.life, true, func(victims *doomed) ([]string, error) {
		for _, u := range plan {
			if slices.Contains(victims.jobs.jobs, u.candidate) {
				victims.addJob(u.candidate)
			}
		}
		return nil, nil
	})
	if err == nil || d.closed.Load() {
		return
	}
	d.logger.Warn("could not drop the new version of a query, which the next start will", "query", plan[0].before.Name, "error", err)
	for _, u := range plan {
		if u.candidate != nil {
			u.candidate.master.Stop()
		}
	}
}

// dropCandidates erases those among the jobs that Recover has loaded, and returns the others.
func (d *Dispatcher) dropCandidates(jobs []*job) (others []*job) {
	victims := &doomed{objects: &objects{view: d.store.View()}}
	defer victims.view.Release()
	for _, j := range jobs {
		if j.Candidate {
			victims.addJob(j)
		} else {
			others = append(others, j)
		}
	}
	if _, err := d.erase(d.life, victims); err != nil { // A disk that they have filled must not keep the others from starting.
		d.logger.Warn("could not drop the new version of a query, which the next start will", "error", err)
	}
	return others
}
