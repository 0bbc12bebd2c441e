package store

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
)

// ranges are those of a table.Scan. A wanted row is in all of them.
type ranges []table.Range

func (rs ranges) contain(b *batch.Batch, row int) bool {
	for _, r := range rs {
		if v := b.Cols[r.Column]; v.IsNull(row) || v.Ints[row] < r.Min || v.Ints[row] > r.Max {
			return false
		}
	}
	return true
}

// exclude reports that the bounds of a span's piece rule out any wanted row.
func (rs ranges) exclude(s span) bool {
	return slices.ContainsFunc(rs, func(r table.Range) bool {
		bound := segment.BoundOf(s.piece.Bounds, r.Column)
		return max(bound.Min, r.Min) > min(bound.Max, r.Max)
	})
}
