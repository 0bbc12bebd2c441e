package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/server"
)

func TestTheZoneIsSetShownAndReported(t *testing.T) {
	running := startServer(t, server.Config{})
	c := connect(t, running)
	for assignment, want := range map[string]string{
		`TIME ZONE 'europe/berlin'`:                  "Europe/Berlin|2026-07-01 14:00:00+02",
		`timezone TO 'us/pacific'`:                   "US/Pacific|2026-07-01 05:00:00-07",
		`TimeZone = "Asia/Kathmandu"`:                "Asia/Kathmandu|2026-07-01 17:45:00+05:45",
		`TIME ZONE CET`:                              "CET|2026-07-01 14:00:00+02",
		`TIME ZONE -7`:                               "<-07>+07|2026-07-01 05:00:00-07",
		`TIME ZONE 5.5`:                              "<+05:30>-05:30|2026-07-01 17:30:00+05:30",
		`TIME ZONE INTERVAL '-03:30' HOUR TO MINUTE`: "<-03:30>+03:30|2026-07-01 08:30:00-03:30",
		`TIME ZONE 'gmt-02:00'`:                      "GMT-02:00|2026-07-01 14:00:00+02",
		`TIME ZONE '+05:30'`:                         "+05:30|2026-07-01 06:30:00-05:30",
		`TIME ZONE LOCAL`:                            "UTC|2026-07-01 12:00:00+00",
	} {
		c.run("SET " + assignment)
		name := c.run(`SHOW TIME ZONE`)
		if got := name + "|" + c.run(`SELECT timestamptz '2026-07-01 12:00Z'`); got != want || c.PgConn().ParameterStatus("TimeZone") != name {
			t.Errorf("SET %s gives %s and reports %s, want %s", assignment, got, c.PgConn().ParameterStatus("TimeZone"), want)
		}
	}
	for _, name := range []string{`'Mars/Olympus'`, `PST`, `''`, `'../UTC'`, `100`, `'NaN'`, `INTERVAL '1 month'`} {
		c.refuse("SET TIME ZONE "+name, "22023")
	}
	_, err := pgx.Connect(t.Context(), urlOf(running)+"?TimeZone=Nowhere")
	withCode(t, err, "22023")

	tokyo, err := pgx.Connect(t.Context(), urlOf(running)+"?TimeZone=Asia/Tokyo")
	if err != nil {
		t.Fatal(err)
	}
	defer tokyo.Close(t.Context())
	c = &client{Conn: tokyo, t: t}
	c.expect(`SET TIME ZONE UTC; RESET TIME ZONE; SELECT timestamptz '2026-07-01'`, "2026-07-01 00:00:00+09")
}

func TestParametersAndCopyUseTheZone(t *testing.T) {
	c := newClient(t)
	c.run(`SET TIME ZONE 'America/New_York'; CREATE TABLE t (at timestamptz, ats timestamptz[])`)
	values := [][]byte{[]byte("2026-01-01 00:00"), []byte(`{2026-07-01}`)}
	if _, err := c.PgConn().ExecParams(t.Context(), `INSERT INTO t VALUES ($1, $2)`, values, nil, nil, nil).Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := c.PgConn().CopyFrom(t.Context(), strings.NewReader("2026-01-01 00:00,{2026-07-01}\n"), `COPY t FROM STDIN CSV`); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	c.run(`SET TIME ZONE 'Europe/Berlin'`)
	_, err := c.PgConn().CopyTo(t.Context(), &out, `COPY t TO STDOUT`)
	if want := strings.Repeat("2026-01-01 06:00:00+01\t{\"2026-07-01 06:00:00+02\"}\n", 2); out.String() != want || err != nil {
		t.Errorf("got %q, %v; want %q", &out, err, want)
	}
}

func TestAQueryKeepsItsZone(t *testing.T) {
	const daily = `STREAMING QUERY daily AS SELECT at::date AS day, count(*) FROM sales WHERE at >= '2026-03-28' GROUP BY 1`
	r := startRestartable(t, variant{parallelism: 2})
	c := connect(t, r.running)
	c.run(`CREATE TABLE sales (at timestamptz, WATERMARK FOR at AS at); SET TIME ZONE 'Europe/Berlin'`)
	c.run(`CREATE ` + daily)
	c.run(`CREATE STREAMING QUERY windows WITH (emit = 'updates') AS
		SELECT window_start, window_end, count(*) FROM TUMBLE(sales, at, INTERVAL '1 day') GROUP BY 1, 2`)
	c.run(`INSERT INTO sales VALUES ('2026-03-27 23:30Z')`)
	if err := r.Restart(); err != nil {
		t.Fatal(err)
	}

	c = connect(t, r.running)
	c.run(`ALTER STREAMING QUERY daily SET (parallelism = 1)`)
	c.run(`INSERT INTO sales VALUES ('2026-03-27 23:40Z'), ('2026-03-29 21:59Z'), ('2026-03-29 22:00Z')`)
	c.expect(`SELECT * FROM daily ORDER BY 1`, "2026-03-28|2, 2026-03-29|1, 2026-03-30|1")
	c.expect(`SELECT * FROM windows ORDER BY 1 OFFSET 1 LIMIT 1`, "2026-03-28 23:00:00+00|2026-03-29 22:00:00+00|1")
	if got := c.run(`SHOW CREATE STREAMING QUERY daily`); !strings.HasPrefix(got, "SET TIME ZONE 'Europe/Berlin';\nCREATE ") {
		t.Errorf("the definition is %s", got)
	}

	// The same text is another query in another zone.
	replace := `CREATE OR REPLACE ` + strings.Replace(daily, " AS ", " WITH (parallelism = 1) AS ", 1)
	c.run(`SET TIME ZONE 'Europe/Berlin';` + replace)
	c.noticed()
	c.run(`SET TIME ZONE 'UTC';` + replace)
	c.expect(`SELECT * FROM daily`, "2026-03-29|2")
}

func TestWhatTablesAndViewsKeepOfAZone(t *testing.T) {
	c := newClient(t)
	c.run(`SET TIME ZONE 'Asia/Tokyo';
		CREATE TABLE t (at timestamptz, day AS at::date, fixed timestamptz DEFAULT '2026-01-01', local timestamp DEFAULT to_timestamp(0));
		CREATE VIEW v AS SELECT timestamptz '2026-01-01' AS fixed, at::date AS day FROM t`)
	c.run(`SET TIME ZONE 'America/Lima'; INSERT INTO t (at) VALUES ('2026-01-01 12:00')`)
	c.expect(`SELECT * FROM t`, "2026-01-01 12:00:00-05|2026-01-02|2025-12-31 10:00:00-05|1969-12-31 19:00:00")
	c.expect(`SELECT * FROM v`, "2025-12-31 10:00:00-05|2026-01-01")
}

func TestTheClockAndJoinsCountTheZonesDays(t *testing.T) {
	c := newClient(t)
	c.run(`SET TIME ZONE 'Pacific/Kiritimati'`)
	c.expect(`SELECT localtimestamp - (now() AT TIME ZONE 'UTC'), current_date = (now() AT TIME ZONE 'UTC+0' + '14h')::date`, "14:00:00|t")
	c.run(`CREATE TABLE seen (name text, at timestamp)`)
	c.run(`CREATE STREAMING QUERY recent AS SELECT name FROM seen WHERE at > localtimestamp - INTERVAL '1 hour'`)
	c.run(`INSERT INTO seen VALUES ('new', localtimestamp), ('old', now() - INTERVAL '2 hours')`)
	c.expect(`SELECT * FROM recent`, "new")
	c.expect(`SELECT name FROM seen WHERE at BETWEEN now() - INTERVAL '1 hour' AND now()`, "new")

	// 28 March is followed by a day of 23 hours, and 24 October by one of 25.
	c.run(`SET TIME ZONE 'Europe/Berlin'; CREATE TABLE e (at timestamptz, WATERMARK FOR at AS at)`)
	const pairs = `STREAMING QUERY pairs AS SELECT b.at FROM e a JOIN e b ON b.at > a.at + INTERVAL '2 hours' AND b.at <= a.at + INTERVAL '1 day'`
	if plan := c.run(`EXPLAIN CREATE ` + pairs); !strings.Contains(plan, "IntervalJoin") {
		t.Errorf("the join keeps all its rows:\n%s", plan)
	}
	c.run(`CREATE ` + pairs)
	c.run(`INSERT INTO e VALUES ('2026-03-28 12:00'), ('2026-03-29 12:00'), ('2026-03-29 12:30'),
		('2026-10-24 12:00'), ('2026-10-25 12:00'), ('2026-10-25 12:30')`)
	c.expect(`SELECT * FROM pairs ORDER BY 1`, "2026-03-29 12:00:00+02, 2026-10-25 12:00:00+01")
}

// Around a change of the clocks, a day before a later row can be earlier than a day before an earlier one.
func TestFramesAndJoinsOfDaysEqualTheirBatch(t *testing.T) {
	queries := []string{
		`SELECT id, count(*) OVER (ORDER BY at RANGE '1 day' PRECEDING) AS n FROM changing`,
		`SELECT id, count(*) OVER (ORDER BY at RANGE BETWEEN '1 day' FOLLOWING AND '2 days' FOLLOWING) AS n FROM changing`,
		`SELECT id, count(*) OVER (ORDER BY at RANGE '1 day' PRECEDING) AS n FROM timed`,
		`SELECT a.id, b.id AS n FROM timed a JOIN timed b ON b.at BETWEEN a.at + INTERVAL '23 hours' AND a.at + INTERVAL '1 day'`,
	}
	c := newClient(t)
	c.run(`SET TIME ZONE 'Europe/Berlin'; CREATE TABLE changing (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE timed (id int, at timestamptz, WATERMARK FOR at AS at)`)
	c.run(`CREATE VIEW moments AS SELECT id, timestamptz '2026-03-27' + id % 200 * INTERVAL '25 minutes' + id / 200 * INTERVAL '210 days' AS at
		FROM generate_series(0, 399) id`)
	for i, query := range queries {
		c.run(fmt.Sprintf(`CREATE STREAMING QUERY q%d AS %s`, i, query))
	}
	for part := range 16 {
		c.run(fmt.Sprintf(`INSERT INTO changing SELECT * FROM moments WHERE id * 7 %% 16 = %[1]d; DELETE FROM changing WHERE id %% 61 = %[1]d;
			INSERT INTO timed SELECT * FROM moments WHERE id / 25 = %[1]d ORDER BY id`, part))
		c.run(`FLUSH`)
	}
	c.run(`INSERT INTO timed VALUES (400, '2026-11-01')`)
	for i, query := range queries {
		c.expect(fmt.Sprintf(`SELECT * FROM q%d WHERE id < 400 ORDER BY 1, 2`, i), c.run(`SELECT * FROM (`+query+`) batch WHERE id < 400 ORDER BY 1, 2`))
	}
}
