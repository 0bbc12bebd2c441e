package rowcode

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/types"
)

// Leads returns a number for each row of v, reusing the memory of dst. A row with a lesser number sorts first in the
// given direction. Rows with the same number may or may not tie.
func Leads(dst []uint64, v *batch.Vector, descending, nullsFirst bool) []uint64 {
	dst = slices.Grow(dst[:0], v.Len())[:v.Len()]
	if v.Type.Layout() == types.IntLayout {
		flip := uint64(signBit)
		if descending {
			flip = ^flip
		}
		for row, n := range v.Ints {
			dst[row] = uint64(n) ^ flip
		}
	} else {
		var key []byte
		for row := range dst {
			key = append(AppendOrdered(key[:0], v, row, descending, nullsFirst), 0, 0, 0, 0, 0, 0, 0, 0)
			dst[row] = binary.BigEndian.Uint64(key[1:])
		}
	}
	null := uint64(math.MaxUint64)
	if nullsFirst {
		null = 0
	}
	for row := range min(len(dst), 8*len(v.Valid)) {
		if v.IsNull(row) {
			dst[row] = null
		}
	}
	return dst
}
