//go:build integration

package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/connector/postgrestest"
)

func postgresOptions(connector, url string, more ...string) string {
	return fmt.Sprintf(" WITH (%s);", strings.Join(append(more, fmt.Sprintf("connector = '%s', url = '%s'", connector, url)), ", "))
}

func TestPostgresSinkTouchesOnlyItsColumns(t *testing.T) {
	t.Parallel()
	db, c := postgrestest.NewDatabase(t), newClient(t)
	db.Rows(`CREATE SCHEMA "a.b"; CREATE TABLE "a.b"."x""; --" (id serial, "Who; $1" text UNIQUE, total int CHECK (total < 100), note text DEFAULT 'new');
		INSERT INTO "a.b"."x""; --" ("Who; $1", note) VALUES ('ada', 'mine'), ('eve', 'hers')`)
	const target = `SELECT "Who; $1", total, note FROM "a.b"."x""; --" ORDER BY 1`
	c.run(`CREATE TABLE orders (id INT PRIMARY KEY, who TEXT, amount BIGINT);
		CREATE TABLE totals ("Who; $1" TEXT PRIMARY KEY, total BIGINT)` + postgresOptions("postgres", db.URL, `'schema-name' = 'a.b'`, `'table-name' = 'x"; --'`))
	c.run(`CREATE STREAMING QUERY q INTO totals AS SELECT who, sum(amount)::bigint FROM orders WHERE who IS NOT NULL GROUP BY who`)
	c.run(`INSERT INTO orders VALUES (1, 'ada', 1), (2, 'bob', 2), (3, 'ada', 3)`)
	c.run(`FLUSH`)
	db.Expect(target, "ada|4|mine, bob|2|new, eve|NULL|hers")
	c.run(`UPDATE orders SET who = 'ada' WHERE id = 2`)
	c.run(`FLUSH`)
	db.Expect(target, "ada|6|mine, eve|NULL|hers")

	c.run(`INSERT INTO orders VALUES (4, 'cy', 1), (5, 'dan', 500)`)
	c.refuseWith(`FLUSH`, "23514", "dan, 500")
	c.expect(`SELECT state, error LIKE '%dan, 500%' FROM millrace.queries`, "FAILED|t")
	db.Expect(target, "ada|6|mine, eve|NULL|hers")
	c.run(`UPDATE orders SET amount = 50 WHERE id = 5`)
	c.run(`ALTER STREAMING QUERY q RESUME`)
	c.run(`FLUSH`)
	db.Expect(target, "ada|6|mine, cy|1|new, dan|50|new, eve|NULL|hers")

	c.run(`INSERT INTO orders VALUES (6, 'fay', 5000000000)`)
	c.refuseWith(`FLUSH`, "22003", "row (fay, 5000000000)")
	c.run(`DROP STREAMING QUERY q`)
	db.Expect(`SELECT count(*) FROM "a.b".millrace_progress`, "0")
}

func TestPostgresSinkMatchesANullKey(t *testing.T) {
	t.Parallel()
	db, c := postgrestest.NewDatabase(t), newClient(t)
	db.Rows(`CREATE TABLE counts (who text UNIQUE, n bigint)`)
	c.run(`CREATE TABLE visits (who TEXT); CREATE TABLE counts` + postgresOptions("postgres", db.URL))
	c.run(`CREATE STREAMING QUERY q INTO counts AS SELECT who, count(*) AS n FROM visits GROUP BY who`)
	for _, step := range [][2]string{
		{`INSERT INTO visits VALUES (NULL), ('')`, "|1, NULL|1"},
		{`INSERT INTO visits VALUES (NULL)`, "|1, NULL|2"},
		{`DELETE FROM visits WHERE who IS NULL`, "|1"},
	} {
		c.run(step[0])
		c.run(`FLUSH`)
		db.Expect(`SELECT * FROM counts ORDER BY who`, step[1])
	}
}

func TestPostgresSinkFaultsAreNamedAtOnce(t *testing.T) {
	t.Parallel()
	db, c := postgrestest.NewDatabase(t), newClient(t)
	db.Rows(`CREATE TABLE totals (who text PRIMARY KEY, n bigint, twice bigint GENERATED ALWAYS AS (2 * n) STORED);
		CREATE TABLE plain (who text, n bigint); CREATE TABLE strict (who text PRIMARY KEY, n bigint, must int NOT NULL);
		CREATE VIEW seen AS SELECT 1 AS n`)
	sink := func(table string) string { return postgresOptions("postgres", db.URL, "table = '"+table+"'") }
	c.refuseWith(`CREATE TABLE s`+sink("total"), "42P01", `Perhaps you meant "totals"`)
	c.refuseWith(`CREATE TABLE s`+sink("seen"), "42809", "public.seen is not a table")
	c.refuseWith(`CREATE TABLE s (whom TEXT)`+sink("public.totals"), "42703", `Perhaps you meant "who"`)
	c.refuseWith(`CREATE TABLE s (n DATE)`+sink("totals"), "42804", "of type date, but of type bigint")
	c.refuseWith(`CREATE TABLE s (twice BIGINT)`+sink("totals"), "428C9", "is generated")
	c.refuseWith(`CREATE TABLE s`+postgresOptions("postgres", db.URL, "database = 'no_such'"), "3D000", `"no_such" does not exist`)

	c.run(`CREATE TABLE visits (who TEXT); CREATE TABLE keyless (who TEXT, n BIGINT)` + sink("totals") +
		`CREATE TABLE plain` + sink("plain") + `CREATE TABLE strict` + sink("strict"))
	const counts = ` AS SELECT who, count(*) AS n FROM visits GROUP BY who`
	c.refuseWith(`CREATE STREAMING QUERY q INTO keyless`+counts, "0A000", "PRIMARY KEY")
	c.refuseWith(`CREATE STREAMING QUERY q INTO plain`+counts, "42P10", "(who) is not a key of PostgreSQL table public.plain")
	c.refuseWith(`CREATE STREAMING QUERY q INTO strict`+counts, "23502", `"must"`)

	db.Rows("CREATE ROLE " + db.Name + " LOGIN")
	t.Cleanup(func() { db.Rows("DROP OWNED BY " + db.Name + "; DROP ROLE " + db.Name) })
	c.run(`CREATE TABLE totals` + postgresOptions("postgres", db.URL, "username = '"+db.Name+"'"))
	db.Rows("REVOKE CREATE ON SCHEMA public FROM public")
	c.refuseWith(`CREATE STREAMING QUERY q INTO totals`+counts, "42501", `CREATE TABLE IF NOT EXISTS "public"."millrace_progress"`)
	db.Rows("GRANT CREATE ON SCHEMA public TO " + db.Name + "; GRANT SELECT, INSERT, UPDATE ON totals TO " + db.Name)
	c.refuseWith(`CREATE STREAMING QUERY q INTO totals`+counts, "42501", "permission denied for table totals")
	db.Expect(`SELECT to_regclass('millrace_progress')`, "NULL")
	db.Rows("GRANT DELETE ON totals TO " + db.Name)
	c.run(`CREATE STREAMING QUERY q INTO totals` + counts)
	c.run(`INSERT INTO visits VALUES ('ada')`)
	c.run(`FLUSH`)
	db.Expect(`TABLE totals`, "ada|1|2")
	c.run(`DROP STREAMING QUERY q`)
}
