package eval

import (
	"strconv"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// cast changes the kind and then applies the modifiers. A step that changes no value gets no node.
// It returns nil if there is no such cast.
func cast(e scalar.Expr, arg node) node {
	from, to := e.Args[0].Type, e.Type
	if _, err := scalar.Cast(scalar.Null(from), to, scalar.Explicit); err != nil {
		return nil
	}
	if k := conversion(from.Kind, to); k != nil {
		arg = strict(k, arg)
	}
	switch {
	case !to.Limited || from.Equal(to):
		return arg
	case to.Kind == types.Numeric:
		return strict(fitDecimals(to), arg)
	case to.Kind != types.Varchar:
		return strict(unary(func(micros int64) (int64, error) { return types.FitTimestamp(to, micros) }), arg)
	case e.Op == scalar.OpAssign:
		return strict(layoutOf(to).parse(to), arg)
	default:
		return strict(total(func(s string) string { return left(s, int64(to.Precision)) }), arg)
	}
}

// conversion returns the kernel of a valid cast, or nil if values keep their form.
func conversion(from types.Kind, to types.Type) kernel {
	fromLayout, toLayout := types.Of(from).Layout(), to.Layout()
	switch {
	case from == to.Kind, fromLayout == types.BytesLayout && toLayout == types.BytesLayout:
		return nil
	case fromLayout == types.BytesLayout:
		return layoutOf(to).parse(to)
	case toLayout == types.BytesLayout:
		return toText(types.Of(from))
	case from == types.Bool:
		return total(boolToInt)
	case to.Kind == types.Bool:
		return total(func(n int64) bool { return n != 0 })
	case from == types.Date:
		return total(func(days int64) int64 { return days * types.MicrosPerDay })
	case to.Kind == types.Date:
		return timestampsToDates
	case from == types.Timestamp || from == types.Timestamptz:
		return nil
	case fromLayout == types.IntLayout:
		return fromInteger(from, to.Kind)
	case fromLayout == types.FloatLayout:
		return fromFloat(from, to)
	case toLayout == types.IntLayout:
		return unary(integerOf(to.Kind).fromDecimal)
	default:
		return total(func(d types.Decimal) float64 { return decimalToFloat(d, to.Kind) })
	}
}

func fromInteger(from, to types.Kind) kernel {
	switch {
	case to == types.Numeric:
		return integersToDecimals
	case to == types.Float8:
		return integersToFloats
	case to == types.Float4:
		return total(func(n int64) float64 { return float64(float32(n)) })
	case to.Bits() < from.Bits():
		return integerOf(to).fromInteger
	default:
		return nil
	}
}

func fromFloat(from types.Kind, to types.Type) kernel {
	switch to.Kind {
	case types.Float8:
		return nil
	case types.Float4:
		return unary(floatToReal)
	case types.Numeric:
		return floatsToDecimals(from, to)
	default:
		return unary(integerOf(to.Kind).fromFloat)
	}
}

func integersToFloats(c *call) {
	a, _, out := operands[int64, int64, float64](c)
	for row, n := range a {
		out[row] = float64(n)
	}
}

func timestampsToDates(c *call) {
	a, _, out := operands[int64, int64, int64](c)
	for row, micros := range a {
		out[row], _ = types.SplitTimestamp(micros)
	}
}

func toText(from types.Type) kernel {
	if from.Kind == types.Bool {
		return total(strconv.FormatBool)
	}
	l := layoutOf(from)
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		return types.AppendText(dst, from, l.value(c.args[0], row)), nil
	})
}
