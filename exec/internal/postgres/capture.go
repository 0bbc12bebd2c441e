package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
)

// nameBytes is the longest name of a slot or publication.
const nameBytes = 63

const startOver = "Drop the query and create it again, which takes a new snapshot."

// An LSN is a place in the write-ahead log.
type LSN = pglogrepl.LSN

// A Capture is all that one query reads from one database. It is plain data that may be stored, and is never changed.
// Each of its methods makes a connection of its own.
type Capture struct {
	// Slot names the replication slot, and the publication of those tables that name no other.
	Slot string `json:"slot"`
	// Options are those of the first table. They lead to the database.
	Options map[string]string `json:"options"`
	Tables  []Captured        `json:"tables"`
}

// Captured is a table upstream as it was when the query was created.
type Captured struct {
	// Source is its place among those given to PlanCaptures.
	Source      int    `json:"source"`
	OID         uint32 `json:"oid"`
	Name        string `json:"name"`
	Publication string `json:"publication,omitempty"`
	// Columns are those that were asked for, then any more that are needed.
	Columns []Column `json:"columns"`
	// Key holds the positions of the columns by which a change names its old row. Without one, it carries all of that row.
	Key []int `json:"key,omitempty"`
}

// Wanted is some columns of a table.
type Wanted struct {
	Source  *Source
	Columns []int
}

// PlanCaptures groups the tables of a query by their database. reader names the query. Nothing upstream is changed.
func PlanCaptures(ctx context.Context, reader string, wanted []Wanted) ([]*Capture, error) {
	var captures []*Capture
	byDatabase := map[string]*Capture{}
	for i, w := range wanted {
		var t Captured
		var database string
		err := w.Source.visit(ctx, "look up table "+w.Source.table, func(conn *pgx.Conn) (err error) {
			t, database, err = w.Source.inspect(ctx, conn, w.Columns)
			return err
		})
		if err != nil {
			return nil, err
		}
		c := byDatabase[database]
		if c == nil {
			c = &Capture{Slot: slotName(w.Source.slotPrefix, reader, len(captures)), Options: w.Source.declared.Options}
			captures, byDatabase[database] = append(captures, c), c
		}
		t.Source = i
		c.Tables = append(c.Tables, t)
	}
	return captures, nil
}

// slotName keeps the end of a reader's name, which is what makes it unique.
func slotName(prefix, reader string, number int) string {
	name := reader
	if number > 0 {
		name += fmt.Sprintf("_%d", number+1)
	}
	return prefix + "_" + name[max(len(prefix)+1+len(name)-nameBytes, 0):]
}

func (c *Capture) address() address { return readAddress("", option.NewSet(c.Options, nil)) }

func (c *Capture) publicationOf(t Captured) string {
	if t.Publication == "" {
		return c.Slot
	}
	return t.Publication
}

// verify checks that each table still is as it was, and still is published.
func (c *Capture) verify(ctx context.Context, conn *pgx.Conn) error {
	for _, t := range c.Tables {
		r, err := t.describe(ctx, conn)
		if err == nil {
			err = t.checkPublished(ctx, conn, r, c.publicationOf(t))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// describe fails if the table or one of the columns is no longer the same. The table may have been renamed.
func (t Captured) describe(ctx context.Context, conn *pgx.Conn) (*relation, error) {
	r, err := describe(ctx, conn, t.OID)
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, sql.Errorf(sql.UndefinedTable, "PostgreSQL table %s was dropped", t.Name).WithHint(startOver)
	}
	for _, c := range t.Columns {
		at := slices.IndexFunc(r.attributes, func(a attribute) bool { return a.Name == c.Name && a.Number == c.Number })
		if at < 0 {
			return nil, t.columnGone(c)
		}
		if now := r.attributes[at]; !c.keepsValuesAs(now.Type, now.Modifier) {
			return nil, t.columnRetyped(c, now.TypeName)
		}
	}
	return r, nil
}

// keepsValuesAs allows one change of type, a longer varchar. Any other may rewrite values, and sends no changes for that.
func (c Column) keepsValuesAs(typeOID uint32, modifier int32) bool {
	const unlimited = -1
	longer := c.Type == pgtype.VarcharOID && (modifier == unlimited || c.Modifier != unlimited && modifier > c.Modifier)
	return typeOID == c.Type && (modifier == c.Modifier || longer)
}

func (t Captured) columnGone(c Column) error {
	return sql.Errorf(sql.UndefinedColumn, "column %q of PostgreSQL table %s was dropped or renamed", c.Name, t.Name).WithHint(startOver)
}

func (t Captured) columnRetyped(c Column, now string) error {
	return sql.Errorf(sql.DatatypeMismatch, "column %q of PostgreSQL table %s changed its type from %s to %s", c.Name, t.Name, c.TypeName, now).
		WithHint(startOver)
}

func namesOf(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

func (t Captured) checkPublished(ctx context.Context, conn *pgx.Conn, r *relation, publication string) error {
	// to_jsonb reaches the columns for row filters and column lists, which versions before 15 lack.
	var whole bool
	err := conn.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_publication JOIN pg_publication_tables t USING (pubname)
			WHERE pubname = $1 AND schemaname = $2 AND tablename = $3 AND pubinsert AND pubupdate AND pubdelete AND pubtruncate
				AND to_jsonb(t) ->> 'rowfilter' IS NULL AND coalesce(to_jsonb(t) -> 'attnames' ?& coalesce($4::text[], '{}'), true))`,
		publication, r.schema, r.name, namesOf(t.Columns)).Scan(&whole)
	if err == nil && !whole {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "publication %q is missing, or does not publish all changes of PostgreSQL table %s", publication, r).
			WithHint("It needs insert, update, delete and truncate, no row filter, and publish_via_partition_root for a partitioned table.")
	}
	return err
}

// Watch calls pause and checks the tables in turn, until that is false or one has changed.
// The stream tells of a change to a table only with its next row, and never that it was dropped.
func (c *Capture) Watch(ctx context.Context, pause func() bool) error {
	return c.address().visit(ctx, "check the tables in PostgreSQL", func(conn *pgx.Conn) error {
		for pause() {
			checking, cancel := context.WithTimeout(ctx, 3*connectWait)
			err := c.verify(checking, conn)
			if cancel(); err != nil {
				return err
			}
		}
		return nil
	})
}

// Mark checks the tables, and returns a place that a Stream will reach once it has yielded all that is committed now.
func (c *Capture) Mark(ctx context.Context) (end LSN, err error) {
	err = c.address().visit(ctx, "find the end of PostgreSQL's log", func(conn *pgx.Conn) error {
		if err := c.verify(ctx, conn); err != nil {
			return err
		}
		// The end as it stands may be unflushed for long, or lie inside a record. A commit of our own settles both.
		if err := run(ctx, conn, "SET synchronous_commit = local"); err != nil {
			return err
		}
		return conn.QueryRow(ctx, `SELECT pg_logical_emit_message(true, 'millrace', '')::text`).Scan(&end)
	})
	return end, err
}
