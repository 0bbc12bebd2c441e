package avro

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/twmb/avro"

	"github.com/millrace-sql/millrace/exec/internal/format/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

// A meaning is what a number or a run of bytes stands for.
type meaning uint8

const (
	// plain is a number or a text.
	plain meaning = iota
	date
	timeOfDay
	timestamp
	instant
	decimal
	uuid
	duration
	bytea
	// document is a text that probably holds JSON.
	document
)

// anyJSON is the target of a value within a jsonb or a text. No column has this type.
var anyJSON = types.Type{Kind: types.JSONB, Limited: true}

var units = map[string]time.Duration{"millis": time.Millisecond, "micros": time.Microsecond, "nanos": time.Nanosecond}

func (n *node) interpret(s *avro.SchemaNode, target types.Type) {
	prefix, unit, _ := strings.Cut(strings.TrimPrefix(s.LogicalType, "local-"), "-")
	n.nanos, n.scale = units[unit].Nanoseconds(), int64(s.Scale)
	switch {
	case target.Kind == types.Unknown || n.kind == longKind && (target.Kind == types.Int4 || target.Kind == types.Int8):
	case n.kind == longKind && prefix == "date":
		n.meaning = date
	case n.kind == longKind && prefix == "time" && n.nanos != 0:
		n.meaning = timeOfDay
	case n.kind == longKind && prefix == "timestamp" && n.nanos != 0:
		if n.meaning = instant; strings.HasPrefix(s.LogicalType, "local-") {
			n.meaning = timestamp
		}
	case n.kind != bytesKind && n.kind != fixedKind:
	case target.Kind == types.Bytea:
		n.meaning = bytea
	case s.Type == "string":
		if target.Kind == types.JSONB && target != anyJSON {
			n.meaning = document
		}
	case prefix == "decimal":
		n.meaning = decimal
	case s.Size == 16 && (prefix == "uuid" || target.Kind == types.UUID):
		n.meaning = uuid
	case s.Size == 12 && prefix == "duration":
		n.meaning = duration
	case !target.IsText():
		n.meaning = bytea
	}
}

func (n *node) appendLong(dst []byte, value int64) ([]byte, error) {
	switch unit := time.Duration(n.nanos); n.meaning {
	case date:
		return logical.AppendDate(dst, value)
	case timeOfDay:
		return logical.AppendTime(dst, types.Time, value, unit)
	case timestamp:
		return logical.AppendTime(dst, types.Timestamp, value, unit)
	case instant:
		return logical.AppendTime(dst, types.Timestamptz, value, unit)
	default:
		return types.AppendText(dst, types.Of(types.Int8), types.Value{Int: value}), nil
	}
}

func (n *node) appendBytes(dst, value []byte) ([]byte, error) {
	switch n.meaning {
	case decimal:
		return logical.AppendDecimal(dst, value, n.scale)
	case uuid:
		return logical.AppendQuoted(dst, types.UUID, types.Value{Text: string(value)}), nil
	case duration:
		return logical.AppendQuoted(dst, types.Interval, types.Value{Span: types.Span{
			Months: int32(binary.LittleEndian.Uint32(value)),
			Days:   int32(binary.LittleEndian.Uint32(value[4:])),
			Micros: int64(binary.LittleEndian.Uint32(value[8:])) * 1000,
		}}), nil
	case bytea:
		return logical.AppendBytea(dst, value), nil
	case document:
		return logical.AppendDocument(dst, value), nil
	default:
		return logical.AppendString(dst, value), nil
	}
}
