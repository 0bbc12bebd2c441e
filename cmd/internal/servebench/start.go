package servebench

import (
	"context"
	"io"
	"path/filepath"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

const starts = 5

func firstStart(ctx context.Context, out io.Writer, dir string) error {
	folder := func(run int) string { return filepath.Join(dir, strconv.Itoa(run)) }
	return timeStarts(ctx, out, "start on a new folder to first answer", folder, "SELECT 1 + 1", "2")
}

// timeStarts times each run from the launch of the process to the answer.
func timeStarts(ctx context.Context, out io.Writer, name string, folder func(run int) string, query, want string) error {
	times := make([]time.Duration, starts)
	for run := range times {
		launched := time.Now()
		if err := serve(ctx, folder(run), func(_ *child.Server, conn *pgconn.PgConn) error {
			defer func() { times[run] = time.Since(launched) }()
			return expect(ctx, conn, query, want)
		}); err != nil {
			return err
		}
	}
	return report(out, name, times)
}
