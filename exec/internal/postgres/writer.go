package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/table"
)

// copyBytes is how much one COPY takes. Its lines are kept until it ends, so that an error can show the row.
const copyBytes = 4 << 20

type writer struct {
	*target
	conn      *pgx.Conn
	id        string
	epoch     int64
	delivered table.Seq
}

func (s *sink) OpenWriter(ctx context.Context, id string) (driver.Writer, error) {
	conn, err := s.connect(ctx, map[string]string{"application_name": "millrace " + id})
	if err != nil {
		return nil, err
	}
	w := &writer{conn: conn, id: id}
	if w.target, err = s.findWritable(ctx, conn); err == nil {
		err = w.takeOver(ctx)
	}
	if err != nil {
		hangUp(conn)
		return nil, explain(err, "prepare to write table "+s.table)
	}
	return w, nil
}

func (w *writer) takeOver(ctx context.Context) (err error) {
	// An earlier writer whose host froze would keep its locks. And a commit that is reported must survive a crash of the server.
	err = run(ctx, w.conn, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND usename = session_user AND pid <> pg_backend_pid();
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
	if err == nil && len(w.key) > 0 {
		err = run(ctx, w.conn, w.createStage())
	}
	if err == nil {
		w.epoch, w.delivered, err = w.claimProgress(ctx, w.conn, w.id)
	}
	return err
}

func (w *writer) Delivered() table.Seq { return w.delivered }

func (w *writer) Write(ctx context.Context, changes table.Reader, upTo table.Seq) error {
	doing := "write to PostgreSQL table " + w.String()
	if err := run(ctx, w.conn, "BEGIN; SET CONSTRAINTS ALL DEFERRED"); err != nil {
		return explain(err, doing)
	}
	if err := w.recordProgress(ctx, upTo); err != nil {
		return explain(err, doing)
	}
	lines := &copyLines{key: w.key, nullKeys: map[int]bool{}}
	for more := true; more; {
		b, err := changes.Next(ctx)
		switch more = err == nil; {
		case more:
			lines.add(b)
		case !errors.Is(err, io.EOF):
			return err
		}
		if len(lines.text) >= copyBytes || !more && len(lines.text) > 0 {
			if err := w.copy(ctx, lines); err != nil {
				return err
			}
		}
	}
	var statements []string
	if len(w.key) > 0 {
		// Without statistics, a few changes could be joined by a scan of the whole table.
		statements = append([]string{"ANALYZE " + stage + " (kept)"}, w.merge(lines.deletes, lines.nullKeys)...)
	}
	// COMMIT goes alone, so that a writer that has been stopped meanwhile does not commit.
	if err := run(ctx, w.conn, strings.Join(statements, ";")); err != nil {
		return explain(err, doing)
	}
	return explain(run(ctx, w.conn, "COMMIT"), doing)
}

var failedLine = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)`)

// copy sends the lines at hand.
func (w *writer) copy(ctx context.Context, lines *copyLines) error {
	_, err := w.conn.PgConn().CopyFrom(ctx, bytes.NewReader(lines.text), w.copyStatement())
	what := "to"
	if refusal := (*pgconn.PgError)(nil); errors.As(err, &refusal) {
		if match := failedLine.FindStringSubmatch(refusal.Where); match != nil {
			number, _ := strconv.Atoi(match[1])
			what = fmt.Sprintf("row (%s) to", lines.show(number))
		}
	}
	lines.text = lines.text[:0]
	return explain(err, fmt.Sprintf("write %s PostgreSQL table %s", what, w.relation))
}

func (w *writer) Close() error {
	hangUp(w.conn)
	return nil
}
