package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A Receiver takes what a Subscription reads, in the order of commits. An error ends the subscription.
type Receiver interface {
	// Rows borrows b, of which the listed rows were added (diff is 1) or removed (-1). A row may be listed many times.
	// The changes of a commit are netted, and all that it removes comes first.
	Rows(seq table.Seq, diff int64, b *batch.Batch, rows []int32) error
	// Complete says that everything up to seq has been passed on.
	Complete(seq table.Seq) error
}

// A Subscription reads a table's rows and then its changes, with no gap. One goroutine at a time makes the calls.
// It holds no changes of its own: they are read from the table's log when they are asked for.
type Subscription struct {
	feed *Feed
	desc *catalog.Table
	// life ends with the reason why the subscription cannot go on.
	life context.Context
	end  context.CancelCauseFunc

	changed  chan struct{}
	unwatch  func()
	position atomic.Uint64
	// rows are the first rows, until they are read. There may be none to read.
	rows table.Reader
	// scanning is set for as long as those pin the objects of the whole store, which they have done since openedAt.
	scanning atomic.Bool
	openedAt time.Time
	begun    bool
	// completed is the last commit passed to Complete. It trails the position over commits that change no row.
	completed   table.Seq
	completedAt time.Time
}

var errUnsubscribed = errors.New("the subscription is closed")

func (f *Feed) newSubscription(desc *catalog.Table, start Start) (*Subscription, error) {
	s := &Subscription{feed: f, desc: desc, changed: make(chan struct{}, 1), openedAt: f.store.options.now()}
	state, release := f.store.keeper.pin(nil)
	t, err := s.tableIn(state)
	if err != nil {
		release()
		return nil, err
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.position.Store(uint64(*cmp.Or(start.After, &t.changed)))
	if start.After != nil || start.SkipRows {
		release()
	} else {
		s.rows = f.store.scanPresent(t, pending{}, table.Scan{Columns: allColumns(len(desc.Columns))}, release)
		s.scanning.Store(true)
		context.AfterFunc(s.life, release)
	}
	s.unwatch = f.store.Watch(func(Commit) {
		if s.due() {
			select {
			case s.changed <- struct{}{}:
			default:
			}
		}
	})
	return s, nil
}

// Position is the commit up to which every change has been read.
func (s *Subscription) Position() table.Seq { return table.Seq(s.position.Load()) }

// due reports whether the table has changed past the position, or may be no longer the one subscribed to.
func (s *Subscription) due() bool {
	t := s.feed.store.keeper.present().tables[s.desc.ID]
	return t == nil || t.changed > s.Position() || len(t.Desc.Columns) != len(s.desc.Columns)
}

func (s *Subscription) tableIn(state *state) (*tableState, error) {
	t := state.tables[s.desc.ID]
	switch {
	case t == nil:
		return nil, s.dropped()
	case !slices.Equal(t.Desc.Types(), s.desc.Types()):
		return nil, sql.Errorf(sql.ObjectNotInPrerequisiteState, "the subscription to %q has ended, because its columns were changed", s.desc.Name).
			WithHint("Subscribe again without AFTER.")
	}
	return t, nil
}

func (s *Subscription) dropped() error {
	if _, replaced := s.feed.store.keeper.present().names[s.desc.Name]; replaced {
		return sql.Errorf(sql.UndefinedTable, "the subscription to %q has ended, because the table was dropped, and another has its name", s.desc.Name).
			WithHint("Subscribe again without AFTER.")
	}
	return sql.Errorf(sql.UndefinedTable, "the subscription to %q has ended, because the table was dropped", s.desc.Name)
}

// untilHeartbeat is how long commits that change no row may go untold. They move the window too,
// so a subscriber that never heard of them would be left with nothing to resume from.
func (s *Subscription) untilHeartbeat() time.Duration {
	return s.completedAt.Add(s.feed.window.Time / samplesPerWindow).Sub(s.feed.store.options.now())
}

// Wait returns once Read may have something to pass on, or an error to report. If ctx ends first, nothing is lost.
func (s *Subscription) Wait(ctx context.Context) error {
	var heartbeat <-chan time.Time
	if s.completed < s.Position() {
		heartbeat = time.After(s.untilHeartbeat())
	}
	for s.begun && !s.due() {
		select {
		case <-s.changed:
		case <-heartbeat:
			return nil
		case <-s.life.Done():
			return nil
		case <-s.feed.store.life.Done():
			return errClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ctx.Err()
}

// Read passes on all that has been committed by now, and waits for nothing more. The first call completes the
// commit at which the subscription starts, whether or not there are rows. After an error only Close is of use.
func (s *Subscription) Read(ctx context.Context, to Receiver) error {
	err := s.read(ctx, s.feed.store.Seq(), to)
	if err != nil {
		s.end(err)
	}
	// To be cut off takes the objects away from a read, whose own error then says little.
	return context.Cause(s.life)
}

func (s *Subscription) read(ctx context.Context, upTo table.Seq, to Receiver) error {
	out := &sender{subscription: s, ctx: ctx, to: to}
	if !s.begun {
		s.begun = true
		if err := s.readRows(ctx, out); err != nil {
			return err
		}
	}
	for more := true; more; {
		var err error
		if more, err = s.readEntry(ctx, upTo, out); err != nil {
			return err
		}
	}
	if s.completed < s.Position() && s.untilHeartbeat() <= 0 {
		return out.complete(s.Position())
	}
	return nil
}

func (s *Subscription) readRows(ctx context.Context, out *sender) error {
	for s.rows != nil {
		b, err := s.rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			err, s.rows = s.rows.Close(), nil
			s.scanning.Store(false)
		} else if err == nil {
			err = out.send(s.Position(), +1, stretch{b, 0, b.Len}, nil)
		}
		if err != nil {
			return err
		}
	}
	return out.complete(s.Position())
}

// readEntry passes on the next entry of the log, if there is one. Objects are pinned for no longer than that.
func (s *Subscription) readEntry(ctx context.Context, upTo table.Seq, out *sender) (found bool, err error) {
	state, release := s.feed.store.keeper.pin(nil)
	defer release()
	defer context.AfterFunc(s.life, release)()
	t, err := s.tableIn(state)
	// The window moves only after those behind it are cut off, so the log has no gap for one that is not.
	if err = cmp.Or(context.Cause(s.life), err); err != nil {
		return false, err
	}
	next := t.after(s.Position())
	if next == len(t.log) || t.log[next].First > upTo || s.Position() >= upTo {
		return false, nil
	}
	e := t.log[next]
	spans := e.appendSpans(nil, s.Position(), upTo)
	if e.First < e.Last {
		err = out.sendPacked(s.feed.store.newCursor(t.Desc, spans))
	} else {
		err = out.sendCommit(e.Last, len(spans) > 0 && spans[0].retracts, func(visit func(stretch) error) error {
			return s.feed.store.newCursor(t.Desc, spans).each(ctx, func(r run) error { return visit(stretch{r.Batch, 0, r.Len}) })
		})
	}
	if err == nil {
		s.position.Store(uint64(min(e.Last, upTo)))
	}
	return true, err
}

// Close may be repeated. The table's changes stay for a subscriber that returns.
func (s *Subscription) Close() {
	s.end(errUnsubscribed)
	s.unwatch()
	s.feed.leave(s)
}
