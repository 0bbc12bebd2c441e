package cluster

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster/internal/archive"
	"github.com/millrace-sql/millrace/cluster/internal/dispatcher"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// An Alteration is a query's new definition and graph, and perhaps a new retention for the table that it owns.
// The graph has the same operators as before.
type Alteration = dispatcher.Alteration

// AlterQuery applies what change makes of a query's present definition and graph, which it must not modify.
// The query is RESTARTING while its state moves, and those who wait for it go on waiting. One that is paused, failed
// or finished stays so. If anything fails, it goes on as it was. A second AlterQuery meanwhile is 55006.
func (c *Cluster) AlterQuery(ctx context.Context, name string, change func(definition string, graph *jobgraph.Graph) (Alteration, error)) (table.Seq, error) {
	return c.dispatcher.Alter(ctx, name, func(spec *dispatcher.Spec) (Alteration, error) { return change(spec.Definition, spec.Graph) })
}

// RenewLogin gives a query the users, passwords, TLS settings and transaction timeout of a table that was altered,
// unless that now names another system. It reports whether the query then has all of the table's options.
func (c *Cluster) RenewLogin(ctx context.Context, name string, altered *catalog.Table) (current bool, _ error) {
	return c.dispatcher.RenewLogin(ctx, name, altered)
}

// Savepoint copies a checkpoint of a query to a new place inside url, and returns the URL of that.
// An empty url stands for Options.Savepoints.
func (c *Cluster) Savepoint(ctx context.Context, name, url string) (string, error) {
	own, err := c.options.Savepoints()
	if err != nil {
		return "", err
	}
	return c.dispatcher.Savepoint(ctx, name, cmp.Or(url, own))
}

// Savepoints returns the URL of the cluster's own place for them: "savepoints" in Store, or else in the data folder.
func (o Options) Savepoints() (string, error) {
	url := archive.Within(cmp.Or(o.Store, o.DataDir), "savepoints")
	if strings.Contains(url, "://") {
		return url, nil
	}
	return filepath.Abs(url)
}

// CreateQueryFrom is CreateQuery for a query that goes on from the savepoint at url. It completes the graph's sources,
// and returns notices for the user. A query that differs from the saved one is 42P17.
func (c *Cluster) CreateQueryFrom(ctx context.Context, spec QuerySpec, url string) (seq table.Seq, notices []string, err error) {
	submission := dispatcher.Submission(spec)
	err = c.dispatcher.WithSeed(ctx, submission, url, func(seed *dispatcher.Seed) (err error) {
		seq, err = c.dispatcher.Submit(ctx, submission, seed)
		notices = seed.Notices
		return err
	})
	return seq, notices, err
}

// Backup copies the catalog, the tables and every query's last checkpoint, as of one commit, to a new place inside url,
// and returns the URL of that. Writes and queries go on meanwhile.
func (c *Cluster) Backup(ctx context.Context, url string) (string, error) {
	return c.dispatcher.Backup(ctx, url)
}

// Restore fills the empty storage that options name from the backup at url, or from the newest inside url,
// and returns the URL of the one that it used. A Cluster that starts there has its queries paused.
func Restore(ctx context.Context, options Options, url string) (string, error) {
	backup, err := store.OpenBackup(ctx, url)
	if err != nil {
		return "", err
	}
	s, err := openSeams(ctx, options, refuseIfLed)
	if err != nil {
		return "", err
	}
	return backup.URL, errors.Join(backup.Restore(ctx, s.metadata, s.objects), s.metadata.Close())
}

// Endless reports whether the query reads a source outside that has no end.
func (q Query) Endless() bool {
	return slices.ContainsFunc(q.Graph.Sources(), func(s *jobgraph.Source) bool { return s.Table.Kind == catalog.External && !s.Bounded })
}
