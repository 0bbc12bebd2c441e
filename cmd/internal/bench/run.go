package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/internal/child"
	"github.com/millrace-sql/millrace/cmd/internal/nexmark"
)

// A measurement is one timed run. CPU time and memory are those of the server's whole life, start-up included.
type measurement struct {
	child.Exit
	elapsed time.Duration
}

// measure times q into a blackhole or its files, from CREATE to the end of FLUSH.
func (b Benchmark) measure(ctx context.Context, q nexmark.Query) (m measurement, err error) {
	m.Exit, err = b.onFreshServer(ctx, func(conn *pgconn.PgConn, scratch string) error {
		createSink := "CREATE TABLE result WITH (connector = 'blackhole')"
		if q.WritesFiles() {
			createSink = nexmark.CreateFileSink("result", scratch)
		}
		if err := execute(ctx, conn, createSink); err != nil {
			return err
		}
		start := time.Now()
		err := execute(ctx, conn, b.create(q, "INTO result"), "FLUSH")
		m.elapsed = time.Since(start)
		return err
	})
	return m, err
}

// digest runs q into a sink table or its files, and reads that through the wire.
func (b Benchmark) digest(ctx context.Context, q nexmark.Query) (d nexmark.Digest, err error) {
	_, err = b.onFreshServer(ctx, func(conn *pgconn.PgConn, scratch string) error {
		table, statements := q.Name, []string{b.create(q, ""), "FLUSH"}
		if q.WritesFiles() {
			table, statements = "result", []string{nexmark.CreateFileSink("result", scratch), b.create(q, "INTO result"), "FLUSH"}
		}
		if err := execute(ctx, conn, statements...); err != nil {
			return err
		}
		rows := conn.ExecParams(ctx, "SELECT * FROM "+table, nil, nil, nil, nil)
		for rows.NextRow() {
			d.Add(rows.Values())
		}
		_, err := rows.Close()
		return err
	})
	return d, err
}

func (b Benchmark) create(q nexmark.Query, into string) string {
	return fmt.Sprintf("CREATE STREAMING QUERY %s %s WITH (parallelism = %d, checkpoint_interval = '%d milliseconds') AS\n%s",
		q.Name, into, b.Parallelism, b.CheckpointInterval.Milliseconds(), q.SQL)
}

// onFreshServer calls work with a session on a server that knows only the Nexmark tables, and a folder for its output.
// It fails if any row was rejected, since such a run did less than the whole job.
func (b Benchmark) onFreshServer(ctx context.Context, work func(conn *pgconn.PgConn, scratch string) error) (exit child.Exit, err error) {
	dir, err := os.MkdirTemp("", "millrace-bench-")
	if err != nil {
		return exit, err
	}
	defer os.RemoveAll(dir)
	server, err := child.Start(ctx, filepath.Join(dir, "data"))
	if err != nil {
		return exit, err
	}
	defer func() {
		if exit = server.Kill(); err != nil && exit.Log != "" {
			err = fmt.Errorf("%w\nThe server logged:\n%s", err, exit.Log)
		}
	}()
	conn, err := server.Connect(ctx)
	if err != nil {
		return exit, err
	}
	defer conn.Close(ctx)
	if err := execute(ctx, conn, nexmark.CreateTables(b.DataDir)...); err != nil {
		return exit, err
	}
	if err := work(conn, dir); err != nil {
		return exit, err
	}
	return exit, noneRejected(ctx, conn)
}

func noneRejected(ctx context.Context, conn *pgconn.PgConn) error {
	const first = "SELECT split, reason, detail FROM millrace.rejected_rows LIMIT 1"
	result := conn.ExecParams(ctx, first, nil, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return result.Err
	}
	row := result.Rows[0]
	return fmt.Errorf("a row of %s was rejected (%s): %s", row[0], row[1], row[2])
}

func execute(ctx context.Context, conn *pgconn.PgConn, statements ...string) error {
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement).Close(); err != nil {
			return err
		}
	}
	return nil
}
