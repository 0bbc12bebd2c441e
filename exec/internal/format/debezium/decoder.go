// Package debezium reads and writes Debezium's change events in JSON: {"before": …, "after": …, "op": …},
// alone or as the payload beside a schema.
//
// Each row of an event is rewritten as plain JSON, with Debezium's encodings undone, and left to the JSON decoder.
package debezium

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/go-faster/jx"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/format/logical"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A Decoder is a message.Decoder. If the table has a key, a retraction holds nothing else.
type Decoder struct {
	table *catalog.Table
	read  []int
	names *format.Names
	rows  *codec.Messages
	values

	parser jx.Decoder
	line   []byte
	bad    []format.BadRecord
}

// An event holds the parts of a message, as JSON. One that is missing is nil, and so is a null but for the payload.
type event struct{ schema, payload, before, after, op []byte }

// NewDecoder returns a decoder of some columns of a table.
func NewDecoder(decimals Decimals, spelling format.Spelling, table *catalog.Table, read []int) (*Decoder, error) {
	rows, err := codec.Options{Spelling: spelling}.NewMessages(codec.JSON, table, read)
	return &Decoder{
		table: table, read: read, names: format.NewNames(table), rows: rows,
		values: values{decimals: decimals, epochUnit: spelling.EpochUnit},
	}, err
}

// Decode implements message.Decoder.
func (d *Decoder) Decode(_ context.Context, messages [][]byte) (*batch.Batch, []format.BadRecord, error) {
	d.bad = d.bad[:0]
	for i, message := range messages {
		if message == nil {
			continue
		}
		if fault := d.add(message, int64(i)); fault != nil {
			d.bad = append(d.bad, format.BadRecord{Position: int64(i), Err: fault})
		}
	}
	// The lowest bit of a row's position says that it is a new row.
	rows, bad := d.rows.Decode()
	for i, position := range rows.Positions {
		rows.Positions[i], rows.Weights = position>>1, append(rows.Weights, position&1*2-1)
	}
	for _, record := range bad {
		d.bad = append(d.bad, format.BadRecord{Position: record.Position >> 1, Err: record.Err})
	}
	return rows, d.bad, nil
}

func (d *Decoder) add(message []byte, index int64) *sql.Error {
	var e event
	fault := d.split(&e, message)
	if fault == nil && e.op == nil && e.payload != nil {
		if isNull(e.payload) {
			return nil // Old releases of Kafka Connect wrap a tombstone.
		}
		fault = d.split(&e, e.payload)
	}
	if fault == nil {
		fault = d.learn(e.schema, d.names, len(d.table.Columns))
	}
	if fault != nil {
		return fault
	}
	switch op := string(e.op); {
	case op == `"c"` || op == `"r"` || op == `"u"` && e.before == nil && len(d.table.Key) > 0:
		return d.addRow(e.after, index, true)
	case op == `"u"` || op == `"d"`:
		if fault := d.addRow(e.before, index, false); fault != nil || op == `"d"` {
			return fault
		}
		return d.addRow(e.after, index, true)
	case op == `"m"`:
		return nil // A message in the database's log changes no row.
	case op == `"t"`:
		return sql.Unsupported("a TRUNCATE in a Debezium topic").WithHint("The rows that it removed are still in the result.")
	default:
		return sql.Errorf(sql.InvalidTextRepresentation, `the message is not a Debezium event: its "op" is not c, r, u or d`).
			WithHint("For plain rows, set format = 'json'.")
	}
}

func (d *Decoder) split(e *event, object []byte) *sql.Error {
	d.parser.ResetBytes(object)
	err := d.parser.ObjBytes(func(parser *jx.Decoder, key []byte) error {
		raw, err := rawValue(parser)
		if err != nil || isNull(raw) && string(key) != "payload" {
			return err
		}
		switch string(key) {
		case "schema":
			e.schema = raw
		case "payload":
			e.payload = raw
		case "before":
			e.before = raw
		case "after":
			e.after = raw
		case "op":
			e.op = raw
		}
		return nil
	})
	if err != nil || !errors.Is(d.parser.Skip(), io.EOF) {
		return sql.Errorf(sql.InvalidTextRepresentation, "invalid JSON: the message is not one whole object")
	}
	return nil
}

func rawValue(parser *jx.Decoder) ([]byte, error) {
	raw, err := parser.Raw()
	return bytes.TrimLeft(raw, " \t\r\n"), err
}

func isNull(raw []byte) bool { return raw[0] == 'n' }

func (d *Decoder) addRow(object []byte, index int64, isNew bool) *sql.Error {
	if object == nil || object[0] != '{' {
		return missingRow(isNew)
	}
	wanted := d.read
	if !isNew && len(d.table.Key) > 0 {
		wanted = d.table.Key // The rest may be missing, or made up.
	}
	var fault *sql.Error
	found := false
	d.line = append(d.line[:0], '{')
	d.parser.ResetBytes(object)
	_ = d.parser.ObjBytes(func(parser *jx.Decoder, key []byte) error { // split has checked the syntax.
		raw, err := rawValue(parser)
		column, _ := d.names.Find(key)
		if found = found || column != format.NoColumn; err != nil || fault != nil || !slices.Contains(wanted, column) {
			return err
		}
		if len(d.line) > 1 {
			d.line = append(d.line, ',')
		}
		d.line, fault = d.appendColumn(append(logical.AppendString(d.line, key), ':'), &d.table.Columns[column], column, raw)
		return nil
	})
	if !found {
		return d.names.NoneFound(object, "Name the columns after those of the table that Debezium reads.")
	}
	if position := index << 1; isNew && fault == nil {
		d.rows.Add(append(d.line, '}'), position|1)
	} else if fault == nil {
		d.rows.Add(append(d.line, '}'), position)
	}
	return fault
}

func missingRow(isNew bool) *sql.Error {
	if isNew {
		return sql.Errorf(sql.InvalidTextRepresentation, `the Debezium event has no row in "after"`)
	}
	return sql.Errorf(sql.InvalidTextRepresentation, `the Debezium event has no row in "before"`).
		WithHint("Declare the table's PRIMARY KEY. If it has none, set REPLICA IDENTITY FULL in PostgreSQL.")
}
