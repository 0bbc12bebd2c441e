// Package batch holds rows in Arrow's columnar format. A Vector exposes the buffers of an Arrow array
// as typed slices, so kernels are plain loops and buffers are reused from batch to batch.
// Record and FromRecord cross to Arrow's own types without copying values.
package batch

import (
	"slices"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"github.com/millrace-sql/millrace/sql/types"
)

// A Vector is one column. Its type's layout says which slice holds the values.
// A NULL still takes a slot there, whose content means nothing.
type Vector struct {
	Type types.Type
	// Valid is Arrow's validity bitmap. Rows past its end are not NULL, so appending a value never touches it.
	Valid []byte

	Bools    []bool
	Ints     []int64
	Floats   []float64
	Decimals []types.Decimal
	Spans    []types.Span
	// Row i of a BytesLayout is Data[Offsets[i]:Offsets[i+1]]. Offsets starts with 0.
	Offsets []int32
	Data    []byte
}

// NewVector returns an empty vector.
func NewVector(t types.Type) *Vector {
	v := &Vector{Type: t}
	v.Reset()
	return v
}

// Reset empties v and keeps its buffers.
func (v *Vector) Reset() { v.Truncate(0) }

// Truncate drops all rows from n on.
func (v *Vector) Truncate(n int) {
	if kept := (n + 7) / 8; kept <= len(v.Valid) {
		v.Valid = v.Valid[:kept]
		if n%8 != 0 {
			v.Valid[kept-1] |= 0xFF << (n % 8)
		}
	}
	switch v.Type.Layout() {
	case types.BoolLayout:
		v.Bools = v.Bools[:n]
	case types.IntLayout:
		v.Ints = v.Ints[:n]
	case types.FloatLayout:
		v.Floats = v.Floats[:n]
	case types.DecimalLayout:
		v.Decimals = v.Decimals[:n]
	case types.SpanLayout:
		v.Spans = v.Spans[:n]
	case types.BytesLayout:
		if len(v.Offsets) == 0 {
			v.Offsets = append(v.Offsets, 0)
		}
		v.Offsets = v.Offsets[:n+1]
		v.Data = v.Data[:v.Offsets[n]]
	}
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	return len(v.Bools) + len(v.Ints) + len(v.Floats) + len(v.Decimals) + len(v.Spans) + max(len(v.Offsets)-1, 0)
}

// Size returns the bytes that the rows take.
func (v *Vector) Size() int {
	return len(v.Valid) + len(v.Bools) + 8*(len(v.Ints)+len(v.Floats)) + decimalBytes*len(v.Decimals) +
		spanBytes*len(v.Spans) + 4*len(v.Offsets) + len(v.Data)
}

// MayHaveNulls is false only if no row is NULL.
func (v *Vector) MayHaveNulls() bool { return len(v.Valid) > 0 }

// IsNull reports whether the row is NULL.
func (v *Vector) IsNull(row int) bool {
	return row>>3 < len(v.Valid) && v.Valid[row>>3]&(1<<(row&7)) == 0
}

// SetNull makes the row NULL.
func (v *Vector) SetNull(row int) {
	for len(v.Valid) <= row>>3 {
		v.Valid = append(v.Valid, 0xFF)
	}
	bitutil.ClearBit(v.Valid, row)
}

// Bytes returns a row of a BytesLayout, without copying it.
func (v *Vector) Bytes(row int) []byte { return v.Data[v.Offsets[row]:v.Offsets[row+1]] }

// AppendBytes adds a row to a BytesLayout.
func (v *Vector) AppendBytes(value []byte) {
	v.Data = append(v.Data, value...)
	v.EndBytes()
}

// EndBytes makes a row of what was appended to Data since the last row.
func (v *Vector) EndBytes() { v.Offsets = append(v.Offsets, int32(len(v.Data))) }

// AppendNull adds a NULL.
func (v *Vector) AppendNull() { v.AppendValue(types.Value{Null: true}) }

// AppendValue adds a row.
func (v *Vector) AppendValue(value types.Value) {
	if value.Null {
		v.SetNull(v.Len())
	}
	switch v.Type.Layout() {
	case types.BoolLayout:
		v.Bools = append(v.Bools, value.Bool)
	case types.IntLayout:
		v.Ints = append(v.Ints, value.Int)
	case types.FloatLayout:
		v.Floats = append(v.Floats, value.Float)
	case types.DecimalLayout:
		v.Decimals = append(v.Decimals, value.Decimal)
	case types.SpanLayout:
		v.Spans = append(v.Spans, value.Span)
	case types.BytesLayout:
		v.Data = append(v.Data, value.Text...)
		v.EndBytes()
	}
}

// Value returns a copy of a row.
func (v *Vector) Value(row int) types.Value {
	if v.IsNull(row) {
		return types.Value{Null: true}
	}
	switch v.Type.Layout() {
	case types.BoolLayout:
		return types.Value{Bool: v.Bools[row]}
	case types.IntLayout:
		return types.Value{Int: v.Ints[row]}
	case types.FloatLayout:
		return types.Value{Float: v.Floats[row]}
	case types.DecimalLayout:
		return types.Value{Decimal: v.Decimals[row]}
	case types.SpanLayout:
		return types.Value{Span: v.Spans[row]}
	default:
		return types.Value{Text: string(v.Bytes(row))}
	}
}

// View is like Value, but its Text shares v's buffer, and lasts only until v changes.
func (v *Vector) View(row int) types.Value {
	if v.Type.Layout() != types.BytesLayout || v.IsNull(row) {
		return v.Value(row)
	}
	raw := v.Bytes(row)
	return types.Value{Text: unsafe.String(unsafe.SliceData(raw), len(raw))}
}

// AppendText appends PostgreSQL's text form of a row that is not NULL.
func (v *Vector) AppendText(dst []byte, row int) []byte {
	return v.AppendTextIn(types.Zone{}, dst, row)
}

// AppendTextIn is AppendText with instants shown in a zone.
func (v *Vector) AppendTextIn(zone types.Zone, dst []byte, row int) []byte {
	if v.Type.IsText() {
		return append(dst, v.Bytes(row)...)
	}
	return zone.AppendText(dst, v.Type, v.View(row))
}

// AppendRows adds the given rows of src, which has the same layout.
func (v *Vector) AppendRows(src *Vector, rows []int32) {
	if src.MayHaveNulls() {
		first := v.Len()
		for i, row := range rows {
			if src.IsNull(int(row)) {
				v.SetNull(first + i)
			}
		}
	}
	switch v.Type.Layout() {
	case types.BoolLayout:
		v.Bools = gather(v.Bools, src.Bools, rows)
	case types.IntLayout:
		v.Ints = gather(v.Ints, src.Ints, rows)
	case types.FloatLayout:
		v.Floats = gather(v.Floats, src.Floats, rows)
	case types.DecimalLayout:
		v.Decimals = gather(v.Decimals, src.Decimals, rows)
	case types.SpanLayout:
		v.Spans = gather(v.Spans, src.Spans, rows)
	case types.BytesLayout:
		v.gatherBytes(src, rows)
	}
}

// gatherBytes makes room once, and copies each run of neighbouring rows whole.
func (v *Vector) gatherBytes(src *Vector, rows []int32) {
	if len(rows) == 0 {
		return
	}
	first, at, offsets := len(v.Offsets), len(v.Data), src.Offsets
	v.Offsets = slices.Grow(v.Offsets, len(rows))[:first+len(rows)]
	ends, end := v.Offsets[first:], at
	for i, row := range rows {
		end += int(offsets[row+1] - offsets[row])
		ends[i] = int32(end)
	}
	v.Data = slices.Grow(v.Data, end-at)[:end]
	data, from, to := v.Data, int32(0), int32(0)
	for _, row := range rows {
		if start := offsets[row]; start != to {
			at += copy(data[at:], src.Data[from:to])
			from = start
		}
		to = offsets[row+1]
	}
	copy(data[at:], src.Data[from:to])
}

// AppendRange adds the rows [from, to) of src, which has the same layout.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	first := v.Len()
	for row := from; row < min(to, 8*len(src.Valid)); row++ {
		if src.IsNull(row) {
			v.SetNull(first + row - from)
		}
	}
	switch v.Type.Layout() {
	case types.BoolLayout:
		v.Bools = append(v.Bools, src.Bools[from:to]...)
	case types.IntLayout:
		v.Ints = append(v.Ints, src.Ints[from:to]...)
	case types.FloatLayout:
		v.Floats = append(v.Floats, src.Floats[from:to]...)
	case types.DecimalLayout:
		v.Decimals = append(v.Decimals, src.Decimals[from:to]...)
	case types.SpanLayout:
		v.Spans = append(v.Spans, src.Spans[from:to]...)
	case types.BytesLayout:
		shift := int32(len(v.Data)) - src.Offsets[from]
		v.Data = append(v.Data, src.Data[src.Offsets[from]:src.Offsets[to]]...)
		for _, end := range src.Offsets[from+1 : to+1] {
			v.Offsets = append(v.Offsets, end+shift)
		}
	}
}

func gather[T any](dst, src []T, rows []int32) []T {
	first := len(dst)
	dst = slices.Grow(dst, len(rows))[:first+len(rows)]
	added := dst[first:]
	for i, row := range rows {
		added[i] = src[row]
	}
	return dst
}
