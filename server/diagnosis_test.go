package server_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server"
)

// explained returns the report on query q, and its diagnosis apart.
func (c *client) explained() (figures, diagnosis string) {
	c.t.Helper()
	rows, _ := c.Query(c.t.Context(), `EXPLAIN STREAMING QUERY q`)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		c.t.Fatal(err)
	}
	figures, diagnosis, _ = strings.Cut(strings.Join(lines, "\n"), "\nDiagnosis\n")
	return figures, diagnosis
}

// diagnosed waits until the report on q matches the patterns, in order.
func (c *client) diagnosed(patterns ...string) (diagnosis string) {
	c.t.Helper()
	pattern, giveUp := regexp.MustCompile(strings.Join(patterns, `(?s:.*)`)), time.After(time.Minute)
	for poll := time.Tick(20 * time.Millisecond); ; <-poll {
		figures, diagnosis := c.explained()
		whole := figures + "\nDiagnosis\n" + diagnosis
		if pattern.MatchString(whole) {
			return diagnosis
		}
		select {
		case <-giveUp:
			c.t.Fatalf("got\n%s\nwant %q", whole, patterns)
		default:
		}
	}
}

func (c *client) foundSound() {
	c.t.Helper()
	if figures, diagnosis := c.explained(); !strings.HasPrefix(diagnosis, "  No problem found.") {
		c.t.Fatalf("a false alarm:\n%s\n%s", figures, diagnosis)
	}
}

// newRemoteClient returns one of a cluster whose two TaskManagers have one slot each.
func newRemoteClient(t *testing.T) *client {
	t.Parallel()
	jobManager := startJobManager(t, server.Config{})
	addWorker(t, jobManager, "a", 1)
	addWorker(t, jobManager, "b", 1)
	return connect(t, jobManager)
}

func putFile(t *testing.T, dir, name, text string) {
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

const minuteCounts = `SELECT window_start, count(*) FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, window_end`

func TestExplainAddsUpTheFiguresOfRemoteSubtasks(t *testing.T) {
	c := newRemoteClient(t)
	c.run(`CREATE TABLE clicks (page int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
		CREATE TABLE pages (page int PRIMARY KEY, title text);
		INSERT INTO pages SELECT n, 'p' || n FROM generate_series(0, 29) AS n;
		CREATE STREAMING QUERY q WITH (parallelism = 2) AS SELECT title, n FROM pages JOIN (
			SELECT page, count(*) AS n FROM TUMBLE(clicks, ts, INTERVAL '1 minute') WHERE page < 20 GROUP BY window_start, window_end, page
		) AS counts USING (page);
		INSERT INTO clicks SELECT n % 40, timestamp '2020-01-01' + n * interval '50 ms' FROM generate_series(0, 3999) AS n; FLUSH`)
	c.diagnosed(`Source\(clicks\).*\n +rows in 4,000.*, out 4,000.*; watermark 2020-01-01 00:03:14.95; busy \d+m?s, blocked`,
		`Calc.*where page < 20\n +rows in 4,000.*, out 2,000`, `FinalAggregate.*\n.*, out 60\b.*; state \d`)
	c.diagnosed(`Join.*\n +rows in 90.* = 30 left \+ 60 right, out 60\b`, `Sink.*\n +rows in 60\b`)
	c.foundSound()
}

func TestSoundQueriesRaiseNoAlarm(t *testing.T) {
	c := newParallelClient(t)
	c.run(`CREATE TABLE clicks (page int, ts timestamp, WATERMARK FOR ts AS ts); CREATE TABLE pages (page int PRIMARY KEY);
		INSERT INTO pages VALUES (1), (99);
		INSERT INTO clicks SELECT n % 40, timestamp '2020-01-01' + n * interval '1 ms' FROM generate_series(0, 2999) AS n`)
	for _, query := range []string{
		minuteCounts,
		`SELECT page / 100, count(*) FROM clicks GROUP BY 1`,
		`SELECT page FROM clicks WHERE page = 7 UNION ALL SELECT page FROM pages WHERE page < 0`,
		`SELECT clicks.page FROM clicks LEFT JOIN (SELECT * FROM pages WHERE page < 0) AS none USING (page)`,
		`SELECT page FROM clicks WHERE page NOT IN (SELECT page FROM pages)`,
		`SELECT a.page FROM TUMBLE(clicks, ts, INTERVAL '1 minute') AS a JOIN TUMBLE(clicks, ts, INTERVAL '1 minute') AS b
			ON a.window_start = b.window_start AND a.window_end = b.window_end AND a.ts = b.ts`,
	} {
		c.run(`DROP STREAMING QUERY IF EXISTS q; CREATE STREAMING QUERY q WITH (parallelism = 2) AS ` + query + `; FLUSH`)
		c.foundSound()
	}

	// After a restart the counts begin again, and the first row happens not to pass.
	c.run(`DROP STREAMING QUERY q; CREATE STREAMING QUERY q AS SELECT page FROM pages WHERE page = 1; FLUSH;
		ALTER STREAMING QUERY q PAUSE; ALTER STREAMING QUERY q RESUME; INSERT INTO pages VALUES (2); FLUSH`)
	if _, diagnosis := c.explained(); diagnosis != "  No problem found." {
		t.Fatal(diagnosis)
	}
}

func TestDiagnosisNamesTheSplitThatHoldsTheWatermark(t *testing.T) {
	c, dir := newRemoteClient(t), t.TempDir()
	putFile(t, dir, "busy.json", `{"ts": "2020-01-01 00:00:10"}`+"\n"+`{"ts": "2020-01-01 00:09:00"}`+"\n")
	putFile(t, dir, "quiet.json", `{"ts": "2020-01-01 00:00:20"}`+"\n")
	create := `CREATE STREAMING QUERY q WITH (parallelism = 2, checkpoint_interval = '50 ms') AS ` + minuteCounts
	c.run(`CREATE TABLE clicks (ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
		WITH (connector = 'file', path = '` + dir + `', format = 'json', follow = true, idle_timeout = 'off');` + create)
	c.diagnosed(`split ".*quiet.json": 1 row; watermark 2020-01-01 00:00:15; caught up`,
		`Problem: FinalAggregate in task 2 holds back 2 results until the watermark reaches 2020-01-01 00:01:00`,
		`held back by split ".*quiet.json" of table "clicks".\n.*stood at 2020-01-01 00:00:15 since 2\d+-.* UTC \(.*s ago\)`,
		`split ".*busy.json" of table "clicks" has reached 2020-01-01 00:08:55`,
		`Remedy: .* ts is 2020-01-01 00:01:05 or later`, `ALTER TABLE clicks SET \(idle_timeout`)

	c.run(`DROP STREAMING QUERY q; ALTER TABLE clicks SET (idle_timeout = '10 ms');` + create)
	c.diagnosed(`quiet.json.*; idle`, `No problem found`, `holds back 1 result until the watermark reaches 2020-01-01 00:10:00`)
}

func TestDiagnosisOfATableThatHasGoneQuiet(t *testing.T) {
	c := newParallelClient(t)
	c.run(`CREATE TABLE clicks (ts timestamp, WATERMARK FOR ts AS ts); CREATE STREAMING QUERY q AS ` + minuteCounts + `; FLUSH`)
	c.diagnosed(`No problem found`, `Note: +No row has come from table "clicks"`)
	c.run(`INSERT INTO clicks VALUES ('2020-01-01 00:00:59'); FLUSH`)
	c.diagnosed(`Problem:`, `held back by table "clicks".\n.*stood at 2020-01-01 00:00:59`, `idle_advance`, `emit = 'updates'`)
	c.run(`INSERT INTO clicks VALUES ('2020-01-01 00:01:00'); FLUSH`)
	c.foundSound()
}

func TestDiagnosisNamesWhatDropsEveryRow(t *testing.T) {
	c, dir := newRemoteClient(t), t.TempDir()
	putFile(t, dir, "old.json", `{"status": "Paid"}`+"\n")
	c.run(`CREATE TABLE orders (id int PRIMARY KEY, status text, at timestamptz); CREATE TABLE statuses (name text PRIMARY KEY);
		CREATE TABLE old (status text) WITH (connector = 'file', path = '` + dir + `', format = 'json');
		INSERT INTO orders SELECT n, 'Paid', '2020-01-01' FROM generate_series(1, 7) AS n; INSERT INTO statuses VALUES ('paid'), ('open')`)
	for query, want := range map[string]string{
		`SELECT count(*) FROM orders WHERE status = 'paid'`:                     `The filter status = 'paid' drops every row: it has had 7 rows`,
		`SELECT id FROM orders WHERE id > 2 AND 100 / id < 0`:                   `The filter .*100 / id.* drops every row that passes the conditions before it`,
		`SELECT id FROM orders WHERE id > 20 AND 100 / id > 0`:                  `The filter id > 20 drops every row: `,
		`SELECT * FROM old WHERE status = 'paid'`:                               `The filter status = 'paid' drops every row: it has had 1 row`,
		`SELECT id FROM orders WHERE at > now() - interval '1 hour'`:            `The condition on now\(\) drops every row`,
		`SELECT id FROM orders JOIN statuses ON status = name`:                  `The join drops every row: .*status = name, has had 7 rows from the left and 2 from the right`,
		`SELECT id FROM orders JOIN statuses ON status = name WHERE name > 'z'`: `The filter \w+ > 'z' drops every row`,
	} {
		c.run(`DROP STREAMING QUERY IF EXISTS q; CREATE STREAMING QUERY q WITH (parallelism = 2) AS ` + query + `; FLUSH`)
		c.diagnosed(`Diagnosis\n  Problem: `+want, `Remedy:`)
	}
	c.run(`DROP STREAMING QUERY q; CREATE TABLE seen (name text);
		CREATE STREAMING QUERY q AS SELECT * FROM seen WHERE NOT EXISTS (SELECT FROM statuses WHERE name = seen.name); FLUSH;
		INSERT INTO seen VALUES ('open'); FLUSH`)
	c.diagnosed(`Problem: The join drops every row`, `Every left row has a match`)
}

// The join has much work and soon takes no more rows, so the source stays blocked and no checkpoint completes.
func TestDiagnosisOfBackpressureComesWhileSubtasksAreBlocked(t *testing.T) {
	c := newRemoteClient(t)
	c.run(`CREATE TABLE l (k text, n bigint); CREATE TABLE r (k text, n bigint);
		INSERT INTO r SELECT 'it''s', n FROM generate_series(1, 500) AS n;
		CREATE STREAMING QUERY q WITH (parallelism = 2) AS
			SELECT l.n FROM l JOIN r ON l.k = r.k AND md5(repeat('x', 1000) || l.n || r.n) < '0001'; FLUSH;
		INSERT INTO l SELECT CASE WHEN n % 10 = 0 THEN n::text ELSE 'it''s' END, n FROM generate_series(1, 40000) AS n`)
	diagnosis := c.diagnosed(`Problem: Join in task 3 causes backpressure: it was busy for \d+% .* on TaskManager "[ab]"`,
		`Task \d was blocked for \d+%`, `Remedy: +That subtask has a hot key`,
		`Problem: The key k = 'it''s' is hot: it has about (8|9)\d% of the latest rows into the left side of Join`)
	if strings.Contains(diagnosis, "did not answer") {
		t.Error(diagnosis)
	}
	c.run(`DROP STREAMING QUERY q`)
}

func TestDiagnosisNamesTheSlowOperatorOfAChain(t *testing.T) {
	c, dir := newParallelClient(t), t.TempDir()
	putFile(t, dir, "n.json", strings.Repeat(`{"n": 90000}`+"\n", 20000))
	for follow, label := range map[string]string{"true": "Problem:", "false": "Note:"} {
		c.run(`CREATE TABLE t (n int) WITH (connector = 'file', path = '` + dir + `', format = 'json', follow = ` + follow + `);
			CREATE STREAMING QUERY q WITH (parallelism = 1) AS SELECT max(length(md5(i::text))) FROM t, generate_series(1, n) AS i`)
		c.diagnosed(`n.json": [\d,]+ rows; 2\d\d kB to read`, label+` +Calc in task 1 causes backpressure`, `md5`, `no more splits to share out`)
		c.run(`DROP STREAMING QUERY q; DROP TABLE t`)
	}
}

func TestDiagnosisNamesAHotKeyOnlyIfThereIsOne(t *testing.T) {
	c := newRemoteClient(t)
	c.run(`CREATE TABLE t (k int, n int);
		CREATE STREAMING QUERY q WITH (parallelism = 2) AS SELECT k, percentile_disc(0.5) WITHIN GROUP (ORDER BY n) FROM t GROUP BY k;
		INSERT INTO t SELECT n % 4, n FROM generate_series(1, 2000) AS n; FLUSH`)
	if _, diagnosis := c.explained(); strings.Contains(diagnosis, "hot") {
		t.Fatal(diagnosis)
	}
	c.run(`INSERT INTO t SELECT NULL, 1 FROM generate_series(1, 6000); FLUSH`)
	c.diagnosed(`The key k IS NULL is hot: it has about 7\d% of the latest rows into Aggregate in task 2`, `Remedy: .*Filter it out`)
}

func TestExplainShowsStateThatHasSpilled(t *testing.T) {
	t.Parallel()
	config := server.Config{}
	config.Memory = 2 << 20
	c := connect(t, startServer(t, config))
	c.run(`CREATE TABLE t (v text); INSERT INTO t SELECT repeat(md5(n::text), 10) FROM generate_series(1, 10000) AS n;
		CREATE STREAMING QUERY q WITH (parallelism = 1) AS SELECT DISTINCT v FROM t; FLUSH`)
	c.diagnosed(`FinalAggregate.*\n.*out 10,000.*; state .*, and [\d,]+ kB on disk`)
}

func TestDiagnosisShowsARejectedRow(t *testing.T) {
	c := newRemoteClient(t)
	c.run(`CREATE TABLE t (id int PRIMARY KEY, v text); CREATE STREAMING QUERY q AS SELECT v::int FROM t WHERE id > 0;
		INSERT INTO t VALUES (1, E'one\x1b[2J'); FLUSH`)
	sample := []string{`Problem: The query has rejected 1 row`, `A sample from table "t", for the reason "expression": invalid input.*one\\x1b`,
		`The row: .*"v":"one`, `Remedy: +Guard the expression`}
	if diagnosis := c.diagnosed(sample...); strings.Contains(diagnosis, "drops every row") {
		t.Error(diagnosis)
	}
	c.run(`ALTER STREAMING QUERY q PAUSE; ALTER STREAMING QUERY q RESUME; FLUSH`)
	diagnosis := c.diagnosed(sample...)
	_, query, _ := strings.Cut(diagnosis, "To see them all: ")
	if rows := c.run(query); !strings.HasPrefix(rows, "expression|") {
		t.Errorf("%s gave %q", query, rows)
	}
	c.run(`UPDATE t SET v = '1'; FLUSH`)
	c.foundSound()
}

func TestDiagnosisOfAQueryThatDoesNotRun(t *testing.T) {
	c := newRemoteClient(t)
	c.run(`CREATE TABLE t (n int); INSERT INTO t VALUES (1);
		CREATE STREAMING QUERY first WITH (on_error = 'fail') AS SELECT 1 / n AS n FROM t;
		CREATE STREAMING QUERY q WITH (parallelism = 2, on_error = 'fail') AS SELECT 1 / (n + 1) FROM first`)
	c.diagnosed(`is CREATED`, `Problem: The query lacks slots, and is waiting for slots: needs 2, with 1 free`, `Remedy: .*start another TaskManager`)

	c.run(`ALTER STREAMING QUERY first PAUSE`)
	c.diagnosed(`is RUNNING`, `Problem: Table "first" is written by query "first", which is PAUSED`, `EXPLAIN STREAMING QUERY first;`)

	c.run(`ALTER STREAMING QUERY q PAUSE; ALTER STREAMING QUERY first RESUME`)
	c.diagnosed(`Figures of its last run`, `Problem: The query is paused`, `ALTER STREAMING QUERY q RESUME;`)

	c.run(`ALTER STREAMING QUERY q SET (parallelism = 1); ALTER STREAMING QUERY q RESUME; INSERT INTO t VALUES (-1)`)
	c.diagnosed(`is FAILED`, `Problem: The query has failed`, `The error: division by zero.*SQLSTATE 22012`, `RESUME;`)
}

func TestDiagnosisGivesTheErrorBehindARestartLoop(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	c := connect(t, startServer(t, server.Config{DataDir: dataDir}))
	c.run(`CREATE TABLE t (n int) WITH (connector = 'datagen', 'rows-per-second' = 20000, 'fields.n.kind' = 'sequence')`)
	objects := filepath.Join(dataDir, "objects")
	if err := os.Rename(objects, objects+".away"); err != nil {
		t.Fatal(err)
	}
	putFile(t, dataDir, "objects", "")
	c.run(`CREATE STREAMING QUERY q WITH (checkpoint_interval = '200 ms') AS SELECT md5(n::text) FROM t`)
	c.diagnosed(`Problem: The query .*failing.* with ([3-9]|\d\d) restarts so far`, `The error: .*not a directory`, `Remedy: .*from its last checkpoint`)
	c.run(`DROP STREAMING QUERY q`)
}

func TestDiagnosisOfCheckpointsThatAreFarApart(t *testing.T) {
	c, dir := newParallelClient(t), t.TempDir()
	c.run(fmt.Sprintf(`CREATE TABLE t (n int) WITH (connector = 'file', path = '%s', format = 'json', follow = true);
		CREATE STREAMING QUERY q WITH (checkpoint_interval = '1 hour') AS SELECT n FROM t; FLUSH`, dir))
	putFile(t, dir, "a.json", `{"n": 1}`+"\n")
	c.diagnosed(`Note: +The query has read 1 row since its last checkpoint`, `FLUSH q;`)
	c.run(`FLUSH q`)
	c.diagnosed(`No problem found.$`)
}

func TestDiagnosisOfKafkaPartitions(t *testing.T) {
	c := newParallelClient(t)
	brokers, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "clicks"))
	if err != nil {
		t.Fatal(err)
	}
	defer brokers.Close()
	producer, err := kgo.NewClient(kgo.SeedBrokers(brokers.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	produce := func(values ...string) {
		for _, value := range values {
			if err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: "clicks", Partition: 1, Value: []byte(value)}).FirstErr(); err != nil {
				t.Fatal(err)
			}
		}
	}
	produce(`{"ts": "2020-01-01 00:00:10", "n": 0}`, `{"ts": "2020-01-01 00:02:00", "n": 0}`)
	c.run(`CREATE TABLE clicks (n int, ts timestamp, WATERMARK FOR ts AS ts)
			WITH (connector = 'kafka', brokers = '` + brokers.ListenAddrs()[0] + `', topic = 'clicks', discovery_interval = '20 ms');
		CREATE STREAMING QUERY q AS ` + minuteCounts + `; FLUSH`)
	c.diagnosed(`by split "clicks.0" of table "clicks".\n +That has had none since`, `split "clicks.1" .* has reached 2020-01-01 00:02:00`, `idle_timeout`)

	// The lag grows while the source is held up by the operators after it.
	c.run(`DROP STREAMING QUERY q; CREATE STREAMING QUERY q WITH (parallelism = 1) AS
		SELECT count(*) FROM clicks, generate_series(1, n) AS i, generate_series(i, n) AS j; FLUSH`)
	produce(`{"n": 900000}`)
	c.diagnosed(`split "clicks.1": 3 rows`)
	produce(`{"n": 0}`, `{"n": 0}`, `{"n": 0}`, `{"n": 0}`)
	c.diagnosed(`split "clicks.1": 3 rows; [45] records to read`)
	c.run(`DROP STREAMING QUERY q`)
}

// A freezable passes on nothing that it reads while frozen is locked.
type freezable struct {
	net.Conn
	frozen *sync.RWMutex
}

func (f freezable) Read(p []byte) (int, error) {
	n, err := f.Conn.Read(p)
	f.frozen.RLock()
	defer f.frozen.RUnlock()
	return n, err
}

func TestDiagnosisGoesWithoutATaskManagerThatIsSilent(t *testing.T) {
	t.Parallel()
	jobManager, frozen := startJobManager(t, server.Config{}), new(sync.RWMutex)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	between := &relay{Listener: listener}
	between.target.Store(new(jobManager.RPCAddr()))
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			go between.pass(freezable{caller, frozen})
		}
	}()
	launchWorker(t, cluster.WorkerOptions{JobManagers: []string{listener.Addr().String()}, ID: "far", Slots: 1})
	c := connect(t, jobManager)
	c.run(`CREATE TABLE t (n int); INSERT INTO t VALUES (1); CREATE STREAMING QUERY q AS SELECT n FROM t`)
	c.diagnosed(`1 written`, `No problem found`)

	frozen.Lock()
	_, diagnosis := c.explained()
	frozen.Unlock()
	if !strings.HasPrefix(diagnosis, `  Problem: TaskManager "far" did not answer`) || strings.Contains(diagnosis, "No row") {
		t.Error(diagnosis)
	}
	c.diagnosed(`rows in 1`, `No problem found`)
}
