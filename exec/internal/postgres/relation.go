package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
)

// A relation is what the server's catalog says of a table.
type relation struct {
	oid          uint32
	schema, name string
	// kind and identity are pg_class's letters.
	kind, identity string
	hasTriggers    bool
	attributes     []attribute
	uniques        []unique
}

// A Column is a column of a table upstream, with its type as the catalog numbers it.
type Column struct {
	Name     string `json:"name"`
	Number   int16  `json:"number"`
	Type     uint32 `json:"type"`
	Modifier int32  `json:"modifier"`
	TypeName string `json:"type_name"`
	// Padded reports a char(n).
	Padded bool `json:"padded,omitempty"`
}

// text drops the padding of a char(n), as PostgreSQL's cast to text does. With it, the value would equal no other text.
func (c Column) text(value []byte) []byte {
	for c.Padded && len(value) > 0 && value[len(value)-1] == ' ' {
		value = value[:len(value)-1]
	}
	return value
}

type attribute struct {
	Column
	// base is the type under a domain, and category its pg_type.typcategory.
	base                           uint32
	category                       string
	notNull, hasDefault, generated bool
}

// A unique is an index that keeps whole columns unique over all rows.
type unique struct {
	columns                      []string
	primary, identity, immediate bool
}

func (r *relation) String() string { return r.schema + "." + r.name }
func (r *relation) quoted() string { return quote(r.schema, r.name) }

func (r *relation) partitioned() bool { return r.kind == "p" }

// find describes the table that the options name.
func (a address) find(ctx context.Context, conn *pgx.Conn) (*relation, error) {
	names := []string{quote(a.table)}
	if a.schema != "" {
		names = []string{quote(a.schema, a.table)}
	} else if schema, table, dotted := strings.Cut(a.table, "."); dotted && schema != "" && table != "" {
		names = append(names, quote(schema, table))
	}
	for _, name := range names {
		var oid *uint32
		if err := conn.QueryRow(ctx, `SELECT to_regclass($1::text)::oid`, name).Scan(&oid); err != nil {
			return nil, err
		}
		if oid == nil {
			continue
		}
		if r, err := describe(ctx, conn, *oid); r != nil || err != nil {
			return r, err
		}
	}
	rows, _ := conn.Query(ctx, `SELECT relname::text FROM pg_class WHERE relkind IN ('r', 'p') AND relname !~ '^(pg|sql)_'`)
	others, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	return nil, sql.Errorf(sql.UndefinedTable, "table %s does not exist in PostgreSQL", names[len(names)-1]).
		WithHint(`%sThe options "schema" and "table" name it, in its exact case.`, option.Suggestion(a.table, others))
}

// describe returns nil if there is no such table.
func describe(ctx context.Context, conn *pgx.Conn, oid uint32) (*relation, error) {
	r := &relation{oid: oid}
	err := conn.QueryRow(ctx, `
		SELECT n.nspname::text, c.relname::text, c.relkind::text, c.relreplident::text,
			EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = $1`, oid).
		Scan(&r.schema, &r.name, &r.kind, &r.identity, &r.hasTriggers)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, err
	case r.kind != "r" && !r.partitioned():
		return nil, sql.Errorf(sql.WrongObjectType, "%s is not a table in PostgreSQL", r).WithHint("Name the table that holds the rows.")
	}
	rows, _ := conn.Query(ctx, `
		SELECT a.attname::text, a.attnum, a.atttypid, a.atttypmod, format_type(a.atttypid, a.atttypmod),
			coalesce(nullif(t.typbasetype, 0), t.oid), t.typcategory::text,
			a.attnotnull, a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL, a.attgenerated <> ''
		FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
		WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`, oid)
	r.attributes, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (a attribute, err error) {
		err = row.Scan(&a.Name, &a.Number, &a.Type, &a.Modifier, &a.TypeName, &a.base, &a.category, &a.notNull, &a.hasDefault, &a.generated)
		a.Padded = a.base == pgtype.BPCharOID
		return a, err
	})
	if err != nil {
		return nil, err
	}
	rows, _ = conn.Query(ctx, `
		SELECT ARRAY(SELECT attname::text FROM pg_attribute
				WHERE attrelid = i.indrelid AND attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1]) ORDER BY attnum),
			i.indisprimary, i.indisreplident, i.indimmediate
		FROM pg_index i WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
		ORDER BY i.indisprimary DESC, i.indexrelid`, oid)
	r.uniques, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (u unique, err error) {
		err = row.Scan(&u.columns, &u.primary, &u.identity, &u.immediate)
		return u, err
	})
	return r, err
}

func (r *relation) attribute(name string) (attribute, error) {
	var names []string
	for _, a := range r.attributes {
		if a.Name == name {
			return a, nil
		}
		names = append(names, a.Name)
	}
	return attribute{}, sql.Errorf(sql.UndefinedColumn, "column %q does not exist in PostgreSQL table %s", name, r).
		WithHint("%sIts columns are %s.", option.Suggestion(name, names), strings.Join(names, ", "))
}

// within reports whether all of the index's columns are among the given ones, which are then unique too.
func (u unique) within(columns []string) bool {
	return !slices.ContainsFunc(u.columns, func(name string) bool { return !slices.Contains(columns, name) })
}

// notAKey is the error for a declared key that the table does not enforce.
func (r *relation) notAKey(key []string) error {
	err := sql.Errorf(sql.InvalidColumnReference, "(%s) is not a key of PostgreSQL table %s", strings.Join(key, ", "), r)
	if len(r.uniques) > 0 && r.uniques[0].primary && !r.uniques[0].within(key) {
		return err.WithHint("Its primary key is (%s).", strings.Join(r.uniques[0].columns, ", "))
	}
	return err.WithHint("Give that table a primary key on these columns.")
}
