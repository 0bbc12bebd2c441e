package server_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/server"
)

const (
	replaceQ     = `CREATE OR REPLACE STREAMING QUERY q `
	ordersSchema = `CREATE TABLE orders (id int PRIMARY KEY, who text, amount int);
		INSERT INTO orders VALUES (1, 'ada', 20), (2, 'ada', 1), (3, 'bob', 5), (4, 'cy', 2);`
	totals = `SELECT who, sum(amount) AS total FROM orders `

	keptState, rebuilt, mixed = "kept its state", "was rebuilt", "earlier results keep the old.*mixes old and new logic"
)

// expectBatch checks that a table holds what a query gives as a batch.
func (c *client) expectBatch(table, query string) {
	c.t.Helper()
	c.expect(`FLUSH; SELECT t::text FROM `+table+` t ORDER BY 1`, c.run(`SELECT t::text FROM (`+query+`) t ORDER BY 1`))
}

// upgrade replaces q after a dry run, which must change nothing and foretell the notice.
func (c *client) upgrade(rest, outcome string) {
	c.t.Helper()
	before := c.run(`FLUSH; SHOW CREATE STREAMING QUERY q`)
	_, foretold, _ := strings.Cut(c.run(`EXPLAIN `+replaceQ+rest), "Upgrade,   ")
	c.expect(`SHOW CREATE STREAMING QUERY q`, before)
	c.run(replaceQ + rest)
	c.noticed(outcome)
	if foretold = strings.ReplaceAll(foretold, ",   ", " "); foretold == "" || !strings.Contains(c.notices[0], foretold) {
		c.t.Fatalf("EXPLAIN said %q, but the notice is %q", foretold, c.notices[0])
	}
}

// refuseUpgrade checks that a statement and its dry run give the same reason, and leave q as it was.
func (c *client) refuseUpgrade(rest, code, part string) {
	c.t.Helper()
	before := c.run(`FLUSH; SHOW CREATE STREAMING QUERY q`)
	if plan := c.run(`EXPLAIN ` + replaceQ + rest); !strings.Contains(plan, "Refused: ") || !strings.Contains(plan, part) {
		c.t.Errorf("EXPLAIN said %q, want a refusal with %q", plan, part)
	}
	c.refuseWith(replaceQ+rest, code, part)
	c.expect(`SHOW CREATE STREAMING QUERY q`, before)
}

func TestOrReplaceLeavesTheSameQueryAlone(t *testing.T) {
	t.Parallel()
	running := startRestartable(t, variant{})
	c := connect(t, running.running)
	const script = `CREATE OR REPLACE TABLE t (a int, b int DEFAULT random()); CREATE OR REPLACE TABLE void WITH (connector = 'blackhole');
		CREATE OR REPLACE STREAMING QUERY lose INTO void AS SELECT a FROM t;` + replaceQ + `AS SELECT a FROM t WHERE a > 1`
	c.run(script + `; INSERT INTO t VALUES (2); ALTER STREAMING QUERY q SET (parallelism = 3); FLUSH`)
	if err := running.Restart(); err != nil {
		t.Fatal(err)
	}
	c = connect(t, running.running)
	const standing = `SELECT name, parallelism, definition, (SELECT count(*) FROM millrace.checkpoints) FROM millrace.queries ORDER BY 1`
	before := c.run(standing)
	for _, again := range []string{script, "create or replace streaming query q with (parallelism=3) as -- again\n select a from t where a>1"} {
		c.expect(again, "CREATE STREAMING QUERY")
		c.noticed()
		c.expect(standing, before)
	}
	for query, want := range map[string]string{"q": "nothing is done", "other": "so it is created"} {
		if plan := c.run(`EXPLAIN CREATE OR REPLACE STREAMING QUERY ` + query + ` AS SELECT a FROM t WHERE a > 1`); !strings.Contains(plan, want) {
			t.Errorf("got the plan %q, want it to say %q", plan, want)
		}
	}
	c.refuse(`CREATE OR REPLACE STREAMING QUERY t AS SELECT 1`, "42P07")
	c.refuseWith(`CREATE OR REPLACE TABLE t (a bigint)`, "0A000", "would be lost")
	c.refuseWith(`CREATE OR REPLACE TABLE void (a int)`, "0A000", "with a stored one")
	c.refuse(`CREATE OR REPLACE TABLE q (a int)`, "42809")
	c.refuseWith(replaceQ+`WITH (upgrade = 'maybe') AS SELECT 1`, "22023", "keep_history")
	c.refuse(replaceQ+`WITH (from_savepoint = '/nowhere') AS SELECT a FROM t`, "0A000")
}

func TestAReplacedTableReachesAQueryThatIsRunAgain(t *testing.T) {
	t.Parallel()
	c, dir := newClient(t), t.TempDir()
	appendTo(t, filepath.Join(dir, "a.csv"), "n,m\n1,10\n")
	appendTo(t, filepath.Join(dir, "b.csv"), "n,m\n2,20\n")
	table := func(columns, file string) string {
		return fmt.Sprintf(`CREATE OR REPLACE TABLE t (%s) WITH (connector = 'file', path = '%s/%s');`, columns, dir, file)
	}
	const query = `AS SELECT sum(n) FROM t`
	c.run(table("n int", "a.csv") + replaceQ + query + `; CREATE VIEW v AS SELECT n FROM t; FLUSH`)
	c.run(table("n int, m int", "a.csv"))
	c.noticed(`"q" goes on reading table "t" as it was.*CREATE OR REPLACE`)
	c.run(table("n int, m int", "*.csv"))
	c.expect(`SELECT (SELECT * FROM q), (SELECT sum(n) FROM v), sum(m) FROM t`, "1|3|30")
	c.run(replaceQ + query)
	c.expect(`SELECT * FROM q`, "3")
	c.refuseWith(table("m int", "*.csv"), "2BP01", "view v depends on table t")
	c.refuse(table("n int, m int", "missing.csv"), "58P01")

	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	c.run(table("n int, m int", "*.csv") + replaceQ + query)
	c.noticed()
}

func TestStateCarriesOverAndRowsAreConverted(t *testing.T) {
	t.Parallel()
	c := connect(t, startRestartable(t, variant{parallelism: 2, spill: true}).running)
	const sums = `SELECT who, sum(amount) AS total, count(*) AS n FROM orders GROUP BY who`
	c.run(ordersSchema + replaceQ + `AS ` + sums + `; FLUSH; UPDATE orders SET amount = amount + 1`)
	for round, version := range [][2]string{
		{`WITH (parallelism = 3, chaining = false)`, sums},
		{``, `SELECT who AS customer, sum(amount) AS total, count(*) AS n FROM orders GROUP BY who`},
		{``, `SELECT who, sum(amount) AS total, count(*) AS n, sum(amount) / count(*) AS mean FROM orders GROUP BY who`},
		{``, sums + ` HAVING sum(amount) > 5`},
		{`WITH (parallelism = 3)`, `SELECT upper(who) AS who, sum(amount) % 2 AS odd, count(*) AS n FROM orders GROUP BY who`},
		{``, sums},
	} {
		read := c.run(`FLUSH; SELECT rows_read FROM millrace.queries`)
		c.upgrade(version[0]+` AS `+version[1], keptState)
		c.expect(`SELECT rows_read FROM millrace.queries`, read)
		c.expectBatch("q", version[1])
		c.run(fmt.Sprintf(`UPDATE orders SET amount = (amount + %d) %% 9`, round+2))
		c.expectBatch("q", version[1])
	}
	// Neither the table nor any state has the rows that the filter kept out, whose retractions would match nothing.
	c.run(replaceQ + `AS SELECT id FROM orders WHERE id < 3`)
	c.upgrade(`AS SELECT id FROM orders`, rebuilt)
	c.expect(`DELETE FROM orders WHERE id = 3; SELECT * FROM q ORDER BY 1`, "1, 2, 4")
}

func TestTheStateOfEveryOperatorCarriesOver(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	if err := os.CopyFS(dataDir, os.DirFS(formatFolder)); err != nil {
		t.Fatal(err)
	}
	c := connect(t, startServer(t, server.Config{DataDir: dataDir}))
	head := regexp.MustCompile(`^CREATE (STREAMING QUERY \w+(?: INTO \w+)?)\s+(?:WITH \((.*?)\)\s+)?AS`)
	for name := range strings.SplitSeq(c.run(`SELECT name FROM millrace.queries`), ", ") {
		unchained := head.ReplaceAllString(c.run(`SHOW CREATE STREAMING QUERY `+name), `CREATE OR REPLACE $1 WITH (chaining = false, $2) AS`)
		if c.run(strings.Replace(unchained, ", )", ")", 1)); !strings.Contains(strings.Join(c.notices, ""), keptState) {
			t.Errorf("%s\ngave the notices %q", unchained, c.notices)
		}
	}
	checkFormatContents(c)
	checkFormatGoesOn(c)
}

func TestARowThatTheOldLogicRejectedIsNotLeftOut(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.run(ordersSchema + replaceQ + `AS SELECT id, amount, 10 / (amount - 1) AS ratio FROM orders`)
	c.upgrade(`AS SELECT id, amount FROM orders`, rebuilt)
	c.expect(`SELECT count(*), (SELECT count(*) FROM millrace.rejected_rows) FROM q`, "4|0")
	const failing = `AS SELECT id, 10 / (amount - 1) AS ratio FROM orders`
	c.refuseWith(replaceQ+keepHistory+failing, "22012", "NULLIF")
	c.run(replaceQ + failing)
	c.noticed(rebuilt)
	c.expect(`SELECT count(*), (SELECT count(*) FROM millrace.rejected_rows) FROM q`, "3|1")
	c.refuseWith(replaceQ+`WITH (on_error = 'fail') `+failing, "22012", "did not catch up")
	c.upgrade(failing+` WHERE id <> 2`, "must judge again")
	c.expect(`SELECT count(*), (SELECT count(*) FROM millrace.rejected_rows) FROM q`, "3|0")

	c.run(`DROP STREAMING QUERY q;` + replaceQ + failing + `;` + replaceQ + `AS SELECT id FROM orders`)
	c.expect(`SELECT count(*) FROM q`, "4")
}

func TestATableThatMixesLogicSaysSo(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.run(`CREATE TABLE log (n int, ts timestamp, WATERMARK FOR ts AS ts); INSERT INTO log VALUES (1), (2);` + replaceQ + `AS SELECT n FROM log WHERE n > 1`)
	c.upgrade(`AS SELECT n * 10 AS n FROM log`, mixed+`.*upgrade = 'rebuild'`)
	c.expect(`INSERT INTO log VALUES (1); SELECT n FROM q ORDER BY 1`, "2, 10")
	c.upgrade(`WITH (upgrade = 'rebuild') AS SELECT n * 10 AS n FROM log`, rebuilt)
	c.expect(`SELECT n FROM q ORDER BY 1`, "10, 10, 20")
}

func TestDependentsAndSubscribersGetTheNetChange(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	c := connect(t, running)
	c.run(ordersSchema + replaceQ + `AS ` + totals + `GROUP BY who; CREATE STREAMING QUERY top AS SELECT max(total), count(*) FROM q; FLUSH`)
	s := connect(t, running).subscribe(`SUBSCRIBE q WITH (snapshot = false, progress)`)
	s.hear("0||")
	c.upgrade(`AS `+totals+`WHERE amount > 1 GROUP BY who`, rebuilt+`.*"top" gets the net change`)
	s.hear("-1|ada|21", "1|ada|20", "0||")
	c.expect(`SELECT * FROM top`, "20|3")
	c.expect(`SELECT rows_read FROM millrace.queries WHERE name = 'top'`, "5")

	c.refuseUpgrade(`AS SELECT who, max(amount) AS total FROM orders GROUP BY who`, "2BP01", "its columns would change")
	c.refuseUpgrade(`AS `+totals+`GROUP BY who, id`, "2BP01", "no longer be unique")
	c.refuseUpgrade(`AS SELECT 'all' AS who, max AS total FROM top`, "42P17", "cycle")
	c.run(`DROP STREAMING QUERY top`)
	c.upgrade(`AS SELECT who, max(amount) FROM orders GROUP BY who`, "subscriptions to it end")
	s.end("42P01")
	c.expect(`SELECT max FROM q WHERE who = 'ada'`, "20")
}

const (
	clickColumns = `(page text, n int, ts timestamp, WATERMARK FOR ts AS ts)`
	perMinute    = ` FROM TUMBLE(clicks, ts, INTERVAL '1 minute') `
)

func TestDependentsThatCannotTakeRowsBackAreRebuiltToo(t *testing.T) {
	t.Parallel()
	running := startRestartable(t, variant{parallelism: 2})
	c := connect(t, running.running)
	minutes := func(filter string) string {
		return `AS SELECT window_time AS at, sum(n) AS n` + perMinute + filter + ` GROUP BY window_time`
	}
	c.run(`CREATE TABLE clicks ` + clickColumns + `;
		INSERT INTO clicks VALUES ('a', 1, '2026-01-01 10:00'), ('b', 2, '2026-01-01 10:00'), ('b', 4, '2026-01-01 10:30'), ('a', 8, '2026-01-01 11:00'), ('a', 16, '2026-01-01 11:05');
		` + replaceQ + minutes("") + `;
		CREATE STREAMING QUERY hours AS SELECT window_end, sum(n) AS n FROM TUMBLE(q, at, INTERVAL '1 hour') GROUP BY window_end;
		CREATE STREAMING QUERY most AS SELECT max(n) AS hour, (SELECT count(*) FROM q) AS minutes FROM hours;
		CREATE STREAMING QUERY twice AS SELECT hour * 2 AS n FROM most`)
	const results = `SELECT hour, minutes, n, (SELECT string_agg(n::text, ' ' ORDER BY window_end) FROM hours) FROM most, twice`
	c.expect(results, "7|3|14|7")
	c.upgrade(minutes(`WHERE page = 'a'`), rebuilt+`.*"hours" cannot take rows back.*"most" cannot.*"twice" gets the net change`)
	c.expect(results, "1|2|2|1")
	if err := running.Restart(); err != nil {
		t.Fatal(err)
	}
	c = connect(t, running.running)
	c.run(`INSERT INTO clicks VALUES ('b', 32, '2026-01-01 11:10'), ('a', 64, '2026-01-01 12:10')`)
	c.expect(results, "24|3|48|1 24")
	c.expect(`SELECT count(*) FROM millrace.queries WHERE state <> 'RUNNING' OR restarts > 0`, "0")

	c.refuseUpgrade(`WITH (emit = 'updates') `+minutes(""), "2BP01", "begin to update")
	c.run(fmt.Sprintf(`CREATE TABLE sent WITH (connector = 'file', path = '%s/', format = 'csv'); CREATE STREAMING QUERY send INTO sent AS SELECT n FROM hours`, t.TempDir()))
	c.refuseUpgrade(minutes(""), "0A000", `"send", which would have to be rebuilt with it, would write its rows to table "sent" again`)
}

func TestReadersSeeOneWholeVersion(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	c, reader, writer := connect(t, running), connect(t, running), connect(t, running)
	c.run(`CREATE TABLE t (k int, n int); INSERT INTO t SELECT generate_series(1, 3000), 1;` + replaceQ + `AS SELECT k, sum(n) AS n FROM t GROUP BY k; FLUSH`)
	var done atomic.Bool
	var others errgroup.Group
	others.Go(func() error {
		for !done.Load() {
			got, err := reader.try(`SELECT count(*), count(DISTINCT n), (SELECT count(*) FROM millrace.queries) FROM q WHERE k > 0`)
			if err != nil || got != "3000|1|1" {
				return fmt.Errorf("a reader got %q and the error %w", got, err)
			}
		}
		return nil
	})
	others.Go(func() error {
		for k := -1; !done.Load(); k-- {
			got, err := writer.try(fmt.Sprintf(`INSERT INTO t VALUES (%d, 1); SELECT count(*) FROM q WHERE k < 0`, k))
			if err != nil || got != fmt.Sprint(-k) {
				return fmt.Errorf("a writer of %d rows got %q and the error %w", -k, got, err)
			}
		}
		return nil
	})
	for round := range 4 {
		c.run(fmt.Sprintf(replaceQ+`AS SELECT k, sum(n + %d) AS n FROM t GROUP BY k`, round))
		c.run(fmt.Sprintf(replaceQ+`AS SELECT k, sum(n + %d) * 2 AS n, 1 AS more FROM t GROUP BY k`, round))
	}
	done.Store(true)
	if err := others.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestRandomUpgradesEqualTheBatch(t *testing.T) {
	t.Parallel()
	const seed = 7
	rng, c := rand.New(rand.NewPCG(seed, 0)), newClient(t)
	c.run(ordersSchema + `CREATE TABLE people (who text PRIMARY KEY, rank int); INSERT INTO people VALUES ('ada', 1), ('bob', 2)`)
	parts := [][]string{
		{"SELECT who, s", "SELECT who, s, s * 2 AS d", "SELECT s + 1 AS s", "SELECT upper(who) AS who, s % 3 AS s", "SELECT s AS who, who AS s"},
		{
			" FROM (SELECT who, sum(amount) AS s FROM orders", " FROM (SELECT who, sum(id) AS s FROM orders",
			" FROM (SELECT who, max(amount) AS s FROM orders", " FROM (SELECT who, sum(amount * rank) AS s FROM orders JOIN people USING (who)",
		},
		{" GROUP BY who) g", " WHERE amount > 3 GROUP BY who) g"},
		{"", " WHERE s > 6", " WHERE s > 6 AND s % 2 = 0", " ORDER BY g.s, g.who LIMIT 2"},
	}
	chosen, carried := make([]string, len(parts)), 0
	for round := range 40 {
		for i := range parts {
			if round == 0 || rng.IntN(3) == 0 {
				chosen[i] = parts[i][rng.IntN(len(parts[i]))]
			}
		}
		query := strings.Join(chosen, "")
		c.run(fmt.Sprintf(replaceQ+`WITH (parallelism = %d) AS %s`, 1+rng.IntN(3), query))
		carried += strings.Count(strings.Join(c.notices, ""), "are converted")
		c.run(fmt.Sprintf(`INSERT INTO orders VALUES (%d, '%s', %d) ON CONFLICT (id) DO UPDATE SET who = excluded.who, amount = excluded.amount`,
			rng.IntN(8), []string{"ada", "bob", "cy"}[rng.IntN(3)], rng.IntN(9)))
		c.expectBatch("q", query)
	}
	if carried == 0 {
		t.Errorf("no table was converted with seed %d", seed)
	}
}

func TestAnUpgradeThatFailsLeavesTheOldVersion(t *testing.T) {
	t.Parallel()
	c := connect(t, startServer(t, server.Config{Slots: 2}))
	c.run(ordersSchema + replaceQ + `AS ` + totals + `GROUP BY who`)
	const failing = `WITH (on_error = 'fail') AS SELECT who, sum(10 / (amount - 1)) AS total FROM orders GROUP BY who`
	c.refuseWith(replaceQ+failing, "22012", "The old version goes on")
	c.refuseWith(replaceQ+`WITH (parallelism = 2) AS `+totals+`WHERE id > 1 GROUP BY who`, "53000", "slots of its own")
	c.run(`UPDATE orders SET amount = 3 WHERE id = 2`)
	c.expectBatch("q", totals+`GROUP BY who`)
	c.expect(`SELECT free_slots FROM millrace.task_managers`, "1")
	c.await(`SELECT pinned_by FROM millrace.tables WHERE name = 'orders'`, "NULL")

	c.run(`ALTER STREAMING QUERY q PAUSE;` + replaceQ + `WITH (parallelism = 2) ` + `AS ` + totals + `WHERE id > 1 GROUP BY who`)
	c.expect(`SELECT state, (SELECT sum(total) FROM q) FROM millrace.queries`, "PAUSED|10")
	c.run(replaceQ + failing + `; ALTER STREAMING QUERY q RESUME; UPDATE orders SET amount = 1 WHERE id = 4`)
	c.refuse(`FLUSH`, "22012")
	c.run(replaceQ + strings.Replace(failing, "'fail'", "'reject'", 1))
	c.expect(`FLUSH; SELECT state, (SELECT count(*) FROM millrace.rejected_rows) FROM millrace.queries`, "RUNNING|1")
}

func TestACatchUpCanBeCancelledOrDropped(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{Slots: 2})
	c := connect(t, running)
	c.run(ordersSchema + `CREATE TABLE slow (n int) WITH (connector = 'datagen', number_of_rows = 100000, rows_per_second = 1);` + replaceQ + `AS SELECT count(*) FROM orders`)
	const freeSlots = `SELECT free_slots FROM millrace.task_managers`
	for _, code := range []string{"57014", "40001"} {
		other := connect(t, running)
		pending := other.PgConn().Exec(t.Context(), replaceQ+`AS SELECT count(*) FROM slow`)
		c.await(freeSlots, "0")
		c.expect(`FLUSH; SELECT * FROM q, (SELECT count(*) FROM millrace.queries) n`, "4|1")
		c.refuse(`ALTER STREAMING QUERY q SET (parallelism = 1)`, "55006")
		if code == "57014" {
			other.interrupt()
		} else {
			c.run(`DROP STREAMING QUERY q; DROP TABLE slow, orders`)
		}
		withCode(t, pending.Close(), code)
	}
	c.expect(freeSlots, "2")
}

func TestUpgradesOfQueriesWithInto(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.run(ordersSchema + `CREATE TABLE kept (who text PRIMARY KEY, total bigint); CREATE TABLE shared (n int); CREATE TABLE log ` + clickColumns + `;` +
		replaceQ + `INTO kept AS ` + totals + `GROUP BY who`)
	c.upgrade(`INTO kept AS `+totals+`WHERE amount > 2 GROUP BY who`, rebuilt)
	c.run(`UPDATE orders SET amount = 9 WHERE id > 2`)
	c.expect(`SELECT * FROM kept ORDER BY 1`, "ada|20, bob|9, cy|9")
	c.refuse(`DELETE FROM kept`, "55006")
	c.refuseUpgrade(`AS `+totals+`GROUP BY who`, "0A000", "another table")

	c.run(`DROP STREAMING QUERY q; INSERT INTO log VALUES ('a', 1);` + replaceQ + `INTO shared AS SELECT n FROM log`)
	c.upgrade(`INTO shared AS SELECT n + 1 FROM log`, mixed)
	c.expect(`INSERT INTO log VALUES ('a', 5); SELECT * FROM shared ORDER BY 1`, "1, 6")
	c.refuseUpgrade(`INTO shared AS SELECT max(n) FROM log`, "0A000", "is shared")
	c.refuseUpgrade(`INTO shared WITH (upgrade = 'discard_history') AS SELECT n FROM log`, "0A000", "cannot be taken back")
}
