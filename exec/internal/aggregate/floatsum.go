package aggregate

import (
	"math"
	"math/big"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// floatSum is sum or avg of floats. It adds them exactly, as multiples of the least float64, and rounds once
// at the end. Adding in floating point would lose 1 for good once 1e20 had come and gone.
type floatSum struct{ mean bool }

const (
	nansWord = valuesWord + 1 + iota
	infinitiesWord
	negativeInfinitiesWord
	exactWord

	// exactWords holds the 2,098 bits that finite floats span, times 2^63 rows.
	exactWords    = 34
	leastExponent = -1074
	fractionBits  = 52
)

func (floatSum) size() int { return exactWord + exactWords }

func (floatSum) add(in input) {
	for row, value := range in.arg.Floats {
		weight := in.weights[row]
		if weight == 0 {
			continue
		}
		words := in.words(row)
		words[valuesWord] += uint64(weight)
		switch {
		case math.IsNaN(value):
			words[nansWord] += uint64(weight)
		case math.IsInf(value, 1):
			words[infinitiesWord] += uint64(weight)
		case math.IsInf(value, -1):
			words[negativeInfinitiesWord] += uint64(weight)
		default:
			addFinite(words[exactWord:][:exactWords], value, weight)
		}
	}
}

var errFloatOverflow = sql.Errorf(sql.NumericValueOutOfRange, "value out of range: overflow")

// splitFloat returns the size of a finite value as mantissa × 2^shift least floats.
func splitFloat(value float64) (mantissa int64, shift uint64) {
	raw := math.Float64bits(value)
	mantissa, shift = int64(raw&(1<<fractionBits-1)), raw>>fractionBits&0x7FF
	if shift > 0 { // A normal number has a hidden leading bit.
		return mantissa | 1<<fractionBits, shift - 1
	}
	return mantissa, shift
}

func addFinite(total wide, value float64, weight int64) {
	mantissa, shift := splitFloat(value)
	if value < 0 {
		mantissa = -mantissa
	}
	hi, lo := product(mantissa, weight)
	word, bit := shift/64, shift%64
	total[word:].add(wide{lo << bit, hi<<bit | lo>>(64-bit), uint64(int64(hi) >> (64 - bit))})
}

func (floatSum) merge(into, from []uint64) {
	addCounts(into[:exactWord], from[:exactWord])
	wide(into[exactWord:]).add(from[exactWord:])
}

func (s floatSum) result(_ state.ID, words []uint64, out *batch.Vector) error {
	var result float64
	switch up, down := words[infinitiesWord] != 0, words[negativeInfinitiesWord] != 0; {
	case words[valuesWord] == 0:
		out.AppendNull()
		return nil
	case words[nansWord] != 0 || up && down:
		result = math.NaN()
	case up:
		result = math.Inf(1)
	case down:
		result = math.Inf(-1)
	default:
		if result = round(words[exactWord:], out.Type.Kind); math.IsInf(result, 0) {
			return errFloatOverflow
		}
		if s.mean {
			result /= float64(words[valuesWord])
		}
	}
	out.Floats = append(out.Floats, result)
	return nil
}

func round(total wide, kind types.Kind) float64 {
	exact := new(big.Float).SetInt(total.big())
	exact.SetMantExp(exact, leastExponent)
	if kind == types.Float4 {
		rounded, _ := exact.Float32()
		return float64(rounded)
	}
	rounded, _ := exact.Float64()
	return rounded
}
