package aggregate

import (
	"math/bits"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
)

// newBitwise returns bit_or, or bit_and if all is set, which is bit_or with the values and the result inverted.
func newBitwise(all, retracts bool) accumulator {
	flip := -uint64(oneIf(all))
	if retracts {
		return bitCounts{flip}
	}
	return bitUnion{flip}
}

func appendBits(out *batch.Vector, words []uint64, result uint64) {
	if words[valuesWord] == 0 {
		out.AppendNull()
	} else {
		out.Ints = append(out.Ints, int64(result))
	}
}

// bitUnion counts the values, and then has the bits that any of them set.
type bitUnion struct{ flip uint64 }

func (bitUnion) size() int { return 2 }

func (u bitUnion) add(in input) {
	for row, value := range in.arg.Ints {
		if weight := in.weights[row]; weight != 0 {
			u.merge(in.words(row), []uint64{uint64(weight), uint64(value) ^ u.flip})
		}
	}
}

func (bitUnion) merge(into, from []uint64) { into[0], into[1] = into[0]+from[0], into[1]|from[1] }

func (u bitUnion) result(_ state.ID, words []uint64, out *batch.Vector) error {
	appendBits(out, words, words[1]^u.flip)
	return nil
}

// bitCounts counts the values, and then for each bit those that set it.
type bitCounts struct{ flip uint64 }

func (bitCounts) size() int { return 1 + 64 }

func (c bitCounts) add(in input) {
	for row, value := range in.arg.Ints {
		words, weight := in.words(row), uint64(in.weights[row])
		words[valuesWord] += weight
		for rest := uint64(value) ^ c.flip; rest != 0; rest &= rest - 1 {
			words[1+bits.TrailingZeros64(rest)] += weight
		}
	}
}

func (bitCounts) merge(into, from []uint64) { addCounts(into, from) }

func (c bitCounts) result(_ state.ID, words []uint64, out *batch.Vector) error {
	union := uint64(0)
	for bit, count := range words[1:] {
		union |= uint64(oneIf(count != 0)) << bit
	}
	appendBits(out, words, union^c.flip)
	return nil
}

// parity is bit_xor, which undoes itself.
type parity struct{}

func (parity) size() int { return 2 }

func (p parity) add(in input) {
	for row, value := range in.arg.Ints {
		weight := in.weights[row]
		p.merge(in.words(row), []uint64{uint64(weight), uint64(value * (weight & 1))})
	}
}

func (parity) merge(into, from []uint64) { into[0], into[1] = into[0]+from[0], into[1]^from[1] }

func (parity) result(_ state.ID, words []uint64, out *batch.Vector) error {
	appendBits(out, words, words[1])
	return nil
}
