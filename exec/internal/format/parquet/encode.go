package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	// These are the greatest precisions of a decimal that is stored as an INT32 and as an INT64.
	int32Digits, int64Digits = 9, 18
	// groupRows lets readers share a file.
	groupRows = 128 << 10
	// rowsAtOnce are handed to the library together.
	rowsAtOnce = 256
)

var codecs = map[string]compress.Codec{"none": &pq.Uncompressed, "snappy": &pq.Snappy, "gzip": &pq.Gzip, "zstd": &pq.Zstd}

// Encode returns a file with the given columns of rows, which has all the columns of table.
// compression is none, snappy, gzip or zstd.
func Encode(table *catalog.Table, columns []int, rows *batch.Batch, compression string) ([]byte, error) {
	fields := make([]types.Field, len(columns))
	for i, column := range columns {
		fields[i] = types.Field{Name: table.Columns[column].Name, Type: table.Columns[column].Type}
	}
	var file bytes.Buffer
	w := pq.NewGenericWriter[any](&file, pq.NewSchema("schema", groupOf(fields)),
		pq.Compression(codecs[compression]), pq.MaxRowsPerRowGroup(groupRows), pq.DataPageVersion(1),
		// The default for strings is one that older readers lack.
		pq.DefaultEncoding(&pq.Plain))
	var s shredder
	pending := make([]pq.Row, rowsAtOnce)
	for start := 0; start < rows.Len; start += rowsAtOnce {
		count := min(rowsAtOnce, rows.Len-start)
		s.bytes = s.bytes[:0]
		for i := range count {
			s.row = pending[i][:0]
			leaf := 0
			for _, column := range columns {
				leaf = s.shred(rows.Cols[column].Type, rows.Cols[column].View(start+i), leaf, levels{})
			}
			pending[i] = s.row
		}
		if _, err := w.WriteRows(pending[:count]); err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	err := w.Close()
	return file.Bytes(), err
}

// A group keeps its fields in their order, where the library's sorts them by name.
type group struct {
	pq.Group
	fields []pq.Field
}

func (g group) Fields() []pq.Field { return g.fields }

func groupOf(fields []types.Field) group {
	g := group{Group: pq.Group{}}
	for _, field := range fields {
		g.Group[field.Name] = pq.Optional(nodeOf(field.Type))
		g.fields = append(g.fields, pq.Group{field.Name: g.Group[field.Name]}.Fields()...)
	}
	return g
}

// isDecimal reports whether Parquet has a type for t. Its decimals have one scale, which lies within their precision.
func isDecimal(t types.Type) bool {
	return t.Kind == types.Numeric && t.Limited && t.Scale >= 0 && t.Scale <= t.Precision && t.Precision <= types.MaxDigits
}

func nodeOf(t types.Type) pq.Node {
	switch t.Kind {
	case types.Bool:
		return pq.Leaf(pq.BooleanType)
	case types.Int2, types.Int4, types.Int8:
		return pq.Int(t.Kind.Bits())
	case types.Float4:
		return pq.Leaf(pq.FloatType)
	case types.Float8:
		return pq.Leaf(pq.DoubleType)
	case types.Date:
		return pq.Date()
	case types.Time:
		return pq.TimeAdjusted(pq.Microsecond, false)
	case types.Timestamp, types.Timestamptz:
		return pq.TimestampAdjusted(pq.Microsecond, t.Kind == types.Timestamptz)
	case types.Bytea:
		return pq.Leaf(pq.ByteArrayType)
	case types.UUID:
		return pq.UUID()
	case types.JSONB:
		return pq.JSON()
	case types.Array:
		return pq.List(pq.Optional(nodeOf(t.Elem())))
	case types.Row:
		return groupOf(t.Fields())
	}
	switch {
	case !isDecimal(t):
		return pq.String()
	case t.Precision <= int32Digits:
		return pq.Decimal(t.Scale, t.Precision, pq.Int32Type)
	case t.Precision <= int64Digits:
		return pq.Decimal(t.Scale, t.Precision, pq.Int64Type)
	default:
		return pq.Decimal(t.Scale, t.Precision, pq.FixedLenByteArrayType(16))
	}
}

// A shredder takes values apart into those of the physical columns.
type shredder struct {
	row pq.Row
	// bytes holds the values that had to be converted.
	bytes []byte
}

// levels are those of a value's parent. depth counts the lists around it.
type levels struct{ repetition, definition, depth int }

// shred appends a value whose first physical column is leaf, and returns the one after its last.
func (s *shredder) shred(t types.Type, v types.Value, leaf int, at levels) int {
	if v.Null {
		return s.absent(t, leaf, at)
	}
	switch at.definition++; {
	case t.Kind == types.Row:
		for fields := t.Elements(v.Text); fields.More(); {
			leaf = s.shred(fields.Type(), fields.Next(), leaf, at)
		}
		return leaf
	case t.Kind != types.Array:
		s.row = append(s.row, s.physical(t, v).Level(at.repetition, at.definition, leaf))
		return leaf + 1
	case v.Text == "":
		return s.absent(t, leaf, at)
	}
	start, after := len(s.row), leaf
	at.definition, at.depth = at.definition+1, at.depth+1
	for elements := t.Elements(v.Text); elements.More(); at.repetition = at.depth {
		after = s.shred(t.Elem(), elements.Next(), leaf, at)
	}
	// A row lists its values column by column.
	slices.SortStableFunc(s.row[start:], func(a, b pq.Value) int { return a.Column() - b.Column() })
	return after
}

func (s *shredder) absent(t types.Type, leaf int, at levels) int {
	switch t.Kind {
	case types.Array:
		return s.absent(t.Elem(), leaf, at)
	case types.Row:
		for _, field := range t.Fields() {
			leaf = s.absent(field.Type, leaf, at)
		}
		return leaf
	default:
		s.row = append(s.row, pq.NullValue().Level(at.repetition, at.definition, leaf))
		return leaf + 1
	}
}

func (s *shredder) physical(t types.Type, v types.Value) pq.Value {
	start := len(s.bytes)
	switch t.Kind {
	case types.Bool:
		return pq.BooleanValue(v.Bool)
	case types.Int2, types.Int4, types.Date:
		return pq.Int32Value(int32(v.Int))
	case types.Int8, types.Time, types.Timestamp, types.Timestamptz:
		return pq.Int64Value(v.Int)
	case types.Float4:
		return pq.FloatValue(float32(v.Float))
	case types.Float8:
		return pq.DoubleValue(v.Float)
	case types.Bytea:
		s.bytes = append(s.bytes, v.Text...)
		return pq.ByteArrayValue(s.bytes[start:])
	case types.UUID:
		s.bytes = append(s.bytes, v.Text...)
		return pq.FixedLenByteArrayValue(s.bytes[start:])
	}
	if !isDecimal(t) {
		s.bytes = types.AppendText(s.bytes, t, v)
		return pq.ByteArrayValue(s.bytes[start:])
	}
	d, _ := v.Decimal.Fit(t) // A value of the type fits it, and this gives it the type's scale.
	if t.Precision <= int32Digits {
		return pq.Int32Value(int32(d.Lo))
	}
	if t.Precision <= int64Digits {
		return pq.Int64Value(int64(d.Lo))
	}
	s.bytes = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(s.bytes, uint64(d.Hi)), d.Lo)
	return pq.FixedLenByteArrayValue(s.bytes[start:])
}
