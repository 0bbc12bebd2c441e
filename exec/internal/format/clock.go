package format

import (
	"encoding/binary"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/types"
)

const (
	dateBytes    = len("2006-01-02")
	minuteBytes  = len("2006-01-02 15:04")
	secondBytes  = len("2006-01-02 15:04:05")
	microsDigits = 6
)

// A clock reads ISO timestamps. Neighbours mostly share their minute, so it remembers the last one.
type clock struct {
	typ types.Type
	// exactDigits is how many digits of a fraction need no rounding.
	exactDigits int
	minuteText  [2]uint64
	minute      int64
}

func newClock(t types.Type) clock {
	c := clock{typ: t, exactDigits: microsDigits}
	if t.Limited {
		c.exactDigits = t.Precision
	}
	c.setMinute([]byte("1970-01-01 00:00"))
	return c
}

// sameMinute converts times in UTC that lie in the remembered minute and need no rounding,
// and returns how many came first.
func (c *clock) sameMinute(values []int64, base unsafe.Pointer, cells []Cell) int {
	values = values[:len(cells)]
	for i := range cells {
		from, size := int(cells[i].From), int(cells[i].To-cells[i].From)
		if size < secondBytes || Word(base, from) != c.minuteText[0] || Word(base, from+8) != c.minuteText[1] {
			return i
		}
		if byte(Word(base, from+size-1)) == 'Z' {
			size--
		}
		// With its separators gone and zeros after it, ":05.999" is a number of microseconds.
		seconds, digits := Word(base, from+minuteBytes), size-secondBytes-1
		if byte(seconds) != ':' || digits != -1 && (uint(digits-1) >= uint(c.exactDigits) || byte(seconds>>24) != '.') {
			return i
		}
		kept := uint64(1)<<(8*uint(max(digits, 0))&63) - 1
		fraction := Word(base, from+secondBytes+1)&kept | '0'*EachByte&^kept
		micros, ok := leadingDigits(seconds>>8&0xFFFF|fraction<<16, 8)
		if !ok || micros >= types.MicrosPerMinute {
			return i
		}
		values[i] = c.minute + micros
	}
	return len(cells)
}

// read converts 2006-01-02T15:04:05.999999+07:00, with or without its fraction and zone, to UTC.
func (c *clock) read(field []byte) (int64, bool) {
	if len(field) < secondBytes {
		return 0, false
	}
	sameMinute := binary.LittleEndian.Uint64(field) == c.minuteText[0] && binary.LittleEndian.Uint64(field[8:]) == c.minuteText[1]
	second := twoDigits(field[minuteBytes+1], field[minuteBytes+2])
	if !sameMinute && !c.setMinute(field) || field[minuteBytes] != ':' || second > 59 {
		return 0, false
	}
	micros, rest, digits := c.minute+second*types.MicrosPerSecond, field[secondBytes:], 0
	if len(rest) > 1 && rest[0] == '.' {
		fraction := int64(0)
		for rest = rest[1:]; digits < len(rest) && rest[digits]-'0' <= 9; digits++ {
			fraction = fraction*10 + int64(rest[digits]-'0')
		}
		if digits == 0 || digits > microsDigits {
			return 0, false
		}
		micros, rest = micros+fraction*powersOfTen[microsDigits-digits], rest[digits:]
	}
	if digits <= c.exactDigits && (len(rest) == 0 || len(rest) == 1 && rest[0] == 'Z') {
		return micros, true
	}
	east, ok := zoneOffset(rest)
	micros, err := types.FitTimestamp(c.typ, micros-east)
	return micros, ok && err == nil
}

func (c *clock) setMinute(field []byte) bool {
	days, ok := commonDate(field[:dateBytes], Plain)
	hour, minute := twoDigits(field[11], field[12]), twoDigits(field[14], field[15])
	if !ok || field[dateBytes] != ' ' && field[dateBytes] != 'T' || field[13] != ':' || hour > 23 || minute > 59 {
		return false
	}
	c.minuteText = [2]uint64{binary.LittleEndian.Uint64(field), binary.LittleEndian.Uint64(field[8:])}
	c.minute = days*types.MicrosPerDay + hour*types.MicrosPerHour + minute*types.MicrosPerMinute
	return true
}

// zoneOffset reads nothing, Z or +07:00 as microseconds east.
func zoneOffset(zone []byte) (int64, bool) {
	if len(zone) != len("+07:00") {
		return 0, len(zone) == 0 || string(zone) == "Z"
	}
	hours, minutes := twoDigits(zone[1], zone[2]), twoDigits(zone[4], zone[5])
	east, ok := hours*types.MicrosPerHour+minutes*types.MicrosPerMinute, hours <= 15 && zone[3] == ':' && minutes <= 59
	if zone[0] == '-' {
		return -east, ok
	}
	return east, ok && zone[0] == '+'
}

// commonDate reads 2006-01-02.
func commonDate(field []byte, _ Form) (int64, bool) {
	if len(field) != dateBytes || field[4] != '-' || field[7] != '-' {
		return 0, false
	}
	century, year := twoDigits(field[0], field[1]), twoDigits(field[2], field[3])
	month, day := twoDigits(field[5], field[6]), twoDigits(field[8], field[9])
	if century < 1 || century > 99 || year > 99 || month < 1 || month > 12 || day < 1 || day > 31 {
		return 0, false
	}
	days := types.DateOf(century*100+year, month, day)
	// Every month has 28 days, and December has them all.
	return days, day <= 28 || month == 12 || days < types.DateOf(century*100+year, month+1, 1)
}

// twoDigits returns 100 unless both are digits.
func twoDigits(tens, ones byte) int64 {
	if tens-'0' > 9 || ones-'0' > 9 {
		return 100
	}
	return int64(tens-'0')*10 + int64(ones-'0')
}
