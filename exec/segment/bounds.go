package segment

import (
	"encoding/binary"
	"math"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Bound sums up one column of integers, dates or times in a segment. Min is above Max if every value is NULL.
type Bound struct {
	Min, Max int64
	Nulls    bool
}

func noBounds(columns int) []Bound {
	bounds := make([]Bound, columns)
	for i := range bounds {
		bounds[i] = Bound{Min: math.MaxInt64, Max: math.MinInt64}
	}
	return bounds
}

func (b *Bound) widen(v *batch.Vector) {
	low, high, nullable := b.Min, b.Max, v.MayHaveNulls()
	for row, value := range v.Ints {
		if nullable && v.IsNull(row) {
			b.Nulls = true
		} else {
			low, high = min(low, value), max(high, value)
		}
	}
	b.Min, b.Max = low, high
}

// Bounds returns the table.Part.Bounds of the rows added since the last Finish. Each column of types.IntLayout has
// three varints there: twice its position, plus 1 if it has a NULL, then its least value and its greatest.
func (w *Writer) Bounds() []byte {
	var encoded []byte
	for i, b := range w.bounds {
		if w.gathered.Cols[i].Type.Layout() != types.IntLayout {
			continue
		}
		tag := int64(2 * i)
		if b.Nulls {
			tag++
		}
		for _, number := range [...]int64{tag, b.Min, b.Max} {
			encoded = binary.AppendVarint(encoded, number)
		}
	}
	return encoded
}

// BoundOf finds a column in a table.Part.Bounds. If it is not there, the Bound allows every value.
func BoundOf(encoded []byte, column int) Bound {
	for {
		var numbers [3]int64
		for i := range numbers {
			number, length := binary.Varint(encoded)
			if length <= 0 {
				return Bound{Min: math.MinInt64, Max: math.MaxInt64, Nulls: true}
			}
			numbers[i], encoded = number, encoded[length:]
		}
		if numbers[0]/2 == int64(column) {
			return Bound{Min: numbers[1], Max: numbers[2], Nulls: numbers[0]%2 == 1}
		}
	}
}
