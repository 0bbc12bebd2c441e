package server_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/server"
)

func TestRescalingKeepsTheStateOfEveryOperator(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	if err := os.CopyFS(dataDir, os.DirFS(formatFolder)); err != nil {
		t.Fatal(err)
	}
	c := connect(t, startServer(t, server.Config{DataDir: dataDir}))
	for _, parallelism := range []int{7, 3} {
		for name := range strings.SplitSeq(c.run(`SELECT name FROM millrace.queries`), ", ") {
			c.run(fmt.Sprintf(`ALTER STREAMING QUERY %s SET (parallelism = %d)`, name, parallelism))
		}
	}
	c.expect(`SELECT DISTINCT parallelism FROM millrace.queries`, "3")
	checkFormatContents(c)
	checkFormatGoesOn(c)
}

func TestARescaledSourceReadsEachRowOnce(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.run(`CREATE TABLE numbers (n bigint) WITH (connector = 'datagen', 'rows-per-second' = 20000,
			'fields.n.kind' = 'sequence', 'fields.n.start' = 1, 'fields.n.end' = 20000);
		CREATE STREAMING QUERY q WITH (parallelism = 4, checkpoint_interval = '10 ms') AS
			SELECT n % 100 AS k, count(*), sum(n) FROM numbers GROUP BY 1`)
	c.await(`SELECT count(*) > 0 FROM q`, "t")
	for _, options := range []string{"parallelism = 2", "parallelism = 5, sink_parallelism = 2", "parallelism = 1, slot_sharing = false"} {
		c.run(`ALTER STREAMING QUERY q SET (` + options + `)`)
	}
	c.expect(`FLUSH; SELECT count(*), sum(count), sum(sum) FROM q`, "100|20000|200010000")
}

func TestReadersAndWritersGoOnThroughRescales(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	c, admin := connect(t, running), connect(t, running)
	c.run(`CREATE TABLE t (n int); CREATE STREAMING QUERY q AS SELECT n % 10 AS k, count(*) FROM t GROUP BY 1`)
	var rescaling errgroup.Group
	done := make(chan struct{})
	rescaling.Go(func() (err error) {
		defer close(done)
		for i := 0; i < 20 && err == nil; i++ {
			_, err = admin.try(fmt.Sprintf(`ALTER STREAMING QUERY q SET (parallelism = %d)`, 1+i%4))
		}
		return err
	})
	for n, ended := 1, false; !ended; n++ {
		c.expect(fmt.Sprintf(`INSERT INTO t VALUES (%d); SELECT sum(count) FROM q`, n), fmt.Sprint(n))
		c.run(`SELECT * FROM millrace.subtasks; FLUSH q`)
		select {
		case <-done:
			ended = true
		default:
		}
	}
	if err := rescaling.Wait(); err != nil {
		t.Fatal(err)
	}
	c.expect(`SELECT state, parallelism, restarts FROM millrace.queries`, "RUNNING|4|0")
}

func TestRescalingTakesAndFreesSlots(t *testing.T) {
	t.Parallel()
	c := connect(t, startServer(t, server.Config{Slots: 3}))
	c.run(`CREATE TABLE t (n int); CREATE STREAMING QUERY q AS SELECT n, count(*) FROM t GROUP BY n; INSERT INTO t VALUES (1), (2); FLUSH`)
	c.expect(`ALTER STREAMING QUERY q SET (parallelism = 3); SELECT free_slots FROM millrace.task_managers`, "0")
	c.run(`ALTER STREAMING QUERY q SET (parallelism = 4)`)
	c.noticed(`needs 4, with 3 free`)
	c.expect(`ALTER STREAMING QUERY q SET (parallelism = 2); INSERT INTO t VALUES (1); SELECT * FROM q ORDER BY n`, "1|2, 2|1")
	c.expect(`SELECT free_slots FROM millrace.task_managers`, "1")
}

func TestARescaleThatFailsLeavesTheQueryAsItWas(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	c := connect(t, startServer(t, server.Config{DataDir: dataDir, Parallelism: 1}))
	c.run(`CREATE TABLE t (n int); CREATE STREAMING QUERY q AS SELECT count(DISTINCT md5(n::text)) FROM t;
		INSERT INTO t SELECT generate_series(1, 1000); FLUSH; ALTER STREAMING QUERY q PAUSE`)
	states, _ := filepath.Glob(filepath.Join(dataDir, "objects", "*.state.obj"))
	if len(states) == 0 {
		t.Fatal("found no state")
	}
	if err := os.Rename(states[0], states[0]+".away"); err != nil {
		t.Fatal(err)
	}
	if _, err := c.try(`ALTER STREAMING QUERY q SET (parallelism = 2)`); err == nil {
		t.Fatal("rescaled a query whose state is missing")
	}
	if err := os.Rename(states[0]+".away", states[0]); err != nil {
		t.Fatal(err)
	}
	c.expect(`ALTER STREAMING QUERY q RESUME; INSERT INTO t VALUES (1), (0); SELECT * FROM q`, "1001")
	c.expect(`SELECT parallelism FROM millrace.queries`, "1")
}

func TestDropWorksInEveryState(t *testing.T) {
	t.Parallel()
	const endless = `SELECT count(*) FROM t, generate_series(1, 1e12::bigint * n)`
	for name, test := range map[string]struct{ setup, state string }{
		"running":       {`CREATE STREAMING QUERY q AS SELECT * FROM t; FLUSH`, "RUNNING"},
		"paused":        {`CREATE STREAMING QUERY q AS SELECT * FROM t; ALTER STREAMING QUERY q PAUSE`, "PAUSED"},
		"finished":      {`CREATE STREAMING QUERY q AS SELECT 1`, "FINISHED"},
		"failed":        {`CREATE STREAMING QUERY q WITH (on_error = 'fail') AS SELECT 1 / (n - 1) FROM t`, "FAILED"},
		"lacking slots": {`CREATE STREAMING QUERY q WITH (parallelism = 3) AS SELECT * FROM t`, "CREATED"},
		"stuck":         {`CREATE STREAMING QUERY q AS ` + endless, "RUNNING"},
		// The join never gets past its first row, so the source has no credit left.
		"backpressure": {`CREATE TABLE flood (k int) WITH (connector = 'datagen', 'rows-per-second' = 1000000000, 'fields.k.min' = 1, 'fields.k.max' = 1);
			CREATE STREAMING QUERY q WITH (parallelism = 2) AS SELECT count(*) FROM flood JOIN t ON k = n, generate_series(1, 1e12::bigint * k * n)`, "RUNNING"},
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, startServer(t, server.Config{Slots: 2}))
			c.run(`CREATE TABLE t (n int); INSERT INTO t VALUES (1); ` + test.setup)
			c.await(`SELECT state FROM millrace.queries`, test.state)
			checkDrop(c)
		})
	}
	t.Run("restarting", func(t *testing.T) {
		dataDir := t.TempDir()
		c := connect(t, startServer(t, server.Config{Slots: 2, DataDir: dataDir}))
		objects := filepath.Join(dataDir, "objects")
		c.run(`CREATE TABLE t (n int); INSERT INTO t VALUES (1)`)
		// With a file in the folder's place, every upload fails.
		if err := errors.Join(os.Remove(objects), os.WriteFile(objects, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		c.run(`CREATE STREAMING QUERY q AS SELECT md5(i::text) FROM t, generate_series(n, 5000) AS i`)
		c.await(`SELECT state FROM millrace.queries`, "RESTARTING")
		checkDrop(c)
	})
	t.Run("being altered", func(t *testing.T) {
		running := startServer(t, server.Config{Slots: 2})
		c := connect(t, running)
		c.run(`CREATE TABLE t (n int); INSERT INTO t VALUES (1); CREATE STREAMING QUERY q AS ` + endless)
		// Of two at once, one is refused, and the other waits for a checkpoint that never comes.
		outcomes := make(chan error, 2)
		for _, other := range []*client{connect(t, running), connect(t, running)} {
			go func() {
				_, err := other.try(`ALTER STREAMING QUERY q SET (parallelism = 2)`)
				outcomes <- err
			}()
		}
		withCode(t, <-outcomes, "55006")
		checkDrop(c)
		withCode(t, <-outcomes, "42P01")
	})
}

// checkDrop drops q, and checks that it has let go of its name, its slots and its table.
func checkDrop(c *client) {
	c.expect(`DROP STREAMING QUERY q; SELECT free_slots FROM millrace.task_managers`, "2")
	c.expect(`CREATE STREAMING QUERY q WITH (parallelism = 2) AS SELECT sum(n) FROM t; SELECT * FROM q`, "1")
	c.run(`DROP STREAMING QUERY q; DROP TABLE t`)
}
