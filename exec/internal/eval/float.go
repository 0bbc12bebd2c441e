package eval

import (
	"math"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	errFloatOverflow  = sql.Errorf(sql.NumericValueOutOfRange, "value out of range: overflow")
	errFloatUnderflow = sql.Errorf(sql.NumericValueOutOfRange, "value out of range: underflow")
	errNegativeRoot   = sql.Errorf(sql.InvalidArgumentForPower, "cannot take square root of a negative number")
	errPowerOfZero    = sql.Errorf(sql.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	errComplexPower   = sql.Errorf(sql.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
	errLogOfZero      = sql.Errorf(sql.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	errLogOfNegative  = sql.Errorf(sql.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
)

var floatFunctions = map[scalar.Op]kernel{
	"-":     total(func(f float64) float64 { return -f }),
	"abs":   total(math.Abs),
	"ceil":  total(math.Ceil),
	"floor": total(math.Floor),
	"round": total(math.RoundToEven),
	"trunc": total(math.Trunc),
	"sign":  total(func(f float64) float64 { return float64(boolToInt(f > 0) - boolToInt(f < 0)) }),
	"sqrt":  unary(floatSqrt),
	"cbrt":  total(math.Cbrt),
	"exp":   unary(floatExp),
	"ln":    unary(func(f float64) (float64, error) { return floatLog(f, wide{hi: 1}) }),
	"log":   unary(func(f float64) (float64, error) { return floatLog(f, wideLn10) }),
	"^":     binary(floatPower),
}

func floatKernel(e scalar.Expr) kernel {
	if len(e.Args) == 1 || e.Op == "^" {
		return floatFunctions[e.Op]
	}
	op, single := e.Op[0], e.Type.Kind == types.Float4
	return func(c *call) {
		a, b, out := operands[float64, float64, float64](c)
		floatArithmetic(op, out, a, b)
		if single {
			// A double has over twice the bits of a real, so rounding twice gives what rounding once would.
			for row, f := range out {
				out[row] = float64(float32(f))
			}
		}
		for row, f := range out {
			if f != 0 && isFinite(f) {
				continue
			}
			if err := floatFault(op, a[row], b[row], f); err != nil {
				c.fail(row, err)
			}
		}
	}
}

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

func floatArithmetic(op byte, out, a, b []float64) {
	a, b = a[:len(out)], b[:len(out)]
	switch op {
	case '+':
		for row := range out {
			out[row] = a[row] + b[row]
		}
	case '-':
		for row := range out {
			out[row] = a[row] - b[row]
		}
	case '*':
		for row := range out {
			out[row] = a[row] * b[row]
		}
	case '/':
		for row := range out {
			out[row] = a[row] / b[row]
		}
	}
}

// floatFault says whether a result of zero, infinity or NaN is the true one.
func floatFault(op byte, a, b, result float64) error {
	switch {
	case op == '/' && b == 0 && !math.IsNaN(a):
		return errDivisionByZero
	case !isFinite(a) || !isFinite(b):
		return nil
	case result != 0:
		return errFloatOverflow
	case (op == '*' || op == '/') && a != 0 && b != 0:
		return errFloatUnderflow
	default:
		return nil
	}
}

// inRange checks a result whose true value is neither zero nor infinite.
func inRange(f float64) (float64, error) {
	switch {
	case f == 0:
		return 0, errFloatUnderflow
	case !isFinite(f):
		return 0, errFloatOverflow
	default:
		return f, nil
	}
}

func floatToReal(f float64) (float64, error) {
	if f == 0 || !isFinite(f) {
		return f, nil
	}
	return inRange(float64(float32(f)))
}

func floatSqrt(f float64) (float64, error) {
	if f < 0 {
		return 0, errNegativeRoot
	}
	return math.Sqrt(f), nil
}

func floatExp(f float64) (float64, error) {
	if !isFinite(f) {
		return math.Exp(f), nil
	}
	return inRange(wide{hi: f}.exp())
}

func floatLog(f float64, lnBase wide) (float64, error) {
	switch {
	case f == 0:
		return 0, errLogOfZero
	case f < 0:
		return 0, errLogOfNegative
	case !isFinite(f):
		return f, nil
	default:
		return wideLn(f).div(lnBase).hi, nil
	}
}

func floatPower(base, exponent float64) (float64, error) {
	switch {
	case base == 0 && exponent < 0:
		return 0, errPowerOfZero
	case base < 0 && exponent != math.Floor(exponent) && !math.IsNaN(exponent):
		return 0, errComplexPower
	case base == 0 || math.Abs(base) == 1 || !isFinite(base) || !isFinite(exponent):
		return math.Pow(base, exponent), nil
	case exponent == 2:
		return inRange(base * base)
	}
	// Any larger exponent is out of range for every base, and would overflow on the way there.
	bounded := max(min(exponent, 1e30), -1e30)
	power := wideLn(math.Abs(base)).mul(wide{hi: bounded}).exp()
	if base < 0 && math.Mod(exponent, 2) != 0 {
		power = -power
	}
	return inRange(power)
}
