//go:build integration

package server_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/exec/connector/postgrestest"
	"github.com/millrace-sql/millrace/server"
)

// BenchmarkPostgresCDC counts one row as an operation. The changes are made while the query is paused.
func BenchmarkPostgresCDC(b *testing.B) {
	const fill = `INSERT INTO t SELECT n, n %% 1000, 'twenty bytes of text' FROM generate_series(1, %d) n`
	for _, phase := range []string{"snapshot", "insert", "update"} {
		b.Run(phase, func(b *testing.B) {
			db := postgrestest.NewDatabase(b)
			run := startMeasured(b)
			db.Rows(`CREATE TABLE t (id int PRIMARY KEY, kind int, note text)`)
			run(`CREATE TABLE t (id INT PRIMARY KEY, kind INT, note TEXT)` + postgresOptions("postgres-cdc", db.URL))
			start, change := `CREATE STREAMING QUERY q AS SELECT kind, count(note) FROM t GROUP BY kind`, fmt.Sprintf(fill, b.N)
			if phase == "update" {
				db.Rows(change)
				change = `UPDATE t SET kind = kind + 1`
			}
			if phase != "snapshot" {
				run(start, `FLUSH`, `ALTER STREAMING QUERY q PAUSE`)
				db.Await(`SELECT active`+ownSlots, "f")
				start = `ALTER STREAMING QUERY q RESUME`
			}
			db.Rows(change)
			b.ResetTimer()
			run(start, `FLUSH`)
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

// startMeasured starts a server, and returns a function that runs statements on it.
func startMeasured(b *testing.B) func(...string) {
	running := startServer(b, server.Config{})
	conn, err := pgconn.Connect(b.Context(), urlOf(running))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { conn.Conn().Close() })
	return func(statements ...string) {
		for _, text := range statements {
			if err := conn.Exec(b.Context(), text).Close(); err != nil {
				b.Fatal(err)
			}
		}
	}
}
