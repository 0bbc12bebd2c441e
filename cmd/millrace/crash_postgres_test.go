//go:build integration

package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/exec/connector/postgrestest"
)

// moveMoney commits transfers between two tables until stop is closed. Their sum never changes.
func moveMoney(db *postgrestest.Database, accounts int, stop <-chan struct{}) error {
	rng := rand.New(rand.NewPCG(*crashSeed, 1))
	for {
		select {
		case <-stop:
			return nil
		default:
		}
		_, err := db.Try(fmt.Sprintf(`UPDATE checking SET balance = balance - %d WHERE id = %d; SELECT pg_sleep(0.002);
			INSERT INTO deposits (amount) VALUES (%[1]d)`, 1+rng.IntN(9), 1+rng.IntN(accounts)))
		if err != nil {
			return err
		}
	}
}

func TestKillWhileReadingAndWritingPostgres(t *testing.T) {
	t.Parallel()
	const accounts = 20_000
	db := postgrestest.NewDatabase(t)
	db.Rows(fmt.Sprintf(`CREATE TABLE checking (id int PRIMARY KEY, balance bigint); CREATE TABLE deposits (id serial PRIMARY KEY, amount bigint);
		INSERT INTO checking SELECT generate_series(1, %d), 0; CREATE TABLE copied (LIKE checking INCLUDING ALL); CREATE TABLE log (n bigint)`, accounts))
	stop, moved, mover := make(chan struct{}), make(chan error, 1), db.Session()
	go func() { moved <- moveMoney(mover, accounts, stop) }()
	settle := sync.OnceFunc(func() {
		close(stop)
		if err := <-moved; err != nil {
			t.Error(err)
		}
	})
	defer settle()

	v := newVictim(t)
	v.rows(`CREATE TABLE checking (id INT PRIMARY KEY, balance BIGINT) WITH (connector = 'postgres-cdc', url = '%s');
		CREATE TABLE deposits (amount BIGINT) WITH (connector = 'postgres-cdc', url = '%[1]s');
		CREATE TABLE copied WITH (connector = 'postgres', url = '%[1]s');
		CREATE TABLE numbers (n BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
		CREATE TABLE log (n BIGINT) WITH (connector = 'postgres', url = '%[1]s')`, db.URL)
	const often = "WITH (checkpoint_interval = '20 milliseconds', parallelism = 2)"
	v.rows(`CREATE STREAMING QUERY books %s AS SELECT coalesce(sum(n), 0) FROM (SELECT balance AS n FROM checking UNION ALL SELECT amount FROM deposits) t`, often)
	v.rows(`CREATE STREAMING QUERY taken %s AS SELECT count(*), sum(amount) FROM deposits`, often)
	v.rows(`CREATE STREAMING QUERY copier INTO copied %s AS SELECT * FROM checking`, often)
	v.rows(`CREATE STREAMING QUERY logger INTO log %s AS SELECT n FROM numbers`, often)

	rounds := max(*crashKills/6, 1)
	for round := range rounds {
		// The books must balance in every checkpoint, and the kill comes while they are moving.
		for seen := map[string]bool{}; len(seen) < 3; {
			seen[strings.Join(v.rows(`SELECT * FROM taken`), "")] = true
			if books := v.rows(`SELECT * FROM books`); len(books) > 0 && books[0] != "0" {
				t.Fatalf("a checkpoint split a transaction: the books show %s", books)
			}
		}
		v.rows(`INSERT INTO numbers SELECT n, now() FROM generate_series(%d, %d) n`, round*1000+1, round*1000+1000)
		v.kill()
		v.recover()
	}
	settle()
	v.rows(`FLUSH`)
	v.expect(`SELECT * FROM books`, []string{"0"})
	v.expect(`SELECT * FROM taken`, []string{db.Rows(`SELECT count(*) || ' ' || sum(amount) FROM deposits`)})
	db.Expect(`(TABLE checking EXCEPT TABLE copied) UNION ALL (TABLE copied EXCEPT TABLE checking)`, "")
	db.Expect(`SELECT count(*), count(DISTINCT n) FROM log`, fmt.Sprintf("%d|%[1]d", rounds*1000))
}

func TestKillDuringAPostgresSnapshot(t *testing.T) {
	t.Parallel()
	const slots = ` FROM pg_replication_slots WHERE database = current_database()`
	db := postgrestest.NewDatabase(t)
	db.Rows(`CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 5000)`)
	v := newVictim(t)
	v.rows(`CREATE TABLE t (id INT) WITH (connector = 'postgres-cdc', url = '%s')`, db.URL)

	// A transaction that has written holds up the new slot. A kill then leaves no query, so the publication must go too.
	old := db.Session()
	old.Rows(`BEGIN; INSERT INTO t VALUES (-1)`)
	v.conn.Exec(t.Context(), `CREATE STREAMING QUERY stillborn AS SELECT * FROM t`)
	db.Await(`SELECT count(*)`+slots, "1")
	v.kill()
	v.start()
	db.Await(`SELECT (SELECT count(*)`+slots+`), count(*) FROM pg_publication`, "0|0")
	old.Rows(`ROLLBACK`)

	// This table takes so long to send that CREATE returns first: each of its values is small at rest, and large as text.
	db.Rows(`CREATE TABLE wide (id int PRIMARY KEY, n numeric); INSERT INTO wide SELECT generate_series(1, 20000), 1e131000`)
	v.rows(`CREATE TABLE wide (n TEXT) WITH (connector = 'postgres-cdc', url = '%s')`, db.URL)
	v.rows(`CREATE STREAMING QUERY q AS SELECT count(*), sum(n) FROM (SELECT id AS n FROM t UNION ALL SELECT length(n) FROM wide) u`)
	v.expect(`SELECT state FROM millrace.replication_slots`, []string{"SNAPSHOT"})
	v.kill()
	db.Rows(`TRUNCATE wide; DELETE FROM t WHERE id > 100`)
	v.start()
	db.Rows(`INSERT INTO t VALUES (1000)`)
	v.rows(`FLUSH`)
	v.expect(`SELECT * FROM q`, []string{"101 6050"})
	db.Expect(`SELECT count(*)`+slots, "1")
}
