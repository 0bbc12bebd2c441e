package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

func (f *fixture) wantRefusal(code sql.Code, text string, build func(*Tx)) {
	f.t.Helper()
	before := f.Seq()
	_, err := f.try(build)
	if f.wantError(err, code, text); f.Seq() != before {
		f.t.Fatal("a refused transaction took a Seq")
	}
}

func TestCatalog(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	a, b := f.create("a", catalog.Stored), f.create("b", catalog.Stored)
	f.create("", catalog.Sink)
	last := f.create("", catalog.Sink)
	f.wantRefusal(sql.DuplicateTable, `relation "a" already exists`, func(tx *Tx) {
		tx.DropTable(b.ID)
		tx.CreateTable(describeTable("a", catalog.Sink))
	})
	altered := *b
	altered.Key = []int{0}
	f.wantRefusal(sql.FeatureNotSupported, "key", func(tx *Tx) { tx.AlterTable(&altered) })
	altered.Key, altered.Name = nil, "c"
	f.do(func(tx *Tx) { tx.AlterTable(&altered); tx.AddReader("job", a.ID) })

	f.wantRefusal(sql.DependentObjectsStillExist, "read by job", func(tx *Tx) { tx.DropTable(a.ID) })
	late := f.Begin()
	f.check(late.Write(t.Context(), a.ID, toBatch(plus(1, "x"))))
	f.do(func(tx *Tx) { tx.DropTable(a.ID); tx.DropTable(last.ID); tx.RemoveReader("job") })
	f.wantError(f.finish(late, a), sql.UndefinedTable, "dropped")
	f.wantRefusal(sql.UndefinedTable, "dropped", func(tx *Tx) { tx.Append(last.ID, nil, table.Progress{}) })

	f = openFixture(t, f.disk.crash(), tiny())
	if again := f.create("a", catalog.Stored); again.ID <= last.ID {
		t.Errorf("id %d was used before", again.ID)
	}
	if tables := f.View().Tables(); len(tables) != 2 || tables[0].Name != "a" || tables[1].Name != "c" || tables[1].ID != b.ID {
		t.Errorf("got %+v", tables)
	}
}

func TestTableIsCreatedFilledAndReadInOneCommit(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	var desc *catalog.Table
	seq := f.do(func(tx *Tx) {
		desc = tx.CreateTable(describeTable("t", catalog.Stored, 0))
		tx.AddReader("job", desc.ID)
		f.check(tx.Write(t.Context(), desc.ID, toBatch(plus(1, "x"))))
	})
	f = openFixture(t, f.disk.crash(), tiny())
	f.wantError(f.write(desc, plus(1, "y")), sql.UniqueViolation, "(1)")
	r, _, err := f.Snapshot(t.Context(), desc.ID, bothColumns, seq)
	got, err := drain(r, err)
	f.wantEqual("snapshot", got, err, positioned([]delta{plus(1, "x")}, seq))
}

func TestPrimaryKey(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc := f.create("t", catalog.Stored, 0)
	f.check(f.write(desc, plus(1, "a"), plus(2, "b")))
	f.wantError(f.write(desc, plus(3, "c"), plus(1, "c")), sql.UniqueViolation,
		"duplicate key value violates unique constraint \"t_pkey\"\nKey (id)=(1) already exists.")
	f.wantError(f.write(desc, plus(7, ""), plus(8, ""), plus(8, ""), plus(7, "")), sql.UniqueViolation, "(8)")
	f.wantError(f.appendRows(desc, toBatch(plus(2, "c"))), sql.UniqueViolation, "(2)")
	f.wantError(f.appendRows(desc, toBatch(minus(2, "other"), plus(2, "c"))), sql.InternalError, "matches none")
	f.wantError(f.finish(f.Begin(), desc, minus(1, "a")), sql.InternalError, "exclusive")
	f.check(f.write(desc, minus(1, "a"), plus(2, "a"), minus(2, "b"), plus(3, "b")))
	f.wantRows(desc, plus(2, "a"), plus(3, "b"))
}

func TestKeysAreEqualAsInSQL(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc := describeTable("t", catalog.Stored, 0, 1)
	desc.Columns[0] = catalog.Column{Name: "Price", Type: types.Of(types.Numeric)}
	f.do(func(tx *Tx) { desc = tx.CreateTable(desc) })
	price := func(digits uint64, scale int64) *batch.Batch {
		b := batch.New(desc.Types())
		b.AppendValues(types.Value{Decimal: types.Decimal{Lo: digits, Scale: scale}}, types.Value{Text: "x"})
		return b
	}
	f.check(f.appendRows(desc, price(15, 1)))
	f.wantError(f.appendRows(desc, price(150, 2)), sql.UniqueViolation, `Key ("Price", v)=(1.50, x) already exists.`)
}

func TestUnmatchedRetractionIsAnError(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc := f.create("t", catalog.Sink, 0)
	f.wantError(f.appendRows(desc, toBatch(minus(1, "a"))), sql.InternalError, "matches none")
	for _, d := range []delta{plus(1, "a"), minus(1, "b"), plus(1, "b")} {
		f.check(f.appendRows(desc, toBatch(d)))
	}
	_, err := f.scan(desc)
	f.wantError(err, sql.InternalError, "matches none")
	f.wantError(f.compactor.compact(t.Context(), desc.ID), sql.InternalError, "matches none")
}

func TestScanOfNoColumnsCountsRows(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc := f.create("t", catalog.Sink)
	f.check(f.appendRows(desc, toBatch(delta{row: row{1, "a"}, weight: 5000}, minus(1, "a"))))
	r, err := f.View().Scan(t.Context(), table.Scan{Table: desc})
	f.check(err)
	rows := 0
	for b, err := r.Next(t.Context()); err == nil; b, err = r.Next(t.Context()) {
		rows += min(b.Len, batch.DefaultRows)
	}
	if rows != 4999 {
		t.Errorf("got %d rows", rows)
	}
}

func TestHistoryNeedsAReader(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc := f.create("t", catalog.Stored)
	before := f.Seq()
	f.check(f.write(desc, plus(1, "a")))
	_, _, err := f.Changes(t.Context(), desc.ID, bothColumns, before, f.Seq())
	f.wantError(err, sql.ObjectNotInPrerequisiteState, "no longer reaches back")
	_, _, err = f.Snapshot(t.Context(), desc.ID, bothColumns, f.Seq()+1)
	f.wantError(err, sql.InternalError, "cannot be read")
	f.wantRefusal(sql.ObjectNotInPrerequisiteState, "no longer reaches back", func(tx *Tx) { tx.AdvanceReader("job", desc.ID, before) })
}

func TestWatchersHearOfRowsAndWatermarks(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc := f.create("t", catalog.Sink)
	var changed []int
	stop := f.Watch(func(c Commit) {
		if changed = append(changed, len(c.Changed)); f.Seq() < c.Seq {
			t.Error("a commit was announced before it was visible")
		}
	})
	for _, watermark := range []int64{5, 5, 4, 6} {
		f.do(func(tx *Tx) { tx.Append(desc.ID, nil, table.Progress{Watermark: watermark}) })
	}
	f.check(f.appendRows(desc, toBatch(plus(1, "a"))))
	f.tidy(desc)
	stop()
	f.check(f.appendRows(desc, toBatch(plus(1, "a"))))
	if want := []int{1, 0, 0, 1, 1}; !slices.Equal(changed, want) {
		t.Errorf("got %v, want %v", changed, want)
	}
}

func TestFullDiskFailsOnlyThatCommit(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc := f.create("t", catalog.Stored, 0)
	f.disk.fault = diskFull
	f.wantError(f.write(desc, plus(1, "lost")), sql.DiskFull, "could not commit")
	f.disk.fault = noFault
	f.check(f.write(desc, plus(1, "kept")))
	f.wantRows(desc, plus(1, "kept"))
}

func TestUncertainCommitStopsCommitsAndDeletion(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc, rows := f.create("t", catalog.Stored), series(0, 3000, "x")
	f.disk.uncertain = true
	f.wantError(f.write(desc, rows...), sql.IOError, "unknown")
	f.disk.uncertain = false
	f.wantError(f.write(desc, plus(1, "")), sql.IOError, "stopped taking commits")
	f.check(f.collector.run(t.Context()))
	openFixture(t, f.disk.crash(), tiny()).wantRows(desc, rows...)
}

func TestDeposedLeaderChangesNothing(t *testing.T) {
	old := openFixture(t, newDisk(), tiny())
	desc, rows := old.create("t", catalog.Stored), series(0, 3000, "x")
	successor := openFixture(t, old.disk, tiny())
	successor.check(successor.write(desc, rows...))
	old.wantError(old.collector.run(t.Context()), sql.InternalError, "another leader")
	old.wantError(old.write(desc, plus(1, "")), sql.IOError, "another leader")
	successor.wantRows(desc, rows...)
}

func TestDamagedMetadataIsNamed(t *testing.T) {
	f := openFixture(t, newDisk(), tiny())
	desc := f.create("t", catalog.Stored)
	f.check(f.write(desc, plus(1, "a")))
	f.do(func(tx *Tx) {
		tx.AddReader("job", desc.ID)
		tx.PutRecord(Record{Key: "large", Value: make([]byte, 8000)})
	})
	for _, place := range []func(*disk) map[string][]byte{
		func(d *disk) map[string][]byte { return d.keys }, func(d *disk) map[string][]byte { return d.objects },
	} {
		for name, data := range place(f.disk) {
			d := f.disk.crash()
			place(d)[name] = data[:len(data)-1]
			_, err := Open(t.Context(), diskMeta{d}, diskObjects{d}, tiny())
			f.wantError(err, sql.DataCorrupted, name)
		}
	}
}

func TestDataFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	open := func() (*Store, error) { return OpenFolder(t.Context(), dir, Options{CacheBytes: 1}) }
	s, err := open()
	f := adopt(t, s, err)
	desc, rows := f.create("t", catalog.Stored, 0), series(0, 3000, "x")
	f.check(f.write(desc, rows[1:]...))
	f.check(f.write(desc, rows[0]))
	_, err = open()
	f.wantError(err, sql.ObjectInUse, "in use")
	f.check(f.Close())
	f.wantError(f.write(desc, plus(-1, "")), sql.AdminShutdown, "shutting down")

	s, err = open()
	f = adopt(t, s, err)
	f.wantRows(desc, append(rows[1:], rows[0])...)
	files, err := filepath.Glob(filepath.Join(dir, "objects", "*"))
	f.check(err)
	name := strings.ReplaceAll(strings.TrimSuffix(filepath.Base(files[0]), ".obj"), ",", "/")
	data, err := os.ReadFile(files[0])
	f.check(err)
	data[len(data)/2]++
	for _, damaged := range [][]byte{data, data[:len(data)/2], nil} {
		f.check(os.WriteFile(files[0], damaged, 0o600))
		got, err := f.scan(desc)
		f.wantError(err, sql.DataCorrupted, name)
		f.wantEqual("rows of a damaged segment", got, nil, nil)
	}

	f.check(f.Close())
	f.check(os.Truncate(filepath.Join(dir, "meta.db"), 0))
	_, err = open()
	f.wantError(err, sql.DataCorrupted, "metadata is missing")
}
