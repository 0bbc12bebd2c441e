package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// About how many bytes of memory it takes to lock a row, to know a key, and to gather a retraction, besides its values.
const (
	lockOverhead       = 32
	keyOverhead        = 96
	retractionOverhead = 64
)

// A Workspace is a client's transaction: changes to stored tables and their definitions that only its own views
// show, until Commit makes one Tx of them. It locks the rows that it changes against other workspaces,
// and holds up nothing else. One goroutine makes every call, and the last is Commit or Abort.
type Workspace struct {
	// LockTimeout bounds each wait for another workspace, unless it is 0.
	LockTimeout time.Duration

	store   *Store
	locker  *locker
	scratch *scratch
	work
	savepoints []savepoint
	// snapshot, if set, is what every view starts from.
	snapshot *View
}

// work is what a workspace has done. Its maps are replaced, never changed.
type work struct {
	changes map[catalog.TableID]pending
	edits   map[catalog.TableID]edit
}

type savepoint struct {
	work
	grants int
}

// NewWorkspace returns an empty workspace.
func (s *Store) NewWorkspace() *Workspace {
	return &Workspace{store: s, locker: s.rowLocks.newLocker(), scratch: &scratch{store: s}}
}

func with[V any](old map[catalog.TableID]V, id catalog.TableID, value V) map[catalog.TableID]V {
	changed := make(map[catalog.TableID]V, len(old)+1)
	maps.Copy(changed, old)
	changed[id] = value
	return changed
}

func without[V any](old map[catalog.TableID]V, id catalog.TableID) map[catalog.TableID]V {
	changed := maps.Clone(old)
	delete(changed, id)
	return changed
}

// Freeze hides later commits from the workspace. To change a row that one of them has changed is then 40001.
func (w *Workspace) Freeze() { w.snapshot = w.store.View() }

// Frozen reports whether Freeze has been called, which must not be repeated.
func (w *Workspace) Frozen() bool { return w.snapshot != nil }

// Changed lists the tables whose rows the workspace has changed.
func (w *Workspace) Changed() []catalog.TableID { return slices.Sorted(maps.Keys(w.changes)) }

// Bytes is about how much memory the workspace needs, for itself and to be read.
func (w *Workspace) Bytes() int64 {
	bytes := int64(w.locker.rows) * lockOverhead
	for _, p := range w.changes {
		if bytes += p.heldBytes + p.retractedBytes; p.keys != nil {
			bytes += p.keys.bytes
		}
	}
	return bytes
}

// Savepoint notes the present state. Savepoints are numbered from 0, among those that are left.
func (w *Workspace) Savepoint() { w.savepoints = append(w.savepoints, w.mark()) }

// RollbackTo returns to a savepoint, gives up the locks taken since, and forgets the later savepoints.
func (w *Workspace) RollbackTo(n int) {
	w.restore(w.savepoints[n])
	w.Forget(n + 1)
}

// Forget drops a savepoint and the later ones.
func (w *Workspace) Forget(n int) { w.savepoints = slices.Delete(w.savepoints, n, len(w.savepoints)) }

func (w *Workspace) mark() savepoint { return savepoint{w.work, len(w.locker.grants)} }

func (w *Workspace) restore(to savepoint) {
	w.work = to.work
	for _, p := range w.changes {
		if p.keys != nil {
			p.keys.keepOnly(p.keyEdits)
		}
	}
	w.locker.keepOnly(to.grants)
}

// Commit is Tx.Commit for all that the workspace holds. A workspace that has only read returns the Seq 0.
func (w *Workspace) Commit(ctx context.Context) (table.Seq, error) {
	defer w.Abort()
	if len(w.locker.grants) == 0 {
		return 0, nil
	}
	seq, err := w.commit(ctx)
	for errors.Is(err, errNewReader) {
		seq, err = w.commit(ctx)
	}
	return seq, err
}

func (w *Workspace) commit(ctx context.Context) (table.Seq, error) {
	tx := w.store.Begin()
	defer tx.Abort()
	w.define(tx)
	for id, p := range w.changes {
		desc, err := tx.describe(id)
		if err != nil {
			return 0, err
		}
		if p.retractedFrom != nil && !p.cleared && tx.created[id] == nil {
			tx.refuseIfOutdated(id, *p.retractedFrom)
		}
		writer := tx.scratch.newWriter(desc)
		if p.cleared && tx.created[id] == nil {
			err = w.commitCleared(ctx, tx, desc, writer)
		} else {
			tx.change(id).writer, err = writer, p.writeTo(ctx, desc, writer)
		}
		if err != nil {
			return 0, err
		}
	}
	return tx.Commit(ctx)
}

// Abort discards the workspace. It does nothing after Commit, so it can be deferred. Views that are open go on.
func (w *Workspace) Abort() {
	w.work, w.savepoints = work{}, nil
	w.locker.keepOnly(0)
	w.scratch.release()
	if w.snapshot != nil {
		w.snapshot.Release()
		w.snapshot = nil
	}
}
