package session

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/server/internal/setting"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/statement"
)

// maxSavepoints is how many a transaction may have at once. Drivers that set one before each statement stay far below it.
const maxSavepoints = 1_000_000

// control runs the statements that begin, end and shape a transaction block.
func (s *session) control(ctx context.Context, st *statement.Transaction) (tag string, _ error) {
	if s.tx.failed && st.Action != statement.Commit && st.Action != statement.Rollback && st.Action != statement.RollbackTo {
		return "", pgwire.ErrFailedBlock()
	}
	switch st.Action {
	case statement.Begin, statement.StartTransaction:
		return string(st.Action), s.beginBlock(st.Modes)
	case statement.Commit, statement.Rollback:
		return s.endBlock(ctx, st)
	case statement.SetTransaction:
		s.warnIfAlone(string(st.Action))
		return "SET", s.setModes(st.Modes)
	case statement.SetCharacteristics:
		for _, mode := range st.Modes {
			if err := s.settings.Set("default_"+mode.Key, mode.Value); err != nil {
				return "", err
			}
		}
		return "SET", nil
	default:
		return s.useSavepoint(st)
	}
}

func (s *session) beginBlock(modes []statement.Option) error {
	if s.tx.block {
		s.notify(sql.Errorf(sql.ActiveTransaction, "there is already a transaction in progress"))
	}
	err := s.setModes(modes)
	s.tx.block = s.tx.block || err == nil
	return err
}

func (s *session) endBlock(ctx context.Context, st *statement.Transaction) (tag string, err error) {
	if !s.tx.block && st.Chain {
		return "", needsBlock(string(st.Action) + " AND CHAIN")
	}
	if !s.tx.block {
		s.notify(sql.Errorf(sql.NoActiveTransaction, "there is no transaction in progress"))
	}
	modes := s.modes()
	if st.Action == statement.Commit && !s.tx.failed {
		tag, err = "COMMIT", s.commit(ctx)
	} else {
		tag = "ROLLBACK"
		s.rollBack()
	}
	if err == nil && st.Chain {
		s.begin()
		err = s.beginBlock(modes)
	}
	return tag, err
}

func needsBlock(what string) *sql.Error {
	return sql.Errorf(sql.NoActiveTransaction, "%s can only be used in transaction blocks", what)
}

// warnIfAlone is for a statement whose effect ends with its transaction.
func (s *session) warnIfAlone(what string) {
	if s.tx.final && !s.tx.queried {
		s.notify(needsBlock(what))
	}
}

func (s *session) useSavepoint(st *statement.Transaction) (tag string, _ error) {
	tx := s.tx
	if !tx.block {
		return "", needsBlock(string(st.Action))
	}
	if st.Action == statement.SetSavepoint {
		if len(tx.savepoints) == maxSavepoints {
			return "", sql.Errorf(sql.ProgramLimitExceeded, "a transaction can have at most %d savepoints", maxSavepoints).
				WithHint("Release those that are no longer needed.")
		}
		tx.savepoints = append(tx.savepoints, savepoint{st.Savepoint, s.settings.Mark(), len(tx.lasting), len(tx.endings), s.client.PortalMark()})
		tx.work.Savepoint()
		return "SAVEPOINT", nil
	}
	for n, point := range slices.Backward(tx.savepoints) {
		switch {
		case point.name != st.Savepoint:
		case st.Action == statement.ReleaseSavepoint:
			tx.savepoints = tx.savepoints[:n]
			tx.work.Forget(n)
			return "RELEASE", nil
		default:
			s.undoToSavepoint(n)
			s.warnOfLasting(point.lasting)
			tx.failed = false
			return "ROLLBACK", nil
		}
	}
	return "", sql.Errorf(sql.InvalidSavepoint, "savepoint %q does not exist", st.Savepoint)
}

func (s *session) modes() (modes []statement.Option) {
	for _, name := range []string{setting.Isolation, setting.ReadOnly} {
		entry, _ := s.settings.Get(name) // Both exist.
		modes = append(modes, statement.Option{Key: name, Value: entry.Value})
	}
	return modes
}

func (s *session) setModes(modes []statement.Option) error {
	for _, mode := range modes {
		if err := s.assign(true, func() error { return s.settings.Set(mode.Key, mode.Value) }); err != nil {
			return err
		}
	}
	return nil
}

// assign changes settings, and refuses a change of the transaction's modes that comes too late.
func (s *session) assign(local bool, set func() error) (err error) {
	wasRepeatable, wasReadOnly := s.settings.IsRepeatable(), s.settings.IsReadOnly()
	if local {
		err = s.settings.Locally(set)
	} else {
		err = set()
	}
	switch {
	case err != nil || !s.tx.queried && len(s.tx.savepoints) == 0:
		return err
	case s.settings.IsRepeatable() != wasRepeatable:
		return sql.Errorf(sql.ActiveTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	case wasReadOnly && !s.settings.IsReadOnly():
		return sql.Errorf(sql.ActiveTransaction, "transaction read-write mode must be set before any query")
	default:
		return nil
	}
}
