package jsonl

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-sql/millrace/exec/internal/format"
)

const (
	blockBytes = 64
	// stopsPadding lets nextStop load whole words at the end of the bitmap.
	stopsPadding = 16
)

// markStops returns a bitmap, in dst's memory, of the bytes that stop the scan of a plain string:
// quotes, backslashes, control characters and all that is not ASCII. data has format.Padding spare capacity.
func markStops(dst, data []byte) []byte {
	data = data[:(len(data)+blockBytes-1)/blockBytes*blockBytes]
	dst = slices.Grow(dst[:0], len(data)/8+stopsPadding)[:len(data)/8]
	markBlocks(dst, data)
	return dst
}

// markWords is markBlocks for any processor.
func markWords(dst, data []byte) {
	const (
		low, top = 0x7F * format.EachByte, 0x80 * format.EachByte
		// gather moves the top bit of each byte into the top byte.
		gather = 0x0002040810204081
	)
	for i := range dst {
		word := binary.LittleEndian.Uint64(data[8*i:])
		ascii := word & low
		// Flipping bit 1 moves the quote just above the control characters, so one comparison finds both.
		ordinary := (ascii ^ 2*format.EachByte + (0x80-0x21)*format.EachByte) & (ascii ^ '\\'*format.EachByte + low)
		dst[i] = byte((^ordinary | word) & top * gather >> 56)
	}
}
