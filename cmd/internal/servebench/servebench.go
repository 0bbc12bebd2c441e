// Package servebench measures what a lightly loaded server costs and how soon it answers: its start, its idle queries,
// and the time from a write to its result. Every measurement has a server process and a data folder of its own.
package servebench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

// A Benchmark says what to measure.
type Benchmark struct {
	// Rate is single-row INSERTs a second, and Queries the number of idle ones.
	Rate, Queries int
	// For is how long rows are inserted, and how long the idle queries are watched.
	For time.Duration
}

// mostRows bounds the memory that their delays take.
const mostRows = 100_000_000

// Run prints a line for each measurement as it ends.
func (b Benchmark) Run(ctx context.Context, out io.Writer) error {
	if b.For.Seconds()*float64(b.Rate) > mostRows {
		return fmt.Errorf("--rate and --for ask for more than %d rows", mostRows)
	}
	if b.Queries < 1 || b.Rate < 1 || b.rows() < 1 {
		return errors.New("--queries and --rate must be at least 1, and --for long enough for one row")
	}
	for _, measure := range []func(context.Context, io.Writer, string) error{firstStart, b.idle, b.ownReads, b.subscriber} {
		dir, err := os.MkdirTemp("", "millrace-bench-")
		if err != nil {
			return err
		}
		if err := errors.Join(measure(ctx, out, dir), os.RemoveAll(dir)); err != nil {
			return err
		}
	}
	return nil
}

// serve starts a server on dir, and kills it after work.
func serve(ctx context.Context, dir string, work func(*child.Server, *pgconn.PgConn) error) error {
	server, err := child.Start(ctx, dir)
	if err != nil {
		return err
	}
	defer server.Kill()
	conn, err := server.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return work(server, conn)
}

// expect fails unless the query gives exactly the one value.
func expect(ctx context.Context, conn *pgconn.PgConn, query, want string) error {
	result := conn.ExecParams(ctx, query, nil, nil, nil, nil).Read()
	if result.Err == nil && (len(result.Rows) != 1 || string(result.Rows[0][0]) != want) {
		return fmt.Errorf("wrong answer to %s: got %s, want %s", query, result.Rows, want)
	}
	return result.Err
}

func report(out io.Writer, name string, times []time.Duration) error {
	slices.Sort(times)
	at := func(percent int) float64 { return times[(len(times)*percent+99)/100-1].Seconds() * 1000 }
	_, err := fmt.Fprintf(out, "%s, ms: p50 %.1f, p99 %.1f, worst %.1f, of %d\n", name, at(50), at(99), at(100), len(times))
	return err
}
