package types

import (
	"cmp"
	"math/bits"
)

// A uint128 is the magnitude of a Decimal's coefficient.
type uint128 struct{ hi, lo uint64 }

// maxWordPower is the greatest power of ten that a uint64 holds.
const maxWordPower = 19

var powersOfTen = func() (powers [MaxDigits + 1]uint128) {
	powers[0].lo = 1
	for i := 1; i < len(powers); i++ {
		powers[i], _ = powers[i-1].mulWord(10)
	}
	return powers
}()

func (u uint128) isZero() bool { return u.hi|u.lo == 0 }

func (u uint128) less(v uint128) bool { return u.hi < v.hi || u.hi == v.hi && u.lo < v.lo }

func (u uint128) cmp(v uint128) int {
	if u.hi != v.hi {
		return cmp.Compare(u.hi, v.hi)
	}
	return cmp.Compare(u.lo, v.lo)
}

func (u uint128) add(v uint128) uint128 {
	lo, carry := bits.Add64(u.lo, v.lo, 0)
	return uint128{u.hi + v.hi + carry, lo}
}

func (u uint128) sub(v uint128) uint128 {
	lo, borrow := bits.Sub64(u.lo, v.lo, 0)
	return uint128{u.hi - v.hi - borrow, lo}
}

// mulWord reports false if the product needs more than 128 bits.
func (u uint128) mulWord(w uint64) (uint128, bool) {
	carry, lo := bits.Mul64(u.lo, w)
	over, hi := bits.Mul64(u.hi, w)
	hi, carry = bits.Add64(hi, carry, 0)
	return uint128{hi, lo}, over|carry == 0
}

func (u uint128) divWord(w uint64) (quotient uint128, remainder uint64) {
	if u.hi == 0 {
		return uint128{lo: u.lo / w}, u.lo % w
	}
	quotient.hi = u.hi / w
	quotient.lo, remainder = bits.Div64(u.hi%w, u.lo, w)
	return quotient, remainder
}

// fits reports whether u has at most MaxDigits digits.
func (u uint128) fits() bool { return u.less(powersOfTen[MaxDigits]) }

// digits returns the number of decimal digits in u, which fits. Zero has none.
func (u uint128) digits() int64 {
	length := bits.Len64(u.lo)
	if u.hi != 0 {
		length = 64 + bits.Len64(u.hi)
	}
	estimate := int64(length * 1233 >> 12) // 1233/4096 is just under log10(2).
	if u.less(powersOfTen[estimate]) {
		return estimate
	}
	return estimate + 1
}

// shiftUp multiplies by 10^places, and reports whether the result fits.
func (u uint128) shiftUp(places int64) (uint128, bool) {
	for ; places > 0; places -= maxWordPower {
		var ok bool
		if u, ok = u.mulWord(powersOfTen[min(places, maxWordPower)].lo); !ok {
			return u, false
		}
	}
	return u, u.fits()
}

// shiftDown divides by 10^places, dropping the remainder.
func (u uint128) shiftDown(places int64) uint128 {
	for ; places > 0 && !u.isZero(); places -= maxWordPower {
		u, _ = u.divWord(powersOfTen[min(places, maxWordPower)].lo)
	}
	return u
}
