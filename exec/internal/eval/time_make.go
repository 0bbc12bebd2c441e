package eval

import (
	"math"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

const daysPerMonth = 30

var errSpanOutOfRange = sql.Errorf(sql.DatetimeFieldOverflow, "interval out of range")

// calendarKernel finds the functions that make dates, times and intervals of their fields.
func calendarKernel(e scalar.Expr) kernel {
	switch e.Op {
	case "make_date":
		return each(makeDate)
	case "make_time":
		return each(func(c *call, row int) (int64, error) { return makeTime(c.args, row) })
	case "make_timestamp", "make_timestamptz":
		return makeTimestamp(zoneOf(e))
	case "make_interval":
		return each(makeInterval)
	case "age":
		zone := zoneOf(e)
		return total2(func(a, b int64) types.Span { return age(zone.ToLocal(a), zone.ToLocal(b)) })
	case "justify_hours", "justify_days", "justify_interval":
		hours, days := e.Op != "justify_days", e.Op != "justify_hours"
		return unary(func(s types.Span) (types.Span, error) { return justify(s, hours, days) })
	case "isfinite":
		return each(func(*call, int) (bool, error) { return true, nil })
	default:
		return nil
	}
}

func checkedDate(year, month, day int64) (int64, error) {
	days := types.DateOf(year, month, day)
	if y, m, d := types.CivilDate(days); y != year || m != month || d != day {
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
	}
	return types.CheckDate(days)
}

func makeDate(c *call, row int) (int64, error) {
	return checkedDate(c.args[0].ints[row], c.args[1].ints[row], c.args[2].ints[row])
}

func makeTime(args []*column, row int) (int64, error) {
	hour, minute, second := args[0].ints[row], args[1].ints[row], args[2].floats[row]
	micros := math.RoundToEven(second * types.MicrosPerSecond)
	if hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && micros >= 0 && micros <= types.MicrosPerMinute {
		if at := hour*types.MicrosPerHour + minute*types.MicrosPerMinute + int64(micros); at <= types.MicrosPerDay {
			return at, nil
		}
	}
	return 0, sql.Errorf(sql.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02g", hour, minute, second)
}

func makeTimestamp(zone types.Zone) kernel {
	load := remember(zoneOrOffset)
	return each(func(c *call, row int) (int64, error) {
		days, err := makeDate(c, row)
		if err != nil {
			return 0, err
		}
		clock, err := makeTime(c.args[3:], row)
		if err != nil {
			return 0, err
		}
		if len(c.args) == 6 {
			return checkTimestamp(zone.ToUTC(days*types.MicrosPerDay + clock))
		}
		toUTC, err := load(c.args[6].texts[row])
		if err != nil {
			return 0, err
		}
		return checkTimestamp(toUTC(days*types.MicrosPerDay + clock))
	})
}

// zoneOrOffset reads +03 as east of Greenwich, as a timestamp's text does and AT TIME ZONE does not.
func zoneOrOffset(name string) (toUTC func(int64) int64, _ error) {
	if strings.IndexAny(name, "+-0123456789") != 0 {
		zone, err := types.LoadZone(name)
		return zone.ToUTC, err
	}
	epoch, err := types.Parse(types.Of(types.Timestamptz), "1970-01-01 00:00:00 "+name)
	if err != nil {
		return nil, sql.Errorf(sql.InvalidParameterValue, "invalid numeric time zone: %q", name)
	}
	return func(local int64) int64 { return local + epoch.Int }, nil
}

func checkedSpan(months, days, micros int64) (types.Span, error) {
	if months != int64(int32(months)) || days != int64(int32(days)) {
		return types.Span{}, errSpanOutOfRange
	}
	return types.Span{Months: int32(months), Days: int32(days), Micros: micros}, nil
}

func makeInterval(c *call, row int) (types.Span, error) {
	field := func(arg int) int64 { return c.intOr(arg, row, 0) }
	var micros float64
	if len(c.args) == 7 {
		micros = math.RoundToEven(c.args[6].floats[row] * types.MicrosPerSecond)
	}
	hi, clock := wideProduct(60*field(4)+field(5), types.MicrosPerMinute)
	span, err := checkedSpan(12*field(0)+field(1), 7*field(2)+field(3), clock)
	if err != nil || hi != clock>>63 || math.IsNaN(micros) || math.Abs(micros) >= 1<<63 {
		return types.Span{}, errSpanOutOfRange
	}
	return span.Add(types.Span{Micros: int64(micros)})
}

// age subtracts field by field. A month that it borrows is as long as the earlier timestamp's.
func age(later, earlier int64) types.Span {
	if later < earlier {
		s := age(earlier, later)
		return types.Span{Months: -s.Months, Days: -s.Days, Micros: -s.Micros}
	}
	toDate, toClock := types.SplitTimestamp(later)
	fromDate, fromClock := types.SplitTimestamp(earlier)
	toYear, toMonth, toDay := types.CivilDate(toDate)
	year, month, day := types.CivilDate(fromDate)
	months, days, micros := 12*(toYear-year)+toMonth-month, toDay-day, toClock-fromClock
	if micros < 0 {
		days, micros = days-1, micros+types.MicrosPerDay
	}
	if days < 0 {
		months, days = months-1, days+types.DateOf(year+month/12, month%12+1, 1)-types.DateOf(year, month, 1)
	}
	return types.Span{Months: int32(months), Days: int32(days), Micros: micros}
}

// carry moves whole units from small into large, and leaves the two with one sign.
func carry(large, small, unit int64) (int64, int64) {
	switch large, small = large+small/unit, small%unit; {
	case large > 0 && small < 0:
		return large - 1, small + unit
	case large < 0 && small > 0:
		return large + 1, small - unit
	default:
		return large, small
	}
}

func justify(s types.Span, hours, monthsToo bool) (types.Span, error) {
	months, days, micros := int64(s.Months), int64(s.Days), s.Micros
	if hours && monthsToo {
		months, days = 0, days+months*daysPerMonth
	}
	if hours {
		days, micros = carry(days, micros, types.MicrosPerDay)
	}
	if monthsToo {
		months, days = carry(months, days, daysPerMonth)
	}
	return checkedSpan(months, days, micros)
}
