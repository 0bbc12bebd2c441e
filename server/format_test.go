package server_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/millrace-sql/millrace/server"
)

// formatFolder is a data folder that every release must be able to go on with.
const formatFolder = "../testdata/format-1"

var rewriteFormat = flag.Bool("rewrite-format", false, "write "+formatFolder+" afresh; never do so once a release has its format")

const formatTables = `
	CREATE TABLE items (id int PRIMARY KEY, kind text, price numeric(8,2));
	CREATE TABLE events (item int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
	CREATE TABLE bulk (n bigint PRIMARY KEY);
	CREATE TABLE assorted (b boolean, s smallint, r real, f double precision, v varchar(5), y bytea, d date, z timestamptz,
		i interval, j jsonb, a int[], n numeric DEFAULT 1.50);
	CREATE FUNCTION twice(x numeric) RETURNS numeric LANGUAGE sql AS 'SELECT x * 2';
	CREATE VIEW doubled AS SELECT id, twice(price) AS price FROM items`

const minutes = `TUMBLE(events, ts, INTERVAL '1 minute')`

// formatQueries keep state in each family of operators.
var formatQueries = []struct{ name, query string }{
	{"totals", `SELECT kind, count(*) AS n, sum(price) AS total, avg(id::float8), min(price), count(DISTINCT price) AS prices,
		var_pop(id), string_agg(id::text, '+' ORDER BY id), percentile_disc(0.5) WITHIN GROUP (ORDER BY id) FROM items GROUP BY kind`},
	{"chained", `SELECT sum(n) AS n, max(total) FROM totals`},
	{"paused", `SELECT sum(price) FROM doubled`},
	{"large", `SELECT count(*), count(DISTINCT md5((n % 700)::text)) AS digests FROM bulk`},
	{"joined", `SELECT id, ts FROM items LEFT JOIN events ON item = id`},
	{"dearest", `SELECT id, price FROM items ORDER BY price DESC, id LIMIT 2`},
	{"running", `SELECT id, sum(price) OVER (ORDER BY id) FROM items`},
	{"future", `SELECT id FROM items WHERE TIMESTAMPTZ '9000-01-01' + id * INTERVAL '1 day' > now()`},
	{"stamped", `SELECT id FROM (SELECT id, random() AS r FROM items) AS drawn WHERE r < 2`},
	{"hopping", `SELECT window_end, count(*), approx_count_distinct(item)
		FROM HOP(events, ts, INTERVAL '1 minute', INTERVAL '2 minutes') GROUP BY window_start, window_end`},
	{"sessions", `SELECT window_start, window_end, count(*) FROM SESSION(events, ts, INTERVAL '30 seconds') GROUP BY window_start, window_end`},
	{"timed", `SELECT ts, sum(item) OVER (ORDER BY ts ROWS 2 PRECEDING) FROM events`},
	{"firsts", `SELECT DISTINCT ON (item) item, ts FROM events ORDER BY item, ts`},
	{"followed", `SELECT a.ts, b.ts AS next FROM events a LEFT JOIN events b
		ON a.item = b.item AND b.ts BETWEEN a.ts + INTERVAL '1 second' AND a.ts + INTERVAL '1 minute'`},
	{"paired", `SELECT a.ts, b.ts AS other FROM ` + minutes + ` a JOIN ` + minutes + ` b
		ON a.item = b.item AND a.window_start = b.window_start AND a.window_end = b.window_end`},
}

// These have no ad-hoc equal, so the test spells out their rows.
const formatOtherQueries = `
	CREATE TABLE rates (item int PRIMARY KEY, rate int, ts timestamp, WATERMARK FOR ts AS ts);
	CREATE STREAMING QUERY rated AS
		SELECT e.ts, rate FROM events e JOIN rates FOR SYSTEM_TIME AS OF e.ts AS r ON r.item = e.item;
	CREATE STREAMING QUERY looked_up AS
		SELECT e.ts, kind FROM events e JOIN items FOR SYSTEM_TIME AS OF proctime() AS i ON i.id = e.item;
	CREATE STREAMING QUERY inverse AS SELECT 1 / price FROM items`

const formatRows = `
	INSERT INTO items VALUES (1, 'a', 1.50), (2, 'a', 20), (3, 'b', 7), (4, NULL, 0), (5, 'b', 9);
	INSERT INTO rates VALUES (1, 10, '2020-01-01 00:00:00');
	INSERT INTO bulk SELECT n * 7919 % 100003 FROM generate_series(1, 2500) AS n;
	INSERT INTO assorted VALUES (true, -2, 0.5, 1e100, 'é', '\x00ff', '2020-02-29', '2020-01-01 01:00+01', '1 month 2 seconds', '{"k": [1]}', '{1,NULL}');
	FLUSH;
	DELETE FROM items WHERE id = 5; DELETE FROM bulk WHERE n = 7919;
	UPDATE rates SET rate = 11, ts = '2020-01-01 00:01:00';
	INSERT INTO events VALUES (1, '2020-01-01 00:00:10'), (2, '2020-01-01 00:00:50'), (1, '2020-01-01 00:01:08'), (3, '2020-01-01 00:01:10');
	FLUSH;
	ALTER STREAMING QUERY paused PAUSE;
	UPDATE items SET price = 8 WHERE id = 3;
	FLUSH`

func writeFormatFolder(t *testing.T) {
	if err := os.RemoveAll(formatFolder); err != nil {
		t.Fatal(err)
	}
	c := connect(t, startServer(t, server.Config{DataDir: formatFolder, Parallelism: 1}))
	c.run(formatTables)
	for _, q := range formatQueries {
		options := ""
		if q.name == "totals" {
			options = "WITH (parallelism = 2)" // Its keys must go on hashing to the subtasks that hold them.
		}
		c.run(fmt.Sprintf("CREATE STREAMING QUERY %s %s AS %s", q.name, options, q.query))
	}
	c.run(formatOtherQueries)
	c.run(formatRows)
}

// dropFreePages keeps the repository small. Every key and value stays as it is.
func dropFreePages(path string) error {
	roomy := path + ".roomy"
	if err := os.Rename(path, roomy); err != nil {
		return err
	}
	from, err := bbolt.Open(roomy, 0o600, nil)
	if err != nil {
		return err
	}
	to, err := bbolt.Open(path, 0o600, &bbolt.Options{PageSize: 4096})
	if err != nil {
		return errors.Join(err, from.Close())
	}
	var size int64
	return errors.Join(bbolt.Compact(to, from, 0), to.View(func(tx *bbolt.Tx) error { size = tx.Size(); return nil }),
		to.Close(), from.Close(), os.Truncate(path, size), os.Remove(roomy))
}

func TestAFolderOfFormat1GoesOn(t *testing.T) {
	if *rewriteFormat {
		t.Run("rewrite", writeFormatFolder)
		if err := dropFreePages(filepath.Join(formatFolder, "meta.db")); err != nil {
			t.Fatal(err)
		}
	}
	dataDir := t.TempDir()
	if err := os.CopyFS(dataDir, os.DirFS(formatFolder)); err != nil {
		t.Fatal(err)
	}
	if objects, _ := filepath.Glob(filepath.Join(dataDir, "objects", "*.obj")); len(objects) < 2 {
		t.Fatalf("the folder has the objects %q, want both rows and state", objects)
	}
	c := connect(t, startServer(t, server.Config{DataDir: dataDir}))
	checkFormatContents(c)
	checkFormatGoesOn(c)
}

func checkFormatGoesOn(c *client) {
	c.refuse(`INSERT INTO bulk VALUES (15838)`, "23505")
	c.run(`INSERT INTO events VALUES (1, '2020-01-01 00:01:06'), (4, '2020-01-01 00:01:30'), (1, '2020-01-01 00:01:50'); FLUSH;
		DELETE FROM items WHERE id IN (2, 4); UPDATE items SET price = price + 1; INSERT INTO items VALUES (6, 'a', 2.50), (0, 'c', 3);
		DELETE FROM bulk WHERE n % 3 = 0; INSERT INTO bulk VALUES (-1);
		ALTER STREAMING QUERY paused RESUME`)
	// These rows close every window but their own.
	c.run(`INSERT INTO events VALUES (9, '2021-01-01'); INSERT INTO rates VALUES (9, 0, '2021-01-01'); FLUSH`)
	for _, q := range formatQueries {
		const listed = `SELECT * FROM (%s) AS result ORDER BY result::text`
		want := c.run(`WITH events AS (SELECT * FROM events WHERE item < 9) ` + fmt.Sprintf(listed, q.query))
		if got := c.run(fmt.Sprintf(listed, "SELECT * FROM "+q.name)); got != want || got == "" {
			c.t.Errorf("query %s has the rows %q, want %q", q.name, got, want)
		}
	}
	c.expect(`SELECT rate FROM rated ORDER BY ts`, "10, 11, 11, 11")
	c.expect(`SELECT kind FROM looked_up ORDER BY ts`, "a, a, a, a, b, NULL, a")
	c.expect(`SELECT query, reason FROM millrace.rejected_rows`, "")
	c.expect(`SELECT DISTINCT state, restarts FROM millrace.queries`, "RUNNING|0")
}

func checkFormatContents(c *client) {
	c.expect(`SELECT * FROM items ORDER BY id`, "1|a|1.50, 2|a|20.00, 3|b|8.00, 4|NULL|0.00")
	c.expect(`SELECT price FROM doubled WHERE id = 1`, "3.00")
	c.expect(`SELECT count(*), sum(n) FROM bulk`, c.run(`SELECT count(*), sum(n * 7919 % 100003) FROM generate_series(2, 2500) AS n`))
	c.expect(`SELECT * FROM assorted`, strings.Join([]string{
		"t", "-2", "0.5", "1e+100", "é", `\x00ff`, "2020-02-29", "2020-01-01 00:00:00+00", "1 mon 00:00:02", `{"k": [1]}`, "{1,NULL}", "1.50",
	}, "|"))
	c.expect(`SELECT * FROM chained`, "4|21.50")
	c.expect(`SELECT window_end, count FROM hopping`, "2020-01-01 00:01:00|2")
	c.noticed(`open windows.*watermark is 2020-01-01 00:01:05`)
	c.expect(`SELECT * FROM paused`, "57.00")
	c.noticed(`is paused`)
	// The folder's rejected row may be past its retention.
	c.expect(`SELECT count(*) FROM millrace.rejected_rows WHERE (query, reason) <> ('inverse', 'expression')`, "0")
}
