package eval

import "math"

// A wide is the sum of two floats, which together carry about 100 bits.
// Logarithms and powers are computed in it so that they round correctly, and alike on every processor.
// Go's own are often off in the last digit: math.Log10(1000) is less than 3.
type wide struct{ hi, lo float64 }

var (
	wideLn2  = wide{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}
	wideLn10 = wide{math.Ln10, math.Ln10 - 0x1.26bb1bbb55516p+1}
)

// The coefficients of e^x, and of atanh(x)/x in x². Twenty terms give 90 bits over the ranges used.
var expSeries, atanhSeries = func() (exp, atanh [20]wide) {
	exp[0], atanh[0] = wide{hi: 1}, wide{hi: 1}
	for n := 1; n < len(exp); n++ {
		exp[n] = exp[n-1].div(wide{hi: float64(n)})
		atanh[n] = atanh[0].div(wide{hi: float64(2*n + 1)})
	}
	return exp, atanh
}()

func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a wide) add(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a wide) mul(b wide) wide {
	product := float64(a.hi * b.hi)
	return exactSum(product, math.FMA(a.hi, b.lo, math.FMA(a.lo, b.hi, math.FMA(a.hi, b.hi, -product))))
}

func (a wide) div(b wide) wide {
	quotient := a.hi / b.hi
	return exactSum(quotient, a.add(b.mul(wide{hi: -quotient})).hi/b.hi)
}

func (a wide) polynomial(coefficients []wide) (sum wide) {
	for n := len(coefficients) - 1; n >= 0; n-- {
		sum = sum.mul(a).add(coefficients[n])
	}
	return sum
}

// exp returns e^a, rounded to a float.
func (a wide) exp() float64 {
	if math.Abs(a.hi) > 1000 {
		return math.Exp(a.hi)
	}
	doublings := math.Round(a.hi / math.Ln2)
	rest := a.add(wideLn2.mul(wide{hi: -doublings}))
	return math.Ldexp(rest.polynomial(expSeries[:]).hi, int(doublings))
}

// wideLn returns the natural logarithm of a finite, positive f.
func wideLn(f float64) wide {
	mantissa, doublings := math.Frexp(f)
	if mantissa < math.Sqrt2/2 {
		mantissa, doublings = 2*mantissa, doublings-1
	}
	// ln(m) = 2 atanh((m-1)/(m+1))
	x := wide{hi: mantissa - 1}.div(exactSum(mantissa, 1))
	return x.mul(x).polynomial(atanhSeries[:]).mul(x.add(x)).add(wideLn2.mul(wide{hi: float64(doublings)}))
}
