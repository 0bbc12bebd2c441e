package batch

import (
	"fmt"
	"slices"
	"strconv"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/millrace-sql/millrace/sql/types"
)

const (
	decimalBytes = int(unsafe.Sizeof(types.Decimal{}))
	spanBytes    = int(unsafe.Sizeof(types.Span{}))
)

// Arrow's own decimal has one scale for a whole column and its interval counts nanoseconds,
// so neither holds PostgreSQL's values. Booleans take a byte each, which kernels read faster than bits.
var arrowTypes = map[types.Layout]arrow.DataType{
	types.BoolLayout:    arrow.PrimitiveTypes.Uint8,
	types.IntLayout:     arrow.PrimitiveTypes.Int64,
	types.FloatLayout:   arrow.PrimitiveTypes.Float64,
	types.DecimalLayout: &arrow.FixedSizeBinaryType{ByteWidth: decimalBytes},
	types.SpanLayout:    &arrow.FixedSizeBinaryType{ByteWidth: spanBytes},
	types.BytesLayout:   arrow.BinaryTypes.Binary,
}

// A side is a per-row attribute of a batch. In a record it follows the columns, under this name.
type side struct {
	name   string
	values *[]int64
}

func (b *Batch) sides() [3]side {
	return [3]side{{"weight", &b.Weights}, {"watermark", &b.Watermarks}, {"position", &b.Positions}}
}

// Record returns b as an Arrow record that shares its buffers. Columns are named by position.
// Weights, watermarks and positions follow them where b has any.
func (b *Batch) Record() arrow.Record {
	var fields []arrow.Field
	var arrays []arrow.Array
	add := func(name string, v *Vector) {
		values := v.array()
		fields = append(fields, arrow.Field{Name: name, Type: values.DataType(), Nullable: true})
		arrays = append(arrays, values)
	}
	for i, col := range b.Cols {
		add(strconv.Itoa(i), col)
	}
	for _, s := range b.sides() {
		if len(*s.values) > 0 {
			add(s.name, &Vector{Type: types.Of(types.Int8), Ints: *s.values})
		}
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), arrays, int64(b.Len))
}

// FromRecord returns a read-only batch over the buffers of a record that Record made, or a decoded copy of one.
// The buffers must be garbage-collected memory that nothing will reuse.
func FromRecord(record arrow.Record, columnTypes []types.Type) (*Batch, error) {
	if int(record.NumCols()) < len(columnTypes) {
		return nil, fmt.Errorf("record has %d columns, but %d were expected", record.NumCols(), len(columnTypes))
	}
	b := &Batch{Len: int(record.NumRows()), Cols: make([]*Vector, len(columnTypes))}
	var err error
	for i, t := range columnTypes {
		if b.Cols[i], err = fromArray(record.Column(i).Data(), t); err != nil {
			return nil, fmt.Errorf("column %d: %w", i, err)
		}
	}
	for _, s := range b.sides() {
		for _, i := range record.Schema().FieldIndices(s.name) {
			v, err := fromArray(record.Column(i).Data(), types.Of(types.Int8))
			if err != nil {
				return nil, fmt.Errorf("column %s: %w", s.name, err)
			}
			*s.values = v.Ints
		}
	}
	return b, nil
}

func (v *Vector) array() arrow.Array {
	rows := v.Len()
	buffers, nulls := []*memory.Buffer{nil}, 0
	if v.MayHaveNulls() {
		padding := slices.Repeat([]byte{0xFF}, max((rows+7)/8-len(v.Valid), 0))
		buffers[0], nulls = memory.NewBufferBytes(slices.Concat(v.Valid, padding)), array.UnknownNullCount
	}
	layout := v.Type.Layout()
	switch layout {
	case types.BoolLayout:
		buffers = append(buffers, wrap(v.Bools))
	case types.IntLayout:
		buffers = append(buffers, wrap(v.Ints))
	case types.FloatLayout:
		buffers = append(buffers, wrap(v.Floats))
	case types.DecimalLayout:
		buffers = append(buffers, wrap(v.Decimals))
	case types.SpanLayout:
		buffers = append(buffers, wrap(v.Spans))
	case types.BytesLayout:
		buffers = append(buffers, wrap(v.Offsets), wrap(v.Data))
	}
	return array.MakeFromData(array.NewData(arrowTypes[layout], rows, buffers, nil, nulls, 0))
}

func fromArray(data arrow.ArrayData, t types.Type) (*Vector, error) {
	if !arrow.TypeEqual(data.DataType(), arrowTypes[t.Layout()]) || data.Offset() != 0 {
		return nil, fmt.Errorf("an array of %s at offset %d cannot be read as %s", data.DataType(), data.Offset(), t)
	}
	rows, buffers := data.Len(), data.Buffers()
	if rows == 0 {
		return NewVector(t), nil
	}
	v := &Vector{Type: t}
	if data.NullN() != 0 {
		v.Valid = unwrap[byte](buffers[0], (rows+7)/8)
	}
	switch t.Layout() {
	case types.BoolLayout:
		v.Bools = unwrap[bool](buffers[1], rows)
	case types.IntLayout:
		v.Ints = unwrap[int64](buffers[1], rows)
	case types.FloatLayout:
		v.Floats = unwrap[float64](buffers[1], rows)
	case types.DecimalLayout:
		v.Decimals = unwrap[types.Decimal](buffers[1], rows)
	case types.SpanLayout:
		v.Spans = unwrap[types.Span](buffers[1], rows)
	case types.BytesLayout:
		v.Offsets = unwrap[int32](buffers[1], rows+1)
		v.Data = unwrap[byte](buffers[2], int(v.Offsets[rows]))
	}
	return v, nil
}

func wrap[T any](values []T) *memory.Buffer {
	var zero T
	start := (*byte)(unsafe.Pointer(unsafe.SliceData(values)))
	return memory.NewBufferBytes(unsafe.Slice(start, len(values)*int(unsafe.Sizeof(zero))))
}

func unwrap[T any](buffer *memory.Buffer, count int) []T {
	if count == 0 {
		return nil
	}
	var zero T
	raw := buffer.Bytes()[:count*int(unsafe.Sizeof(zero))]
	return unsafe.Slice((*T)(unsafe.Pointer(&raw[0])), count)
}
