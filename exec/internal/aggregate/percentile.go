package aggregate

import (
	"math"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func isDescending(spec scalar.Aggregate) bool {
	return len(spec.OrderBy) > 0 && spec.OrderBy[0].Descending
}

// percentile is percentile_cont or percentile_disc. A change and a result each take logarithmic time.
type percentile struct {
	sortedValues
	continuous, descending bool
	// several reports that the fractions came as an array, and unknown that the array or the one fraction is NULL.
	fractions        []types.Value
	several, unknown bool
	// invalid is the error of each result, if a fraction is out of range.
	invalid error
}

func newPercentile(spec scalar.Aggregate, arg types.Type, now time.Time) (accumulator, error) {
	direct := spec.Direct[0]
	given, err := eval.Constant(direct, now)
	p := &percentile{
		sortedValues: newSortedValues(spec.Args, arg), continuous: spec.Func == "percentile_cont",
		descending: isDescending(spec), several: direct.Type.Kind == types.Array, unknown: given.Null,
	}
	if !p.several {
		p.fractions = []types.Value{given}
	}
	for e := direct.Type.Elements(given.Text); e.More(); {
		p.fractions = append(p.fractions, e.Next())
	}
	for _, fraction := range p.fractions {
		if inRange := fraction.Float >= 0 && fraction.Float <= 1; !inRange && !fraction.Null && p.invalid == nil {
			p.invalid = sql.Errorf(sql.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction.Float)
		}
	}
	return p, err
}

func (p *percentile) open(g *groups) { p.bag = g.newBag(state.NewRankedMultiset) }

func (p *percentile) result(id state.ID, _ []uint64, out *batch.Vector) error {
	switch {
	case p.invalid != nil:
		return p.invalid
	case p.unknown || p.bag.Total(id) == 0:
		out.AppendNull()
		return nil
	}
	start := len(out.Data)
	for _, fraction := range p.fractions {
		value, err := p.at(id, fraction)
		switch {
		case err != nil:
			out.Data = out.Data[:start]
			return err
		case !p.several:
			out.AppendValue(value)
			return nil
		}
		out.Data = types.AppendElement(out.Data, p.decoded[0].Type, value)
	}
	out.EndBytes()
	return nil
}

func (p *percentile) at(id state.ID, fraction types.Value) (types.Value, error) {
	if fraction.Null {
		return fraction, nil
	}
	rows := p.bag.Total(id)
	if !p.continuous {
		return p.ranked(id, max(int64(math.Ceil(fraction.Float*float64(rows)))-1, 0)), nil
	}
	whole, part := math.Modf(fraction.Float * float64(rows-1))
	low := p.ranked(id, int64(whole))
	if part == 0 {
		return low, nil
	}
	high := p.ranked(id, int64(whole)+1)
	if p.decoded[0].Type.Kind == types.Interval {
		span, err := interpolateSpans(low.Span, high.Span, part)
		return types.Value{Span: span}, err
	}
	// The conversion keeps a processor from fusing the product with the sum.
	return types.Value{Float: low.Float + float64(part*(high.Float-low.Float))}, nil
}

func (p *percentile) ranked(id state.ID, rank int64) types.Value {
	if p.descending {
		rank = p.bag.Total(id) - 1 - rank
	}
	item, _ := p.bag.At(id, rank)
	return p.load(item)
}

func interpolateSpans(low, high types.Span, part float64) (types.Span, error) {
	distance, err := high.Sub(low)
	if err != nil {
		return low, err
	}
	if distance, err = distance.Mul(part); err != nil {
		return low, err
	}
	return low.Add(distance)
}

// mode walks a group's distinct values for each result.
type mode struct {
	sortedValues
	descending bool
}

func (m *mode) result(id state.ID, _ []uint64, out *batch.Vector) error {
	best, most := state.ID(0), int64(0)
	for item, copies := range m.distinct(id) {
		if copies > most || copies == most && m.descending {
			best, most = item, copies
		}
	}
	if most == 0 {
		out.AppendNull()
	} else {
		out.AppendValue(m.load(best))
	}
	return nil
}
