package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// An aging fixture has one table whose id is also its time. Rows with an id below cutoff are past the retention.
type aging struct {
	*fixture
	desc   *catalog.Table
	cutoff int64
}

func newAging(t *testing.T, kind catalog.Kind, key ...int) *aging {
	a, options := &aging{}, tiny()
	options.now = func() time.Time { return time.UnixMicro(a.cutoff + 1) }
	a.fixture = openFixture(t, newDisk(), options)
	desc := describeTable("t", kind, key...)
	desc.Retention = &catalog.Retention{Column: 0, Micros: 1}
	a.do(func(tx *Tx) { a.desc = tx.CreateTable(desc) })
	return a
}

func (a *aging) expire(cutoff int64) {
	a.t.Helper()
	a.cutoff = cutoff
	a.tidy(a.desc)
}

// expireAmid lets something happen between the making of an expired base and its commit.
func (a *aging) expireAmid(cutoff int64, happen func()) error {
	a.cutoff = cutoff
	_, err := a.compactor.step(a.t.Context(), a.desc.ID, func(ctx context.Context, t *tableState, out *scratch) (func(*draft), error) {
		defer happen()
		return a.foldIfDue(ctx, t, out)
	})
	return err
}

func TestExpiryCostsOnlyTheSegmentAtTheCutoff(t *testing.T) {
	a := newAging(t, catalog.Stored)
	a.check(a.write(a.desc, series(0, 20_000, "x")...))
	a.disk.bytesRead, a.disk.bytesPut = 0, 0
	a.expire(15_001)
	a.wantAtMost("bytes read and written", a.disk.bytesRead+a.disk.bytesPut, 4*int(a.options.segmentBytes))
	a.fixture = openFixture(t, a.disk.crash(), a.options)
	a.wantRows(a.desc, series(15_001, 20_000, "x")...)
	a.expire(20_000)
	a.wantRows(a.desc)
	a.wantAtMost("objects", len(a.disk.objects), 0)
}

func TestReadersGetEveryChangeAndHearOfNoExpiry(t *testing.T) {
	a := newAging(t, catalog.Stored)
	a.check(a.write(a.desc, plus(1, "in the snapshot")))
	var start table.Seq
	a.check(a.expireAmid(10, func() { start = a.do(func(tx *Tx) { tx.AddReader("job", a.desc.ID) }) }))
	a.expire(10)
	a.check(a.write(a.desc, plus(2, "born old"), plus(10, "stays")))
	written := a.Seq()
	a.expire(10)
	a.wantRows(a.desc, plus(10, "stays"))

	r, _, err := a.Snapshot(t.Context(), a.desc.ID, bothColumns, start)
	got, err := drain(r, err)
	a.wantEqual("snapshot", got, err, positioned([]delta{plus(1, "in the snapshot")}, start))
	r, _, err = a.Changes(t.Context(), a.desc.ID, bothColumns, start, a.Seq())
	got, err = drain(r, err)
	a.wantEqual("changes", got, err, positioned([]delta{plus(2, "born old"), plus(10, "stays")}, written))

	refusal := errors.New("refused")
	if _, err := a.try(func(tx *Tx) { tx.RefuseIfExpired(a.desc.ID, refusal) }); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
}

func TestALongerRetentionStopsAnExpiryUnderWay(t *testing.T) {
	a := newAging(t, catalog.Stored)
	a.check(a.write(a.desc, plus(1, "a")))
	forever := *a.desc
	forever.Retention = nil
	a.check(a.expireAmid(10, func() { a.do(func(tx *Tx) { tx.AlterTable(&forever) }) }))
	a.wantRows(a.desc, plus(1, "a"))
	a.do(func(tx *Tx) { tx.AlterTable(a.desc) })
	a.expire(10)
	a.wantRows(a.desc)
}

func TestExpiryWaitsForAnExclusiveTransaction(t *testing.T) {
	a := newAging(t, catalog.Stored, 0)
	a.check(a.write(a.desc, plus(1, "a")))
	tx, _, err := a.BeginExclusive(t.Context(), a.desc.ID)
	a.check(err)
	defer tx.Abort()
	a.cutoff = 10
	patience, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := a.compactor.compact(patience, a.desc.ID); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	a.wantRows(a.desc, plus(1, "a"))
}

func TestTheRetractionOfAnExpiredRowFreesNoKey(t *testing.T) {
	a := newAging(t, catalog.Stored, 1)
	a.check(a.appendRows(a.desc, toBatch(plus(1, "key"))))
	a.expire(10)
	a.wantError(a.appendRows(a.desc, toBatch(minus(1, "key"), plus(11, "key"), plus(12, "key"))), sql.UniqueViolation, "(v)=(key)")
	a.check(a.appendRows(a.desc, toBatch(plus(11, "key"))))
	a.check(a.appendRows(a.desc, toBatch(minus(1, "key"))))
	a.wantError(a.write(a.desc, plus(12, "key")), sql.UniqueViolation, "(v)=(key)")
}

// A query goes on updating one row for each key, whether the table still has that row or not.
func TestRandomUpdatesOfRowsThatExpire(t *testing.T) {
	for seed := range uint64(4) {
		a := newAging(t, []catalog.Kind{catalog.Sink, catalog.Stored}[seed%2], 1)
		random, times := rand.New(rand.NewPCG(seed, 0)), map[string]int64{}
		var rows []delta
		update := func() {
			key := fmt.Sprint("key ", random.IntN(30))
			next := plus(a.cutoff+random.Int64N(40)-5, key)
			old, known := times[key]
			if known && old == next.k {
				return
			}
			changes := []delta{next, minus(old, key)}
			if !known {
				changes = changes[:1]
			}
			a.check(a.appendRows(a.desc, toBatch(changes...)))
			times[key], rows = next.k, append(slices.DeleteFunc(rows, func(r delta) bool { return r.v == key }), next)
		}
		for step := range 400 {
			if update(); step%5 == 0 {
				cutoff := a.cutoff + random.Int64N(5)
				rows = slices.DeleteFunc(rows, func(r delta) bool { return r.k < cutoff })
				a.check(a.expireAmid(cutoff, update))
			}
			if step%100 == 99 {
				a.fixture = openFixture(t, a.disk.crash(), a.options)
			}
			a.wantRows(a.desc, rows...)
			key := fmt.Sprint("key ", random.IntN(30))
			got, err := a.scan(a.desc, types.Value{Text: key})
			a.wantEqual("row by key", got, err, slices.DeleteFunc(slices.Clone(rows), func(r delta) bool { return r.v != key }))
		}
	}
}

func TestRejectedRowsGoByAgeAndBySize(t *testing.T) {
	now, options := time.Unix(1e9, 0), tiny()
	options.now, options.rejectedBytes = func() time.Time { return now }, 64<<10
	f := openFixture(t, newDisk(), options)
	var desc *catalog.Table
	f.do(func(tx *Tx) { desc = tx.CreateRejected() })
	reject := func(position int64, raw string) {
		b, text := batch.New(desc.Types()), types.Value{Text: "text"}
		b.AppendValues(text, text, types.Value{Int: position}, text, text, types.Value{Text: raw}, types.Value{Int: now.UnixMicro()})
		f.check(f.appendRows(desc, b))
		f.tidy(desc)
	}
	list := func() []delta {
		got, err := drain(f.View().Scan(t.Context(), table.Scan{Table: desc, Columns: []int{2, 5}}))
		f.check(err)
		return got
	}
	for day := range int64(10) {
		now = now.Add(24*time.Hour + time.Second)
		reject(day, "daily")
	}
	f.wantEqual("a week's rows", list(), nil, series(3, 10, "daily"))

	long := strings.Repeat("x", 4000)
	for position := range int64(100) {
		reject(position, long)
		f.wantAtMost("bytes", int(f.stats(desc).Bytes), 80<<10)
	}
	got := list()
	if len(got) < 10 || !slices.Equal(got, series(100-int64(len(got)), 100, long)) {
		t.Errorf("got %d rows, want the newest 10 or more", len(got))
	}
}

func TestUsageNamesWhatPinsATable(t *testing.T) {
	a := newAging(t, catalog.Stored)
	usage := func() Usage {
		v := a.View()
		defer v.Release()
		return v.Usage(a.desc.ID)
	}
	a.do(func(tx *Tx) { tx.AddReader("paused", a.desc.ID) })
	a.check(a.write(a.desc, series(0, 3000, "x")...))
	all := a.stats(a.desc).Bytes
	if got := usage(); got.Pinned != 0 || len(got.Readers) > 0 {
		t.Errorf("while a scan needs every row: %+v", got)
	}
	open := a.View()
	a.expire(3000)
	if got := usage(); got.Pinned != all || got.Readers["paused"] != all || got.OpenReads != 0 {
		t.Errorf("got %+v, want %d bytes for the reader", got, all)
	}
	a.do(func(tx *Tx) { tx.RemoveReader("paused") })
	a.tidy(a.desc)
	var onDisk int64
	for _, data := range a.disk.objects {
		onDisk += int64(len(data))
	}
	if got := usage(); got.Pinned != onDisk || got.OpenReads != onDisk || onDisk == 0 {
		t.Errorf("got %+v, want %d bytes for the open read", got, onDisk)
	}
	open.Release()
	a.wantAtMost("pinned bytes", int(usage().Pinned), 0)
}
