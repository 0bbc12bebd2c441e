package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A Tx gathers changes that commit together or not at all. One goroutine makes every call, and the last
// is Commit or Abort. Nothing is visible before Commit, which is also where most faults are reported.
// Steps take effect in the order of the calls, except that rows come last. A Tx keeps the descriptors,
// parts and records that it is given, so the caller must not change them afterwards.
type Tx struct {
	store            *Store
	steps            []func(*draft) error
	changes          map[catalog.TableID]*change
	created, altered map[catalog.TableID]*catalog.Table
	// exclusive lists the tables that BeginExclusive locked.
	exclusive []catalog.TableID
	scratch   *scratch
	// releases undo the locks, in reverse order.
	releases []func()
	// err is why the Tx can no longer commit.
	err error
}

// A change is what one transaction adds to one table's log.
type change struct {
	pieces    []*piece
	watermark int64
	// resets lets the watermark move back.
	resets bool
	// writer holds rows of Write that are not yet among the pieces.
	writer *pieceWriter
}

var errFinished = errors.New("the transaction has already ended")

// Begin starts a transaction that reads nothing: DDL, a checkpoint, a plain INSERT or a COPY.
// It holds no lock until it commits, and shares its sync with all that commit at the same time.
func (s *Store) Begin() *Tx {
	return &Tx{
		store: s, scratch: &scratch{store: s},
		changes: map[catalog.TableID]*change{}, created: map[catalog.TableID]*catalog.Table{},
	}
}

// BeginExclusive starts a transaction that computes changes from the rows of the given stored tables: an UPDATE,
// a DELETE or an upsert. It waits for other such transactions, or until ctx ends. Every row of those tables in the
// view is still there at Commit, and no other transaction adds a primary key meanwhile. Reads are never blocked.
// The view is released when the transaction ends.
//
// A checkpoint into one of those tables may wait for the transaction, so do not wait for a query while in it.
func (s *Store) BeginExclusive(ctx context.Context, tables ...catalog.TableID) (*Tx, *View, error) {
	tx := s.Begin()
	tx.exclusive = slices.Compact(slices.Sorted(slices.Values(tables)))
	for _, id := range tx.exclusive {
		if err := tx.lock(ctx, id, exclusive); err != nil {
			tx.Abort()
			return nil, nil, err
		}
	}
	view := s.View()
	tx.releases = append(tx.releases, view.Release)
	return tx, view, nil
}

// CreateTable adds a table, and at once returns a copy of desc with its ID. A table with an empty name is found
// by ID alone. Commit fails with 42P07 if the name is taken.
func (tx *Tx) CreateTable(desc *catalog.Table) *catalog.Table { return tx.create(*desc, definition{}) }

// CreateRejected adds an unnamed table.Rejected for one query. Retractions match on table.RejectedIdentity.
// It is limited in rows, bytes and age, and the withdrawal of a row that it has dropped does nothing.
func (tx *Tx) CreateRejected() *catalog.Table {
	desc := *table.Rejected()
	desc.Name = ""
	return tx.create(desc, definition{Rejected: true})
}

func (tx *Tx) create(desc catalog.Table, def definition) *catalog.Table {
	desc.ID = catalog.TableID(tx.store.lastTableID.Add(1))
	def.Desc = &desc
	tx.add(def)
	return &desc
}

func (tx *Tx) add(def definition) {
	tx.created[def.Desc.ID] = def.Desc
	tx.step(func(d *draft) error { return d.createTable(def) })
}

// AlterTable replaces the descriptor that has desc's ID. The kind, and the column types and key of a table
// that holds rows, must stay the same, except that columns may be added at the end.
func (tx *Tx) AlterTable(desc *catalog.Table) {
	tx.altered = with(tx.altered, desc.ID, desc)
	tx.step(func(d *draft) error { return d.alterTable(desc) })
}

// DropTable removes a table and its rows. Commit fails with 2BP01 if it has a reader
// that this transaction does not remove, and with 42P01 if it is already gone.
func (tx *Tx) DropTable(id catalog.TableID) {
	tx.step(func(d *draft) error { return d.dropTable(id) })
}

// PutRecord adds or replaces the record that has r's key.
func (tx *Tx) PutRecord(r Record) {
	tx.step(func(d *draft) error { d.putRecord(r); return nil })
}

// DeleteRecord removes a record, if it is there.
func (tx *Tx) DeleteRecord(key string) {
	tx.step(func(d *draft) error { d.deleteRecord(key); return nil })
}

// AddReader notes that the named reader needs a table's Snapshot as of this very commit, and then its Changes.
// One name may read many tables.
func (tx *Tx) AddReader(name string, id catalog.TableID) {
	tx.step(func(d *draft) error { return d.setReader(id, Reader{Name: name, Seq: d.Seq, Snapshot: true}) })
}

// AdvanceReader notes that the named reader has consumed a table up to seq, and needs only the Changes after it.
// It adds the reader if need be. Commit fails if the store has been free to drop some of those changes.
func (tx *Tx) AdvanceReader(name string, id catalog.TableID, seq table.Seq) {
	tx.step(func(d *draft) error { return d.setReader(id, Reader{Name: name, Seq: seq}) })
}

// RemoveReader removes the named reader from every table that it reads.
func (tx *Tx) RemoveReader(name string) {
	tx.step(func(d *draft) error { d.removeReader(name); return nil })
}

func (tx *Tx) step(step func(*draft) error) { tx.steps = append(tx.steps, step) }

// Append adds ready-made segments to a table: a checkpoint's rows or rejected rows. Each part must have its Inserts
// and Retractions set, and its object must be under a prefix that is held until Commit returns.
// The watermark never moves back, and only a query's sink table keeps one. Commit fails with 42P01
// if the table is gone, even with no parts.
//
// A primary key is enforced as for Write, and a retraction from a table that has one is checked against its row.
// Elsewhere retractions are taken on trust, and one that matches no row makes every scan of the table fail.
// So while a query that retracts rows writes into a stored table, nothing else may update or delete there.
func (tx *Tx) Append(id catalog.TableID, parts []table.Part, progress table.Progress) {
	c := tx.change(id)
	c.watermark = max(c.watermark, progress.Watermark)
	for _, part := range parts {
		c.pieces = append(c.pieces, &piece{Part: part})
	}
}

// Write adds changes to a stored table. It borrows b, which has all of the table's columns, and spills to objects
// as the changes grow. Negative weights retract whole rows of the view that BeginExclusive gave for this table.
// The primary key is judged at Commit, on the net result. After an error the transaction cannot commit.
func (tx *Tx) Write(ctx context.Context, id catalog.TableID, b *batch.Batch) error {
	if tx.err == nil {
		tx.err = tx.write(ctx, id, b)
	}
	return tx.err
}

func (tx *Tx) write(ctx context.Context, id catalog.TableID, b *batch.Batch) error {
	desc, err := tx.describe(id)
	if err != nil {
		return err
	}
	retracts := slices.ContainsFunc(b.Weights, func(weight int64) bool { return weight < 0 })
	switch {
	case desc.Kind != catalog.Stored:
		return wrongKind(desc, "is not a stored table")
	case retracts && !slices.Contains(tx.exclusive, id):
		return fmt.Errorf("rows of table %q were retracted without an exclusive lock", desc.Name)
	}
	c := tx.change(id)
	if c.writer == nil {
		c.writer = tx.scratch.newWriter(desc)
	}
	return c.writer.add(ctx, &batch.Batch{Len: b.Len, Cols: b.Cols, Weights: b.Weights})
}

func (tx *Tx) change(id catalog.TableID) *change {
	if tx.changes[id] == nil {
		tx.changes[id] = &change{watermark: batch.NoWatermark}
	}
	return tx.changes[id]
}

func (tx *Tx) describe(id catalog.TableID) (*catalog.Table, error) {
	if desc := cmp.Or(tx.altered[id], tx.created[id]); desc != nil {
		return desc, nil
	}
	t, err := tx.store.keeper.present().table(id)
	if err != nil {
		return nil, err
	}
	return t.Desc, nil
}

// Commit makes the changes durable and visible, ends the transaction, and returns its Seq. A transaction that
// was given nothing to do returns the present Seq. A primary key that would be held twice is 23505.
//
// ctx ends any wait before the commit begins. From then on Commit waits for the outcome, so an error means that
// nothing changed. The exception says that the outcome is unknown, and the store then refuses all commits.
func (tx *Tx) Commit(ctx context.Context) (table.Seq, error) {
	defer tx.Abort()
	switch {
	case tx.err != nil:
		return 0, tx.err
	case len(tx.steps) == 0 && len(tx.changes) == 0:
		return tx.store.Seq(), nil
	}
	tx.takeRider(ctx)
	// Locks are taken in the order of the tables' IDs, which rules out deadlock.
	ids := slices.Sorted(maps.Keys(tx.changes))
	for _, id := range ids {
		c := tx.changes[id]
		if c.writer != nil {
			written, err := c.writer.finishInline(ctx)
			if err != nil {
				return 0, err
			}
			c.pieces = append(c.pieces, written...)
		}
		tx.step(func(d *draft) error { return d.appendChange(id, c) })
	}
	if err := tx.enforceKeys(ctx, ids); err != nil {
		return 0, err
	}
	return tx.store.submit(ctx, &request{steps: tx.steps})
}

// Abort ends the transaction and discards its changes. It does nothing after Commit, so it can be deferred.
func (tx *Tx) Abort() {
	for _, release := range slices.Backward(tx.releases) {
		release()
	}
	tx.scratch.release()
	tx.releases, tx.err = nil, errFinished
}
