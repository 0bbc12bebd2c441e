package setting

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// timeoutUnits are PostgreSQL's, longest first.
var timeoutUnits = []struct {
	name   string
	length time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}, {"us", time.Microsecond}}

// StatementTimeout returns 0 if there is none.
func (v *Values) StatementTimeout() time.Duration {
	timeout, _ := parseTimeout(v.current["statement_timeout"])
	return timeout
}

// parseTimeout reads a number with a unit, or of milliseconds, and rounds it to those.
func parseTimeout(value string) (time.Duration, bool) {
	if value == "0" {
		return 0, true
	}
	value = strings.TrimSpace(value)
	number := strings.TrimRight(value, "abcdefghijklmnopqrstuvwxyz")
	count, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	for _, unit := range timeoutUnits {
		if unit.name == value[len(number):] || number == value && unit.length == time.Millisecond {
			millis := math.RoundToEven(count * float64(unit.length) / float64(time.Millisecond))
			return time.Duration(millis) * time.Millisecond, err == nil && millis >= 0 && millis <= math.MaxInt32
		}
	}
	return 0, false
}

// acceptTimeout keeps a value in the longest unit that it is a whole number of.
func acceptTimeout(value string) (string, bool) {
	timeout, ok := parseTimeout(value)
	for _, unit := range timeoutUnits {
		if timeout != 0 && timeout%unit.length == 0 {
			return strconv.FormatInt(int64(timeout/unit.length), 10) + unit.name, ok
		}
	}
	return "0", ok
}

// InUnits returns e as pg_settings shows it, where a timeout is a plain number, and the unit of that if there is one.
func (e Entry) InUnits() (_ Entry, unit string) {
	if !strings.HasSuffix(e.Name, "_timeout") {
		return e, ""
	}
	for _, value := range []*string{&e.Value, &e.Default, &e.Initial} {
		timeout, _ := parseTimeout(*value)
		*value = strconv.FormatInt(timeout.Milliseconds(), 10)
	}
	return e, "ms"
}
