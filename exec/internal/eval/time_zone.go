package eval

import (
	"fmt"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// zoneOf returns the zone of an expression that compile has checked.
func zoneOf(e scalar.Expr) types.Zone {
	zone, _ := e.TimeZone()
	return zone
}

// castInZone converts between a timestamptz and what the zone's clocks and calendars show.
func castInZone(e scalar.Expr, arg node) node {
	from, zone := e.Args[0].Type, zoneOf(e)
	plainCast := func(from, to types.Type, arg node) node {
		return cast(scalar.Expr{Op: e.Op, Type: to, Args: []scalar.Expr{scalar.Null(from)}}, arg)
	}
	local := types.Of(types.Timestamp)
	if from.Kind == types.Timestamptz {
		return plainCast(local, e.Type, strict(unary(func(at int64) (int64, error) { return checkTimestamp(zone.ToLocal(at)) }), arg))
	}
	return strict(unary(func(at int64) (int64, error) { return types.FitTimestamp(e.Type, zone.ToUTC(at)) }), plainCast(from, local, arg))
}

// instantField is timestampField for a timestamptz.
func instantField(zone types.Zone, unit string) func(utc int64) fieldValue {
	if readOffset := zoneFields[unit]; readOffset != nil {
		return func(utc int64) fieldValue {
			return fieldValue{whole: readOffset((zone.ToLocal(utc) - utc) / types.MicrosPerSecond)}
		}
	}
	read := timestampField(unit)
	if read == nil || unit == "epoch" || zone == (types.Zone{}) {
		return read
	}
	return func(utc int64) fieldValue { return read(zone.ToLocal(utc)) }
}

// zoneFields read an offset in seconds.
var zoneFields = map[string]func(east int64) int64{
	"timezone":        func(east int64) int64 { return east },
	"timezone_hour":   func(east int64) int64 { return east / 3600 },
	"timezone_minute": func(east int64) int64 { return east / 60 % 60 },
}

// truncateInZone cuts local time. Below a day the offset stays, so an hour that clocks repeat is two hours.
func truncateInZone(zoneAt func(c *call, row int) (types.Zone, error)) kernel {
	lookUp := remember(func(word string) (string, error) { return types.UnitName(word), nil })
	truncation := remember(func(unit string) (func(int64) (int64, error), error) { return truncateTimestamp(unit), nil })
	return each(func(c *call, row int) (int64, error) {
		zone, err := zoneAt(c, row)
		if err != nil {
			return 0, err
		}
		unit, _ := lookUp(c.args[0].texts[row])
		truncate, _ := truncation(unit)
		if truncate == nil {
			return 0, unitError(c.args[0].texts[row], types.Timestamptz, isUnit(unit))
		}
		at := c.args[1].ints[row]
		local := zone.ToLocal(at)
		start, err := truncate(local)
		switch {
		case err != nil:
			return 0, err
		case unitMicros[unit] != 0 && unit != "day":
			return checkTimestamp(at - (local - start))
		default:
			return checkTimestamp(zone.ToUTC(start))
		}
	})
}

// offsetWords are the keywords of to_char that print a zone's offset, which they are given in minutes.
var offsetWords = map[string]func(sign byte, minutes int64) string{
	"TZH": func(sign byte, minutes int64) string { return fmt.Sprintf("%c%02d", sign, minutes/60) },
	"TZM": func(_ byte, minutes int64) string { return fmt.Sprintf("%02d", minutes%60) },
	"OF": func(sign byte, minutes int64) string {
		if minutes%60 == 0 {
			return fmt.Sprintf("%c%02d", sign, minutes/60)
		}
		return fmt.Sprintf("%c%02d:%02d", sign, minutes/60, minutes%60)
	},
}

func offsetWord(keyword string, east int64) string {
	if east < 0 {
		return offsetWords[keyword]('-', -east/types.MicrosPerMinute)
	}
	return offsetWords[keyword]('+', east/types.MicrosPerMinute)
}
