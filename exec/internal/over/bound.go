package over

import (
	"math"
	"math/big"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A measure is what a bound counts in.
type measure int

const (
	unbounded measure = iota
	inRows
	inPeers
	inValues
)

// farRows is past any partition's size, and leaves room for arithmetic.
const farRows = 1 << 60

// A bound finds one end of each row's frame. An end is the position after the frame's last row.
type bound struct {
	*view
	measure measure
	isEnd   bool
	// distance, for inRows, is negative for PRECEDING.
	distance int64

	// For inValues, offset is added to the sort key, or subtracted from it.
	key       scalar.SortKey
	offset    types.Value
	subtracts bool
	// zone counts the offset's days and months, and spread is how much its own offsets differ.
	zone   types.Zone
	spread int64
	limit  *batch.Vector
	code   []byte

	cursor cursor
}

func (e *engine) newBound(frame logical.Frame, isEnd bool) (*bound, error) {
	b, spec := &bound{view: e.view, isEnd: isEnd}, frame.Start
	if isEnd {
		spec = frame.End
	}
	switch {
	case spec.Kind == logical.Unbounded || frame.Range && len(e.spec.Order) == 0:
		return b, nil
	case spec.Kind == logical.CurrentRow && frame.Range:
		b.measure = inPeers
		return b, nil
	case spec.Kind == logical.CurrentRow:
		b.measure = inRows
		return b, nil
	}
	offset, err := eval.Constant(*spec.Offset, e.env.Now)
	switch {
	case err != nil:
		return nil, err
	case !frame.Range:
		if b.measure, b.distance = inRows, min(offset.Int, farRows); spec.Kind == logical.Preceding {
			b.distance = -b.distance
		}
		return b, nil
	}
	b.measure, b.key, b.offset = inValues, e.spec.Order[0], offset
	b.subtracts = spec.Kind == logical.Preceding != b.key.Descending
	b.limit = batch.NewVector(e.env.Inputs[0][b.key.Column].Type)
	b.zone, _, err = types.SessionZone(spec.Zone)
	b.spread = b.zone.Spread()
	return b, err
}

// of returns the bound of a row's frame.
func (b *bound) of(position int64, item state.ID) int64 {
	switch {
	case b.measure == unbounded && b.isEnd:
		return b.total
	case b.measure == unbounded:
		return 0
	case b.measure != inRows:
		return b.locate(&b.cursor, b.cut(item, 0))
	case b.isEnd:
		position++
	}
	return min(max(position+b.distance, 0), b.total)
}

// wobble is how far the bound can go back from one row to a later one. Months do that:
// a month before 23:00 on March 30 is later than a month before 01:00 on March 31. So does a change of the clocks.
func (b *bound) wobble() int64 {
	if b.offset.Span.Months != 0 {
		return types.MicrosPerDay + 2*b.spread
	}
	return 2 * b.spread
}

// cut returns where the bound of a RANGE frame lies, after widening the frame by some microseconds.
func (b *bound) cut(item state.ID, widen int64) cut {
	if b.measure == inPeers {
		return cut{b.sortKeys(item), b.isEnd}
	}
	row := b.decode(item)
	value := b.decoded.Cols[b.key.Column].Value(row)
	if value.Null {
		return cut{b.sortKeys(item), b.isEnd}
	}
	if b.isEnd == b.key.Descending {
		widen = -widen
	}
	limit, fit := b.shift(value, widen)
	b.limit.Reset()
	b.limit.AppendValue(limit)
	b.code = rowcode.AppendOrdered(b.code[:0], b.limit, 0, b.key.Descending, b.key.NullsFirst)
	switch fit {
	case justAbove:
		return cut{b.code, !b.key.Descending}
	case outOfRange:
		// The first byte alone stands for all values but NULL.
		return cut{b.code[:1], b.subtracts == b.key.Descending}
	default:
		return cut{b.code, b.isEnd}
	}
}

// A fit says how well a value of the sort key's type stands for the key plus or minus the offset.
type fit int

const (
	exact fit = iota
	// justAbove is for a limit that lies between the value and the next one.
	justAbove
	outOfRange
)

func fitUnless(err error) fit {
	if err != nil {
		return outOfRange
	}
	return exact
}

func (b *bound) shift(v types.Value, widen int64) (types.Value, fit) {
	var err error
	switch t := b.limit.Type; {
	case t.Kind == types.Date || t.Kind == types.Timestamp || t.Kind == types.Timestamptz:
		return b.shiftMoment(v.Int, widen)
	case t.Layout() == types.IntLayout:
		// A time of day moves by an interval's microseconds alone.
		return shiftInteger(v.Int, b.offset.Int+b.offset.Span.Micros, b.subtracts)
	case t.Layout() == types.FloatLayout:
		v.Float = b.shiftFloat(v.Float)
	case t.Layout() == types.DecimalLayout && b.subtracts:
		return shiftDecimal(v.Decimal, b.offset.Decimal.Neg())
	case t.Layout() == types.DecimalLayout:
		return shiftDecimal(v.Decimal, b.offset.Decimal)
	case b.subtracts:
		v.Span, err = v.Span.Sub(b.offset.Span)
	default:
		v.Span, err = v.Span.Add(b.offset.Span)
	}
	return v, fitUnless(err)
}

func shiftInteger(n, offset int64, subtracts bool) (types.Value, fit) {
	if subtracts {
		offset = -offset
	}
	if sum := n + offset; sum > n == (offset > 0) {
		return types.Value{Int: sum}, exact
	}
	return types.Value{}, outOfRange
}

// shiftDecimal rounds down a sum that has too many digits. No key can lie between the two.
func shiftDecimal(d, offset types.Decimal) (types.Value, fit) {
	if sum, err := d.Add(offset); err == nil {
		return types.Value{Decimal: sum}, exact
	}
	scale, ten := max(d.Scale, offset.Scale), big.NewInt(10)
	scaled := func(e types.Decimal) *big.Int {
		power := new(big.Int).Exp(ten, big.NewInt(scale-e.Scale), nil)
		return power.Mul(power, e.Big())
	}
	sum := new(big.Int).Add(scaled(d), scaled(offset))
	for scale--; scale >= 0; scale-- {
		if floor, err := types.DecimalFromBig(new(big.Int).Set(sum.Div(sum, ten)), scale); err == nil {
			return types.Value{Decimal: floor}, justAbove
		}
	}
	return types.Value{}, outOfRange
}

// shiftFloat lets an infinite offset from the opposite infinity take in every number, as PostgreSQL does.
func (b *bound) shiftFloat(f float64) float64 {
	limit := f + b.offset.Float
	if b.subtracts {
		limit = f - b.offset.Float
	}
	switch {
	case !math.IsNaN(limit) || math.IsNaN(f):
		return limit
	case b.isEnd == b.key.Descending:
		return math.Inf(-1)
	default:
		return math.Inf(1)
	}
}

func (b *bound) shiftMoment(moment, widen int64) (types.Value, fit) {
	isDate, span := b.limit.Type.Kind == types.Date, b.offset.Span
	var err error
	if isDate {
		moment *= types.MicrosPerDay
	}
	if b.subtracts {
		span, err = span.Neg()
	}
	if err == nil {
		moment, err = b.zone.AddSpan(moment, span)
	}
	if err != nil || !isDate {
		return types.Value{Int: moment + widen}, fitUnless(err)
	}
	days, timeOfDay := types.SplitTimestamp(moment + widen)
	if timeOfDay != 0 {
		return types.Value{Int: days}, justAbove
	}
	return types.Value{Int: days}, exact
}
