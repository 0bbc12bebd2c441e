package eval

import (
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/exec/internal/timetext"
	"github.com/millrace-sql/millrace/sql"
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
	if from.Kind == to.Kind && from != to && (to.Kind == types.Array || to.Kind == types.Row) {
		return strict(castParts(e), arg)
	}
	if e.Zone != "" && !from.IsText() && !to.IsText() {
		return castInZone(e, arg)
	}
	if k := conversion(from, to, zoneOf(e)); k != nil {
		arg = strict(k, arg)
	}
	switch {
	case !to.Limited || from.Equal(to):
		return arg
	case to.Kind == types.Numeric:
		return strict(fitDecimals(to), arg)
	case to.Kind == types.Time:
		return strict(unary(func(micros int64) (int64, error) { return types.FitTime(to, micros) }), arg)
	case to.Kind != types.Varchar:
		return strict(unary(func(micros int64) (int64, error) { return types.FitTimestamp(to, micros) }), arg)
	case e.Op == scalar.OpAssign:
		return strict(layoutOf(to).parse(to, types.Zone{}), arg)
	default:
		return strict(total(func(s string) string { return left(s, int64(to.Precision)) }), arg)
	}
}

// conversion returns the kernel of a valid cast, or nil if values keep their form.
func conversion(source, to types.Type, zone types.Zone) kernel {
	from, fromLayout, toLayout := source.Kind, source.Layout(), to.Layout()
	switch {
	case from == to.Kind, source.IsText() && to.IsText() && to.Kind != types.Name && to.Kind != types.Char:
		return nil
	case source.IsText() && to.Kind == types.JSONB:
		return building(func(dst []byte, c *call, row int) ([]byte, error) {
			return types.AppendParsedJSON(dst, c.args[0].texts[row])
		})
	case source.IsText():
		return layoutOf(to).parse(to, zone)
	case to.Kind == types.Name || to.Kind == types.Char:
		l := layoutOf(source)
		return each(func(c *call, row int) (string, error) {
			v, err := types.Parse(to, string(zone.AppendText(nil, source, l.value(c.args[0], row))))
			return v.Text, err
		})
	case to.IsText():
		return toText(source, zone)
	case from == types.OID || from.IsReference() || to.Kind == types.OID:
		return oidConversion(from, to.Kind)
	case from == types.JSONB:
		return fromJSON(to)
	case from == types.Time:
		return total(func(micros int64) types.Span { return types.Span{Micros: micros} })
	case from == types.Interval:
		return total(func(s types.Span) int64 { return timeOfDay(s.Micros) })
	case to.Kind == types.Time:
		return total(timeOfDay)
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

func timeOfDay(micros int64) int64 { return micros - floorTo(micros, types.MicrosPerDay) }

// fromJSON converts a JSON number or boolean.
func fromJSON(to types.Type) kernel {
	switch to.Layout() {
	case types.BoolLayout:
		return fromJSONScalar(types.JSONBool, to, to, func(v types.Value) (bool, error) { return v.Bool, nil })
	case types.FloatLayout:
		return fromJSONScalar(types.JSONNumber, to, to, func(v types.Value) (float64, error) { return v.Float, nil })
	case types.DecimalLayout:
		return fromJSONScalar(types.JSONNumber, to, to, func(v types.Value) (types.Decimal, error) { return v.Decimal, nil })
	default:
		whole, round := types.Type{Kind: types.Numeric, Limited: true, Precision: types.MaxDigits}, integerOf(to.Kind).fromDecimal
		return fromJSONScalar(types.JSONNumber, whole, to, func(v types.Value) (int64, error) { return round(v.Decimal) })
	}
}

func fromJSONScalar[R element](kind types.JSONKind, via, to types.Type, finish func(types.Value) (R, error)) kernel {
	return unary(func(encoded string) (none R, _ error) {
		j := types.JSON(encoded)
		if j.Kind() != kind {
			found := strings.Replace(j.Kind().String(), "number", "numeric", 1)
			return none, sql.Errorf(sql.InvalidParameterValue, "cannot cast jsonb %s to type %s", found, to.Kind)
		}
		v, err := types.Parse(via, j.Scalar())
		if err != nil {
			return none, err
		}
		return finish(v)
	})
}

// A tryCast forgets the failures of its cast, which leave those rows NULL, and keeps those of its argument.
type tryCast struct {
	arg, cast node
	operand   evaluated
}

// An evaluated is a node whose column is already there.
type evaluated struct{ out *column }

func (n *evaluated) eval(*pass, bitmap) *column { return n.out }

func newTryCast(e scalar.Expr, arg node) node {
	n := &tryCast{arg: arg}
	e.Op = scalar.OpCast
	if n.cast = cast(e, &n.operand); n.cast == nil {
		return nil
	}
	return n
}

func (n *tryCast) eval(p *pass, live bitmap) *column {
	n.operand.out = n.arg.eval(p, live)
	earlier := len(p.failures)
	out := n.cast.eval(p, live)
	p.failures = p.failures[:earlier]
	return out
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

func toText(from types.Type, zone types.Zone) kernel {
	if from.Kind == types.Bool {
		return total(strconv.FormatBool)
	}
	if from.Kind == types.Timestamp {
		var printer timetext.Printer
		return building(func(dst []byte, c *call, row int) ([]byte, error) {
			return printer.Append(dst, c.args[0].ints[row]), nil
		})
	}
	l := layoutOf(from)
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		return zone.AppendText(dst, from, l.value(c.args[0], row)), nil
	})
}
