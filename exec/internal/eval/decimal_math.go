package eval

import (
	"math"
	"math/big"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// Roots, logarithms and powers of decimals are computed far beyond 38 digits and then rounded.
// PostgreSQL 15 picks their scale from an estimate of the result's size, so as to keep 16 digits.
const (
	workingBits = 320
	keptDigits  = 16
	// maxExactExponent bounds the powers that are computed exactly. A greater one cannot end in a tie within 38 places.
	maxExactExponent = 128
)

var decimalOne = types.DecimalFromInt(1)

func newFloat() *big.Float { return new(big.Float).SetPrec(workingBits) }

func bigFloat(d types.Decimal) *big.Float { return newFloat().SetRat(bigRat(d)) }

func bigRat(d types.Decimal) *big.Rat {
	return new(big.Rat).SetFrac(d.Big(), new(big.Int).Exp(big.NewInt(10), big.NewInt(d.Scale), nil))
}

// roundRat rounds to scale places, or to as many as fit.
func roundRat(r *big.Rat, scale int64) (types.Decimal, error) {
	whole := strings.TrimLeft(new(big.Int).Quo(r.Num(), r.Denom()).String(), "-0")
	scale = max(min(scale, types.MaxDigits-int64(len(whole))), 0)
	v, err := types.Parse(types.Of(types.Numeric), r.FloatString(int(scale)))
	return v.Decimal, err
}

func roundFloat(f *big.Float, scale int64) (types.Decimal, error) {
	r, _ := f.Rat(nil)
	return roundRat(r, scale)
}

// leadingExponent returns the power of ten of d's first digit, or 0 for zero.
func leadingExponent(d types.Decimal) int64 {
	if d.Sign() == 0 {
		return 0
	}
	return int64(len(decimalAbs(d).Big().String())) - 1 - d.Scale
}

// bigExp returns e^x. Past ±200 the result is far outside a decimal's range either way, and x is cut to that.
func bigExp(x *big.Float) *big.Float {
	const halvings, terms = 24, 20
	if size, _ := x.Float64(); math.Abs(size) > 200 {
		x = big.NewFloat(math.Copysign(200, size))
	}
	small := newFloat().Quo(x, big.NewFloat(1<<halvings))
	sum, term := newFloat().SetInt64(1), newFloat().SetInt64(1)
	for n := 1.0; n <= terms; n++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), big.NewFloat(n)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// bigLn returns the natural logarithm of a positive d. Each step of Halley's method triples the correct digits.
func bigLn(d types.Decimal) *big.Float {
	x, y := bigFloat(d), newFloat().SetFloat64(math.Log(decimalToFloat(d, types.Float8)))
	for range 2 {
		power := bigExp(y)
		step := newFloat().Quo(newFloat().Sub(x, power), newFloat().Add(x, power))
		y.Add(y, step.Add(step, step))
	}
	return y
}

// lnExponent estimates the power of ten of ln(d).
func lnExponent(d types.Decimal) int64 {
	if d.Cmp(types.Decimal{Lo: 9, Scale: 1}) >= 0 && d.Cmp(types.Decimal{Lo: 11, Scale: 1}) <= 0 {
		excess, _ := d.Sub(decimalOne) // It has no more digits than d.
		return leadingExponent(excess)
	}
	return int64(math.Log10(math.Abs(math.Log(decimalToFloat(d, types.Float8)))))
}

// expScale returns the scale that keeps 16 digits of e^x.
func expScale(x *big.Float) int64 {
	f, _ := x.Float64()
	return keptDigits - int64(max(min(f*math.Log10E, 1000), -1000))
}

func decimalSqrt(d types.Decimal) (types.Decimal, error) {
	if d.Sign() < 0 {
		return types.Decimal{}, errNegativeRoot
	}
	// PostgreSQL counts the argument's digits in groups of four.
	exponent := leadingExponent(d)>>2*2 + 1
	return roundFloat(newFloat().Sqrt(bigFloat(d)), max(keptDigits-exponent, d.Scale))
}

func decimalExp(d types.Decimal) (types.Decimal, error) {
	x := bigFloat(d)
	return roundFloat(bigExp(x), max(expScale(x), d.Scale))
}

func checkLogarithm(arguments ...types.Decimal) error {
	for _, d := range arguments {
		switch d.Sign() {
		case 0:
			return errLogOfZero
		case -1:
			return errLogOfNegative
		}
	}
	return nil
}

func decimalLn(d types.Decimal) (types.Decimal, error) {
	if err := checkLogarithm(d); err != nil {
		return types.Decimal{}, err
	}
	return roundFloat(bigLn(d), max(keptDigits-lnExponent(d), d.Scale))
}

func decimalLog(base, d types.Decimal) (types.Decimal, error) {
	if err := checkLogarithm(base, d); err != nil {
		return types.Decimal{}, err
	}
	if base.Cmp(decimalOne) == 0 {
		return types.Decimal{}, errDivisionByZero
	}
	scale := max(keptDigits-lnExponent(d)+lnExponent(base), base.Scale, d.Scale)
	return roundFloat(newFloat().Quo(bigLn(d), bigLn(base)), scale)
}

func decimalPower(base, exponent types.Decimal) (types.Decimal, error) {
	whole := exponent.Normalize()
	n, small := whole.Coefficient64()
	simple := whole.Scale == 0 && small && n == int64(int32(n))
	scale := max(keptDigits, base.Scale)
	switch {
	case base.Sign() == 0 && exponent.Sign() < 0:
		return types.Decimal{}, errPowerOfZero
	case base.Sign() < 0 && whole.Scale != 0:
		return types.Decimal{}, errComplexPower
	case simple && max(n, -n) <= maxExactExponent:
		return roundRat(exactPower(bigRat(base), n), scale)
	case base.Sign() == 0 && simple:
		return types.Decimal{Scale: scale}, nil
	case base.Sign() == 0:
		return types.Decimal{Scale: keptDigits}, nil
	}
	logarithm := newFloat().Mul(bigLn(decimalAbs(base)), bigFloat(exponent))
	if !simple {
		scale = max(expScale(logarithm), base.Scale, exponent.Scale)
	}
	power := bigExp(logarithm)
	if base.Sign() < 0 && whole.Lo%2 == 1 {
		power.Neg(power)
	}
	return roundFloat(power, scale)
}

func exactPower(base *big.Rat, n int64) *big.Rat {
	if n < 0 {
		base, n = base.Inv(base), -n
	}
	exponent := big.NewInt(n)
	return new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), exponent, nil), new(big.Int).Exp(base.Denom(), exponent, nil))
}
