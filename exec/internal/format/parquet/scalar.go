package parquet

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/apache/arrow/go/v17/arrow/float16"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	thrift "github.com/parquet-go/parquet-go/format"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// julianEpoch is the Julian day of 1970-01-01, by which an INT96 counts.
const julianEpoch = 2_440_588

// A scalar reads the values of a physical column as the nearest type that SQL has.
type scalar struct {
	typ types.Type
	// isJSON reports that the values, of type text, are JSON.
	isJSON bool
	// read converts a value that is not NULL. Text is not checked, and shares the page's memory.
	read func(v *pq.Value) (types.Value, error)
}

func integers(kind types.Kind, read func(*pq.Value) int64) scalar {
	return scalar{typ: types.Of(kind), read: func(v *pq.Value) (types.Value, error) { return types.Value{Int: read(v)}, nil }}
}

func floats(kind types.Kind, read func(*pq.Value) float64) scalar {
	return scalar{typ: types.Of(kind), read: func(v *pq.Value) (types.Value, error) { return types.Value{Float: read(v)}, nil }}
}

func byteStrings(kind types.Kind) scalar {
	return scalar{typ: types.Of(kind), read: func(v *pq.Value) (types.Value, error) { return types.Value{Text: format.View(v.ByteArray())}, nil }}
}

func signed(v *pq.Value) int64 {
	if v.Kind() == pq.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// scalarOf takes the column's element of the schema too, since the library does not pass on every annotation.
func scalarOf(column *pq.Column, element *thrift.SchemaElement) scalar {
	logical := element.LogicalType.Value
	if known := column.Type().LogicalType(); logical == nil && known != nil {
		logical = known.Value
	}
	switch logical := logical.(type) {
	case *thrift.StringType, *thrift.EnumType:
		return byteStrings(types.Text)
	case *thrift.JsonType:
		s := byteStrings(types.Text)
		s.isJSON = true
		return s
	case *thrift.UUIDType:
		return byteStrings(types.UUID)
	case *thrift.DecimalType:
		return decimals(int64(logical.Scale))
	case *thrift.DateType:
		return scalar{typ: types.Of(types.Date), read: func(v *pq.Value) (types.Value, error) {
			days, err := types.CheckDate(signed(v))
			return types.Value{Int: days}, err
		}}
	case *thrift.TimeType:
		return times(types.Time, logical.Unit, types.FitTime)
	case *thrift.TimestampType:
		if logical.IsAdjustedToUTC {
			return times(types.Timestamptz, logical.Unit, types.FitTimestamp)
		}
		return times(types.Timestamp, logical.Unit, types.FitTimestamp)
	case *thrift.Float16Type:
		return floats(types.Float4, func(v *pq.Value) float64 { return float64(float16.FromLEBytes(v.ByteArray()).Float32()) })
	case *thrift.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return scalar{typ: types.Of(types.Numeric), read: func(v *pq.Value) (types.Value, error) {
				return types.Value{Decimal: types.Decimal{Lo: v.Uint64()}}, nil
			}}
		} else if !logical.IsSigned {
			return integers(types.Int8, func(v *pq.Value) int64 { return int64(v.Uint32()) })
		}
	}
	if element.ConvertedType.Valid && element.ConvertedType.V == deprecated.Interval {
		return scalar{typ: types.Of(types.Interval), read: readInterval}
	}
	return physical(column.Type().Kind())
}

func physical(kind pq.Kind) scalar {
	switch kind {
	case pq.Boolean:
		return scalar{typ: types.Of(types.Bool), read: func(v *pq.Value) (types.Value, error) { return types.Value{Bool: v.Boolean()}, nil }}
	case pq.Int32, pq.Int64:
		return integers(types.Int8, signed)
	case pq.Int96:
		return scalar{typ: types.Of(types.Timestamp), read: readInt96}
	case pq.Float:
		return floats(types.Float4, func(v *pq.Value) float64 { return float64(v.Float()) })
	case pq.Double:
		return floats(types.Float8, func(v *pq.Value) float64 { return v.Double() })
	default:
		return byteStrings(types.Bytea)
	}
}

func decimals(scale int64) scalar {
	var coefficient, modulus big.Int
	return scalar{typ: types.Of(types.Numeric), read: func(v *pq.Value) (_ types.Value, err error) {
		if v.Kind() == pq.Int32 || v.Kind() == pq.Int64 {
			coefficient.SetInt64(signed(v))
		} else if raw := v.ByteArray(); coefficient.SetBytes(raw).Bit(max(8*len(raw)-1, 0)) == 1 {
			coefficient.Sub(&coefficient, modulus.Lsh(modulus.SetInt64(1), uint(8*len(raw))))
		}
		d := types.DecimalFromInt(coefficient.Int64())
		if d.Scale = scale; !coefficient.IsInt64() || uint64(scale) > types.MaxDigits {
			d, err = types.DecimalFromBig(&coefficient, scale)
		}
		return types.Value{Decimal: d}, err
	}}
}

func times(kind types.Kind, unit thrift.TimeUnit, fit func(types.Type, int64) (int64, error)) scalar {
	t := types.Of(kind)
	return scalar{typ: t, read: func(v *pq.Value) (_ types.Value, err error) {
		micros := signed(v)
		switch unit.Value.(type) {
		case *thrift.MilliSeconds:
			micros = min(max(micros, math.MinInt64/2000), math.MaxInt64/2000) * 1000
		case *thrift.NanoSeconds:
			micros = roundNanos(micros)
		}
		if kind == types.Time && (micros < 0 || micros > types.MicrosPerDay) {
			return types.Value{}, sql.Errorf(sql.DatetimeFieldOverflow, "time out of range: %d", signed(v))
		}
		micros, err = fit(t, micros)
		return types.Value{Int: micros}, err
	}}
}

// roundNanos rounds to the nearest microsecond, and a half to the later one.
func roundNanos(nanos int64) int64 {
	switch micros, rest := nanos/1000, nanos%1000; {
	case rest >= 500:
		return micros + 1
	case rest < -500:
		return micros - 1
	default:
		return micros
	}
}

func readInt96(v *pq.Value) (types.Value, error) {
	words := v.Int96()
	days, err := types.CheckDate(int64(words[2]) - julianEpoch)
	if err != nil {
		return types.Value{}, err
	}
	micros, err := types.FitTimestamp(types.Of(types.Timestamp), days*types.MicrosPerDay+roundNanos(int64(words[1])<<32|int64(words[0])))
	return types.Value{Int: micros}, err
}

func readInterval(v *pq.Value) (types.Value, error) {
	raw, le := v.ByteArray(), binary.LittleEndian
	return types.Value{Span: types.Span{Months: int32(le.Uint32(raw)), Days: int32(le.Uint32(raw[4:])), Micros: int64(le.Uint32(raw[8:])) * 1000}}, nil
}
