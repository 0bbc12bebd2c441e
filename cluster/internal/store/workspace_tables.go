package store

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// namespace stands in the locks for the names of tables, as if they were its rows. No table has this ID.
const namespace catalog.TableID = 0

// An edit is what a workspace has done to the definition of one table.
type edit struct {
	// desc is nil if it was dropped.
	desc    *catalog.Table
	created bool
	// ifRows, if set, is why the edit cannot commit unless the changes that empty the table do so too.
	ifRows error
}

// show applies the edit to a state whose maps may be changed.
func (e edit) show(s *state, id catalog.TableID) {
	switch t := s.tables[id]; {
	case e.created:
		s.tables[id], s.names[e.desc.Name] = newTableState(definition{Desc: e.desc}, 0), id
	case t == nil:
	case e.desc != nil:
		s.tables[id] = t.describedBy(e.desc)
	default:
		if delete(s.tables, id); s.names[t.Desc.Name] == id {
			delete(s.names, t.Desc.Name)
		}
	}
}

func (t *tableState) describedBy(desc *catalog.Table) *tableState {
	altered := *t
	altered.Desc = desc
	return &altered
}

// describe returns a table as the workspace would commit it now, or nil.
func (w *Workspace) describe(id catalog.TableID) *catalog.Table {
	t := w.store.keeper.present().tables[id]
	switch e, edited := w.edits[id]; {
	case e.created, edited && t != nil:
		return e.desc
	case t != nil:
		return t.Desc
	default:
		return nil
	}
}

// Own waits until no other workspace has entered a table, and then keeps them all out. It must come before
// Clear, Alter and Drop. It reports whether desc is still the table's descriptor.
func (w *Workspace) Own(ctx context.Context, desc *catalog.Table) (current bool, err error) {
	if !w.locker.holdsWhole(desc.ID) {
		if err := w.locker.acquire(ctx, demand{table: desc.ID, whole: true}, w.LockTimeout); err != nil {
			return false, err
		}
	}
	if current = w.describe(desc.ID) == desc; !current && w.snapshot != nil {
		return false, redefined(desc)
	}
	return current, nil
}

func redefined(desc *catalog.Table) error {
	return sql.Errorf(sql.SerializationFailure, "could not serialize access due to a concurrent change to the definition of %q", desc.Name)
}

// Create adds a table. It waits for any workspace that has created one of that name. A name that is taken is 42P07.
func (w *Workspace) Create(ctx context.Context, desc catalog.Table) error {
	name := w.locker.lacking(namespace, []uint64{maphash.String(hashSeed, desc.Name)})
	if err := w.locker.acquire(ctx, demand{table: namespace, rows: name}, w.LockTimeout); err != nil {
		return err
	}
	present := w.overlay(w.store.View(), w.work)
	defer present.Release()
	if present.Table(desc.Name) != nil {
		return sql.Errorf(sql.DuplicateTable, "relation %q already exists", desc.Name)
	}
	desc.ID = catalog.TableID(w.store.lastTableID.Add(1))
	w.edits = with(w.edits, desc.ID, edit{desc: &desc, created: true})
	return nil
}

// Alter is Tx.AlterTable.
func (w *Workspace) Alter(desc *catalog.Table) {
	e := w.edits[desc.ID]
	e.desc = desc
	w.edits = with(w.edits, desc.ID, e)
}

// RequireEmpty comes before an Alter that no existing row would fit, and returns refusal if the table has any.
func (w *Workspace) RequireEmpty(ctx context.Context, id catalog.TableID, refusal error) error {
	if err := w.refuseRows(ctx, id, w.work, refusal); err != nil {
		return err
	}
	e := w.edits[id]
	e.desc, e.ifRows = w.describe(id), refusal
	w.edits = with(w.edits, id, e)
	return nil
}

func (w *Workspace) refuseRows(ctx context.Context, id catalog.TableID, done work, refusal error) error {
	view := w.overlay(w.store.View(), done)
	defer view.Release()
	rows, err := view.Scan(ctx, table.Scan{Table: &catalog.Table{ID: id}})
	if err != nil {
		return err
	}
	defer rows.Close()
	if _, err := rows.Next(ctx); err != nil {
		return unlessEOF(err)
	}
	return refusal
}

// Drop removes a table and its rows.
func (w *Workspace) Drop(id catalog.TableID) {
	if w.changes = without(w.changes, id); w.edits[id].created {
		w.edits = without(w.edits, id)
	} else {
		w.edits = with(w.edits, id, edit{})
	}
}

// Edits are the changes of a workspace that depend on what else is in the catalog when it commits.
type Edits struct {
	Created, Altered []*catalog.Table
	Dropped, Cleared []catalog.TableID
}

// Edits lists them in the order of the tables' IDs.
func (w *Workspace) Edits() (all Edits) {
	for _, id := range slices.Sorted(maps.Keys(w.edits)) {
		switch e := w.edits[id]; {
		case e.created:
			all.Created = append(all.Created, e.desc)
		case e.desc != nil:
			all.Altered = append(all.Altered, e.desc)
		default:
			all.Dropped = append(all.Dropped, id)
		}
	}
	for id, p := range w.changes {
		if p.cleared {
			all.Cleared = append(all.Cleared, id)
		}
	}
	return all
}

// Defines reports whether the workspace has created, altered or dropped a table.
func (w *Workspace) Defines() bool { return len(w.edits) > 0 }

func (w *Workspace) define(tx *Tx) {
	edits := w.Edits()
	for _, id := range edits.Dropped {
		tx.DropTable(id)
	}
	for _, desc := range edits.Altered {
		tx.AlterTable(desc)
	}
	for _, desc := range edits.Created {
		tx.add(definition{Desc: desc})
	}
}

// CommitDefinitions commits what was created, altered and dropped, and leaves the rows pending.
// No savepoint then undoes any of it, nor gives up a lock that is held now.
func (w *Workspace) CommitDefinitions(ctx context.Context) (table.Seq, error) {
	for id, e := range w.edits {
		if e.ifRows != nil {
			if err := w.refuseRows(ctx, id, work{edits: w.edits}, e.ifRows); err != nil {
				return 0, err
			}
		}
	}
	tx := w.store.Begin()
	w.define(tx)
	seq, err := tx.Commit(ctx)
	if err != nil {
		return 0, err
	}
	for _, id := range w.Edits().Dropped {
		w.disregard(id)
	}
	w.edits = nil
	for i := range w.savepoints {
		w.savepoints[i].edits, w.savepoints[i].grants = nil, len(w.locker.grants)
	}
	return seq, nil
}

// DisregardDropped forgets the changes to the tables that are gone, of those that a view had.
// It is for a client that has itself dropped them, outside its workspace.
func (w *Workspace) DisregardDropped(before *View) {
	for id := range before.state.tables {
		if w.describe(id) == nil {
			w.disregard(id)
		}
	}
}

func (w *Workspace) disregard(id catalog.TableID) {
	w.changes = without(w.changes, id)
	for i := range w.savepoints {
		w.savepoints[i].changes = without(w.savepoints[i].changes, id)
	}
}
