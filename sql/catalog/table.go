// Package catalog describes tables, views and functions. Descriptors are plain data, stored by package cluster and never changed in place.
package catalog

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A TableID names a table for life. It is never reused, so it tells a table from a dropped one of the same name.
type TableID uint64

// A Kind says where a table's rows come from.
type Kind string

const (
	// Stored tables are durable and take INSERT, UPDATE, DELETE and COPY.
	Stored Kind = "stored"
	// External tables name data behind a connector.
	External Kind = "external"
	// Sink tables hold the result of the streaming query of the same name.
	Sink Kind = "sink"
	// View is a named query. It holds no rows, and no plan scans it.
	View Kind = "view"
	// Virtual tables are computed by the server each time they are read, and cannot feed a streaming query.
	Virtual Kind = "virtual"
)

// A Table describes one table.
type Table struct {
	ID   TableID `json:"id"`
	Name string  `json:"name"`
	// Schema is set only for a Virtual table.
	Schema  string   `json:"schema,omitempty"`
	Kind    Kind     `json:"kind"`
	Columns []Column `json:"columns"`
	// Key holds the positions of columns whose values no two rows share: a stored table's PRIMARY KEY,
	// or what the planner derived for a sink table, where they may be NULL. External tables' keys are not enforced.
	Key       []int      `json:"key,omitempty"`
	Watermark *Watermark `json:"watermark,omitempty"`
	// AppendOnly reports that no row is ever updated or deleted.
	AppendOnly bool `json:"append_only,omitempty"`
	// Zone, if not UTC, is the time zone in which a view was created, and in which its quoted times are read.
	Zone string `json:"zone,omitempty"`
	// Retention, if set, drops old rows of a stored or sink table.
	Retention *Retention `json:"retention,omitempty"`
	// PartitionedBy holds the positions of the columns that name the folders of a file sink.
	PartitionedBy []int `json:"partitioned_by,omitempty"`
	// Options are the WITH options, keys in lower case. "connector" is among them for an external table.
	Options map[string]string `json:"options,omitempty"`
	// Definition is the statement that created the table.
	Definition string `json:"definition,omitempty"`
	// Dependencies are what a view's definition names.
	Dependencies []Dependency `json:"dependencies,omitempty"`
}

// A Column describes one column of a table.
type Column struct {
	Name    string     `json:"name"`
	Type    types.Type `json:"type"`
	NotNull bool       `json:"not_null,omitempty"`
	// Default reads no column and has the column's type. Without one the default is NULL.
	Default *scalar.Expr `json:"default,omitempty"`
	// Missing is the constant that a row has here if it was stored before the column was added. Without one that is NULL.
	Missing *scalar.Expr `json:"missing,omitempty"`
	// Computed, if set, gives the column's value and has its type. Its columns are positions in the table, and none of
	// those is computed. A stored table computes it on write, and the source of an external table as it reads.
	// The one volatile expression is a bare proctime(), whose column no Scan of a query names.
	Computed *scalar.Expr `json:"computed,omitempty"`
	// Metadata, if set, names what the connector puts here in place of a field of the record, such as its offset.
	Metadata string `json:"metadata,omitempty"`
	// Virtual reports that a Metadata column is only read, never written.
	Virtual bool `json:"virtual,omitempty"`
}

// A Retention keeps a row for so many microseconds after the time in one of its columns.
type Retention struct {
	Column int   `json:"column"`
	Micros int64 `json:"micros"`
}

// NewRetention takes an option's text and its length, in which a month is 30 days. So that no row goes earlier
// than the calendar says, it makes each year 366 days and each further month 31.
func NewRetention(column int, interval string, length time.Duration) *Retention {
	const longestMonths = 12 * 100
	parsed, _ := types.Parse(types.Of(types.Interval), interval)
	months := int64(min(max(parsed.Span.Months, 0), longestMonths))
	return &Retention{Column: column, Micros: length.Microseconds() + (months/12*6+months%12)*types.MicrosPerDay}
}

// A Watermark marks a timestamp or timestamptz column as event time.
type Watermark struct {
	Column int `json:"column"`
	// Delay is how many microseconds the watermark trails the greatest time seen.
	// It is unused for a sink table, which passes on its query's watermark.
	Delay int64 `json:"delay"`
}

// ColumnIndex returns the position of the named column, or -1.
func (t *Table) ColumnIndex(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// Types returns the type of each column.
func (t *Table) Types() []types.Type {
	columnTypes := make([]types.Type, len(t.Columns))
	for i, c := range t.Columns {
		columnTypes[i] = c.Type
	}
	return columnTypes
}

// Supplied returns an external table as its connector reads it, without the computed columns.
func (t *Table) Supplied() *Table { return t.without(func(c Column) bool { return c.Computed != nil }) }

// Written returns an external table as its connector writes it, without the computed and the virtual columns.
func (t *Table) Written() *Table {
	return t.without(func(c Column) bool { return c.Computed != nil || c.Virtual })
}

// without leaves out some columns, and any key or watermark that needs one of them.
func (t *Table) without(omit func(Column) bool) *Table {
	rest := *t
	rest.Columns, rest.Watermark = slices.DeleteFunc(slices.Clone(t.Columns), omit), nil
	moved := func(positions []int) (now []int) {
		for _, position := range positions {
			now = append(now, rest.ColumnIndex(t.Columns[position].Name))
		}
		if slices.Contains(now, -1) {
			return nil
		}
		return now
	}
	rest.Key, rest.PartitionedBy = moved(t.Key), moved(t.PartitionedBy)
	if t.Watermark != nil && !omit(t.Columns[t.Watermark.Column]) {
		rest.Watermark = &Watermark{Column: moved([]int{t.Watermark.Column})[0], Delay: t.Watermark.Delay}
	}
	return &rest
}

// A Catalog resolves table names for the binder.
type Catalog interface {
	// Table returns the table, or nil. The schema is "public" for users' tables and "millrace" for system tables.
	Table(schema, name string) *Table
	// Names lists the tables of a schema, for suggestions.
	Names(schema string) []string
}
