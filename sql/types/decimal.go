package types

import (
	"cmp"
	"encoding/binary"
	"math/big"

	"github.com/millrace-sql/millrace/sql"
)

// MaxDigits is the most significant digits, and the greatest scale, that a Decimal has.
const MaxDigits = 38

func decimalOverflow() error {
	return sql.Errorf(sql.NumericValueOutOfRange, "value overflows numeric format").
		WithDetail("A numeric value has at most %d significant digits and %[1]d decimal places.", MaxDigits).
		WithHint("Round the operands, or use double precision.")
}

// DecimalFromInt returns n with scale 0.
func DecimalFromInt(n int64) Decimal { return Decimal{Lo: uint64(n), Hi: n >> 63} }

// DecimalFromBig returns coefficient times 10^-scale. It drops trailing fractional zeros only as far as it must
// to make the value fit, and fails if that is not enough.
func DecimalFromBig(coefficient *big.Int, scale int64) (Decimal, error) {
	if scale < 0 {
		coefficient, scale = shiftBig(coefficient, -scale), 0
	}
	for scale > MaxDigits || coefficient.CmpAbs(coefficientLimit) >= 0 {
		shorter, dropped := new(big.Int).QuoRem(coefficient, big.NewInt(10), new(big.Int))
		if scale == 0 || dropped.Sign() != 0 {
			return Decimal{}, decimalOverflow()
		}
		coefficient, scale = shorter, scale-1
	}
	var bytes [16]byte
	coefficient.FillBytes(bytes[:])
	magnitude := uint128{binary.BigEndian.Uint64(bytes[:]), binary.BigEndian.Uint64(bytes[8:])}
	return makeDecimal(magnitude, coefficient.Sign() < 0, scale), nil
}

var coefficientLimit = shiftBig(big.NewInt(1), MaxDigits)

// shiftBig returns n times 10^places.
func shiftBig(n *big.Int, places int64) *big.Int {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(places), nil)
	return power.Mul(power, n)
}

func makeDecimal(magnitude uint128, negative bool, scale int64) Decimal {
	if negative {
		magnitude = uint128{}.sub(magnitude)
	}
	return Decimal{Lo: magnitude.lo, Hi: int64(magnitude.hi), Scale: scale}
}

func (d Decimal) magnitude() uint128 {
	u := uint128{uint64(d.Hi), d.Lo}
	if d.Hi < 0 {
		return uint128{}.sub(u)
	}
	return u
}

// Big returns the coefficient.
func (d Decimal) Big() *big.Int {
	n := big.NewInt(d.Hi)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(d.Lo))
}

// bigAt returns the coefficient at a scale that is no less than d's.
func (d Decimal) bigAt(scale int64) *big.Int { return shiftBig(d.Big(), scale-d.Scale) }

// Coefficient64 returns the coefficient, and whether it fits an int64.
func (d Decimal) Coefficient64() (int64, bool) { return int64(d.Lo), d.Hi == int64(d.Lo)>>63 }

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int {
	if d.Hi == 0 && d.Lo != 0 {
		return 1
	}
	return cmp.Compare(d.Hi, 0)
}

// Neg returns -d.
func (d Decimal) Neg() Decimal { return makeDecimal(uint128{uint64(d.Hi), d.Lo}, true, d.Scale) }

// Cmp orders d and e by value, whatever their scales.
func (d Decimal) Cmp(e Decimal) int {
	if d.Scale == e.Scale {
		if d.Hi != e.Hi {
			return cmp.Compare(d.Hi, e.Hi)
		}
		return cmp.Compare(d.Lo, e.Lo)
	}
	sign := d.Sign()
	if sign != e.Sign() {
		return cmp.Compare(sign, e.Sign())
	}
	a, b, ok := align(d, e)
	if !ok {
		// Only the one with the smaller scale was shifted, and it outgrew every coefficient.
		return sign * cmp.Compare(e.Scale, d.Scale)
	}
	return sign * a.cmp(b)
}

// align returns both magnitudes at the greater scale, and whether they fit.
func align(d, e Decimal) (a, b uint128, ok bool) {
	a, b, ok = d.magnitude(), e.magnitude(), true
	if d.Scale < e.Scale {
		a, ok = a.shiftUp(e.Scale - d.Scale)
	} else if e.Scale < d.Scale {
		b, ok = b.shiftUp(d.Scale - e.Scale)
	}
	return a, b, ok
}

// Add returns d + e at the greater scale. It never rounds.
func (d Decimal) Add(e Decimal) (Decimal, error) {
	scale := max(d.Scale, e.Scale)
	if a, b, ok := align(d, e); ok {
		switch sameSign := (d.Hi < 0) == (e.Hi < 0); {
		case !sameSign && a.less(b):
			return makeDecimal(b.sub(a), e.Hi < 0, scale), nil
		case !sameSign:
			return makeDecimal(a.sub(b), d.Hi < 0, scale), nil
		case a.add(b).fits():
			return makeDecimal(a.add(b), d.Hi < 0, scale), nil
		}
	}
	return DecimalFromBig(new(big.Int).Add(d.bigAt(scale), e.bigAt(scale)), scale)
}

// Sub returns d - e at the greater scale. It never rounds.
func (d Decimal) Sub(e Decimal) (Decimal, error) { return d.Add(e.Neg()) }

// Mul returns d * e at the sum of their scales. It never rounds.
func (d Decimal) Mul(e Decimal) (Decimal, error) {
	a, b, scale := d.magnitude(), e.magnitude(), d.Scale+e.Scale
	if b.hi != 0 {
		a, b = b, a
	}
	if product, ok := a.mulWord(b.lo); ok && b.hi == 0 && product.fits() && scale <= MaxDigits {
		return makeDecimal(product, d.Hi^e.Hi < 0, scale), nil
	}
	return DecimalFromBig(new(big.Int).Mul(d.Big(), e.Big()), scale)
}

// Round rounds half away from zero to scale places, which may be negative.
// A scale greater than d's adds as many of its zeros as fit.
func (d Decimal) Round(scale int64) (Decimal, error) { return d.rescale(scale, true) }

// Trunc is like Round, but rounds toward zero.
func (d Decimal) Trunc(scale int64) Decimal {
	truncated, _ := d.rescale(scale, false) // Only rounding up can overflow.
	return truncated
}

func (d Decimal) rescale(scale int64, round bool) (Decimal, error) {
	u := d.magnitude()
	if scale >= d.Scale {
		scale = min(scale, MaxDigits, d.Scale+MaxDigits-u.digits())
		u, _ = u.shiftUp(scale - d.Scale)
		return makeDecimal(u, d.Hi < 0, scale), nil
	}
	scale = max(scale, -MaxDigits-1)
	u, firstDropped := u.shiftDown(d.Scale - scale - 1).divWord(10)
	if round && firstDropped >= 5 {
		u = u.add(uint128{lo: 1})
	}
	u, ok := u.shiftUp(-scale)
	if !ok {
		return Decimal{}, decimalOverflow()
	}
	return makeDecimal(u, d.Hi < 0, max(scale, 0)), nil
}

// Fit applies the modifiers of the numeric type t: it rounds to the scale and checks the precision.
func (d Decimal) Fit(t Type) (Decimal, error) {
	if !t.Limited {
		return d, nil
	}
	if d.Scale != int64(t.Scale) {
		d, _ = d.Round(int64(t.Scale)) // Only a negative scale can overflow.
	}
	if d.Scale != int64(t.Scale) || !d.magnitude().less(powersOfTen[t.Precision]) {
		return Decimal{}, fieldOverflow(t)
	}
	return d, nil
}

func fieldOverflow(t Type) error {
	return sql.Errorf(sql.NumericValueOutOfRange, "numeric field overflow").WithDetail(
		"A field with precision %d, scale %d must round to an absolute value less than 10^%d.",
		t.Precision, t.Scale, t.Precision-t.Scale)
}

// Normalize drops trailing fractional zeros, so that equal values have equal fields.
func (d Decimal) Normalize() Decimal {
	u, scale := d.magnitude(), d.Scale
	for ; scale > 0 && u.lo%2 == 0; scale-- {
		shorter, dropped := u.divWord(10)
		if dropped != 0 {
			break
		}
		u = shorter
	}
	return makeDecimal(u, d.Hi < 0, scale)
}
