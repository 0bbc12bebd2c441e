//go:build integration && linux

package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

var (
	slotMB  = flag.Int("slot-mb", 16, "the memory of a slot in the test of spilling, whose queries each hold ten times that")
	stateMB = flag.Int("state-mb", 1024, "the state in the benchmark of checkpoints")
)

// overheadMB is what docs/memory.md allows a TaskManager beyond twice its --memory.
const overheadMB = 192

// startSized returns a fleet with one TaskManager, and that one's folder.
func startSized(t testing.TB, slots, memoryMB int) (f *fleet, worker *child.Server, dataDir string) {
	f, dataDir = startFleet(t, t.TempDir()), t.TempDir()
	address, err := f.jobManager.RPCAddr()
	f.must(err)
	f.run("SET statement_timeout = 0")
	return f, f.keep(child.StartTaskManager(t.Context(), dataDir, address, "--slots", fmt.Sprint(slots), "--memory", fmt.Sprint(memoryMB, "MB"))), dataDir
}

// createIDs makes the view ids, which holds the numbers below count, and then whatever is inserted into more.
func (f *fleet) createIDs(count int) {
	f.run(fmt.Sprintf(`CREATE TABLE numbers (id bigint)
			WITH (connector = 'datagen', 'fields.id.kind' = 'sequence', 'fields.id.start' = 0, 'fields.id.end' = %d);
		CREATE TABLE more (id bigint);
		CREATE VIEW ids AS SELECT id FROM numbers UNION ALL SELECT id FROM more`, count-1))
}

// createGrouped makes a query with a group of the given bytes for each id modulo keys. It shows how many have each count.
func (f *fleet) createGrouped(keys, bytes int, options string) {
	f.run(fmt.Sprintf(`CREATE STREAMING QUERY grouped WITH (%s) AS
		SELECT n, count(*) AS groups, sum(total) AS total FROM (
			SELECT count(*) AS n, sum(id) AS total FROM ids GROUP BY repeat(md5((id %% %d)::text), %d)
		) AS g GROUP BY n`, options, keys, bytes/32))
}

// groupedAnswer returns what createGrouped's query shows for some ids, of which each key has one to three.
func groupedAnswer(ids []int, keys int) string {
	counts, totals := make([]int, keys), make([]int, keys)
	for _, id := range ids {
		counts[id%keys]++
		totals[id%keys] += id
	}
	var groups, sums [4]int
	for key, n := range counts {
		groups[n]++
		sums[n] += totals[key]
	}
	var rows []string
	for n, count := range groups {
		if count > 0 {
			rows = append(rows, fmt.Sprint(n, count, sums[n]))
		}
	}
	return strings.Join(rows, ", ")
}

func TestStateOfTenTimesTheBudget(t *testing.T) {
	const slots, rowBytes, everyNth = 3, 2048, 100
	memoryMB, keys := slots**slotMB, 10**slotMB<<20/rowBytes
	twice, boundMB := keys/8, 2*memoryMB+overheadMB
	if heldMB := 2 * keys * rowBytes >> 20; heldMB <= boundMB {
		t.Fatalf("a process that kept all %d MB in memory could pass: raise -slot-mb", heldMB)
	}
	f, worker, dataDir := startSized(t, slots, memoryMB)
	f.run(`CREATE TABLE t (n int); CREATE STREAMING QUERY neighbour AS SELECT n, count(*) FROM t GROUP BY n; FLUSH`)
	f.createIDs(keys + twice)
	f.createGrouped(keys, rowBytes, "parallelism = 1")
	f.run(fmt.Sprintf(`CREATE TABLE pads (id bigint, pad text) WITH (connector = 'datagen',
			'fields.id.kind' = 'sequence', 'fields.id.start' = 0, 'fields.id.end' = %d, 'fields.pad.length' = %d);
		CREATE STREAMING QUERY joined AS SELECT count(*) AS n, sum(ascii(substr(pad, 1 + (ids.id %% %[2]d)::int, 1))) AS letters
			FROM ids JOIN pads ON pads.id = ids.id %% %d`, keys-1, rowBytes, keys))

	spilled := func() int {
		folders, _ := os.ReadDir(filepath.Join(dataDir, "millrace.spill"))
		return len(folders)
	}
	const read = `SELECT sum(rows_read), sum(restarts), count(error) FROM millrace.queries WHERE name <> 'neighbour'`
	roundsBeside := 0
	for round, busy, poll := 1, true, time.Tick(250*time.Millisecond); busy; round++ {
		<-poll
		onDisk := spilled() > 0
		f.run(`INSERT INTO t SELECT generate_series(1, 10)`)
		f.expect(`SELECT count(*), min(count), max(count) FROM neighbour`, fmt.Sprintf("10 %d %[1]d", round))
		progress := f.run(read)
		if !strings.HasSuffix(progress, " 0 0") {
			t.Fatal(f.run(`SELECT name, error FROM millrace.queries`))
		}
		if busy = progress != fmt.Sprint(3*keys+2*twice, 0, 0); busy && onDisk {
			roundsBeside++
		}
	}
	if roundsBeside == 0 || spilled() != 2 {
		t.Errorf("%d operators spilled, and the neighbour answered %d times meanwhile", spilled(), roundsBeside)
	}

	// The first keys have two ids. As keys is a multiple of rowBytes, all ids of a key pick the same letter of its pad.
	const grouped, joined = `SELECT * FROM grouped ORDER BY n`, `SELECT * FROM joined`
	letters := strings.Fields(f.run(fmt.Sprintf(`SELECT sum(ids), sum(ids * letter), sum(ids + added), sum((ids + added) * letter) FROM (
		SELECT 1 + (id < %d)::int AS ids, (id %% %d = 0)::int AS added, ascii(substr(pad, 1 + (id %% %d)::int, 1)) AS letter FROM pads) AS p`,
		twice, everyNth, rowBytes)))
	var ids []int
	for id := range keys + twice {
		ids = append(ids, id)
	}
	f.run("FLUSH")
	f.expect(grouped, groupedAnswer(ids, keys))
	f.expect(joined, strings.Join(letters[:2], " "))

	// A restore, of state that is as large, and a further id for some keys.
	f.run(`ALTER STREAMING QUERY grouped PAUSE; ALTER STREAMING QUERY joined PAUSE`)
	f.run(`ALTER STREAMING QUERY grouped RESUME; ALTER STREAMING QUERY joined RESUME`)
	f.run(fmt.Sprintf(`INSERT INTO more SELECT generate_series(0, %d, %d); FLUSH`, keys-1, everyNth))
	for id := 0; id < keys; id += everyNth {
		ids = append(ids, id)
	}
	f.expect(grouped, groupedAnswer(ids, keys))
	f.expect(joined, strings.Join(letters[2:], " "))
	f.expect(`SELECT sum(restarts) FROM millrace.queries`, "0")

	f.run(`DROP STREAMING QUERY grouped; DROP STREAMING QUERY joined`)
	keepTrying(t, "waiting for the state of dropped queries to leave the disk", func() error {
		if left := spilled(); left > 0 {
			return fmt.Errorf("%d folders are left", left)
		}
		return nil
	})
	peakMB := worker.Kill().PeakMemory >> 20
	if t.Logf("the peak is %d MB of %d allowed; the neighbour answered %d times", peakMB, boundMB, roundsBeside); peakMB == 0 || peakMB > int64(boundMB) {
		t.Error("the TaskManager took too much memory")
	}
}

// BenchmarkCheckpoint reports the time from a barrier to its commit, once a hundredth of the groups have changed.
func BenchmarkCheckpoint(b *testing.B) {
	const groupBytes, everyNth = 256, 100
	for name, memoryMB := range map[string]int{"resident": 4 * *stateMB, "spilled": *stateMB / 4} {
		b.Run(name, func(b *testing.B) {
			keys := *stateMB << 20 / groupBytes
			f, _, _ := startSized(b, 1, memoryMB)
			f.createIDs(keys)
			f.createGrouped(keys, groupBytes, "checkpoint_interval = '1 hour'")
			f.run("FLUSH")
			var times, sizes []float64
			for b.Loop() {
				last := f.run(`SELECT max(id) FROM millrace.checkpoints`)
				f.run(fmt.Sprintf(`INSERT INTO more SELECT generate_series(%d, %d, %d)`, len(times)%everyNth, keys-1, everyNth))
				// Only a checkpoint tells how far a query has read. Without this wait the barrier would queue behind the rows.
				time.Sleep(time.Second)
				f.run("FLUSH")
				figure := func(expression string) float64 {
					n, err := strconv.ParseFloat(f.run(fmt.Sprintf(`SELECT sum(%s) FROM millrace.checkpoints WHERE id > %s`, expression, last)), 64)
					f.must(err)
					return n
				}
				times, sizes = append(times, figure("extract(epoch FROM duration) * 1000")), append(sizes, figure("bytes")/(1<<20))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2], "median-ms")
			b.ReportMetric(slices.Max(times), "worst-ms")
			b.ReportMetric(slices.Max(sizes), "MB-saved")
		})
	}
}
