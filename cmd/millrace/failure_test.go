//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

// A fleet is a JobManager and its TaskManagers, each a process with a folder of its own, and one session.
type fleet struct {
	testing.TB
	jobManager *child.Server
	workers    map[string]*child.Server
	conn       *pgconn.PgConn
}

func startFleet(t testing.TB, dataDir string, flags ...string) *fleet {
	f := &fleet{TB: t, workers: map[string]*child.Server{}}
	f.join(f.keep(child.StartJobManager(t.Context(), dataDir, flags...)))
	return f
}

func (f *fleet) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// keep waits for a process to be ready, and kills it when the test ends.
func (f *fleet) keep(process *child.Server, err error) *child.Server {
	f.must(err)
	f.Cleanup(func() {
		if log := process.Kill().Log; f.Failed() || strings.Contains(log, "panic") || strings.Contains(log, "DATA RACE") {
			f.Errorf("a process logged:\n%s", log)
		}
	})
	f.must(process.Ready())
	return process
}

func (f *fleet) join(jobManager *child.Server) {
	conn, err := jobManager.Connect(f.Context())
	f.must(err)
	f.jobManager, f.conn = jobManager, conn
	f.run("SET statement_timeout = '1min'")
}

// addWorkers starts TaskManagers of one slot each.
func (f *fleet) addWorkers(ids ...string) {
	address, err := f.jobManager.RPCAddr()
	f.must(err)
	for _, id := range ids {
		f.workers[id] = f.keep(child.StartTaskManager(f.Context(), f.TempDir(), address, "--id", id, "--slots", "1"))
	}
}

// run returns the rows of the last statement, as "a b, c d".
func (f *fleet) run(statements string) string {
	f.Helper()
	results, err := f.conn.Exec(f.Context(), statements).ReadAll()
	if err != nil {
		f.Fatalf("%s: %v", statements, err)
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		lines = append(lines, strings.Trim(fmt.Sprintf("%s", row), "[]"))
	}
	return strings.Join(lines, ", ")
}

func (f *fleet) expect(statements, want string) {
	f.Helper()
	if got := f.run(statements); got != want {
		f.Fatalf("%s\n got %q\nwant %q", statements, got, want)
	}
}

func (f *fleet) await(query, want string) {
	f.Helper()
	deadline := time.Now().Add(time.Minute)
	for poll := time.Tick(5 * time.Millisecond); f.run(query) != want; <-poll {
		if time.Now().After(deadline) {
			f.expect(query, want)
		}
	}
}

const (
	// The query's checkpoints come only when something asks for one, so a failure always finds work to lose.
	createCounts = `CREATE TABLE t (n int);
		CREATE STREAMING QUERY counts WITH (parallelism = 2, checkpoint_interval = '1 hour') AS SELECT n, count(*) FROM t GROUP BY n; FLUSH`
	insertEach = `INSERT INTO t SELECT generate_series(1, 3000)`
	// readCounts gives "3000 N N" if each of N inserts has counted exactly once.
	readCounts = `SELECT count(*), min(count), max(count) FROM counts`
	placement  = `SELECT DISTINCT query, task_manager FROM millrace.subtasks ORDER BY 1, 2`
)

func TestAKilledTaskManagerRestartsOnlyItsJobs(t *testing.T) {
	t.Parallel()
	f := startFleet(t, t.TempDir(), "--heartbeat-timeout", "1h")
	f.addWorkers("a", "b", "c", "d")
	f.run(createCounts + `; CREATE STREAMING QUERY total AS SELECT count(*) FROM t;` + insertEach + `; FLUSH;` + insertEach)
	f.expect(placement, "counts a, counts b, total c")

	f.workers["a"].Kill()
	f.await(placement, "counts b, counts d, total c")
	f.expect(insertEach+";"+readCounts, "3000 3 3")

	// With no slot to go to, the query waits, and shows its last checkpoint meanwhile.
	f.workers["d"].Kill()
	f.await(`SELECT error FROM millrace.queries WHERE name = 'counts'`, "waiting for slots: needs 2, with 1 free")
	f.expect(insertEach+";"+readCounts, "3000 3 3")
	f.addWorkers("d")
	f.expect("FLUSH;"+readCounts, "3000 4 4")
	f.expect(`SELECT * FROM total`, "12000")
	f.expect(`SELECT name, restarts > 0 FROM millrace.queries ORDER BY 1`, "counts t, total f")
}

func TestAFrozenTaskManagerThatWakesIsFenced(t *testing.T) {
	t.Parallel()
	f := startFleet(t, t.TempDir(), "--heartbeat-timeout", "1s")
	f.addWorkers("a", "b", "c")
	f.run(createCounts + ";" + insertEach + "; FLUSH")

	// It wakes to a grant and a barrier of an attempt that has been replaced, and has its old state to answer with.
	f.must(f.workers["a"].Signal(syscall.SIGSTOP))
	f.run(insertEach + ";" + readCounts)
	f.await(placement, "counts b, counts c")
	f.expect(insertEach+";"+readCounts, "3000 3 3")
	f.must(f.workers["a"].Signal(syscall.SIGCONT))
	f.await(`SELECT id, free_slots FROM millrace.task_managers ORDER BY 1`, "a 1, b 0, c 0")
	f.expect(insertEach+";"+readCounts, "3000 4 4")

	f.workers["b"].Kill()
	f.await(placement, "counts a, counts c")
	f.expect(insertEach+";"+readCounts, "3000 5 5")
}

func TestACheckpointThatTakesTooLongRestartsItsQuery(t *testing.T) {
	t.Parallel()
	f := startFleet(t, t.TempDir(), "--heartbeat-timeout", "1h", "--checkpoint-timeout", "20ms")
	f.addWorkers("a", "b")
	f.run(strings.TrimSuffix(createCounts, "FLUSH"))
	f.await(`SELECT count(*) > 0 FROM millrace.checkpoints`, "t")

	f.must(f.workers["b"].Signal(syscall.SIGSTOP))
	if err := f.conn.Exec(f.Context(), insertEach+"; FLUSH").Close(); err == nil || !strings.Contains(err.Error(), "did not complete within") {
		t.Fatalf("got %v, want the timeout of a checkpoint", err)
	}
	f.must(f.workers["b"].Signal(syscall.SIGCONT))
	f.await(readCounts, "3000 1 1")
}

func TestSIGTERMTakesALastCheckpoint(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"start", "jobmanager", "taskmanager"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			f, dataDir := &fleet{TB: t}, t.TempDir()
			if command == "start" {
				f.join(f.keep(child.Start(t.Context(), dataDir)))
			} else {
				f = startFleet(t, dataDir, "--heartbeat-timeout", "1h")
				f.addWorkers("a", "b")
			}
			f.run(createCounts + ";" + insertEach)
			process := f.jobManager
			if command == "taskmanager" {
				process = f.workers["a"]
			}
			f.must(process.Signal(syscall.SIGTERM))
			if exit := process.Wait(); exit.Code != 0 {
				t.Fatalf("the exit status is %d", exit.Code)
			}
			// Whoever reads has no slots to run the query in, so it sees only what was saved.
			if command != "taskmanager" {
				f = startFleet(t, dataDir)
			}
			f.expect(`SELECT state, restarts FROM millrace.queries`, "CREATED 0")
			f.expect(readCounts, "3000 1 1")
		})
	}
}

// BenchmarkRecovery times from the kill -9 of a TaskManager until a row written after it shows in the query's table.
func BenchmarkRecovery(b *testing.B) {
	f := startFleet(b, b.TempDir())
	f.addWorkers("a", "b", "c")
	f.run(createCounts)
	var times []time.Duration
	for b.Loop() {
		victim := f.run(`SELECT min(task_manager) FROM millrace.subtasks`)
		killed := time.Now()
		f.workers[victim].Kill()
		f.run(insertEach)
		f.await(readCounts, fmt.Sprintf("3000 %d %[1]d", len(times)+1))
		times = append(times, time.Since(killed))
		b.StopTimer()
		f.addWorkers(victim)
		b.StartTimer()
	}
	b.ReportMetric(float64(slices.Max(times).Milliseconds()), "worst-ms")
}
