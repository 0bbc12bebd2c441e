package aggregate

import (
	"math/big"
	"math/bits"
	"slices"
)

// A wide is a two's complement integer, least significant word first. Each sum makes its own wide enough
// never to wrap, so an overflow that a later retraction undoes leaves no trace.
type wide []uint64

// add adds a signed number that has no more words than w.
func (w wide) add(other wide) {
	extension, carry := uint64(int64(other[len(other)-1])>>63), uint64(0)
	for i, word := range other {
		w[i], carry = bits.Add64(w[i], word, carry)
	}
	// Once the carry and the extension cancel out, the higher words stay as they are.
	for i := len(other); i < len(w) && extension+carry != 0; i++ {
		w[i], carry = bits.Add64(w[i], extension, carry)
	}
}

// set makes w the signed 128-bit number hi, lo.
func (w wide) set(hi int64, lo uint64) {
	w[0], w[1] = lo, uint64(hi)
	for i := range w[2:] {
		w[2+i] = uint64(hi >> 63)
	}
}

// setSquare makes w, of at least four words, the square of the signed 128-bit number hi, lo.
func (w wide) setSquare(hi int64, lo uint64) {
	size := wide{lo, uint64(hi)}
	if hi < 0 {
		size.negate()
	}
	clear(w)
	w[1], w[0] = bits.Mul64(size[0], size[0])
	w[3], w[2] = bits.Mul64(size[1], size[1])
	crossHi, crossLo := bits.Mul64(size[0], size[1]<<1)
	w[1:].add(wide{crossLo, crossHi, 0})
}

func (w wide) multiply(factor int64) {
	if factor < 0 {
		w.negate()
		factor = -factor
	}
	carry := uint64(0)
	for i := range w {
		hi, lo := bits.Mul64(w[i], uint64(factor))
		w[i], carry = bits.Add64(lo, carry, 0)
		carry += hi
	}
}

func (w wide) multiplyByPowerOfTen(exponent uint64) {
	for range exponent {
		w.multiply(10)
	}
}

func (w wide) negate() {
	borrow := uint64(0)
	for i := range w {
		w[i], borrow = bits.Sub64(0, w[i], borrow)
	}
}

// small returns w if it fits 64 bits.
func (w wide) small() (int64, bool) {
	extension := uint64(int64(w[0]) >> 63)
	return int64(w[0]), !slices.ContainsFunc(w[1:], func(word uint64) bool { return word != extension })
}

func (w wide) big() *big.Int {
	size, negative := slices.Clone(w), int64(w[len(w)-1]) < 0
	if negative {
		size.negate()
	}
	words := make([]big.Word, len(size))
	for i, word := range size {
		words[i] = big.Word(word)
	}
	n := new(big.Int).SetBits(words)
	if negative {
		n.Neg(n)
	}
	return n
}

// product returns a × b as a signed 128-bit number.
func product(a, b int64) (hi, lo uint64) {
	hi, lo = bits.Mul64(uint64(a), uint64(b))
	return hi - uint64(a>>63&b) - uint64(b>>63&a), lo
}
