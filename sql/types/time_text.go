package types

import (
	"strconv"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/sql"
)

// A moment holds the fields of a date or timestamp while they are read.
type moment struct {
	scanner
	year, month, day     int64
	hour, minute, second int64
	micros               int64
	zone                 Zone
}

func parseMoment(t Type, text string, zone Zone) (int64, error) {
	m := moment{scanner: scanner{trimSpace(text)}, zone: zone}
	if !m.scanDate() || !m.scanTime() {
		return parseSpecialMoment(t.Kind, text)
	}
	if err := m.scanZone(t.Kind, text); err != nil {
		return 0, err
	}
	if !m.valid() {
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, "date/time field value out of range: %s", quote(text))
	}
	days, err := CheckDate(DateOf(m.year, m.month, m.day))
	if err != nil || t.Kind == Date {
		return days, err
	}
	micros := days*MicrosPerDay + m.timeOfDay()
	if t.Kind == Timestamptz {
		micros = m.zone.ToUTC(micros)
	}
	return FitTimestamp(t, micros)
}

// parseTime reads a time of day. A date before it and a zone after it are checked and dropped.
func parseTime(t Type, text string) (int64, error) {
	m := moment{scanner: scanner{trimSpace(text)}}
	if m.scanDate() {
		m.take(isSpace)
	} else {
		m = moment{scanner: scanner{trimSpace(text)}, year: 1970, month: 1, day: 1}
		m.accept('T')
	}
	if !m.scanClock() {
		if strings.EqualFold(trimSpace(text), "now") {
			return parseSpecialMoment(Time, text)
		}
		return 0, invalidSyntax(Time, text)
	}
	if err := m.scanZone(Time, text); err != nil {
		return 0, err
	}
	if !m.valid() {
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, "date/time field value out of range: %s", quote(text))
	}
	return FitTime(t, m.timeOfDay())
}

// parseSpecialMoment handles text that is not a plain date, and says why when it cannot.
func parseSpecialMoment(k Kind, text string) (int64, error) {
	switch word := strings.ToLower(trimSpace(text)); word {
	case "epoch":
		return 0, nil
	case "infinity", "+infinity", "-infinity":
		return 0, sql.Unsupported("an infinite date or timestamp")
	case "now", "today", "tomorrow", "yesterday":
		return 0, sql.Unsupported("the date/time literal " + quote(word)).WithHint("Use now() or current_date.")
	}
	err := invalidSyntax(k, text)
	s := scanner{trimSpace(text)}
	if first := s.take(isDigit); first != "" && len(first) < 3 && isDateSeparator(s.peek()) {
		return 0, err.WithHint("The order of day and month is ambiguous. Write the year first, as in 2026-03-04.")
	}
	return 0, err
}

func isDateSeparator(c byte) bool { return c == '-' || c == '/' || c == '.' }

func (m *moment) timeOfDay() int64 {
	return m.hour*MicrosPerHour + m.minute*MicrosPerMinute + m.second*MicrosPerSecond + m.micros
}

// valid allows 24:00:00 and a leap second, which both run over into what follows.
func (m *moment) valid() bool {
	return m.year >= 1 && m.month >= 1 && m.month <= 12 && m.day >= 1 && m.day <= daysInMonth(m.year, m.month) &&
		m.hour <= 24 && m.minute < 60 && m.second <= 60 && m.timeOfDay() <= MicrosPerDay
}

// field takes a number of one or two digits.
func (m *moment) field(into *int64) bool {
	digits := m.take(isDigit)
	*into = smallNumber(digits)
	return len(digits) == 1 || len(digits) == 2
}

// scanDate reads 2026-03-04, 2026/3/4, 20260304 or a date with a month's name.
func (m *moment) scanDate() bool {
	start := m.scanner
	digits := m.take(isDigit)
	m.year = smallNumber(digits)
	separator := m.peek()
	if len(digits) == 8 && !isDateSeparator(separator) {
		m.year, m.month, m.day = m.year/10000, m.year/100%100, m.year%100
		return true
	}
	if len(digits) >= 3 && isDateSeparator(separator) &&
		m.accept(separator) && m.field(&m.month) && m.accept(separator) && m.field(&m.day) {
		return true
	}
	m.scanner = start
	return m.scanNamedDate()
}

// scanNamedDate reads a month's name, a day and a year of at least three digits, in any order.
func (m *moment) scanNamedDate() bool {
	m.year, m.month, m.day = -1, -1, -1
	for range 3 {
		if m.year >= 0 || m.month >= 0 || m.day >= 0 {
			m.take(func(c byte) bool { return c == ' ' || c == ',' || isDateSeparator(c) })
		}
		switch digits := m.take(isDigit); {
		case len(digits) >= 3:
			m.year = smallNumber(digits)
		case digits != "":
			m.day = smallNumber(digits)
		default:
			m.month = monthNamed(m.take(isLetter))
		}
	}
	return m.year >= 0 && m.month >= 0 && m.day >= 0
}

func monthNamed(word string) int64 {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) {
			return int64(month)
		}
	}
	return -1
}

// scanTime reads 04:05, 04:05:06.789, 040506 or 0405, if a time comes next.
func (m *moment) scanTime() bool {
	if !m.accept('T') && !m.accept('t') && (m.take(isSpace) == "" || !isDigit(m.peek())) {
		return true
	}
	return m.scanClock()
}

func (m *moment) scanClock() bool {
	digits := m.take(isDigit)
	number := smallNumber(digits)
	switch len(digits) {
	case 6:
		m.hour, m.minute, m.second, m.micros = number/10000, number/100%100, number%100, m.microseconds()
	case 4:
		m.hour, m.minute = number/100, number%100
	case 1, 2:
		if m.hour = number; !m.accept(':') || !m.field(&m.minute) {
			return false
		}
		if m.accept(':') {
			if !m.field(&m.second) {
				return false
			}
			m.micros = m.microseconds()
		}
	default:
		return false
	}
	m.scanMeridiem()
	return true
}

func (m *moment) scanMeridiem() {
	ahead := m.scanner
	ahead.take(isSpace)
	word := ahead.take(isLetter)
	afternoon := strings.EqualFold(word, "pm")
	if !afternoon && !strings.EqualFold(word, "am") || !ahead.done() && isZoneName(ahead.peek()) {
		return
	}
	m.scanner = ahead
	switch {
	case m.hour > 12:
		m.hour = 25 // Not valid.
	case afternoon:
		m.hour = m.hour%12 + 12
	default:
		m.hour %= 12
	}
}

func isZoneName(c byte) bool { return c == '/' || c == '_' || isLetter(c) }

// scanZone reads all that is left: nothing, an offset or a zone's name.
func (m *moment) scanZone(k Kind, text string) (err error) {
	m.take(isSpace)
	switch next := m.peek(); {
	case m.done():
		return nil
	case next == '+' || next == '-':
		return m.scanOffset(k, text)
	case strings.HasSuffix(m.rest, "BC") || strings.HasSuffix(m.rest, "bc"):
		return timeOutOfRange("date")
	case !isLetter(next):
		return invalidSyntax(k, text)
	}
	if m.zone, err = LoadZone(m.rest); err != nil && !strings.Contains(m.rest, "/") {
		return invalidSyntax(k, text)
	}
	return err
}

// scanOffset reads +05, +0530, +05:30 or +05:30:15.
func (m *moment) scanOffset(k Kind, text string) error {
	negative, digits := m.minus(), m.take(isDigit)
	hours, ok := smallNumber(digits), digits != ""
	var minutes, seconds int64
	if m.accept(':') {
		ok = ok && m.field(&minutes) && (!m.accept(':') || m.field(&seconds))
	} else if len(digits) > 2 {
		hours, minutes = hours/100, hours%100
	}
	if !ok || !m.done() {
		return invalidSyntax(k, text)
	}
	if hours > 15 || minutes > 59 || seconds > 59 {
		return sql.Errorf(sql.InvalidTimeZoneDisplacement, "time zone displacement out of range: %s", quote(text))
	}
	if m.zone = (Zone{east: hours*MicrosPerHour + minutes*MicrosPerMinute + seconds*MicrosPerSecond}); negative {
		m.zone.east = -m.zone.east
	}
	return nil
}

// appendPadded appends n with leading zeros up to width.
func appendPadded(dst []byte, n uint64, width int) []byte {
	for width--; width > 0 && n < powersOfTen[width].lo; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, n, 10)
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := CivilDate(days)
	dst = append(appendPadded(dst, uint64(year), 4), '-')
	dst = append(appendPadded(dst, uint64(month), 2), '-')
	return appendPadded(dst, uint64(day), 2)
}

func appendTimestamp(dst []byte, micros int64) []byte {
	days, timeOfDay := SplitTimestamp(micros)
	return appendClock(append(appendDate(dst, days), ' '), uint64(timeOfDay))
}

// appendClock appends hours, minutes, seconds and any fraction.
func appendClock(dst []byte, micros uint64) []byte {
	dst = append(appendPadded(dst, micros/MicrosPerHour, 2), ':')
	dst = append(appendPadded(dst, micros/MicrosPerMinute%60, 2), ':')
	dst = appendPadded(dst, micros/MicrosPerSecond%60, 2)
	if fraction := micros % MicrosPerSecond; fraction != 0 {
		dst = appendPadded(append(dst, '.'), fraction, 6)
		for dst[len(dst)-1] == '0' {
			dst = dst[:len(dst)-1]
		}
	}
	return dst
}
