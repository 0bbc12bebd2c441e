package types

import (
	"cmp"
	"strings"
)

// Compare orders two values of type t that are not NULL. Text is ordered by its bytes, as in collation C.
func Compare(t Type, a, b Value) int {
	switch t.Layout() {
	case BoolLayout:
		return compareBools(a.Bool, b.Bool)
	case IntLayout:
		return cmp.Compare(a.Int, b.Int)
	case FloatLayout:
		return CompareFloats(a.Float, b.Float)
	case DecimalLayout:
		return a.Decimal.Cmp(b.Decimal)
	case SpanLayout:
		return a.Span.Cmp(b.Span)
	}
	switch t.Kind {
	case Array, Row:
		return compareElements(t.Elements(a.Text), t.Elements(b.Text))
	case JSONB:
		return JSON(a.Text).Cmp(JSON(b.Text))
	default:
		return strings.Compare(a.Text, b.Text)
	}
}

// compareElements goes by the first pair that differs. A NULL equals a NULL, and is greater than any value.
func compareElements(a, b Elements) int {
	for a.More() && b.More() {
		t := a.Type()
		x, y := a.Next(), b.Next()
		order := compareBools(x.Null, y.Null)
		if !x.Null && !y.Null {
			order = Compare(t, x, y)
		}
		if order != 0 {
			return order
		}
	}
	return compareBools(a.More(), b.More())
}

// CompareFloats orders floats as PostgreSQL does: NaN equals NaN and is greatest, and -0 equals 0.
func CompareFloats(a, b float64) int {
	// cmp puts NaN first, so the mirror image puts it last.
	return cmp.Compare(-b, -a)
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}
