package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

func TestAQueryThatCannotReachACheckpointPauses(t *testing.T) {
	c := newParallelClient(t)
	c.run(`CREATE TABLE t (n bigint); CREATE STREAMING QUERY q AS SELECT count(*) FROM t, generate_series(1, n); FLUSH`)
	c.run(`INSERT INTO t SELECT 1e6 + n FROM generate_series(1, 100000) AS n; ALTER STREAMING QUERY q PAUSE`)
	c.expect(`SELECT * FROM q`, "0")
	c.noticed(`is paused`)
}

func TestTheFlushOfAQueryThatIsDroppedFails(t *testing.T) {
	running := startServer(t, server.Config{})
	c, other := connect(t, running), connect(t, running)
	c.run(`CREATE TABLE t (a int) WITH (connector = 'datagen', 'number-of-rows' = 1000000, 'rows-per-second' = 100);
		CREATE STREAMING QUERY q WITH (checkpoint_interval = '20 ms') AS SELECT count(*) FROM t`)
	flush := other.PgConn().Exec(t.Context(), `FLUSH q`)
	c.await(`SELECT count(*) > 2 FROM millrace.checkpoints`, "t")
	c.run(`DROP STREAMING QUERY q`)
	withCode(t, flush.Close(), "42P01")
}

func TestADamagedSegmentNamesItsTable(t *testing.T) {
	dataDir := t.TempDir()
	c := connect(t, startServer(t, server.Config{DataDir: dataDir}))
	c.run(`CREATE TABLE digests (d text); INSERT INTO digests SELECT md5(n::text) FROM generate_series(1, 1000) AS n`)
	objects, _ := filepath.Glob(filepath.Join(dataDir, "objects", "*.obj"))
	for _, object := range objects {
		if err := os.Truncate(object, 100); err != nil {
			t.Fatal(err)
		}
	}
	if fault := c.refuse(`SELECT max(d) FROM digests`, "XX001"); !strings.Contains(fault.Message, `table "digests"`) {
		t.Errorf("got %q", fault.Message)
	}
}
