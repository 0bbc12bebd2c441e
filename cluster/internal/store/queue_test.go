package store

import (
	"testing"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestQueueKeepsChangesUntilEveryReaderHasPassed(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	var queue *catalog.Table
	start := f.do(func(tx *Tx) {
		queue = tx.CreateQueue(describeTable("out", catalog.External, 0))
		tx.AddReader("fast", queue.ID)
		tx.AddReader("slow", queue.ID)
	})
	var sent []delta
	for k := range int64(100) {
		change := minus(k, "never inserted")
		f.check(f.appendRows(queue, toBatch(change)))
		change.position = int64(f.Seq())
		sent = append(sent, change)
		f.do(func(tx *Tx) { tx.AdvanceReader("fast", queue.ID, f.Seq()) })
		f.tidy(queue)
	}
	if stats := f.stats(queue); stats.Rows != 100 || stats.Bytes == 0 {
		t.Errorf("with all changes waiting: %+v", stats)
	}
	for _, passed := range []int{0, 37, 99} {
		if passed > 0 {
			start = table.Seq(sent[passed-1].position)
		}
		f.do(func(tx *Tx) { tx.AdvanceReader("slow", queue.ID, start) })
		f = openFixture(t, f.disk.crash(), tiny())
		r, _, err := f.Changes(t.Context(), queue.ID, bothColumns, start, f.Seq())
		got, err := drain(r, err)
		f.wantEqual("changes", got, err, sent[passed:])
	}
	f.do(func(tx *Tx) { tx.AdvanceReader("slow", queue.ID, f.Seq()) })
	f.tidy(queue)
	f.wantAtMost("bytes that wait", int(f.stats(queue).Bytes), 0)
	f.wantAtMost("objects", len(f.disk.objects), 0)
	f.wantAtMost("keys", len(f.disk.keys), 5)
	_, err := f.scan(queue)
	f.wantError(err, sql.InternalError, "no present rows")
}

func TestUnnamedTablesKeepTheirOwnKeys(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	first, second := f.create("", catalog.Stored, 0), f.create("", catalog.Stored, 0)
	f.check(f.write(first, plus(1, "first")))
	f.check(f.write(second, plus(1, "second")))
	f.check(f.write(second, minus(1, "second"), plus(1, "changed")))
	f.wantError(f.write(first, plus(1, "again")), sql.UniqueViolation, "(id)=(1)")
	f.do(func(tx *Tx) { tx.DropTable(first.ID) })
	f = openFixture(t, f.disk.crash(), tiny())
	got, err := f.scan(second, types.Value{Int: 1})
	f.wantEqual("row by key", got, err, []delta{plus(1, "changed")})
	v := f.View()
	defer v.Release()
	f.wantAtMost("listed tables", len(v.Tables()), 0)
}
