package types

import (
	"math"
	"strconv"
)

// A scanner takes pieces off the front of a literal.
type scanner struct{ rest string }

func (s *scanner) done() bool { return s.rest == "" }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.done() {
		return 0
	}
	return s.rest[0]
}

func (s *scanner) accept(c byte) bool {
	if s.done() || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// minus takes an optional sign and reports whether it was a minus.
func (s *scanner) minus() bool { return !s.accept('+') && s.accept('-') }

func (s *scanner) take(belongs func(byte) bool) string {
	n := 0
	for n < len(s.rest) && belongs(s.rest[n]) {
		n++
	}
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

// fraction takes a decimal point and its digits, if they come next.
func (s *scanner) fraction() float64 {
	start := s.rest
	if !s.accept('.') {
		return 0
	}
	digits := s.take(isDigit)
	if len(digits) <= 9 {
		return float64(smallNumber(digits)) / math.Pow10(len(digits))
	}
	f, _ := strconv.ParseFloat(start[:len(digits)+1], 64) // A point and digits always parse.
	return f
}

// microseconds takes a fraction of a second, if one comes next.
func (s *scanner) microseconds() int64 {
	return int64(math.RoundToEven(s.fraction() * MicrosPerSecond))
}

// smallNumber reads digits. It stops growing far above any valid field, and far below an overflow.
func smallNumber(digits string) int64 {
	var n int64
	for i := range len(digits) {
		n = min(n*10+int64(digits[i]-'0'), 1<<40)
	}
	return n
}
