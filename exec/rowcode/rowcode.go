// Package rowcode encodes rows as byte strings, for hashing, comparing and keeping in state.
//
// Each value is a tag byte, then its bytes unless it is NULL. No encoding is a prefix of another,
// so a row is its values end to end. There are two forms, both part of the stored format:
//
//   - A key is equal where SQL says "not distinct", and sorts bytewise as SQL does, NULLs last.
//   - An exact row can be decoded, and tells 1.5 from 1.50, -0 from 0 and '1 day' from '24 hours'.
//
// For the types that have one form the two are the same. They differ for all arrays, rows and jsonb.
package rowcode

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	valueTag = 1
	nullTag  = 2
	signBit  = 1 << 63

	// A run of bytes ends with 0, 0. A zero inside it is written 0, escapedZero.
	escapedZero = 0xFF
)

// KeyIsExact reports whether the key of a value of type t is also its exact form, and so can be decoded.
func KeyIsExact(t types.Type) bool { return t.HasOneForm() }

// AppendKey appends the key of one row of cols.
func AppendKey(dst []byte, cols []*batch.Vector, row int) []byte {
	for _, v := range cols {
		if KeyIsExact(v.Type) || v.IsNull(row) {
			dst = appendExact(dst, v, row)
		} else {
			dst = appendNormalized(append(dst, valueTag), v, row)
		}
	}
	return dst
}

// AppendExact appends the exact form of one row of cols.
func AppendExact(dst []byte, cols []*batch.Vector, row int) []byte {
	for _, v := range cols {
		dst = appendExact(dst, v, row)
	}
	return dst
}

func appendExact(dst []byte, v *batch.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, nullTag)
	}
	dst = append(dst, valueTag)
	switch v.Type.Layout() {
	case types.BoolLayout:
		if v.Bools[row] {
			return append(dst, 1)
		}
		return append(dst, 0)
	case types.IntLayout:
		return appendInt(dst, v.Ints[row])
	case types.FloatLayout:
		return binary.BigEndian.AppendUint64(dst, floatBits(v.Floats[row]))
	case types.DecimalLayout:
		d := v.Decimals[row]
		return append(binary.BigEndian.AppendUint64(appendInt(dst, d.Hi), d.Lo), byte(d.Scale))
	case types.SpanLayout:
		s := v.Spans[row]
		return appendInt(appendInt(dst, int64(s.Months)<<32|int64(uint32(s.Days))), s.Micros)
	default:
		return appendBytes(dst, v.Bytes(row))
	}
}

// floatBits gives all NaNs one form, as SQL cannot tell them apart.
func floatBits(f float64) uint64 {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	return math.Float64bits(f)
}

func appendInt(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^signBit)
}

func readInt(src []byte) int64 { return int64(binary.BigEndian.Uint64(src) ^ signBit) }

func appendBytes(dst, value []byte) []byte {
	for {
		zero := bytes.IndexByte(value, 0)
		if zero < 0 {
			return append(append(dst, value...), 0, 0)
		}
		dst, value = append(append(dst, value[:zero+1]...), escapedZero), value[zero+1:]
	}
}

// Decode appends to cols the row whose exact form starts src, and returns the rest of src.
func Decode(src []byte, cols []*batch.Vector) []byte {
	for _, v := range cols {
		switch {
		case src[0] == nullTag:
			v.AppendNull()
			src = src[1:]
		case len(v.Ints) > 0: // The commonest layout needs no call.
			v.Ints, src = append(v.Ints, readInt(src[1:])), src[9:]
		default:
			src = decodeValue(src[1:], v)
		}
	}
	return src
}

func decodeValue(src []byte, v *batch.Vector) []byte {
	switch v.Type.Layout() {
	case types.BoolLayout:
		v.Bools = append(v.Bools, src[0] == 1)
		return src[1:]
	case types.IntLayout:
		v.Ints = append(v.Ints, readInt(src))
		return src[8:]
	case types.FloatLayout:
		v.Floats = append(v.Floats, math.Float64frombits(binary.BigEndian.Uint64(src)))
		return src[8:]
	case types.DecimalLayout:
		v.Decimals = append(v.Decimals,
			types.Decimal{Hi: readInt(src), Lo: binary.BigEndian.Uint64(src[8:]), Scale: int64(src[16])})
		return src[17:]
	case types.SpanLayout:
		calendar := readInt(src)
		v.Spans = append(v.Spans, types.Span{Months: int32(calendar >> 32), Days: int32(calendar), Micros: readInt(src[8:])})
		return src[16:]
	}
	for {
		zero := bytes.IndexByte(src, 0)
		if src[zero+1] != escapedZero {
			v.AppendBytes(src[:zero])
			return src[zero+2:]
		}
		v.Data, src = append(v.Data, src[:zero+1]...), src[zero+2:]
	}
}

// AppendOrdered appends the key of one value, changed to sort in the given direction.
func AppendOrdered(dst []byte, v *batch.Vector, row int, descending, nullsFirst bool) []byte {
	if v.IsNull(row) {
		if nullsFirst {
			return append(dst, valueTag-1)
		}
		return append(dst, nullTag)
	}
	if len(v.Ints) > 0 {
		if descending {
			return appendInt(append(dst, valueTag), ^v.Ints[row])
		}
		return appendInt(append(dst, valueTag), v.Ints[row])
	}
	start := len(dst)
	dst = AppendKey(dst, []*batch.Vector{v}, row)
	if descending {
		for i := start + 1; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}
