package servebench

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

// Row n goes to account n mod accounts, and its result is visible once that account's newest is at least n.
const (
	connections, accounts = 64, 1000

	createPayments = "CREATE TABLE payments (n bigint, account bigint, amount bigint)"
	createTotals   = `CREATE STREAMING QUERY totals %s AS
		SELECT account, max(n) AS newest, count(*) AS payments, sum(amount) AS total FROM payments GROUP BY account`
)

func (b Benchmark) rows() int { return int(b.For.Seconds() * float64(b.Rate)) }

// A load is rows that fall due at a steady rate, whatever the server does. A row's delay counts from then,
// so a stall counts against every row that it holds up.
type load struct {
	start  time.Time
	rate   int
	delays []time.Duration
}

func (l *load) due(n int) time.Time {
	return l.start.Add(time.Duration(n) * time.Second / time.Duration(l.rate))
}

func (l *load) seen(n int) { l.delays[n] = time.Since(l.due(n)) }

// ownReads has each writer read its row's result, with every option at its default.
func (b Benchmark) ownReads(ctx context.Context, out io.Writer, dir string) error {
	return b.underLoad(ctx, out, dir, "INSERT to its result, read by the writer", "", func(server *child.Server, l *load) error {
		return l.write(ctx, server, func(conn *pgconn.PgConn, n int) error {
			defer l.seen(n)
			return expect(ctx, conn, fmt.Sprintf("SELECT newest >= %d FROM totals WHERE account = %d", n, n%accounts), "t")
		})
	})
}

// subscriber has another session wait for the results, which it gets once for each checkpoint.
func (b Benchmark) subscriber(ctx context.Context, out io.Writer, dir string) error {
	const name, options = "INSERT to its result, sent to a subscriber with checkpoints every 10 ms", "WITH (checkpoint_interval = '10 milliseconds')"
	return b.underLoad(ctx, out, dir, name, options, func(server *child.Server, l *load) error {
		both, ctx := errgroup.WithContext(ctx)
		both.Go(func() error { return l.follow(ctx, server) })
		both.Go(func() error { return l.write(ctx, server, func(*pgconn.PgConn, int) error { return nil }) })
		return both.Wait()
	})
}

func (b Benchmark) underLoad(ctx context.Context, out io.Writer, dir, name, options string, run func(*child.Server, *load) error) error {
	return serve(ctx, dir, func(server *child.Server, conn *pgconn.PgConn) error {
		if err := child.Execute(ctx, conn, createPayments, fmt.Sprintf(createTotals, options), "FLUSH"); err != nil {
			return err
		}
		const timeToConnect = 250 * time.Millisecond
		l := &load{start: time.Now().Add(timeToConnect), rate: b.Rate, delays: make([]time.Duration, b.rows())}
		if err := run(server, l); err != nil {
			return err
		}
		if err := expect(ctx, conn, "SELECT sum(payments) FROM totals", strconv.Itoa(b.rows())); err != nil {
			return err
		}
		return report(out, name, l.delays)
	})
}

// write inserts each row when it is due, in a transaction of its own, and then calls after on the same connection.
func (l *load) write(ctx context.Context, server *child.Server, after func(conn *pgconn.PgConn, n int) error) error {
	var taken atomic.Int64
	writers, ctx := errgroup.WithContext(ctx)
	for range connections {
		writers.Go(func() error {
			conn, err := server.Connect(ctx)
			if err != nil {
				return err
			}
			defer conn.Close(ctx)
			for n := int(taken.Add(1)) - 1; n < len(l.delays) && err == nil; n = int(taken.Add(1)) - 1 {
				time.Sleep(time.Until(l.due(n)))
				if err = child.Execute(ctx, conn, fmt.Sprintf("INSERT INTO payments VALUES (%d, %d, %d)", n, n%accounts, n%97)); err == nil {
					err = after(conn, n)
				}
			}
			return err
		})
	}
	return writers.Wait()
}

// follow returns once the result of every row has come.
func (l *load) follow(ctx context.Context, server *child.Server) error {
	conn, err := server.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	const diffAt, newestAt = 1, 3
	changes := conn.ExecParams(ctx, "SUBSCRIBE totals", nil, nil, nil, nil)
	for awaited := len(l.delays); awaited > 0; {
		if !changes.NextRow() {
			_, err := changes.Close()
			return fmt.Errorf("the subscription ended with %d rows to come: %w", awaited, err)
		}
		if string(changes.Values()[diffAt]) != "1" {
			continue
		}
		newest, err := strconv.Atoi(string(changes.Values()[newestAt]))
		if err != nil {
			return err
		}
		for n := newest; n >= 0 && l.delays[n] == 0; n -= accounts {
			l.seen(n)
			awaited--
		}
	}
	return nil
}
