package main

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestAKillDuringARescaleLeavesTheOldOrTheNew(t *testing.T) {
	const query = `SELECT n % 50 AS k, count(*), count(DISTINCT md5(n::text)) AS digests FROM t GROUP BY 1`
	v := newVictim(t)
	v.rows(`CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(1, 5000);
		CREATE STREAMING QUERY q WITH (parallelism = 1) AS %s; FLUSH`, query)
	began := time.Now()
	v.rows(`ALTER STREAMING QUERY q SET (parallelism = 2)`)
	takes, had := time.Since(began), "2"
	for round := range max(*crashKills/4, 1) {
		asked := fmt.Sprint(3 + round%5)
		v.rows(`DELETE FROM t WHERE n %% 97 = %d; INSERT INTO t SELECT generate_series(%[1]d, 200)`, round)
		pending := v.conn.Exec(t.Context(), `ALTER STREAMING QUERY q SET (parallelism = `+asked+`)`)
		<-time.After(time.Duration(2 * v.rng.Float64() * float64(takes)))
		v.kill()
		allowed := []string{asked}
		if pending.Close() != nil {
			allowed = append(allowed, had)
		}
		v.recover()
		if had = v.rows(`SELECT parallelism FROM millrace.queries`)[0]; !slices.Contains(allowed, had) {
			t.Fatalf("the parallelism is %s, want one of %s", had, allowed)
		}
		v.expect(`FLUSH; SELECT * FROM q`, v.rows("%s", query))
	}
}
