package eval

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

const blanks = " \t\n\r\v\f"

// A timePart is one of the things that to_timestamp reads.
type timePart uint8

const (
	partYear timePart = iota + 1
	partMonth
	partDay
	partWeekday
	partHour
	partAfternoon
	partMinute
	partSecond
	partMilli
	partMicro
	partZoneHour
	partZoneMinute
	timeParts
)

// A readable is a keyword that to_timestamp knows: a number of some width, or one of some names.
type readable struct {
	part  timePart
	width int
	names []string
}

func namesOf(count, letters int, name func(i int) string) (names []string) {
	for i := range count {
		names = append(names, left(name(i), int64(letters)))
	}
	return names
}

var readables = func() map[string]readable {
	month, day := func(i int) string { return time.Month(i + 1).String() }, func(i int) string { return time.Weekday(i).String() }
	plain, dotted := readable{partAfternoon, 0, []string{"AM", "PM"}}, readable{partAfternoon, 0, []string{"A.M.", "P.M."}}
	return map[string]readable{
		"YYYY": {partYear, 4, nil}, "YY": {partYear, 2, nil}, "MM": {partMonth, 2, nil}, "DD": {partDay, 2, nil},
		"MONTH": {partMonth, 0, namesOf(12, 9, month)}, "MON": {partMonth, 0, namesOf(12, 3, month)},
		"DAY": {partWeekday, 0, namesOf(7, 9, day)}, "DY": {partWeekday, 0, namesOf(7, 3, day)},
		"HH24": {partHour, 2, nil}, "HH12": {partHour, 2, nil}, "HH": {partHour, 2, nil},
		"AM": plain, "PM": plain, "A.M.": dotted, "P.M.": dotted,
		"MI": {partMinute, 2, nil}, "SS": {partSecond, 2, nil}, "MS": {partMilli, 3, nil}, "US": {partMicro, 6, nil},
		"TZH": {partZoneHour, 2, nil}, "TZM": {partZoneMinute, 2, nil},
	}
}()

// A timeReader reads text by a pattern, as loosely as PostgreSQL does.
type timeReader struct {
	text, rest string
	// spare is how many more spaces and separators the text has had than the pattern, since the last field.
	spare int
	// parts are zero until they are read. A name counts from 1.
	parts             [timeParts]int64
	twelveHours, west bool
	// zone is that of the time, until the text gives an offset.
	zone types.Zone
}

// readTime is to_date and to_timestamp.
func readTime(function string, result types.Kind, zone types.Zone) kernel {
	split := remember(func(pattern string) ([]token, error) {
		return timeTokens(pattern, function, func(t token) bool { return readables[t.keyword].part != 0 })
	})
	return binary(func(text, pattern string) (int64, error) {
		tokens, err := split(pattern)
		r := timeReader{text: text, rest: text, zone: zone}
		if len(tokens) > 0 {
			r.skipBlanks()
		}
		for ; err == nil && len(tokens) > 0 && r.rest != ""; tokens = tokens[1:] {
			err = r.read(tokens[0], tokens[1:])
		}
		if err != nil {
			return 0, err
		}
		return r.result(result)
	})
}

func (r *timeReader) skipBlanks() {
	trimmed := strings.TrimLeft(r.rest, blanks)
	r.spare, r.rest = r.spare+len(r.rest)-len(trimmed), trimmed
}

func isSeparator(b byte) bool {
	return b > ' ' && b < 0x7F && !isDigit(b) && b|0x20-'a' >= 26 || strings.IndexByte(blanks, b) >= 0
}

func (r *timeReader) read(t token, following []token) error {
	switch isGap := !t.quoted && isSeparator(t.text[0]); {
	case t.keyword != "":
		r.skipBlanks()
		err := r.field(t, following)
		r.spare = 0
		r.skipBlanks()
		return err
	case isGap && isSeparator(r.rest[0]), !isGap && r.spare <= 0:
		r.rest = r.rest[len(left(r.rest, 1)):]
	default:
		r.spare--
	}
	return nil
}

func (r *timeReader) invalid(t token) error {
	return sql.Errorf(sql.InvalidDatetimeFormat, "invalid value %q for %q", left(r.rest, 20), t.text)
}

func (r *timeReader) field(t token, following []token) (err error) {
	field := readables[t.keyword]
	if field.part == partZoneHour {
		r.zoneSign()
	}
	if field.part == partZoneHour || field.part == partZoneMinute {
		r.zone = types.Zone{}
	}
	var value int64
	if field.names != nil {
		value, err = r.name(t, field.names)
	} else {
		value, err = r.number(t, field, t.compact || t.ordinal != "" || len(following) == 0 || !following[0].startsWithDigit())
	}
	if old := r.parts[field.part]; err == nil && old != 0 && old != value {
		return sql.Errorf(sql.InvalidDatetimeFormat, "conflicting values for %q field in formatting string", t.text)
	}
	r.parts[field.part] = value
	r.twelveHours = r.twelveHours || field.part == partAfternoon || t.keyword == "HH" || t.keyword == "HH12"
	return err
}

func (t token) startsWithDigit() bool {
	return isDigit(t.text[0]) || readables[t.keyword].width > 0 && t.keyword != "TZH"
}

// zoneSign also looks back, as a minus may have been taken for a separator.
func (r *timeReader) zoneSign() {
	if strings.IndexAny(r.rest, "+-") == 0 {
		r.west, r.rest = r.rest[0] == '-', r.rest[1:]
	} else {
		r.west = r.spare > 0 && strings.HasSuffix(r.text[:len(r.text)-len(r.rest)], "-")
	}
}

func (r *timeReader) name(t token, names []string) (int64, error) {
	for i, name := range names {
		if len(r.rest) >= len(name) && strings.EqualFold(r.rest[:len(name)], name) {
			r.rest = r.rest[len(name):]
			return int64(i + 1), nil
		}
	}
	return 0, r.invalid(t)
}

// number takes all the digits there are if the field is open, and otherwise exactly its width.
func (r *timeReader) number(t token, field readable, open bool) (int64, error) {
	size := int(boolToInt(strings.IndexAny(r.rest, "+-") == 0))
	for size < len(r.rest) && isDigit(r.rest[size]) && (open || size < field.width) {
		size++
	}
	n, err := strconv.ParseInt(r.rest[:size], 10, 32)
	switch {
	case err != nil && n != 0:
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, "value for %q in source string is out of range", t.text)
	case err != nil || !open && size < field.width:
		return 0, r.invalid(t)
	case field.part == partMilli || field.part == partMicro:
		n *= int64(math.Pow10(max(field.width-size, 0)))
	case t.keyword == "YY" && size < 4:
		n = yearNear2020(n)
	}
	r.rest = r.rest[size:]
	r.rest = r.rest[len(left(r.rest, int64(len(t.ordinal)))):]
	return n, nil
}

func yearNear2020(digits int64) int64 {
	switch {
	case digits >= 520:
		return digits + 1000
	case digits >= 70 && digits < 100:
		return digits + 1900
	default:
		return digits + 2000
	}
}

func (r *timeReader) result(k types.Kind) (int64, error) {
	p := &r.parts
	hour, micros := p[partHour], 1000*p[partMilli]+p[partMicro]
	if r.twelveHours {
		if hour < 1 || hour > 12 {
			return 0, sql.Errorf(sql.InvalidDatetimeFormat, `hour "%d" is invalid for the 12-hour clock`, hour)
		}
		hour = hour%12 + 12*boolToInt(p[partAfternoon] == 2)
	}
	days, err := checkedDate(p[partYear], cmp.Or(p[partMonth], 1), cmp.Or(p[partDay], 1))
	switch {
	case err != nil || uint64(hour) > 23 || uint64(p[partMinute]) > 59 || uint64(p[partSecond]) > 59 || uint64(micros) >= types.MicrosPerSecond:
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, "date/time field value out of range: %q", left(r.text, 200))
	case uint64(p[partZoneHour]) > 15 || uint64(p[partZoneMinute]) > 59:
		return 0, sql.Errorf(sql.InvalidTimeZoneDisplacement, "time zone displacement out of range: %q", left(r.text, 200))
	case k == types.Date:
		return days, nil
	}
	east := (60*p[partZoneHour] + p[partZoneMinute]) * (1 - 2*boolToInt(r.west))
	return checkTimestamp(r.zone.ToUTC(((days*24+hour)*60+p[partMinute]-east)*types.MicrosPerMinute + p[partSecond]*types.MicrosPerSecond + micros))
}
