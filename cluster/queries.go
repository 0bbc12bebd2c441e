package cluster

import (
	"context"

	"github.com/millrace-sql/millrace/cluster/internal/dispatcher"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A QuerySpec is a planned streaming query. The caller must not change what it points to afterwards.
type QuerySpec struct {
	Name string
	// Definition is the statement's text.
	Definition string
	// Dependencies cannot be dropped without the query.
	Dependencies []catalog.Dependency
	// Graph is ready to run, with its splits filled in.
	Graph *jobgraph.Graph

	// Exactly one of the next two is set.

	// Sink describes the sink table that the query owns. Its ID, name and kind are filled in for it.
	Sink *catalog.Table
	// Into is the stored or external table that the query writes.
	Into *catalog.Table
}

// CreateQuery stores a query and starts it. The query reads its tables as of the commit returned, then their changes.
// It is RUNNING on return, unless it lacks slots or has already ended. A name that is taken is 42P07.
//
// Append-only queries may share a stored table that has no key. A query that updates rows or writes a keyed table
// needs it empty (55000) and to itself (55006), for as long as the query exists. A cycle is 42P17.
func (c *Cluster) CreateQuery(ctx context.Context, spec QuerySpec) (table.Seq, error) {
	return c.dispatcher.Submit(ctx, dispatcher.Submission(spec), nil)
}

// PauseQuery waits a few seconds at most for a checkpoint, then stops the query and frees its slots
// until ResumeQuery, across restarts too.
// A name that is missing is 42P01, a table's 42809, and a query that has finished 55000.
func (c *Cluster) PauseQuery(ctx context.Context, name string) error {
	return c.dispatcher.Pause(ctx, name)
}

// ResumeQuery starts a paused or failed query from its last checkpoint, and cuts a restart's backoff short.
// It returns the present commit, which the session should take as its last write. Errors are as for PauseQuery.
func (c *Cluster) ResumeQuery(name string) (table.Seq, error) { return c.dispatcher.Resume(name) }

// AwaitTable gives a session its own writes. It waits until a table reflects commit seq, the session's last write
// or DDL, through chains of queries and INTO tables. A View taken afterwards shows the result. With a seq of zero it
// never waits, and when there is nothing to wait for it costs a few map lookups, so call it for every table read.
//
// It does not wait for external sources, except that those of a query just created get half a second to end.
// Nor does it wait for a query that is paused, failed, finished, short of slots or failing again and again.
//
// For NOTICEs it returns each query upstream of the table once, but none behind a paused, failed, finished or
// slotless one. Those whose Output has the table's ID write it. One that is RESTARTING may not have been waited for.
func (c *Cluster) AwaitTable(ctx context.Context, id catalog.TableID, seq table.Seq) ([]Query, error) {
	chain, err := c.dispatcher.AwaitTable(ctx, id, seq)
	return c.describe(chain), err
}

// Flush waits until the named query and those upstream of it have committed all that their sources held when it was
// called: a bounded source to its end, and an unbounded external one to a checkpoint begun after the call.
// It waits through a restart and skips paused queries. It fails with the cause if a query has failed, lacks slots
// (53000), or fails several times in a row. A name that is missing is 42P01, and a table's 42809.
func (c *Cluster) Flush(ctx context.Context, name string) error { return c.dispatcher.Flush(ctx, name) }

// FlushAll is Flush for every query.
func (c *Cluster) FlushAll(ctx context.Context) error { return c.dispatcher.FlushAll(ctx) }
