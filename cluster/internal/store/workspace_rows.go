package store

import (
	"context"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// attemptsWithoutPrecedence is how often a statement may lose its rows to others before they have to wait for it.
const attemptsWithoutPrecedence = 3

// A Statement changes the rows of one table.
type Statement struct {
	Table *catalog.Table
	// Produce passes the changes to write, which borrows them. They have all of the table's columns and weights of
	// 1 or -1, and retract only whole rows of the view.
	Produce func(view *View, write func(*batch.Batch) error) error
	// Reads reports that the changes depend on the table's rows. If another transaction changes one of those that
	// the statement changes, Produce is then run again on a newer view.
	Reads bool
	// Final promises that nothing but Commit or Abort follows, and leaves duplicate keys for Commit to find.
	Final bool
	// Reserve, if set, is told how many bytes of memory the workspace is about to need, and may refuse them.
	Reserve func(bytes int64) error
}

// Enter must come before a Change. It keeps other workspaces from dropping, clearing or redefining the table,
// and reports whether desc still describes its rows.
func (w *Workspace) Enter(ctx context.Context, desc *catalog.Table) (current bool, _ error) {
	if w.locker.held[desc.ID] == nil {
		if err := w.locker.acquire(ctx, demand{table: desc.ID}, w.LockTimeout); err != nil {
			return false, err
		}
	}
	now := w.describe(desc.ID)
	if current = now != nil && len(now.Columns) == len(desc.Columns); !current && w.snapshot != nil {
		return false, redefined(desc)
	}
	return current, nil
}

// Written finds the changes of one statement.
type Written struct {
	table *catalog.Table
	from  int64
}

// Change runs a statement. It waits for the workspaces that have changed the same rows or keys: a deadlock is 40P01.
// A primary key is judged at the statement's end, and a duplicate is 23505. A statement that fails changes nothing.
func (w *Workspace) Change(ctx context.Context, st Statement) (Written, error) {
	if st.Table.Kind != catalog.Stored {
		return Written{}, wrongKind(st.Table, "is not a stored table")
	}
	start := w.mark()
	for tried := 0; ; tried++ {
		if tried == attemptsWithoutPrecedence {
			defer w.locker.takePrecedence(st.Table.ID)()
		}
		a := &attempt{Workspace: w, Statement: st, start: start, pending: w.changes[st.Table.ID], hasher: w.store.newHasher()}
		switch overtaken, err := a.run(ctx); {
		case err != nil:
			w.restore(start)
			return Written{}, err
		case !overtaken:
			return Written{st.Table, start.changes[st.Table.ID].rows}, nil
		}
	}
}

// Rows reads what the last statement inserted, or else what it retracted. The reader may outlive the workspace.
func (w *Workspace) Rows(written Written, retracted bool) table.Reader {
	p, view := w.changes[written.table.ID], w.View()
	r := &writtenReader{cursor: p.newCursor(w.store, written.table, written.from), weight: 1, release: view.Release}
	if retracted {
		r.weight = -1
	}
	return r
}

// An attempt is one run of a statement. It writes first and locks afterwards, and then checks that it was in time.
type attempt struct {
	*Workspace
	Statement
	start   savepoint
	pending pending
	hasher  *hasher
	// touched has the hash of each key that it changes or, with no key, of each row that it retracts.
	touched []uint64
}

func (a *attempt) run(ctx context.Context) (overtaken bool, _ error) {
	id, before, view := a.Table.ID, a.pending, a.View()
	defer view.Release()
	if err := a.Produce(view, func(b *batch.Batch) error { return a.write(ctx, b) }); err != nil || a.pending.rows == before.rows {
		return false, err
	}
	retracts := a.pending.retractedBytes > before.retractedBytes
	a.pending.churned = before.churned || retracts && before.rows > 0
	if t := view.state.tables[id]; retracts && before.retractedFrom == nil {
		a.pending.retractedFrom = &vintage{t.base().expiredAt, t.joined}
	}
	locked, err := a.lock(ctx)
	if err != nil {
		return false, err
	}
	present := a.overlay(a.store.View(), a.work)
	defer present.Release()
	now, err := present.state.table(id)
	if err != nil {
		return false, err
	}
	if then := view.state.tables[id]; then != nil && (a.Reads || a.snapshot != nil) {
		if overtaken, err = a.store.changedBetween(ctx, then, now, locked); err != nil {
			return false, err
		}
	}
	// A plain INSERT of a key that has been taken meanwhile is a duplicate, at any level of isolation.
	leftToCommit := a.Final && !a.pending.cleared
	if now.keyed() && (overtaken && !a.Reads || !overtaken && !leftToCommit) {
		if err := a.pending.admitKeys(ctx, a.store, now, before.rows, retracts); err != nil {
			return false, err
		}
	}
	if overtaken && a.snapshot != nil {
		return false, sql.Errorf(sql.SerializationFailure, "could not serialize access due to concurrent update").
			WithHint("Run the transaction again.")
	}
	if !overtaken {
		a.changes = with(a.changes, id, a.pending)
	}
	return overtaken, nil
}

func (a *attempt) write(ctx context.Context, b *batch.Batch) error {
	if b.Len == 0 {
		return nil
	}
	perRow := int64(lockOverhead)
	if len(a.Table.Key) > 0 {
		keys := b.Select(a.Table.Key)
		perRow += int64(keyOverhead + keys.Size()/b.Len)
		for row := range b.Len {
			a.touched = append(a.touched, a.hasher.key(keys.Cols, row))
		}
	} else {
		for row, weight := range b.Weights {
			if weight < 0 {
				a.touched = append(a.touched, a.hasher.row(b, row))
			}
		}
	}
	a.pending.add(b)
	if a.Reserve != nil {
		grown := a.pending.retractedBytes - a.changes[a.Table.ID].retractedBytes + perRow*int64(len(a.touched))
		if err := a.Reserve(a.Bytes() + grown); err != nil {
			return err
		}
	}
	if a.pending.heldBytes < a.store.options.segmentBytes {
		return nil
	}
	return a.pending.spill(ctx, a.Table, a.scratch)
}

// lock returns the rows that were not yet locked when the attempt began to read. Before it waits it gives up
// what earlier attempts locked, since to wait with those could be a deadlock that the statement does not have.
func (a *attempt) lock(ctx context.Context) (hashSet, error) {
	d := demand{table: a.Table.ID}
	if a.locker.holdsWhole(d.table) && a.snapshot == nil {
		return nil, nil
	}
	if d.rows = a.locker.lacking(d.table, a.touched); len(d.rows) == 0 || a.locker.try(d) {
		return d.rows, nil
	}
	if len(a.locker.grants) > a.start.grants {
		a.locker.keepOnly(a.start.grants)
		d.rows = a.locker.lacking(d.table, a.touched)
	}
	return d.rows, a.locker.acquire(ctx, d, a.LockTimeout)
}

// changedBetween reports whether two states of a table differ in the rows of some keys or, with no key,
// whether the later has lost one of some rows.
func (s *Store) changedBetween(ctx context.Context, then, now *tableState, hashes hashSet) (changed bool, err error) {
	if len(hashes) == 0 || then.changed == now.changed {
		return false, nil
	}
	h, gained := s.newHasher(), map[uint64]int64{}
	if now.keyed() {
		keys := make([]uint64, 0, len(hashes))
		for hash := range hashes {
			keys = append(keys, hash)
		}
		for weight, t := range map[int64]*tableState{-1: then, 1: now} {
			if err := s.withHashes(ctx, t, keys, func(_ int, b *batch.Batch, row int) { gained[h.row(b, row)] += weight }); err != nil {
				return false, err
			}
		}
	} else {
		spans := map[int64][]span{1: now.changesIn(then.changed, now.changed)}
		if now.base().Seq > then.changed { // The log no longer reaches back.
			spans = map[int64][]span{-1: then.rowsAt(then.base(), then.changed), 1: now.rowsAt(now.base(), now.changed)}
		}
		for weight, some := range spans {
			err := s.newCursor(now.Desc, some).each(ctx, func(r run) error {
				for row := range r.Len {
					if hash := h.row(r.Batch, row); hashes.has(hash) {
						gained[hash] += weight * r.Weight(row)
					}
				}
				return nil
			})
			if err != nil {
				return false, err
			}
		}
	}
	for _, rows := range gained {
		changed = changed || rows < 0 || rows > 0 && now.keyed()
	}
	return changed, nil
}
