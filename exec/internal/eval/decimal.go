package eval

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var unaryDecimalFunctions = map[scalar.Op]kernel{
	"-":     total(types.Decimal.Neg),
	"abs":   total(decimalAbs),
	"sign":  total(func(d types.Decimal) types.Decimal { return types.DecimalFromInt(int64(d.Sign())) }),
	"ceil":  unary(func(d types.Decimal) (types.Decimal, error) { return roundToward(d, 1) }),
	"floor": unary(func(d types.Decimal) (types.Decimal, error) { return roundToward(d, -1) }),
	"round": total(roundToInteger),
	"trunc": total(func(d types.Decimal) types.Decimal { return d.Trunc(0) }),
	"sqrt":  unary(decimalSqrt),
	"exp":   unary(decimalExp),
	"ln":    unary(decimalLn),
	"log":   unary(func(d types.Decimal) (types.Decimal, error) { return decimalLog(types.DecimalFromInt(10), d) }),
}

var binaryDecimalFunctions = map[scalar.Op]kernel{
	"+":     addDecimals(1, types.Decimal.Add),
	"-":     addDecimals(-1, types.Decimal.Sub),
	"*":     multiplyDecimals,
	"/":     binary(types.Decimal.Div),
	"%":     binary(types.Decimal.Mod),
	"^":     binary(decimalPower),
	"round": binary(types.Decimal.Round),
	"trunc": total2(types.Decimal.Trunc),
	"log":   binary(decimalLog),
}

func decimalKernel(e scalar.Expr) kernel {
	if len(e.Args) == 1 {
		return unaryDecimalFunctions[e.Op]
	}
	return binaryDecimalFunctions[e.Op]
}

func decimalAbs(d types.Decimal) types.Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

func roundToInteger(d types.Decimal) types.Decimal {
	rounded, _ := d.Round(0) // Only a negative scale can overflow.
	return rounded
}

// roundToward rounds to an integer: up for a direction of 1, down for -1.
func roundToward(d types.Decimal, direction int) (types.Decimal, error) {
	whole := d.Trunc(0)
	if d.Cmp(whole) != direction {
		return whole, nil
	}
	return whole.Add(types.DecimalFromInt(int64(direction)))
}

// halfCoefficient is Coefficient64 with a bit to spare, so that no sum of two overflows.
func halfCoefficient(d *types.Decimal) (int64, bool) {
	n, small := d.Coefficient64()
	return n, small && n < 1<<62 && n > -1<<62
}

// addDecimals adds the second argument times a sign, and leaves to general all but small numbers of one scale.
func addDecimals(sign int64, general func(a, b types.Decimal) (types.Decimal, error)) kernel {
	return func(c *call) {
		a, b, out := operands[types.Decimal, types.Decimal, types.Decimal](c)
		for row := range out {
			x, xSmall := halfCoefficient(&a[row])
			y, ySmall := halfCoefficient(&b[row])
			if sum := x + sign*y; xSmall && ySmall && a[row].Scale == b[row].Scale {
				out[row] = types.Decimal{Lo: uint64(sum), Hi: sum >> 63, Scale: a[row].Scale}
			} else if c.wants(row) {
				var err error
				if out[row], err = general(a[row], b[row]); err != nil {
					c.fail(row, err)
				}
			}
		}
	}
}

// decimals is a layout that compares small numbers without a call.
type decimals struct{ elements[types.Decimal] }

var powersOfTen = func() (powers [19]int64) {
	for i := range powers {
		powers[i] = int64(math.Pow10(i))
	}
	return powers
}()

func (decimals) less(out []bool, a, b *column, invert bool) {
	left, right := a.decimals[:len(out)], b.decimals[:len(out)]
	for row := range out {
		x, xSmall := left[row].Coefficient64()
		y, ySmall := right[row].Coefficient64()
		xScale, yScale := uint64(left[row].Scale), uint64(right[row].Scale)
		if !xSmall || !ySmall || xScale >= uint64(len(powersOfTen)) || yScale >= uint64(len(powersOfTen)) {
			out[row] = a.valid.has(row) && b.valid.has(row) && (left[row].Cmp(right[row]) < 0) != invert
			continue
		}
		// Each is multiplied by the other's denominator.
		xHi, xLo := wideProduct(x, powersOfTen[yScale])
		yHi, yLo := wideProduct(y, powersOfTen[xScale])
		_, borrow := bits.Sub64(uint64(xLo), uint64(yLo), 0)
		out[row] = (xHi-int64(borrow) < yHi) != invert
	}
}

func multiplyDecimals(c *call) {
	a, b, out := operands[types.Decimal, types.Decimal, types.Decimal](c)
	for row := range out {
		x, xSmall := a[row].Coefficient64()
		y, ySmall := b[row].Coefficient64()
		// The product of two int64s has at most 38 digits.
		if scale := a[row].Scale + b[row].Scale; xSmall && ySmall && scale <= types.MaxDigits {
			hi, lo := wideProduct(x, y)
			out[row] = types.Decimal{Lo: uint64(lo), Hi: hi, Scale: scale}
		} else if c.wants(row) {
			var err error
			if out[row], err = a[row].Mul(b[row]); err != nil {
				c.fail(row, err)
			}
		}
	}
}

// fitDecimals applies numeric(p,s). Most values already have that scale and need only a look at their size.
func fitDecimals(t types.Type) kernel {
	limit, scale := int64(math.Pow10(min(t.Precision, 18))), int64(t.Scale)
	return func(c *call) {
		a, _, out := operands[types.Decimal, types.Decimal, types.Decimal](c)
		for row, d := range a {
			if n, small := d.Coefficient64(); small && d.Scale == scale && n < limit && n > -limit {
				out[row] = d
			} else if c.wants(row) {
				var err error
				if out[row], err = d.Fit(t); err != nil {
					c.fail(row, err)
				}
			}
		}
	}
}

func integersToDecimals(c *call) {
	a, _, out := operands[int64, int64, types.Decimal](c)
	for row, n := range a {
		out[row] = types.DecimalFromInt(n)
	}
}

// floatDigits returns how many decimal digits a kind of float guarantees.
func floatDigits(k types.Kind) int {
	if k == types.Float4 {
		return 6
	}
	return 15
}

// floatsToDecimals keeps only the digits that the float's kind guarantees, so that 0.1 stays 0.1.
func floatsToDecimals(from types.Kind, to types.Type) kernel {
	digits := floatDigits(from)
	var text []byte
	return unary(func(f float64) (types.Decimal, error) {
		text = strconv.AppendFloat(text[:0], f, 'g', digits, 64)
		v, err := types.Parse(to, view(text))
		return v.Decimal, err
	})
}

func decimalToFloat(d types.Decimal, to types.Kind) float64 {
	// Where both are exact floats, one division rounds correctly.
	if n, small := d.Coefficient64(); small && n < 1<<53 && n > -1<<53 && d.Scale <= 22 && to == types.Float8 {
		return float64(n) / math.Pow10(int(d.Scale))
	}
	var buffer [types.MaxDigits + 3]byte
	text := types.AppendText(buffer[:0], types.Of(types.Numeric), types.Value{Decimal: d})
	f, _ := strconv.ParseFloat(view(text), to.Bits()) // Every decimal is within the range of a real.
	return f
}
