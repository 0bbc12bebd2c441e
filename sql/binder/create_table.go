package binder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/statement"
)

const (
	// maxTableColumns is PostgreSQL's limit.
	maxTableColumns = 1600
	connectorOption = "connector"
)

func checkTableWidth(columns, pos int) error {
	if columns > maxTableColumns {
		return sql.Errorf(sql.TooManyColumns, "tables can have at most %d columns", maxTableColumns).At(pos)
	}
	return nil
}

func (b *binder) createTable(s *ast.CreateTable) (statement.Statement, error) {
	name, err := objectName(s.Name)
	if err := cmp.Or(err, checkTableWidth(len(s.Columns), s.Name.Pos)); err != nil {
		return nil, err
	}
	table := &catalog.Table{Name: name.Text, Kind: catalog.Stored, Options: optionMap(s.Options), Definition: withoutSecrets(s)}
	if _, external := table.Options[connectorOption]; external {
		table.Kind = catalog.External
	} else if len(s.Columns) == 0 {
		return nil, refuse("a stored table with no columns", s.Name.Pos).WithHint("Only a table with a connector may leave them out.")
	}
	for _, definition := range s.Columns {
		if table.ColumnIndex(definition.Name.Name) >= 0 {
			return nil, duplicateColumn(definition.Name.Name, definition.Name.Pos)
		}
		column, err := b.columnDefinition(definition)
		if err != nil {
			return nil, err
		}
		table.Columns = append(table.Columns, column)
	}
	if err := cmp.Or(b.computedColumns(table, s.Columns), setPrimaryKey(table, s.PrimaryKey)); err != nil {
		return nil, err
	}
	if table.Watermark, err = b.watermark(table, s.Watermark); err != nil {
		return nil, err
	}
	if table.PartitionedBy, err = partitionColumns(table, s.PartitionedBy); err != nil {
		return nil, err
	}
	table.AppendOnly = appendOnly(table, table.Options)
	return &statement.CreateTable{Name: name, Table: table, Options: slices.Clone(s.Options), OrReplace: s.OrReplace, IfNotExists: s.IfNotExists},
		checkProctime(table, s.Name.Pos)
}

// withoutSecrets returns the statement's text, which anyone may be shown.
func withoutSecrets(s *ast.CreateTable) string {
	text := s.Text
	for _, option := range slices.Backward(s.Options) {
		if catalog.Redact(option.Key, option.Value) != option.Value {
			text = text[:option.Pos-s.Pos] + option.Shown() + text[option.End-s.Pos:]
		}
	}
	return text
}

// appendOnly reports whether rows only ever arrive in a table that has these options.
func appendOnly(table *catalog.Table, options map[string]string) bool {
	if table.Kind != catalog.External {
		return table.Watermark != nil && len(table.Key) == 0
	}
	connector, format := strings.ToLower(options[connectorOption]), strings.ToLower(cmp.Or(options["value.format"], options["format"]))
	return !slices.Contains([]string{"postgres", "postgres-cdc", "upsert-kafka"}, connector) && !strings.HasPrefix(format, "debezium")
}

func partitionColumns(table *catalog.Table, names []ast.Ident) (positions []int, _ error) {
	for _, name := range names {
		position, err := columnPosition(table, name)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(positions, position):
			return nil, duplicateColumn(name.Name, name.Pos)
		case table.Columns[position].Computed != nil:
			return nil, refuse("partitioning by a computed column", name.Pos).WithHint("Give the column a type, and compute it in the query.")
		}
		positions = append(positions, position)
	}
	return positions, nil
}

func optionMap(options []statement.Option) map[string]string {
	if len(options) == 0 {
		return nil
	}
	values := make(map[string]string, len(options))
	for _, option := range options {
		values[option.Key] = option.Value
	}
	return values
}

func (b *binder) columnDefinition(definition ast.ColumnDef) (column catalog.Column, err error) {
	column = catalog.Column{Name: definition.Name.Name, NotNull: definition.NotNull, Metadata: definition.Metadata, Virtual: definition.Virtual}
	if definition.Type == nil {
		return column, nil // Its expression gives the type.
	}
	column.Type, err = lookupType(*definition.Type)
	if err = cmp.Or(err, checkStorable(column.Name, column.Type, definition.Type.Pos)); err != nil || definition.Default == nil {
		return column, err
	}
	o, err := b.in(defaultClause, nil).exprFor(definition.Default, column.Type)
	if err != nil {
		return column, err
	}
	if len(b.awaited(o.Expr)) > 0 {
		return column, refuse("a volatile argument of a function in a DEFAULT expression", o.start())
	}
	value, err := b.assign(o, column, "default expression")
	column.Default = &value
	return column, err
}

// setPrimaryKey takes no notice of NOT ENFORCED, which Flink demands: a stored table's key is always enforced,
// and an external table's never is.
func setPrimaryKey(table *catalog.Table, key *ast.PrimaryKey) error {
	if key == nil {
		return nil
	}
	for _, name := range key.Columns {
		position := table.ColumnIndex(name.Name)
		switch {
		case position < 0:
			err := sql.Errorf(sql.UndefinedColumn, "column %q named in key does not exist", name.Name).At(key.Pos)
			return suggest(err, "column", name.Name, columnNames(table))
		case slices.Contains(table.Key, position):
			return sql.Errorf(sql.DuplicateColumn, "column %q appears twice in primary key constraint", name.Name).At(key.Pos)
		}
		table.Key = append(table.Key, position)
		table.Columns[position].NotNull = true
	}
	return nil
}

func (b *binder) watermark(table *catalog.Table, w *ast.Watermark) (*catalog.Watermark, error) {
	if w == nil {
		return nil, nil
	}
	position, err := columnPosition(table, w.Column)
	if err != nil {
		return nil, err
	}
	if err := checkEventTime(w.Column.Name, table.Columns[position].Type, w.Column.Pos); err != nil {
		return nil, err
	}
	if bareName(w.Expr) == w.Column.Name {
		return &catalog.Watermark{Column: position}, nil
	}
	difference, ok := w.Expr.(*ast.Binary)
	if !ok || difference.Op != "-" || bareName(difference.Left) != w.Column.Name {
		return nil, refuse("a watermark other than its column minus a constant interval", start(w.Expr)).
			WithHint("Write WATERMARK FOR %[1]s AS %[1]s - INTERVAL '5' SECOND.", w.Column.Name)
	}
	columns := &scope{items: []*fromItem{{name: table.Name, columns: b.scan(table, w.Pos).Output}}}
	delay, err := b.in(watermarkClause, columns).duration("a watermark's delay", difference.Right)
	if err == nil && delay < 0 {
		err = sql.Errorf(sql.InvalidParameterValue, "a watermark's delay must not be negative").At(start(difference.Right))
	}
	return &catalog.Watermark{Column: position, Delay: delay}, err
}

func (b *binder) alterTable(s *ast.AlterTable) (statement.Statement, error) {
	table, err := b.table(s.Name, nil)
	if err != nil {
		return nil, err
	}
	if err := checkOwnedByUser(table, "alter", s.Name.Pos); err != nil {
		return nil, err
	}
	altered := optionMap(s.Options)
	for key, value := range table.Options {
		altered[key] = cmp.Or(altered[key], value)
	}
	for _, option := range s.Options {
		if option.Key == connectorOption && (table.Kind == catalog.Stored || option.Value != table.Options[connectorOption]) {
			return nil, refuse("changing a table's connector", option.Pos).WithHint("Drop the table and create it again.")
		}
	}
	if appendOnly(table, altered) != table.AppendOnly {
		return nil, refuse("changing between a format of rows and a format of changes", s.Name.Pos).WithHint("Drop the table and create it again.")
	}
	return &statement.AlterTable{Table: table, Options: slices.Clone(s.Options)}, nil
}
