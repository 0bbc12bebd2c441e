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

// A measurement is one timed run.
type measurement struct {
	usage
	elapsed time.Duration
}

// measure times q into a blackhole, a sink table or its files, from CREATE to the end of FLUSH.
func (b Benchmark) measure(ctx context.Context, q nexmark.Query) (m measurement, err error) {
	var profile string
	if b.Profiles != "" {
		profile = filepath.Join(b.Profiles, q.Name)
	}
	m.usage, err = b.onFreshServer(ctx, b.Repeat, profile, func(conn *pgconn.PgConn, scratch string) error {
		into, createSink := "INTO result", []string{"CREATE TABLE result WITH (connector = 'blackhole')"}
		if q.WritesFiles() {
			createSink = []string{nexmark.CreateFileSink("result", scratch)}
		} else if b.IntoTable {
			into, createSink = "", nil
		}
		if err := child.Execute(ctx, conn, createSink...); err != nil {
			return err
		}
		start := time.Now()
		err := child.Execute(ctx, conn, b.create(q, into), "FLUSH")
		m.elapsed = time.Since(start)
		return err
	})
	return m, err
}

// digest runs q into a sink table or its files, and reads that through the wire.
func (b Benchmark) digest(ctx context.Context, q nexmark.Query) (d nexmark.Digest, err error) {
	_, err = b.onFreshServer(ctx, 1, "", func(conn *pgconn.PgConn, scratch string) error {
		table, statements := q.Name, []string{b.create(q, ""), "FLUSH"}
		if q.WritesFiles() {
			table, statements = "result", []string{nexmark.CreateFileSink("result", scratch), b.create(q, "INTO result"), "FLUSH"}
		}
		if err := child.Execute(ctx, conn, statements...); err != nil {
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
func (b Benchmark) onFreshServer(
	ctx context.Context, repeat int, profile string, work func(conn *pgconn.PgConn, scratch string) error,
) (used usage, err error) {
	dir, err := os.MkdirTemp("", "millrace-bench-")
	if err != nil {
		return used, err
	}
	defer os.RemoveAll(dir)
	events := b.DataDir
	if repeat > 1 {
		events = filepath.Join(dir, "events")
		if err := nexmark.RepeatBids(events, b.DataDir, repeat); err != nil {
			return used, err
		}
	}
	running := engine{profile: profile}
	defer func() {
		if used = running.stop(); err != nil && used.log != "" {
			err = fmt.Errorf("%w\nThe server logged:\n%s", err, used.log)
		}
	}()
	conn, err := running.start(ctx, dir, b.TaskManagers, b.Parallelism)
	if err != nil {
		return used, err
	}
	defer conn.Close(ctx)
	if err := child.Execute(ctx, conn, nexmark.CreateTables(events)...); err != nil {
		return used, err
	}
	if err := work(conn, dir); err != nil {
		return used, err
	}
	return used, noneRejected(ctx, conn)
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
