package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
)

// progressTable has a row for each query that writes into its schema: how far it has delivered, and its newest writer.
const progressTable = "millrace_progress"

const progressColumns = "(writer text PRIMARY KEY, epoch bigint NOT NULL, delivered bigint NOT NULL)"

func (r *relation) progress() string { return quote(r.schema, progressTable) }

func exists(ctx context.Context, conn *pgx.Conn, quoted string) (found bool, err error) {
	err = conn.QueryRow(ctx, `SELECT to_regclass($1::text) IS NOT NULL`, quoted).Scan(&found)
	return found, err
}

// claimProgress fences the earlier writers of an id. It waits for one that is committing, and so sees what that delivered.
func (r *relation) claimProgress(ctx context.Context, conn *pgx.Conn, id string) (epoch int64, delivered table.Seq, _ error) {
	found, err := exists(ctx, conn, r.progress())
	if err != nil {
		return 0, 0, err
	}
	if !found {
		// IF NOT EXISTS alone fails when two sessions create the table at once.
		create := "CREATE TABLE IF NOT EXISTS " + r.progress() + " " + progressColumns
		if err := run(ctx, conn, "SELECT pg_advisory_xact_lock(hashtext('"+progressTable+"'));"+create); err != nil {
			return 0, 0, sql.AsError(explain(err, "create table "+r.progress())).
				WithHint("It records what has been delivered. Run %s, and grant this user all on it.", create)
		}
	}
	err = conn.QueryRow(ctx, "INSERT INTO "+r.progress()+` AS p VALUES ($1, 1, 0)
		ON CONFLICT (writer) DO UPDATE SET epoch = p.epoch + 1 RETURNING epoch, delivered`, id).Scan(&epoch, &delivered)
	return epoch, delivered, err
}

func (w *writer) recordProgress(ctx context.Context, upTo table.Seq) error {
	tag, err := w.conn.Exec(ctx, "UPDATE "+w.progress()+" SET delivered = $1 WHERE writer = $2 AND epoch = $3", int64(upTo), w.id, w.epoch)
	if err == nil && tag.RowsAffected() == 0 {
		return sql.Errorf(sql.SerializationFailure, "another writer has taken over PostgreSQL table %s for this query", w.relation)
	}
	return err
}

func (s *sink) Forget(ctx context.Context, id string) error {
	return s.visit(ctx, "delete the query's row of "+progressTable, func(conn *pgx.Conn) error {
		r, err := s.find(ctx, conn)
		if err != nil && sql.AsError(err).Code == sql.UndefinedTable {
			// The table was dropped first. Its progress is still where the options point.
			r, err = &relation{schema: s.schema}, nil
			if s.schema == "" {
				err = conn.QueryRow(ctx, "SELECT coalesce(current_schema(), 'public')::text").Scan(&r.schema)
			}
		}
		if err != nil {
			return err
		}
		if found, err := exists(ctx, conn, r.progress()); !found {
			return err
		}
		_, err = conn.Exec(ctx, "DELETE FROM "+r.progress()+" WHERE writer = $1", id)
		return err
	})
}
