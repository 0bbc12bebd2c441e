package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAKillDuringAnUpgradeLeavesTheOldOrTheNew(t *testing.T) {
	const replace = `CREATE OR REPLACE STREAMING QUERY q AS `
	// From one round to the next the state is rebuilt, or carried over with the rows converted.
	version := func(round int) string {
		return fmt.Sprintf(`SELECT n %% 50 AS k, count(DISTINCT md5((n / %d)::text)) * %d AS digests FROM t GROUP BY 1`, 1+round/2*60, 1+round%2)
	}
	v := newVictim(t)
	v.rows(`CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(1, 5000); %s;
		CREATE STREAMING QUERY total AS SELECT sum(digests) FROM q; FLUSH`, replace+version(1))
	began := time.Now()
	v.rows("%s", replace+version(2))
	takes, had := time.Since(began), version(2)
	for round := range max(*crashKills/2, 2) {
		asked := version(3 + round)
		v.rows(`DELETE FROM t WHERE n %% 97 = %d; INSERT INTO t SELECT generate_series(%[1]d, 200)`, round)
		pending := v.conn.Exec(t.Context(), replace+asked)
		<-time.After(time.Duration(1.5 * v.rng.Float64() * float64(takes)))
		v.kill()
		acknowledged := pending.Close() == nil
		v.recover()
		now := strings.TrimPrefix(v.rows(`SHOW CREATE STREAMING QUERY q`)[0], replace)
		if now != asked && (acknowledged || now != had) {
			t.Fatalf("the query is %s, want %s or, if that was not acknowledged, %s", now, asked, had)
		}
		t.Logf("round %d left the new version: %t", round, now == asked)
		had = now
		v.expect(`FLUSH; SELECT * FROM q`, v.rows("%s", now))
		v.expect(`SELECT * FROM total`, v.rows(`SELECT sum(digests) FROM q`))
	}
}

func TestAKillDuringACatchUpLeavesNothingOfTheNewVersion(t *testing.T) {
	v := newVictim(t)
	v.rows(`CREATE TABLE t (n int); INSERT INTO t VALUES (1); CREATE STREAMING QUERY q WITH (parallelism = 1) AS SELECT count(*) FROM t;
		CREATE TABLE slow (n int) WITH (connector = 'datagen', number_of_rows = 100000, rows_per_second = 1)`)
	watcher := v.connect()
	pending := watcher.Exec(t.Context(), `CREATE OR REPLACE STREAMING QUERY q WITH (parallelism = 1) AS SELECT count(*) FROM t JOIN slow USING (n)`)
	const slotsInUse = `SELECT sum(slots - free_slots) FROM millrace.task_managers`
	for v.rows(slotsInUse)[0] != "2" {
		continue
	}
	v.kill()
	if pending.Close() == nil {
		t.Fatal("the new version took over before it had caught up")
	}
	v.recover()
	v.expect(`INSERT INTO t VALUES (2); SELECT * FROM q`, []string{"2"})
	v.expect(slotsInUse, []string{"1"})
	v.rows(`DROP STREAMING QUERY q; DROP TABLE t, slow`)
}
