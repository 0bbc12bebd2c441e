package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

func (f *fixture) wantAtMost(what string, got, limit int) {
	f.t.Helper()
	if got > limit {
		f.t.Errorf("%s: got %d, want at most %d", what, got, limit)
	}
}

func TestGrowingTableIsNotRewrittenOverAndOver(t *testing.T) {
	options := tiny()
	options.segmentBytes, options.packBytes = 128<<10, 16<<10
	f := openFixture(t, newDisk(), options)
	desc, value := f.create("t", catalog.Stored), strings.Repeat("x", 400)
	const commits = 3000
	for k := range int64(commits) {
		f.check(f.write(desc, plus(k, value)))
		f.tidy(desc)
	}
	f.wantRows(desc, series(0, commits, value)...)
	f.wantAtMost("copies of each row", f.disk.bytesPut/int(f.stats(desc).Bytes), 6)
	f.wantAtMost("metadata written by each commit", f.disk.bytesCommitted/commits, 2000)
	f.wantAtMost("keys", len(f.disk.keys), 40)
}

func TestBusyTableStaysSmallBehindAPausedReader(t *testing.T) {
	options := tiny()
	options.segmentBytes, options.packBytes = 128<<10, 16<<10
	f := openFixture(t, newDisk(), options)
	desc := f.create("t", catalog.Sink, 0)
	f.check(f.appendRows(desc, toBatch(plus(1, "0"))))
	start := f.do(func(tx *Tx) { tx.AddReader("paused", desc.ID) })
	const updates = 2000
	for i := range updates {
		f.check(f.appendRows(desc, toBatch(plus(1, fmt.Sprint(i+1)), minus(1, fmt.Sprint(i)))))
		f.tidy(desc)
		f.wantAtMost("bytes to scan", int(f.stats(desc).Bytes), int(options.packBytes))
	}
	f.wantRows(desc, plus(1, fmt.Sprint(updates)))
	f.wantAtMost("keys", len(f.disk.keys), 40)
	r, _, err := f.Changes(t.Context(), desc.ID, bothColumns, start, f.Seq())
	if changes, err := drain(r, err); err != nil || len(changes) != 2*updates {
		t.Errorf("got %d changes, %v", len(changes), err)
	}
	f.do(func(tx *Tx) { tx.RemoveReader("paused") })
	f.tidy(desc)
	f.wantAtMost("objects once the reader has gone", len(f.disk.objects), 2)
}

func TestChangeByKeyDoesNotCostTheTable(t *testing.T) {
	options := tiny()
	options.CacheBytes = 64 << 10
	f := openFixture(t, newDisk(), options)
	desc := f.create("t", catalog.Stored, 0)
	f.check(f.write(desc, series(0, 50_000, "old")...))
	f.check(f.write(desc, plus(-1, "builds the index")))
	f.disk.reads, f.disk.bytesPut = 0, 0
	const updates = 20
	for i := range int64(updates) {
		k := i * 2000
		got, err := f.scan(desc, types.Value{Int: k})
		f.wantEqual("row by key", got, err, []delta{plus(k, "old")})
		f.check(f.write(desc, minus(k, "old"), plus(k, "changed")))
		f.tidy(desc)
	}
	f.wantAtMost("objects read", f.disk.reads, 3*updates)
	f.wantAtMost("bytes written", f.disk.bytesPut, 1500*updates)
}

func TestRejectedRowsAreBounded(t *testing.T) {
	options := tiny()
	options.RejectedRows = 100
	f := openFixture(t, newDisk(), options)
	var desc *catalog.Table
	f.do(func(tx *Tx) { desc = tx.CreateRejected() })
	reject := func(position int64, raw string, weight int64) {
		b, text := batch.New(desc.Types()), types.Value{Text: "text"}
		b.AppendValues(text, text, types.Value{Int: position}, text, text, types.Value{Text: raw}, types.Value{Int: position})
		b.Weights = []int64{weight}
		f.check(f.appendRows(desc, b))
	}
	check := func(want ...delta) {
		t.Helper()
		got, err := drain(f.View().Scan(t.Context(), table.Scan{Table: desc, Columns: []int{2, 5}}))
		f.wantEqual("rejected rows", got, err, want)
	}
	reject(0, "dropped", 3)
	for position := range int64(200) {
		reject(position, "kept", 1)
	}
	f.tidy(desc)
	check(series(100, 200, "kept")...)

	reject(500, "dropped", -1)
	reject(501, "dropped", 1)
	reject(502, "kept", -1)
	want := append(series(101, 200, "kept"), plus(501, "dropped"))
	check(want...)
	f.tidy(desc)
	f = openFixture(t, f.disk.crash(), options)
	check(want...)
}

func TestOpenScanOutlivesItsViewAndTable(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc, rows := f.create("t", catalog.Stored), series(0, 3000, "x")
	f.check(f.write(desc, rows...))
	v := f.View()
	r, err := v.Scan(t.Context(), table.Scan{Table: desc, Columns: bothColumns})
	v.Release()
	v.Release()
	f.do(func(tx *Tx) { tx.DropTable(desc.ID) })
	f.tidy(desc)
	got, err := drain(r, err)
	f.wantEqual("rows", got, err, rows)
	f.tidy(desc)
	f.wantAtMost("objects", len(f.disk.objects), 0)
}
