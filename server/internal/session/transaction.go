package session

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/memory"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
)

// A transaction begins with any statement. It is implicit, and ends at the client's next Sync,
// unless BEGIN makes a block of it.
type transaction struct {
	work   cluster.Workspace
	memory *memory.Share
	began  time.Time

	block, failed bool
	// queried is set once a statement has read or written, and wrote once one has changed rows.
	queried, wrote bool
	// final reports that the transaction commits right after the present statement.
	final      bool
	savepoints []savepoint
	// lasting names what has been committed on the way, and no rollback undoes.
	lasting []string
	// endings are called when what was done since their adding is committed or undone.
	endings []func(committed bool)
}

// A savepoint has the lengths of the lists that a rollback cuts. The workspace keeps its own, in step.
type savepoint struct {
	name                       string
	settings, lasting, endings int
	portals                    int
}

func (s *session) begin() {
	if s.tx == nil {
		s.tx = &transaction{work: s.engine.Cluster.Begin(), memory: s.engine.Memory.Share(), began: time.Now()}
	}
}

// view returns the tables as the session's transaction sees them now. It stays as it is until its Release.
func (s *session) view() *cluster.View {
	if s.tx == nil {
		return s.engine.Cluster.View()
	}
	return s.tx.work.View()
}

// now is the value of now(), which stands still in a transaction.
func (s *session) now() time.Time {
	if s.tx == nil {
		return time.Now()
	}
	return s.tx.began
}

// inBlock reports whether the session is between BEGIN and its end.
func (s *session) inBlock() bool { return s.tx != nil && s.tx.block }

// atEnd calls ending once the present statement's transaction commits, or a rollback undoes the statement.
func (s *session) atEnd(ending func(committed bool)) { s.tx.endings = append(s.tx.endings, ending) }

func (s *session) commit(ctx context.Context) error {
	s.client.ClosePortals(0)
	if err := s.committed(s.tx.work.Commit(ctx)); err != nil {
		s.rollBack()
		return s.unlessDeposed(err)
	}
	for _, ending := range s.tx.endings {
		ending(true)
	}
	s.end()
	return nil
}

func (s *session) rollBack() {
	s.undoTo(savepoint{})
	s.warnOfLasting(0)
	s.end()
}

func (s *session) end() {
	s.tx.work.Abort()
	s.tx.memory.Release()
	s.settings.Commit()
	s.tx = nil
}

// undoTo undoes all but the workspace.
func (s *session) undoTo(point savepoint) {
	s.client.ClosePortals(point.portals)
	for _, ending := range slices.Backward(s.tx.endings[point.endings:]) {
		ending(false)
	}
	s.tx.endings = s.tx.endings[:point.endings]
	s.settings.RollBack(point.settings)
}

func (s *session) undoToSavepoint(n int) {
	s.undoTo(s.tx.savepoints[n])
	s.tx.work.RollbackTo(n)
	s.tx.savepoints = s.tx.savepoints[:n+1]
	s.tx.trimMemory()
}

// reserve takes the transaction's memory from that of ad-hoc statements.
func (tx *transaction) reserve(bytes int64) error {
	if tx.memory.Hold(bytes) == nil {
		return nil
	}
	return sql.Errorf(sql.OutOfMemory, "out of memory: the transaction needs %d MB, which is more than --query-memory leaves it", bytes>>20).
		WithDetail("Until it ends, a transaction keeps each primary key that it has written and each row that it has updated or deleted.").
		WithHint("Commit more often, run the statement outside a transaction, or raise --query-memory.")
}

// trimMemory gives back what a rollback has freed.
func (tx *transaction) trimMemory() {
	_ = tx.memory.Hold(tx.work.Bytes()) // If this is more than it held, the next write is refused.
}

// Status implements pgwire.Session.
func (s *session) Status() pgwire.Status {
	switch {
	case !s.inBlock():
		return pgwire.Idle
	case s.tx.failed:
		return pgwire.InFailedBlock
	default:
		return pgwire.InBlock
	}
}

// Fail implements pgwire.Session. A block lets go at once of all that it could no longer commit.
func (s *session) Fail() {
	switch {
	case s.tx == nil:
	case !s.tx.block:
		s.rollBack()
	case len(s.tx.savepoints) > 0:
		s.tx.failed = true
		s.undoToSavepoint(len(s.tx.savepoints) - 1)
	default:
		s.tx.failed = true
		s.tx.work.Abort()
		s.tx.memory.Release()
	}
}

// Sync implements pgwire.Session.
func (s *session) Sync(ctx context.Context) error {
	s.stopIdling()
	if s.tx != nil && !s.tx.block {
		return s.commit(ctx)
	}
	if timeout := s.settings.IdleInTransactionTimeout(); s.tx != nil && timeout > 0 {
		s.idle = time.AfterFunc(timeout, func() {
			s.client.Disconnect(sql.Errorf(sql.IdleInTransactionTimeout, "terminating connection due to idle-in-transaction timeout"))
		})
	}
	return nil
}

func (s *session) stopIdling() {
	if s.idle != nil {
		s.idle.Stop()
		s.idle = nil
	}
}

// Close implements pgwire.Session.
func (s *session) Close() {
	s.cursors.closeAll()
	if s.stopIdling(); s.tx != nil {
		s.rollBack()
	}
}
