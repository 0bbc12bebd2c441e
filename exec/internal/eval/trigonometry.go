package eval

import (
	"math"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// These work in twice a float's precision and round once, as C's library all but does. Go's own are off
// in the last digits, and in several near a multiple of pi.

var errOutsideDomain = sql.Errorf(sql.NumericValueOutOfRange, "input is out of range")

const radiansPerDegree = math.Pi / 180

var trigonometry = map[scalar.Op]kernel{
	"pi":      each(func(*call, int) (float64, error) { return math.Pi, nil }),
	"degrees": unary(func(f float64) (float64, error) { return scaled(f, f/radiansPerDegree) }),
	"radians": unary(func(f float64) (float64, error) { return scaled(f, f*radiansPerDegree) }),
	"sin":     circular(math.Sin, func(sin, _ wide) wide { return sin }),
	"cos":     circular(math.Cos, func(_, cos wide) wide { return cos }),
	"tan":     circular(math.Tan, wide.div),
	"cot":     circular(func(f float64) float64 { return 1 / math.Tan(f) }, func(sin, cos wide) wide { return wide{hi: 1 / sin.div(cos).hi} }),
	"asin":    inverse(wideAtan2),
	"acos":    inverse(func(side, other wide) float64 { return wideAtan2(other, side) }),
	"atan":    total(func(f float64) float64 { return wideAtan2(wide{hi: f}, wide{hi: 1}) }),
	"atan2":   total2(func(y, x float64) float64 { return wideAtan2(wide{hi: y}, wide{hi: x}) }),
}

func scaled(f, result float64) (float64, error) {
	if f == 0 || !isFinite(f) {
		return f, nil
	}
	return inRange(result)
}

func (a wide) neg() wide { return wide{-a.hi, -a.lo} }

// isModerate reports whether products of f neither overflow nor underflow.
func isModerate(f float64) bool { return math.Abs(f) > 1e-100 && math.Abs(f) < 1e100 }

var sinSeries, cosSeries = func() (sin, cos [len(expSeries) / 2]wide) {
	for i := range sin {
		sin[i], cos[i] = expSeries[2*i+1], expSeries[2*i]
	}
	return sin, cos
}()

func wideSinCos(f float64) (sin, cos wide) {
	quarters, rest := math.Round(f/(math.Pi/2)), wide{hi: f}
	for _, part := range [...]float64{1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33} { // Their sum is pi/2.
		rest = rest.add(wide{hi: -quarters}.mul(wide{hi: part}))
	}
	square := rest.mul(rest).neg()
	sin, cos = rest.mul(square.polynomial(sinSeries[:])), square.polynomial(cosSeries[:])
	for range int64(quarters) & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

func circular(plain func(float64) float64, combine func(sin, cos wide) wide) kernel {
	return unary(func(f float64) (float64, error) {
		switch {
		case math.IsInf(f, 0):
			return 0, errOutsideDomain
		case !isModerate(f) || math.Abs(f) > 1<<52:
			return plain(f), nil
		default:
			return combine(wideSinCos(f)).hi, nil
		}
	})
}

// wideAtan2 improves Go's answer by one step of Newton's method.
func wideAtan2(y, x wide) float64 {
	angle := math.Atan2(y.hi, x.hi)
	if !isModerate(y.hi) || !isModerate(x.hi) {
		return math.Copysign(angle, y.hi)
	}
	sin, cos := wideSinCos(angle)
	return angle + y.mul(cos).add(x.mul(sin).neg()).hi/x.mul(cos).add(y.mul(sin)).hi
}

// inverse finds an angle from one side of a right triangle whose hypotenuse is 1, and the other side.
func inverse(angle func(side, other wide) float64) kernel {
	return unary(func(f float64) (float64, error) {
		if math.Abs(f) > 1 {
			return 0, errOutsideDomain
		}
		square := exactSum(1, f).mul(exactSum(1, -f))
		other := wide{hi: math.Sqrt(square.hi)}
		if other.hi > 0 {
			other = other.add(square.div(other)).mul(wide{hi: 0.5})
		}
		return angle(wide{hi: f}, other), nil
	})
}
