package cluster

import (
	"context"

	"github.com/millrace-sql/millrace/cluster/internal/dispatcher"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// CreateTable adds a stored or external table, and gives it its ID. Tables and queries share one namespace:
// a name that is taken is 42P07.
func (c *Cluster) CreateTable(ctx context.Context, desc *catalog.Table) (table.Seq, error) {
	return c.dispatcher.CreateTable(ctx, desc)
}

// AlterTable replaces the descriptor that has desc's ID. Only its options and definition may differ.
// Queries that exist keep the descriptor with which they were planned.
func (c *Cluster) AlterTable(ctx context.Context, desc *catalog.Table) (table.Seq, error) {
	return c.dispatcher.AlterTable(ctx, desc)
}

// Dropped is the outcome of a DROP.
type Dropped struct {
	// Seq is the commit, or zero if there was nothing to drop.
	Seq table.Seq
	// Missing lists the names that IF EXISTS skipped. Cascaded has the kind and name of each object
	// that CASCADE added, as in "view v".
	Missing, Cascaded []string
	// Warnings say what was left undone in systems outside.
	Warnings []*sql.Error
}

// Drop removes tables, views, or queries in any state with the sink tables that they own, in one commit.
// A query, view or function that depends on one of them blocks it with 2BP01, unless the statement cascades.
// A name that is missing is 42P01, and one of another kind 42809. The slots are free when it returns.
func (c *Cluster) Drop(ctx context.Context, drop *statement.Drop) (Dropped, error) {
	dropped, err := c.dispatcher.Drop(ctx, drop)
	return Dropped(dropped), err
}

// A View is the catalog and every table as of one commit. It is cheap to take, never changes, and is safe for
// concurrent use. It is a table.Scanner. The caller must not modify the descriptors that it returns.
type View struct{ view *store.View }

// View returns the present state, which the caller must Release.
func (c *Cluster) View() *View { return &View{c.store.View()} }

// Release lets go of the view's files, and may be repeated. Open scans go on until they are closed.
// Only Scan and Lookup may not be called afterwards.
func (v *View) Release() { v.view.Release() }

// Table returns the stored, external or sink table, or the SQL view, of the given name, or nil.
func (v *View) Table(name string) *catalog.Table { return v.view.Table(name) }

// Tables returns the tables in the order of their names.
func (v *View) Tables() []*catalog.Table { return v.view.Tables() }

// Rows counts the rows of a stored or sink table, without a scan.
func (v *View) Rows(id catalog.TableID) int64 { return v.view.Stats(id).Rows }

// Bytes is the size of the segments that a scan of a stored or sink table reads.
func (v *View) Bytes(id catalog.TableID) int64 { return v.view.Stats(id).Bytes }

// Pinned returns the bytes that are kept for a table beyond View.Bytes, and who needs them, in words for users.
func (c *Cluster) Pinned(v *View, id catalog.TableID) (bytes int64, by []string) {
	return c.dispatcher.Pinned(v.view, id)
}

// Scan reads a stored table, a sink table, or the Rejected table of a Query. A table that the view lacks is 42P01.
// With scan.Key, it is read through its index.
func (v *View) Scan(ctx context.Context, scan table.Scan) (table.Reader, error) {
	return v.view.Scan(ctx, scan)
}

// Lookup finds the rows of a stored table that have the primary keys of rows in proposed, without a scan.
// Both batches have all of the table's columns. Row i of existing has the key of row matched[i] of proposed,
// and matched ascends. The results are the caller's.
func (v *View) Lookup(ctx context.Context, id catalog.TableID, proposed *batch.Batch) (existing *batch.Batch, matched []int32, err error) {
	return v.view.Lookup(ctx, id, proposed)
}

// A Tx gathers writes to stored tables that commit together or not at all.
// One goroutine makes every call, and the last is Commit or Abort.
type Tx struct{ write *dispatcher.Write }

// Begin starts a transaction that only adds rows, as a plain INSERT or a COPY does. It holds no lock until it commits.
func (c *Cluster) Begin() *Tx { return &Tx{c.dispatcher.Begin()} }

// BeginExclusive starts a transaction that computes changes from the rows of the given stored tables: an UPDATE,
// a DELETE or an upsert. It waits for other such transactions. Every row of those tables in the view is still there
// at Commit, and no other transaction adds a primary key meanwhile. The view is released when the transaction ends.
// A table that a query has to itself is 55006.
//
// A checkpoint may wait for the transaction, so call AwaitTable before it begins and not within it.
func (c *Cluster) BeginExclusive(ctx context.Context, tables ...catalog.TableID) (*Tx, *View, error) {
	write, view, err := c.dispatcher.BeginExclusive(ctx, tables)
	if err != nil {
		return nil, nil, err
	}
	return &Tx{write}, &View{view}, nil
}

// Write adds changes to a stored table. It borrows b, which has all of the table's columns. Negative weights retract
// whole rows of the view that BeginExclusive gave. A table that a query has to itself is 55006.
// After an error the transaction cannot commit.
func (tx *Tx) Write(ctx context.Context, id catalog.TableID, b *batch.Batch) error {
	return tx.write.Add(ctx, id, b)
}

// Commit makes the writes durable and visible, and returns their Seq, or the present one if there were none.
// The primary key is judged on the net result: a duplicate is 23505.
func (tx *Tx) Commit(ctx context.Context) (table.Seq, error) { return tx.write.Commit(ctx) }

// Abort discards the writes. It does nothing after Commit, so it can be deferred.
func (tx *Tx) Abort() { tx.write.Abort() }
