package rowcode

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	microsPerDay  = 86_400_000_000
	daysPerMonth  = 30
	decimalDigits = 38
)

// appendNormalized appends the key of a value whose type has several forms of one value.
func appendNormalized(dst []byte, v *batch.Vector, row int) []byte {
	switch v.Type.Layout() {
	case types.FloatLayout:
		return appendFloatKey(dst, v.Floats[row])
	case types.DecimalLayout:
		return appendDecimalKey(dst, v.Decimals[row])
	case types.SpanLayout:
		return appendSpanKey(dst, v.Spans[row])
	default:
		return appendNestedKey(dst, v.Type, v.View(row).Text)
	}
}

// appendNestedKey writes the keys of the elements and then endTag, so that an array sorts before a longer one.
func appendNestedKey(dst []byte, t types.Type, encoded string) []byte {
	const endTag = 0
	if t.Kind == types.JSONB {
		return types.JSON(encoded).AppendKey(dst)
	}
	for e := t.Elements(encoded); e.More(); {
		element := e.Type()
		dst = appendElementKey(dst, element, e.Next())
	}
	return append(dst, endTag)
}

func appendElementKey(dst []byte, t types.Type, v types.Value) []byte {
	if v.Null {
		return append(dst, nullTag)
	}
	dst = append(dst, valueTag)
	switch layout := t.Layout(); {
	case layout == types.BoolLayout:
		return types.AppendBinary(dst, t, v)
	case layout == types.IntLayout:
		return appendInt(dst, v.Int)
	case layout == types.FloatLayout:
		return appendFloatKey(dst, v.Float)
	case layout == types.DecimalLayout:
		return appendDecimalKey(dst, v.Decimal)
	case layout == types.SpanLayout:
		return appendSpanKey(dst, v.Span)
	case t.HasOneForm():
		return appendBytes(dst, unsafe.Slice(unsafe.StringData(v.Text), len(v.Text)))
	default:
		return appendNestedKey(dst, t, v.Text)
	}
}

func appendFloatKey(dst []byte, f float64) []byte {
	raw := floatBits(f)
	if f < 0 {
		return binary.BigEndian.AppendUint64(dst, ^raw)
	}
	return binary.BigEndian.AppendUint64(dst, raw|signBit) // -0 becomes 0
}

// appendSpanKey writes whole days and the microseconds left over, as their product can pass 64 bits.
func appendSpanKey(dst []byte, s types.Span) []byte {
	days := int64(s.Months)*daysPerMonth + int64(s.Days) + s.Micros/microsPerDay
	micros := s.Micros % microsPerDay
	if micros < 0 {
		days, micros = days-1, micros+microsPerDay
	}
	return appendInt(appendInt(dst, days), micros)
}

type uint128 struct{ hi, lo uint64 }

func (a uint128) less(b uint128) bool { return a.hi < b.hi || a.hi == b.hi && a.lo < b.lo }

// times keeps the low 128 bits of the product.
func (a uint128) times(b uint128) uint128 {
	hi, lo := bits.Mul64(a.lo, b.lo)
	return uint128{hi + a.hi*b.lo + a.lo*b.hi, lo}
}

var powersOfTen = func() (powers [decimalDigits + 1]uint128) {
	powers[0].lo = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1].times(uint128{lo: 10})
	}
	return powers
}()

// appendDecimalKey writes the number in scientific form: sign, exponent, and the digits widened to 38.
func appendDecimalKey(dst []byte, d types.Decimal) []byte {
	const negative, zero, positive = 0, 1, 2
	if d.Hi == 0 && d.Lo == 0 {
		return append(dst, zero)
	}
	sign, flip, size := byte(positive), uint64(0), uint128{uint64(d.Hi), d.Lo}
	if d.Hi < 0 {
		lo, borrow := bits.Sub64(0, size.lo, 0)
		sign, flip, size = negative, ^uint64(0), uint128{-size.hi - borrow, lo}
	}
	digits := 1
	for digits < decimalDigits && !size.less(powersOfTen[digits]) {
		digits++
	}
	size = size.times(powersOfTen[decimalDigits-digits])
	exponent := byte(128 + int64(digits) - d.Scale)
	dst = append(dst, sign, exponent^byte(flip))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, size.hi^flip), size.lo^flip)
}
