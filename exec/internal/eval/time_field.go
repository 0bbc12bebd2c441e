package eval

import (
	"math"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

const secondsPerDay = types.MicrosPerDay / types.MicrosPerSecond

// A fieldValue is whole + part/10^scale.
type fieldValue struct{ whole, part, scale int64 }

func (v fieldValue) float() float64 {
	return float64(v.whole) + float64(v.part)/math.Pow10(int(v.scale))
}

func (v fieldValue) decimal() types.Decimal {
	if v.scale == 0 {
		return types.DecimalFromInt(v.whole + v.part)
	}
	part := types.DecimalFromInt(v.part)
	part.Scale = v.scale
	sum, _ := part.Add(types.DecimalFromInt(v.whole)) // It has at most 25 digits.
	return sum
}

// clockFields read a time of day, or the time in an interval.
var clockFields = map[string]func(micros int64) fieldValue{
	"hour":   func(t int64) fieldValue { return fieldValue{whole: t / types.MicrosPerHour} },
	"minute": func(t int64) fieldValue { return fieldValue{whole: t / types.MicrosPerMinute % 60} },
	"second": func(t int64) fieldValue {
		return fieldValue{t / types.MicrosPerSecond % 60, t % types.MicrosPerSecond, 6}
	},
	"millisecond": func(t int64) fieldValue {
		return fieldValue{t / types.MicrosPerSecond % 60 * 1000, t % types.MicrosPerSecond, 3}
	},
	"microsecond": func(t int64) fieldValue { return fieldValue{whole: t % types.MicrosPerMinute} },
}

var dateFields = map[string]func(days int64) int64{
	"day":        func(days int64) int64 { _, _, day := types.CivilDate(days); return day },
	"month":      monthOf,
	"quarter":    func(days int64) int64 { return (monthOf(days) + 2) / 3 },
	"year":       yearOf,
	"decade":     func(days int64) int64 { return yearOf(days) / 10 },
	"century":    func(days int64) int64 { return (yearOf(days) + 99) / 100 },
	"millennium": func(days int64) int64 { return (yearOf(days) + 999) / 1000 },
	"doy":        dayOfYear,
	"dow":        func(days int64) int64 { return (days - monday(days) + 1) % 7 },
	"isodow":     func(days int64) int64 { return days - monday(days) + 1 },
	// An ISO week belongs to the year of its Thursday.
	"isoyear": func(days int64) int64 { return yearOf(monday(days) + 3) },
	"week":    func(days int64) int64 { return (dayOfYear(monday(days)+3) + 6) / 7 },
}

// unitMicros and unitMonths hold the lengths of the units that date_trunc takes, but for the week.
var (
	unitMicros = map[string]int64{
		"microsecond": 1, "millisecond": 1000, "second": types.MicrosPerSecond,
		"minute": types.MicrosPerMinute, "hour": types.MicrosPerHour, "day": types.MicrosPerDay,
	}
	unitMonths = map[string]int64{"month": 1, "quarter": 3, "year": 12, "decade": 120, "century": 1200, "millennium": 12000}
)

func yearOf(days int64) int64 {
	year, _, _ := types.CivilDate(days)
	return year
}

func monthOf(days int64) int64 {
	_, month, _ := types.CivilDate(days)
	return month
}

func dayOfYear(days int64) int64 { return days - types.DateOf(yearOf(days), 1, 0) }

// monday returns the start of a date's week. Day 0 was a Thursday.
func monday(days int64) int64 { return floorTo(days+3, 7) - 3 }

func unitError(word string, k types.Kind, known bool) error {
	if word = strings.ToLower(word); known {
		return sql.Errorf(sql.FeatureNotSupported, "unit %q not supported for type %s", word, k)
	}
	return sql.Errorf(sql.InvalidParameterValue, "unit %q not recognized for type %s", word, k)
}

func isUnit(name string) bool {
	return unitMicros[name] != 0 || unitMonths[name] != 0 || name == "week" || zoneFields[name] != nil
}

// byUnit makes a kernel whose first argument names a unit, for which find returns a function or nil.
func byUnit[A, R element](k types.Kind, known func(string) bool, find func(unit string) func(A) (R, error)) kernel {
	lookUp := remember(func(word string) (func(A) (R, error), error) {
		unit := types.UnitName(word)
		if f := find(unit); f != nil {
			return f, nil
		}
		return nil, unitError(word, k, known(unit))
	})
	return func(c *call) {
		words, values, out := operands[string, A, R](c)
		var word string
		var f func(A) (R, error)
		for row := range out {
			if !c.wants(row) {
				continue
			}
			var err error
			if f == nil || words[row] != word {
				word = words[row]
				f, err = lookUp(word)
			}
			if err == nil {
				out[row], err = f(values[row])
			}
			if err != nil {
				c.fail(row, err)
			}
		}
	}
}

func extract[R element](k types.Kind, zone types.Zone, convert func(fieldValue) R) kernel {
	switch k {
	case types.Interval:
		return extractBy(k, spanField, convert)
	case types.Date:
		return extractBy(k, dateField, convert)
	case types.Time:
		return extractBy(k, timeField, convert)
	case types.Timestamptz:
		return extractBy(k, func(unit string) func(int64) fieldValue { return instantField(zone, unit) }, convert)
	default:
		return extractBy(k, timestampField, convert)
	}
}

func extractFromMidnight() kernel {
	return extractBy(types.Timestamp, func(unit string) func(int64) fieldValue {
		if read := timestampField(unit); read != nil {
			return func(days int64) fieldValue { return read(days * types.MicrosPerDay) }
		}
		return nil
	}, fieldValue.float)
}

func extractBy[A, R element](k types.Kind, find func(string) func(A) fieldValue, convert func(fieldValue) R) kernel {
	known := func(unit string) bool { return isUnit(unit) || dateFields[unit] != nil || unit == "julian" }
	return byUnit(k, known, func(unit string) func(A) (R, error) {
		if read := find(unit); read != nil {
			return func(value A) (R, error) { return convert(read(value)), nil }
		}
		return nil
	})
}

func dateField(unit string) func(days int64) fieldValue {
	if read := dateFields[unit]; read != nil {
		return func(days int64) fieldValue { return fieldValue{whole: read(days)} }
	}
	if unit == "epoch" {
		return func(days int64) fieldValue { return fieldValue{whole: days * secondsPerDay} }
	}
	return nil
}

func timeField(unit string) func(micros int64) fieldValue {
	if unit == "epoch" {
		return timestampField(unit)
	}
	return clockFields[unit]
}

func timestampField(unit string) func(micros int64) fieldValue {
	switch readDate, readClock := dateFields[unit], clockFields[unit]; {
	case readDate != nil:
		return func(micros int64) fieldValue {
			days, _ := types.SplitTimestamp(micros)
			return fieldValue{whole: readDate(days)}
		}
	case readClock != nil:
		return func(micros int64) fieldValue { return readClock(timeOfDay(micros)) }
	case unit == "epoch":
		return func(micros int64) fieldValue { return fieldValue{part: micros, scale: 6} }
	default:
		return nil
	}
}

func spanField(unit string) func(types.Span) fieldValue {
	switch readClock, months := clockFields[unit], unitMonths[unit]; {
	case readClock != nil:
		return func(s types.Span) fieldValue { return readClock(s.Micros) }
	case unit == "day":
		return func(s types.Span) fieldValue { return fieldValue{whole: int64(s.Days)} }
	case unit == "month":
		return func(s types.Span) fieldValue { return fieldValue{whole: int64(s.Months % 12)} }
	case unit == "quarter":
		return func(s types.Span) fieldValue { return fieldValue{whole: int64(s.Months%12/3 + 1)} }
	case months != 0:
		return func(s types.Span) fieldValue { return fieldValue{whole: int64(s.Months) / months} }
	case unit == "epoch":
		return spanSeconds
	default:
		return nil
	}
}

// spanSeconds counts a year as 365¼ days and any other month as 30.
func spanSeconds(s types.Span) fieldValue {
	days := int64(s.Days) + 30*int64(s.Months%12)
	return fieldValue{int64(s.Months/12)*(365.25*secondsPerDay) + days*secondsPerDay, s.Micros, 6}
}

func dateTrunc(e scalar.Expr) kernel {
	switch k, zone := e.Type.Kind, zoneOf(e); {
	case len(e.Args) == 3:
		load := remember(types.LoadZone)
		return truncateInZone(func(c *call, row int) (types.Zone, error) { return load(c.args[2].texts[row]) })
	case e.Zone != "":
		return truncateInZone(func(*call, int) (types.Zone, error) { return zone, nil })
	case k == types.Interval:
		return byUnit(k, isUnit, truncateSpan)
	default:
		return byUnit(k, isUnit, truncateTimestamp)
	}
}

func truncateTimestamp(unit string) func(int64) (int64, error) {
	if step := unitMicros[unit]; step != 0 {
		return func(micros int64) (int64, error) { return floorTo(micros, step), nil }
	}
	step, first := unitMonths[unit], int64(0)
	if step == 0 && unit != "week" {
		return nil
	}
	if unit == "century" || unit == "millennium" {
		first = 12 // These start with year 1, where decades start with year 0.
	}
	return func(micros int64) (int64, error) {
		days, _ := types.SplitTimestamp(micros)
		if step == 0 {
			return monday(days) * types.MicrosPerDay, nil
		}
		year, month, _ := types.CivilDate(days)
		months := floorTo(year*12+month-1-first, step) + first
		return checkTimestamp(types.DateOf(months/12, months%12+1, 1) * types.MicrosPerDay)
	}
}

func truncateSpan(unit string) func(types.Span) (types.Span, error) {
	micros, months := unitMicros[unit], int32(unitMonths[unit])
	if micros == 0 && months == 0 {
		return nil
	}
	return func(s types.Span) (types.Span, error) {
		switch {
		case months != 0:
			s = types.Span{Months: s.Months - s.Months%months}
		case unit == "day":
			s.Micros = 0
		default:
			s.Micros -= s.Micros % micros
		}
		return s, nil
	}
}
