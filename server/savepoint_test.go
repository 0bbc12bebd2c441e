package server_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server"
)

const (
	ordersTable = `CREATE TABLE orders (id int PRIMARY KEY, customer text, amount int);`
	spendQuery  = `SELECT customer, count(*) AS n, sum(100 / amount) AS total FROM orders GROUP BY customer`
)

func fromSavepoint(name, url, options, query string) string {
	return fmt.Sprintf(`CREATE STREAMING QUERY %s WITH (from_savepoint = '%s'%s) AS %s`, name, url, options, query)
}

func (c *client) refuseWith(text, code, part string) {
	c.t.Helper()
	if fault := c.refuse(text, code); !strings.Contains(fault.Message+"\n"+fault.Detail+"\n"+fault.Hint, part) {
		c.t.Errorf("%s\ngave %+v, want it to say %q", text, fault, part)
	}
}

func TestASavepointOverStoredTablesTakesUpWhatChangedSince(t *testing.T) {
	t.Parallel()
	config := server.Config{DataDir: t.TempDir()}
	running := startServer(t, config)
	c := connect(t, running)
	c.run(ordersTable + `CREATE STREAMING QUERY spend AS ` + spendQuery + `;
		INSERT INTO orders VALUES (1, 'ada', 10), (2, 'ada', 20), (3, 'bob', 50), (4, 'bob', 0), (5, 'cy', 0); FLUSH;
		ALTER STREAMING QUERY spend PAUSE;
		INSERT INTO orders VALUES (6, 'cy', 100); DELETE FROM orders WHERE id = 1`)
	url := c.run(`ALTER STREAMING QUERY spend SAVEPOINT`)
	if !strings.HasPrefix(url, filepath.Join(config.DataDir, "savepoints")) {
		t.Errorf("the savepoint is at %s", url)
	}
	c.run(`DROP STREAMING QUERY spend; UPDATE orders SET amount = 25 WHERE id = 4`)
	c.run(fromSavepoint("spend", url, ", parallelism = 3", spendQuery))
	c.noticed(`"orders" has gained 2 and lost 2 rows`)
	c.expect(`SELECT * FROM spend ORDER BY 1`, "ada|1|5, bob|2|6, cy|1|1")
	c.expect(`SELECT count(*) FROM millrace.rejected_rows`, "1")

	// This one has no slots, so it has yet to read the difference when it is saved again, and when the server restarts.
	other := server.Config{DataDir: t.TempDir(), Slots: 1}
	first := startServer(t, other)
	c = connect(t, first)
	c.run(ordersTable + `INSERT INTO orders VALUES (2, 'ada', 20), (7, 'dee', 1);` + fromSavepoint("moved", url, ", parallelism = 2", spendQuery))
	c.expect(`SELECT * FROM moved ORDER BY 1`, "ada|2|15, bob|1|2")
	again := c.run(`ALTER STREAMING QUERY moved SAVEPOINT`)
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	other.Slots = 0
	c = connect(t, startServer(t, other))
	c.run(fromSavepoint("twice", again, "", spendQuery) + `; INSERT INTO orders VALUES (8, 'dee', 2)`)
	c.expect(`SELECT * FROM moved UNION ALL SELECT * FROM twice ORDER BY 1`, "ada|1|5, ada|1|5, dee|2|150, dee|2|150")
	c.run(`DROP STREAMING QUERY moved, twice; DROP TABLE orders`)
}

func TestASavepointKeepsThePositionsOfAnExternalSource(t *testing.T) {
	t.Parallel()
	const table = `CREATE TABLE numbers (n bigint) WITH (connector = 'datagen', 'rows-per-second' = %d,
		'fields.n.kind' = 'sequence', 'fields.n.start' = 1, 'fields.n.end' = 50000);`
	const query = `SELECT n % 1000 AS k, count(*), sum(n) FROM numbers GROUP BY 1`
	c := newClient(t)
	c.run(fmt.Sprintf(table, 500) + `CREATE STREAMING QUERY q WITH (parallelism = 3, checkpoint_interval = '10 ms') AS ` + query)
	c.await(`SELECT count(*) > 10 FROM q`, "t")
	folder := t.TempDir()
	c.run(`ALTER STREAMING QUERY q SAVEPOINT TO '` + folder + `'`)

	c = newClient(t)
	c.run(fmt.Sprintf(table, 10_000_000) + fromSavepoint("q", folder, ", parallelism = 2", query))
	c.expect(`FLUSH; SELECT count(*), sum(count), sum(sum) FROM q`, "1000|50000|1250025000")

	url := c.run(`ALTER STREAMING QUERY q SAVEPOINT TO '` + folder + `'`)
	c.refuseWith(fromSavepoint("r", folder, "", query), "22023", "The newest is "+url)
	c.expect(fromSavepoint("r", url, "", query)+`; SELECT sum(count) FROM r`, "50000")
	c.expect(`SELECT DISTINCT state FROM millrace.queries`, "FINISHED")
}

func TestASavepointThatCannotBeUsedIsRefused(t *testing.T) {
	t.Parallel()
	const events = `CREATE TABLE events (n int, ts timestamp, WATERMARK FOR ts AS ts);`
	const query = `SELECT window_end, sum(n) FROM TUMBLE(events, ts, INTERVAL '1 minute') GROUP BY window_start, window_end`
	c := newClient(t)
	c.run(events + `CREATE STREAMING QUERY q AS ` + query + `; INSERT INTO events VALUES (1, '2020-01-01 00:00:10')`)
	url := c.run(`ALTER STREAMING QUERY q SAVEPOINT`)
	c.refuseWith(fromSavepoint("r", url, "", strings.Replace(query, "sum", "max", 1)), "42P17", "The savepoint is of: CREATE STREAMING QUERY q")
	c.refuseWith(fromSavepoint("r", url, "", strings.Replace(query, "1 minute", "2 minutes", 1)), "42P17", "differs")
	c.refuseWith(fromSavepoint("r", t.TempDir(), "", query), "58P01", "no complete savepoint")
	c.refuseWith(fromSavepoint("r", c.run(`BACKUP TO '`+t.TempDir()+`'`), "", query), "42809", "holds a backup")
	c.refuseWith(fromSavepoint("q", url, "", query), "42P07", "already exists")
	c.refuseWith(`ALTER STREAMING QUERY events SAVEPOINT`, "42809", "not a streaming query")
	c.refuseWith(`ALTER STREAMING QUERY q SAVEPOINT TO 'ftp://host/path'`, "0A000", "s3://")

	c = newClient(t)
	c.run(events)
	c.refuseWith(fromSavepoint("r", url, "", query), "55000", "gained 0 and lost 1 rows")
	c.run(`INSERT INTO events VALUES (1, '2020-01-01 00:00:10'), (2, '2020-01-01 00:00:20'), (4, '2020-01-01 00:01:00'), (8, '2020-01-01 00:00:30')`)
	c.expect(fromSavepoint("r", url, "", query)+`; SELECT * FROM r`, "2020-01-01 00:01:00|3")
	c.expect(`SELECT reason FROM millrace.rejected_rows`, "late")

	files, _ := filepath.Glob(filepath.Join(url, "data,*"))
	if err := os.Truncate(files[0], 30); err != nil {
		t.Fatal(err)
	}
	c.refuseWith(fromSavepoint("s", url, "", query), "XX001", "checksum")
	c.run(`DROP STREAMING QUERY r; DROP TABLE events`) // No refusal has left a reader behind.
}

func TestASavepointIntoASharedTableSaysWhatItRepeats(t *testing.T) {
	t.Parallel()
	const query = `SELECT n FROM t`
	c := newClient(t)
	c.run(`CREATE TABLE t (n int, ts timestamp, WATERMARK FOR ts AS ts); CREATE TABLE copies (n int);
		CREATE STREAMING QUERY q INTO copies AS ` + query + `; INSERT INTO t VALUES (1)`)
	url := c.run(`FLUSH; ALTER STREAMING QUERY q PAUSE; ALTER STREAMING QUERY q SAVEPOINT`)
	c.run(`DROP STREAMING QUERY q; INSERT INTO t VALUES (2)`)
	c.refuseWith(fromSavepoint("q", url, "", query), "42P17", "shared its INTO table")
	c.run(fromSavepoint("q INTO copies", url, "", query))
	c.noticed(`is written again`, `gained 1 and lost 0`)
	c.expect(`SELECT * FROM copies ORDER BY n`, "1, 2")
}

func restore(t *testing.T, url string) *client {
	dataDir := t.TempDir()
	if _, err := cluster.Restore(t.Context(), cluster.Options{DataDir: dataDir}, url); err != nil {
		t.Fatal(err)
	}
	if _, err := cluster.Restore(t.Context(), cluster.Options{DataDir: dataDir}, url); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Fatalf("a second restore into the folder gave %v", err)
	}
	return connect(t, startServer(t, server.Config{DataDir: dataDir}))
}

func TestABackupIsOneInstantOfABusyServer(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	c, writer := connect(t, running), connect(t, running)
	c.run(`CREATE TABLE t (batch int, digest text);
		CREATE STREAMING QUERY q WITH (checkpoint_interval = '5 ms') AS SELECT count(*), count(DISTINCT digest) AS digests FROM t`)
	stop, stopped := make(chan struct{}), make(chan error)
	go func() {
		for batch := 0; ; batch++ {
			_, err := writer.try(fmt.Sprintf(`DELETE FROM t WHERE batch = %d - 3;
				INSERT INTO t SELECT %[1]d, md5(%[1]d || '-' || i) FROM generate_series(1, 1000) AS i`, batch))
			select {
			case <-stop:
			default:
				if err == nil {
					continue
				}
			}
			stopped <- err
			return
		}
	}()
	c.await(`SELECT coalesce(max(batch), 0) > 4 FROM t`, "t")
	folder := t.TempDir()
	c.run(`BACKUP TO '` + folder + `'; CREATE TABLE later (n int); BACKUP TO '` + folder + `'`)
	close(stop)
	if err := <-stopped; err != nil {
		t.Fatal(err)
	}
	c.expect(`SELECT state FROM millrace.queries`, "RUNNING")

	c = restore(t, folder)
	c.expect(`SELECT state, (SELECT count(*) FROM later) FROM millrace.queries`, "PAUSED|0")
	c.expect(`SELECT count(*) IN (2000, 3000) FROM t`, "t")
	c.run(`ALTER STREAMING QUERY q RESUME; INSERT INTO t VALUES (0, 'new')`)
	c.expect(`SELECT * FROM q`, c.run(`SELECT count(*), count(DISTINCT digest) FROM t`))
}

// These were written from formatFolder, and every release must be able to go on from them.
const (
	formatBackup    = "../testdata/backup-1"
	formatSavepoint = "../testdata/savepoint-1"
)

func writeFormatArchives(t *testing.T) {
	dataDir := t.TempDir()
	if err := os.CopyFS(dataDir, os.DirFS(formatFolder)); err != nil {
		t.Fatal(err)
	}
	c := connect(t, startServer(t, server.Config{DataDir: dataDir}))
	for folder, statement := range map[string]string{formatBackup: `BACKUP`, formatSavepoint: `ALTER STREAMING QUERY totals SAVEPOINT`} {
		if err := errors.Join(os.RemoveAll(folder), os.CopyFS(folder, os.DirFS(c.run(statement+` TO '`+t.TempDir()+`'`)))); err != nil {
			t.Fatal(err)
		}
	}
}

func TestArchivesOfFormat1GoOn(t *testing.T) {
	if *rewriteFormat {
		t.Run("rewrite", writeFormatArchives)
	}
	c := restore(t, formatBackup)
	c.expect(`SELECT DISTINCT state FROM millrace.queries`, "PAUSED")
	for name := range strings.SplitSeq(c.run(`SELECT name FROM millrace.queries WHERE name <> 'paused'`), ", ") {
		c.run(`ALTER STREAMING QUERY ` + name + ` RESUME`)
	}
	checkFormatContents(c)
	checkFormatGoesOn(c)

	c.run(fromSavepoint("taken_up", formatSavepoint, ", parallelism = 3", formatQueries[0].query))
	c.noticed(`"items" has gained 4 and lost 4 rows`)
	c.expect(`SELECT * FROM taken_up ORDER BY kind`, c.run(`SELECT * FROM totals ORDER BY kind`))
}

func TestAResultThatRetentionHasThinnedGoesOn(t *testing.T) {
	t.Parallel()
	const query = `SELECT window_end, count(*) FROM TUMBLE(t, ts, INTERVAL '1 day') GROUP BY window_start, window_end`
	c := newClient(t)
	c.run(`CREATE TABLE t (ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '36000 days');
		CREATE STREAMING QUERY q WITH (emit = 'updates') AS ` + query + `; INSERT INTO t VALUES ('2001-01-01'), (now()::timestamp)`)
	c.expect(`SELECT count(*) FROM q`, "2")
	c.run(`ALTER STREAMING QUERY q SET (retention = '30 days')`)
	c.await(`SELECT count(*) FROM q`, "1")
	c.run(fromSavepoint("r", c.run(`ALTER STREAMING QUERY q SAVEPOINT`), ", emit = 'updates'", query))
	// This retracts a row that the new table never had.
	c.expect(`INSERT INTO t VALUES ('2001-01-01'); SELECT count FROM r ORDER BY window_end`, "2, 1")
}

func TestFollowedFilesGoOnThroughRescalesSavepointsAndBackups(t *testing.T) {
	t.Parallel()
	in, out, written := t.TempDir(), t.TempDir(), 0
	// grow adds a line to each of five files, which the query found while it ran.
	grow := func() {
		for name := range 5 {
			written++
			file, err := os.OpenFile(filepath.Join(in, fmt.Sprint(name, ".json")), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
			if err == nil {
				_, err = fmt.Fprintf(file, "{\"n\": %d}\n", written)
			}
			if err := errors.Join(err, file.Close()); err != nil {
				t.Fatal(err)
			}
		}
	}
	check := func(c *client) {
		t.Helper()
		grow()
		c.expect(`FLUSH; SELECT count(*), sum(n) FROM sent`, fmt.Sprint(written, "|", written*(written+1)/2))
	}
	const tables = `CREATE TABLE lines (n int) WITH (connector = 'file', path = '%s', format = 'json', follow = true);
		CREATE TABLE sent (n int) WITH (connector = 'file', path = '%s', format = 'json');`
	const query = `SELECT n FROM lines`
	c := newClient(t)
	c.run(fmt.Sprintf(tables, in, out) + `CREATE STREAMING QUERY q INTO sent AS ` + query)
	for _, parallelism := range []int{3, 1, 4} {
		c.run(fmt.Sprintf(`ALTER STREAMING QUERY q SET (parallelism = %d)`, parallelism))
		check(c)
	}
	url := c.run(`ALTER STREAMING QUERY q PAUSE; ALTER STREAMING QUERY q SAVEPOINT`)

	c = newClient(t)
	c.run(fmt.Sprintf(tables, t.TempDir(), out))
	c.refuseWith(fromSavepoint("q INTO sent", url, "", query), "42P17", "the saved positions are for '"+in)
	c.run(`ALTER TABLE lines SET (path = '` + in + `');` + fromSavepoint("q INTO sent", url, "", query))
	check(c)
	backup := c.run(`ALTER STREAMING QUERY q PAUSE; BACKUP TO '` + t.TempDir() + `'`)

	c = restore(t, backup)
	c.run(`ALTER STREAMING QUERY q RESUME`)
	check(c)
	restore(t, backup).refuseWith(`ALTER STREAMING QUERY q RESUME`, "55000", "the original query wrote more")
}
