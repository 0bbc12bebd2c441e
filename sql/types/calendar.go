package types

import "github.com/millrace-sql/millrace/sql"

// Lengths of time. A day is that of UTC, where each is as long as any other.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
)

// Dates and timestamps run from the start of year 1 to the end of year 9999.
const (
	MinDate      = -719_162
	MaxDate      = 2_932_896
	MinTimestamp = MinDate * MicrosPerDay
	MaxTimestamp = (MaxDate+1)*MicrosPerDay - 1
)

const (
	daysPer400Years = 146_097
	// marchOfYearZero is 0000-03-01. Years that start in March end with their leap day.
	marchOfYearZero = -719_468
	// postgresEpoch is 2000-01-01, away from which PostgreSQL rounds half a unit of time.
	postgresEpoch = 10_957 * MicrosPerDay
)

func timeOutOfRange(what string) *sql.Error {
	return sql.Errorf(sql.DatetimeFieldOverflow, "%s out of range", what).WithDetail("Years run from 1 to 9999.")
}

// CheckDate returns days, or an error if that is not a valid date.
func CheckDate(days int64) (int64, error) {
	if days < MinDate || days > MaxDate {
		return 0, timeOutOfRange("date")
	}
	return days, nil
}

// FitTimestamp rounds micros to the precision of t and checks that the result is a valid timestamp.
func FitTimestamp(t Type, micros int64) (int64, error) {
	if t.Limited && micros >= MinTimestamp && micros <= MaxTimestamp {
		unit := int64(powersOfTen[maxTimestampPrecision-t.Precision].lo)
		half := unit / 2
		if micros < postgresEpoch {
			half = -half
		}
		micros = (micros-postgresEpoch+half)/unit*unit + postgresEpoch
	}
	if micros < MinTimestamp || micros > MaxTimestamp {
		return 0, timeOutOfRange("timestamp")
	}
	return micros, nil
}

// FitTime checks that micros is a time of day, and rounds it to the precision of t.
func FitTime(t Type, micros int64) (int64, error) {
	if micros < 0 || micros > MicrosPerDay {
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, "time out of range")
	}
	if t.Limited {
		unit := int64(powersOfTen[maxTimestampPrecision-t.Precision].lo)
		micros = (micros + unit/2) / unit * unit
	}
	return micros, nil
}

// floorDivide divides by a positive number so that the remainder is never negative.
func floorDivide(n, by int64) (quotient, remainder int64) {
	quotient, remainder = n/by, n%by
	if remainder < 0 {
		return quotient - 1, remainder + by
	}
	return quotient, remainder
}

// SplitTimestamp returns a timestamp's date and the microseconds since its midnight.
func SplitTimestamp(micros int64) (days, timeOfDay int64) { return floorDivide(micros, MicrosPerDay) }

// DateOf returns the days since 1970 of a day in the Gregorian calendar. Months run from 1 to 12.
func DateOf(year, month, day int64) int64 {
	if month -= 3; month < 0 {
		year, month = year-1, month+12
	}
	cycle, year := floorDivide(year, 400)
	return marchOfYearZero + cycle*daysPer400Years + daysBeforeYear(year) + daysBeforeMonth(month) + day - 1
}

// CivilDate is the inverse of DateOf.
func CivilDate(days int64) (year, month, day int64) {
	cycle, day := floorDivide(days-marchOfYearZero, daysPer400Years)
	if year = min(day/365, 399); daysBeforeYear(year) > day {
		year--
	}
	day -= daysBeforeYear(year)
	month = (5*day + 2) / 153
	day -= daysBeforeMonth(month)
	if month += 3; month > 12 {
		year, month = year+1, month-12
	}
	return cycle*400 + year, month, day + 1
}

// daysBeforeYear counts within a cycle of 400 years that start in March.
func daysBeforeYear(year int64) int64 { return year*365 + year/4 - year/100 }

// daysBeforeMonth counts from March, after which every five months have 153 days.
func daysBeforeMonth(month int64) int64 { return (153*month + 2) / 5 }

func daysInMonth(year, month int64) int64 {
	switch {
	case month != 2:
		return 30 + (month+month/8)%2
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	default:
		return 28
	}
}

// AddSpan moves a timestamp by months, then days, then microseconds.
// A day that the target month lacks becomes that month's last.
func AddSpan(micros int64, s Span) (int64, error) {
	days, timeOfDay := SplitTimestamp(micros)
	if s.Months != 0 {
		year, month, day := CivilDate(days)
		year, month = floorDivide(year*12+month-1+int64(s.Months), 12)
		days = DateOf(year, month+1, min(day, daysInMonth(year, month+1)))
	}
	days += int64(s.Days) + s.Micros/MicrosPerDay
	if days < MinDate-1 || days > MaxDate+1 {
		return 0, timeOutOfRange("timestamp")
	}
	return FitTimestamp(Type{}, days*MicrosPerDay+timeOfDay+s.Micros%MicrosPerDay)
}

// SpanBetween returns the timestamp to less the timestamp from, in days and microseconds.
func SpanBetween(from, to int64) Span {
	return Span{Days: int32((to - from) / MicrosPerDay), Micros: (to - from) % MicrosPerDay}
}
