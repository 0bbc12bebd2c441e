package eval

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/types"
)

// A layout does the work that is the same for every type but for the element's Go type.
// Its methods handle whole columns, so the interface costs nothing for each row.
type layout interface {
	resize(c *column, rows int)
	fill(c *column, value types.Value)
	// value returns a row that is not NULL. Its text is a view.
	value(c *column, row int) types.Value
	// copyRows copies some rows of src, NULL or not, to the same rows of dst.
	copyRows(dst, src *column, rows []int32)
	// equal and less compare two columns. invert negates the answers. Rows that are NULL in either get any answer.
	equal(out []bool, a, b *column, invert bool)
	less(out []bool, a, b *column, invert bool)

	identity() kernel
	// extreme returns the kernel of greatest for a sign of 1, and of least for -1.
	extreme(sign int) kernel
	member(list []types.Value) kernel
	parse(t types.Type, zone types.Zone) kernel
	// produce makes a kernel of a function whose result may be NULL, and whose type is known only at run time.
	produce(f func(c *call, row int) types.Value) kernel
}

var layouts = [...]layout{
	types.BoolLayout: elements[bool]{
		func(v types.Value) bool { return v.Bool }, func(b bool) types.Value { return types.Value{Bool: b} },
		func(a, b bool) int { return cmp.Compare(boolToInt(a), boolToInt(b)) },
	},
	types.IntLayout: ordered[int64]{elements[int64]{
		func(v types.Value) int64 { return v.Int }, func(n int64) types.Value { return types.Value{Int: n} },
		cmp.Compare[int64],
	}},
	types.FloatLayout: floats{elements[float64]{
		func(v types.Value) float64 { return v.Float }, func(f float64) types.Value { return types.Value{Float: f} },
		types.CompareFloats,
	}},
	types.DecimalLayout: decimals{elements[types.Decimal]{
		func(v types.Value) types.Decimal { return v.Decimal }, func(d types.Decimal) types.Value { return types.Value{Decimal: d} },
		types.Decimal.Cmp,
	}},
	types.SpanLayout: elements[types.Span]{
		func(v types.Value) types.Span { return v.Span }, func(s types.Span) types.Value { return types.Value{Span: s} },
		types.Span.Cmp,
	},
	types.BytesLayout: ordered[string]{elements[string]{textOf, textValue, strings.Compare}},
}

func textOf(v types.Value) string    { return v.Text }
func textValue(s string) types.Value { return types.Value{Text: s} }

func layoutOf(t types.Type) layout {
	if t.Layout() == types.BytesLayout && !t.HasOneForm() {
		return elements[string]{textOf, textValue, func(a, b string) int { return types.Compare(t, textValue(a), textValue(b)) }}
	}
	return layouts[t.Layout()]
}

func boolToInt(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// elements is a layout that compares through a function.
type elements[T element] struct {
	unwrap  func(types.Value) T
	wrap    func(T) types.Value
	compare func(a, b T) int
}

func (elements[T]) resize(c *column, rows int) { resize[T](c, rows) }

func (l elements[T]) fill(c *column, value types.Value) {
	out, repeated := values[T](c), l.unwrap(value)
	for row := range out {
		out[row] = repeated
	}
}

func (l elements[T]) value(c *column, row int) types.Value { return l.wrap(values[T](c)[row]) }

func (elements[T]) copyRows(dst, src *column, rows []int32) {
	to, from := values[T](dst), values[T](src)
	for _, row := range rows {
		if to[row] = from[row]; !src.valid.has(int(row)) {
			dst.valid.remove(int(row))
		}
	}
}

func (l elements[T]) equal(out []bool, a, b *column, invert bool) { l.test(out, a, b, 0, invert) }
func (l elements[T]) less(out []bool, a, b *column, invert bool)  { l.test(out, a, b, -1, invert) }

func (l elements[T]) test(out []bool, a, b *column, order int, invert bool) {
	x, y := values[T](a), values[T](b)
	for row := range out {
		out[row] = a.valid.has(row) && b.valid.has(row) && (l.compare(x[row], y[row]) == order) != invert
	}
}

func (elements[T]) identity() kernel {
	return func(c *call) {
		copy(resize[T](&c.out, c.rows), values[T](c.args[0]))
		c.out.valid.intersect(c.args[0].valid)
	}
}

func (l elements[T]) extreme(sign int) kernel {
	return func(c *call) {
		out := resize[T](&c.out, c.rows)
		c.out.valid.setOnly(nil, c.rows)
		for _, arg := range c.args {
			for row, value := range values[T](arg)[:c.rows] {
				if arg.valid.has(row) && (!c.out.valid.has(row) || l.compare(value, out[row]) == sign) {
					out[row] = value
					c.out.valid.add(row)
				}
			}
		}
	}
}

func (l elements[T]) member(list []types.Value) kernel {
	var sorted []T
	var otherwise error
	for _, value := range list {
		if value.Null {
			otherwise = errNull
		} else {
			sorted = append(sorted, l.unwrap(value))
		}
	}
	slices.SortFunc(sorted, l.compare)
	return unary(func(value T) (bool, error) {
		if _, found := slices.BinarySearchFunc(sorted, value, l.compare); found {
			return true, nil
		}
		return false, otherwise
	})
}

func (l elements[T]) parse(t types.Type, zone types.Zone) kernel {
	return unary(func(text string) (T, error) {
		value, err := zone.Parse(t, text)
		return l.unwrap(value), err
	})
}

func (l elements[T]) produce(f func(c *call, row int) types.Value) kernel {
	return each(func(c *call, row int) (T, error) {
		value := f(c, row)
		if value.Null {
			return l.unwrap(value), errNull
		}
		return l.unwrap(value), nil
	})
}

// ordered is a layout that compares with Go's operators.
type ordered[T int64 | string] struct{ elements[T] }

func (ordered[T]) equal(out []bool, a, b *column, invert bool) {
	x, y := values[T](a)[:len(out)], values[T](b)[:len(out)]
	for row := range out {
		out[row] = (x[row] == y[row]) != invert
	}
}

func (ordered[T]) less(out []bool, a, b *column, invert bool) {
	x, y := values[T](a)[:len(out)], values[T](b)[:len(out)]
	for row := range out {
		out[row] = (x[row] < y[row]) != invert
	}
}

// floats is a layout that compares as types.CompareFloats does, without the call.
type floats struct{ elements[float64] }

func (floats) equal(out []bool, a, b *column, invert bool) {
	x, y := a.floats[:len(out)], b.floats[:len(out)]
	for row := range out {
		out[row] = (math.IsNaN(x[row]) && math.IsNaN(y[row]) || x[row] == y[row]) != invert
	}
}

func (floats) less(out []bool, a, b *column, invert bool) {
	x, y := a.floats[:len(out)], b.floats[:len(out)]
	for row := range out {
		out[row] = (math.IsNaN(y[row]) && !math.IsNaN(x[row]) || x[row] < y[row]) != invert
	}
}
