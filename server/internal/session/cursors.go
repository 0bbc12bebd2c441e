package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/statement"
)

// maxCursors bounds what one session holds, since each cursor may have a segment in memory.
const maxCursors = 1000

// cursors are those that a session has open, by name.
type cursors map[string]*cursor

// close does nothing if c has been closed, though another may have its name by now.
func (cs cursors) close(c *cursor) {
	if cs[c.name] == c {
		delete(cs, c.name)
		c.close()
	}
}

func (cs cursors) closeAll() {
	for _, c := range cs {
		cs.close(c)
	}
}

func (cs cursors) find(name statement.Name) (*cursor, error) {
	if c := cs[name.Text]; c != nil {
		return c, nil
	}
	return nil, sql.Errorf(sql.InvalidCursorName, "cursor %q does not exist", name.Text)
}

// Cursor implements pgwire.Session.
func (s *session) Cursor(name string) []pgwire.Column {
	if c := s.cursors[name]; c != nil {
		return c.columns
	}
	return nil
}

func (s *session) declare(ctx context.Context, st *statement.Declare) error {
	name := st.Name.Text
	switch {
	case !st.Hold && !s.inBlock():
		return needsBlock("DECLARE CURSOR").WithHint("Send BEGIN first, or declare the cursor WITH HOLD.")
	case s.cursors[name] != nil:
		return sql.Errorf(sql.DuplicateCursor, "cursor %q already exists", name)
	case len(s.cursors) >= maxCursors:
		return sql.Errorf(sql.ProgramLimitExceeded, "a session can have at most %d open cursors", maxCursors).WithHint("CLOSE some of them.")
	}
	source, err := s.openRows(ctx, st.Source)
	if err != nil {
		return err
	}
	c := newCursor(name, source)
	s.cursors[name] = c
	s.atEnd(func(committed bool) {
		if !committed || !st.Hold {
			s.cursors.close(c)
		}
	})
	return nil
}

// openRows fixes the state of the tables from which a cursor starts, and reads nothing yet.
func (s *session) openRows(ctx context.Context, source statement.Statement) (rowSource, error) {
	if st, ok := source.(*statement.Subscribe); ok {
		subscription, err := s.openSubscription(ctx, st)
		if err != nil {
			return rowSource{}, err
		}
		return rowSource{columns: subscriptionColumns(st), read: subscription.Read, wait: subscription.Wait, release: subscription.Close}, nil
	}
	plan := source.(*statement.Select).Plan
	columns, err := s.columns(source)
	if err == nil {
		err = s.await(ctx, plan)
	}
	if err != nil {
		return rowSource{}, err
	}
	view := s.view()
	tables := s.scanner(view)
	return rowSource{columns: columns, release: view.Release, read: func(ctx context.Context, emit func(*batch.Batch) error) error {
		return s.engine.evaluate(ctx, plan, tables, emit)
	}}, nil
}

// fetchColumns is nil for a cursor that does not exist, as a FETCH may be prepared before its DECLARE has run.
func (s *session) fetchColumns(st *statement.Fetch) []pgwire.Column {
	if st.Move {
		return nil
	}
	return s.Cursor(st.Cursor.Text)
}

func (s *session) fetch(ctx context.Context, st *statement.Fetch, result pgwire.Result) (tag string, err error) {
	c, err := s.cursors.find(st.Cursor)
	if err != nil {
		return "", err
	}
	gathered := gathering{emit: result.Rows}
	command, emit := "FETCH", gathered.add
	if st.Move {
		command, emit = "MOVE", discard
	}
	rows, err := c.fetch(ctx, st, emit)
	if err != nil {
		return "", err
	}
	// The cursor must not go on past rows that were lost, unless the client chose not to read them.
	if err = gathered.flush(); err != nil && !errors.Is(context.Cause(ctx), pgwire.ErrPortalClosed) {
		c.fail(err)
	}
	return fmt.Sprintf("%s %d", command, rows), err
}

func (s *session) closeCursor(st *statement.Close) (tag string, err error) {
	if st.Cursor == nil {
		s.cursors.closeAll()
		return "CLOSE CURSOR ALL", nil
	}
	c, err := s.cursors.find(*st.Cursor)
	if err == nil {
		s.cursors.close(c)
	}
	return "CLOSE CURSOR", err
}
