package server_test

import (
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

// followHint runs the statement that the last notice suggests.
func (c *client) followHint(keyword string) string {
	c.t.Helper()
	notice := c.notices[len(c.notices)-1]
	statement, _, _ := strings.Cut(notice[strings.Index(notice, keyword):], ";")
	return c.run(statement)
}

func TestAPausedQuerySaysSoDownstream(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (a int); CREATE STREAMING QUERY "Up" AS SELECT a FROM t; CREATE STREAMING QUERY down AS SELECT a FROM "Up"`)
	c.expect(`ALTER STREAMING QUERY "Up" PAUSE`, "ALTER STREAMING QUERY")
	c.expect(`INSERT INTO t VALUES (1); SELECT * FROM "Up"`, "")
	c.noticed(`"Up" is paused`)
	c.expect(`SELECT * FROM down`, "")
	c.noticed(`"Up", which feeds "down", is paused`)
	c.followHint("ALTER")
	c.expect(`SELECT * FROM down`, "1")
	c.noticed()
}

func TestAFailedQueryGivesItsCause(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (a int); CREATE STREAMING QUERY q WITH (on_error = 'fail') AS SELECT 1 / a FROM t`)
	c.expect(`INSERT INTO t VALUES (0); SELECT * FROM q`, "")
	c.noticed(`"q" has failed.*division by zero.*22012`)
	c.refuse(`FLUSH q`, "22012")
	c.expect(`SELECT state, error LIKE '%division by zero%' FROM millrace.queries`, "FAILED|t")
}

func TestAQueryShortOfSlotsSaysSo(t *testing.T) {
	c := connect(t, startServer(t, server.Config{Slots: 1}))
	c.run(`CREATE TABLE t (a int); INSERT INTO t VALUES (1); CREATE STREAMING QUERY first AS SELECT a FROM t`)
	c.run(`CREATE STREAMING QUERY second AS SELECT a FROM t`)
	c.noticed(`"second" is not running, for lack of slots`)
	c.expect(`SELECT * FROM second`, "")
	c.noticed(`lack of slots.*--slots`)
	c.run(`DROP STREAMING QUERY first`)
	c.await(`SELECT * FROM second`, "1")
}

func TestAQueryThatIsStillReadingSaysSo(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (a int) WITH (connector = 'datagen', 'number-of-rows' = 1000000, 'rows-per-second' = 1);
		CREATE STREAMING QUERY q AS SELECT count(*) FROM t; SELECT * FROM q`)
	c.noticed(`"q" is still reading.*FLUSH "q"`)
}

func TestOpenWindowsAndRejectedRowsArePointedOut(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
		CREATE STREAMING QUERY q AS SELECT window_end, count(*) FROM TUMBLE(t, ts, INTERVAL '1 minute') GROUP BY window_start, window_end`)
	c.expect(`INSERT INTO t VALUES ('2020-01-01 00:00:30'); SELECT * FROM q`, "")
	c.noticed(`has 1 open window,.*watermark is 2020-01-01 00:00:25.*reaches 2020-01-01 00:01:00.*ts is 2020-01-01 00:01:05 or later.*idle_advance.*emit = 'updates'`)
	c.expect(`INSERT INTO t VALUES ('2020-01-01 00:01:05'), ('2020-01-01 00:00:40'); SELECT * FROM q`, "2020-01-01 00:01:00|1")
	c.noticed(`has rejected 1 row `, `1 open window`)
	c.notices = c.notices[:1]
	if got := c.followHint("SELECT"); !strings.HasPrefix(got, "late|") {
		t.Errorf("the hint's statement gives %q", got)
	}
	c.expect(`SELECT watermark FROM millrace.queries`, "2020-01-01 00:01:00+00")
}

func TestTheNoticeOfOpenWindowsSaysWhatClosesThem(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE a (ts timestamp, pt AS proctime(), WATERMARK FOR ts AS ts);
		CREATE TABLE b (ts timestamp, WATERMARK FOR ts AS ts) WITH (idle_advance = '1 day');
		INSERT INTO a (ts) VALUES ('2020-01-01'); INSERT INTO b VALUES ('2020-01-01')`)
	for input, want := range map[string]string{
		`a, pt`: `closes by the clock, at [^.]* UTC\. Windows [^.]*\. To see open windows`,
		`b, ts`: `row in "b" .* \(or the clock [^.]*\. To see open windows`,
		`(SELECT ts FROM a UNION ALL SELECT ts FROM b), ts`: `row in "a" .*, and a row in "b" .*idle_advance`,
	} {
		c.run(`DROP STREAMING QUERY IF EXISTS q; CREATE STREAMING QUERY q AS
			SELECT count(*) FROM TUMBLE(` + input + `, INTERVAL '36000 days') GROUP BY window_start, window_end`)
		c.expect(`SELECT * FROM q`, "")
		c.noticed(want)
	}
}
