package avro

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"regexp"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// An Encoder is a codec.Encoder. It writes a record with a field for each column.
type Encoder struct {
	header  []byte
	table   *catalog.Table
	columns []int
	scratch []byte
}

// NewEncoder registers the schema of some columns of a table under a subject.
func NewEncoder(ctx context.Context, registry *Registry, subject string, table *catalog.Table, columns []int) (*Encoder, error) {
	var s schemaWriter
	var fields []any
	for _, position := range columns {
		c := table.Columns[position]
		fields = append(fields, s.field(c.Name, c.Type, c.NotNull))
	}
	if s.err != nil {
		return nil, s.err
	}
	// The name is the one that Flink gives, so that a subject which it has written stays compatible.
	schema, err := json.Marshal(object{"type": "record", "name": "record", "namespace": "org.apache.flink.avro.generated", "fields": fields})
	if err != nil {
		return nil, err
	}
	id, err := registry.register(ctx, subject, string(schema))
	return &Encoder{header: binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), table: table, columns: columns}, err
}

type object = map[string]any

type schemaWriter struct {
	records int
	err     error
}

func (s *schemaWriter) field(name string, t types.Type, notNull bool) object {
	if !validName.MatchString(name) {
		s.err = sql.Errorf(sql.InvalidTableDefinition, "%q cannot be the name of an Avro field", name).
			WithHint("Rename it with only ASCII letters, digits and underscores, and no digit first.")
	}
	if notNull {
		return object{"name": name, "type": s.schema(t)}
	}
	return object{"name": name, "type": []any{"null", s.schema(t)}, "default": nil}
}

// isDecimal reports whether Avro's decimal, which has one scale, can hold the values of t.
func isDecimal(t types.Type) bool {
	return t.Kind == types.Numeric && t.Limited && t.Scale >= 0 && t.Scale <= t.Precision
}

var schemas = map[types.Kind]any{
	types.Bool: "boolean", types.Int2: "int", types.Int4: "int", types.Int8: "long", types.Float4: "float", types.Float8: "double",
	types.Bytea:       "bytes",
	types.Date:        object{"type": "int", "logicalType": "date"},
	types.Time:        object{"type": "long", "logicalType": "time-micros"},
	types.Timestamp:   object{"type": "long", "logicalType": "local-timestamp-micros"},
	types.Timestamptz: object{"type": "long", "logicalType": "timestamp-micros"},
	types.UUID:        object{"type": "string", "logicalType": "uuid"},
}

func (s *schemaWriter) schema(t types.Type) any {
	switch {
	case schemas[t.Kind] != nil:
		return schemas[t.Kind]
	case isDecimal(t):
		return object{"type": "bytes", "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}
	case t.Kind == types.Array:
		return object{"type": "array", "items": []any{"null", s.schema(t.Elem())}}
	case t.Kind == types.Row:
		s.records++
		name, fields := fmt.Sprint("record_", s.records), []any{}
		for _, f := range t.Fields() {
			fields = append(fields, s.field(f.Name, f.Type, false))
		}
		return object{"type": "record", "name": name, "fields": fields}
	default:
		return "string"
	}
}

// AppendRow implements codec.Encoder.
func (e *Encoder) AppendRow(dst []byte, b *batch.Batch, row int) ([]byte, error) {
	dst = append(dst, e.header...)
	for _, position := range e.columns {
		switch c, value := &e.table.Columns[position], b.Cols[position].View(row); {
		case !c.NotNull:
			dst = e.appendNullable(dst, c.Type, value)
		case value.Null:
			return dst, sql.Errorf(sql.NotNullViolation, "null value in column %q violates not-null constraint", c.Name)
		default:
			dst = e.appendValue(dst, c.Type, value)
		}
	}
	return dst, nil
}

func (e *Encoder) appendNullable(dst []byte, t types.Type, v types.Value) []byte {
	if v.Null {
		return binary.AppendVarint(dst, 0)
	}
	return e.appendValue(binary.AppendVarint(dst, 1), t, v)
}

func (e *Encoder) appendValue(dst []byte, t types.Type, v types.Value) []byte {
	switch {
	case t.Kind == types.Bool:
		return types.AppendBinary(dst, t, v)
	case t.Layout() == types.IntLayout:
		return binary.AppendVarint(dst, v.Int)
	case t.Kind == types.Float4:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Float)))
	case t.Kind == types.Float8:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float))
	case t.Kind == types.Array || t.Kind == types.Row:
		return e.appendElements(dst, t, v)
	case t.Kind == types.Bytea || t.IsText():
		return append(binary.AppendVarint(dst, int64(len(v.Text))), v.Text...)
	case isDecimal(t):
		fitted, _ := v.Decimal.Fit(t) // A value of the type fits it.
		e.scratch = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(e.scratch[:0], uint64(fitted.Hi)), fitted.Lo)
		return appendBytes(dst, withoutSignBytes(e.scratch))
	default:
		e.scratch = types.AppendText(e.scratch[:0], t, v)
		return appendBytes(dst, e.scratch)
	}
}

func (e *Encoder) appendElements(dst []byte, t types.Type, v types.Value) []byte {
	elements := t.Elements(v.Text)
	if t.Kind == types.Array && elements.More() {
		dst = binary.AppendVarint(dst, int64(elements.Len()))
	}
	for elements.More() {
		elementType := elements.Type()
		dst = e.appendNullable(dst, elementType, elements.Next())
	}
	if t.Kind == types.Array {
		dst = binary.AppendVarint(dst, 0)
	}
	return dst
}

func appendBytes(dst, value []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

// withoutSignBytes returns the shortest form of a number in two's complement.
func withoutSignBytes(number []byte) []byte {
	for len(number) > 1 && int8(number[0]) == int8(number[1])>>7 {
		number = number[1:]
	}
	return number
}
