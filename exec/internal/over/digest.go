package over

import (
	"encoding/binary"
	"math"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/aggregate"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql/types"
)

// A digest stands in for the trimmed rows of an aggregate whose frame starts with the partition.
// It is a few terms that give exactly the same result: the best value, or values with the same sum,
// which zeros then bring to the same count.
type digest struct {
	call  *call
	rows  int64
	terms []types.Value
	// batch holds the terms in the place of the call's argument.
	batch  *batch.Batch
	values *batch.Vector
	// picker, for min and its kin, chooses the one term.
	picker *window
}

func newDigest(c *call) (d *digest, err error) {
	d = &digest{call: c, batch: batch.New(c.e.decoded.Types()), values: batch.NewVector(types.Of(types.Bool))}
	if len(c.Args) > 0 {
		d.values = d.batch.Cols[c.Args[0]]
	}
	if c.Func != "count" && c.Func != "sum" && c.Func != "avg" {
		d.picker, err = c.newWindow(false)
	}
	return d, err
}

func (d *digest) layOut() {
	d.values.Reset()
	for _, term := range d.terms {
		d.values.AppendValue(term)
	}
}

func (d *digest) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(d.rows)), uint64(len(d.terms)))
	d.layOut()
	for i := range d.terms {
		dst = rowcode.AppendExact(dst, []*batch.Vector{d.values}, i)
	}
	return dst
}

// load reads the digest at the start of src, and returns the rest. No bytes stand for no rows.
func (d *digest) load(src []byte) []byte {
	rows, length := binary.Uvarint(src)
	terms, more := binary.Uvarint(src[length:])
	d.rows, d.terms, src = int64(rows), d.terms[:0], src[length+more:]
	d.values.Reset()
	for i := range int(terms) {
		src = rowcode.Decode(src, []*batch.Vector{d.values})
		d.terms = append(d.terms, d.values.Value(i))
	}
	return src
}

func (d *digest) replay(into *aggregate.Running) {
	if d.rows == 0 {
		return
	}
	d.layOut()
	into.Add(d.batch, 0, len(d.terms), 1)
	if zeros := d.rows - int64(len(d.terms)); zeros > 0 && d.picker == nil {
		zero := types.Value{Float: math.Copysign(0, -1)}
		if len(d.terms) > 0 {
			zero.Decimal.Scale = d.terms[0].Decimal.Scale
		}
		d.values.AppendValue(zero)
		into.Add(d.batch, len(d.terms), len(d.terms)+1, zeros)
	}
}

// fold takes in a decoded row.
func (d *digest) fold(row int) error {
	c, decoded := d.call, d.call.e.decoded
	if !c.counts(row) || len(c.Args) > 0 && decoded.Cols[c.Args[0]].IsNull(row) {
		return nil
	}
	var err error
	switch {
	case d.picker != nil:
		d.picker.running.Reset()
		d.picker.result.Reset()
		d.replay(d.picker.running)
		d.picker.running.Add(decoded, row, row+1, 1)
		if err = d.picker.running.Result(d.picker.result); err == nil {
			d.terms = append(d.terms[:0], d.picker.result.Value(0))
		}
	case c.Func == "count":
	case d.values.Type.Layout() == types.FloatLayout:
		d.addFloat(decoded.Cols[c.Args[0]].Floats[row])
	default:
		d.add(decoded.Cols[c.Args[0]].Value(row))
	}
	d.rows++
	return err
}

// add starts another term if the value overflows each that there is.
func (d *digest) add(v types.Value) {
	for i, term := range d.terms {
		sum, fit := shiftInteger(term.Int, v.Int, false)
		var err error
		switch d.values.Type.Layout() {
		case types.DecimalLayout:
			sum.Decimal, err = term.Decimal.Add(v.Decimal)
		case types.SpanLayout:
			sum.Span, err = term.Span.Add(v.Span)
		}
		if fit == exact && err == nil {
			d.terms[i] = sum
			return
		}
	}
	d.terms = append(d.terms, v)
}

// addFloat keeps what each addition rounds off as a term, so the sum stays exact in a few dozen terms at most.
func (d *digest) addFloat(x float64) {
	finite := func(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }
	kept := d.terms[:0]
	for _, term := range d.terms {
		y := term.Float
		if math.Abs(x) < math.Abs(y) {
			x, y = y, x
		}
		switch sum := x + y; {
		case !finite(x) || !finite(y):
			x = sum
		case !finite(sum):
			kept = append(kept, types.Value{Float: y})
		default:
			if lost := y - (sum - x); lost != 0 {
				kept = append(kept, types.Value{Float: lost})
			}
			x = sum
		}
	}
	kept = append(kept, types.Value{Float: x})
	d.terms = kept
}
