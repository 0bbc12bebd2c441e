package servebench

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

// The idle queries take these shapes in turn. The number keeps each distinct.
var idleShapes = []string{
	"SELECT customer, sum(amount) + %d AS total FROM orders GROUP BY customer",
	"SELECT id, amount + %d AS amount FROM orders WHERE amount > 10",
	"SELECT window_start, count(*) + %d AS n FROM TUMBLE(orders, ts, INTERVAL '1 minute') GROUP BY window_start, window_end",
	"SELECT o.id, c.name, o.amount + %d AS amount FROM orders AS o JOIN customers AS c ON c.id = o.customer",
	`SELECT id, amount + %d AS amount FROM (
		SELECT *, row_number() OVER (PARTITION BY customer ORDER BY amount DESC, id) AS place FROM orders) AS r WHERE place <= 3`,
}

// idle watches queries that have each taken some rows and now get none. It then restarts their server.
func (b Benchmark) idle(ctx context.Context, out io.Writer, dir string) error {
	statements := []string{
		"CREATE TABLE customers (id int PRIMARY KEY, name text)",
		"CREATE TABLE orders (id int, customer int, amount int, ts timestamp, WATERMARK FOR ts AS ts)",
	}
	for i := range b.Queries {
		statements = append(statements, fmt.Sprintf("CREATE STREAMING QUERY idle%d AS "+idleShapes[i%len(idleShapes)], i, i))
	}
	statements = append(statements,
		"INSERT INTO customers SELECT i, 'customer ' || i FROM generate_series(0, 99) AS i",
		`INSERT INTO orders SELECT i, i % 100, i % 50, TIMESTAMP '2026-01-01' + i * INTERVAL '1 second'
			FROM generate_series(1, 1000) AS i`, "FLUSH")
	if err := serve(ctx, dir, func(server *child.Server, conn *pgconn.PgConn) error {
		if err := child.Execute(ctx, conn, statements...); err != nil {
			return err
		}
		share, err := b.watch(ctx, server)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%d idle queries: %.2f%% of a core, peak %d MB\n", b.Queries, 100*share, server.PeakMemory()/1e6)
		return expect(ctx, conn, "SELECT count(*) FROM millrace.queries WHERE state = 'RUNNING'", strconv.Itoa(b.Queries))
	}); err != nil {
		return err
	}
	name := fmt.Sprintf("start with %d queries to first answer", b.Queries)
	return timeStarts(ctx, out, name, func(int) string { return dir }, "SELECT sum(total) FROM idle0", "24500")
}

// watch returns the share of one core that the server uses.
func (b Benchmark) watch(ctx context.Context, server *child.Server) (float64, error) {
	before, err := server.CPU()
	if err != nil {
		return 0, err
	}
	select {
	case <-time.After(b.For):
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	after, err := server.CPU()
	return (after - before).Seconds() / b.For.Seconds(), err
}
