package aggregate

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// An accumulator computes one aggregate function for all groups. Words of zero are its state for no rows.
type accumulator interface {
	// size returns how many words of each group it needs.
	size() int
	// add folds in each row whose weight is not zero. No such row's argument is NULL, unless the function keeps NULLs.
	add(in input)
	// result appends the group's result to out, unless it returns an error.
	result(id state.ID, words []uint64, out *batch.Vector) error
}

// A merger is an accumulator whose whole state is its words, so that partial results can be combined.
type merger interface {
	merge(into, from []uint64)
}

// A keeper is an accumulator that keeps more for a group than its words.
type keeper interface {
	// open asks for the tables that it needs, always in the same order.
	open(g *groups)
}

// An input is a batch as one accumulator sees it.
type input struct {
	table   *state.Table
	offset  int
	ids     []state.ID
	cols    []*batch.Vector
	arg     *batch.Vector
	weights []int64
}

// words returns the accumulator's words, and whatever follows them, for the group of a row.
func (in *input) words(row int) []uint64 {
	return in.table.Words[int(in.ids[row])*in.table.Stride+in.offset:]
}

// A call is an accumulator with its FILTER and DISTINCT. Both work by changing the weights that it sees.
type call struct {
	scalar.Aggregate
	accumulator   accumulator
	offset, words int
	// sifted reports that a distinctSet stands before the accumulator.
	sifted     bool
	keepsNulls bool

	// weights are those of the batch at hand. They are ownWeights if the call changes any.
	weights, ownWeights []int64
}

// A setting is what an accumulator must know of the place where it runs.
type setting struct {
	retracts bool
	// inOrder reports that the order in which rows come has a meaning.
	inOrder bool
	now     time.Time
}

func newCall(spec scalar.Aggregate, arg types.Type, s setting) (*call, error) {
	if spec.Func == "approx_count_distinct" && s.retracts {
		spec.Func, spec.Distinct = "count", true // A sketch cannot forget a value.
	}
	c := &call{Aggregate: spec, keepsNulls: spec.Func == "array_agg" || spec.Func == "jsonb_agg"}
	var err error
	switch spec.Func {
	case "count":
		c.accumulator, c.sifted = count{}, spec.Distinct
	case "approx_count_distinct":
		c.accumulator = &sketch{}
	case "bool_and", "bool_or":
		c.accumulator = truth{all: spec.Func == "bool_and"}
	case "bit_and", "bit_or":
		c.accumulator = newBitwise(spec.Func == "bit_and", s.retracts)
	case "bit_xor":
		c.accumulator, c.sifted = parity{}, spec.Distinct
	case "min", "max", "any_value":
		c.accumulator = newExtreme(arg, spec.Func == "max", s.retracts)
	case "string_agg", "array_agg", "jsonb_agg":
		c.accumulator = newCollector(spec, arg, s.inOrder)
	case "percentile_cont", "percentile_disc":
		c.accumulator, err = newPercentile(spec, arg, s.now)
	case "mode":
		c.accumulator = &mode{sortedValues: newSortedValues(spec.Args, arg), descending: isDescending(spec)}
	default:
		if spec.Distinct && formAffectsSum(arg) {
			c.accumulator, err = newLeastForms(spec, arg)
		} else {
			c.sifted = spec.Distinct
			c.accumulator, err = newArithmetic(spec.Func, arg, s.retracts)
		}
	}
	return c, err
}

// newArithmetic returns an accumulator that is built on sums.
func newArithmetic(name string, arg types.Type, retracts bool) (accumulator, error) {
	mean := name == "avg"
	decimals := decimalSum{mean: mean, countsScales: retracts && !arg.Limited}
	spread, isSpread := spreads[name]
	isSum := mean || name == "sum"
	switch layout := arg.Layout(); {
	case isSum && layout == types.IntLayout:
		return intSum{mean: mean}, nil
	case isSum && layout == types.DecimalLayout:
		return decimals, nil
	case isSum && layout == types.FloatLayout:
		return floatSum{mean: mean}, nil
	case isSum && layout == types.SpanLayout:
		return spanSum{mean: mean}, nil
	case isSpread && layout == types.IntLayout:
		return intSpread{spread}, nil
	case isSpread && layout == types.DecimalLayout:
		return decimalSpread{spread, decimals}, nil
	case isSpread && layout == types.FloatLayout:
		return floatSpread{spread}, nil
	}
	return nil, sql.Unsupported("the aggregate " + name + "(" + arg.String() + ")")
}

func (c *call) argument(b *batch.Batch) *batch.Vector {
	if len(c.Args) == 0 {
		return nil
	}
	return b.Cols[c.Args[0]]
}

// weigh sets the call's weights, with zero for the rows that it ignores.
func (c *call) weigh(b *batch.Batch, weights []int64) {
	arg := c.argument(b)
	skipsNulls := arg != nil && arg.MayHaveNulls() && !c.keepsNulls
	if c.Filter == nil && !c.sifted && !skipsNulls {
		c.weights = weights
		return
	}
	own := slices.Grow(c.ownWeights[:0], b.Len)[:b.Len]
	if c.Filter == nil {
		copy(own, weights)
	} else {
		filter := b.Cols[*c.Filter]
		for row, passes := range filter.Bools {
			own[row] = weights[row] * oneIf(passes)
		}
		zeroNulls(own, filter)
	}
	if skipsNulls {
		zeroNulls(own, arg)
	}
	c.weights, c.ownWeights = own, own
}

func zeroNulls(weights []int64, v *batch.Vector) {
	for row := range min(len(weights), 8*len(v.Valid)) {
		if v.IsNull(row) {
			weights[row] = 0
		}
	}
}

// oneIf compiles to no branch, which matters where conditions are as good as random.
func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
