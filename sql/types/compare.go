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
	default:
		return strings.Compare(a.Text, b.Text)
	}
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
