//go:build integration

package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/connector/postgrestest"
)

const (
	ownSlots  = ` FROM pg_replication_slots WHERE database = current_database()`
	leftovers = `SELECT (SELECT count(*)` + ownSlots + `), (SELECT count(*) FROM pg_publication)`
)

// A following is a server that reads a database.
type following struct {
	*client
	db *postgrestest.Database
}

func follow(t *testing.T, upstream string) following {
	t.Parallel()
	db := postgrestest.NewDatabase(t)
	db.Rows(upstream)
	return following{newClient(t), db}
}

func (f following) cdc(more ...string) string {
	return postgresOptions("postgres-cdc", f.db.URL, more...)
}

// after runs statements in PostgreSQL, and waits for the queries to show them.
func (f following) after(upstream string) {
	f.t.Helper()
	f.db.Rows(upstream)
	f.run(`FLUSH`)
}

func TestPostgresCDCFollowsEveryKindOfChange(t *testing.T) {
	// Each table is large enough in one column to be stored out of line.
	const columns = ` (id int NOT NULL, n int, body text, unread int)`
	f := follow(t, `CREATE TABLE by_key`+columns+`; ALTER TABLE by_key ADD PRIMARY KEY (id);
		CREATE TABLE by_index`+columns+`; CREATE UNIQUE INDEX i ON by_index (id) INCLUDE (n); ALTER TABLE by_index REPLICA IDENTITY USING INDEX i;
		CREATE TABLE whole`+columns+`; ALTER TABLE whole REPLICA IDENTITY FULL;
		CREATE TABLE parted`+columns+` PARTITION BY RANGE (id); ALTER TABLE parted ADD PRIMARY KEY (id);
		CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF parted DEFAULT`)
	tables := []string{"by_key", "by_index", "whole", "parted"}
	each := func(statements string) (all string) {
		for _, name := range tables {
			all += strings.ReplaceAll(statements, "#", name) + ";"
		}
		return all
	}
	f.db.Rows(each(`ALTER TABLE # ALTER body SET STORAGE EXTERNAL; INSERT INTO # VALUES (1, 1, repeat('a', 9000)), (2, 2, ''), (3, 3, NULL)`))
	f.run(each(`CREATE TABLE # (n BIGINT, body TEXT)` + f.cdc()))
	union := strings.Join(strings.Split(strings.TrimSuffix(each(`SELECT '#' AS t, n, length(body) AS size, left(body, 1) AS start FROM #`), ";"), ";"), " UNION ALL ")
	const order = ` ORDER BY 1, 2, 3`
	f.expect(union+order, f.db.Rows(union+order))
	f.db.Expect(leftovers, "0|0")

	f.run(`CREATE STREAMING QUERY q WITH (parallelism = 2) AS ` + union)
	f.run(`CREATE STREAMING QUERY counted AS SELECT count(*) FROM whole`)
	f.db.Expect(leftovers, "2|2")
	for _, statements := range []string{
		`UPDATE # SET n = n + 10`,
		`UPDATE # SET id = id + 20 WHERE id = 1; UPDATE # SET unread = 1`,
		`INSERT INTO # VALUES (4, 4, repeat('b', 9000)); UPDATE # SET n = 5, id = 5 WHERE id = 4; DELETE FROM # WHERE id = 2`,
		`ALTER TABLE # ADD COLUMN later int DEFAULT 7; INSERT INTO # VALUES (6, 6), (7, 6); UPDATE # SET n = n + 1`,
		`SAVEPOINT s; DELETE FROM #; ROLLBACK TO s; DELETE FROM # WHERE id = 7`,
		`UPDATE # SET n = 0 WHERE id = 3; INSERT INTO # VALUES (8, 8); TRUNCATE #; INSERT INTO # VALUES (3, 30)`,
	} {
		f.after("BEGIN;" + each(statements) + "COMMIT")
		f.expect(`SELECT * FROM q`+order, f.db.Rows(union+order))
		f.expect(`SELECT * FROM counted`, f.db.Rows(`SELECT count(*) FROM whole`))
	}
	f.run(`DROP STREAMING QUERY q, counted`)
	f.noticed()
	f.db.Expect(leftovers, "0|0")
	f.expect(`SELECT count(*) FROM millrace.replication_slots`, "0")
}

func TestPostgresTypesSurviveARoundTrip(t *testing.T) {
	const columns = `(id int PRIMARY KEY, b boolean, r real, d double precision, n numeric, v varchar(9), day date, ts timestamp(3), tz timestamptz,
		clock time, span interval, raw bytea, u uuid, j jsonb, list int[], words text[], address %s, mood %s)`
	theirs, ours := fmt.Sprintf(columns, "inet", "mood"), fmt.Sprintf(columns, "text", "text")
	f := follow(t, `CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE a `+theirs+`; CREATE TABLE b `+theirs+`;
		INSERT INTO a VALUES (1, true, 0.1, 1.0000000000000002, 1.50, E'é\t\n\\.', '2026-03-04', '2026-03-04 05:06:07.891', '2026-03-04 05:06+02',
			'24:00', '-1 year 2 days -00:00:03.5', '\x005c', gen_random_uuid(), '{"a": [1, "\\"]}', '{1,NULL}', '{"a,b","","\""}', '::1', 'ok');
		INSERT INTO a (id, d) VALUES (2, 'NaN')`)
	for _, setting := range []string{"datestyle = 'SQL, DMY'", "timezone = 'Asia/Kolkata'", "intervalstyle = sql_standard", "bytea_output = escape", "extra_float_digits = -3"} {
		f.db.Rows("ALTER DATABASE " + f.db.Name + " SET " + setting)
	}
	f.run(`CREATE TABLE a ` + ours + f.cdc() + `CREATE TABLE b ` + ours + postgresOptions("postgres", f.db.URL))
	f.run(`CREATE STREAMING QUERY q INTO b AS SELECT * FROM a`)
	f.run(`FLUSH`)
	f.db.Expect(`TABLE b ORDER BY id`, f.db.Rows(`TABLE a ORDER BY id`))
	f.after(`UPDATE a SET id = id + 2`)
	f.db.Expect(`TABLE b ORDER BY id`, f.db.Rows(`TABLE a ORDER BY id`))
}

func TestPostgresCharLosesItsPadding(t *testing.T) {
	f := follow(t, `CREATE DOMAIN code AS char(3); CREATE TABLE t (k char(4) PRIMARY KEY, c code, v varchar(4));
		INSERT INTO t VALUES ('a', '', 'x '), ('b', NULL, '')`)
	const lengths = `SELECT k || '.', length(c), length(v) FROM t`
	f.run(`CREATE TABLE t (k TEXT PRIMARY KEY, c TEXT, v TEXT)` + f.cdc())
	f.run(`CREATE STREAMING QUERY q AS SELECT k || '.' AS k, length(c) AS c, length(v) AS v FROM t`)
	f.after(`UPDATE t SET k = ' c', c = 'z' WHERE k = 'b'; INSERT INTO t VALUES ('d', '', ' ')`)
	f.expect(`SELECT * FROM q ORDER BY 1`, f.db.Rows(lengths+` ORDER BY 1`))
	f.expect(lengths+` ORDER BY 1`, " c.|1|0, a.|0|2, d.|0|1")
}

func TestPostgresCDCRejectsWhatItCannotHold(t *testing.T) {
	f := follow(t, `CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t VALUES (1, 'NaN'), (2, 2), (3, 0)`)
	f.run(`CREATE TABLE t (id INT PRIMARY KEY, n NUMERIC, share AS (10 / n)::int)` + f.cdc())
	f.refuseWith(`SELECT n FROM t`, "0A000", `column "n"`)
	f.expect(`SELECT count(*) FROM t`, "3")
	f.run(`CREATE STREAMING QUERY q AS SELECT id, share FROM t`)
	f.run(`FLUSH`)
	f.expect(`SELECT * FROM q`, "2|5")
	f.expect(`SELECT source, reason, raw LIKE '%NaN%' FROM millrace.rejected_rows ORDER BY 2`, "t|expression|f, t|parse|t")
	f.after(`UPDATE t SET n = 1 WHERE id <> 2`)
	f.expect(`SELECT * FROM q ORDER BY id`, "1|10, 2|5, 3|10")
	f.expect(`SELECT count(*) FROM millrace.rejected_rows`, "0")
}

func TestPostgresSnapshotRowsAreNeverLate(t *testing.T) {
	const disordered = ` SELECT n, timestamp '2026-01-01' + (n %% 2) * interval '1 hour' FROM generate_series(1, %d) n`
	f := follow(t, `CREATE TABLE filled (id int PRIMARY KEY, ts timestamp); CREATE TABLE empty (LIKE filled INCLUDING ALL);
		INSERT INTO filled`+fmt.Sprintf(disordered, 6000))
	for _, name := range []string{"filled", "empty"} {
		f.run(`CREATE TABLE ` + name + ` (id INT, ts TIMESTAMP, WATERMARK FOR ts AS ts)` + f.cdc())
		f.run(`CREATE STREAMING QUERY of_` + name + ` AS SELECT count(*) FROM TUMBLE(` + name + `, ts, INTERVAL '1 minute') GROUP BY window_start, window_end`)
	}
	f.after(`INSERT INTO empty` + fmt.Sprintf(disordered, 2) + `; INSERT INTO filled VALUES (0, '2026-01-01')`)
	f.expect(`SELECT * FROM of_filled`, "3000")
	f.expect(`SELECT query, reason FROM millrace.rejected_rows ORDER BY 1`, "of_empty|late, of_filled|late")
}

func TestPostgresSlotMovesWithCheckpoints(t *testing.T) {
	f := follow(t, `CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other (n int)`)
	f.run(`CREATE TABLE t (id INT)` + f.cdc(`'slot.name' = 'mine'`))
	f.run(`CREATE STREAMING QUERY q WITH (checkpoint_interval = '1 hour') AS SELECT * FROM t`)
	f.run(`FLUSH`)
	passed := func(place string) string { return `SELECT confirmed_flush_lsn >= '` + place + `'` + ownSlots }
	const end = `SELECT pg_current_wal_insert_lsn()`
	f.db.Await(passed(f.db.Rows(`INSERT INTO other VALUES (1);`+end)), "t")

	// A second reader's slot is the clock: by the time that it has moved on twice, the first would have too.
	f.db.Rows(`CREATE TABLE quiet (id int PRIMARY KEY)`)
	f.run(`CREATE TABLE quiet (id INT)` + f.cdc())
	f.run(`CREATE STREAMING QUERY clock AS SELECT * FROM quiet`)
	inserted := f.db.Rows(`INSERT INTO t VALUES (1);` + end)
	for range 2 {
		f.db.Await(passed(f.db.Rows(`INSERT INTO other VALUES (1);`+end))+` AND slot_name LIKE 'millrace_clock_%'`, "t")
	}
	f.run(`DROP STREAMING QUERY clock`)
	f.db.Expect(passed(inserted), "f")
	f.run(`FLUSH`)
	f.db.Await(passed(inserted), "t")

	f.run(`ALTER STREAMING QUERY q PAUSE`)
	f.noticed(`retains WAL for replication slot "mine_q_`)
	f.db.Await(`SELECT active`+ownSlots, "f")
	f.db.Rows(`INSERT INTO t SELECT generate_series(2, 20000)`)
	f.expect(`SELECT query, tables, state, retained_wal_bytes > 1000000, error FROM millrace.replication_slots`, "q|public.t|HALTED|t|NULL")
	f.run(`ALTER STREAMING QUERY q RESUME`)
	f.run(`FLUSH`)
	f.expect(`SELECT count(*) FROM q`, "20000")
}

func TestPostgresCDCFailsClearly(t *testing.T) {
	f := follow(t, `SELECT`)
	for i, c := range []struct{ upstream, code, words string }{
		{`ALTER TABLE t DROP COLUMN n`, "42703", `column "n" of PostgreSQL table public.t was dropped`},
		{`ALTER TABLE t DROP COLUMN n, ADD COLUMN n int`, "42703", "was dropped"},
		{`ALTER TABLE t ALTER n TYPE text`, "42804", "from integer to text"},
		{`ALTER TABLE t ALTER n TYPE text; INSERT INTO t VALUES (1, '1'); ALTER TABLE t ALTER n TYPE int USING 2`, "42804", "from integer to text"},
		{`DROP TABLE t`, "42P01", "public.t was dropped"},
		{`SELECT pg_drop_replication_slot(slot_name)` + ownSlots, "42704", "no longer exists"},
		{`INSERT INTO t VALUES (1, 1); COMMIT; SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn())` + ownSlots, "55000", "has moved on"},
	} {
		f.db.Rows(`DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, n int)`)
		if i == 0 {
			f.run(`CREATE TABLE t (id INT, n INT)` + f.cdc())
		}
		f.run(`CREATE STREAMING QUERY q AS SELECT * FROM t`)
		f.run(`FLUSH`)
		f.run(`ALTER STREAMING QUERY q PAUSE`)
		f.db.Await(`SELECT active`+ownSlots, "f")
		f.db.Rows(c.upstream)
		f.run(`ALTER STREAMING QUERY q RESUME`)
		f.refuseWith(`FLUSH`, c.code, c.words)
		f.expect(`SELECT state FROM millrace.queries`, "FAILED")
		f.run(`DROP STREAMING QUERY q`)
		f.db.Expect(leftovers, "0|0")
	}
}

func TestPostgresCDCFaultsAreNamedAtOnce(t *testing.T) {
	f := follow(t, `CREATE TABLE t (id bigint PRIMARY KEY, n int UNIQUE, twice int GENERATED ALWAYS AS (2 * n) STORED);
		CREATE TABLE keyless (id int); CREATE UNLOGGED TABLE fleeting (id int PRIMARY KEY);
		CREATE PUBLICATION inserts FOR TABLE t WITH (publish = 'insert'); CREATE PUBLICATION "it's all" FOR TABLE t, keyless`)
	f.refuseWith(`CREATE TABLE t (id INT)`+f.cdc(), "42804", "of type integer, but of type bigint")
	f.refuseWith(`CREATE TABLE t (twice INT)`+f.cdc(), "0A000", "is generated")
	f.refuseWith(`CREATE TABLE t (n INT PRIMARY KEY)`+f.cdc(), "42P10", "Its primary key is (id)")
	f.refuseWith(`CREATE TABLE keyless (id INT)`+f.cdc(), "55000", "REPLICA IDENTITY FULL")
	f.refuseWith(`CREATE TABLE fleeting (id INT)`+f.cdc(), "55000", "SET LOGGED")
	f.refuseWith(`CREATE TABLE t (n INT)`+f.cdc(`publication = 'inserts'`), "55000", "does not publish all changes")
	f.refuseWith(`CREATE TABLE t (n INT)`+f.cdc(`'scan.startup.mode' = 'latest-offset'`), "22023", "initial")

	role := "username = '" + f.db.Name + "'"
	f.db.Rows("CREATE ROLE " + f.db.Name + " LOGIN")
	t.Cleanup(func() { f.db.Rows("DROP OWNED BY " + f.db.Name + "; DROP ROLE " + f.db.Name) })
	f.refuseWith(`CREATE TABLE t (n INT)`+f.cdc(role), "42501", "permission denied for table t")
	f.db.Rows("GRANT SELECT ON t TO " + f.db.Name)
	f.refuseWith(`CREATE TABLE t (n INT)`+f.cdc(role), "42501", "REPLICATION")
	f.db.Rows("ALTER ROLE " + f.db.Name + " REPLICATION")
	f.run(`CREATE TABLE t (n INT)` + f.cdc(role))
	f.refuseWith(`CREATE STREAMING QUERY q AS SELECT * FROM t`, "42501", "publication = 'name'")
	f.expect(`SELECT count(*) FROM millrace.replication_slots`, "0")

	f.run(`ALTER TABLE t SET (publication = 'it''s all')`)
	f.run(`CREATE STREAMING QUERY q AS SELECT * FROM t`)
	f.after(`INSERT INTO keyless VALUES (1); INSERT INTO t VALUES (1, 2)`)
	f.expect(`SELECT * FROM q`, "2")
	f.run(`DROP STREAMING QUERY q`)
	f.db.Expect(leftovers, "0|2")
}

func TestPostgresOutage(t *testing.T) {
	f := follow(t, `CREATE TABLE t (id int PRIMARY KEY)`)
	// A role that may have no connections finds the server as good as gone.
	allow := func(connections int) {
		f.db.Rows(fmt.Sprintf("ALTER ROLE %s CONNECTION LIMIT %d", f.db.Name, connections))
		f.db.Rows("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '" + f.db.Name + "'")
	}
	f.db.Rows(strings.ReplaceAll("CREATE ROLE @ LOGIN REPLICATION; ALTER TABLE t OWNER TO @; GRANT CREATE ON DATABASE @ TO @", "@", f.db.Name))
	t.Cleanup(func() { f.db.Rows("DROP OWNED BY " + f.db.Name + "; DROP ROLE " + f.db.Name) })
	f.run(`CREATE TABLE t (id INT)` + f.cdc("username = '"+f.db.Name+"'"))
	f.run(`CREATE STREAMING QUERY q AS SELECT * FROM t`)
	f.after(`INSERT INTO t VALUES (1)`)

	allow(0)
	f.db.Rows(`INSERT INTO t VALUES (2)`)
	f.refuseWith(`FLUSH`, "53300", "too many connections")
	f.expect(`SELECT state, error LIKE '%too many connections%' FROM millrace.queries`, "RUNNING|t")
	f.expect(`SELECT state, retained_wal_bytes FROM millrace.replication_slots`, "RETRYING|NULL")
	allow(-1)
	f.run(`FLUSH`)
	f.expect(`SELECT * FROM q ORDER BY id`, "1, 2")
	f.expect(`SELECT error FROM millrace.queries`, "NULL")

	allow(0)
	f.run(`DROP STREAMING QUERY q`)
	f.noticed(`slot "millrace_q_\w+" is left in PostgreSQL.*pg_drop_replication_slot`)
	f.expect(`SELECT query, state FROM millrace.replication_slots`, "q|DROPPING")
	allow(-1)
	f.db.Await(leftovers, "0|0")
}

func TestPostgresQueryTakesANewLogin(t *testing.T) {
	f := follow(t, `CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE copied (id int PRIMARY KEY)`)
	first, second := f.db.Name+"_1", f.db.Name+"_2"
	f.db.Rows("CREATE ROLE " + first + " LOGIN SUPERUSER; CREATE ROLE " + second + " LOGIN SUPERUSER")
	t.Cleanup(func() { f.db.Rows("DROP OWNED BY " + first + "; DROP ROLE " + first + ", " + second) })
	f.run(`CREATE TABLE t (id INT PRIMARY KEY)` + f.cdc("username = '"+first+"'"))
	f.run(`CREATE TABLE copied` + postgresOptions("postgres", f.db.URL, "username = '"+first+"'"))
	f.run(`CREATE STREAMING QUERY q INTO copied AS SELECT * FROM t`)
	f.after(`INSERT INTO t VALUES (1)`)

	f.db.Rows("ALTER ROLE " + first + " NOLOGIN")
	f.db.Rows("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '" + first + "'")
	f.db.Rows(`INSERT INTO t VALUES (2)`)
	f.refuseWith(`FLUSH`, "28000", "not permitted to log in")
	f.run(`BEGIN; ALTER TABLE t SET (username = '` + second + `'); ROLLBACK`)
	f.expect(`SELECT error LIKE '%not permitted to log in%' FROM millrace.replication_slots`, "t")
	f.run(`ALTER TABLE t SET (username = '` + second + `'); ALTER TABLE copied SET (username = '` + second + `')`)
	f.noticed()
	f.run(`ALTER STREAMING QUERY q RESUME`)
	f.after(`DELETE FROM t WHERE id = 1`)
	f.db.Expect(`TABLE copied`, "2")
	f.run(`DROP STREAMING QUERY q`)
	f.noticed()
	f.db.Expect(leftovers+`, (SELECT count(*) FROM millrace_progress)`, "0|0|0")
}

func TestPostgresCDCThroughRescalingAndRestore(t *testing.T) {
	f := follow(t, `CREATE TABLE t (id int PRIMARY KEY)`)
	f.run(`CREATE TABLE t (id INT)` + f.cdc())
	f.run(`CREATE STREAMING QUERY q WITH (parallelism = 1) AS SELECT id % 2 AS odd, count(*) FROM t GROUP BY 1`)
	f.after(`INSERT INTO t VALUES (1), (2)`)
	f.run(`ALTER STREAMING QUERY q SET (parallelism = 3)`)
	f.after(`INSERT INTO t VALUES (3)`)
	f.expect(`SELECT * FROM q ORDER BY 1`, "0|1, 1|2")

	early := restore(t, f.run(`BACKUP TO '`+t.TempDir()+`'`))
	early.run(`ALTER STREAMING QUERY q RESUME`)
	early.refuseWith(`FLUSH`, "55006", "the original still reads")
	early.run(`DROP STREAMING QUERY q`)
	early.noticed("is left in PostgreSQL, because the query was restored")
	f.after(`DELETE FROM t WHERE id = 1`)

	f.run(`ALTER STREAMING QUERY q PAUSE`)
	f.db.Await(`SELECT active`+ownSlots, "f")
	f.client = restore(t, f.run(`BACKUP TO '`+t.TempDir()+`'`))
	f.run(`ALTER STREAMING QUERY q RESUME`)
	f.after(`INSERT INTO t VALUES (4)`)
	f.expect(`SELECT * FROM q ORDER BY 1`, "0|2, 1|1")
	f.run(`DROP STREAMING QUERY q`)
	f.db.Expect(leftovers, "0|0")
}

func TestPostgresCDCThroughUpgrades(t *testing.T) {
	f := follow(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2); CREATE TABLE sums (odd int PRIMARY KEY, n bigint)`)
	f.run(`CREATE TABLE t (id INT)` + f.cdc() + `CREATE TABLE sums (odd INT PRIMARY KEY, n BIGINT)` + postgresOptions("postgres", f.db.URL))
	f.run(replaceQ + `AS SELECT id % 2 AS odd, count(*) AS n FROM t GROUP BY 1; CREATE STREAMING QUERY send INTO sums AS SELECT * FROM q`)
	f.upgrade(`AS SELECT id % 2 AS odd, count(*) * 10 AS n FROM t GROUP BY 1`, keptState)
	f.after(`INSERT INTO t VALUES (3)`)
	f.db.Expect(`SELECT * FROM sums ORDER BY 1`, "0|10, 1|20")
	f.upgrade(`AS SELECT id % 2 AS odd, sum(id) AS n FROM t GROUP BY 1`, rebuilt)
	f.after(`DELETE FROM t WHERE id = 1`)
	f.db.Expect(`SELECT * FROM sums ORDER BY 1`, "0|2, 1|3")
	f.db.Expect(leftovers, "1|1")

	f.refuseWith(`CREATE OR REPLACE STREAMING QUERY send INTO sums AS SELECT odd, n + 1 FROM q`, "0A000", "cannot be taken back")
	f.run(`CREATE OR REPLACE STREAMING QUERY send INTO sums WITH (parallelism = 3) AS SELECT * FROM q`)
	f.after(`INSERT INTO t VALUES (4)`)
	f.db.Expect(`SELECT * FROM sums ORDER BY 1`, "0|6, 1|3")
}
