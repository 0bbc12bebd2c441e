package server_test

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server"
)

// patientHeartbeats keeps a busy test machine from looking like a lost TaskManager.
const patientHeartbeats = time.Minute

func startJobManager(t *testing.T, config server.Config) *server.Server {
	config.RPC, config.HeartbeatTimeout = "127.0.0.1:0", patientHeartbeats
	return startServer(t, config)
}

// launchWorker does not wait for the worker to join.
func launchWorker(t testing.TB, options cluster.WorkerOptions) *cluster.Worker {
	options.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	worker, err := server.StartWorker(server.WorkerConfig{WorkerOptions: options})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := worker.Close(); err != nil {
			t.Error(err)
		}
	})
	return worker
}

func addWorker(t testing.TB, jobManager *server.Server, id string, slots int) {
	options := cluster.WorkerOptions{JobManagers: []string{jobManager.RPCAddr()}, ID: id, Slots: slots, Memory: 600 << 20}
	if err := launchWorker(t, options).AwaitRegistration(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestTheTextbookJobTakesItsSlots(t *testing.T) {
	t.Parallel()
	jobManager := startJobManager(t, server.Config{})
	addWorker(t, jobManager, "a", 3)
	addWorker(t, jobManager, "b", 3)
	c := connect(t, jobManager)
	c.run(`CREATE TABLE clicks (page int, ts timestamp, WATERMARK FOR ts AS ts);
		INSERT INTO clicks SELECT n % 40, timestamp '2020-01-01' + n * interval '1 second' FROM generate_series(0, 600) AS n`)
	create := func(name, options string) {
		c.run(`CREATE STREAMING QUERY ` + name + ` WITH (sink_parallelism = 1, ` + options + `) AS
			SELECT window_start, page / 2 AS spread, count(*) AS n FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, window_end, page / 2`)
	}
	const (
		shape   = `SELECT count(*) FROM millrace.subtasks GROUP BY task ORDER BY 1 DESC`
		slots   = `SELECT task_manager, count(DISTINCT slot) FROM millrace.subtasks GROUP BY 1 ORDER BY 1`
		workers = `SELECT id, slots, free_slots, slot_memory / 1048576 FROM millrace.task_managers ORDER BY id`
	)
	c.expect(workers, "a|3|3|200, b|3|3|200")

	create("apart", "parallelism = 2, slot_sharing = false")
	c.expect(shape, "2, 2, 1")
	c.expect(slots, "a|3, b|2")
	c.expect(workers, "a|3|0|200, b|3|1|200")
	c.expect(`SELECT count(*), sum(n) FROM apart`, "200|600")

	// The slots in use have room for more subtasks, but not for those of another job.
	create("together", "parallelism = 6")
	c.expect(`SELECT state, error FROM millrace.queries WHERE name = 'together'`, "CREATED|waiting for slots: needs 6, with 1 free")
	c.refuse(`FLUSH together`, "53000")

	c.run(`DROP STREAMING QUERY apart; FLUSH together`)
	c.expect(shape, "6, 6, 1")
	c.expect(slots, "a|3, b|3")
	c.expect(workers, "a|3|0|200, b|3|0|200")
	c.expect(`SELECT count(*), sum(n) FROM together`, "200|600")

	create("later", "parallelism = 2")
	addWorker(t, jobManager, "c", 1)
	c.expect(`SELECT state, error FROM millrace.queries WHERE name = 'later'`, "CREATED|waiting for slots: needs 2, with 1 free")
	addWorker(t, jobManager, "d", 1)
	c.run(`FLUSH later`)
	c.expect(`SELECT count(*), sum(n) FROM later`, "200|600")
	c.expect(`SELECT count(*), max(jobs) FROM (SELECT count(DISTINCT query) AS jobs FROM millrace.subtasks GROUP BY task_manager, slot) AS s`, "8|1")
}

func TestWideRowsAndTheirRetractionsCrossTheNetwork(t *testing.T) {
	t.Parallel()
	jobManager := startJobManager(t, server.Config{})
	addWorker(t, jobManager, "a", 1)
	addWorker(t, jobManager, "b", 1)
	c := connect(t, jobManager)
	c.run(`CREATE TABLE t (n int PRIMARY KEY, body text);
		CREATE STREAMING QUERY q WITH (chaining = false, slot_sharing = false) AS SELECT * FROM t;
		INSERT INTO t SELECT n, repeat(md5(n::text), CASE n WHEN 7 THEN 200000 ELSE 30 END) FROM generate_series(1, 2000) AS n;
		DELETE FROM t WHERE n % 2 = 0; FLUSH`)
	const digest = `SELECT count(*), md5(string_agg(md5(body), '' ORDER BY n)) FROM `
	c.expect(digest+"q", c.run(digest+"t"))
	c.expect(`SELECT restarts FROM millrace.queries`, "0")
}

func TestFlushCatchesUpWithAnEndlessSourceOnAWorker(t *testing.T) {
	t.Parallel()
	jobManager := startJobManager(t, server.Config{})
	addWorker(t, jobManager, "a", 1)
	addWorker(t, jobManager, "b", 1)
	c := connect(t, jobManager)
	c.run(`CREATE TABLE ticks (n int) WITH (connector = 'datagen', 'rows-per-second' = 1000);
		CREATE STREAMING QUERY q WITH (parallelism = 2, checkpoint_interval = '1 hour') AS SELECT count(*) FROM ticks`)
	c.await(`FLUSH; SELECT count >= 50 FROM q`, "t")
}

// A relay is an address that is known before what stands behind it.
type relay struct {
	net.Listener
	target atomic.Pointer[string]
}

func startRelay(t *testing.T) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &relay{Listener: listener}
	t.Cleanup(func() { r.Close() })
	go func() {
		for caller, err := r.Accept(); err == nil; caller, err = r.Accept() {
			go r.pass(caller)
		}
	}()
	return r
}

func (r *relay) pass(caller net.Conn) {
	defer caller.Close()
	target := r.target.Load()
	if target == nil {
		return
	}
	called, err := net.Dial("tcp", *target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(called, caller)
		called.Close()
	}()
	_, _ = io.Copy(caller, called)
}

func TestAWorkerWaitsForAJobManagerAndFindsTheNext(t *testing.T) {
	t.Parallel()
	relays, dataDir := []*relay{startRelay(t), startRelay(t)}, t.TempDir()
	launchWorker(t, cluster.WorkerOptions{JobManagers: []string{relays[0].Addr().String(), relays[1].Addr().String()}, Slots: 1})
	for round, r := range []*relay{relays[1], relays[0]} {
		jobManager := startJobManager(t, server.Config{DataDir: dataDir})
		r.target.Store(new(jobManager.RPCAddr()))
		c := connect(t, jobManager)
		c.run(`CREATE TABLE IF NOT EXISTS t (n int); CREATE STREAMING QUERY IF NOT EXISTS q AS SELECT count(*) FROM t`)
		c.await(`SELECT state FROM millrace.queries`, "RUNNING")
		c.expect(`INSERT INTO t VALUES (1); SELECT * FROM q`, fmt.Sprint(round+1))
		r.target.Store(nil)
		if err := jobManager.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

type countingListener struct {
	net.Listener
	accepted *atomic.Int32
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.accepted.Add(1)
	}
	return conn, err
}

func TestASlowJobHoldsUpNoOtherOnTheOneConnection(t *testing.T) {
	t.Parallel()
	jobManager := startJobManager(t, server.Config{BatchRows: 16})
	var connections atomic.Int32
	for range 2 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		worker, err := cluster.StartWorker(countingListener{listener, &connections}, cluster.WorkerOptions{
			JobManagers: []string{jobManager.RPCAddr()}, Slots: 2, Logger: slog.New(slog.DiscardHandler),
		})
		if err != nil {
			t.Fatal(err)
		}
		defer worker.Close()
		if err := worker.AwaitRegistration(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	c := connect(t, jobManager)
	// Each row takes the slow job's second task hours, so the first runs out of credits at once.
	c.run(`CREATE TABLE huge (n bigint); CREATE TABLE t (n int);
		CREATE STREAMING QUERY slow WITH (parallelism = 2) AS SELECT count(*) FROM (SELECT DISTINCT n FROM huge) AS d, generate_series(1, n);
		CREATE STREAMING QUERY quick WITH (parallelism = 2) AS SELECT n % 10 AS digit, count(*) FROM t GROUP BY 1;
		FLUSH; INSERT INTO huge SELECT 1e6 + n FROM generate_series(1, 100000) AS n`)
	c.expect(`SELECT count(DISTINCT task_manager) FROM millrace.subtasks GROUP BY query`, "2, 2")
	for round := range 5 {
		c.run(`INSERT INTO t SELECT generate_series(1, 1000); FLUSH quick`)
		c.expect(`SELECT count(*), sum(count) FROM quick`, fmt.Sprint("10|", 1000*(round+1)))
	}
	c.expect(`SELECT state, restarts FROM millrace.queries`, "RUNNING|0, RUNNING|0")
	if got := connections.Load(); got != 1 {
		t.Errorf("the TaskManagers made %d connections, want 1", got)
	}
	c.run(`DROP STREAMING QUERY slow`)
	c.expect(`SELECT sum(free_slots) FROM millrace.task_managers`, "2")
}

func TestAFailedUploadFailsItsCheckpointAndWorkGoesOn(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	jobManager := startJobManager(t, server.Config{DataDir: dataDir})
	addWorker(t, jobManager, "a", 1)
	addWorker(t, jobManager, "b", 1)
	c := connect(t, jobManager)
	c.run(`CREATE TABLE t (n int);
		CREATE STREAMING QUERY q WITH (parallelism = 2) AS SELECT DISTINCT md5(i::text) FROM t, generate_series(1, n) AS i; FLUSH`)

	// The one row rides inside its commit, but what the query makes of it needs objects.
	objects, away := filepath.Join(dataDir, "objects"), filepath.Join(dataDir, "away")
	if err := os.Rename(objects, away); err != nil {
		t.Fatal(err)
	}
	if fault := c.refuse(`INSERT INTO t VALUES (5000); FLUSH`, "58030"); !strings.Contains(fault.Message, "write object") {
		t.Errorf("got %q, want it to name the upload", fault.Message)
	}
	c.expect(`SELECT count(*) FROM q`, "0")
	if err := os.Rename(away, objects); err != nil {
		t.Fatal(err)
	}
	c.await(`SELECT count(*) FROM q`, "5000")
	c.expect(`SELECT state, restarts > 0, error FROM millrace.queries`, "RUNNING|t|NULL")
}

func TestWorkerSettingsThatAreRefused(t *testing.T) {
	t.Parallel()
	jobManagers, taken := []string{startRelay(t).Addr().String()}, t.TempDir()
	launchWorker(t, cluster.WorkerOptions{JobManagers: jobManagers, DataDir: taken})
	for want, options := range map[string]cluster.WorkerOptions{
		"needs the address":     {},
		"HOST:PORT":             {JobManagers: []string{"localhost"}},
		"must not be negative":  {JobManagers: jobManagers, Slots: -1},
		"at most 65536 slots":   {JobManagers: jobManagers, Slots: 1 << 30},
		"is not a port":         {JobManagers: jobManagers, Address: "localhost:0"},
		"--data-dir of its own": {JobManagers: jobManagers, DataDir: taken},
	} {
		if _, err := server.StartWorker(server.WorkerConfig{WorkerOptions: options}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want an error with %q", options, err, want)
		}
	}
}
