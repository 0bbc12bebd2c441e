package cluster

import (
	"context"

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
	work := c.Begin()
	defer work.Abort()
	if err := work.Create(ctx, desc); err != nil {
		return 0, err
	}
	return work.Commit(ctx)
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
