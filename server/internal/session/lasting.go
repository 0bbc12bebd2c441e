package session

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server/internal/systable"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// runLasting runs a statement that commits by itself, as all do that touch views, functions, users or streaming queries.
// Since it may name the tables that the transaction has defined, those are committed first.
func (s *session) runLasting(ctx context.Context, command string, run func() (tag string, err error)) (string, error) {
	tx := s.tx
	var err error
	switch {
	case !tx.block:
		err = s.commitSoFar(ctx, command)
	case tx.queried && s.settings.IsRepeatable():
		err = sql.Errorf(sql.ActiveTransaction, "%s cannot run once a REPEATABLE READ transaction has its snapshot", command).
			WithHint("Run it after COMMIT.")
	case tx.work.Defines():
		if err = s.committed(tx.work.CommitDefinitions(ctx)); err == nil {
			tx.lasting = append(tx.lasting, "the definitions of tables before "+command)
		}
	}
	if err != nil {
		return "", err
	}
	before := s.view()
	before.Release()
	tag, err := run()
	if err != nil {
		return "", err
	}
	if tx.lasting = append(tx.lasting, tag); tx.block {
		s.notify(noticef("%s takes effect at once, and ROLLBACK will not undo it", tag))
	}
	if strings.HasPrefix(tag, "DROP") {
		tx.work.DisregardDropped(before)
	}
	return tag, nil
}

// commitSoFar commits the writes of an implicit transaction before a statement that could not see them otherwise.
func (s *session) commitSoFar(ctx context.Context, before string) error {
	tx := s.tx
	changed := tx.work.Defines() || len(tx.work.Changed()) > 0
	err := s.committed(tx.work.Commit(ctx))
	tx.work, tx.wrote = s.engine.Cluster.Begin(), false
	tx.work.LockTimeout = s.settings.LockTimeout()
	tx.memory.Release()
	if changed && err == nil {
		tx.lasting = append(tx.lasting, "the statements before "+before)
	}
	return err
}

// reachQueries comes before a wait for streaming queries, which hear only of what is committed.
func (s *session) reachQueries(ctx context.Context, before string) error {
	if !s.tx.block {
		return s.commitSoFar(ctx, before)
	}
	s.notify(noticef("streaming queries will get the writes of this transaction only when it commits"))
	return nil
}

// reachTables is reachQueries, if the transaction has written anything upstream of the tables.
func (s *session) reachTables(ctx context.Context, tables []*catalog.Table) error {
	if s.tx == nil {
		return nil
	}
	fed := func(t *catalog.Table) bool {
		if t.Kind == catalog.Virtual && systable.ShowsResults(t) {
			return slices.ContainsFunc(s.engine.Cluster.Queries(), func(q cluster.Query) bool { return s.tx.work.Feeds(q.Output.ID) })
		}
		return s.tx.work.Feeds(t.ID)
	}
	if i := slices.IndexFunc(tables, fed); i >= 0 {
		return s.reachQueries(ctx, "the read of "+quoteName(tables[i].Name))
	}
	return nil
}

// warnOfLasting tells of what a rollback has not undone. No setting silences it.
func (s *session) warnOfLasting(from int) {
	if lasting := slices.Compact(slices.Clone(s.tx.lasting[from:])); len(lasting) > 0 {
		s.client.Notice(sql.Errorf(sql.Warning, "the rollback did not undo %s", strings.Join(lasting, ", ")).
			WithDetail("Views, functions, users and streaming queries are outside transactions."))
	}
}
