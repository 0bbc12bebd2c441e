package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

type sink struct {
	address
	declared *catalog.Table
}

// NewSink returns the connector postgres.
func NewSink(t *catalog.Table, o *option.Set) driver.Connector {
	return &sink{readAddress(t.Name, o), t}
}

// A target is a table upstream that fits the declared one.
type target struct {
	*relation
	// columns has an entry for each declared column.
	columns []attribute
	// key holds positions in columns. Without one, rows are only added.
	key []int
}

func (s *sink) Probe(ctx context.Context) error {
	return s.visit(ctx, "look up table "+s.table, func(conn *pgx.Conn) error {
		_, err := s.findTarget(ctx, conn)
		return err
	})
}

func (s *sink) findTarget(ctx context.Context, conn *pgx.Conn) (*target, error) {
	r, err := s.find(ctx, conn)
	if err != nil {
		return nil, err
	}
	t := &target{relation: r}
	for _, c := range s.declared.Columns {
		a, err := r.attribute(c.Name)
		switch {
		case err != nil:
			return nil, err
		case a.generated:
			return nil, sql.Errorf(sql.GeneratedAlways, "column %q of PostgreSQL table %s is generated", c.Name, r).WithHint("Leave it out.")
		case !a.writableFrom(c.Type):
			return nil, r.mismatch(c, a).WithHint("Declare or cast it as that type.")
		}
		t.columns = append(t.columns, a)
	}
	if key := keyNames(s.declared); slices.ContainsFunc(r.uniques, func(u unique) bool { return u.within(key) }) {
		t.key = s.declared.Key
	}
	return t, nil
}

// findWritable also checks the table against the kind of changes that the query makes.
func (s *sink) findWritable(ctx context.Context, conn *pgx.Conn) (*target, error) {
	t, err := s.findTarget(ctx, conn)
	switch {
	case err != nil || s.declared.AppendOnly || len(t.key) > 0:
		return t, err
	case len(s.declared.Key) > 0:
		return nil, t.notAKey(keyNames(s.declared))
	default:
		return nil, sql.Errorf(sql.FeatureNotSupported, "table %q has no key and so accepts only inserts, but this query updates its rows", s.declared.Name).
			WithHint("Declare it with a PRIMARY KEY that PostgreSQL table %s has too, or group by a window such as TUMBLE.", t)
	}
}

func (s *sink) Admit(ctx context.Context) error {
	return s.visit(ctx, "prepare to write table "+s.table, func(conn *pgx.Conn) error {
		t, err := s.findWritable(ctx, conn)
		if err != nil {
			return err
		}
		// The server is the judge of privileges, so all that a writer does is tried on no rows, and undone.
		if err := run(ctx, conn, "BEGIN"); err != nil {
			return err
		}
		if _, _, err := t.claimProgress(ctx, conn, ""); err != nil {
			return err
		}
		statements := []string{t.insertNothing()}
		if len(t.key) > 0 {
			statements = []string{t.createStage()}
			for _, statement := range t.merge(!s.declared.AppendOnly, nil) {
				statements = append(statements, "EXPLAIN "+statement)
			}
		}
		if err := run(ctx, conn, strings.Join(statements, ";")); err != nil {
			return err
		}
		return t.checkOmitted(ctx, conn)
	})
}

// checkOmitted refuses a table into which no row could be inserted, unless it has rows that could be updated.
func (t *target) checkOmitted(ctx context.Context, conn *pgx.Conn) error {
	omitted := slices.IndexFunc(t.attributes, func(a attribute) bool {
		return a.notNull && !a.hasDefault && !slices.Contains(t.columns, a)
	})
	if omitted < 0 || t.hasTriggers {
		return nil
	}
	if len(t.key) > 0 {
		var hasRows bool
		if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+t.quoted()+")").Scan(&hasRows); err != nil || hasRows {
			return err
		}
	}
	return sql.Errorf(sql.NotNullViolation, "column %q of PostgreSQL table %s is NOT NULL and has no default, but the query does not write it",
		t.attributes[omitted].Name, t).WithHint("Write that column too, or give it a default.")
}
