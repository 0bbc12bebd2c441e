package types

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

// A spanUnit is a length of time. Exactly one of its fields is set.
type spanUnit struct{ months, days, micros int64 }

var spanUnits = map[string]spanUnit{
	"microsecond": {micros: 1}, "millisecond": {micros: 1000}, "second": {micros: MicrosPerSecond},
	"minute": {micros: MicrosPerMinute}, "hour": {micros: MicrosPerHour}, "day": {days: 1}, "week": {days: 7},
	"month": {months: 1}, "year": {months: 12}, "decade": {months: 120}, "century": {months: 1200},
	"millennium": {months: 12000},
}

var unitSpellings = func() map[string]string {
	spellings := map[string]string{}
	for _, list := range []string{
		"microsecond microseconds us usec usecs usecond useconds", "millisecond milliseconds ms msec msecs msecond mseconds",
		"second seconds s sec secs", "minute minutes m min mins", "hour hours h hr hrs", "day days d", "week weeks w",
		"month months mon mons", "quarter qtr", "year years y yr yrs", "decade decades dec decs",
		"century centuries c cent", "millennium millennia mil mils",
	} {
		words := strings.Fields(list)
		for _, word := range words {
			spellings[word] = words[0]
		}
	}
	return spellings
}()

// UnitName returns the full, singular, lower-case name of a unit of time: "minute" for "MINS".
// Any other word comes back in lower case.
func UnitName(word string) string {
	word = strings.ToLower(word)
	if name, ok := unitSpellings[word]; ok {
		return name
	}
	return word
}

// A spanReader adds up the parts of an interval literal.
type spanReader struct {
	scanner
	months, days, micros int64
	seen                 []string
	overflowed           bool
}

// A quantity is a number of units. Both parts carry the sign.
type quantity struct {
	whole    int64
	fraction float64
}

func parseSpan(text string) (Span, error) {
	r := spanReader{scanner: scanner{trimSpace(text)}}
	read := r.readVerbose
	if r.accept('P') {
		read = r.readISO
	}
	if !read() || len(r.seen) == 0 {
		return Span{}, invalidSyntax(Interval, text)
	}
	if r.overflowed || r.days != int64(int32(r.days)) {
		return Span{}, sql.Errorf(sql.IntervalFieldOverflow, "interval field value out of range: %s", quote(text))
	}
	return makeSpan(r.months, r.days, r.micros)
}

// accumulate adds n * scale to a total, and notes any overflow.
func (r *spanReader) accumulate(total *int64, n, scale int64) {
	product := n * scale
	sum := *total + product
	r.overflowed = r.overflowed || product/scale != n || (sum > *total) != (product > 0)
	*total = sum
}

// claim reports whether none of the units has been given before.
func (r *spanReader) claim(units ...string) bool {
	for _, unit := range units {
		if slices.Contains(r.seen, unit) {
			return false
		}
	}
	r.seen = append(r.seen, units...)
	return true
}

// add adds a quantity of a unit. A fraction of a year becomes whole months; other fractions spill downward.
func (r *spanReader) add(q quantity, name string) bool {
	unit, ok := spanUnits[name]
	switch {
	case !ok:
		return false
	case unit.months > 0:
		r.overflowed = r.overflowed || q.whole != int64(int32(q.whole))
		r.accumulate(&r.months, q.whole, unit.months)
		if unit.months == 1 {
			r.addDays(q.fraction * daysPerMonth)
		} else {
			r.accumulate(&r.months, int64(math.RoundToEven(q.fraction*float64(unit.months))), 1)
		}
	case unit.days > 0:
		r.accumulate(&r.days, q.whole, unit.days)
		r.addDays(q.fraction * float64(unit.days))
	default:
		r.accumulate(&r.micros, q.whole, unit.micros)
		r.addMicros(q.fraction * float64(unit.micros))
	}
	return r.claim(name)
}

func (r *spanReader) addDays(days float64) {
	whole, fraction := math.Modf(days)
	r.accumulate(&r.days, int64(whole), 1)
	r.addMicros(fraction * MicrosPerDay)
}

// addMicros rounds half toward zero.
func (r *spanReader) addMicros(micros float64) {
	whole, fraction := math.Modf(micros)
	r.accumulate(&r.micros, int64(whole+math.RoundToEven(fraction)), 1)
}

// quantity takes a number, and returns it with its sign, which a zero would lose.
func (r *spanReader) quantity() (q quantity, sign int64, ok bool) {
	if sign = 1; r.minus() {
		sign = -1
	}
	r.take(isSpace)
	digits := r.take(isDigit)
	for i := range len(digits) {
		tens := q.whole
		q.whole = sign * int64(digits[i]-'0')
		r.accumulate(&q.whole, tens, 10)
	}
	before := len(r.rest)
	q.fraction = float64(sign) * r.fraction()
	return q, sign, digits != "" || before-len(r.rest) > 1
}

func isSpanSeparator(c byte) bool { return isSpace(c) || c == ',' || c == '@' }

// readVerbose reads "1 year 2 mons -3 days 04:05:06 ago" and the standard's "1-2 3 4:05:06".
func (r *spanReader) readVerbose() bool {
	for r.take(isSpanSeparator); !r.done(); r.take(isSpanSeparator) {
		if strings.EqualFold(r.rest, "ago") {
			r.overflowed = r.overflowed || r.micros == math.MinInt64
			r.months, r.days, r.micros = -r.months, -r.days, -r.micros
			return true
		}
		if !r.readPart() {
			return false
		}
	}
	return true
}

func (r *spanReader) readPart() bool {
	q, sign, ok := r.quantity()
	switch {
	case !ok:
		return false
	case q.fraction == 0 && r.accept(':'):
		return r.readClock(q.whole, sign)
	case q.fraction == 0 && r.accept('-'):
		digits := r.take(isDigit)
		r.overflowed = r.overflowed || smallNumber(digits) > 11
		return digits != "" && r.add(q, "year") && r.add(quantity{whole: sign * smallNumber(digits)}, "month")
	}
	r.take(isSpace)
	if word := r.take(isLetter); word != "" {
		return r.add(q, UnitName(word))
	}
	if r.done() {
		return r.add(q, "second")
	}
	// A bare number before a clock counts days.
	ahead := r.scanner
	ahead.minus()
	return ahead.take(isDigit) != "" && ahead.accept(':') && r.add(q, "day")
}

// readClock reads what follows the first colon of h:m, h:m:s.f or m:s.f.
func (r *spanReader) readClock(hours, sign int64) bool {
	digits := r.take(isDigit)
	minutes, seconds := smallNumber(digits), int64(0)
	if r.peek() == '.' {
		hours, minutes, seconds = 0, sign*hours, minutes
	} else if digits != "" && r.accept(':') {
		digits = r.take(isDigit)
		seconds = smallNumber(digits)
	}
	r.overflowed = r.overflowed || minutes > 59 || seconds > 60
	r.accumulate(&r.micros, hours, MicrosPerHour)
	r.accumulate(&r.micros, minutes*MicrosPerMinute+seconds*MicrosPerSecond+r.microseconds(), sign)
	return digits != "" && r.claim("hour", "minute", "second", "millisecond", "microsecond")
}

// readISO reads what follows the P of P1Y2M3DT4H5M6S or P0001-02-03T04:05:06.
func (r *spanReader) readISO() bool {
	date, clock, _ := strings.Cut(r.rest, "T")
	return r.readISOHalf(date, '-', "YMDW", "year", "month", "day", "week") &&
		r.readISOHalf(clock, ':', "HMS", "hour", "minute", "second")
}

func (r *spanReader) readISOHalf(text string, separator byte, letters string, units ...string) bool {
	r.rest = text
	positional := text != "" && !isLetter(text[len(text)-1])
	if positional && strings.Count(text, string(separator)) != 2 {
		return false
	}
	for position := 0; !r.done(); position++ {
		q, _, ok := r.quantity()
		unit := position
		if !positional {
			unit = strings.IndexByte(letters, r.peek())
			ok = ok && unit >= 0 && r.accept(r.peek())
		} else if !r.done() {
			ok = ok && r.accept(separator)
		}
		if !ok || !r.add(q, units[unit]) {
			return false
		}
	}
	return true
}

// String returns PostgreSQL's output form.
func (s Span) String() string { return string(s.appendText(nil)) }

func (s Span) appendText(dst []byte) []byte {
	start, afterNegative := len(dst), false
	separate := func(n int64) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterNegative && n > 0 {
			dst = append(dst, '+')
		}
		afterNegative = n < 0
	}
	units := [...]string{" year", " mon", " day"}
	for i, n := range [...]int64{int64(s.Months / 12), int64(s.Months % 12), int64(s.Days)} {
		if n == 0 {
			continue
		}
		separate(n)
		if dst = append(strconv.AppendInt(dst, n, 10), units[i]...); n != 1 {
			dst = append(dst, 's')
		}
	}
	if s.Micros == 0 && len(dst) > start {
		return dst
	}
	separate(s.Micros)
	if s.Micros < 0 {
		return appendClock(append(dst, '-'), -uint64(s.Micros))
	}
	return appendClock(dst, uint64(s.Micros))
}
