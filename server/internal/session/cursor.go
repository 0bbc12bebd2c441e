package session

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/statement"
)

// A rowSource is what a cursor reads.
type rowSource struct {
	columns []pgwire.Column
	// read lends emit all the rows that there are. If the source has a wait, it may be called again for more.
	read func(ctx context.Context, emit func(*batch.Batch) error) error
	// wait is nil for a source that ends.
	wait    func(context.Context) error
	release func()
}

// A cursor runs its source's read as a coroutine, which is parked inside emit between fetches. So it holds one batch.
type cursor struct {
	rowSource
	name string
	// life is that of the reads. A fetch that is cancelled during one ends it.
	life context.Context
	end  context.CancelCauseFunc

	// resume and abandon are nil between reads.
	resume  func() (*batch.Batch, bool)
	abandon func()
	// lent is the batch in hand, of which taken rows have been passed.
	lent  *batch.Batch
	taken int
	part  *batch.Batch

	// position counts the rows passed. Once ended is set, the cursor is beyond the last.
	position int64
	ended    bool
	failure  error
	// fetching is seen by others only while a fetch is paused under a row limit.
	fetching, closed bool
}

func newCursor(name string, source rowSource) *cursor {
	c := &cursor{rowSource: source, name: name}
	c.life, c.end = context.WithCancelCause(context.Background())
	return c
}

// close may be repeated.
func (c *cursor) close() {
	c.end(nil)
	if c.abandon != nil {
		c.abandon()
	}
	c.release()
	// Its transaction still refers to it.
	c.closed, c.read, c.resume, c.abandon, c.lent, c.part = true, nil, nil, nil, nil, nil
}

func (c *cursor) fail(err error) {
	c.close()
	c.failure = err
}

// fetch moves as st says, and returns how many rows it gave emit.
func (c *cursor) fetch(ctx context.Context, st *statement.Fetch, emit func(*batch.Batch) error) (int64, error) {
	if c.failure != nil {
		return 0, sql.Errorf(sql.ObjectNotInPrerequisiteState, "portal %q cannot be run", c.name).
			WithDetail("An earlier fetch failed: %s.", sql.AsError(c.failure).Message)
	}
	if c.fetching {
		return 0, sql.Errorf(sql.ObjectInUse, "cursor %q is in the middle of another FETCH", c.name).WithHint("Read that result to its end first.")
	}
	c.fetching = true
	defer func() { c.fetching = false }()
	skip, take := int64(0), st.Count
	switch onRow := c.position > 0 && !c.ended; {
	case st.Direction != statement.Forward && c.wait != nil:
		return 0, sql.Unsupported(string(st.Direction) + " positioning in a subscription").WithHint("Use NEXT, a count or ALL.")
	case st.Direction == statement.Absolute && st.Count > c.position && (!c.ended || st.Count > c.position+1):
		skip, take = st.Count-c.position-1, 1
	case st.Direction == statement.Absolute && (st.Count != 0 || c.position > 0 || c.ended), st.Count < 0:
		return 0, onlyForward()
	case st.Count == 0 && onRow && st.Move:
		return 1, nil
	case st.Count == 0 && onRow:
		return 0, onlyForward()
	case st.Count > 0 && st.Direction == statement.Relative:
		skip, take = st.Count-1, 1
	}
	if _, err := c.advance(ctx, skip, nil, discard); err != nil {
		return 0, err
	}
	return c.advance(ctx, take, st.Timeout, emit)
}

func discard(*batch.Batch) error { return nil }

func onlyForward() error {
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, "cursor can only scan forward").
		WithHint("Declare another cursor to read earlier rows again.")
}

// advance passes up to count rows. A source with no end gives those that it has, and waits only if that is none.
func (c *cursor) advance(ctx context.Context, count int64, timeout *time.Duration, emit func(*batch.Batch) error) (int64, error) {
	patience := ctx
	if timeout != nil {
		var cancel context.CancelFunc
		patience, cancel = context.WithTimeout(ctx, *timeout)
		defer cancel()
	}
	// A read that an earlier fetch began lacks what has been committed since.
	stale := c.resume != nil
	for from := c.position; ; stale = false {
		if err := c.pass(ctx, count-(c.position-from), emit); err != nil {
			c.fail(err)
			return 0, err
		}
		if passed := c.position - from; passed == count || c.ended || passed > 0 && !stale {
			return passed, nil
		}
		if stale {
			continue
		}
		if err := c.wait(patience); ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
	}
}

// pass gives emit the next count rows, or those that are left of one read.
func (c *cursor) pass(ctx context.Context, count int64, emit func(*batch.Batch) error) (err error) {
	keep := context.AfterFunc(ctx, func() { c.end(ctx.Err()) })
	defer func() {
		if !keep() {
			err = ctx.Err()
		}
	}()
	for count > 0 && !c.ended {
		if c.lent == nil || c.taken == c.lent.Len {
			if !c.borrow() {
				c.ended = c.wait == nil
				return c.failure
			}
			continue
		}
		rows := int(min(count, int64(c.lent.Len-c.taken)))
		if err := emit(c.take(rows)); err != nil {
			return err
		}
		if c.closed {
			return sql.Errorf(sql.InvalidCursorName, "cursor %q was closed in the middle of a FETCH", c.name)
		}
		count -= int64(rows)
	}
	return nil
}

// borrow gets the next batch, and starts a read if none is under way. It reports false at the end of the read.
func (c *cursor) borrow() (more bool) {
	if c.resume == nil {
		c.resume, c.abandon = iter.Pull(func(lend func(*batch.Batch) bool) {
			err := c.read(c.life, func(b *batch.Batch) error {
				if !lend(b) {
					return context.Canceled
				}
				return c.life.Err()
			})
			if err != nil {
				c.failure = sql.AsError(err).At(0) // The text at hand is no longer that of the DECLARE.
			}
			if c.wait == nil {
				c.release()
			}
		})
	}
	c.taken = 0
	if c.lent, more = c.resume(); !more {
		c.resume, c.abandon = nil, nil
	}
	return more
}

func (c *cursor) take(rows int) *batch.Batch {
	from := c.taken
	c.taken, c.position = from+rows, c.position+int64(rows)
	if rows == c.lent.Len {
		return c.lent
	}
	if c.part == nil {
		c.part = batch.New(c.lent.Types())
	}
	c.part.Reset()
	c.part.AppendRange(c.lent, from, c.taken)
	return c.part
}
