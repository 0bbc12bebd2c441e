package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// uncommitted is what a view shows of a workspace's changes to one table.
type uncommitted struct {
	pending
	keyVersion int
}

var errStaleView = errors.New("a key was looked up in a view that its transaction has left behind")

// View returns the last commit, or the frozen one, with what the workspace has done so far and nothing that it does later.
func (w *Workspace) View() *View {
	if w.snapshot == nil {
		return w.overlay(w.store.View(), w.work)
	}
	state, release := w.store.keeper.pin(w.snapshot.state)
	return w.overlay(&View{store: w.store, state: state, release: release}, w.work)
}

// overlay makes a new view show some work.
func (w *Workspace) overlay(v *View, done work) *View {
	if len(done.changes) == 0 && len(done.edits) == 0 {
		return v
	}
	committed := v.state
	own := func() *state {
		if v.state == committed {
			v.state = new(*committed)
			v.state.tables, v.state.names = maps.Clone(committed.tables), maps.Clone(committed.names)
		}
		return v.state
	}
	for id, e := range done.edits {
		e.show(own(), id)
	}
	v.uncommitted = make(map[catalog.TableID]uncommitted, len(done.changes))
	for id, p := range done.changes {
		u := uncommitted{pending: p}
		if p.keys != nil {
			u.keyVersion = p.keys.version
		}
		if v.uncommitted[id] = u; p.cleared && v.state.tables[id] != nil {
			own().tables[id] = newTableState(v.state.tables[id].definition, 0)
		}
	}
	v.spilled = slices.Clip(w.scratch.names)
	v.release = v.keepSpilled(v.release)
	return v
}

// keepSpilled keeps the objects of the view's workspace until its result is called, which also calls release.
func (v *View) keepSpilled(release func()) func() {
	if len(v.spilled) == 0 {
		return release
	}
	v.store.keeper.reference(v.spilled, +1)
	return sync.OnceFunc(func() {
		v.store.keeper.reference(v.spilled, -1)
		release()
	})
}

// lookup is Store.lookup with these changes. It fails with errStaleView once the workspace has changed more keys.
func (u uncommitted) lookup(ctx context.Context, s *Store, t *tableState, keys *batch.Batch) (*batch.Batch, []int32, error) {
	committed, found, err := s.lookup(ctx, t, keys)
	if err != nil || u.rows == 0 {
		return committed, found, err
	}
	var fates []int64
	if u.keys != nil {
		fates = u.keys.fatesOf(keys, u.keyVersion)
	}
	if fates == nil {
		return nil, nil, errStaleView
	}
	existing := batch.New(t.Desc.Types())
	var matched []int32
	for row, fate := range fates {
		switch at, isCommitted := slices.BinarySearch(found, int32(row)); {
		case fate >= 0:
			if err := u.fetch(ctx, s, t.Desc, fate, existing); err != nil {
				return nil, nil, err
			}
		case fate == untouched && isCommitted:
			existing.AppendRange(committed, at, at+1)
		default:
			continue
		}
		matched = append(matched, int32(row))
	}
	return existing, matched, nil
}

func (v *View) scanKey(ctx context.Context, t *tableState, scan table.Scan) (table.Reader, error) {
	key := batch.New(t.Desc.Types()).Select(t.Desc.Key)
	key.AppendValues(scan.Key...)
	u, changed := v.uncommitted[t.Desc.ID]
	if !changed {
		return v.store.scanKey(ctx, t, key, scan.Columns)
	}
	found, _, err := u.lookup(ctx, v.store, t, key)
	if err != nil {
		return nil, err
	}
	return &batchReader{found.Select(scan.Columns)}, nil
}

// A writtenReader is the table.Reader of the rows that one statement inserted, or of those that it retracted.
type writtenReader struct {
	cursor  *pendingCursor
	weight  int64
	release func()
}

func (r *writtenReader) Next(ctx context.Context) (*batch.Batch, error) {
	for {
		b, _, err := r.cursor.next(ctx)
		if err != nil {
			return nil, err
		}
		var rows []int32
		for row := range b.Len {
			if b.Weight(row) == r.weight {
				rows = append(rows, int32(row))
			}
		}
		if len(rows) > 0 {
			return pick(&batch.Batch{Len: b.Len, Cols: b.Cols}, rows), nil
		}
	}
}

func (r *writtenReader) Close() error {
	r.release()
	return nil
}
