package server_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/server"
)

const twoAccounts = `CREATE TABLE accounts (id int PRIMARY KEY, n int); INSERT INTO accounts VALUES (1, 0), (2, 0);`

func twoClients(t *testing.T, setup string) (a, b *client) {
	t.Parallel()
	running := startServer(t, server.Config{})
	a, b = connect(t, running), connect(t, running)
	a.run(setup)
	return a, b
}

// later starts a statement, and returns a function that waits for its outcome or its error.
func (c *client) later(text string) (outcome func() string) {
	done := make(chan string, 1)
	go func() {
		result, err := c.try(text)
		if err != nil {
			result = err.Error()
		}
		done <- result
	}()
	return func() string { return <-done }
}

// blocked checks that a statement waits for another transaction.
func (c *client) blocked(text string) {
	c.t.Helper()
	c.refuse(`SET LOCAL lock_timeout = 1; `+text, "55P03")
}

func (c *client) hasStatus(want byte) {
	c.t.Helper()
	if got := c.PgConn().TxStatus(); got != want {
		c.t.Fatalf("the status is %c, want %c", got, want)
	}
}

func TestAnOpenTransactionHoldsUpOnlyWritersOfItsRows(t *testing.T) {
	a, b := twoClients(t, twoAccounts+`CREATE TABLE notes (n int); INSERT INTO notes VALUES (1), (2);
		CREATE STREAMING QUERY total AS SELECT sum(n) FROM accounts`)
	a.run(`BEGIN; UPDATE accounts SET n = 5 WHERE id = 1; INSERT INTO accounts VALUES (3, 7); DELETE FROM notes WHERE n = 1`)
	a.hasStatus('T')
	b.run(`UPDATE accounts SET n = 1 WHERE id = 2; UPDATE notes SET n = 3 WHERE n = 2; INSERT INTO notes VALUES (1)`)
	b.expect(`FLUSH; SELECT (SELECT sum(n) FROM accounts), * FROM total`, "1|1")
	a.expect(`SELECT (SELECT sum(n) FROM accounts), (SELECT sum(n) FROM notes)`, "13|4")
	for _, text := range []string{
		`UPDATE accounts SET n = 0`, `INSERT INTO accounts VALUES (3, 0)`, `DELETE FROM notes`,
		`TRUNCATE notes`, `DROP TABLE notes`, `ALTER TABLE accounts ADD m int`,
	} {
		b.blocked(text)
	}
	duplicate := b.later(`INSERT INTO accounts VALUES (3, 0)`)
	a.expect(`COMMIT; SELECT * FROM total`, "13")
	a.hasStatus('I')
	if got := duplicate(); !strings.Contains(got, "23505") {
		t.Errorf("the second insert of a key gave %q", got)
	}
}

func TestLocksGoWithAFailureARollbackOrTheClient(t *testing.T) {
	a, b := twoClients(t, twoAccounts)
	a.run(`BEGIN; UPDATE accounts SET n = 9 WHERE id = 1; SAVEPOINT s; UPDATE accounts SET n = 9 WHERE id = 2; ROLLBACK TO s; RELEASE s`)
	b.run(`UPDATE accounts SET n = n + 1 WHERE id = 2`)
	b.blocked(`DELETE FROM accounts WHERE id = 1`)
	a.refuse(`SELECT 1 / 0`, "22012")
	a.hasStatus('E')
	b.run(`UPDATE accounts SET n = n + 1`)
	a.expect(`COMMIT`, "ROLLBACK")

	a.run(`BEGIN; DELETE FROM accounts`)
	a.PgConn().Conn().Close()
	b.expect(`UPDATE accounts SET n = n + 1; SELECT n FROM accounts ORDER BY id`, "2, 3")
}

func TestAnIdleTransactionCanBeTimedOut(t *testing.T) {
	a, b := twoClients(t, twoAccounts)
	a.run(`SET idle_in_transaction_session_timeout = 1; BEGIN; DELETE FROM accounts`)
	b.expect(`UPDATE accounts SET n = 1`, "UPDATE 2")
	_, err := a.PgConn().ReceiveMessage(t.Context())
	withCode(t, err, "25P03")
}

func TestADeadlockFailsOneOfTwo(t *testing.T) {
	a, b := twoClients(t, twoAccounts)
	a.run(`BEGIN; UPDATE accounts SET n = n + 1 WHERE id = 1`)
	b.run(`BEGIN; UPDATE accounts SET n = n + 1 WHERE id = 2`)
	first, second := a.later(`UPDATE accounts SET n = n + 1 WHERE id = 2`), b.later(`UPDATE accounts SET n = n + 1 WHERE id = 1`)
	if both := first() + second(); strings.Count(both, "40P01") != 1 || !strings.Contains(both, "UPDATE 1") {
		t.Fatalf("they gave %q", both)
	}
	a.run(`COMMIT`)
	b.expect(`COMMIT; SELECT n FROM accounts`, "1, 1")
}

func TestRepeatableReadKeepsItsSnapshot(t *testing.T) {
	a, b := twoClients(t, twoAccounts+`CREATE TABLE notes (n int); INSERT INTO notes VALUES (1)`)
	for _, c := range []struct{ theirs, mine, code string }{
		{`UPDATE accounts SET n = n + 1 WHERE id = 1`, `UPDATE accounts SET n = 0 WHERE id = 1`, "40001"},
		{`UPDATE notes SET n = n + 1`, `DELETE FROM notes`, "40001"},
		{`INSERT INTO accounts VALUES (3, 0)`, `INSERT INTO accounts VALUES (3, 0)`, "23505"},
		{`ALTER TABLE notes ADD m int`, `INSERT INTO notes VALUES (1)`, "40001"},
	} {
		const everything = `SELECT * FROM accounts, notes ORDER BY id`
		before := a.run(`BEGIN ISOLATION LEVEL REPEATABLE READ;` + everything)
		b.run(c.theirs)
		a.expect(everything, before)
		a.run(`UPDATE accounts SET n = 1 WHERE id = 2`)
		a.refuse(c.mine, c.code)
		a.run(`ROLLBACK`)
	}
}

func TestNowStandsStillInATransaction(t *testing.T) {
	c := newClient(t)
	began := c.run(`BEGIN; SELECT now()`)
	c.expect(`SELECT now(), statement_timestamp() > now()`, began+"|t")
}

func TestAMessageOrAPipelineIsAtomic(t *testing.T) {
	a, _ := twoClients(t, twoAccounts)
	a.refuse(`CREATE TABLE t (n int); SET application_name = 'x'; DELETE FROM accounts; SELECT 1 / 0`, "22012")
	a.refuse(`SELECT * FROM t`, "42P01")
	a.expect(`SHOW application_name`, "")
	var pipeline pgx.Batch
	for _, id := range []int{3, 4, 3} {
		pipeline.Queue(`INSERT INTO accounts VALUES ($1, 0)`, id)
	}
	withCode(t, a.SendBatch(t.Context(), &pipeline).Close(), "23505")
	a.expect(`SELECT id FROM accounts`, "1, 2")
}

func TestARollbackSaysWhatItDidNotUndo(t *testing.T) {
	a, b := twoClients(t, twoAccounts)
	a.run(`BEGIN; CREATE TABLE t (n int); INSERT INTO t VALUES (1)`)
	a.expect(`SELECT rows FROM millrace.tables WHERE name = 't'`, "1")
	b.refuse(`SELECT * FROM t`, "42P01")
	a.run(`CREATE STREAMING QUERY q AS SELECT count(*) FROM t`)
	a.noticed(`ROLLBACK will not undo`)
	a.expect(`SELECT * FROM q`, "0")
	a.noticed(`only when it commits`)
	a.run(`ROLLBACK`)
	a.noticed(`did not undo the definitions of tables before CREATE STREAMING QUERY, CREATE STREAMING QUERY`)
	b.expect(`SELECT count(*) FROM t`, "0")

	a.refuse(`INSERT INTO t VALUES (1); SELECT * FROM q; INSERT INTO t VALUES (2); SELECT 1 / 0`, "22012")
	a.noticed(`did not undo the statements before the read of "q"`)
	a.expect(`BEGIN; INSERT INTO t VALUES (3); DROP TABLE t CASCADE; UPDATE accounts SET n = 1; COMMIT; SELECT sum(n) FROM accounts`, "2")
}

func TestACommitChecksWhatOthersHaveDefinedMeanwhile(t *testing.T) {
	a, b := twoClients(t, twoAccounts+`CREATE TABLE bag (n int);
		CREATE TABLE clicks (ts timestamp, WATERMARK FOR ts AS ts); INSERT INTO clicks VALUES ('2024-01-01')`)
	for _, c := range []struct{ mine, theirs, code string }{
		{`DROP TABLE accounts`, `CREATE VIEW v AS SELECT * FROM accounts`, "2BP01"},
		{`TRUNCATE clicks`, `CREATE STREAMING QUERY q AS SELECT count(*) FROM clicks`, "55006"},
		{`CREATE TABLE feed (n int)`, `CREATE STREAMING QUERY feed INTO bag AS SELECT 7 FROM clicks`, "42P07"},
	} {
		a.run(`BEGIN;` + c.mine)
		b.run(c.theirs)
		a.refuse(`COMMIT`, c.code)
		a.hasStatus('I')
	}
	a.refuseWith(`TRUNCATE clicks`, "55006", `append-only`)
	a.refuseWith(`ALTER TABLE bag ADD at timestamptz DEFAULT now()`, "55006", `writes into`)
}

func TestALargeTransactionSpillsAndIsBounded(t *testing.T) {
	t.Parallel()
	c := connect(t, startServer(t, server.Config{QueryMemory: 16 << 20}))
	c.run(`CREATE TABLE t (id int PRIMARY KEY, pad text);
		BEGIN; INSERT INTO t SELECT i, repeat('x', 500) FROM generate_series(1, 6000) i;
		SAVEPOINT s; INSERT INTO t SELECT i, repeat('y', 500) FROM generate_series(6001, 12000) i; ROLLBACK TO s`)
	c.expect(`UPDATE t SET pad = left(pad, 2) WHERE id = 77 RETURNING pad`, "xx")
	c.refuseWith(`INSERT INTO t SELECT i, '' FROM generate_series(7000, 500000) i`, "53200", "Commit more often")
	c.expect(`ROLLBACK TO s; DELETE FROM t WHERE id > 5000; COMMIT; SELECT count(*), sum(length(pad)) FROM t`, "5000|2500000")
}

func TestAQueryNeverMeetsARowThatCameAndWent(t *testing.T) {
	c, _ := twoClients(t, twoAccounts+`CREATE STREAMING QUERY q WITH (on_error = 'fail') AS SELECT 6 / (n - 1) AS v FROM accounts`)
	c.run(`BEGIN; UPDATE accounts SET n = n + 1; UPDATE accounts SET n = n + 1; COMMIT; FLUSH`)
	c.expect(`SELECT * FROM q`, "6, 6")
}

// Writers move amounts between rows, with and without a key, while a reader checks that no sum is ever off.
func TestConcurrentTransactionsLoseNothingAndShowWhole(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	reader := connect(t, running)
	reader.run(twoAccounts + `CREATE TABLE bag (id int, n int); INSERT INTO bag VALUES (1, 0), (2, 0), (2, 0);
		CREATE VIEW net AS SELECT sum(n) AS n FROM (SELECT n FROM accounts WHERE id = 1 UNION ALL SELECT -n FROM bag WHERE id = 1) AS sides;
		CREATE STREAMING QUERY streamed AS SELECT * FROM net`)
	const writers, rounds = 8, 12
	var writing sync.WaitGroup
	for range writers {
		c := connect(t, running)
		writing.Go(func() {
			for round := range rounds {
				for _, text := range []string{
					`BEGIN`, `UPDATE accounts SET n = n + 1 WHERE id = 1`, `UPDATE bag SET n = n + 1 WHERE id = 1`, `COMMIT`,
					`UPDATE bag SET n = n + 1 WHERE id = 2`,
					fmt.Sprintf(`INSERT INTO accounts VALUES (%d, 1), (2, 1) ON CONFLICT (id) DO UPDATE SET n = accounts.n + 1`, 10+round),
				} {
					if _, err := c.try(text); err != nil {
						t.Errorf("%s: %v", text, err)
					}
				}
			}
		})
	}
	for range 20 {
		reader.expect(`FLUSH; SELECT * FROM net, streamed`, "0|0")
	}
	writing.Wait()
	reader.expect(`SELECT min(n), max(n) FROM (SELECT n FROM accounts WHERE id < 10 UNION ALL SELECT n FROM bag) AS counters`,
		fmt.Sprintf("%[1]d|%[1]d", writers*rounds))
	reader.expect(`SELECT count(*) FROM accounts WHERE n = `+fmt.Sprint(writers), fmt.Sprint(rounds))
}

func TestAnAddedColumnReachesOldSegmentsWritersAndCopies(t *testing.T) {
	a, b := twoClients(t, `CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT i, 1 FROM generate_series(1, 5000) i;
		CREATE TABLE feed (ts timestamp, id int, WATERMARK FOR ts AS ts);
		CREATE TABLE bag (id int); CREATE STREAMING QUERY fed INTO bag AS SELECT id FROM feed;
		CREATE STREAMING QUERY copied AS SELECT * FROM t UNION ALL SELECT 0, 0;
		CREATE STREAMING QUERY saved AS SELECT sum(n) FROM t; FLUSH`)
	savepoint := a.run(`ALTER STREAMING QUERY saved SAVEPOINT`)
	a.run(`BEGIN; ALTER TABLE t ADD tag text DEFAULT 'old'; UPDATE t SET tag = 'new' WHERE id = 1`)
	waiting := b.later(`UPDATE t SET n = n + 1 WHERE id = 1`)
	a.run(`COMMIT`)
	if got := waiting(); got != "UPDATE 1" {
		t.Fatalf("the UPDATE that waited gave %q", got)
	}
	a.run(`ALTER TABLE bag ADD n int DEFAULT 4; INSERT INTO feed VALUES ('2024-01-01', 7)`)
	a.run(`INSERT INTO t VALUES (9000, 1); DELETE FROM t WHERE id = 2; ALTER STREAMING QUERY copied SET (parallelism = 3)`)
	a.run(fromSavepoint("resumed", savepoint, "", `SELECT sum(n) FROM t`) + `; FLUSH`)
	folder := t.TempDir()
	a.run(`BACKUP TO '` + folder + `'`)
	for _, c := range []*client{a, restore(t, folder)} {
		c.expect(`SELECT tag, count(*), sum(n) FROM t GROUP BY tag ORDER BY tag`, "new|1|2, old|4999|4999")
		c.expect(`SELECT tag FROM t WHERE id = 4000`, "old")
		c.expect(`SELECT * FROM bag`, "7|4")
		c.run(`ALTER STREAMING QUERY copied RESUME; ALTER STREAMING QUERY resumed RESUME`)
		c.expect(`UPDATE t SET n = 3 WHERE id = 9000; SELECT (SELECT sum(n) FROM copied), * FROM resumed`, "5003|5003")
	}
}

func TestASubscriberHearsOfATruncateAndEndsAtANewColumn(t *testing.T) {
	a, b := twoClients(t, `CREATE TABLE t (n int); INSERT INTO t VALUES (1)`)
	s := b.subscribe(`SUBSCRIBE t`)
	s.hear("1|1")
	a.run(`TRUNCATE t`)
	s.hear("-1|1")
	a.run(`ALTER TABLE t ADD m int`)
	s.end("55000")
}
