package kafka

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/internal/format/message"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A layout says where in a record each column of a table is: in the key, the value, both, or the metadata.
type layout struct {
	table      *catalog.Table
	upsert     bool
	key, value part
	formats    message.Options
	// keyPrefix starts the names of the key's columns, but not of its fields.
	keyPrefix string
	// keyIsRead reports that the key's columns are read from it, even those that the value has too.
	keyIsRead bool
}

// A part is a record's key or its value.
type part struct {
	format  message.Format
	columns []int
	subject string
}

func readLayout(t *catalog.Table, o *option.Set) layout {
	l := layout{table: t, upsert: strings.EqualFold(o.Values["connector"], "upsert-kafka")}
	formatKey := o.Spelled("format", "value.format")
	l.value.format = cmp.Or(message.ReadFormat(o, formatKey), message.JSON)
	l.key.format = message.ReadFormat(o, o.Spelled("key_format", "key.format"))
	if l.key.format == message.Debezium || l.upsert && l.value.format == message.Debezium {
		o.Fail(formatKey, sql.Errorf(sql.InvalidParameterValue, "format debezium-json is only for the values of connector kafka"))
	}
	l.readKey(o)
	exceptKey := o.Choice(o.Spelled("value_fields", "value.fields-include"), "all", "except_key") == "except_key"
	for position, c := range t.Columns {
		if c.Metadata != "" {
			checkMetadata(o, c)
		} else if !exceptKey || !slices.Contains(l.key.columns, position) {
			l.value.columns = append(l.value.columns, position)
		}
	}
	if exceptKey && l.value.format == message.Debezium {
		o.Fail(formatKey, sql.Unsupported("a Debezium event that leaves out its key's columns"))
	}
	l.keyIsRead = l.keyIsRead || exceptKey
	l.formats = message.ReadOptions(o, l.key.format, l.value.format)
	l.key.subject = flinkText(o, "key.avro-confluent.subject")
	if l.value.format == message.Avro {
		l.value.subject = o.Text(o.Spelled("subject", "avro-confluent.subject", "value.avro-confluent.subject"), "")
	}
	for _, p := range []part{l.key, l.value} {
		if p.format == message.Raw && len(p.columns) != 1 && len(t.Columns) > 0 {
			o.Fail("connector", sql.Errorf(sql.InvalidTableDefinition, "format raw holds one column, not %d", len(p.columns)).
				WithHint("To keep the key's columns out of the value, set value_fields = 'except_key'."))
		}
	}
	return l
}

// readKey takes the primary key as the record's key, unless the options name other columns.
func (l *layout) readKey(o *option.Set) {
	t, key := l.table, o.Spelled("key_fields", "key.fields")
	l.keyPrefix = flinkText(o, "key.fields-prefix")
	for _, name := range list(o.Text(key, "")) {
		position := t.ColumnIndex(name)
		if position < 0 {
			position = t.ColumnIndex(strings.ToLower(name))
		}
		if position >= 0 {
			l.key.columns = append(l.key.columns, position)
		} else if len(t.Columns) > 0 {
			o.Invalid(key, "The table has no column %q.", name)
		}
	}
	changes := l.upsert || l.value.format == message.Debezium
	l.keyIsRead = l.upsert || o.Has(key) && !changes
	switch {
	case !o.Has(key):
		l.key.columns = t.Key
	case changes && len(t.Key) > 0 && !slices.Equal(slices.Sorted(slices.Values(t.Key)), slices.Sorted(slices.Values(l.key.columns))):
		o.Invalid(key, "The changes of a row must share a partition, so the key is the PRIMARY KEY. Leave the option out.")
	}
	switch {
	case len(t.Columns) == 0:
	case l.upsert && len(t.Key) == 0:
		o.Fail("connector", sql.Errorf(sql.InvalidTableDefinition, "connector upsert-kafka needs a PRIMARY KEY").
			WithHint("Declare the columns of the records' key, as in PRIMARY KEY (id)."))
	case slices.ContainsFunc(l.key.columns, func(position int) bool { return t.Columns[position].Metadata != "" }):
		o.Fail("connector", sql.Errorf(sql.InvalidTableDefinition, "a METADATA column cannot be part of the key").
			WithHint("To read the whole key as one column, set key_format = 'raw'."))
	case l.key.format != "" && len(l.key.columns) == 0:
		o.Required(key, t.Columns[0].Name)
	}
	if l.key.format == "" && (len(l.key.columns) > 0 || len(t.Columns) == 0) {
		if l.key.format = l.value.format; l.key.format == message.Debezium {
			l.key.format = message.JSON
		}
	}
}

// keyTable returns the table with the names that the key's fields have.
func (l *layout) keyTable() *catalog.Table {
	t := *l.table
	t.Columns = slices.Clone(t.Columns)
	for _, position := range l.key.columns {
		t.Columns[position].Name = strings.TrimPrefix(t.Columns[position].Name, l.keyPrefix)
	}
	return &t
}

// narrowed returns a table of some columns, all of which may be NULL. It keeps the key if it has all of it.
func narrowed(whole *catalog.Table, columns []int) *catalog.Table {
	t := &catalog.Table{Name: whole.Name, Kind: whole.Kind}
	for _, position := range columns {
		c := whole.Columns[position]
		t.Columns = append(t.Columns, catalog.Column{Name: c.Name, Type: c.Type})
	}
	for _, position := range whole.Key {
		t.Key = append(t.Key, slices.Index(columns, position))
	}
	if slices.Contains(t.Key, -1) {
		t.Key = nil
	}
	return t
}
