package store

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// SubscribersReader names the Reader that keeps a table's recent changes for all its subscribers, present and returning.
// Unlike others, it does not keep the table from being dropped.
const SubscribersReader = "subscribers"

// samplesPerWindow is how finely a Feed tells the age of changes. Each sample costs a write of the metadata.
const samplesPerWindow = 60

// A Window bounds the changes that a Feed keeps of each table.
type Window struct {
	// Time is how long a change is kept, and how long the keeping goes on after the last subscriber has left.
	Time time.Duration
	// Bytes is how much of newer changes pushes a change out sooner.
	Bytes int64
}

// A Feed serves subscriptions. No commit waits for a subscriber: the window moves on by itself, and cuts off whoever
// is behind it. The start of each window is stored, and its clock begins again when the store is opened.
type Feed struct {
	store  *Store
	window Window
	// turn is held while windows move or gain a subscriber, which may take a commit.
	turn      *semaphore.Weighted
	audiences map[catalog.TableID]*audience
	// leaving guards the subscribers and lastSeen of every audience.
	leaving sync.Mutex
}

// An audience is the subscribers of one table.
type audience struct {
	subscribers map[*Subscription]struct{}
	lastSeen    time.Time
	samples     []sample
}

// A sample says that a commit had been made by some time.
type sample struct {
	at  time.Time
	seq table.Seq
}

// NewFeed returns the store's only Feed, which ends with it.
func (s *Store) NewFeed(window Window) *Feed {
	f := &Feed{store: s, window: window, turn: semaphore.NewWeighted(1), audiences: map[catalog.TableID]*audience{}}
	if !s.options.manual {
		s.background.Go(f.run)
	}
	return f
}

func (f *Feed) run() {
	const tick = 250 * time.Millisecond
	for {
		select {
		case <-f.store.life.Done():
			return
		case <-time.After(tick):
			f.store.retry("dropping changes kept for subscribers", func() error { return f.advance(f.store.life) })
		}
	}
}

// A Start says where a subscription begins. The zero value begins with the table's present rows.
type Start struct {
	// After, if set, is a commit that the subscriber has seen. It gets the changes since, and no rows.
	After *table.Seq
	// SkipRows begins with the next change.
	SkipRows bool
}

// Subscribe follows a stored or sink table. A Start.After that is no longer kept is 72000.
func (f *Feed) Subscribe(ctx context.Context, desc *catalog.Table, start Start) (*Subscription, error) {
	if err := f.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.turn.Release(1)
	if err := f.openWindow(ctx, desc.ID, start); err != nil {
		return nil, err
	}
	s, err := f.newSubscription(desc, start)
	if err != nil {
		return nil, err
	}
	f.leaving.Lock()
	defer f.leaving.Unlock()
	f.audienceOf(desc.ID).subscribers[s] = struct{}{}
	return s, nil
}

// openWindow makes sure that the changes from start on are kept.
func (f *Feed) openWindow(ctx context.Context, id catalog.TableID, start Start) error {
	present := f.store.keeper.present()
	if _, open, err := f.check(present, id, start); open || err != nil {
		return err
	}
	return f.write(ctx, func(d *draft) error {
		from, _, err := f.check(&d.state, id, start)
		if err != nil {
			return err
		}
		return d.setReader(id, Reader{Name: SubscribersReader, Seq: from})
	})
}

// check returns the earliest commit to resume from, and whether the table has a window.
func (f *Feed) check(s *state, id catalog.TableID, start Start) (from table.Seq, open bool, err error) {
	t, err := s.rowTable(id)
	if err != nil {
		return 0, false, err
	}
	r, open := t.readers[SubscribersReader]
	if from = t.changed; open {
		from = r.Seq
	}
	switch after := start.After; {
	case after == nil:
	case *after > s.Seq:
		err = sql.Errorf(sql.InvalidParameterValue, "checkpoint %d has not been reached: the last is %d", *after, s.Seq).
			WithHint("If it is from another server, or from before a restore, subscribe again without AFTER.")
	case *after < from:
		err = f.tooOld("checkpoint %d of table %q is no longer retained: the oldest is %d", *after, t.Desc.Name, from)
	}
	return from, open, err
}

func (f *Feed) tooOld(format string, args ...any) error {
	return sql.Errorf(sql.SnapshotTooOld, format, args...).
		WithDetail("A table that has subscribers keeps its changes for %s (--subscribe-retention), up to %.4g MiB (--subscribe-bytes).",
			f.window.Time, float64(f.window.Bytes)/(1<<20)).
		WithHint("Subscribe again without AFTER, to start from the present rows.")
}

// write commits a step that no read can see.
func (f *Feed) write(ctx context.Context, step func(*draft) error) error {
	_, err := f.store.submit(ctx, &request{steps: []func(*draft) error{step}, compaction: true})
	return err
}

func (f *Feed) audienceOf(id catalog.TableID) *audience {
	if f.audiences[id] == nil {
		f.audiences[id] = &audience{subscribers: map[*Subscription]struct{}{}, lastSeen: f.store.options.now()}
	}
	return f.audiences[id]
}

func (f *Feed) leave(s *Subscription) {
	f.leaving.Lock()
	defer f.leaving.Unlock()
	if a := f.audiences[s.desc.ID]; a != nil {
		delete(a.subscribers, s)
		a.lastSeen = f.store.options.now()
	}
}

// advance moves every window up to the present.
func (f *Feed) advance(ctx context.Context) error {
	if err := f.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.turn.Release(1)
	var failure error
	for _, step := range f.review() {
		failure = cmp.Or(failure, f.write(ctx, step))
	}
	return failure
}

// review cuts off the subscribers that are behind, and returns the steps that let go of old changes.
func (f *Feed) review() (steps []func(*draft) error) {
	f.leaving.Lock()
	defer f.leaving.Unlock()
	present, now := f.store.keeper.present(), f.store.options.now()
	for id, a := range f.audiences {
		if present.tables[id] == nil {
			for s := range a.subscribers {
				s.end(s.dropped())
			}
			delete(f.audiences, id)
		}
	}
	for id, t := range present.tables {
		r, open := t.readers[SubscribersReader]
		if !open {
			continue
		}
		a := f.audienceOf(id)
		if len(a.subscribers) == 0 && now.Sub(a.lastSeen) >= f.window.Time {
			delete(f.audiences, id)
			steps = append(steps, func(d *draft) error { d.closeWindow(id); return nil })
			continue
		}
		from := max(a.aged(f.window.Time, now, t.changed), t.outgrown(r.Seq, f.window.Bytes))
		for s := range a.subscribers {
			if s.Position() < from || s.scanning.Load() && now.Sub(s.openedAt) >= f.window.Time {
				s.end(f.tooOld("the subscription to %q was cut off, because it fell too far behind", t.Desc.Name))
			}
		}
		if from > r.Seq {
			steps = append(steps, func(d *draft) error { return d.moveWindow(id, from) })
		}
	}
	return steps
}

// aged notes the table's last change, and returns the last commit that is known to be older than age, or zero.
func (a *audience) aged(age time.Duration, now time.Time, changed table.Seq) table.Seq {
	if n := len(a.samples); n == 0 || a.samples[n-1].seq < changed && now.Sub(a.samples[n-1].at) >= age/samplesPerWindow {
		a.samples = append(a.samples, sample{now, changed})
	}
	for len(a.samples) > 1 && now.Sub(a.samples[1].at) >= age {
		a.samples = a.samples[1:]
	}
	if now.Sub(a.samples[0].at) < age {
		return 0
	}
	return a.samples[0].seq
}

// outgrown returns the last commit after from that has so many bytes of changes behind it, or from.
// A commit's own size does not count, so one of any size can be sent.
func (t *tableState) outgrown(from table.Seq, bytes int64) table.Seq {
	for _, e := range slices.Backward(t.log[t.after(from):]) {
		if bytes <= 0 {
			return e.Last
		}
		for _, p := range e.Pieces {
			bytes -= p.Bytes
		}
	}
	return from
}

func (d *draft) moveWindow(id catalog.TableID, from table.Seq) error {
	if d.tables[id] == nil {
		return nil
	}
	return d.setReader(id, Reader{Name: SubscribersReader, Seq: from})
}

func (d *draft) closeWindow(id catalog.TableID) {
	if t := d.tables[id]; t != nil {
		t = d.editReaders(t)
		delete(t.readers, SubscribersReader)
		d.remove(readerKey(id, SubscribersReader))
		d.trim(t)
	}
}
