package session

import (
	"context"
	"errors"
	"strings"

	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// execute runs a statement in the session's transaction, which it begins if there is none.
// An error leaves the transaction to Fail.
func (s *session) execute(ctx context.Context, syntax binder.Parsed, params pgwire.Params, result pgwire.Result) (tag string, err error) {
	s.stopIdling()
	if err := s.checkNotFailed(syntax); err != nil {
		return "", err
	}
	s.begin()
	s.tx.final, s.tx.work.LockTimeout = params.Last && !s.tx.block, s.settings.LockTimeout()
	for again := true; again; again = errors.Is(err, errRedefined) {
		if errors.Is(err, errRedefined) && ctx.Err() != nil {
			return "", ctx.Err()
		}
		var bound binder.Bound
		// No values is not the same as nil values, which would only describe the statement.
		if bound, err = s.bind(syntax, params.Types, append([]types.Value{}, params.Values...)); err == nil {
			tag, err = s.runInTransaction(ctx, syntax, bound.Statement, result)
		}
	}
	if err == nil && params.Last && s.tx != nil && !s.tx.block {
		err = s.commit(ctx)
	}
	return tag, err
}

func (s *session) checkNotFailed(syntax binder.Parsed) error {
	if effect := syntax.Effect(); s.tx != nil && s.tx.failed && effect != binder.Transacts && effect != binder.EndsTransaction {
		return pgwire.ErrFailedBlock()
	}
	return nil
}

func (s *session) runInTransaction(ctx context.Context, syntax binder.Parsed, bound statement.Statement, result pgwire.Result) (string, error) {
	run := func() (string, error) { return s.run(ctx, bound, result) }
	_, showsSetting := bound.(*statement.ShowSetting)
	switch effect := syntax.Effect(); {
	case effect == binder.Changes || effect == binder.CreatesQuery:
		if s.settings.IsReadOnly() {
			return "", sql.Errorf(sql.ReadOnlyTransaction, "cannot execute %s in a read-only transaction", commandOf(syntax, bound))
		}
		if !s.canUndo(bound) {
			return s.runLasting(ctx, commandOf(syntax, bound), run)
		}
	case effect != binder.Reads || showsSetting:
		return run()
	}
	if s.tx.queried = true; s.settings.IsRepeatable() {
		if err := s.freeze(ctx); err != nil {
			return "", err
		}
	}
	return run()
}

// freeze takes the snapshot of REPEATABLE READ, once that would show the effect of the session's own commits.
func (s *session) freeze(ctx context.Context) error {
	if s.tx.work.Frozen() {
		return nil
	}
	err := s.awaitEveryQuery(ctx)
	s.tx.work.Freeze()
	return err
}

// canUndo reports whether a statement that changes something keeps that in the transaction.
func (s *session) canUndo(bound statement.Statement) bool {
	switch st := bound.(type) {
	case *statement.Insert, *statement.Update, *statement.Delete, *statement.CopyFrom, *statement.Truncate,
		*statement.CreateTable, *statement.AlterTable, *statement.AddColumns:
		return true
	case *statement.Drop:
		return s.dropsOnlyTables(st)
	default:
		return false
	}
}

// commandOf names a statement that changes something, for messages.
func commandOf(syntax binder.Parsed, bound statement.Statement) string {
	switch st := bound.(type) {
	case *statement.Insert:
		return "INSERT"
	case *statement.Update:
		return "UPDATE"
	case *statement.Delete:
		return "DELETE"
	case *statement.CopyFrom:
		return "COPY FROM"
	case *statement.Truncate:
		return "TRUNCATE TABLE"
	case *statement.CreateQuery:
		return "CREATE " + string(st.Kind)
	case *statement.CreateView:
		return "CREATE VIEW"
	case *statement.CreateFunction:
		return "CREATE FUNCTION"
	case *statement.AlterQuery:
		return "ALTER STREAMING QUERY"
	case *statement.Drop:
		return "DROP " + string(st.Kind)
	case *statement.Backup:
		return "BACKUP"
	default:
		words := strings.Fields(syntax.Text())
		return strings.ToUpper(strings.Join(words[:min(len(words), 2)], " "))
	}
}

func returningOf(bound statement.Statement) *statement.Returning {
	switch st := bound.(type) {
	case *statement.Insert:
		return st.Returning
	case *statement.Update:
		return st.Returning
	case *statement.Delete:
		return st.Returning
	default:
		return nil
	}
}
