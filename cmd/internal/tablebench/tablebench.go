// Package tablebench times reads and writes of tables over the wire, in millrace and in PostgreSQL.
// Both get the same statements from the same client, and every answer is checked.
package tablebench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

// A Benchmark says what to measure.
type Benchmark struct {
	// Rows is the size of each table. All is measured at a tenth of that too.
	Rows int
	// Postgres, if set, is the URL of a database in which a schema may be created.
	Postgres string
	// InsertFor is how long single rows are inserted.
	InsertFor time.Duration
}

// A figure is one measurement.
type figure struct {
	name  string
	value float64
}

// Run prints a table with a line for each figure.
func (b Benchmark) Run(ctx context.Context, out io.Writer) error {
	if b.Rows < 10 || b.InsertFor <= 0 {
		return errors.New("--rows must be at least 10, and --insert-for above zero")
	}
	type engine struct {
		name string
		run  func(context.Context, io.Writer, workload) ([]figure, error)
	}
	engines := []engine{{"millrace", onMillrace}}
	if b.Postgres != "" {
		engines = append(engines, engine{"PostgreSQL", b.onPostgres})
	}
	header, columns := "", [][]figure{}
	for _, e := range engines {
		for _, rows := range []int{b.Rows / 10, b.Rows} {
			figures, err := e.run(ctx, out, workload{rows: rows, insertFor: b.InsertFor})
			if err != nil {
				return fmt.Errorf("%s with %d rows: %w", e.name, rows, err)
			}
			header, columns = header+fmt.Sprintf("\t%s %d", e.name, rows), append(columns, figures)
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "rows%s\t\n", header)
	for line, f := range columns[0] {
		fmt.Fprint(table, f.name)
		for _, figures := range columns {
			fmt.Fprintf(table, "\t%.3f", figures[line].value)
		}
		fmt.Fprintln(table, "\t")
	}
	return table.Flush()
}

func onMillrace(ctx context.Context, _ io.Writer, w workload) ([]figure, error) {
	dir, err := os.MkdirTemp("", "millrace-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// The state of the query that fills a sink table is not what is measured, so it should not spill.
	server, err := child.Start(ctx, dir, "--memory", "8GB")
	if err != nil {
		return nil, err
	}
	defer server.Kill()
	w.connect, w.dialect = server.Connect, streaming
	return w.run(ctx)
}

func (b Benchmark) onPostgres(ctx context.Context, out io.Writer, w workload) (_ []figure, err error) {
	config, err := pgconn.ParseConfig(b.Postgres)
	if err != nil {
		return nil, err
	}
	schema := `"millrace_bench_` + rand.Text() + `"`
	config.RuntimeParams["search_path"] = schema
	w.connect = func(ctx context.Context) (*pgconn.PgConn, error) { return pgconn.ConnectConfig(ctx, config) }
	w.dialect = postgres
	owner, err := w.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer owner.Close(ctx)
	settings := owner.ExecParams(ctx, `SELECT current_setting('server_version'), current_setting('fsync'),
		current_setting('synchronous_commit'), current_setting('shared_buffers')`, nil, nil, nil, nil).Read()
	if settings.Err != nil {
		return nil, settings.Err
	}
	if row := settings.Rows[0]; w.rows == b.Rows {
		fmt.Fprintf(out, "# PostgreSQL %s, fsync %s, synchronous_commit %s, shared_buffers %s\n", row[0], row[1], row[2], row[3])
	}
	if err := child.Execute(ctx, owner, "CREATE SCHEMA "+schema); err != nil {
		return nil, err
	}
	defer func() {
		err = errors.Join(err, child.Execute(context.WithoutCancel(ctx), owner, "DROP SCHEMA "+schema+" CASCADE"))
	}()
	return w.run(ctx)
}
