package binder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
)

const (
	userSchema   = "public"
	systemSchema = "millrace"
)

// table looks a name up in the catalog. The WITH queries of s only serve as suggestions.
func (b *binder) table(name ast.Name, s *scope) (*catalog.Table, error) {
	if name.Schema == "" && strings.HasPrefix(name.Name, "pg_") {
		if table := b.env.Catalog.Table(catalogSchema, name.Name); table != nil {
			return table, nil
		}
	}
	schema := cmp.Or(name.Schema, userSchema)
	if table := b.env.Catalog.Table(schema, name.Name); table != nil {
		return table, nil
	}
	written := strings.TrimPrefix(name.Schema+"."+name.Name, ".")
	if schema == catalogSchema || schema == informationSchema || name.Schema == "" && strings.HasPrefix(name.Name, "pg_") {
		return nil, refuse("the system catalog "+written, name.Pos).WithHint("SELECT oid::regclass FROM pg_class lists those that exist.")
	}
	err := sql.Errorf(sql.UndefinedTable, "relation %q does not exist", written).At(name.Pos)
	for _, other := range []string{userSchema, systemSchema} {
		if b.env.Catalog.Table(other, name.Name) != nil {
			return nil, err.WithHint("Perhaps you meant to reference the table %s.%s.", other, name.Name)
		}
	}
	candidates := slices.Clone(b.env.Catalog.Names(schema))
	for cte := range s.commonTables {
		candidates = append(candidates, cte.Name.Name)
	}
	return nil, suggest(err, "table", name.Name, candidates)
}

// scan reads every column of a table.
func (b *binder) scan(table *catalog.Table, pos int) *logical.Scan {
	scan := &logical.Scan{Table: table, Pos: pos}
	for i, column := range table.Columns {
		scan.Output = append(scan.Output, b.newColumn(column.Name, column.Type))
		scan.Positions = append(scan.Positions, i)
	}
	return scan
}

func tableItem(name ast.Name, alias string, table *catalog.Table, columns []logical.Column) *fromItem {
	return &fromItem{
		name: cmp.Or(alias, name.Name), aliased: alias != "", columns: columns,
		table: table, schema: cmp.Or(name.Schema, table.Schema, userSchema),
	}
}

func (b *binder) checkReadable(table *catalog.Table, pos int) error {
	switch {
	case len(table.Columns) == 0 && table.Kind == catalog.External:
		return sql.Errorf(sql.WrongObjectType, "table %q declares no columns, so it cannot be read", table.Name).At(pos).
			WithHint("List the columns in CREATE TABLE.")
	case b.streaming && table.Kind == catalog.Virtual:
		return sql.Errorf(sql.FeatureNotSupported, "a streaming query cannot read the system table %q", table.Name).At(pos).
			WithDetail("A system table is computed each time it is read, and has no stream of changes.")
	case b.into != nil && b.into.ID == table.ID:
		return sql.Errorf(sql.InvalidObjectDefinition, "a streaming query cannot read the table %q that it writes", table.Name).At(pos).
			WithDetail("Each row that it wrote would come back as input.")
	}
	return nil
}

// storedTable returns the table that a statement changes. The action completes "cannot … table t".
func (b *binder) storedTable(name ast.Name, action string) (*catalog.Table, error) {
	table, err := b.table(name, nil)
	if err != nil {
		return nil, err
	}
	if table.Kind == catalog.External {
		return nil, sql.Errorf(sql.FeatureNotSupported, "cannot %s external table %q", action, table.Name).At(name.Pos).
			WithDetail("Its rows lie behind a connector, which only a streaming query can write to.").
			WithHint("Use CREATE STREAMING QUERY name INTO %s AS SELECT ….", table.Name)
	}
	return table, checkOwnedByUser(table, action, name.Pos)
}

// checkOwnedByUser refuses a table that a streaming query or the server keeps.
func checkOwnedByUser(table *catalog.Table, action string, pos int) error {
	switch table.Kind {
	case catalog.Sink:
		return sql.Errorf(sql.WrongObjectType, "cannot %s sink table %q", action, table.Name).At(pos).
			WithDetail("It holds the result of the streaming query of the same name.")
	case catalog.View:
		return sql.Errorf(sql.WrongObjectType, "cannot %s view %q", action, table.Name).At(pos).
			WithDetail("A view holds no rows of its own.")
	case catalog.Virtual:
		return sql.Errorf(sql.WrongObjectType, "cannot %s system table %q", action, table.Name).At(pos).
			WithDetail("The server computes it each time it is read.")
	default:
		return nil
	}
}

// columnPosition finds a column that a statement writes.
func columnPosition(table *catalog.Table, name ast.Ident) (int, error) {
	if position := table.ColumnIndex(name.Name); position >= 0 {
		return position, nil
	}
	err := sql.Errorf(sql.UndefinedColumn, "column %q of relation %q does not exist", name.Name, table.Name)
	return 0, suggest(err.At(name.Pos), "column", name.Name, columnNames(table))
}

func columnNames(table *catalog.Table) []string {
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = column.Name
	}
	return names
}

func duplicateColumn(name string, pos int) *sql.Error {
	return sql.Errorf(sql.DuplicateColumn, "column %q specified more than once", name).At(pos)
}

// objectName returns the name of a table or query that users own.
func objectName(name ast.Name) (statement.Name, error) {
	switch name.Schema {
	case "", userSchema:
		return statement.Name{Text: name.Name, Pos: name.Pos}, nil
	case systemSchema, catalogSchema, informationSchema:
		return statement.Name{}, sql.Errorf(sql.InsufficientPrivilege, "permission denied for schema %s", name.Schema).At(name.Pos).
			WithDetail("It holds only system tables.")
	default:
		return statement.Name{}, missingSchema(name).WithHint("Tables and queries are all in the schema %s.", userSchema)
	}
}

func missingSchema(name ast.Name) *sql.Error {
	return sql.Errorf(sql.InvalidSchemaName, "schema %q does not exist", name.Schema).At(name.Pos)
}
