package server_test

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

func TestIfExistsAndIfNotExists(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (a int); CREATE MATERIALIZED VIEW q AS SELECT a FROM t`)
	c.refuse(`CREATE TABLE q (a int)`, "42P07")
	c.refuse(`CREATE STREAMING QUERY t AS SELECT a FROM t`, "42P07")
	c.expect(`CREATE TABLE IF NOT EXISTS t (b text)`, "CREATE TABLE")
	c.noticed(`relation "t" already exists, skipping`)
	c.run(`CREATE STREAMING QUERY IF NOT EXISTS q AS SELECT a + 1 FROM t`)
	c.noticed(`relation "q" already exists, skipping`)
	c.expect(`DROP MATERIALIZED VIEW IF EXISTS other`, "DROP MATERIALIZED VIEW")
	c.noticed(`materialized view "other" does not exist, skipping`)
	c.refuse(`DROP TABLE t`, "2BP01")
	c.expect(`DROP TABLE IF EXISTS other, t CASCADE`, "DROP TABLE")
	c.noticed(`table "other" does not exist, skipping`, `drop cascades to streaming query q`)
	c.expect(`SHOW TABLES`, "")
}

func TestAQueryWithIntoSaysWhereItsRowsAre(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (a int); CREATE TABLE kept (a int); CREATE TABLE void WITH (connector = 'blackhole');
		CREATE STREAMING QUERY keep INTO kept AS SELECT a FROM t; CREATE STREAMING QUERY lose INTO void AS SELECT a FROM t`)
	c.expect(`INSERT INTO t VALUES (1); SELECT * FROM kept`, "1")
	for name, want := range map[string]string{"keep": `SELECT * FROM "kept"`, "lose": "blackhole"} {
		if fault := c.refuse(`SELECT * FROM `+name, "42P01"); !strings.Contains(fault.Hint, want) {
			t.Errorf("the hint for %s is %q", name, fault.Hint)
		}
	}
}

func TestShow(t *testing.T) {
	c := connect(t, startServer(t, server.Config{Parallelism: 3}))
	const table, query = `CREATE TABLE t (a int) WITH (connector = 'datagen')`, `CREATE STREAMING QUERY q AS SELECT a, count(*) FROM t GROUP BY a`
	c.run(table + "; " + query)
	c.expect(`SHOW TABLES`, "q|sink, t|external")
	c.expect(`SHOW STREAMING QUERIES`, "q|RUNNING|3|0|NULL")
	c.expect(`SHOW CREATE TABLE t`, table)
	c.expect(`SHOW CREATE TABLE q`, query)
	c.expect(`SHOW CREATE STREAMING QUERY q`, query)
	c.refuse(`SHOW CREATE STREAMING QUERY t`, "42809")
	c.refuse(`SHOW CREATE TABLE other`, "42P01")
	if plan := c.run(`EXPLAIN ` + query); !strings.Contains(plan, "Aggregate") {
		t.Errorf("the plan is %s", plan)
	}

	c.expect(`ALTER TABLE t SET ('number-of-rows' = 5)`, "ALTER TABLE")
	c.noticed(`"q" keeps the options`)
	script := c.run(`SHOW CREATE TABLE t`)
	c.expect(`DROP TABLE t CASCADE; `+script+`; SELECT count(*) FROM t`, "5")
}

func TestSystemTables(t *testing.T) {
	c := connect(t, startServer(t, server.Config{Slots: 4, Memory: 4 << 20}))
	c.run(`CREATE TABLE queries (a int, b int); CREATE TABLE void WITH (connector = 'blackhole');
		CREATE STREAMING QUERY ratios AS SELECT a / b AS r FROM queries;
		CREATE STREAMING QUERY sums WITH (parallelism = 2) AS SELECT a, sum(6 / a) FROM queries GROUP BY a;
		INSERT INTO queries VALUES (1, 0), (2, 0), (0, 1), (3, 1)`)
	c.expect(`SELECT query, source, reason, detail FROM millrace.rejected_rows WHERE query = 'sums'`, "sums|queries|expression|division by zero")
	c.expect(`SELECT query, count(*) FROM millrace.rejected_rows GROUP BY 1 ORDER BY 1`, "ratios|2, sums|1")
	c.expect(`SELECT count(*) FROM millrace.rejected_rows`, "3")
	c.expect(`SELECT name, kind, rows FROM millrace.tables`, "queries|stored|4, ratios|sink|2, sums|sink|3, void|external|NULL")
	c.expect(`SELECT name, state, parallelism, rows_read, rows_written, rows_rejected, watermark FROM millrace.queries`,
		"ratios|RUNNING|1|4|2|2|NULL, sums|RUNNING|2|4|3|1|NULL")
	c.expect(`SELECT * FROM millrace.task_managers`, "local|in-process|4|1|1048576")
	c.expect(`SELECT query, max(subtask), max(slot) - min(slot) > 0 FROM millrace.subtasks GROUP BY 1 ORDER BY 1`, "ratios|0|f, sums|1|t")
	c.expect(`SELECT query, sum(bytes) > 0 FROM millrace.checkpoints WHERE completed_at <= now() AND duration >= INTERVAL '0' GROUP BY 1 ORDER BY 1`,
		"ratios|t, sums|t")
	c.expect(`DELETE FROM queries WHERE b = 0; SELECT query FROM millrace.rejected_rows`, "sums")
}
