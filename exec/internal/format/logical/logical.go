// Package logical writes as JSON the values that Avro and Kafka Connect encode as counts and bytes,
// in the spelling that the JSON decoder reads.
package logical

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/millrace-sql/millrace/sql/types"
)

// Both are far more than a numeric takes. They only bound the work.
const (
	maxDecimalBytes = 256
	maxScale        = 1000
)

// AppendQuoted appends a value whose text form needs no escapes.
func AppendQuoted(dst []byte, kind types.Kind, value types.Value) []byte {
	return append(types.AppendText(append(dst, '"'), types.Of(kind), value), '"')
}

// AppendDate appends a count of days since 1970.
func AppendDate(dst []byte, days int64) ([]byte, error) {
	if _, err := types.CheckDate(days); err != nil {
		return dst, fmt.Errorf("a date of %d days since 1970 is out of range", days)
	}
	return AppendQuoted(dst, types.Date, types.Value{Int: days}), nil
}

// AppendTime appends a count of units as a time of day, a timestamp or an interval. It drops what is below a microsecond.
func AppendTime(dst []byte, kind types.Kind, count int64, unit time.Duration) ([]byte, error) {
	micros, fits := count/1000, true
	if perUnit := unit.Microseconds(); perUnit > 0 {
		micros, fits = count*perUnit, count <= math.MaxInt64/perUnit && count >= math.MinInt64/perUnit
	} else if count%1000 < 0 {
		micros--
	}
	switch kind {
	case types.Time:
		fits = fits && micros >= 0 && micros <= types.MicrosPerDay
	case types.Timestamp, types.Timestamptz:
		_, err := types.FitTimestamp(types.Of(kind), micros)
		fits = fits && err == nil
	}
	if !fits {
		return dst, fmt.Errorf("%d times %v is out of range for type %s", count, unit, kind)
	}
	return AppendQuoted(dst, kind, types.Value{Int: micros, Span: types.Span{Micros: micros}}), nil
}

// AppendDecimal appends a coefficient in big-endian two's complement, times 10^-scale.
func AppendDecimal(dst, coefficient []byte, scale int64) ([]byte, error) {
	if len(coefficient) == 0 || len(coefficient) > maxDecimalBytes || scale > maxScale || scale < -maxScale {
		return dst, fmt.Errorf("a decimal of %d bytes and scale %d is out of range", len(coefficient), scale)
	}
	var number big.Int
	if number.SetBytes(coefficient); coefficient[0] >= 0x80 {
		number.Sub(&number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(coefficient))))
	}
	if number.Sign() < 0 {
		dst = append(dst, '-')
	}
	start := len(dst)
	dst = number.Abs(&number).Append(dst, 10)
	if scale <= 0 {
		return append(dst, strings.Repeat("0", int(-scale)*number.Sign())...), nil
	}
	if missing := int(scale) + 1 - (len(dst) - start); missing > 0 {
		dst = slices.Insert(dst, start, []byte(strings.Repeat("0", missing))...)
	}
	return slices.Insert(dst, len(dst)-int(scale), '.'), nil
}

// AppendBytea appends bytes in hexadecimal.
func AppendBytea(dst, value []byte) []byte {
	return append(hex.AppendEncode(append(dst, `"\\x`...), value), '"')
}

// AppendString appends a text. Bytes that are not UTF-8 stay as they are, for the decoder to find.
func AppendString(dst, text []byte) []byte {
	w := jx.Writer{Buf: dst}
	w.ByteStr(text)
	return w.Buf
}

// AppendDocument appends the JSON that a text holds, or else the text.
func AppendDocument(dst, text []byte) []byte {
	if jx.Valid(text) {
		return append(dst, text...)
	}
	return AppendString(dst, text)
}
