package server_test

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

const streamingSchema = `
	CREATE TABLE events (ts timestamptz, place ROW(x int, y int), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND) WITH (retention = '36000 days');
	CREATE TABLE archive (ts timestamptz PRIMARY KEY DEFAULT now());
	CREATE TABLE ticks (n int) WITH (connector = 'datagen', 'number-of-rows' = '5');
	CREATE VIEW recent AS SELECT ts FROM events;
	CREATE STREAMING QUERY counts AS SELECT count(*) FROM events;
	CREATE STREAMING QUERY archiving INTO archive AS SELECT DISTINCT ts FROM events WHERE ts IS NOT NULL;
	CREATE FUNCTION twice(n int) RETURNS int RETURN 2 * n`

func TestCatalogsListStreamingObjects(t *testing.T) {
	c := newClient(t)
	c.run(streamingSchema)
	c.expect(`SELECT relname, relkind, relispopulated, reloptions, obj_description(oid) FROM pg_class WHERE relnamespace = 2200 AND relkind <> 'i' ORDER BY 1`,
		`archive|r|t|NULL|NULL, archiving|m|f|NULL|Streaming query into archive, counts|m|t|NULL|NULL, `+
			`events|r|t|{"retention=36000 days"}|NULL, recent|v|t|NULL|NULL, ticks|f|t|NULL|NULL`)
	c.expect(`SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'public' ORDER BY 1`,
		"archive|BASE TABLE, counts|MATERIALIZED VIEW, events|BASE TABLE, recent|VIEW, ticks|FOREIGN")
	c.expect(`SELECT definition FROM pg_matviews WHERE matviewname = 'counts'`, " SELECT count(*) FROM events;")
	c.expect(`SELECT count(*) FROM information_schema.views i, millrace.views m WHERE i.table_name = m.name`, "1")
	c.run(`INSERT INTO events VALUES (now(), NULL), (now(), NULL)`)
	c.expect(`SELECT reltuples, pg_table_size(oid) = bytes FROM pg_class JOIN millrace.tables ON name = relname WHERE name = 'events'`, "2|t")
}

func TestOIDsOutliveRestartsAndOtherObjects(t *testing.T) {
	const oids = `SELECT relname::text, oid FROM pg_class UNION ALL SELECT conname, oid FROM pg_constraint UNION ALL SELECT adbin, oid FROM pg_attrdef
		UNION ALL SELECT proname, oid FROM pg_proc UNION ALL SELECT rolname, oid FROM pg_roles UNION ALL SELECT srvname, oid FROM pg_foreign_server`
	const kept = `SELECT * FROM (` + oids + `) o (name, oid) WHERE name NOT LIKE 'aa%' ORDER BY 1, 2`
	restarted := startRestartable(t, variant{parallelism: 1})
	c := connect(t, restarted.running)
	c.run(`CREATE TABLE aa (n int PRIMARY KEY); CREATE FUNCTION aa() RETURNS int RETURN 1; CREATE USER aa; CREATE USER grace;` + streamingSchema)
	before, dropped := c.run(kept), c.run(`SELECT 'aa'::regclass::oid`)
	c.run(`DROP TABLE aa; DROP FUNCTION aa; DROP USER aa; CREATE TABLE aa (n int)`)
	if err := restarted.Restart(); err != nil {
		t.Fatal(err)
	}
	c = connect(t, restarted.running)
	c.expect(kept, before)
	c.expect(`SELECT 'aa'::regclass::oid <> `+dropped, "t")
}

func TestDefaultsAreShownAsSQLThatMakesThemAgain(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (n int)`)
	const shown = `SELECT column_default FROM information_schema.columns WHERE table_name = 't'`
	for column, written := range map[string]string{
		"text": "current_user", "date": "current_date - 1", "text[]": "'{a,b}'", "timestamptz(3)": "now()", "varchar(5)": "'it''s'", "ROW(x int)": "'(1)'",
	} {
		c.run(`DROP TABLE t; CREATE TABLE t (a ` + column + ` DEFAULT ` + written + `)`)
		first := c.run(shown)
		c.run(`DROP TABLE t; CREATE TABLE t (a ` + column + ` DEFAULT ` + first + `)`)
		if c.expect(shown, first); first == "NULL" {
			t.Errorf("the default %s is not shown", written)
		}
	}
}

func TestCatalogsTellUsersApart(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (n int); CREATE USER writer; CREATE USER reader READ ONLY`)
	c.expect(`SELECT rolname, rolsuper, has_table_privilege(rolname, 't', 'select'), has_table_privilege(oid, 't', 'insert'),
		has_schema_privilege(rolname, 'public', 'create'), pg_has_role(rolname, 'writer', 'member') FROM pg_roles WHERE rolcanlogin ORDER BY 1`,
		"ada|t|t|t|t|t, reader|f|t|f|f|f, writer|f|t|t|t|t")
}

func TestCatalogTypesCrossTheWireInBinary(t *testing.T) {
	c := connect(t, startServer(t, server.Config{}))
	c.run(`CREATE TABLE t (n int PRIMARY KEY)`)
	var (
		oid          uint32
		kind         byte
		name, quoted string
		schemas      []string
	)
	const query = `SELECT oid, relkind, relname, oid::regclass, current_schemas(true) FROM pg_class WHERE oid = $1::regclass AND relnamespace = $2 AND relname = $3`
	err := c.QueryRow(t.Context(), query, "public.t", uint32(2200), "t").Scan(&oid, &kind, &name, &quoted, &schemas)
	if err != nil || oid < 16384 || kind != 'r' || name != "t" || quoted != "t" || strings.Join(schemas, " ") != "pg_catalog public" {
		t.Fatal(oid, kind, name, quoted, schemas, err)
	}
}

// These have the form of the queries with which Grafana's data source fills its query builder.
func TestGrafanaFindsTablesAndColumns(t *testing.T) {
	const onPath = `quote_ident(table_schema) IN (
		SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END
		FROM generate_series(
			array_lower(string_to_array(current_setting('search_path'), ','), 1), array_upper(string_to_array(current_setting('search_path'), ','), 1)
		) AS i, string_to_array(current_setting('search_path'), ',') s)`
	columnsOf := func(table string) string {
		return strings.ReplaceAll(`SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
			WHERE CASE WHEN array_length(parse_ident(?), 1) = 2
			THEN quote_ident(table_schema) = (parse_ident(?))[1] AND quote_ident(table_name) = (parse_ident(?))[2]
			ELSE quote_ident(table_name) = ? AND `+onPath+` END`, "?", "'"+table+"'")
	}
	c := newClient(t)
	c.run(streamingSchema)
	c.expect(`SELECT current_setting('server_version_num')::int/100 AS version`, "1500")
	c.expect(`SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'`, "")
	c.expect(`SELECT schema_name FROM information_schema.schemata WHERE schema_name NOT IN ('information_schema', 'pg_catalog') ORDER BY schema_name`, "millrace, public")
	c.expect(`SELECT CASE WHEN `+onPath+` THEN quote_ident(table_name) ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
		FROM information_schema.tables WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog')
		ORDER BY CASE WHEN `+onPath+` THEN 0 ELSE 1 END, 1 LIMIT 6`, "archive, counts, events, recent, ticks, millrace.checkpoints")
	c.expect(columnsOf("counts"), "count|bigint")
	c.expect(columnsOf("millrace.views"), "name|text, definition|text")

	c.run(`INSERT INTO events VALUES ('2026-01-01 00:00:30+00', NULL), ('2026-01-01 00:00:40+00', NULL)`)
	c.expect(`SELECT floor(extract(epoch FROM ts)/60)*60 AS "time", count(*) FROM archive
		WHERE ts BETWEEN '2026-01-01T00:00:00.5Z' AND '2026-01-02T00:00:00Z' GROUP BY 1 ORDER BY 1`, "1767225600|2")
}
