package types

import (
	"cmp"
	"math"

	"github.com/millrace-sql/millrace/sql"
)

// daysPerMonth is what a month counts for where no calendar applies.
const daysPerMonth = 30

func spanOutOfRange() error { return sql.Errorf(sql.DatetimeFieldOverflow, "interval out of range") }

func makeSpan(months, days, micros int64) (Span, error) {
	if months != int64(int32(months)) || days != int64(int32(days)) {
		return Span{}, spanOutOfRange()
	}
	return Span{Months: int32(months), Days: int32(days), Micros: micros}, nil
}

// Length returns s as whole days and the microseconds left over, which are never negative.
// A month counts as 30 days. Two spans are equal exactly when their lengths are.
func (s Span) Length() (days, micros int64) {
	days, micros = floorDivide(s.Micros, MicrosPerDay)
	return days + int64(s.Days) + daysPerMonth*int64(s.Months), micros
}

// Cmp orders s and t by their lengths.
func (s Span) Cmp(t Span) int {
	sDays, sMicros := s.Length()
	tDays, tMicros := t.Length()
	return cmp.Or(cmp.Compare(sDays, tDays), cmp.Compare(sMicros, tMicros))
}

// Add returns s + t, field by field.
func (s Span) Add(t Span) (Span, error) {
	micros := s.Micros + t.Micros
	if (micros > s.Micros) != (t.Micros > 0) {
		return Span{}, spanOutOfRange()
	}
	return makeSpan(int64(s.Months)+int64(t.Months), int64(s.Days)+int64(t.Days), micros)
}

// Sub returns s - t, field by field.
func (s Span) Sub(t Span) (Span, error) {
	micros := s.Micros - t.Micros
	if (micros < s.Micros) != (t.Micros > 0) {
		return Span{}, spanOutOfRange()
	}
	return makeSpan(int64(s.Months)-int64(t.Months), int64(s.Days)-int64(t.Days), micros)
}

// Neg returns -s.
func (s Span) Neg() (Span, error) { return Span{}.Sub(s) }

// Mul returns s * factor. Fractions of months spill into days, and fractions of days into microseconds.
func (s Span) Mul(factor float64) (Span, error) {
	return spill(float64(float64(s.Months)*factor), float64(float64(s.Days)*factor), float64(float64(s.Micros)*factor))
}

// Div returns s / divisor, spilling fractions as Mul does.
func (s Span) Div(divisor float64) (Span, error) {
	if divisor == 0 {
		return Span{}, divisionByZero()
	}
	return spill(float64(s.Months)/divisor, float64(s.Days)/divisor, float64(s.Micros)/divisor)
}

// spill makes whole fields of fractional ones. Products are converted to float64
// so that no processor fuses them with a sum and rounds differently.
func spill(months, days, micros float64) (Span, error) {
	const secondsPerDay = MicrosPerDay / MicrosPerSecond
	sixPlaces := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	wholeMonths, monthFraction := math.Modf(months)
	wholeDays, dayFraction := math.Modf(days)
	spilledDays := sixPlaces(monthFraction * daysPerMonth)
	seconds := sixPlaces((dayFraction + spilledDays - math.Trunc(spilledDays)) * secondsPerDay)
	carriedDays := math.Trunc(seconds / secondsPerDay)
	seconds -= float64(carriedDays * secondsPerDay)
	micros = math.RoundToEven(micros + float64(seconds*MicrosPerSecond))
	if !(math.Abs(months) <= 1<<31 && math.Abs(days) <= 1<<31 && micros >= -1<<63 && micros < 1<<63) {
		return Span{}, spanOutOfRange()
	}
	return makeSpan(int64(wholeMonths), int64(wholeDays)+int64(spilledDays)+int64(carriedDays), int64(micros))
}
