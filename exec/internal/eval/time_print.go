package eval

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A timeNumber is a keyword that prints as digits. It reads a date, or else the time since midnight.
type timeNumber struct {
	width     int
	ofDate    func(days int64) int64
	ofClock   func(micros int64) int64
	keepZeros bool
}

func dateNumber(width int, field string) timeNumber {
	return timeNumber{width: width, ofDate: dateFields[field]}
}

func lastDigits(width int, field string) timeNumber {
	return timeNumber{width: width, ofDate: func(days int64) int64 { return dateFields[field](days) % int64(math.Pow10(width)) }}
}

func clockNumber(width int, unit, period int64) timeNumber {
	return timeNumber{width: width, ofClock: func(micros int64) int64 { return micros / unit % period }, keepZeros: unit < types.MicrosPerSecond}
}

func fractionNumber(digits int) timeNumber {
	return clockNumber(digits, int64(math.Pow10(6-digits)), int64(math.Pow10(digits)))
}

var (
	twelveHours   = timeNumber{width: 2, ofClock: func(micros int64) int64 { return (micros/types.MicrosPerHour+11)%12 + 1 }}
	secondsOfDate = clockNumber(0, types.MicrosPerSecond, math.MaxInt64)
)

var timeNumbers = map[string]timeNumber{
	"YYYY": dateNumber(4, "year"), "YYY": lastDigits(3, "year"), "YY": lastDigits(2, "year"), "Y": lastDigits(1, "year"),
	"IYYY": dateNumber(4, "isoyear"), "IYY": lastDigits(3, "isoyear"), "IY": lastDigits(2, "isoyear"), "I": lastDigits(1, "isoyear"),
	"CC": dateNumber(2, "century"), "Q": dateNumber(1, "quarter"), "MM": dateNumber(2, "month"), "IW": dateNumber(2, "week"),
	"DDD": dateNumber(3, "doy"), "DD": dateNumber(2, "day"), "ID": dateNumber(1, "isodow"),
	"D":    {ofDate: func(days int64) int64 { return dateFields["dow"](days) + 1 }},
	"W":    {ofDate: func(days int64) int64 { return (dateFields["day"](days) + 6) / 7 }},
	"WW":   {width: 2, ofDate: func(days int64) int64 { return (dayOfYear(days) + 6) / 7 }},
	"IDDD": {width: 3, ofDate: func(days int64) int64 { return 7*(dateFields["week"](days)-1) + dateFields["isodow"](days) }},
	"J":    {ofDate: func(days int64) int64 { return days + 2_440_588 }},
	"HH":   twelveHours, "HH12": twelveHours, "HH24": clockNumber(2, types.MicrosPerHour, math.MaxInt64),
	"MI": clockNumber(2, types.MicrosPerMinute, 60), "SS": clockNumber(2, types.MicrosPerSecond, 60),
	"SSSS": secondsOfDate, "SSSSS": secondsOfDate, "MS": fractionNumber(3), "US": fractionNumber(6),
	"FF1": fractionNumber(1), "FF2": fractionNumber(2), "FF3": fractionNumber(3),
	"FF4": fractionNumber(4), "FF5": fractionNumber(5), "FF6": fractionNumber(6),
}

// A timeWord is a keyword that prints as a word, in the case in which the keyword is written.
type timeWord func(days, micros int64) string

func fixedWord(word string) timeWord { return func(_, _ int64) string { return word } }

func meridiem(morning, afternoon string) timeWord {
	return func(_, micros int64) string {
		return [...]string{morning, afternoon}[micros/(12*types.MicrosPerHour)%2]
	}
}

func monthName(days, _ int64) string { return time.Month(monthOf(days)).String() }
func dayName(days, _ int64) string   { return time.Weekday(dateFields["dow"](days)).String() }

var timeWords = map[string]timeWord{
	"MONTH": monthName, "MON": func(days, _ int64) string { return monthName(days, 0)[:3] },
	"DAY": dayName, "DY": func(days, _ int64) string { return dayName(days, 0)[:3] },
	"AM": meridiem("AM", "PM"), "PM": meridiem("AM", "PM"), "A.M.": meridiem("A.M.", "P.M."), "P.M.": meridiem("A.M.", "P.M."),
	"AD": fixedWord("AD"), "BC": fixedWord("AD"), "A.D.": fixedWord("A.D."), "B.C.": fixedWord("A.D."),
}

var errNegativeSpanPattern = sql.Unsupported("to_char of a negative interval")

// printTime is to_char. Of an interval, which is also how it gets a time, it prints only the hours and below.
func printTime(k types.Kind, zone types.Zone) kernel {
	split := remember(func(pattern string) ([]token, error) {
		return timeTokens(pattern, "to_char", func(t token) bool {
			number, isNumber := timeNumbers[t.keyword]
			if k == types.Interval {
				return number.ofClock != nil || slices.Contains([]string{"AM", "PM", "A.M.", "P.M."}, t.keyword)
			}
			return isNumber || timeWords[t.keyword] != nil || offsetWords[t.keyword] != nil || t.keyword == "TZ"
		})
	})
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		var at, local, days, micros int64
		if k == types.Interval {
			micros = c.args[0].spans[row].Micros
		} else {
			at = c.args[0].ints[row]
			local = zone.ToLocal(at)
			days, micros = types.SplitTimestamp(local)
		}
		tokens, err := split(c.args[1].texts[row])
		switch {
		case c.args[1].texts[row] == "":
			return nil, errNull
		case micros < 0:
			return nil, errNegativeSpanPattern
		}
		for _, t := range tokens {
			switch {
			case offsetWords[t.keyword] != nil:
				dst = append(dst, offsetWord(t.keyword, local-at)...)
			case t.keyword != "TZ":
				dst = t.appendTime(dst, days, micros)
			case k == types.Timestamptz:
				dst = t.appendWord(dst, zone.Abbreviation(at))
			}
		}
		return dst, err
	})
}

func (t token) appendTime(dst []byte, days, micros int64) []byte {
	if t.keyword == "" {
		return append(dst, t.text...)
	}
	switch number := timeNumbers[t.keyword]; {
	case number.ofDate != nil:
		return t.appendNumber(dst, number, number.ofDate(days))
	case number.ofClock != nil:
		return t.appendNumber(dst, number, number.ofClock(micros))
	default:
		return t.appendWord(dst, timeWords[t.keyword](days, micros))
	}
}

func (t token) appendNumber(dst []byte, number timeNumber, n int64) []byte {
	for width := number.width - 1; (!t.compact || number.keepZeros) && width > 0 && n < int64(math.Pow10(width)); width-- {
		dst = append(dst, '0')
	}
	dst = strconv.AppendInt(dst, n, 10)
	suffix := "th"
	if last := n % 10; last >= 1 && last <= 3 && n%100/10 != 1 {
		suffix = [...]string{"st", "nd", "rd"}[last-1]
	}
	switch t.ordinal {
	case "TH":
		return appendMapped(dst, suffix, unicode.ToUpper)
	case "th":
		return append(dst, suffix...)
	default:
		return dst
	}
}

func (t token) appendWord(dst []byte, word string) []byte {
	const longestName = "Wednesday"
	switch {
	case t.text == t.keyword:
		dst = appendMapped(dst, word, unicode.ToUpper)
	case t.text[0] != t.keyword[0]:
		dst = appendMapped(dst, word, unicode.ToLower)
	default:
		dst = append(dst, word...)
	}
	if !t.compact && (t.keyword == "MONTH" || t.keyword == "DAY") {
		dst = append(dst, strings.Repeat(" ", len(longestName)-len(word))...)
	}
	return dst
}
