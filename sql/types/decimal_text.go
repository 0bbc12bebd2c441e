package types

import (
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

// A numeral is a number as written: the digits of whole and then fraction, times 10^-scale.
// It has no leading zero.
type numeral struct {
	negative        bool
	whole, fraction string
	scale           int64
}

func (n *numeral) length() int64 { return int64(len(n.whole) + len(n.fraction)) }

// digit returns the i-th digit, or 0 beyond either end.
func (n *numeral) digit(i int64) uint64 {
	switch {
	case i < 0 || i >= n.length():
		return 0
	case i < int64(len(n.whole)):
		return uint64(n.whole[i] - '0')
	default:
		return uint64(n.fraction[i-int64(len(n.whole))] - '0')
	}
}

func scanNumeral(text string) (n numeral, ok bool) {
	s := scanner{trimSpace(text)}
	n.negative = s.minus()
	n.whole = s.take(isDigit)
	if s.accept('.') {
		n.fraction = s.take(isDigit)
	}
	ok, n.scale = n.length() > 0, int64(len(n.fraction))
	if s.accept('e') || s.accept('E') {
		negative, digits := s.minus(), s.take(isDigit)
		exponent := smallNumber(digits)
		if negative {
			exponent = -exponent
		}
		ok, n.scale = ok && digits != "", n.scale-exponent
	}
	if n.whole = strings.TrimLeft(n.whole, "0"); n.whole == "" {
		n.fraction = strings.TrimLeft(n.fraction, "0")
	}
	return n, ok && s.done()
}

// at rounds n to a scale, and reports whether the result fits.
func (n *numeral) at(scale int64) (Decimal, bool) {
	if n.length() == 0 {
		return Decimal{Scale: scale}, true
	}
	kept := n.length() - n.scale + scale
	if kept > MaxDigits {
		return Decimal{}, false
	}
	var u uint128
	for i := range kept {
		u, _ = u.mulWord(10)
		u = u.add(uint128{lo: n.digit(i)})
	}
	if n.digit(kept) >= 5 {
		u = u.add(uint128{lo: 1})
	}
	return makeDecimal(u, n.negative, scale), u.fits()
}

// exact returns n at its own scale, less any trailing zeros that do not fit.
func (n *numeral) exact() (Decimal, bool) {
	scale := min(max(n.scale, 0), MaxDigits)
	if n.length() > 0 {
		scale = max(min(scale, MaxDigits-n.length()+n.scale), 0)
	}
	for i := max(n.length()-n.scale+scale, 0); i < n.length(); i++ {
		if n.digit(i) != 0 {
			return Decimal{}, false
		}
	}
	return n.at(scale)
}

func parseDecimal(t Type, text string) (Decimal, error) {
	n, ok := scanNumeral(text)
	if !ok {
		switch strings.ToLower(trimSpace(text)) {
		case "nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity":
			return Decimal{}, sql.Unsupported("NaN or Infinity as a numeric value").WithHint("Use double precision.")
		}
		return Decimal{}, invalidSyntax(Numeric, text)
	}
	if t.Limited {
		if d, ok := n.at(int64(t.Scale)); ok {
			return d.Fit(t)
		}
		return Decimal{}, fieldOverflow(t)
	}
	if d, ok := n.exact(); ok {
		return d, nil
	}
	return Decimal{}, decimalOverflow()
}

// String returns PostgreSQL's output form.
func (d Decimal) String() string { return string(d.appendText(nil)) }

func (d Decimal) appendText(dst []byte) []byte {
	if d.Hi < 0 {
		dst = append(dst, '-')
	}
	var buffer [MaxDigits + 2]byte
	at, u := len(buffer), d.magnitude()
	for place := int64(0); place <= d.Scale || !u.isZero(); place++ {
		if place == d.Scale && place > 0 {
			at--
			buffer[at] = '.'
		}
		var digit uint64
		u, digit = u.divWord(10)
		at--
		buffer[at] = byte('0' + digit)
	}
	return append(dst, buffer[at:]...)
}
