package types

import (
	"math/big"
	"strconv"

	"github.com/millrace-sql/millrace/sql"
)

func divisionByZero() error { return sql.Errorf(sql.DivisionByZero, "division by zero") }

// A lead is the first digit of a number written in base 10000, and that digit's exponent.
// PostgreSQL stores numbers in that base, and it shows in the scale of a quotient.
type lead struct {
	digit    uint64
	exponent int64
}

// leadOf finds the lead of u times 10^-scale.
func leadOf(u uint128, scale int64) lead {
	if u.isZero() {
		return lead{}
	}
	exponent := (u.digits() - 1 - scale) >> 2
	places := scale + 4*exponent
	u, _ = u.shiftDown(places).shiftUp(-places)
	return lead{u.lo, exponent}
}

func leadOfBig(coefficient *big.Int, scale int64) lead {
	digits := new(big.Int).Abs(coefficient).String()
	kept := min(len(digits), maxWordPower)
	head, _ := strconv.ParseUint(digits[:kept], 10, 64) // Any 19 digits fit.
	return leadOf(uint128{lo: head}, scale-int64(len(digits)-kept))
}

// quotientScale gives a quotient at least 16 significant digits, and no fewer places than its operands.
func quotientScale(dividend, divisor lead, operandScale int64) int64 {
	exponent := dividend.exponent - divisor.exponent
	if dividend.digit <= divisor.digit {
		exponent--
	}
	return min(max(16-4*exponent, operandScale), MaxDigits)
}

// Div returns d / e, rounded to PostgreSQL's scale or to as many places as fit.
func (d Decimal) Div(e Decimal) (Decimal, error) {
	a, b := d.magnitude(), e.magnitude()
	if b.isZero() {
		return Decimal{}, divisionByZero()
	}
	scale := quotientScale(leadOf(a, d.Scale), leadOf(b, e.Scale), max(d.Scale, e.Scale))
	if shifted, ok := a.shiftUp(scale + e.Scale - d.Scale); ok && b.hi == 0 {
		quotient, remainder := shifted.divWord(b.lo)
		if remainder >= b.lo-remainder {
			quotient = quotient.add(uint128{lo: 1})
		}
		return makeDecimal(quotient, d.Hi^e.Hi < 0, scale), nil
	}
	common := max(d.Scale, e.Scale)
	return roundedQuotient(d.bigAt(common), e.bigAt(common), scale)
}

// DivideBig returns the average of count values whose sum is coefficient times 10^-scale.
func DivideBig(coefficient *big.Int, scale, count int64) (Decimal, error) {
	if count == 0 {
		return Decimal{}, divisionByZero()
	}
	places := quotientScale(leadOfBig(coefficient, scale), leadOf(DecimalFromInt(count).magnitude(), 0), scale)
	return roundedQuotient(coefficient, shiftBig(big.NewInt(count), scale), places)
}

// roundedQuotient returns a / b at the greatest scale, up to the given one, at which it fits.
func roundedQuotient(a, b *big.Int, scale int64) (Decimal, error) {
	for scale >= 0 {
		quotient, remainder := new(big.Int).QuoRem(shiftBig(a, scale), b, new(big.Int))
		if remainder.Lsh(remainder, 1).CmpAbs(b) >= 0 {
			quotient.Add(quotient, big.NewInt(int64(a.Sign()*b.Sign())))
		}
		if quotient.CmpAbs(coefficientLimit) < 0 {
			return DecimalFromBig(quotient, scale)
		}
		// One of the digits may be a carry that rounding at the next scale does not repeat.
		scale -= max(int64(len(quotient.Abs(quotient).String()))-MaxDigits-1, 1)
	}
	return Decimal{}, decimalOverflow()
}

// Mod returns the remainder of d / e, with d's sign and the greater scale.
func (d Decimal) Mod(e Decimal) (Decimal, error) {
	if e.Sign() == 0 {
		return Decimal{}, divisionByZero()
	}
	scale := max(d.Scale, e.Scale)
	if a, b, ok := align(d, e); ok && b.hi == 0 {
		_, remainder := a.divWord(b.lo)
		return makeDecimal(uint128{lo: remainder}, d.Hi < 0, scale), nil
	}
	return DecimalFromBig(new(big.Int).Rem(d.bigAt(scale), e.bigAt(scale)), scale)
}
