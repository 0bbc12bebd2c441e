package eval

import (
	"math"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	errStrideInMonths = sql.Errorf(sql.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	errEmptyStride    = sql.Errorf(sql.DatetimeFieldOverflow, "stride must be greater than zero")
)

func timeKernel(e scalar.Expr) kernel {
	switch e.Op {
	case "+", "-", "*", "/":
		return timeArithmetic(e)
	case "extract":
		return extract(e.Args[1].Type.Kind, zoneOf(e), fieldValue.decimal)
	case "date_part":
		// Unlike extract, it takes a date for a timestamp.
		if e.Args[1].Type.Kind == types.Date {
			return extractFromMidnight()
		}
		return extract(e.Args[1].Type.Kind, zoneOf(e), fieldValue.float)
	case "date_trunc":
		return dateTrunc(e)
	case "date_bin":
		return each(dateBin)
	case "timezone":
		return atTimeZone(e.Args[0].Type.Kind, e.Type.Kind == types.Timestamp)
	case "to_timestamp", "to_date":
		if len(e.Args) == 2 {
			return readTime(string(e.Op), e.Type.Kind, zoneOf(e))
		}
		return unary(secondsToTimestamp)
	case "to_char":
		if k := e.Args[0].Type.Kind; isMoment(k) || k == types.Interval {
			return printTime(k, zoneOf(e))
		}
	}
	return nil
}

func isMoment(k types.Kind) bool {
	return k == types.Date || k == types.Timestamp || k == types.Timestamptz
}

// timeArithmetic returns nil for arithmetic on plain numbers.
func timeArithmetic(e scalar.Expr) kernel {
	first, last := e.Args[0].Type.Kind, e.Args[len(e.Args)-1].Type.Kind
	switch {
	case first == types.Time:
		return clockArithmetic(last, e.Op == "-")
	case last == types.Time:
		return swapped(clockArithmetic(first, false))
	case isMoment(first) && isMoment(last):
		if first == types.Date {
			return total2(func(a, b int64) int64 { return a - b })
		}
		return swapped(total2(types.SpanBetween))
	case isMoment(first):
		return shift(first, last, e.Op == "-", zoneOf(e))
	case isMoment(last):
		return swapped(shift(last, first, false, zoneOf(e)))
	case e.Type.Kind != types.Interval:
		return nil
	case len(e.Args) == 1:
		return unary(types.Span.Neg)
	case e.Op == "+":
		return binary(types.Span.Add)
	case e.Op == "-":
		return binary(types.Span.Sub)
	case e.Op == "/":
		return binary(types.Span.Div)
	case first == types.Interval:
		return binary(types.Span.Mul)
	default:
		return swapped(binary(types.Span.Mul))
	}
}

// clockArithmetic takes a time and a value of another kind. A time wraps around at midnight.
func clockArithmetic(other types.Kind, subtract bool) kernel {
	switch sign := 1 - 2*boolToInt(subtract); other {
	case types.Time:
		return total2(func(a, b int64) types.Span { return types.Span{Micros: a - b} })
	case types.Date:
		return binary(func(at, days int64) (int64, error) { return checkTimestamp(days*types.MicrosPerDay + at) })
	default:
		return total2(func(at int64, by types.Span) int64 { return timeOfDay(at + sign*(by.Micros%types.MicrosPerDay)) })
	}
}

// shift moves a date or timestamp by days or by an interval.
func shift(moment, amount types.Kind, backward bool, zone types.Zone) kernel {
	sign, unit := 1-2*boolToInt(backward), int64(1)
	if amount != types.Interval {
		return binary(func(date, days int64) (int64, error) { return types.CheckDate(date + sign*days) })
	}
	if moment == types.Date {
		unit = types.MicrosPerDay
	}
	return binary(func(at int64, by types.Span) (_ int64, err error) {
		if backward {
			if by, err = by.Neg(); err != nil {
				return 0, err
			}
		}
		return zone.AddSpan(at*unit, by)
	})
}

func checkTimestamp(micros int64) (int64, error) { return types.FitTimestamp(types.Type{}, micros) }

// floorTo rounds n down to a multiple of a positive step.
func floorTo(n, step int64) int64 {
	excess := n % step
	if excess < 0 {
		excess += step
	}
	return n - excess
}

func dateBin(c *call, row int) (int64, error) {
	stride, source, origin := c.args[0].spans[row], c.args[1].ints[row], c.args[2].ints[row]
	days, micros := stride.Length()
	switch {
	case stride.Months != 0:
		return 0, errStrideInMonths
	case days < 0 || days == 0 && micros == 0:
		return 0, errEmptyStride
	case days > (math.MaxInt64-micros)/types.MicrosPerDay:
		return 0, errSpanOutOfRange
	}
	// A stride of many millennia could wrap the sum.
	return checkTimestamp(origin + max(floorTo(source-origin, days*types.MicrosPerDay+micros), math.MinInt64/2))
}

func atTimeZone(zoneKind types.Kind, toLocal bool) kernel {
	if zoneKind == types.Interval {
		sign := 2*boolToInt(toLocal) - 1
		return binary(func(east types.Span, at int64) (int64, error) {
			if east.Months != 0 || east.Days != 0 {
				return 0, sql.Errorf(sql.InvalidParameterValue, "interval time zone %q must not include months or days", east)
			}
			return types.AddSpan(at, types.Span{Micros: sign * (east.Micros - east.Micros%types.MicrosPerSecond)})
		})
	}
	load, convert := remember(types.LoadZone), types.Zone.ToUTC
	if toLocal {
		convert = types.Zone.ToLocal
	}
	return binary(func(name string, at int64) (int64, error) {
		zone, err := load(name)
		if err != nil {
			return 0, err
		}
		return checkTimestamp(convert(zone, at))
	})
}

func secondsToTimestamp(seconds float64) (int64, error) {
	// PostgreSQL counts from the year 2000, and the subtraction shows in how it rounds.
	const year2000 = 946_684_800
	switch {
	case math.IsNaN(seconds):
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, "timestamp cannot be NaN")
	case math.IsInf(seconds, 0):
		return 0, sql.Unsupported("an infinite date or timestamp")
	}
	micros := math.RoundToEven((max(min(seconds, 1e12), -1e12) - year2000) * types.MicrosPerSecond)
	return checkTimestamp(int64(micros) + year2000*types.MicrosPerSecond)
}
