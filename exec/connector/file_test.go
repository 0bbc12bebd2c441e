package connector

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/bucket"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/file"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

func TestPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, name := range []string{"d/a.csv", "d/b/c.csv", "d/e[1].csv", "d/.hidden.csv", "d/_tmp/c.csv", "d/_SUCCESS"} {
		writeFile(t, name, fmt.Sprintf("n\n%d\n", i))
	}
	writeFile(t, "d/empty.csv", "")
	writeFile(t, "d/header only.csv", "n")
	succeed(t, os.Mkdir("none", 0o755))
	for path, want := range map[string]string{
		"d": "0 1 2", "d/a.csv": "0", "d/*.csv": "0 2", "d/*": "0 1 2", "d/*/c.csv": "1", "d/_*/c.csv": "4", "d/e[1].csv": "2", "none": "",
	} {
		wantLines(t, readTable(t, newTable(t, "n int", "connector=file", "path="+path)).rows, strings.Fields(want)...)
	}
	for path, want := range map[string]string{
		"missing.csv": `58P01 file or folder "missing.csv" does not exist`, "d/*.json": "58P01 no file matches", "d/**/c.csv": "0A000", "d/[": "22023",
	} {
		wantError(t, Check(newTable(t, "n int", "connector=file", "path="+path), nil), want)
	}
	source := prepare(t, newTable(t, "n int", "connector=file", "path=d/a.csv"), 1)
	t.Chdir("none")
	if wantLines(t, readAll(t, source, 1, false).rows, "0"); source.Splits[0].Name != "d/a.csv" || !source.Bounded {
		t.Errorf("got %+v", source)
	}
}

func TestHeaderLacksNotNullColumn(t *testing.T) {
	table := fileTable(t, "f.csv", "a\n1\n", "a int, b int!")
	wantLines(t, readTable(t, table, 0).rows, "1")
	wantError(t, Prepare(&jobgraph.Source{Table: table, Columns: []int{1}}, 1), `lacks column "b"`)
}

func TestFileChangedAfterPrepare(t *testing.T) {
	table := fileTable(t, "f.csv", "n\n1\n2\n", "n int")
	path, source := table.Options["path"], prepare(t, table, 1)
	request := Request{Source: source, Split: source.Splits[0]}
	writeFile(t, path, "n\n1\n2\n3\n")
	wantLines(t, readAll(t, source, 1, true).rows, "1", "2")

	reader := must(Open(request))(t)
	writeFile(t, path, "n\n1\n")
	_, _, err := reader.Read()
	wantError(t, err, path, "has shrunk")
	succeed(t, reader.Close())
	_, err = Open(request)
	wantError(t, err, path, "has shrunk")

	writeFile(t, path, "n\n7\n8\n9\n")
	_, err = Open(request)
	wantError(t, err, path, "has been replaced")

	succeed(t, os.Remove(path))
	_, err = Open(request)
	wantError(t, err, path, "has vanished")

	request.Position = []byte{9}
	_, err = Open(request)
	wantError(t, err, "XX001")
}

// cutFinely cuts a source as Prepare would cut far larger files.
func cutFinely(t *testing.T, source *jobgraph.Source, shares int) *jobgraph.Source {
	whole := &file.Range{Name: source.Splits[0].Name}
	succeed(t, json.Unmarshal(source.Splits[0].Spec, whole))
	cut := *source
	cut.Splits = nil
	for _, r := range must(file.Cut(t.Context(), must(place.Open(whole.Path, bucket.Settings{}))(t), []*file.Range{whole}, shares, 1))(t) {
		cut.Splits = append(cut.Splits, must(driver.NewSplit(r.Name, r.Size(), r))(t))
	}
	return &cut
}

func messyFile(random *rand.Rand, header string, records int, layouts ...string) string {
	text := header
	for i := range records {
		text += strings.ReplaceAll(layouts[random.IntN(len(layouts))], "#", fmt.Sprint(i)) + []string{"\n", "\n", "\r\n", "\n\n"}[random.IntN(4)]
	}
	return text[:len(text)-random.IntN(2)]
}

func TestEveryCutAndResumePointGivesTheSame(t *testing.T) {
	jsonLayouts := []string{`{"n":#,"s":"é#"}`, `{"s":"\n", "n":"#"}`, `{"n":#}`, `{"n":"x#"}`, `{"n":#,"s":"`}
	oneLineLayouts := []string{"#,é", `#,"a,""b"`, "x#,a", "#", `#,"a"b`}
	manyLineLayouts := append(oneLineLayouts, "#,\"a\n1,b\n\"", `#,"open`)
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		for name, content := range map[string]string{
			"cut.json":    messyFile(random, `{"n":0}`+"\n", 40, jsonLayouts...),
			"cut.csv":     messyFile(random, "Title\nn,s\n", 40, oneLineLayouts...),
			"quoted.csv":  messyFile(random, "n,s\n", 40, manyLineLayouts...),
			"utf-16.csv":  encoded(t, utf16LE, messyFile(random, "n,s\n", 40, manyLineLayouts...)),
			"gzip.csv.gz": gzipped(t, messyFile(random, "n,s\n", 40, manyLineLayouts...)),
			"zstd.csv":    zstdPacked(t, encoded(t, utf16LE, messyFile(random, "n,s\n", 40, manyLineLayouts...))),
			"bare cr.csv": "n,s\r" + replaced(messyFile(random, "0,a\r", 40, manyLineLayouts...), "\r\n", "\r"),
		} {
			t.Run(fmt.Sprint("seed ", seed, " ", name), func(t *testing.T) {
				source := prepare(t, fileTable(t, name, content, "n int, s text"), 1)
				want := readAll(t, source, batch.DefaultRows, false)
				if len(want.rows) == 0 || len(want.bad) == 0 {
					t.Fatalf("the sample gives %+v", want)
				}
				for _, shares := range []int{1, 2, 7, 150} {
					cut := cutFinely(t, source, shares)
					if strings.HasPrefix(name, "cut") && len(cut.Splits) < min(shares, 7) {
						t.Errorf("%d shares gave %d splits", shares, len(cut.Splits))
					}
					for _, batchRows := range []int{1, 3} {
						if got := readAll(t, cut, batchRows, batchRows == 1); !reflect.DeepEqual(got, want) {
							t.Errorf("%d shares, batches of %d:\ngot  %+v\nwant %+v", shares, batchRows, got, want)
						}
					}
				}
			})
		}
	}
}

func TestRecordsAcrossBuffers(t *testing.T) {
	var text strings.Builder
	var want []string
	text.WriteString("n,s\n")
	for i := range 30_000 {
		value := strings.Repeat("😀\n", i%4)
		if i == 20_000 {
			value = strings.Repeat("😀", 100_000)
		}
		fmt.Fprintf(&text, "%d,\"%s\"\n", i, value)
		want = append(want, fmt.Sprint(i, "|", value))
	}
	lines := strings.Count(text.String(), "\n")
	text.WriteString("x,\n")
	for _, content := range []string{text.String(), encoded(t, utf16LE, text.String()), gzipped(t, encoded(t, utf16LE, text.String())), zstdPacked(t, text.String())} {
		source := prepare(t, fileTable(t, "f.csv", content, "n int, s text"), 1)
		for _, reopen := range []bool{false, true} {
			got := readAll(t, source, batch.DefaultRows, reopen)
			if wantLines(t, got.rows, want...); len(got.bad) != 1 {
				t.Fatalf("got %d bad records", len(got.bad))
			}
			wantError(t, got.bad[0].Err, fmt.Sprintf("Line %d of", lines+1))
		}
	}
}

func TestRecordSizeLimit(t *testing.T) {
	line := func(n, size int) string {
		start := fmt.Sprintf(`{"n":%d,"s":"`, n)
		return start + strings.Repeat("x", size-len(start)-len("\"}\n")) + "\"}\n"
	}
	got := readTable(t, fileTable(t, "f.json", line(1, format.MaxRecordBytes)+line(2, format.MaxRecordBytes+1)+line(3, 20), "n int"))
	if wantLines(t, got.rows, "1", "3"); len(got.bad) != 1 || got.bad[0].Position != format.MaxRecordBytes {
		t.Fatalf("got %d bad records", len(got.bad))
	}
	wantError(t, got.bad[0].Err, "54000", "16 MiB", "Line 2 of")
}

func TestBigFilesAreCutIntoEvenShares(t *testing.T) {
	folder := t.TempDir()
	mebibyte := strings.Repeat(`{"n":1,"s":"`+strings.Repeat("x", 1024-15)+"\"}\n", 1024)
	for name, size := range map[string]int{"a.json": 1, "b.json": 7, "c.json": 1} {
		writeFile(t, filepath.Join(folder, name), strings.Repeat(mebibyte, size))
	}
	table := newTable(t, "n int", "connector=file", "path="+folder)
	for _, c := range []struct {
		parallelism int
		eventTime   bool
		want        string
	}{{1, false, "1.0 7.0 1.0"}, {2, false, "1.0 3.5 3.5 1.0"}, {3, false, "1.0 2.0 3.0 2.0 1.0"}, {3, true, "1.0 7.0 1.0"}} {
		source := &jobgraph.Source{Table: table, EventTime: c.eventTime}
		succeed(t, Prepare(source, c.parallelism))
		var sizes []string
		for _, split := range source.Splits {
			sizes = append(sizes, fmt.Sprintf("%.1f", float64(split.Size)/(1<<20)))
		}
		wantLines(t, sizes, strings.Fields(c.want)...)
	}
	if small := prepare(t, fileTable(t, "f.json", mebibyte, "n int"), 8); len(small.Splits) != 1 {
		t.Errorf("a small file has %d splits", len(small.Splits))
	}
}
