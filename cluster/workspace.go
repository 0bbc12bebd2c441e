package cluster

import (
	"context"

	"github.com/millrace-sql/millrace/cluster/internal/dispatcher"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A Workspace is a session's transaction: changes to the rows and definitions of tables, which only its own views
// show until they commit together. It holds up no read and no checkpoint, only other workspaces that change the same rows.
// One goroutine makes every call, and the last is Commit or Abort.
//
// Tables and queries share one namespace, so Create fails with 42P07 for the name of either.
// A table that a query has to itself is 55006. Queries that exist keep the descriptors with which they were planned.
type Workspace struct{ *dispatcher.Workspace }

// Written finds the rows of a Change, for Workspace.Rows.
type Written = store.Written

// Begin returns an empty workspace.
func (c *Cluster) Begin() Workspace { return Workspace{c.dispatcher.NewWorkspace()} }

// CheckDropTable returns the error that Drop would for one table, without CASCADE.
func (c *Cluster) CheckDropTable(name string) error { return c.dispatcher.CheckDropTable(name) }

// View returns the committed state with what the workspace has done so far. It stays as it is until Release,
// even past the workspace's end.
func (w Workspace) View() *View { return &View{w.Workspace.View()} }

// DisregardDropped forgets the changes to those tables of a view that the session has since dropped with Cluster.Drop.
func (w Workspace) DisregardDropped(before *View) { w.Workspace.DisregardDropped(before.view) }

// A Change is one statement's work on the rows of a stored table, which the workspace has entered.
type Change struct {
	Table *catalog.Table
	// Produce passes changes to write, which borrows them. They have all of the table's columns and weights of
	// 1 or -1, and retract only whole rows of the view.
	Produce func(view *View, write func(*batch.Batch) error) error
	// Reads reports that they depend on the table's rows. Produce is then run again if another transaction was quicker.
	Reads bool
	// Final promises that nothing but Commit or Abort follows, and leaves duplicate keys for Commit to find.
	Final bool
	// Reserve, if set, may refuse the memory that the workspace is about to need.
	Reserve func(bytes int64) error
}

// Change waits for the workspaces that have changed the same rows or keys: a deadlock is 40P01.
// A duplicate primary key is 23505. A Change that fails leaves the workspace as it was.
func (w Workspace) Change(ctx context.Context, c Change) (Written, error) {
	return w.Workspace.Change(ctx, store.Statement{
		Table: c.Table, Reads: c.Reads, Final: c.Final, Reserve: c.Reserve,
		Produce: func(view *store.View, write func(*batch.Batch) error) error { return c.Produce(&View{view}, write) },
	})
}
