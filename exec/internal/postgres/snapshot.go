package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
)

// A Snapshot is the tables of a Capture at one instant. One goroutine makes every call.
type Snapshot struct {
	// At is where a Stream finds exactly the later changes.
	At LSN

	conn      *pgx.Conn
	tables    []Captured
	relations []*relation
}

// Snapshot makes the publication and the slot, in place of any that an earlier call left. After an error some may remain.
// PostgreSQL makes it wait for the transactions that are writing. ctx bounds only the call.
func (c *Capture) Snapshot(ctx context.Context) (*Snapshot, error) {
	s := &Snapshot{tables: c.Tables}
	err := c.address().visit(ctx, "create publication "+c.Slot, func(conn *pgx.Conn) error {
		for _, t := range c.Tables {
			r, err := t.describe(ctx, conn)
			if err != nil {
				return err
			}
			s.relations = append(s.relations, r)
		}
		if err := c.release(ctx, conn); err != nil {
			return err
		}
		if err := c.publish(ctx, conn, s.relations); err != nil {
			return err
		}
		return c.verify(ctx, conn)
	})
	if err != nil {
		return nil, err
	}
	if s.conn, err = c.address().replicate(ctx); err != nil {
		return nil, err
	}
	if err := s.begin(ctx, c.Slot); err != nil {
		s.Close()
		explained := sql.AsError(explain(err, "create replication slot "+c.Slot))
		if errors.Is(err, context.DeadlineExceeded) {
			explained.Hint = "A new slot waits for every transaction that has written anything. Look for an old one in pg_stat_activity."
		}
		return nil, explained
	}
	return s, nil
}

func (c *Capture) publish(ctx context.Context, conn *pgx.Conn, relations []*relation) error {
	var tables []string
	for i, t := range c.Tables {
		if name := relations[i].only(); t.Publication == "" && !slices.Contains(tables, name) {
			tables = append(tables, name)
		}
	}
	if len(tables) == 0 {
		return nil
	}
	definition := " FOR TABLE " + strings.Join(tables, ", ") + " WITH (publish_via_partition_root = true)"
	err := explain(run(ctx, conn, "CREATE PUBLICATION "+quote(c.Slot)+definition), "create a publication")
	if err != nil && sql.AsError(err).Code == sql.InsufficientPrivilege {
		return sql.AsError(err).WithHint("Have the owner run CREATE PUBLICATION name%s, and add the option publication = 'name'.", definition)
	}
	return err
}

func (s *Snapshot) begin(ctx context.Context, slot string) error {
	if err := run(ctx, s.conn, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return err
	}
	created, err := pglogrepl.CreateReplicationSlot(ctx, s.conn.PgConn(), quote(slot), "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Mode: pglogrepl.LogicalReplication, SnapshotAction: "USE_SNAPSHOT"})
	if err != nil {
		return err
	}
	if s.At, err = pglogrepl.ParseLSN(created.ConsistentPoint); err != nil {
		return err
	}
	for _, r := range s.relations {
		if err := s.hold(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// hold keeps a table from being truncated or rewritten, which would make it look empty to the snapshot.
// If that has just happened, the snapshot's pg_class names another file than the present one.
func (s *Snapshot) hold(ctx context.Context, r *relation) error {
	results, err := s.conn.PgConn().Exec(ctx, fmt.Sprintf(`SELECT FROM %s LIMIT 0;
		SELECT oid FROM pg_class WHERE relfilenode <> pg_relation_filenode(oid)
			AND (oid = %[2]d OR oid IN (SELECT relid FROM pg_partition_tree(%[2]d::oid)))`, r.only(), r.oid)).ReadAll()
	if err == nil && len(results[len(results)-1].Rows) > 0 {
		return sql.Errorf(sql.SerializationFailure, "PostgreSQL table %s was truncated or rewritten as its snapshot began", r)
	}
	return err
}

// Read lends use the rows of one of the Capture's tables, as text. After an error only Close may be called.
func (s *Snapshot) Read(ctx context.Context, table int, use func(*batch.Batch) error) error {
	rows := s.relations[table].readText(ctx, s.conn, s.tables[table].Columns)
	for {
		b, err := rows.next(batch.DefaultRows)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = use(b)
		}
		if err != nil {
			return err
		}
	}
}

// Close leaves the slot in place.
func (s *Snapshot) Close() { hangUp(s.conn) }
