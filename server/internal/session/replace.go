package session

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// replaceQuery upgrades a query, unless st would make the same one.
func (s *session) replaceQuery(ctx context.Context, existing cluster.Query, st *statement.CreateQuery, job *planner.Job, posted *jobgraph.Graph) error {
	if same, err := s.isUnchanged(existing, st, job); same || err != nil {
		return err
	}
	if err := adopt(job, posted); err != nil {
		return err
	}
	done, err := s.engine.Cluster.ReplaceQuery(ctx, specOf(st, job), job.Upgrade)
	if err := s.committed(done.Seq, err); err != nil {
		return err
	}
	s.notify(done.Notice)
	s.notifyOfStart(st, job)
	return nil
}

// isUnchanged overlooks spelling, and what ALTER has set since. It plans the old text again, since a later release
// may plan it otherwise than it was stored.
func (s *session) isUnchanged(existing cluster.Query, st *statement.CreateQuery, job *planner.Job) (bool, error) {
	original, altered, unbound := s.rebind(existing.Definition)
	if unbound != nil { // A table has been replaced by one that no longer fits it.
		return false, nil //nolint:nilerr // That is what the new version is for.
	}
	options, created := valuesOf(st.Options), valuesOf(original.Options)
	if job.FromSavepoint != "" && job.FromSavepoint != created["from_savepoint"] {
		return false, sql.Unsupported("replacing a streaming query from a savepoint").At(st.Name.Pos).
			WithHint("Leave out from_savepoint, or drop the query first.")
	}
	if !maps.Equal(options, created) && !maps.Equal(options, valuesOf(planner.MergeOptions(original.Options, altered))) {
		return false, nil
	}
	original.Options = st.Options
	originalJob, unplanned := s.plan(original)
	// A * means more columns once a table has gained some.
	sameWidth := job.Table == nil || len(job.Table.Columns) == len(existing.Output.Columns)
	return unplanned == nil && sameWidth && reflect.DeepEqual(original.Into, st.Into) && reflect.DeepEqual(originalJob.Graph, job.Graph) &&
		hasPresentTables(existing.Graph, job.Graph), nil
}

// hasPresentTables is false if a table has been replaced or altered in a way that a running query has not followed.
func hasPresentTables(running, planned *jobgraph.Graph) bool {
	for _, source := range running.Sources() {
		same := func(other *jobgraph.Source) bool {
			if other.Table.Kind == catalog.External {
				return sameTable(source.Table, other.Table)
			}
			timed := jobgraph.Source{Table: other.Table}
			return source.Table.ID == other.Table.ID && connector.ApplyTiming(&timed) == nil &&
				timed.MaxFuture == source.MaxFuture && timed.IdleTimeout == source.IdleTimeout && timed.IdleAdvance == source.IdleAdvance
		}
		if !slices.ContainsFunc(planned.Sources(), same) {
			return false
		}
	}
	was, is := running.ExternalTable(), planned.ExternalTable()
	return was == is || was != nil && is != nil && sameTable(was, is)
}

// sameTable overlooks how the definitions are spelled.
func sameTable(a, b *catalog.Table) bool {
	meaning := func(t catalog.Table) string {
		t.Definition, t.Retention = "", nil // The retention follows from the options.
		encoded, _ := json.Marshal(t)       // It is plain data.
		return string(encoded)
	}
	return meaning(*a) == meaning(*b)
}

func valuesOf(options []statement.Option) map[string]string {
	values := map[string]string{}
	for _, option := range options {
		values[option.Key] = option.Value
	}
	return values
}

// explainUpgrade returns the lines that EXPLAIN adds for a statement that would replace a query.
func (s *session) explainUpgrade(ctx context.Context, explained statement.Statement) ([]string, error) {
	st, creates := explained.(*statement.CreateQuery)
	if !creates || !st.OrReplace || st.IfNotExists {
		return nil, nil
	}
	sentences, err := s.dryRun(ctx, st)
	lines := []string{"Upgrade"}
	for _, sentence := range sentences {
		lines = append(lines, "  "+sentence)
	}
	return lines, err
}

func (s *session) dryRun(ctx context.Context, st *statement.CreateQuery) ([]string, error) {
	existing, err := s.engine.Cluster.Query(st.Name.Text)
	if hasCode(err, sql.UndefinedTable) {
		return []string{"There is no query of this name, so it is created."}, nil
	} else if err != nil {
		return nil, atName(st.Name, err)
	}
	job, err := s.plan(st)
	if err != nil {
		return nil, err
	}
	if same, err := s.isUnchanged(existing, st, job); same || err != nil {
		return []string{"The query is unchanged, so nothing is done."}, err
	}
	return s.engine.Cluster.ExplainReplaceQuery(ctx, specOf(st, job), job.Upgrade)
}

// replaceTable gives an external table a new definition. It keeps its ID, so what depends on it still does.
func (s *session) replaceTable(ctx context.Context, old *catalog.Table, st *statement.CreateTable) error {
	replacement := *st.Table
	switch replacement.ID = old.ID; {
	case old.Kind != catalog.External && old.Kind != catalog.Stored:
		return sql.Errorf(sql.WrongObjectType, "%q is not a table", old.Name)
	case sameTable(old, &replacement):
		return nil
	case old.Kind == catalog.Stored:
		return sql.Unsupported("replacing a stored table with a different one").At(st.Name.Pos).
			WithDetail("The rows of table %q would be lost.", old.Name).
			WithHint("Use ALTER TABLE, or CREATE TABLE IF NOT EXISTS, or drop the table first.")
	case replacement.Kind == catalog.Stored:
		return sql.Unsupported("replacing an external table with a stored one").At(st.Name.Pos).WithHint("Drop the table first.")
	}
	if err := stillDefined(s.tx.work.Own(ctx, old)); err != nil {
		return err
	}
	if err := connector.Check(&replacement, st.Options); err != nil {
		return err
	}
	s.tx.work.Alter(&replacement)
	s.renewLoginsAtCommit(ctx, &replacement)
	return nil
}
