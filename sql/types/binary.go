package types

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/millrace-sql/millrace/sql"
)

// A binary numeric is four 16-bit fields (count, weight, sign, scale) and then count groups of four decimal digits.
// The first group is worth 10000^weight.
const (
	numericHeader = 8
	groupDigits   = 4
	groupBase     = 10_000
	maxWireScale  = 0x3FFF

	signPositive    = 0x0000
	signNegative    = 0x4000
	signNaN         = 0xC000
	signInfinity    = 0xD000
	signNegInfinity = 0xF000
)

// jsonbWireVersion comes before the text of a jsonb value.
const jsonbWireVersion = 1

// BinarySize returns the length of every binary form of kind k, or -1 if the length varies.
func (k Kind) BinarySize() int {
	switch k {
	case Bool:
		return 1
	case Int2, Int4, Int8, Float4, Float8, Timestamp, Timestamptz, Time:
		return k.Bits() / 8
	case Date, OID, RegClass, RegType, RegNamespace, RegProc, RegProcedure, RegRole:
		return 4
	case Interval, UUID:
		return 16
	default:
		return -1
	}
}

// ParseBinary reads a value in PostgreSQL's binary form and applies t's modifiers.
// The value keeps no reference to data. The error is always a *sql.Error.
func ParseBinary(t Type, data []byte) (v Value, err error) {
	if size := t.Kind.BinarySize(); size >= 0 && len(data) != size {
		return v, invalidBinary(t.Kind).WithDetail("The value has %d bytes instead of %d.", len(data), size)
	}
	switch t.Kind {
	case Bool:
		v.Bool = data[0] != 0
	case Int2, Int4, Int8:
		v.Int = signedInt(data)
	case Float4:
		v.Float = float64(math.Float32frombits(binary.BigEndian.Uint32(data)))
	case Float8:
		v.Float = math.Float64frombits(binary.BigEndian.Uint64(data))
	case Numeric:
		v.Decimal, err = parseBinaryDecimal(t, data)
	case Date, Timestamp, Timestamptz:
		v.Int, err = parseBinaryMoment(t, data)
	case Interval:
		v.Span = Span{Micros: signedInt(data[:8]), Days: int32(signedInt(data[8:12])), Months: int32(signedInt(data[12:]))}
	case Time:
		v.Int, err = FitTime(t, signedInt(data))
	case Bytea, UUID:
		v.Text = string(data)
	case JSONB:
		if len(data) == 0 || data[0] != jsonbWireVersion {
			return v, invalidBinary(JSONB).WithDetail("The version is not %d.", jsonbWireVersion)
		}
		return Parse(t, string(data[1:]))
	case Array:
		v.Text, err = asText(parseBinaryArray(t.Elem(), data))
	case Row:
		v.Text, err = asText(parseBinaryRow(t, data))
	case Char:
		return Parse(t, string(bytes.TrimSuffix(data, []byte{0})))
	case OID:
		v.Int = int64(binary.BigEndian.Uint32(data))
	default:
		return Parse(t, string(data))
	}
	return v, err
}

// AppendBinary appends PostgreSQL's binary form of v, which is not NULL. ParseBinary reads it back exactly.
func AppendBinary(dst []byte, t Type, v Value) []byte {
	switch t.Kind {
	case Bool:
		if v.Bool {
			return append(dst, 1)
		}
		return append(dst, 0)
	case Int2:
		return binary.BigEndian.AppendUint16(dst, uint16(v.Int))
	case RegClass, RegType, RegNamespace, RegProc, RegProcedure, RegRole:
		return append(dst, v.Text[:oidBytes]...)
	case Char:
		return append(dst, (v.Text + "\x00")[0])
	case Int4, OID:
		return binary.BigEndian.AppendUint32(dst, uint32(v.Int))
	case Int8, Time:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Int))
	case Float4:
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Float)))
	case Float8:
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Float))
	case Numeric:
		return v.Decimal.appendBinary(dst)
	case Date:
		return binary.BigEndian.AppendUint32(dst, uint32(v.Int-postgresEpoch/MicrosPerDay))
	case Timestamp, Timestamptz:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Int-postgresEpoch))
	case Interval:
		dst = binary.BigEndian.AppendUint64(dst, uint64(v.Span.Micros))
		dst = binary.BigEndian.AppendUint32(dst, uint32(v.Span.Days))
		return binary.BigEndian.AppendUint32(dst, uint32(v.Span.Months))
	case JSONB:
		return JSON(v.Text).AppendText(append(dst, jsonbWireVersion))
	case Array:
		return appendBinaryArray(dst, t, v.Text)
	case Row:
		return appendBinaryRow(dst, t, v.Text)
	default:
		return append(dst, v.Text...)
	}
}

func invalidBinary(k Kind) *sql.Error {
	return sql.Errorf(sql.InvalidBinaryRepresentation, "incorrect binary data format for type %s", k)
}

// signedInt reads a big-endian integer of 2, 4 or 8 bytes.
func signedInt(data []byte) int64 {
	switch len(data) {
	case 2:
		return int64(int16(binary.BigEndian.Uint16(data)))
	case 4:
		return int64(int32(binary.BigEndian.Uint32(data)))
	default:
		return int64(binary.BigEndian.Uint64(data))
	}
}

// parseBinaryMoment reads days or microseconds since 2000. The least and greatest numbers are the infinities.
func parseBinaryMoment(t Type, data []byte) (int64, error) {
	n, greatest := signedInt(data), int64(math.MaxInt64)>>(64-8*len(data))
	switch {
	case n == greatest || n == -greatest-1:
		return parseSpecialMoment(t.Kind, "infinity")
	case t.Kind == Date:
		return CheckDate(n + postgresEpoch/MicrosPerDay)
	default:
		return FitTimestamp(t, min(n, MaxTimestamp)+postgresEpoch)
	}
}

// parseBinaryDecimal spells the number out, so that it meets the same limits and rounding as text.
func parseBinaryDecimal(t Type, data []byte) (Decimal, error) {
	if len(data) < numericHeader || len(data) != numericHeader+2*int(binary.BigEndian.Uint16(data)) {
		return Decimal{}, invalidBinary(Numeric).WithDetail("The length does not match the number of digits.")
	}
	weight, scale := int(signedInt(data[2:4])), int(binary.BigEndian.Uint16(data[6:]))
	if scale > maxWireScale {
		return Decimal{}, invalidBinary(Numeric).WithDetail("The scale is invalid.")
	}
	text := make([]byte, 0, 64)
	switch binary.BigEndian.Uint16(data[4:]) {
	case signPositive:
		text = append(text, "+0"...)
	case signNegative:
		text = append(text, "-0"...)
	case signNaN, signInfinity, signNegInfinity:
		return parseDecimal(t, "NaN")
	default:
		return Decimal{}, invalidBinary(Numeric).WithDetail("The sign is invalid.")
	}
	start := len(text)
	for groups := data[numericHeader:]; len(groups) > 0; groups = groups[2:] {
		group := binary.BigEndian.Uint16(groups)
		if group >= groupBase {
			return Decimal{}, invalidBinary(Numeric).WithDetail("A digit is invalid.")
		}
		text = appendPadded(text, uint64(group), groupDigits)
	}
	// Zeros are added up to the scale, and digits beyond it are dropped, as in PostgreSQL.
	end := start + max(groupDigits*(weight+1)+scale, 0)
	text = append(text, bytes.Repeat([]byte{'0'}, max(end-len(text), 0))...)[:end]
	return parseDecimal(t, string(strconv.AppendInt(append(text, "e-"...), int64(scale), 10)))
}

func (d Decimal) appendBinary(dst []byte) []byte {
	// The groups are cut from the right. The last is short unless the scale is a multiple of four.
	var buffer [MaxDigits/groupDigits + 2]uint16
	padding := -d.Scale & (groupDigits - 1)
	at, weight := len(buffer), -(d.Scale+padding)/groupDigits-1
	for u := d.magnitude(); !u.isZero(); padding = 0 {
		var group uint64
		u, group = u.divWord(powersOfTen[groupDigits-padding].lo)
		at, weight = at-1, weight+1
		buffer[at] = uint16(group * powersOfTen[padding].lo)
	}
	groups := buffer[at:]
	for len(groups) > 0 && groups[len(groups)-1] == 0 {
		groups = groups[:len(groups)-1]
	}
	if len(groups) == 0 {
		weight = 0
	}
	sign := uint16(signPositive)
	if d.Hi < 0 {
		sign = signNegative
	}
	for _, field := range [...]uint16{uint16(len(groups)), uint16(weight), sign, uint16(d.Scale)} {
		dst = binary.BigEndian.AppendUint16(dst, field)
	}
	for _, group := range groups {
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst
}
