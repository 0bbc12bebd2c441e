package server_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-sql/millrace/server"
)

const everyType = `CREATE TABLE t (b bool, i2 smallint, i4 int, i8 bigint, f4 real, f8 float8, n numeric(10,2),
	s text, v varchar(5), d date, ts timestamp(3), tz timestamptz, iv interval)`

const everyValue = "t|-2|3|4|1.5|-0.25|12.35|né|abc|2026-03-04|2026-03-04 05:06:07.123|2026-03-04 05:06:07.123456+00|01:30:00"

func everyArgument() []any {
	at := time.Date(2026, 3, 4, 5, 6, 7, 123_456_000, time.UTC)
	return []any{true, -2, 3, 4, 1.5, -0.25, 12.345, "né", "abc", at, at, at, 90 * time.Minute}
}

func TestEveryTypeTravelsInBinary(t *testing.T) {
	c := newClient(t)
	c.run(everyType)
	const insert = `INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`
	for _, arguments := range [][]any{everyArgument(), make([]any, 13)} {
		if _, err := c.Exec(t.Context(), insert, arguments...); err != nil {
			t.Fatal(err)
		}
	}
	c.expect(`SELECT * FROM t ORDER BY b`, everyValue+", NULL"+strings.Repeat("|NULL", 12))

	rows, _ := c.Query(t.Context(), `SELECT * FROM t WHERE i4 = $1`, 3)
	var described []string
	for _, f := range rows.FieldDescriptions() {
		described = append(described, fmt.Sprint(f.DataTypeOID, f.DataTypeSize, f.TypeModifier))
	}
	const want = "16 1 -1, 21 2 -1, 23 4 -1, 20 8 -1, 700 4 -1, 701 8 -1, 1700 -1 655366, 25 -1 -1, 1043 -1 9, 1082 4 -1, 1114 8 3, 1184 8 -1, 1186 16 -1"
	if got := strings.Join(described, ", "); got != want {
		t.Errorf("the columns are %s, want %s", got, want)
	}
	// What pgx decoded goes back in through a binary COPY.
	values, err := pgx.CollectRows(rows, pgx.CollectableRow.Values)
	if err != nil {
		t.Fatal(err)
	}
	c.run(`DELETE FROM t`)
	columns := strings.Fields("b i2 i4 i8 f4 f8 n s v d ts tz iv")
	if n, err := c.CopyFrom(t.Context(), pgx.Identifier{"t"}, columns, pgx.CopyFromRows(values)); n != 1 || err != nil {
		t.Fatalf("copied %d rows, %v", n, err)
	}
	c.expect(`SELECT * FROM t`, everyValue)
}

func TestDeclaredAndInferredParameters(t *testing.T) {
	c := newClient(t)
	description, err := c.PgConn().Prepare(t.Context(), "s", `SELECT $1 + 1, $2 < now(), $3`, []uint32{pgtype.Int8OID, 0})
	if err != nil || fmt.Sprint(description.ParamOIDs) != "[20 1184 25]" {
		t.Fatalf("got %+v, %v", description, err)
	}
	c.expect(`DEALLOCATE s`, "DEALLOCATE")
	c.refuse(`DEALLOCATE s`, "26000")
	c.expect(`DEALLOCATE ALL`, "DEALLOCATE ALL")
	c.refuse(`SELECT $1`, "42P02")
	if err := c.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAPreparedStatementFollowsTheCatalog(t *testing.T) {
	c := newClient(t)
	read := func() (value any, err error) { return value, c.QueryRow(t.Context(), `SELECT a FROM t`).Scan(&value) }
	for _, n := range []string{"1", "2"} {
		c.run(`DROP TABLE IF EXISTS t; CREATE TABLE t (a int); INSERT INTO t VALUES (` + n + `)`)
		if got, err := read(); fmt.Sprint(got) != n || err != nil {
			t.Fatalf("got %v, %v; want %s", got, err, n)
		}
	}
	c.run(`DROP TABLE t; CREATE TABLE t (a text)`)
	_, err := read()
	withCode(t, err, "0A000")
}

func TestAPipelineIsOneTransaction(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (a int PRIMARY KEY)`)
	var pipeline pgx.Batch
	for _, a := range []int{1, 2, 2, 3} {
		pipeline.Queue(`INSERT INTO t VALUES ($1)`, a)
	}
	withCode(t, c.SendBatch(t.Context(), &pipeline).Close(), "23505")
	c.expect(`SELECT count(*) FROM t`, "0")
}

func TestErrorsPointAtCharacters(t *testing.T) {
	c := newClient(t)
	for text, want := range map[string]int32{`SELECT 'é'; SELECT * FROM nowhere`: 27, `SELECT '€'; FLUSH nowhere`: 19} {
		if fault := c.refuse(text, "42P01"); fault.Position != want {
			t.Errorf("%s fails at %d, want %d", text, fault.Position, want)
		}
	}
}

func TestCopyIsAllOrNothing(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (a int PRIMARY KEY, b text DEFAULT 'none'); CREATE STREAMING QUERY q AS SELECT count(*) FROM t`)
	copyFrom := func(text string, data ...io.Reader) error {
		_, err := c.PgConn().CopyFrom(t.Context(), io.MultiReader(data...), text)
		return err
	}
	data, givesUp := strings.NewReader, iotest.ErrReader(io.ErrUnexpectedEOF)
	withCode(t, copyFrom(`COPY t FROM STDIN`, data("1\tx\nbad\ty\n")), "22P02")
	withCode(t, copyFrom(`COPY t FROM STDIN`, data("1\tx\n1\ty\n")), "23505")
	withCode(t, copyFrom(`COPY t FROM STDIN`, data("1\tx\n\\N\ty\n")), "23502")
	withCode(t, copyFrom(`COPY t FROM STDIN`, data("1\tx\n"), givesUp), "57014")
	withCode(t, copyFrom(`COPY t FROM STDIN`, data("1\tx\n\\.\n"), givesUp), "57014")
	withCode(t, copyFrom(`COPY nowhere FROM STDIN`, data("1\n")), "42P01")
	c.expect(`SELECT * FROM q`, "0")

	tag, err := c.PgConn().CopyFrom(t.Context(), data("a\n1\n2\n"), `COPY t (a) FROM STDIN (FORMAT csv, HEADER)`)
	if tag.String() != "COPY 2" || err != nil {
		t.Fatalf("got %s, %v", tag, err)
	}
	c.expect(`SELECT * FROM t ORDER BY a`, "1|none, 2|none")
	c.expect(`SELECT * FROM q`, "2")
}

const endless = `CREATE TABLE endless (a bigint) WITH (connector = 'datagen', 'number-of-rows' = 1000000000000)`

func TestAQueryCanBeCancelled(t *testing.T) {
	c := newClient(t)
	c.run(endless)
	rows, _ := c.Query(t.Context(), `SELECT a FROM endless`)
	if !rows.Next() {
		t.Fatal(rows.Err())
	}
	if err := c.PgConn().CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	rows.Close()
	withCode(t, rows.Err(), "57014")

	c.run(`SET statement_timeout = '5ms'`)
	if fault := c.refuse(`SELECT sum(a % 2) FROM endless`, "57014"); !strings.Contains(fault.Message, "timeout") {
		t.Errorf("got %q", fault.Message)
	}
	c.expect(`RESET statement_timeout; SELECT 1`, "1")
}

func TestSettings(t *testing.T) {
	running := startServer(t, server.Config{})
	c := connect(t, running)
	reported := func(name, want string) {
		t.Helper()
		if got := c.PgConn().ParameterStatus(name); got != want {
			t.Errorf("%s is reported as %q, want %q", name, got, want)
		}
	}
	for name, want := range map[string]string{
		"server_version": "15.0", "client_encoding": "UTF8", "DateStyle": "ISO, MDY", "TimeZone": "UTC",
		"integer_datetimes": "on", "standard_conforming_strings": "on", "session_authorization": "ada",
	} {
		reported(name, want)
		c.expect("SHOW "+name, want)
	}
	c.expect(`SET extra_float_digits = 3; SET TIME ZONE 'Etc/UTC'; SET DateStyle TO ISO; SET NAMES 'utf-8';
		SET search_path = "$user", public; SET application_name = 'report'`, "SET")
	reported("application_name", "report")
	if all := c.run(`SHOW ALL`); !strings.Contains(all, "extra_float_digits|3|") {
		t.Errorf("SHOW ALL gives %s", all)
	}
	c.expect(`SET extra_float_digits TO DEFAULT`, "SET")
	c.expect(`SHOW extra_float_digits`, "1")
	c.expect(`RESET ALL`, "RESET")
	reported("application_name", "")
	c.expect(`SELECT current_user, current_database(), version() LIKE 'PostgreSQL 15.0 (millrace %'`, "ada|shop|t")

	for _, assignment := range []string{
		`client_encoding = 'LATIN1'`, `DateStyle = 'German'`, `extra_float_digits = 0`,
		`standard_conforming_strings = off`, `search_path = other`, `IntervalStyle = iso_8601`,
	} {
		c.refuse("SET "+assignment, "0A000")
	}
	c.refuse(`SET statement_timeout = soon`, "22023")
	c.refuse(`SET server_version = '16'`, "55P02")
	c.refuse(`SHOW timezome`, "42704")
	c.run(`SET client_min_messages = warning; DROP TABLE IF EXISTS t`)
	c.noticed()

	_, err := pgx.Connect(t.Context(), urlOf(running)+"?DateStyle=German")
	withCode(t, err, "0A000")
}
