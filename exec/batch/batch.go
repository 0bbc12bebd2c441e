package batch

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	// DefaultRows is the size of a batch where no job graph sets one.
	DefaultRows = jobgraph.DefaultBatchRows
	// TargetBytes ends a batch of wide rows early. A batch may pass it by what one append adds.
	TargetBytes = 4 << 20

	// NoWatermark is the watermark before any row is seen. EndOfTime is the watermark of a finished input.
	NoWatermark = math.MinInt64
	EndOfTime   = math.MaxInt64
	// NoPosition stands for a row that no longer maps to one place in a source.
	NoPosition = -1
)

// A Batch is a run of changes. A change is a row with a signed weight: an update is -old, +new.
// Whoever is handed a batch borrows it until the call returns, and must not change it.
type Batch struct {
	Len  int
	Cols []*Vector

	// Each of the next four is either empty or has one entry for each row.

	// Weights is empty if every weight is +1.
	Weights []int64
	// Watermarks holds each row's own watermark, which decides whether it is late.
	// It may be empty if no row is behind its watermark.
	Watermarks []int64
	// Positions holds each row's place in Split of Source, for the report of a rejected row.
	Positions []int64
	// Serials tells apart the source rows that may be late, so that one which takes several branches of a query
	// is rejected once. It is 0 where not known, and means nothing in another process.
	Serials []int64

	Source, Split string
}

// New returns an empty batch.
func New(columnTypes []types.Type) *Batch {
	b := &Batch{Cols: make([]*Vector, len(columnTypes))}
	for i, t := range columnTypes {
		b.Cols[i] = NewVector(t)
	}
	return b
}

// Types returns the type of each column.
func (b *Batch) Types() []types.Type {
	columnTypes := make([]types.Type, len(b.Cols))
	for i, col := range b.Cols {
		columnTypes[i] = col.Type
	}
	return columnTypes
}

// Reset empties b and keeps its buffers.
func (b *Batch) Reset() {
	for _, col := range b.Cols {
		col.Reset()
	}
	*b = Batch{Cols: b.Cols, Weights: b.Weights[:0], Watermarks: b.Watermarks[:0], Positions: b.Positions[:0], Serials: b.Serials[:0]}
}

// Size returns the bytes that the rows take.
func (b *Batch) Size() int {
	size := 8 * (len(b.Weights) + len(b.Watermarks) + len(b.Positions) + len(b.Serials))
	for _, col := range b.Cols {
		size += col.Size()
	}
	return size
}

// Full reports whether b has reached the given number of rows, or TargetBytes.
func (b *Batch) Full(rows int) bool { return b.Len >= rows || b.Size() >= TargetBytes }

// Weight returns a row's weight.
func (b *Batch) Weight(row int) int64 {
	if len(b.Weights) == 0 {
		return 1
	}
	return b.Weights[row]
}

// Select returns a view of some columns of b, which shares its buffers.
func (b *Batch) Select(columns []int) *Batch {
	view := *b
	view.Cols = make([]*Vector, len(columns))
	for i, column := range columns {
		view.Cols[i] = b.Cols[column]
	}
	return &view
}

// AppendValues adds one row of weight +1 to a batch that has no weights, watermarks or positions.
func (b *Batch) AppendValues(row ...types.Value) {
	for i, value := range row {
		b.Cols[i].AppendValue(value)
	}
	b.Len++
}

// AppendRows adds the given rows of src, which has the same columns.
func (b *Batch) AppendRows(src *Batch, rows []int32) {
	for i, col := range b.Cols {
		col.AppendRows(src.Cols[i], rows)
	}
	b.appendSides(src, len(rows), func(dst, side []int64) []int64 { return gather(dst, side, rows) })
}

// AppendRange adds the rows [from, to) of src, which has the same columns.
func (b *Batch) AppendRange(src *Batch, from, to int) {
	for i, col := range b.Cols {
		col.AppendRange(src.Cols[i], from, to)
	}
	b.appendSides(src, to-from, func(dst, side []int64) []int64 { return append(dst, side[from:to]...) })
}

// Append adds all rows of src, which has the same columns.
func (b *Batch) Append(src *Batch) { b.AppendRange(src, 0, src.Len) }

// Clone returns a copy of b that the caller owns.
func (b *Batch) Clone() *Batch {
	clone := New(b.Types())
	clone.Append(b)
	return clone
}

func (b *Batch) appendSides(src *Batch, added int, pick func(dst, side []int64) []int64) {
	extend := func(dst, side []int64, absent int64) []int64 {
		switch {
		case len(side) > 0:
			return pick(fill(dst, b.Len, absent), side)
		case len(dst) > 0:
			return fill(dst, b.Len+added, absent)
		default:
			return dst
		}
	}
	b.Weights = extend(b.Weights, src.Weights, 1)
	b.Watermarks = extend(b.Watermarks, src.Watermarks, NoWatermark)
	b.Positions = extend(b.Positions, src.Positions, NoPosition)
	b.Serials = extend(b.Serials, src.Serials, 0)
	if b.Len == 0 {
		b.Source, b.Split = src.Source, src.Split
	} else if b.Source != src.Source || b.Split != src.Split {
		b.Source, b.Split = "", ""
	}
	b.Len += added
}

func fill(side []int64, length int, value int64) []int64 {
	for len(side) < length {
		side = append(side, value)
	}
	return side
}

// AllRows returns the selection 0, 1, …, count-1, reusing the memory of rows.
func AllRows(rows []int32, count int) []int32 {
	rows = slices.Grow(rows[:0], count)[:count]
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}
