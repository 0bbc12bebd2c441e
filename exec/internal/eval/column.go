package eval

import (
	"slices"
	"unsafe"

	"github.com/millrace-sql/millrace/sql/types"
)

// A column is a vector on its way through an expression. Unlike batch.Vector it holds text as strings,
// which point into the batch, a constant or an arena, so that choosing and slicing text copies nothing.
// Whatever outlives one evaluation must clone them.
type column struct {
	valid    bitmap
	bools    []bool
	ints     []int64
	floats   []float64
	decimals []types.Decimal
	spans    []types.Span
	texts    []string
}

type element interface {
	bool | int64 | float64 | types.Decimal | types.Span | string
}

func slot[T element](c *column) *[]T {
	for _, field := range [...]any{&c.ints, &c.bools, &c.texts, &c.floats, &c.decimals} {
		if found, ok := field.(*[]T); ok {
			return found
		}
	}
	return any(&c.spans).(*[]T)
}

func values[T element](c *column) []T { return *slot[T](c) }

// resize gives c that many values. They are whatever its buffer last held.
func resize[T element](c *column, rows int) []T {
	field := slot[T](c)
	*field = slices.Grow((*field)[:0], rows)[:rows]
	return *field
}

// view returns bytes as a string that lasts only until they change.
func view(bytes []byte) string { return unsafe.String(unsafe.SliceData(bytes), len(bytes)) }

// A bitmap is a set of rows. As in batch.Vector, it has every row past its end, so an empty one has all rows.
type bitmap []byte

func (m bitmap) has(row int) bool { return row>>3 >= len(m) || m[row>>3]&(1<<(row&7)) != 0 }

// covers reports whether m has every row of other.
func (m bitmap) covers(other bitmap) bool {
	for i, bits := range m {
		if bits != 0xFF && (i >= len(other) || other[i]&^bits != 0) {
			return false
		}
	}
	return true
}

func (m bitmap) add(row int) {
	if row>>3 < len(m) {
		m[row>>3] |= 1 << (row & 7)
	}
}

func (m *bitmap) extend(bytes int) {
	for len(*m) < bytes {
		*m = append(*m, 0xFF)
	}
}

func (m *bitmap) remove(row int) {
	m.extend(row>>3 + 1)
	(*m)[row>>3] &^= 1 << (row & 7)
}

func (m *bitmap) set(other bitmap) { *m = append((*m)[:0], other...) }

func (m *bitmap) intersect(other bitmap) {
	m.extend(len(other))
	for i, bits := range other {
		(*m)[i] &= bits
	}
}

// setOnly leaves m with just the given rows out of the first count.
func (m *bitmap) setOnly(rows []int32, count int) {
	*m = slices.Grow((*m)[:0], count/8+1)[:count/8]
	clear(*m)
	if count%8 != 0 {
		*m = append(*m, 0xFF<<(count%8))
	}
	for _, row := range rows {
		m.add(int(row))
	}
}
