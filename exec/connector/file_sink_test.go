package connector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/exec/internal/format/formattest"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A site makes the options for a new folder, which does not exist yet.
type site func(t *testing.T) []string

func localSite(t *testing.T) []string {
	return []string{"connector=file", "path=" + filepath.Join(t.TempDir(), "out", "bids") + "/"}
}

func fakeS3Site(t *testing.T) []string {
	backend := s3mem.New()
	succeed(t, backend.CreateBucket("bucket"))
	server := httptest.NewServer(gofakes3.New(backend).Server())
	t.Cleanup(server.Close)
	return []string{"connector=file", "path=s3://bucket/out/", "endpoint=" + server.URL, "region=us-east-1", "access_key=key", "secret_key=hush"}
}

type batches []*batch.Batch

func (b *batches) Close() error { return nil }

func (b *batches) Next(context.Context) (*batch.Batch, error) {
	if len(*b) == 0 {
		return nil, io.EOF
	}
	next := (*b)[0]
	*b = (*b)[1:]
	return next, nil
}

// rowsOf takes rows as showRows writes them.
func rowsOf(t *testing.T, target *catalog.Table, lines ...string) *batches {
	b := batch.New(target.Types())
	for _, line := range lines {
		for i, text := range strings.Split(line, "|") {
			if text == "NULL" {
				b.Cols[i].AppendNull()
			} else {
				b.Cols[i].AppendValue(must(types.Parse(b.Cols[i].Type, text))(t))
			}
		}
		b.Len++
	}
	return &batches{b}
}

func admitted(t *testing.T, target *catalog.Table) *fileConnector {
	t.Helper()
	succeed(t, Check(target, nil))
	sink := must(configureSink(target))(t)
	succeed(t, sink.Admit(t.Context()))
	return sink.(*fileConnector)
}

func readSorted(t *testing.T, source *catalog.Table) []string {
	t.Helper()
	got := readAll(t, prepare(t, source, 1), 4, true)
	for _, bad := range got.bad {
		t.Errorf("rejected %q: %s", bad.Raw, describe(bad.Err))
	}
	return slices.Sorted(slices.Values(got.rows))
}

func TestFileSinkOnDisk(t *testing.T)   { testFileSink(t, localSite) }
func TestFileSinkInFakeS3(t *testing.T) { testFileSink(t, fakeS3Site) }

func testFileSink(t *testing.T, newSite site) {
	for _, options := range []string{
		"format=json", "format=json compression=zstd", "format=csv", "format=csv compression=gzip header=false delimiter=; decimal_separator=,",
		"format=parquet", "format=parquet compression=zstd",
	} {
		t.Run("reads back "+options, func(t *testing.T) {
			awkward, rows := formattest.Awkward(t)
			for _, partitionedBy := range [][]int{nil, {0, 7, 12, 16, 18, 20}} {
				target := newTable(t, "", append(newSite(t), strings.Fields(options)...)...)
				target.Columns, target.PartitionedBy = awkward.Columns, partitionedBy
				sink := admitted(t, target)
				wantLines(t, readSorted(t, target))
				succeed(t, must(sink.OpenWriter(t.Context(), "q"))(t).Write(t.Context(), &batches{rows}, 1))
				wantLines(t, readSorted(t, target), slices.Sorted(slices.Values(showRows(rows)))...)
			}
		})
	}
	t.Run("crashes", func(t *testing.T) { testCrashAtEveryStep(t, newSite) })
	t.Run("fences", func(t *testing.T) { testFencing(t, newSite) })
	t.Run("is followed", func(t *testing.T) {
		target := newTable(t, "n int, s text", append(newSite(t), "format=parquet", "follow=true")...)
		target.PartitionedBy = []int{1}
		writer := must(admitted(t, target).OpenWriter(t.Context(), "q"))(t)
		f := follow(t, target)
		f.gets()
		succeed(t, writer.Write(t.Context(), rowsOf(t, target, "1|a", "2|a", "3|a"), 1))
		f.gets("1|a", "2|a", "3|a")
		succeed(t, writer.Write(t.Context(), rowsOf(t, target, "4|b", "1|a"), 2))
		f.gets("1|a", "4|b")
	})
}

// A meddler calls before ahead of each step that changes a place. An error from it takes the step's place.
type meddler struct {
	place.Place
	mu     *sync.Mutex
	before func() error
}

func meddle(sink *fileConnector, before func() error) driver.Sink {
	config := sink.Config
	config.Reach = func() (place.Place, error) {
		files, err := sink.Reach()
		return meddler{files, new(sync.Mutex), before}, err
	}
	return &config
}

func (m meddler) step(do func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.before(); err != nil {
		return err
	}
	return do()
}

func (m meddler) Create(ctx context.Context, name string, pieces ...[]byte) error {
	return m.step(func() error { return m.Place.Create(ctx, name, pieces...) })
}

func (m meddler) Move(ctx context.Context, from, to string) error {
	return m.step(func() error { return m.Place.Move(ctx, from, to) })
}

func (m meddler) Remove(ctx context.Context, name string) error {
	return m.step(func() error { return m.Place.Remove(ctx, name) })
}

var checkpoints = [][]string{{"1|a", "2|b"}, {"3|a"}, {}, {"4|b"}}

// deliver writes the checkpoints up to the given one, each by itself or all that are left at once.
func deliver(t *testing.T, sink driver.Sink, target *catalog.Table, upTo int, together bool) error {
	writer, err := sink.OpenWriter(t.Context(), "q")
	if err != nil {
		return err
	}
	for done, next := int(writer.Delivered()), upTo; done < upTo && err == nil; done = next {
		if !together {
			next = done + 1
		}
		err = writer.Write(t.Context(), rowsOf(t, target, slices.Concat(checkpoints[done:next]...)...), table.Seq(next))
	}
	return errors.Join(err, writer.Close())
}

func partitionedTable(t *testing.T, newSite site) (*catalog.Table, *fileConnector) {
	target := newTable(t, "n int, s text", append(newSite(t), "format=csv")...)
	target.PartitionedBy = []int{1}
	return target, admitted(t, target)
}

func testCrashAtEveryStep(t *testing.T, newSite site) {
	errCrash := errors.New("crash")
	for steps, crashed := 0, true; crashed; steps++ {
		target, sink := partitionedTable(t, newSite)
		left := steps
		err := deliver(t, meddle(sink, func() error {
			if left--; left < 0 {
				return errCrash
			}
			return nil
		}), target, 2, false)
		if crashed = errors.Is(err, errCrash); !crashed {
			succeed(t, err)
		}
		seen := readSorted(t, target)
		committed := slices.Concat(checkpoints[:must(sink.OpenWriter(t.Context(), "q"))(t).Delivered()]...)
		if wantLines(t, readSorted(t, target), committed...); len(seen) > len(committed) {
			t.Errorf("after %d steps %q could be seen, but only %q was committed", steps, seen, committed)
		}
		succeed(t, deliver(t, sink, target, 4, true))
		files := must(sink.Reach())(t)
		if names := must(files.Names(t.Context(), "_millrace/q"))(t); len(names) != 1 {
			t.Errorf("after %d steps the log holds %q", steps, names)
		}
		succeed(t, sink.Forget(t.Context(), "q"))
		wantLines(t, must(files.Names(t.Context(), "_millrace"))(t), "README")
		wantLines(t, readSorted(t, target), slices.Concat(checkpoints...)...)
	}
}

// The old writer stalls at each step in turn, while a new one takes over and goes further.
func testFencing(t *testing.T, newSite site) {
	for steps, stalled := 0, true; stalled; steps++ {
		target, sink := partitionedTable(t, newSite)
		left := steps
		err := deliver(t, meddle(sink, func() error {
			if left--; left == -1 {
				return deliver(t, sink, target, 3, steps%2 == 0)
			}
			return nil
		}), target, 2, false)
		if stalled = left < 0; err != nil && !driver.Passing(err) {
			t.Fatal(describe(err))
		}
		succeed(t, deliver(t, sink, target, 4, false))
		wantLines(t, readSorted(t, target), slices.Concat(checkpoints...)...)
	}
}

func TestPartitionFolders(t *testing.T) {
	target := newTable(t, "n int, _a/b text", append(localSite(t), "format=json")...)
	target.PartitionedBy = []int{1}
	folders := map[string]string{
		"../../x": "..%2F..%2Fx", "": "", "NULL": "__HIVE_DEFAULT_PARTITION__", "__HIVE_DEFAULT_PARTITION__": "%5F_HIVE_DEFAULT_PARTITION__",
		"10:30 a=é%41*": "10%3A30%20a%3Dé%2541%2A", "x.tmp": "x%2Etmp", "..": ".%2E",
	}
	writer := must(admitted(t, target).OpenWriter(t.Context(), "q"))(t)
	var rows []string
	for i, value := range slices.Sorted(maps.Keys(folders)) {
		rows = append(rows, fmt.Sprint(i, "|", value))
	}
	succeed(t, writer.Write(t.Context(), rowsOf(t, target, rows...), 1))
	for value, folder := range folders {
		if _, err := os.Stat(filepath.Join(target.Options["path"], "%5Fa%2Fb="+folder)); err != nil {
			t.Errorf("%q: %v", value, err)
		}
	}
	target.PartitionedBy = nil
	wantLines(t, readSorted(t, target), rows...)
	target.PartitionedBy = []int{1}
	wantError(t, writer.Write(t.Context(), rowsOf(t, target, "1|"+strings.Repeat("x", 300)), 2), "too long to name a folder")

	t.Chdir(t.TempDir())
	writeFile(t, "n=7/s=x/a.csv", "n,s,m\n1,a,2\n")
	writeFile(t, "bad/n=x/a.csv", "s\na\n")
	wantLines(t, readSorted(t, newTable(t, "n int, s text", "connector=file", "path=n=7")), "1|x")
	wantLines(t, readSorted(t, newTable(t, "n int, s text, m int", "connector=file", "path=n=*")), "7|x|2")
	wantError(t, Check(newTable(t, "n int, s text", "connector=file", "path=n=*"), nil), "give every declared column")
	wantError(t, Check(newTable(t, "n int, s text", "connector=file", "path=bad"), nil), "folders of file", `integer: "x"`)
}

func TestFileSinksThatAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "taken", "")
	for options, want := range map[string]string{
		"path=out": `needs the option "format"`, "path=out/*.csv format=csv": "must name a folder", "path=out.csv": "must name a folder",
		"path=taken format=csv": "a file stands where a folder is needed", "path=out format=csv encoding=latin1": "0A000",
	} {
		wantError(t, Admit(t.Context(), newTable(t, "n int", append(strings.Fields(options), "connector=file")...)), want)
	}
}

func TestOnlyATableForWritingMayLackItsFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	table := func(options ...string) *catalog.Table {
		return newTable(t, "n int, s text", append(options, "connector=file", "format=csv")...)
	}
	wantError(t, Check(table("path=out"), nil), "58P01", "end the path with a slash")
	partitioned, bare := table("path=out"), table("path=out")
	partitioned.PartitionedBy, bare.Columns = []int{1}, nil
	for _, written := range []*catalog.Table{table("path=out/"), table("path=out", "compression=gzip"), partitioned, bare} {
		succeed(t, Check(written, nil))
	}
}

func TestPathsInS3(t *testing.T) {
	options := fakeS3Site(t)
	files := must(must(configureSink(newTable(t, "n int", options...)))(t).(*fileConnector).Reach())(t)
	long := "n\n" + strings.Repeat("6\n", 200_000)
	for name, content := range map[string]string{
		"d/a.csv": "n\n0", "d/b/c.csv.gz": gzipped(t, "n\n1"), "d/_tmp/c.csv": "n\n2", "dd/a.csv": "n\n3", "d/e.csv.tmp": "n\n4", "long.csv": long,
	} {
		succeed(t, files.Create(t.Context(), name, []byte(content)))
	}
	at := func(path string, more ...string) *catalog.Table {
		return newTable(t, "n int", slices.Concat(options, more, []string{"path=s3://" + path})...)
	}
	for path, want := range map[string]string{"d": "0 1", "d/": "0 1", "d/a.csv": "0", "d*/a.csv": "0 3", "d/*/*": "1", "d/_*": "2", "long.csv": long[1:]} {
		wantLines(t, readTable(t, at("bucket/out/"+path)).rows, strings.Fields(want)...)
	}
	wantError(t, Check(at("bucket/out/d/a"), nil), "58P01", "s3://bucket/out/d/a")
	wantError(t, Check(at("other/out", "format=csv"), nil), "no such bucket")

	bounded, f := prepare(t, at("bucket/out/d/a.csv"), 1), follow(t, at("bucket/out/d", "follow=true"))
	f.gets("0", "1")
	replace := func(content string) {
		succeed(t, errors.Join(files.Remove(t.Context(), "d/a.csv"), files.Create(t.Context(), "d/a.csv", []byte(content))))
	}
	replace("n\n0\n5")
	f.gets("5")
	_, err := Open(Request{Source: bounded, Split: bounded.Splits[0]})
	wantError(t, err, "has been replaced")
	replace("n\n1\n5\n")
	wantError(t, f.catchUp(), "on_replace")
}

// failing is a reader that fails where it would end.
type failing struct{ *batches }

var errUnreadable = errors.New("unreadable")

func (f failing) Next(ctx context.Context) (*batch.Batch, error) {
	if len(*f.batches) == 0 {
		return nil, errUnreadable
	}
	return f.batches.Next(ctx)
}

func TestALongWriteIsWholeOrNothing(t *testing.T) {
	for _, options := range [][]string{{"format=csv"}, {"format=json", "compression=zstd"}} {
		target := newTable(t, "n int, s text, part int", append(localSite(t), options...)...)
		target.PartitionedBy = []int{2}
		var lines []string
		var all batches
		for n := range 600 {
			lines = append(lines, fmt.Sprintf("%d|%s|%d", n, strings.Repeat("x", 10*n+1), n/7%2))
			all = append(all, *rowsOf(t, target, lines[n])...)
		}
		writer := must(admitted(t, target).OpenWriter(t.Context(), "q"))(t)
		if err := writer.Write(t.Context(), failing{new(all)}, 1); !errors.Is(err, errUnreadable) {
			t.Fatalf("a failed read gave %v", err)
		}
		retracted := *rowsOf(t, target, lines[0])
		retracted[0].Weights = []int64{-1}
		if err := writer.Write(t.Context(), new(append(retracted, all...)), 1); err == nil || !strings.Contains(err.Error(), "only inserts") {
			t.Fatalf("a retraction gave %v", err)
		}
		wantLines(t, readSorted(t, target))
		succeed(t, writer.Write(t.Context(), &all, 1))
		wantLines(t, readSorted(t, target), slices.Sorted(slices.Values(lines))...)
	}
}
