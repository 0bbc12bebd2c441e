package tablebench

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

// A dialect is the statements that prepare a measurement. They are not timed.
type dialect struct {
	// afterCopy follows the loading of orders, and makeTotals makes totals, by id, from those.
	afterCopy, makeTotals []string
	// beforeClicks creates clicks. Once afterClicks has followed their loading, views has their windows.
	beforeClicks, afterClicks []string
}

const selectTotals = "SELECT id, sum(amount) AS total FROM orders GROUP BY id"

var streaming = dialect{
	makeTotals: []string{"CREATE STREAMING QUERY totals AS " + selectTotals, "FLUSH"},
	beforeClicks: []string{
		"CREATE TABLE clicks (page int, ts timestamp, WATERMARK FOR ts AS ts)",
		`CREATE STREAMING QUERY views AS SELECT window_start, page, count(*) AS n
			FROM TUMBLE(clicks, ts, INTERVAL '1 minute') GROUP BY window_start, window_end, page`,
	},
	// The row closes the year's last window.
	afterClicks: []string{"INSERT INTO clicks VALUES (0, '2026-01-02')", "FLUSH"},
}

var postgres = dialect{
	afterCopy:    []string{"VACUUM ANALYZE orders"},
	makeTotals:   []string{"CREATE TABLE totals AS " + selectTotals, "ALTER TABLE totals ADD PRIMARY KEY (id)", "VACUUM ANALYZE totals"},
	beforeClicks: []string{"CREATE TABLE clicks (page int, ts timestamp)"},
	afterClicks: []string{
		"CREATE TABLE views AS SELECT date_trunc('minute', ts) AS window_start, page, count(*) AS n FROM clicks GROUP BY 1, 2 ORDER BY 1",
		"CREATE INDEX ON views (window_start)", "VACUUM ANALYZE views",
	},
}

// A workload is every measurement at one size, on one empty database.
type workload struct {
	dialect
	rows      int
	insertFor time.Duration
	connect   func(context.Context) (*pgconn.PgConn, error)
	conn      *pgconn.PgConn
}

func (w workload) run(ctx context.Context) (figures []figure, err error) {
	if w.conn, err = w.connect(ctx); err != nil {
		return nil, err
	}
	defer w.conn.Close(ctx)
	for _, measure := range []func(context.Context) ([]figure, error){w.inserts, w.copyOrders, w.scan, w.pointReads, w.lastHour} {
		measured, err := measure(ctx)
		if err != nil {
			return nil, err
		}
		figures = append(figures, measured...)
	}
	return figures, nil
}

const customers = 1000

func customerOf(id int) int { return id * 7919 % customers }
func amountOf(id int) int   { return id * 31 % 9973 }

func (w workload) copyOrders(ctx context.Context) ([]figure, error) {
	var text []byte
	for id := range w.rows {
		text = fmt.Appendf(text, "%d\t%d\t%d\torder %x\n", id, customerOf(id), amountOf(id), id)
	}
	if err := child.Execute(ctx, w.conn, "CREATE TABLE orders (id bigint, customer int, amount int, note text)"); err != nil {
		return nil, err
	}
	start := time.Now()
	if _, err := w.conn.CopyFrom(ctx, bytes.NewReader(text), "COPY orders FROM STDIN"); err != nil {
		return nil, err
	}
	return []figure{{"COPY, million rows/s", float64(w.rows) / 1e6 / time.Since(start).Seconds()}}, child.Execute(ctx, w.conn, w.afterCopy...)
}

func (w workload) scan(ctx context.Context) ([]figure, error) {
	var want int
	for id := range w.rows {
		want += customerOf(id) + amountOf(id)
	}
	const query = "SELECT sum(customer * n + total) FROM (SELECT customer, count(*) AS n, sum(amount) AS total FROM orders GROUP BY customer) AS c"
	return w.timeQuery(ctx, "scan and aggregate", query, 5, func() ([][]byte, int) { return nil, want })
}

func (w workload) pointReads(ctx context.Context) ([]figure, error) {
	if err := child.Execute(ctx, w.conn, w.makeTotals...); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(1, 0))
	return w.timeQuery(ctx, "read by key", "SELECT total FROM totals WHERE id = $1", min(w.rows, 5000), func() ([][]byte, int) {
		id := random.IntN(w.rows)
		return [][]byte{[]byte(strconv.Itoa(id))}, amountOf(id)
	})
}

// lastHour spreads the rows evenly over 2025. Up to 10 million of them, each is a window of its own.
func (w workload) lastHour(ctx context.Context) ([]figure, error) {
	const year = 365 * 24 * time.Hour
	step := year.Microseconds() / int64(w.rows)
	load := fmt.Sprintf(`INSERT INTO clicks SELECT i %% 20, TIMESTAMP '2025-01-01' + i * INTERVAL '%d microseconds'
		FROM generate_series(0, %d) AS i`, step, w.rows-1)
	if err := child.Execute(ctx, w.conn, slices.Concat(w.beforeClicks, []string{load}, w.afterClicks)...); err != nil {
		return nil, err
	}
	earlier := int(((year - time.Hour).Microseconds() + step - 1) / step)
	const query = "SELECT coalesce(sum(n), 0) FROM views WHERE window_start >= TIMESTAMP '2025-12-31 23:00'"
	return w.timeQuery(ctx, "last hour", query, 51, func() ([][]byte, int) { return nil, max(w.rows-earlier, 0) })
}

// timeQuery prepares a query of one number, and returns the time of its first run and the median of all.
func (w workload) timeQuery(ctx context.Context, name, query string, runs int, next func() (parameters [][]byte, want int)) ([]figure, error) {
	if _, err := w.conn.Prepare(ctx, name, query, nil); err != nil {
		return nil, err
	}
	milliseconds := make([]float64, runs)
	for i := range milliseconds {
		parameters, want := next()
		start := time.Now()
		result := w.conn.ExecPrepared(ctx, name, parameters, nil, nil).Read()
		milliseconds[i] = time.Since(start).Seconds() * 1000
		if err := check(result, want); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	first := milliseconds[0]
	slices.Sort(milliseconds)
	return []figure{{name + ", first, ms", first}, {name + ", p50, ms", milliseconds[runs/2]}}, nil
}

func check(result *pgconn.Result, want int) error {
	if result.Err == nil && (len(result.Rows) != 1 || string(result.Rows[0][0]) != strconv.Itoa(want)) {
		return fmt.Errorf("wrong answer: got %s, want %d", result.Rows, want)
	}
	return result.Err
}

func (w workload) inserts(ctx context.Context) ([]figure, error) {
	const connections, insert = 32, "INSERT INTO singles VALUES ($1, 'one row')"
	if err := child.Execute(ctx, w.conn, "CREATE TABLE singles (id bigint PRIMARY KEY, note text)"); err != nil {
		return nil, err
	}
	var conns []*pgconn.PgConn
	for range connections {
		conn, err := w.connect(ctx)
		if err != nil {
			return nil, err
		}
		defer conn.Close(ctx)
		if _, err := conn.Prepare(ctx, "insert", insert, nil); err != nil {
			return nil, err
		}
		conns = append(conns, conn)
	}
	var last atomic.Int64
	var writers errgroup.Group
	start := time.Now()
	for _, conn := range conns {
		writers.Go(func() (err error) {
			for err == nil && time.Since(start) < w.insertFor {
				_, err = conn.ExecPrepared(ctx, "insert", [][]byte{strconv.AppendInt(nil, last.Add(1), 10)}, nil, nil).Close()
			}
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		return nil, err
	}
	rate := figure{"INSERT from 32 connections, thousand/s", float64(last.Load()) / 1e3 / time.Since(start).Seconds()}
	return []figure{rate}, check(w.conn.ExecParams(ctx, "SELECT count(*) FROM singles", nil, nil, nil, nil).Read(), int(last.Load()))
}
