package eval

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var errDivisionByZero = sql.Errorf(sql.DivisionByZero, "division by zero")

func numberKernel(e scalar.Expr) kernel {
	switch layout := e.Type.Layout(); {
	case e.Op == "random":
		return each(func(*call, int) (float64, error) { return rand.Float64(), nil })
	case trigonometry[e.Op] != nil:
		return trigonometry[e.Op]
	case e.Op == "to_char":
		return printNumber(argumentsOf(e)[0])
	case e.Op == "+" && len(e.Args) == 1:
		return layoutOf(e.Type).identity()
	case layout == types.IntLayout:
		return integerOf(e.Type.Kind).kernel(e)
	case layout == types.FloatLayout:
		return floatKernel(e)
	default:
		return decimalKernel(e)
	}
}

// An integer is the range of smallint, integer or bigint. All are computed in 64 bits.
type integer struct {
	bits     int
	min, max int64
	overflow error
}

func integerOf(k types.Kind) *integer {
	least := int64(-1) << (k.Bits() - 1)
	return &integer{k.Bits(), least, ^least, sql.Errorf(sql.NumericValueOutOfRange, "%s out of range", k)}
}

func (t *integer) kernel(e scalar.Expr) kernel {
	// The C compilers that build PostgreSQL shift a smallint as 32 bits, and take the count modulo the width.
	shiftMask, spare := int64(max(t.bits, 32)-1), 64-t.bits
	switch e.Op {
	case "+":
		return t.add
	case "-":
		if len(e.Args) == 1 {
			return unary(t.negate)
		}
		return t.subtract
	case "*":
		return t.multiply
	case "/":
		return t.divide
	case "%":
		return remainder
	case "abs":
		return unary(t.abs)
	case "&":
		return total2(func(a, b int64) int64 { return a & b })
	case "|":
		return total2(func(a, b int64) int64 { return a | b })
	case "#":
		return total2(func(a, b int64) int64 { return a ^ b })
	case "~":
		return total(func(a int64) int64 { return ^a })
	case "<<":
		return total2(func(a, count int64) int64 { return a << (count & shiftMask) << spare >> spare })
	case ">>":
		return total2(func(a, count int64) int64 { return a >> (count & shiftMask) })
	default:
		return nil
	}
}

func (t *integer) excludes(n int64) bool { return n < t.min || n > t.max }

func (t *integer) negate(n int64) (int64, error) {
	if n == t.min {
		return 0, t.overflow
	}
	return -n, nil
}

func (t *integer) abs(n int64) (int64, error) {
	if n < 0 {
		return t.negate(n)
	}
	return n, nil
}

func (t *integer) add(c *call) {
	a, b, out := operands[int64, int64, int64](c)
	for row := range out {
		x, y := a[row], b[row]
		sum := x + y
		if out[row] = sum; (x^sum)&(y^sum) < 0 || t.excludes(sum) {
			c.fail(row, t.overflow)
		}
	}
}

func (t *integer) subtract(c *call) {
	a, b, out := operands[int64, int64, int64](c)
	for row := range out {
		x, y := a[row], b[row]
		difference := x - y
		if out[row] = difference; (x^y)&(x^difference) < 0 || t.excludes(difference) {
			c.fail(row, t.overflow)
		}
	}
}

func (t *integer) multiply(c *call) {
	a, b, out := operands[int64, int64, int64](c)
	for row := range out {
		hi, lo := wideProduct(a[row], b[row])
		if out[row] = lo; hi != lo>>63 || t.excludes(lo) {
			c.fail(row, t.overflow)
		}
	}
}

// wideProduct returns the two halves of a signed 128-bit product.
func wideProduct(x, y int64) (hi, lo int64) {
	unsignedHi, unsignedLo := bits.Mul64(uint64(x), uint64(y))
	return int64(unsignedHi) - x>>63&y - y>>63&x, int64(unsignedLo)
}

// bothSmall reports whether a 32-bit division will do, which many processors finish several times sooner.
func bothSmall(x, y int64) bool { return uint64(x|y) <= math.MaxUint32 }

func (t *integer) divide(c *call) {
	a, b, out := operands[int64, int64, int64](c)
	for row := range out {
		switch x, y := a[row], b[row]; {
		case y == 0:
			c.fail(row, errDivisionByZero)
		case bothSmall(x, y):
			out[row] = int64(uint32(x) / uint32(y))
		case y == -1 && x == t.min:
			c.fail(row, t.overflow)
		default:
			out[row] = x / y
		}
	}
}

func remainder(c *call) {
	a, b, out := operands[int64, int64, int64](c)
	for row := range out {
		switch x, y := a[row], b[row]; {
		case y == 0:
			c.fail(row, errDivisionByZero)
		case bothSmall(x, y):
			out[row] = int64(uint32(x) % uint32(y))
		default:
			out[row] = x % y
		}
	}
}

func (t *integer) fromInteger(c *call) {
	a, _, out := operands[int64, int64, int64](c)
	for row, n := range a {
		if out[row] = n; t.excludes(n) {
			c.fail(row, t.overflow)
		}
	}
}

func (t *integer) fromFloat(f float64) (int64, error) {
	// Both bounds are powers of two, which a float holds exactly. NaN is within neither.
	if f = math.RoundToEven(f); f >= float64(t.min) && f < -float64(t.min) {
		return int64(f), nil
	}
	return 0, t.overflow
}

func (t *integer) fromDecimal(d types.Decimal) (int64, error) {
	if d.Scale != 0 {
		d = roundToInteger(d)
	}
	if n, ok := d.Coefficient64(); ok && !t.excludes(n) {
		return n, nil
	}
	return 0, t.overflow
}
