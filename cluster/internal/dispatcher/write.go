package dispatcher

import (
	"context"
	"slices"
	"sync"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// claims keeps sessions out of a table that a job has to itself, and such a job out of a table that a session
// is writing. Neither waits for the other.
type claims struct {
	mu       sync.Mutex
	owners   map[catalog.TableID]string
	sessions map[catalog.TableID]int
}

func newClaims() *claims {
	return &claims{owners: map[catalog.TableID]string{}, sessions: map[catalog.TableID]int{}}
}

func (c *claims) own(id catalog.TableID, query string) (owned bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[id] > 0 {
		return false
	}
	c.owners[id] = query
	return true
}

func (c *claims) disown(id catalog.TableID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.owners, id)
}

// enter lets a session in, unless it returns the name of the table's owner.
func (c *claims) enter(id catalog.TableID) (owner string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if owner = c.owners[id]; owner == "" {
		c.sessions[id]++
	}
	return owner
}

func (c *claims) leave(ids []catalog.TableID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if c.sessions[id]--; c.sessions[id] == 0 {
			delete(c.sessions, id)
		}
	}
}

// A Write is a session's transaction on stored tables. It is a store.Tx that respects the tables of jobs.
type Write struct {
	dispatcher *Dispatcher
	tx         *store.Tx
	entered    []catalog.TableID
	// refused is why the Write cannot commit.
	refused error
}

// Begin is store.Store.Begin for a session.
func (d *Dispatcher) Begin() *Write { return &Write{dispatcher: d, tx: d.store.Begin()} }

// BeginExclusive is store.Store.BeginExclusive for a session.
func (d *Dispatcher) BeginExclusive(ctx context.Context, tables []catalog.TableID) (w *Write, view *store.View, err error) {
	w = &Write{dispatcher: d}
	if err = w.enter(tables...); err == nil {
		w.tx, view, err = d.store.BeginExclusive(ctx, tables...)
	}
	if err != nil {
		d.claims.leave(w.entered)
		return nil, nil, err
	}
	return w, view, nil
}

func (w *Write) enter(tables ...catalog.TableID) error {
	for _, id := range tables {
		if w.refused != nil || slices.Contains(w.entered, id) {
			continue
		}
		if owner := w.dispatcher.claims.enter(id); owner != "" {
			w.refused = w.dispatcher.tableOwned(id, owner)
		} else {
			w.entered = append(w.entered, id)
		}
	}
	return w.refused
}

func (d *Dispatcher) tableOwned(id catalog.TableID, owner string) error {
	view := d.store.View()
	defer view.Release()
	desc := view.TableByID(id)
	if desc == nil {
		return sql.Errorf(sql.UndefinedTable, "the table has been dropped")
	}
	return sql.Errorf(sql.ObjectInUse, "cannot change table %q, which is kept by streaming query %q", desc.Name, owner).
		WithDetail(whyExclusive).WithHint("Change the tables that the query reads, or drop the query first.")
}

// Add is store.Tx.Write.
func (w *Write) Add(ctx context.Context, id catalog.TableID, b *batch.Batch) error {
	if err := w.enter(id); err != nil {
		return err
	}
	return w.tx.Write(ctx, id, b)
}

// Commit is store.Tx.Commit.
func (w *Write) Commit(ctx context.Context) (table.Seq, error) {
	defer w.Abort()
	if w.refused != nil {
		return 0, w.refused
	}
	return w.tx.Commit(ctx)
}

// Abort is store.Tx.Abort.
func (w *Write) Abort() {
	w.tx.Abort()
	w.dispatcher.claims.leave(w.entered)
	w.entered = nil
}
