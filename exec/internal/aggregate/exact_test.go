package aggregate

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestFloatsAreSummedExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	total, want := make(wide, exactWords), new(big.Int)
	for range 5000 {
		value := math.Float64frombits(rng.Uint64())
		if rng.IntN(10) == 0 {
			value = []float64{math.MaxFloat64, -math.MaxFloat64, 5e-324, -5e-324, 0, 1}[rng.IntN(6)]
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			continue
		}
		weight := rng.Int64N(1<<40)>>rng.IntN(41) - 3
		addFinite(total, value, weight)
		units, _ := new(big.Float).SetMantExp(big.NewFloat(value), -leastExponent).Int(nil)
		if want.Add(want, units.Mul(units, big.NewInt(weight))); total.big().Cmp(want) != 0 {
			t.Fatalf("the sum is off after %d × %g", weight, value)
		}
	}
}

func TestWideArithmeticMatchesBig(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	total, term, want := make(wide, totalWords), make(wide, totalWords), new(big.Int)
	signed := func() int64 { return int64(rng.Uint64()) >> (1 + rng.IntN(63)) }
	for range 5000 {
		a, b, factor, tens := signed(), signed(), signed(), rng.Uint64N(20)
		hi, lo := product(a, b)
		term.set(int64(hi), lo)
		term.multiply(factor)
		term.multiplyByPowerOfTen(tens)
		total.add(term)
		exact := new(big.Int).Exp(big.NewInt(10), new(big.Int).SetUint64(tens), nil)
		for _, n := range []int64{a, b, factor} {
			exact.Mul(exact, big.NewInt(n))
		}
		if small, fits := term.small(); fits != exact.IsInt64() || fits && small != exact.Int64() {
			t.Fatalf("%s read as %d, fits = %v", exact, small, fits)
		}
		if want.Add(want, exact); total.big().Cmp(want) != 0 {
			t.Fatalf("the total is off after adding %s", exact)
		}
	}
}
