package eval

import (
	"math"
	"math/big"
	"sort"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// divisionKernel finds the functions that divide into whole parts, and those that tell a numeric's scale.
func divisionKernel(e scalar.Expr) kernel {
	switch e.Op {
	case "div":
		return binary(decimalQuotient)
	case "gcd", "lcm":
		switch {
		case e.Type.Kind == types.Numeric:
			return decimalDivisor(e.Op == "lcm")
		case e.Op == "gcd":
			return binary(integerOf(e.Type.Kind).gcd)
		default:
			return binary(integerOf(e.Type.Kind).lcm)
		}
	case "scale":
		return total(func(d types.Decimal) int64 { return d.Scale })
	case "trim_scale":
		return total(types.Decimal.Normalize)
	case "width_bucket":
		switch {
		case len(e.Args) == 2:
			return bucketByThresholds(argumentsOf(e))
		case e.Args[0].Type.Kind == types.Numeric:
			return each(decimalBucket)
		default:
			return each(floatBucket)
		}
	default:
		return nil
	}
}

func (t *integer) gcd(a, b int64) (int64, error) {
	for b != 0 {
		a, b = b, a%b
	}
	return t.abs(a)
}

func (t *integer) lcm(a, b int64) (int64, error) {
	if a == 0 || b == 0 {
		return 0, nil
	}
	divisor, err := t.gcd(a, b)
	if err != nil {
		return 0, err
	}
	hi, lo := wideProduct(a/divisor, b)
	if hi != lo>>63 || t.excludes(lo) {
		return 0, t.overflow
	}
	return t.abs(lo)
}

func truncated(r *big.Rat) *big.Int { return new(big.Int).Quo(r.Num(), r.Denom()) }

func decimalQuotient(a, b types.Decimal) (types.Decimal, error) {
	if b.Sign() == 0 {
		return types.Decimal{}, errDivisionByZero
	}
	return types.DecimalFromBig(truncated(new(big.Rat).Quo(bigRat(a), bigRat(b))), 0)
}

// decimalDivisor gives the greatest common divisor, or the least common multiple, at the greater scale.
func decimalDivisor(multiple bool) kernel {
	return binary(func(a, b types.Decimal) (types.Decimal, error) {
		scale := max(a.Scale, b.Scale)
		whole := func(d types.Decimal) *big.Int {
			unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(scale-d.Scale), nil)
			return unit.Mul(unit, decimalAbs(d).Big())
		}
		x, y := whole(a), whole(b)
		result := new(big.Int).GCD(nil, nil, x, y)
		if multiple && result.Sign() != 0 {
			result.Quo(x.Mul(x, y), result)
		}
		return types.DecimalFromBig(result, scale)
	})
}

func badBucket(message string) error {
	return sql.Errorf(sql.InvalidArgumentForWidthBucket, "%s", message)
}

// bucket places a value, given how it and the low bound compare with the bounds. inside counts the buckets before it.
func bucket(count int64, toLow, toHigh, direction int, inside func() int64) (int64, error) {
	switch {
	case count <= 0:
		return 0, badBucket("count must be greater than zero")
	case direction == 0:
		return 0, badBucket("lower bound cannot equal upper bound")
	case toLow == direction:
		return 0, nil
	case toHigh == direction:
		return min(inside()+1, count), nil
	case count == math.MaxInt32:
		return 0, integerOf(types.Int4).overflow
	default:
		return count + 1, nil
	}
}

func floatBucket(c *call, row int) (int64, error) {
	f, low, high, count := c.args[0].floats[row], c.args[1].floats[row], c.args[2].floats[row], c.args[3].ints[row]
	if math.IsNaN(f) || !isFinite(low) || !isFinite(high) {
		return 0, badBucket("operand cannot be NaN, and lower and upper bounds must be finite")
	}
	return bucket(count, types.CompareFloats(f, low), types.CompareFloats(f, high), types.CompareFloats(low, high), func() int64 {
		if before := float64(count) * (f - low); isFinite(before) && isFinite(high-low) {
			return int64(before / (high - low))
		}
		return int64(float64(count) * ((f/2 - low/2) / (high/2 - low/2)))
	})
}

func decimalBucket(c *call, row int) (int64, error) {
	d, low, high, count := c.args[0].decimals[row], c.args[1].decimals[row], c.args[2].decimals[row], c.args[3].ints[row]
	return bucket(count, d.Cmp(low), d.Cmp(high), low.Cmp(high), func() int64 {
		share, width := new(big.Rat).Sub(bigRat(d), bigRat(low)), new(big.Rat).Sub(bigRat(high), bigRat(low))
		return truncated(share.Mul(share.Quo(share, width), big.NewRat(count, 1))).Int64()
	})
}

// bucketByThresholds searches by halves, so that thresholds out of order give what they do in PostgreSQL.
func bucketByThresholds(args []argument) kernel {
	var thresholds []types.Value
	return each(func(c *call, row int) (int64, error) {
		thresholds = thresholds[:0]
		for elements := args[1].elements(c, row); elements.More(); {
			if thresholds = append(thresholds, elements.Next()); thresholds[len(thresholds)-1].Null {
				return 0, sql.Errorf(sql.NullValueNotAllowed, "thresholds array must not contain NULLs")
			}
		}
		value := args[0].at(c, row)
		return int64(sort.Search(len(thresholds), func(i int) bool { return types.Compare(args[0].Type, value, thresholds[i]) < 0 })), nil
	})
}
