package server_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server"
)

func TestStateThatCannotSpillFailsItsOwnQueryAlone(t *testing.T) {
	for query, want := range map[string]string{
		`SELECT count(DISTINCT wide) FROM t`:                   "cannot spill",
		`SELECT n < 0, count(DISTINCT wide) FROM t GROUP BY 1`: "for a single key",
	} {
		c := connect(t, startServer(t, server.Config{Slots: 2, Memory: 2 << 20}))
		c.run(`CREATE TABLE t (n int, wide text); CREATE STREAMING QUERY greedy AS ` + query)
		c.run(`CREATE STREAMING QUERY keyed AS SELECT count(*) FROM (SELECT DISTINCT wide FROM t) AS d`)
		c.run(`INSERT INTO t SELECT n, repeat(md5(n::text), 1000) FROM generate_series(1, 400) AS n`)
		if fault := c.refuse(`FLUSH greedy`, "53200"); !strings.Contains(fault.Message, want) || !strings.Contains(fault.Hint, "--memory") {
			t.Errorf("%s failed with %q and the hint %q", query, fault.Message, fault.Hint)
		}
		c.expect(`FLUSH keyed; SELECT * FROM keyed`, "400")
		c.expect(`SELECT name, state, restarts FROM millrace.queries ORDER BY 1`, "greedy|FAILED|0, keyed|RUNNING|0")
	}
}

// Between two barriers such a join holds changes of both sides, which spill too.
func TestALookupJoinThatHasSpilledKeepsTheOrderOfCommits(t *testing.T) {
	c := connect(t, startServer(t, server.Config{Slots: 1, Memory: 1}))
	c.run(`CREATE TABLE prices (item int PRIMARY KEY, price int); CREATE TABLE orders (id int PRIMARY KEY, item int, price int);
		INSERT INTO prices VALUES (1, 0), (2, 0), (3, 0)`)
	c.run(`CREATE STREAMING QUERY priced WITH (checkpoint_interval = '1 hour') AS
		SELECT o.id, o.price AS quoted, p.price FROM orders o JOIN prices FOR SYSTEM_TIME AS OF proctime() AS p ON p.item = o.item`)
	c.run(`FLUSH`)
	for step := 1; step <= 10; step++ {
		c.run(fmt.Sprintf(`UPDATE prices SET price = %d WHERE item <> %d`, step, step%4))
		c.run(fmt.Sprintf(`INSERT INTO orders SELECT %d + item, item, price FROM prices`, 10*step))
	}
	const matching = `SELECT count(*), count(*) FILTER (WHERE quoted = price) FROM priced`
	c.expect(matching, "30|30")
	c.run(`DELETE FROM orders WHERE id < 60`)
	c.expect(matching, "15|15")
}

func TestAWorkerEmptiesOnlyItsOwnSpillFolder(t *testing.T) {
	dataDir := t.TempDir()
	kept := map[string]bool{"millrace.spill": false, "spill": true}
	for folder := range kept {
		if err := os.MkdirAll(filepath.Join(dataDir, folder, "old"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	launchWorker(t, cluster.WorkerOptions{JobManagers: []string{startRelay(t).Addr().String()}, DataDir: dataDir})
	for folder, want := range kept {
		if _, err := os.Stat(filepath.Join(dataDir, folder, "old")); errors.Is(err, os.ErrNotExist) == want {
			t.Errorf("looking into %s gave %v, want it kept: %t", folder, err, want)
		}
	}
}
