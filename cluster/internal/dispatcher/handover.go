package dispatcher

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A handover is an upgrade with all that its commit needs. The old version, and any candidate, is held.
type handover struct {
	*upgrade
	// saved is what the new version goes on from, and changes are for its table or its outbox.
	saved        jobmaster.Saved
	changes      []table.Part
	encodedGraph []byte
}

// carryOver gives the new version the old one's state. It keeps its id, and so its readers and its rejected rows.
func (d *Dispatcher) carryOver(ctx context.Context, u *upgrade) (table.Seq, error) {
	if external := u.after.Graph.ExternalTable(); external != nil && u.redirected() {
		if err := connector.Admit(ctx, external); err != nil {
			return 0, err
		}
	}
	for _, source := range u.after.Graph.Sources() {
		if err := connector.Continue(source, sourceOf(u.before.Graph, source.Table.ID)); err != nil {
			return 0, err
		}
	}
	u.after.Graph.Sink().Sink.ClosedUpTo = u.before.Graph.Sink().Sink.ClosedUpTo
	defer u.old.master.Hold()()
	prefix, release := d.reserveMoved()
	defer release()
	h, err := d.prepareHandover(ctx, u, prefix)
	if err != nil {
		return 0, err
	}
	u.mixes = u.mixes && (h.saved.Checkpoint.RowsRead > 0 || u.before.KeepsHistory)
	return d.takeOver(ctx, upgrades{u}, []*handover{h})
}

// prepareHandover does all that takes time, and writes its objects under prefix.
func (d *Dispatcher) prepareHandover(ctx context.Context, u *upgrade, prefix string) (h *handover, err error) {
	if !u.keepsOutbox() {
		if err := u.old.awaitDelivery(ctx); err != nil {
			return nil, err
		}
	}
	view := d.store.View()
	defer view.Release()
	h, giver := &handover{upgrade: u}, u.before
	if u.candidate != nil {
		giver = u.candidate.Spec
	}
	if view.TableByID(u.before.Rejected) == nil || view.TableByID(giver.Rejected) == nil {
		return nil, u.interrupted()
	}
	if u.method == carry && !u.failures && u.mindsFailures() {
		if failures, err := hasFailures(ctx, view, u.before); err != nil {
			return nil, err
		} else if failures {
			return nil, unconvertible{u.interrupted(), "the old version has just rejected it"}
		}
	}
	if h.saved, err = loadSaved(view, giver); err != nil {
		return nil, err
	}
	u.after.Rejected, u.after.Identity, u.after.Logs = giver.Rejected, giver.Identity, giver.Logs
	u.after.KeepsHistory = giver.KeepsHistory || u.method == splice
	prefix += giver.key() + "/"
	if u.method == carry && h.saved.States != nil && !reflect.DeepEqual(u.before.Graph.Tasks, u.after.Graph.Tasks) {
		objects := d.store.Objects()
		if h.saved.States, err = task.MoveState(ctx, h.saved.States, objects, u.after.Graph, u.Heirs, objects, prefix); err != nil {
			return nil, err
		}
	}
	h.changes, err = u.changeOfOutput(tableRows{ctx, view, d.store.Objects(), prefix}, h.saved.States)
	if u.method == splice && h.saved.Checkpoint.Watermark < u.closedUpTo {
		u.after.Graph.Sink().Sink.ClosedUpTo = &u.closedUpTo
	}
	return h, err
}

// keepsOutbox reports that the rows which are not yet delivered can be left to the new version.
func (u *upgrade) keepsOutbox() bool { return u.method == carry && !u.redirected() }

// takeOver commits the handovers, and puts new jobs in the place of the old versions and the candidates.
func (d *Dispatcher) takeOver(ctx context.Context, plan upgrades, handovers []*handover) (seq table.Seq, err error) {
	err = d.withObjects(func(all *objects) error {
		if err := plan.checkStillValid(all); err != nil {
			return err
		}
		d.succession.Lock()
		defer d.succession.Unlock()
		if seq, err = d.commitHandovers(ctx, handovers); err != nil {
			return err
		}
		var retired, successors []*job
		for _, h := range handovers {
			retired, successors = append(retired, h.retiring()...), append(successors, d.succeed(h, seq))
		}
		d.topology.Store(all.jobs.without(retired).with(successors))
		d.start(successors)
		return nil
	})
	for _, u := range plan {
		if err == nil && u.candidate != nil { // The new version has another identity outside.
			for _, warning := range slices.Concat(u.old.forgetOutside(ctx), d.mirrors.Release(u.old.Identity)) {
				d.logger.Warn(warning.Message, "query", u.before.Name)
			}
		}
	}
	return seq, err
}

func (h *handover) retiring() []*job {
	if h.candidate == nil {
		return []*job{h.old}
	}
	return []*job{h.old, h.candidate}
}

// succeed returns the new version, which has not started. Its attempts follow those of the job whose id it has.
func (d *Dispatcher) succeed(h *handover, seq table.Seq) *job {
	var lastAttempt uint64
	for _, j := range h.retiring() {
		lastAttempt = j.master.Retire().Number
		j.deliverer.Stop()
	}
	next := d.newJob(h.after, h.encodedGraph, h.saved, seq, lastAttempt)
	for _, j := range h.retiring() {
		j.replacement = next
	}
	d.logger.Info("a new version of a query has taken over", "query", next.Name)
	return next
}

func (d *Dispatcher) commitHandovers(ctx context.Context, handovers []*handover) (table.Seq, error) {
	var retiring []*job
	for _, h := range handovers {
		retiring = append(retiring, h.retiring()...)
	}
	return d.commitLastOf(ctx, retiring, func(tx *store.Tx, view *store.View) error {
		for _, h := range handovers {
			h.leaveCandidates(tx, handovers)
		}
		for _, h := range handovers {
			if err := h.put(tx, view, handovers); err != nil {
				return err
			}
			if err := d.mirrors.RenewLogins(tx, h.after.Identity, h.after.Graph); err != nil {
				return err
			}
		}
		return nil
	})
}

// leaveCandidates makes a job that has read the table of a candidate read the table that takes on its rows.
func (h *handover) leaveCandidates(tx *store.Tx, all []*handover) {
	h.after.Logs = slices.Clone(h.after.Logs)
	for _, upstream := range all {
		if upstream == h {
			return
		}
		if i := slices.Index(h.after.Logs, upstream.candidate.Output); i >= 0 {
			tx.RemoveReaderOf(h.after.key(), h.after.Logs[i])
			if h.after.Logs[i] = upstream.output.ID; h.saved.Checkpoint.Watermark != batch.EndOfTime {
				tx.AdvanceReader(h.after.key(), upstream.output.ID, h.saved.Checkpoint.Seq)
			}
		}
	}
}

// put leaves a paused job paused, and gives one that has failed a new try.
func (h *handover) put(tx *store.Tx, view *store.View, all []*handover) error {
	was, err := loadSaved(view, h.before)
	if err != nil {
		return err
	}
	h.saved.Paused, h.saved.Failure = was.Paused, nil
	if h.candidate != nil {
		h.old.storage.erase(tx, view)
		tx.DropTable(h.before.Rejected)
		tx.DropTable(h.candidate.Output)
	} else {
		for subtask := range was.States {
			tx.DeleteRecord(h.before.stateKey(subtask))
		}
		if err := h.old.storage.putStates(tx, jobmaster.Commit{States: h.saved.States}); err != nil {
			return err
		}
	}
	h.putOutbox(tx, view)
	h.putOutput(tx, view)
	tx.PutRecordAt(func(seq table.Seq) (_ store.Record, err error) {
		for _, upstream := range all {
			if source := sourceOf(h.after.Graph, upstream.output.ID); source != nil && upstream.result != nil {
				source.ReflectsUpTo = uint64(seq)
			}
		}
		if h.encodedGraph, err = h.after.Graph.Encode(); err != nil {
			return store.Record{}, fmt.Errorf("streaming query %q: %w", h.after.Name, err)
		}
		return record.Encode(h.after.specKey(), specRecord{h.after, h.encodedGraph})
	})
	return record.Put(tx, h.after.haltKey(), haltRecord{Paused: h.saved.Paused, Restarts: h.saved.Restarts}, nil)
}

func (h *handover) putOutbox(tx *store.Tx, view *store.View) {
	if h.keepsOutbox() {
		h.after.Outbox = h.before.Outbox
		return
	}
	if h.candidate == nil && h.before.Outbox != 0 {
		tx.RemoveReader(h.before.outboxReader())
		tx.DropTable(h.before.Outbox)
	}
	if external := h.after.Graph.ExternalTable(); external != nil {
		h.after.Outbox = tx.CreateQueue(external).ID
		tx.AddEarlyReader(h.after.outboxReader(), h.after.Outbox, view.Seq())
		tx.Append(h.after.Outbox, h.changes, table.Progress{Watermark: batch.NoWatermark})
	}
}

func (h *handover) putOutput(tx *store.Tx, view *store.View) {
	progress := table.Progress{Watermark: batch.NoWatermark}
	if h.saved.Checkpoint.ID > 0 {
		progress.Watermark = h.saved.Checkpoint.Watermark
	}
	switch {
	case h.output.Kind == catalog.External:
		return
	case !h.keepsTable():
		tx.DropTable(h.output.ID)
		if h.after.Output = tx.CreateTable(h.result).ID; h.method != rebuild && view.Expired(h.output.ID) {
			tx.MarkExpired(h.after.Output)
		}
	case h.result != nil:
		h.result.ID, h.result.Key = h.output.ID, h.output.Key
		tx.AlterTable(h.result)
	}
	tx.Append(h.after.Output, h.changes, progress)
	if h.method == rebuild || h.method == splice && len(h.readers) == 0 {
		tx.ResetWatermark(h.after.Output, progress.Watermark)
	}
}

// successor returns the job that has taken the place of j, or nil.
func (j *job) successor() *job {
	if j.master.Status().Phase != jobmaster.Stopped {
		return nil
	}
	succession := &j.storage.dispatcher.succession
	succession.RLock()
	defer succession.RUnlock()
	return j.replacement
}

// latest returns j, or the job that is now in its place.
func (j *job) latest() *job {
	if next := j.successor(); next != nil {
		return next.latest()
	}
	return j
}

// settledTopology waits for any take-over under way, during which the store is ahead of the jobs.
func (d *Dispatcher) settledTopology() *topology {
	d.succession.RLock()
	defer d.succession.RUnlock()
	return d.topology.Load()
}

// Renew describes the job that has replaced one whose tables are gone, if there is any.
func (d *Dispatcher) Renew(stale Info) (Info, bool) {
	j := d.settledTopology().byName[stale.Name]
	if j == nil || j.shape.Load().spec == stale.Spec {
		return Info{}, false
	}
	return j.info(j.master.Status()), true
}
