package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRetentionDropsRowsAndRetractsNothing(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.run(`CREATE TABLE events (id int PRIMARY KEY, ts timestamp, WATERMARK FOR ts AS ts) WITH (retention = '90 days');
		CREATE STREAMING QUERY total AS SELECT count(*) FROM events;
		CREATE STREAMING QUERY recent WITH (retention = '1 day') AS SELECT id, ts FROM events;
		CREATE STREAMING QUERY ever AS SELECT sum(id) FROM recent;
		FLUSH;
		INSERT INTO events SELECT age, localtimestamp - age * INTERVAL '1 day' FROM unnest(ARRAY[0, 2, 89, 91, 400]) AS age`)
	c.await(`SELECT id FROM events ORDER BY id`, "0, 2, 89")
	c.await(`SELECT id FROM recent`, "0")
	c.expect(`SELECT * FROM total, ever`, "5|582")
	c.expect(`SELECT name, rows, retention FROM millrace.tables WHERE retention IS NOT NULL`, "events|3|90 days, recent|1|1 day")

	// The query takes back a row that its table has dropped, and the query after it still has.
	c.run(`UPDATE events SET ts = localtimestamp WHERE id = 2; DELETE FROM events WHERE id = 89`)
	c.expect(`SELECT id FROM recent ORDER BY id`, "0, 2")
	c.expect(`SELECT count(*) FROM recent WHERE id = 2`, "1")
	c.expect(`SELECT * FROM ever`, "493")
	if fault := c.refuse(`CREATE STREAMING QUERY late AS SELECT count(*) FROM recent`, "55000"); !strings.Contains(fault.Message, "retention") {
		t.Errorf("got %q", fault.Message)
	}

	c.run(`CREATE STREAMING QUERY late AS SELECT count(*) FROM events; INSERT INTO events VALUES (400, localtimestamp)`)
	c.expect(`SELECT * FROM late, total`, "3|5")
	c.expect(`SELECT count(*) FROM millrace.queries WHERE state <> 'RUNNING' OR restarts > 0`, "0")
	c.run(`ALTER TABLE events SET (retention = '1 year 2 months')`)
	c.noticed()
	c.expect(`SELECT retention FROM millrace.tables WHERE name = 'events'`, "428 days")
	c.run(`ALTER TABLE events SET (retention = '1 second')`)
	c.run(`ALTER STREAMING QUERY recent SET (retention = '1 second')`)
	c.await(`SELECT rows, bytes FROM millrace.tables WHERE retention IS NOT NULL`, "0|0, 0|0")
}

func TestAPausedQueryPinsTheRowsThatItHasNotRead(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.run(`CREATE TABLE events (ts timestamp, WATERMARK FOR ts AS ts) WITH (retention = '1 day');
		CREATE STREAMING QUERY total AS SELECT count(*) FROM events;
		FLUSH; ALTER STREAMING QUERY total PAUSE;
		INSERT INTO events SELECT TIMESTAMP '2001-01-01' FROM generate_series(1, 10000)`)
	const usage = `SELECT bytes, pinned_bytes >= 80000, pinned_by FROM millrace.tables WHERE name = 'events'`
	c.await(usage, "0|t|paused query total")
	c.run(`ALTER STREAMING QUERY total RESUME`)
	c.expect(`SELECT * FROM total`, "10000")
	c.await(usage, "0|f|NULL")
}

func TestUndeliveredOutputIsPinned(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := newClient(t)
	c.run(`CREATE TABLE t (part int, n int, ts timestamp DEFAULT '2024-01-01', WATERMARK FOR ts AS ts);
		CREATE TABLE outside (part int, n int) PARTITIONED BY (part) WITH (connector = 'file', format = 'csv', path = '` + dir + `');
		CREATE STREAMING QUERY export INTO outside AS SELECT part, n FROM t`)
	obstacle := filepath.Join(dir, "part=1")
	if err := os.WriteFile(obstacle, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	c.run(`INSERT INTO t VALUES (1, 1)`)
	c.await(`SELECT error IS NOT NULL FROM millrace.queries`, "t")
	const usage = `SELECT pinned_bytes > 0, pinned_by FROM millrace.tables WHERE name = 'outside'`
	c.expect(usage, "t|undelivered output of query export")
	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	c.run(`ALTER STREAMING QUERY export RESUME`)
	c.await(usage, "f|NULL")
}

func TestLimitsOnAColumnLoseNoRow(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.run(`CREATE TABLE t (n int, ts timestamp, d date)`)
	for _, part := range []string{"1, 3", "4, 6", "7, 9"} {
		c.run(`INSERT INTO t SELECT n, localtimestamp - n * INTERVAL '1 hour', DATE '2020-01-01' + n FROM generate_series(` + part + `) AS n`)
	}
	c.run(`INSERT INTO t VALUES (NULL, NULL, NULL), (0, NULL, NULL)`)
	check := func() {
		for _, condition := range []string{
			"n = 4", "n > 3", "3 >= n", "n < 4", "n BETWEEN 3 AND 7", "n > 2.5", "n < 10000000000", "n > NULL", "n > random() - 1 AND n > 0",
			"n > 8 OR n < 2", "ts > now() - INTERVAL '270 minutes'", "ts <= localtimestamp - INTERVAL '270 minutes'", "ts IS NULL",
			"d >= '2020-01-05'", "d < TIMESTAMP '2020-01-05 12:00'", "ts::date > DATE '2020-01-01'",
		} {
			c.expect(`SELECT n FROM t WHERE `+condition, c.run(`SELECT n FROM t WHERE CASE WHEN `+condition+` THEN true END`))
		}
	}
	check()
	c.run(`DELETE FROM t WHERE n IN (3, 7); UPDATE t SET n = 10 - n WHERE n < 3`)
	check()
}
