package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

func TestAStatementIsRefusedPastTheQueryMemory(t *testing.T) {
	t.Parallel()
	c := connect(t, startServer(t, server.Config{QueryMemory: 8 << 20}))
	c.run(`CREATE TABLE t (n bigint)`)
	const endless = ` FROM generate_series(1, 1000000000000) AS s(n)`
	for _, text := range []string{
		`SELECT n` + endless + ` ORDER BY -n`,
		`SELECT n, count(*)` + endless + ` GROUP BY n`,
		`SELECT DISTINCT n` + endless,
		`SELECT count(DISTINCT n)` + endless,
		`SELECT length(string_agg(n::text, ','))` + endless,
		`SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY n)` + endless,
		`SELECT count(*) FROM (SELECT n` + endless + `) a JOIN (SELECT n + 1 AS n` + endless + `) b USING (n)`,
		`SELECT 1 EXCEPT SELECT n` + endless,
		`SELECT sum(n) OVER (ORDER BY -n)` + endless,
		`SELECT DISTINCT ON (n / 2) n` + endless,
		`SELECT length(repeat(n::text, 20000000))` + endless,
		`INSERT INTO t SELECT n` + endless + ` ORDER BY -n`,
	} {
		c.refuseWith(text, "53200", "--query-memory")
		// This needs most of the pool, so the refused statement has given it back.
		c.expect(`SELECT count(*) FROM (SELECT n FROM generate_series(1, 100000) AS s(n) ORDER BY -n OFFSET 1) sorted`, "99999")
	}
	const many = ` FROM generate_series(1, 2000000) AS s(n)`
	c.expect(`SELECT sum(n), count(DISTINCT n % 10)`+many, "2000001000000|10")
	c.expect(`SELECT n`+many+` ORDER BY -n LIMIT 1`, "2000000")
	c.expect(`SELECT count(*) FROM t`, "0")
}

func TestOnlyARowsOwnSizeCanMakeItTooLarge(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	// The rows of one batch are 200 MB together, and each is small.
	c.expect(`SELECT count(*), sum(octet_length(repeat(chr(64 + n % 9), 100000))) FROM generate_series(1, 2000) AS s(n)`, "2000|200000000")

	var columns []string
	for i := range 300 {
		columns = append(columns, fmt.Sprint("body AS c", i))
	}
	wide := `SELECT id, ` + strings.Join(columns, ", ") + ` FROM t`
	c.run(`CREATE TABLE t (id int, body text); INSERT INTO t VALUES (1, 'a'), (2, repeat('b', 1000000)), (3, 'c')`)
	c.refuseWith(wide, "54000", "row is too large")
	c.run(`CREATE STREAMING QUERY q AS ` + wide)
	c.expect(`SELECT id, c299 FROM q ORDER BY id`, "1|a, 3|c")
	c.expect(`SELECT reason, detail LIKE '%row is too large%' FROM millrace.rejected_rows`, "expression|t")
}
