package connector

import (
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

func gzipped(t testing.TB, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))(t)
	succeed(t, w.Close())
	return packed.String()
}

var zstdPacker, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))

func zstdPacked(_ testing.TB, text string) string {
	return string(zstdPacker.EncodeAll([]byte(text), nil))
}

func appendFile(t *testing.T, path, text string) {
	f := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644))(t)
	must(f.WriteString(text))(t)
	succeed(t, f.Close())
}

func age(t *testing.T, path string, by time.Duration) {
	succeed(t, os.Chtimes(path, time.Time{}, time.Now().Add(-by)))
}

// A follower does for a followed table what a subtask does. It restarts from its positions for each catchUp, unless it stays.
type follower struct {
	result
	t         *testing.T
	source    *jobgraph.Source
	splits    map[string]jobgraph.Split
	positions map[string][]byte
	// behind holds the splits that had not reached the survey's end when they fell silent.
	behind []string

	stays   bool
	session driver.Follower
	readers map[string]driver.Reader
}

func follow(t *testing.T, table *catalog.Table) *follower {
	f := &follower{
		t: t, source: prepare(t, table, 1),
		splits: map[string]jobgraph.Split{}, positions: map[string][]byte{}, readers: map[string]driver.Reader{},
	}
	for _, split := range f.source.Splits {
		f.splits[split.Name] = split
	}
	t.Cleanup(f.stop)
	return f
}

func (f *follower) stop() {
	for _, reader := range f.readers {
		succeed(f.t, reader.Close())
	}
	if clear(f.readers); f.session != nil {
		succeed(f.t, f.session.Close())
	}
	f.session = nil
}

func (f *follower) catchUp() error {
	if !f.stays {
		defer f.stop()
	}
	if f.session == nil {
		f.session = must(Start(f.t.Context(), driver.Reading{Source: f.source, BatchRows: 2}))(f.t).(driver.Follower)
	}
	extents, err := f.session.Survey(f.t.Context())
	ends := map[string]int64{}
	for _, extent := range extents {
		if ends[extent.Name] = extent.End; f.splits[extent.Name].Name == "" {
			f.splits[extent.Name] = extent.Split
		}
	}
	f.behind = nil
	for _, name := range slices.Sorted(maps.Keys(f.splits)) {
		if err == nil {
			err = f.drain(name, ends[name])
		}
	}
	return err
}

func (f *follower) drain(name string, end int64) error {
	for {
		if f.readers[name] == nil {
			f.readers[name] = must(f.session.Open(f.splits[name], f.positions[name], func() {}))(f.t)
		}
		reader := f.readers[name]
		rows, bad, err := reader.Read()
		if errors.Is(err, driver.ErrGone) {
			delete(f.splits, name)
			delete(f.positions, name)
			delete(f.readers, name)
			return reader.Close()
		} else if err != nil {
			return err
		}
		if f.positions[name] = reader.Position(); rows == nil {
			if reader.(driver.Tail).Reached() < end {
				f.behind = append(f.behind, name)
			}
			return nil
		}
		if f.rows, f.bad = append(f.rows, showRows(rows)...), append(f.bad, bad...); !f.stays {
			succeed(f.t, reader.Close())
			delete(f.readers, name)
		}
	}
}

// gets checks that exactly these rows have come since the last call, and that a FLUSH would now return.
func (f *follower) gets(want ...string) {
	f.t.Helper()
	succeed(f.t, f.catchUp())
	if wantLines(f.t, f.rows, want...); len(f.bad) > 0 || len(f.behind) > 0 {
		f.t.Errorf("bad records: %v; behind: %v", f.bad, f.behind)
	}
	f.rows = nil
}

// bothWays runs a test in an empty folder with a follower that stays, and with one that restarts all the time.
func bothWays(t *testing.T, name string, test func(t *testing.T, start func(options ...string) *follower)) {
	for way, stays := range map[string]bool{"staying": true, "restarting": false} {
		t.Run(name+"/"+way, func(t *testing.T) {
			t.Chdir(t.TempDir())
			test(t, func(options ...string) *follower {
				f := follow(t, newTable(t, "n int, s text", append(options, "connector=file", "follow=true")...))
				f.stays = stays
				return f
			})
		})
	}
}

func TestFollowingGrowth(t *testing.T) {
	bothWays(t, "new files and lines", func(t *testing.T, start func(...string) *follower) {
		writeFile(t, "d/a.csv", "n,s\n1,a\n2,")
		f := start("path=d")
		f.gets("1|a")
		appendFile(t, "d/a.csv", "b\n3,\"c\n4,d\n")
		writeFile(t, "d/e/b.csv.tmp", "s;n\nx;9\n")
		f.gets("2|b")
		succeed(t, os.Rename("d/e/b.csv.tmp", "d/e/b.csv"))
		appendFile(t, "d/a.csv", "\"\n")
		f.gets("3|c\n4,d\n", "9|x")
		f.gets()
		wantLines(t, readAll(t, prepare(t, f.source.Table, 1), 2, false).rows, "1|a", "2|b", "3|c\n4,d\n", "9|x")
	})
	for name, pack := range map[string]func(testing.TB, string) string{"gzip": gzipped, "zstd": zstdPacked} {
		bothWays(t, name+" byte by byte", func(t *testing.T, start func(...string) *follower) {
			f := start("path=*.json")
			for _, c := range []byte(pack(t, `{"n":1}`+"\n"+`{"n":2}`+"\n") + pack(t, `{"n":3}`+"\n"+`{"n":45}`)) {
				appendFile(t, "a.json", string([]byte{c}))
				succeed(t, f.catchUp())
			}
			f.gets("1|NULL", "2|NULL", "3|NULL", "45|NULL")
		})
	}
	bothWays(t, "a last line that goes on", func(t *testing.T, start func(...string) *follower) {
		f := start("path="+writeFile(t, "a.csv", "s,n\na,1"), "last_line_after=1 hour")
		f.gets()
		age(t, "a.csv", 2*time.Hour)
		f.gets("1|a")
		appendFile(t, "a.csv", "\r\nb,2")
		age(t, "a.csv", 2*time.Hour)
		f.gets("2|b")
		appendFile(t, "a.csv", "3\nc,4\n")
		succeed(t, f.catchUp())
		if wantLines(t, f.rows, "4|c"); len(f.bad) != 1 || f.bad[0].Raw != "3" {
			t.Fatalf("got %+v", f.bad)
		}
		wantError(t, f.bad[0].Err, "last_line_after", "Line 3 of")
	})
	bothWays(t, "a file of other columns", func(t *testing.T, start func(...string) *follower) {
		f := start("path=.")
		writeFile(t, "a.csv", "x,y\n1,2\n")
		age(t, "a.csv", time.Hour)
		wantError(t, f.catchUp(), "42703", "a.csv")
	})
	bothWays(t, "a line past the limit", func(t *testing.T, start func(...string) *follower) {
		f := start("path=" + writeFile(t, "a.csv", "n,s\n1,a\n2,"+strings.Repeat("x", 17<<20)))
		f.gets("1|a")
		appendFile(t, "a.csv", "x\n3,c\n")
		succeed(t, f.catchUp())
		if wantLines(t, f.rows, "3|c"); len(f.bad) != 1 || f.bad[0].Position != 8 {
			t.Fatalf("got %d bad records", len(f.bad))
		}
	})
}

func TestFollowingRotation(t *testing.T) {
	const header = "n,s\n"
	rename := func(t *testing.T, from, to string) { succeed(t, os.Rename(from, to)) }
	bothWays(t, "rename", func(t *testing.T, start func(...string) *follower) {
		f := start("path=" + writeFile(t, "a.csv", header+"1,a\n"))
		f.gets("1|a")
		appendFile(t, "a.csv", "2,b\n")
		rename(t, "a.csv", "old.csv")
		f.gets("2|b")
		writeFile(t, "a.csv", "")
		appendFile(t, "old.csv", "3,c\n4,d")
		f.gets("3|c")
		appendFile(t, "a.csv", "s,n\ne,5\n")
		f.gets("4|d", "5|e")
	})
	bothWays(t, "copy and truncate, before the first read", func(t *testing.T, start func(...string) *follower) {
		writeFile(t, "a.csv", header+"1,a\n")
		f := start("path=*.csv")
		writeFile(t, "a.csv.1", header+"1,a\n2,b\n")
		writeFile(t, "a.csv", header+"3,c\n4,d\n5,e\n")
		f.gets("1|a", "2|b", "3|c", "4|d", "5|e")
	})
	bothWays(t, "thrice, with compression", func(t *testing.T, start func(...string) *follower) {
		f := start("path=" + writeFile(t, "a.csv", header+"1,a\n"))
		f.gets("1|a")
		age(t, writeFile(t, "a.csv.4.gz", gzipped(t, header+"0,older\n")), 4*time.Hour)
		age(t, writeFile(t, "a.csv.3.gz", gzipped(t, header+"1,a\n2,b\n")), 3*time.Hour)
		age(t, writeFile(t, "a.csv.2.gz", gzipped(t, header+"3,c\n")), 2*time.Hour)
		age(t, writeFile(t, "a.csv.1", header+"4,d\n"), time.Hour)
		writeFile(t, "a.csv", header+"5,e\n")
		f.gets("2|b", "3|c", "4|d", "5|e")
	})
	bothWays(t, "replaced by a longer copy", func(t *testing.T, start func(...string) *follower) {
		f := start("path=" + writeFile(t, "a.csv", header+"1,a\n"))
		f.gets("1|a")
		rename(t, writeFile(t, ".new", header+"1,a\n2,b\n"), "a.csv")
		f.gets("2|b")
	})
	bothWays(t, "renamed to a name that is followed too", func(t *testing.T, start func(...string) *follower) {
		writeFile(t, "a.csv", header+"1,a\n")
		f := start("path=.")
		f.gets("1|a")
		rename(t, "a.csv", "b.csv")
		wantError(t, f.catchUp(), "would be read twice", "b.csv")
	})
	for name, content := range map[string]string{"truncated": "", "shorter": header, "as long": header + "7,g\n", "longer": header + "7,g\n8,h\n"} {
		bothWays(t, name, func(t *testing.T, start func(...string) *follower) {
			writeFile(t, "a.csv", header+"1,a\n")
			strict, lenient := start("path=a.csv"), start("path=a.csv", "on_replace=reread")
			strict.gets("1|a")
			lenient.gets("1|a")
			writeFile(t, "a.csv", content)
			wantError(t, strict.catchUp(), "truncated or replaced", "on_replace")
			succeed(t, lenient.catchUp())
			writeFile(t, "a.csv", header+"7,g\n8,h\n")
			lenient.gets("7|g", "8|h")
		})
	}
	bothWays(t, "deleted", func(t *testing.T, start func(...string) *follower) {
		writeFile(t, "a.csv", header+"1,a\n")
		early, late := start("path=."), start("path=.")
		early.stays = true
		early.gets("1|a")
		appendFile(t, "a.csv", "2,b\n")
		succeed(t, os.Remove("a.csv"))
		early.gets("2|b")
		wantError(t, late.catchUp(), "has vanished")
		writeFile(t, "a.csv", header+"1,a\n2,b\n")
		early.gets()
		succeed(t, os.Remove("a.csv"))
		early.gets()
		writeFile(t, "a.csv", header+"3,c\n")
		early.gets("3|c")
	})
}

func TestFollowedFolderMustExist(t *testing.T) {
	pattern := filepath.Join(t.TempDir(), "missing", "*.csv")
	wantError(t, Check(newTable(t, "n int", "connector=file", "follow=true", "path="+pattern), nil), "58P01", "missing")
}
