package aggregate

import (
	"math"
	"math/big"
	"strconv"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/sql/types"
)

// A spread is a variance or a standard deviation. Its accumulators have the words of a sum, and then an exact
// sum of squares, so the textbook formula (nΣx² - (Σx)²) / n² loses nothing to cancellation.
type spread struct{ sample, root bool }

var spreads = map[string]spread{
	"var_pop": {}, "var_samp": {sample: true}, "variance": {sample: true},
	"stddev_pop": {root: true}, "stddev_samp": {true, true}, "stddev": {true, true},
}

func (s spread) defined(words []uint64) bool { return int64(words[valuesWord]) > oneIf(s.sample) }

// variance returns a fraction, in the units of squares.
func (s spread) variance(values uint64, sum, squares wide) (numerator, denominator *big.Int) {
	n, total, numerator := big.NewInt(int64(values)), sum.big(), squares.big()
	numerator.Sub(numerator.Mul(numerator, n), total.Mul(total, total))
	return numerator, n.Mul(n, big.NewInt(int64(values)-oneIf(s.sample)))
}

// appendNumeric rounds as PostgreSQL does: the variance to the scale of a quotient, and its root to the same.
// The numerator has the given scale, and the result no fewer places than leastScale, as far as they fit.
func (s spread) appendNumeric(out *batch.Vector, numerator, denominator *big.Int, scale, leastScale int64) error {
	if numerator.Sign() == 0 {
		out.Decimals = append(out.Decimals, types.Decimal{})
		return nil
	}
	topDigit, topExponent := leadingDigit(numerator, scale)
	bottomDigit, bottomExponent := leadingDigit(denominator, 0)
	places := max(16-4*(topExponent-bottomExponent-oneIf(topDigit <= bottomDigit)), leastScale, 0)
	exact := divideRounding(shifted(numerator, places), shifted(denominator, scale))
	if s.root {
		twice := exact.Sqrt(exact.Lsh(shifted(exact, places), 2))
		exact = divideRounding(twice, big.NewInt(2))
	}
	for dropped := max(places-types.MaxDigits, 0); ; dropped++ {
		result, err := types.DecimalFromBig(divideRounding(exact, shifted(big.NewInt(1), dropped)), places-dropped)
		if err == nil {
			out.Decimals = append(out.Decimals, result)
		}
		if err == nil || dropped == places {
			return err
		}
	}
}

// leadingDigit returns the first digit of n times 10^-scale in base 10000, and its exponent.
func leadingDigit(n *big.Int, scale int64) (digit, exponent int64) {
	digits := n.String()
	decimalExponent := int64(len(digits)) - 1 - scale
	digit, _ = strconv.ParseInt((digits + "000")[:decimalExponent&3+1], 10, 64) // At most four digits.
	return digit, decimalExponent >> 2
}

func shifted(n *big.Int, places int64) *big.Int {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(places), nil)
	return power.Mul(power, n)
}

// divideRounding rounds half up. Neither number is negative.
func divideRounding(a, b *big.Int) *big.Int {
	n := new(big.Int).Rsh(b, 1)
	return n.Quo(n.Add(n, a), b)
}

type intSpread struct{ spread }

const (
	intSquaresWord = 3
	// intSquaresWords holds a square of 126 bits, times 2^63 rows.
	intSquaresWords = 3
)

func (intSpread) size() int { return intSquaresWord + intSquaresWords }

func (intSpread) add(in input) {
	intSum{}.add(in)
	var term [intSquaresWords]uint64
	for row, value := range in.arg.Ints {
		hi, lo := product(value, value)
		wide(term[:]).set(int64(hi), lo)
		wide(term[:]).multiply(in.weights[row])
		wide(in.words(row)[intSquaresWord:][:intSquaresWords]).add(term[:])
	}
}

func (intSpread) merge(into, from []uint64) {
	intSum{}.merge(into[:intSquaresWord], from[:intSquaresWord])
	wide(into[intSquaresWord:]).add(from[intSquaresWord:])
}

func (s intSpread) result(_ state.ID, words []uint64, out *batch.Vector) error {
	if !s.defined(words) {
		out.AppendNull()
		return nil
	}
	numerator, denominator := s.variance(words[valuesWord], words[valuesWord+1:intSquaresWord], words[intSquaresWord:])
	return s.appendNumeric(out, numerator, denominator, 0, 0)
}

// decimalSpread follows the words of its sum with the scale of the squares, and then their total.
type decimalSpread struct {
	spread
	sum decimalSum
}

// decimalSquaresWords holds 76 digits on each side of the point, times 2^63 rows.
const decimalSquaresWords = 9

func (s decimalSpread) size() int { return s.sum.size() + 1 + decimalSquaresWords }

func (s decimalSpread) add(in input) {
	s.sum.add(in)
	var term [decimalSquaresWords]uint64
	for row, value := range in.arg.Decimals {
		if weight := in.weights[row]; weight != 0 {
			wide(term[:]).setSquare(value.Hi, value.Lo)
			wide(term[:]).multiply(weight)
			addAtScale(in.words(row)[s.sum.size():s.size()], term[:], 2*uint64(value.Scale))
		}
	}
}

func (s decimalSpread) merge(into, from []uint64) {
	at := s.sum.size()
	s.sum.merge(into[:at], from[:at])
	addAtScale(into[at:], from[at+1:], from[at])
}

func (s decimalSpread) result(_ state.ID, words []uint64, out *batch.Vector) error {
	if !s.defined(words) {
		out.AppendNull()
		return nil
	}
	at := s.sum.size()
	numerator, denominator := s.variance(words[valuesWord], words[totalWord:scaleCountsWord], words[at+1:])
	return s.appendNumeric(out, numerator, denominator, int64(words[at]), 2*s.sum.shownScale(words))
}

type floatSpread struct{ spread }

const (
	floatSquaresWord  = exactWord + exactWords
	floatSquaresWords = 2 * exactWords
)

func (floatSpread) size() int { return floatSquaresWord + floatSquaresWords }

func (floatSpread) add(in input) {
	floatSum{}.add(in)
	var term [4]uint64
	for row, value := range in.arg.Floats {
		weight := in.weights[row]
		if weight == 0 || math.IsNaN(value) || math.IsInf(value, 0) {
			continue
		}
		mantissa, shift := splitFloat(value)
		// The square starts at bit 2 × shift, which is a word and twice some bit below 32.
		term = [4]uint64{uint64(mantissa)}
		wide(term[:]).multiply(1 << (shift % 32))
		wide(term[:]).setSquare(int64(term[1]), term[0])
		wide(term[:]).multiply(weight)
		wide(in.words(row)[floatSquaresWord:][shift/32 : floatSquaresWords]).add(term[:])
	}
}

func (floatSpread) merge(into, from []uint64) {
	floatSum{}.merge(into[:floatSquaresWord], from[:floatSquaresWord])
	wide(into[floatSquaresWord:]).add(from[floatSquaresWord:])
}

func (s floatSpread) result(_ state.ID, words []uint64, out *batch.Vector) error {
	if !s.defined(words) {
		out.AppendNull()
		return nil
	}
	result := math.NaN()
	if words[nansWord]|words[infinitiesWord]|words[negativeInfinitiesWord] == 0 {
		numerator, denominator := s.variance(words[valuesWord], words[exactWord:floatSquaresWord], words[floatSquaresWord:])
		variance := new(big.Float).SetPrec(fractionBits+1).Quo(new(big.Float).SetInt(numerator), new(big.Float).SetInt(denominator))
		if result, _ = variance.SetMantExp(variance, 2*leastExponent).Float64(); math.IsInf(result, 0) {
			return errFloatOverflow
		}
	}
	if s.root {
		result = math.Sqrt(result)
	}
	out.Floats = append(out.Floats, result)
	return nil
}
