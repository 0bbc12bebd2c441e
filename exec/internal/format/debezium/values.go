package debezium

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/logical"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// Decimals is Debezium's decimal.handling.mode. It says what a string means for a numeric column, where no schema does.
type Decimals string

// With neither, a string that could be both is refused.
const (
	Precise Decimals = "precise"
	String  Decimals = "string"
)

const (
	decimalName = "org.apache.kafka.connect.data.Decimal"
	// unavailable stands for a large value that an update did not change, and so is not in PostgreSQL's log.
	unavailable = "__debezium_unavailable_value"
)

// A schema is how Kafka Connect describes a value. The zero schema says nothing.
type schema struct {
	Type, Name, Field string
	Parameters        struct{ Scale json.Number }
	Items             *schema
	Fields            []schema
}

// A count is a number of some unit. A date has no unit.
type count struct {
	kind types.Kind
	unit time.Duration
}

var counts = map[string]count{
	"io.debezium.time.Date":                   {types.Date, 0},
	"io.debezium.time.Time":                   {types.Time, time.Millisecond},
	"io.debezium.time.MicroTime":              {types.Time, time.Microsecond},
	"io.debezium.time.NanoTime":               {types.Time, time.Nanosecond},
	"io.debezium.time.Timestamp":              {types.Timestamp, time.Millisecond},
	"io.debezium.time.MicroTimestamp":         {types.Timestamp, time.Microsecond},
	"io.debezium.time.NanoTimestamp":          {types.Timestamp, time.Nanosecond},
	"io.debezium.time.MicroDuration":          {types.Interval, time.Microsecond},
	"io.debezium.time.NanoDuration":           {types.Interval, time.Nanosecond},
	"org.apache.kafka.connect.data.Date":      {types.Date, 0},
	"org.apache.kafka.connect.data.Time":      {types.Time, time.Millisecond},
	"org.apache.kafka.connect.data.Timestamp": {types.Timestamp, time.Millisecond},
}

// values undoes Debezium's encodings: by the message's schema, or without one by the type of the column.
type values struct {
	decimals  Decimals
	epochUnit time.Duration

	// described is the last schema as JSON, which nearly every message repeats, and columns is what it says of each.
	described []byte
	columns   []schema
	parser    jx.Decoder
	text      []byte
}

func (v *values) learn(described []byte, names *format.Names, columns int) *sql.Error {
	if v.columns != nil && bytes.Equal(described, v.described) {
		return nil
	}
	var envelope schema
	if described != nil && json.Unmarshal(described, &envelope) != nil {
		return sql.Errorf(sql.InvalidTextRepresentation, `the "schema" of the Debezium event is not one of Kafka Connect`)
	}
	v.described, v.columns = bytes.Clone(described), make([]schema, columns)
	for _, row := range envelope.Fields {
		for _, field := range row.Fields {
			if column, _ := names.Find([]byte(field.Field)); column != format.NoColumn && row.Field == "after" {
				v.columns[column] = field
			}
		}
	}
	return nil
}

func (v *values) appendColumn(dst []byte, c *catalog.Column, position int, raw []byte) ([]byte, *sql.Error) {
	dst, err := v.append(dst, c.Type, &v.columns[position], raw)
	if err == nil {
		return dst, nil
	}
	fault, known := errors.AsType[*sql.Error](err)
	if !known {
		fault = sql.Errorf(sql.InvalidTextRepresentation, "%v", err)
	}
	fault.Message = `column "` + c.Name + `": ` + fault.Message
	return dst, fault
}

func (v *values) append(dst []byte, t types.Type, s *schema, raw []byte) ([]byte, error) {
	switch first := raw[0]; {
	case first == '"':
		return v.appendString(dst, t, s, raw)
	case first == '-' || first-'0' <= 9:
		return v.appendNumber(dst, t, s, raw)
	case first == '[' && t.Kind == types.Array:
		return v.appendArray(dst, t.Elem(), cmp.Or(s.Items, &schema{}), raw)
	case first == '{' && (t.Kind == types.Numeric || s.Name == "io.debezium.data.VariableScaleDecimal"):
		var decimal struct {
			Scale int64
			Value []byte
		}
		if err := json.Unmarshal(raw, &decimal); err != nil {
			return dst, err
		}
		return logical.AppendDecimal(dst, decimal.Value, decimal.Scale)
	default:
		return append(dst, raw...), nil
	}
}

func (v *values) appendArray(dst []byte, element types.Type, s *schema, raw []byte) ([]byte, error) {
	dst = append(dst, '[')
	start := len(dst)
	var fault error
	err := jx.DecodeBytes(raw).Arr(func(parser *jx.Decoder) error {
		item, err := rawValue(parser)
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if err == nil && fault == nil {
			dst, fault = v.append(dst, element, s, item)
		}
		return err
	})
	return append(dst, ']'), cmp.Or(fault, err)
}

func (v *values) appendNumber(dst []byte, t types.Type, s *schema, raw []byte) ([]byte, error) {
	c, named := counts[s.Name]
	switch {
	case t.Kind == types.Int4 || t.Kind == types.Int8:
		return append(dst, raw...), nil
	case named:
	case t.Kind == types.Date:
		c = count{kind: types.Date}
	case t.Kind == types.Interval:
		c = count{types.Interval, time.Microsecond}
	case t.Kind == types.Time && v.epochUnit == 0:
		return dst, sql.Errorf(sql.InvalidDatetimeFormat, "the time %.30s is ambiguous without the option epoch_unit", raw).
			WithHint("Set epoch_unit to 'milliseconds' or 'microseconds', or let Debezium send schemas.")
	case t.Kind == types.Time:
		c = count{types.Time, v.epochUnit}
	default:
		return append(dst, raw...), nil
	}
	n, err := strconv.ParseInt(format.View(raw), 10, 64)
	if err != nil {
		return dst, sql.Errorf(sql.InvalidDatetimeFormat, "%.30s is not a whole number in the range of type %s", raw, c.kind)
	}
	if c.kind == types.Date {
		return logical.AppendDate(dst, n)
	}
	return logical.AppendTime(dst, c.kind, n, c.unit)
}

func (v *values) appendString(dst []byte, t types.Type, s *schema, raw []byte) (_ []byte, err error) {
	v.parser.ResetBytes(raw)
	if v.text, err = v.parser.StrAppend(v.text[:0]); err != nil {
		return dst, err
	}
	switch {
	case string(v.text) == unavailable:
		return dst, errUnavailable()
	case s.Name == decimalName:
		scale, err := s.Parameters.Scale.Int64()
		if err != nil {
			return dst, errors.New("the schema gives the decimal no scale")
		}
		return appendDecimal(dst, v.text, scale)
	case t.Kind == types.Numeric && s.Type == "" && v.decimals != String:
		return v.appendBareDecimal(dst, t, raw)
	case t.Kind == types.Bytea && s.Type != "string" || s.Type == "bytes":
		return appendBinary(dst, t, v.text)
	case t.Kind == types.JSONB:
		return logical.AppendDocument(dst, v.text), nil
	default:
		return append(dst, raw...), nil
	}
}

func errUnavailable() error {
	return sql.Errorf(sql.InvalidTextRepresentation, "Debezium left out a large value that did not change").
		WithHint("Set REPLICA IDENTITY FULL on the table in PostgreSQL.")
}

// appendBareDecimal never guesses: "1234" is also the base64 of -2658824.
func (v *values) appendBareDecimal(dst []byte, t types.Type, raw []byte) ([]byte, error) {
	switch {
	case v.decimals == Precise && t.Limited:
		return appendDecimal(dst, v.text, int64(t.Scale))
	case v.decimals == Precise:
		return dst, sql.Errorf(sql.InvalidTextRepresentation, "the decimal %.50s has no scale", raw).
			WithHint("Declare the column with the scale that it has in the database, as in NUMERIC(10,2).")
	case len(v.text)%4 != 0 || strings.ContainsAny(format.View(v.text), ".-"):
		return append(dst, raw...), nil
	default:
		return dst, sql.Errorf(sql.InvalidTextRepresentation, "the decimal %.50s is ambiguous without the option decimal_handling_mode", raw).
			WithHint("Set it as in Debezium: 'precise' for base64 at the scale of the column, or 'string'.")
	}
}

func appendDecimal(dst, encoded []byte, scale int64) ([]byte, error) {
	coefficient, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return dst, err
	}
	return logical.AppendDecimal(dst, coefficient, scale)
}

func appendBinary(dst []byte, t types.Type, encoded []byte) ([]byte, error) {
	value, err := base64.StdEncoding.AppendDecode(nil, encoded)
	switch {
	case err != nil:
		return dst, err
	case string(value) == unavailable:
		return dst, errUnavailable()
	case t.IsText():
		return logical.AppendString(dst, value), nil
	default:
		return logical.AppendBytea(dst, value), nil
	}
}
