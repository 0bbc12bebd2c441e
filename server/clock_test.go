package server_test

import (
	"fmt"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

const often = `WITH (checkpoint_interval = '5 ms')`

func newParallelClient(t *testing.T) *client {
	t.Parallel()
	return connect(t, startServer(t, server.Config{Parallelism: 2}))
}

func TestRowsEnterAndLeaveWithNoInput(t *testing.T) {
	c := newParallelClient(t)
	c.run(`CREATE TABLE pings (device text, ts timestamptz);
		CREATE STREAMING QUERY silent ` + often + ` AS SELECT device FROM pings GROUP BY device HAVING max(ts) < now() - INTERVAL '100 ms';
		CREATE STREAMING QUERY recent ` + often + ` AS SELECT count(*) FROM pings WHERE ts > now() - INTERVAL '100 ms'`)
	c.run(`INSERT INTO pings VALUES ('a', now()), ('b', now() + INTERVAL '1 day')`)
	c.await(`SELECT * FROM silent`, "a")
	c.await(`SELECT * FROM recent`, "1")
	c.expect(`INSERT INTO pings VALUES ('a', now() + INTERVAL '1 day'); SELECT * FROM silent`, "")
}

func TestFlushSeesWhatTheClockHasDone(t *testing.T) {
	c := newParallelClient(t)
	c.run(`CREATE TABLE t (ts timestamptz);
		CREATE STREAMING QUERY due WITH (checkpoint_interval = '1 day') AS SELECT ts FROM t WHERE ts < now();
		CREATE STREAMING QUERY total WITH (checkpoint_interval = '1 day') AS SELECT count(*) FROM due`)
	c.run(`INSERT INTO t VALUES (now() + INTERVAL '100 ms'); FLUSH`)
	c.await(`SELECT ts < now() FROM t`, "t")
	c.expect(`FLUSH; SELECT * FROM total`, "1")
}

func TestWindowsOfProcessingTimeCloseWithNoInput(t *testing.T) {
	for window, want := range map[string]string{
		`TUMBLE(plain, pt, INTERVAL '50 ms')`:                 "3",
		`HOP(plain, pt, INTERVAL '50 ms', INTERVAL '100 ms')`: "6",
		`TUMBLE(log, pt, INTERVAL '50 ms')`:                   "3",
		`SESSION(log, pt, INTERVAL '50 ms')`:                  "3",
		`TUMBLE((SELECT pt FROM log JOIN names FOR SYSTEM_TIME AS OF log.pt ON names.n = log.n), pt, INTERVAL '50 ms')`: "2",
	} {
		t.Run(window, func(t *testing.T) {
			c := newParallelClient(t)
			c.run(`CREATE TABLE plain (n int, pt AS proctime()); CREATE TABLE log (n int, ts timestamp, pt AS proctime(), WATERMARK FOR ts AS ts);
				CREATE TABLE names (n int PRIMARY KEY); INSERT INTO names VALUES (1)`)
			c.run(fmt.Sprintf(`CREATE STREAMING QUERY q %s AS SELECT count(*) AS n FROM %s GROUP BY window_start, window_end`, often, window))
			c.noticed()
			c.run(`INSERT INTO plain (n) VALUES (1), (1), (2); INSERT INTO log (n, ts) VALUES (1, now()), (1, now()), (2, '2001-01-01')`)
			c.await(`SELECT sum(n) FROM q`, want)
			c.expect(`SELECT count(*) FROM millrace.rejected_rows`, "0")
		})
	}
}

func TestADeleteAfterItsWindowOfProcessingTimeIsLate(t *testing.T) {
	c := newParallelClient(t)
	c.run(`CREATE TABLE t (id int PRIMARY KEY, pt AS proctime());
		CREATE STREAMING QUERY q ` + often + ` AS SELECT count(*) AS n FROM TUMBLE(t, pt, INTERVAL '20 ms') GROUP BY window_start, window_end`)
	c.run(`INSERT INTO t (id) VALUES (1)`)
	c.await(`SELECT n FROM q`, "1")
	c.expect(`DELETE FROM t; FLUSH; SELECT n FROM q`, "1")
	c.expect(`SELECT reason FROM millrace.rejected_rows`, "late")
}

func TestAnIdleTableStopsHoldingTheWatermark(t *testing.T) {
	c := newParallelClient(t)
	c.run(`CREATE TABLE busy (ts timestamp, WATERMARK FOR ts AS ts);
		CREATE TABLE quiet (ts timestamp, WATERMARK FOR ts AS ts) WITH (idle_timeout = '50 ms');
		CREATE STREAMING QUERY q ` + often + ` AS SELECT count(*) AS n
		FROM TUMBLE((SELECT ts FROM busy UNION ALL SELECT ts FROM quiet), ts, INTERVAL '1 minute') GROUP BY window_start, window_end`)
	c.run(`INSERT INTO busy VALUES ('2024-01-01 00:00:10'), ('2024-01-01 00:01:10')`)
	c.await(`SELECT n FROM q`, "1")
	c.expect(`INSERT INTO busy VALUES ('2024-01-01 00:02:10'); SELECT n FROM q`, "1, 1")

	c.run(`ALTER STREAMING QUERY q PAUSE; ALTER STREAMING QUERY q RESUME`)
	c.run(`INSERT INTO quiet VALUES ('2024-01-01 00:00:20'), ('2024-01-01 00:02:20')`)
	c.run(`INSERT INTO busy VALUES ('2024-01-01 00:03:10')`)
	c.await(`SELECT n FROM q ORDER BY n`, "1, 1, 2")
	c.expect(`SELECT reason, raw FROM millrace.rejected_rows`, `late|{"ts":"2024-01-01 00:00:20"}`)
}

func TestTheLastWindowOfAQuietTableCloses(t *testing.T) {
	c := newParallelClient(t)
	c.run(`CREATE TABLE t (ts timestamptz, WATERMARK FOR ts AS ts - INTERVAL '10 ms') WITH (idle_advance = '20 ms');
		INSERT INTO t VALUES (now());
		CREATE STREAMING QUERY direct ` + often + ` AS SELECT count(*) FROM TUMBLE(t, ts, INTERVAL '50 ms') GROUP BY window_start, window_end;
		CREATE STREAMING QUERY copied ` + often + ` AS SELECT ts FROM t;
		CREATE STREAMING QUERY chained ` + often + ` AS SELECT count(*) FROM TUMBLE(copied, ts, INTERVAL '50 ms') GROUP BY window_start, window_end`)
	c.await(`SELECT * FROM direct`, "1")
	c.await(`SELECT * FROM chained`, "1")
	c.expect(`INSERT INTO t SELECT ts FROM t; FLUSH; SELECT * FROM direct`, "1")
	c.expect(`SELECT query, reason FROM millrace.rejected_rows ORDER BY query`, "chained|late, direct|late")
}
