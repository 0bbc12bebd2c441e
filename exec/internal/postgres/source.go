package postgres

import (
	"context"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// oldestVersion is the first that publishes a partitioned table as one, and says when a slot has lost its WAL.
const oldestVersion = 13

var slotPrefixPattern = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,31}$`)

// A Source is a table of the connector postgres-cdc.
type Source struct {
	address
	declared *catalog.Table
	// publication is empty unless the user has made one.
	publication, slotPrefix string
}

// NewSource returns a *Source.
func NewSource(t *catalog.Table, o *option.Set) driver.Connector {
	s := &Source{address: readAddress(t.Name, o), declared: t}
	s.publication = o.Text(o.Spelled("publication", "debezium.publication.name"), "")
	key := o.Spelled("slot_prefix", "slot.name")
	if s.slotPrefix = o.Text(key, "millrace"); !slotPrefixPattern.MatchString(s.slotPrefix) {
		o.Invalid(key, "It must be up to 32 lower-case letters, digits and underscores, and not start with a digit.")
	}
	// A job cannot tell a quiet table from one that is out of reach, whose rows the clock would make late.
	o.RefuseKeys("idle_advance")
	// These are Flink's. Each is taken with the one value that describes this connector.
	o.Choice("decoding.plugin.name", "pgoutput")
	o.Choice("scan.startup.mode", "initial")
	o.Choice("changelog-mode", "all", "upsert")
	o.Flag("scan.incremental.snapshot.enabled", false)
	return s
}

// Probe implements driver.Connector.
func (s *Source) Probe(ctx context.Context) error {
	err := s.visit(ctx, "look up table "+s.table, func(conn *pgx.Conn) error {
		_, _, err := s.inspect(ctx, conn, nil)
		return err
	})
	if err != nil {
		return err
	}
	conn, err := s.replicate(ctx)
	if err == nil {
		hangUp(conn)
	}
	return err
}

// replicate opens a replication connection. It may fall silent for long, while a large transaction is stored.
func (a address) replicate(ctx context.Context) (*pgx.Conn, error) {
	conn, err := a.connect(ctx, map[string]string{"replication": "database", "wal_sender_timeout": "0"})
	if err != nil && sql.AsError(err).Code == sql.InsufficientPrivilege {
		return nil, sql.AsError(err).WithHint("Run ALTER ROLE ... REPLICATION in PostgreSQL.")
	}
	return conn, err
}

// inspect checks that the table's changes can be followed, and plans to do so for some of its columns.
// It also returns a name for the database that is the same by whichever address it is reached.
func (s *Source) inspect(ctx context.Context, conn *pgx.Conn, columns []int) (t Captured, database string, err error) {
	if database, err = checkServer(ctx, conn); err != nil {
		return t, "", err
	}
	r, err := s.findReadable(ctx, conn)
	if err != nil {
		return t, "", err
	}
	key, err := r.changeKey(ctx, conn)
	if err != nil {
		return t, "", err
	}
	if declared := keyNames(s.declared); len(declared) > 0 && !slices.ContainsFunc(r.uniques, func(u unique) bool { return r.identifies(u) && u.within(declared) }) {
		return t, "", r.notAKey(declared)
	}
	names := s.names(columns)
	for _, name := range key {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		t.Key = append(t.Key, slices.Index(names, name))
	}
	if len(names) == 0 { // Rows that are only counted still need something to be stored.
		names = s.names([]int{0})
	}
	t.OID, t.Name, t.Publication = r.oid, r.String(), s.publication
	if t.Columns, err = r.captured(names); err == nil && s.publication != "" {
		err = t.checkPublished(ctx, conn, r, s.publication)
	}
	return t, database, err
}

func (s *Source) names(columns []int) []string {
	names := make([]string, len(columns))
	for i, position := range columns {
		names[i] = s.declared.Columns[position].Name
	}
	return names
}

func checkServer(ctx context.Context, conn *pgx.Conn) (database string, _ error) {
	var version int
	var level string
	var standby bool
	// The system identifier would not do, as copies of one server share it.
	err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('wal_level'),
		pg_is_in_recovery(), pg_postmaster_start_time() || ' ' || current_database()`).Scan(&version, &level, &standby, &database)
	switch {
	case err != nil:
		return "", err
	case version < oldestVersion:
		return "", sql.Errorf(sql.FeatureNotSupported, "connector postgres-cdc needs PostgreSQL %d or later, but the server is version %d", oldestVersion, version)
	case standby:
		return "", sql.Errorf(sql.FeatureNotSupported, "the PostgreSQL server is a standby").WithHint("Connect to the primary.")
	case level != "logical":
		return "", sql.Errorf(sql.ObjectNotInPrerequisiteState, "PostgreSQL's wal_level is %s, but must be logical", level).
			WithHint("Run ALTER SYSTEM SET wal_level = logical there, and restart it.")
	}
	return database, nil
}

// findReadable describes the table, if it has all the declared columns and the user may read them.
func (s *Source) findReadable(ctx context.Context, conn *pgx.Conn) (*relation, error) {
	r, err := s.find(ctx, conn)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, c := range s.declared.Columns {
		a, err := r.capturable(c.Name)
		if err != nil {
			return nil, err
		}
		if !a.readableAs(c.Type) {
			return nil, r.mismatch(c, a).WithHint("Declare it with that type, or as TEXT.")
		}
		names = append(names, c.Name)
	}
	return r, run(ctx, conn, r.selectAll(names)+" LIMIT 0")
}

func (r *relation) captured(names []string) ([]Column, error) {
	columns := make([]Column, len(names))
	for i, name := range names {
		a, err := r.capturable(name)
		if err != nil {
			return nil, err
		}
		columns[i] = a.Column
	}
	return columns, nil
}

func (r *relation) capturable(name string) (attribute, error) {
	a, err := r.attribute(name)
	if err == nil && a.generated {
		return a, sql.Errorf(sql.FeatureNotSupported, "column %q of PostgreSQL table %s is generated, so its changes are not published", name, r).
			WithHint("Leave it out, and compute it here, as in %s AS (expression).", name)
	}
	return a, err
}

// identifies reports whether the index tells all rows apart after every change.
func (r *relation) identifies(u unique) bool {
	return u.immediate && !slices.ContainsFunc(r.attributes, func(a attribute) bool { return !a.notNull && slices.Contains(u.columns, a.Name) })
}

// changeKey returns the columns by which a change names its old row. There are none if it carries all of it, and no key.
// A table whose changes name no old row is refused, because PostgreSQL would refuse its updates once it is published.
func (r *relation) changeKey(ctx context.Context, conn *pgx.Conn) ([]string, error) {
	const byDefault, byIndex, full = "d", "i", "f"
	var unlogged, differing *string
	err := conn.QueryRow(ctx, `
		SELECT min(oid::regclass::text) FILTER (WHERE relpersistence <> 'p' OR relkind = 'f'),
			min(oid::regclass::text) FILTER (WHERE relkind = 'r' AND relreplident::text <> $2)
		FROM pg_class WHERE oid = $1 OR oid IN (SELECT relid FROM pg_partition_tree($1::oid))`, r.oid, r.identity).Scan(&unlogged, &differing)
	switch {
	case err != nil:
		return nil, err
	case unlogged != nil:
		return nil, sql.Errorf(sql.ObjectNotInPrerequisiteState, "PostgreSQL table %s is not logged, so its changes cannot be read", *unlogged).
			WithHint("Run ALTER TABLE %s SET LOGGED there.", *unlogged)
	case differing != nil:
		return nil, sql.Errorf(sql.ObjectNotInPrerequisiteState, "partition %s has another replica identity than PostgreSQL table %s", *differing, r).
			WithHint("Give the table and all its partitions the same REPLICA IDENTITY.")
	}
	for _, u := range r.uniques {
		if u.immediate && (r.identity == byIndex && u.identity || (r.identity == byDefault || r.identity == full) && u.primary) {
			return u.columns, nil
		}
	}
	if r.identity == full {
		return nil, nil
	}
	return nil, sql.Errorf(sql.ObjectNotInPrerequisiteState, "PostgreSQL table %s has no replica identity, so its updates and deletes cannot be read", r).
		WithHint("Give it a primary key, or run ALTER TABLE %s REPLICA IDENTITY FULL there.", r.quoted())
}
