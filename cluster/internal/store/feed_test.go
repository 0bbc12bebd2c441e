package store

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A replica is the Receiver that rebuilds a table, and keeps a copy of it at each commit that is completed.
type replica struct {
	*Subscription
	rows   map[row]int64
	copies map[table.Seq]map[row]int64
	last   table.Seq
	// heard lists the changes.
	heard []string
}

func (r *replica) Rows(seq table.Seq, diff int64, b *batch.Batch, rows []int32) error {
	all := fromBatch(b)
	for _, i := range rows {
		changed := all[i].row
		r.heard = append(r.heard, fmt.Sprintf("%+d %d%s", diff, changed.k, changed.v))
		if r.rows[changed] += diff; r.rows[changed] < 0 || seq <= r.last {
			return fmt.Errorf("commit %d, after %d, left %d of %v", seq, r.last, r.rows[changed], changed)
		} else if r.rows[changed] == 0 {
			delete(r.rows, changed)
		}
	}
	return nil
}

func (r *replica) Complete(seq table.Seq) error {
	r.last, r.copies[seq] = seq, maps.Clone(r.rows)
	return nil
}

// A feedFixture has a table, and a Feed whose clock the test moves.
type feedFixture struct {
	*fixture
	feed *Feed
	desc *catalog.Table
	now  time.Time
}

func newFeedFixture(t *testing.T, bytes int64) *feedFixture {
	f, options := &feedFixture{now: time.UnixMicro(0)}, tiny()
	options.now = func() time.Time { return f.now }
	f.fixture = openFixture(t, newDisk(), options)
	f.feed, f.desc = f.NewFeed(Window{Time: time.Hour, Bytes: bytes}), f.create("t", catalog.Sink)
	return f
}

func (f *feedFixture) change(deltas ...delta) table.Seq {
	f.t.Helper()
	f.check(f.appendRows(f.desc, toBatch(deltas...)))
	return f.Seq()
}

func (f *feedFixture) subscribe(start Start) *replica {
	f.t.Helper()
	s, err := f.feed.Subscribe(f.t.Context(), f.desc, start)
	f.check(err)
	f.t.Cleanup(s.Close)
	return &replica{Subscription: s, rows: map[row]int64{}, copies: map[table.Seq]map[row]int64{}}
}

func (f *feedFixture) wantHeard(r *replica, want string) {
	f.t.Helper()
	r.heard = nil
	f.check(r.Read(f.t.Context(), r))
	if got := strings.Join(r.heard, ", "); got != want {
		f.t.Fatalf("heard %q, want %q", got, want)
	}
}

// pass lets the Feed note the present, and then see a later time.
func (f *feedFixture) pass(length time.Duration) {
	f.t.Helper()
	f.check(f.feed.advance(f.t.Context()))
	f.now = f.now.Add(length)
	f.check(f.feed.advance(f.t.Context()))
}

func (f *feedFixture) usage() Usage {
	v := f.View()
	defer v.Release()
	return v.Usage(f.desc.ID)
}

func TestSubscriberGetsNetChangesWithRemovalsFirst(t *testing.T) {
	f := newFeedFixture(t, 1<<20)
	f.change(plus(1, "a"), delta{row: row{2, "a"}, weight: 2}, plus(3, "a"))
	f.change(minus(3, "a"))
	r := f.subscribe(Start{})
	f.change(plus(1, "b"), plus(1, "c"), minus(1, "a"), minus(1, "c"), minus(2, "a"))
	f.wantHeard(r, "+1 1a, +1 2a, +1 2a, -1 1a, -1 2a, +1 1b")
	f.change(minus(1, "b"), plus(1, "b"))
	f.wantHeard(r, "")
}

func TestReplicasEqualTheTableThroughCompactionAndResumption(t *testing.T) {
	for seed := range uint64(3) {
		f, random := newFeedFixture(t, 1<<30), rand.New(rand.NewPCG(seed, 0))
		var live []row
		history := map[table.Seq]map[row]int64{f.Seq(): {}}
		replicas := []*replica{f.subscribe(Start{})}
		for range 120 {
			var deltas []delta
			for range 1 + random.IntN([]int{3, 3, 200}[random.IntN(3)]) {
				if i := random.IntN(2*len(live) + 1); i < len(live) {
					deltas, live = append(deltas, minus(live[i].k, live[i].v)), slices.Delete(live, i, i+1)
				} else {
					live = append(live, row{random.Int64N(20), strings.Repeat("v", random.IntN(3))})
					deltas = append(deltas, delta{row: live[len(live)-1], weight: 1})
				}
			}
			seq := f.change(deltas...)
			history[seq] = map[row]int64{}
			for _, present := range live {
				history[seq][present]++
			}
			switch r := replicas[random.IntN(len(replicas))]; random.IntN(12) {
			case 0:
				replicas = append(replicas, f.subscribe(Start{}))
			case 1, 2:
				f.tidy(f.desc)
			case 3, 4:
				f.check(r.Read(t.Context(), r))
			case 5:
				if len(r.copies) > 0 {
					r.Close()
					r.Subscription = f.subscribe(Start{After: &r.last}).Subscription
				}
			}
		}
		for _, r := range replicas {
			f.check(r.Read(t.Context(), r))
			var want map[row]int64
			for seq := slices.Min(slices.Collect(maps.Keys(r.copies))); seq <= f.Seq(); seq++ {
				if copied, completed := r.copies[seq]; completed {
					want = copied
				}
				if !maps.Equal(history[seq], want) {
					t.Fatalf("seed %d, commit %d: the table has %v, and the replica %v", seed, seq, history[seq], want)
				}
			}
		}
	}
}

func TestSubscriberThatFallsBehindIsCutOff(t *testing.T) {
	for name, c := range map[string]struct {
		bytes  int64
		absent time.Duration
	}{"by time": {1 << 30, time.Hour}, "by bytes": {4 << 10, 0}} {
		t.Run(name, func(t *testing.T) {
			f := newFeedFixture(t, c.bytes)
			slow, quick, start := f.subscribe(Start{}), f.subscribe(Start{}), f.Seq()
			f.wantHeard(slow, "")
			f.change(plus(0, "a"))
			f.change(series(1, 1000, "a")...)
			f.check(quick.Read(t.Context(), quick))
			f.pass(c.absent)
			f.wantError(slow.Read(t.Context(), slow), sql.SnapshotTooOld, "fell too far behind")
			_, err := f.feed.Subscribe(t.Context(), f.desc, Start{After: &start})
			f.wantError(err, sql.SnapshotTooOld, "no longer retained")
			f.change(minus(0, "a"))
			f.wantHeard(quick, "-1 0a")
		})
	}
}

func TestSubscribersPinNothingForEver(t *testing.T) {
	f := newFeedFixture(t, 1<<30)
	f.change(series(0, 1000, "a")...)
	unread := f.subscribe(Start{})
	f.pass(time.Hour)
	f.wantError(unread.Read(t.Context(), unread), sql.SnapshotTooOld, "fell too far behind")
	unread.Close()

	var retractions []delta
	for k := range int64(1000) {
		retractions = append(retractions, minus(k, "a"))
	}
	f.change(retractions...)
	f.tidy(f.desc)
	if f.pass(time.Minute); f.usage().Readers[SubscribersReader] == 0 {
		t.Fatal("nothing is kept for a subscriber that may return")
	}
	f.pass(time.Hour)
	for f.usage().Pinned > 0 {
		runtime.Gosched() // The first rows are let go in the background.
	}
	if readers := f.keeper.present().tables[f.desc.ID].readers; len(readers) > 0 {
		t.Fatalf("the table still has the readers %v", readers)
	}
}

func TestSubscriptionEndsWithItsTable(t *testing.T) {
	f := newFeedFixture(t, 1<<20)
	r := f.subscribe(Start{})
	f.wantHeard(r, "")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Wait(cancelled); err == nil {
		t.Fatal("a cancelled wait succeeded")
	}
	seq := f.change(plus(1, "a"))
	f.wantHeard(r, "+1 1a")
	f.do(func(tx *Tx) { tx.DropTable(f.desc.ID) })
	f.check(r.Wait(t.Context()))
	f.wantError(r.Read(t.Context(), r), sql.UndefinedTable, "the table was dropped")

	f.desc = f.create("t", catalog.Sink)
	_, err := f.feed.Subscribe(t.Context(), f.desc, Start{After: &seq})
	f.wantError(err, sql.SnapshotTooOld, "no longer retained")
	_, err = f.feed.Subscribe(t.Context(), f.desc, Start{After: new(f.Seq() + 1)})
	f.wantError(err, sql.InvalidParameterValue, "has not been reached")
}
