package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/sql"
)

// evictionPoll is how often a slot is looked at while its holder is being ended.
const evictionPoll = 20 * time.Millisecond

// A SlotState is what the server says of a slot.
type SlotState struct {
	// Confirmed is the place before which no change is needed again.
	Confirmed LSN
	// RetainedBytes is the WAL that the server keeps for the slot.
	RetainedBytes int64
	Active        bool

	// end is that of the server's log.
	end LSN
}

// State fails if the slot is lost.
func (c *Capture) State(ctx context.Context) (state SlotState, err error) {
	err = c.address().visit(ctx, "look up replication slot "+c.Slot, func(conn *pgx.Conn) error {
		state, err = c.state(ctx, conn)
		return err
	})
	return state, err
}

func (c *Capture) state(ctx context.Context, conn *pgx.Conn) (s SlotState, _ error) {
	var lost bool
	err := conn.QueryRow(ctx, `
		SELECT coalesce(confirmed_flush_lsn, '0/0')::text, coalesce(pg_current_wal_lsn() - restart_lsn, 0)::bigint, active,
			pg_current_wal_insert_lsn()::text, coalesce(wal_status = 'lost', false)
		FROM pg_replication_slots WHERE slot_name = $1`, c.Slot).Scan(&s.Confirmed, &s.RetainedBytes, &s.Active, &s.end, &lost)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return s, sql.Errorf(sql.UndefinedObject, "replication slot %q no longer exists in PostgreSQL, so changes may have been lost", c.Slot).
			WithHint(startOver)
	case lost:
		return s, sql.Errorf(sql.ObjectNotInPrerequisiteState, "replication slot %q has lost changes, because PostgreSQL removed the WAL that it needed", c.Slot).
			WithHint("%s To allow for longer pauses, raise max_slot_wal_keep_size.", startOver)
	}
	return s, err
}

// checkResumable makes sure that the slot still has all changes after from. The server would skip any that it lacks in silence.
func (c *Capture) checkResumable(state SlotState, from LSN) error {
	switch {
	case state.Confirmed > from:
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "replication slot %q has moved on to %s, but the query needs the changes after %s", c.Slot, state.Confirmed, from).
			WithDetail("Something else has read the slot, or the query was restored from a backup.").WithHint(startOver)
	case state.end < from:
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "PostgreSQL's log ends at %s, but the query has read replication slot %q up to %s", state.end, c.Slot, from).
			WithDetail("PostgreSQL was restored to an earlier state.").WithHint(startOver)
	default:
		return nil
	}
}

// evict ends the session that holds the slot. After a crash or a takeover, the server may not know that its client is gone.
func (c *Capture) evict(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, connectWait)
	defer cancel()
	for {
		held, err := conn.Exec(ctx, `SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = $1 AND active`, c.Slot)
		if err != nil || held.RowsAffected() == 0 {
			return err
		}
		time.Sleep(evictionPoll)
	}
}

// Release drops the slot and the publication, where they exist.
func (c *Capture) Release(ctx context.Context) error {
	err := c.address().visit(ctx, "drop replication slot "+c.Slot, func(conn *pgx.Conn) error { return c.release(ctx, conn) })
	if err != nil && sql.AsError(err).Code == sql.InvalidCatalogName {
		return nil // They went with their database.
	}
	return err
}

func (c *Capture) release(ctx context.Context, conn *pgx.Conn) error {
	if err := c.evict(ctx, conn); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1`, c.Slot); err != nil {
		return err
	}
	return run(ctx, conn, "DROP PUBLICATION IF EXISTS "+quote(c.Slot))
}
