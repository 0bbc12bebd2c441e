package aggregate

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// An accumulator computes one aggregate function for all groups. Words of zero are its state for no rows.
type accumulator interface {
	// size returns how many words of each group it needs.
	size() int
	// add folds in each row whose weight is not zero. No such row's argument is NULL.
	add(in input)
	// result appends the group's result to out, unless it returns an error.
	result(id state.ID, words []uint64, out *batch.Vector) error
}

// A merger is an accumulator whose whole state is its words, so that partial results can be combined.
// jobgraph.Aggregate.CanSplit says which calls have one.
type merger interface {
	merge(into, from []uint64)
}

// An input is a batch as one accumulator sees it.
type input struct {
	table   *state.Table
	offset  int
	ids     []state.ID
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
	// seen holds each group's distinct arguments.
	seen *state.Multiset

	weights []int64
	key     []byte
}

func newCall(spec *jobgraph.Aggregate, index, offset int) (*call, error) {
	acc, err := newAccumulator(spec.Calls[index], spec.ArgTypes[index], spec.Retracts)
	if err != nil {
		return nil, err
	}
	return &call{Aggregate: spec.Calls[index], accumulator: acc, offset: offset, words: acc.size()}, nil
}

func newAccumulator(call scalar.Aggregate, arg types.Type, retracts bool) (accumulator, error) {
	mean := call.Func == "avg"
	switch call.Func {
	case "count":
		return count{}, nil
	case "bool_and", "bool_or":
		return truth{all: call.Func == "bool_and"}, nil
	case "min", "max", "any_value":
		return newExtreme(arg, call.Func == "max", retracts), nil
	case "sum", "avg":
		switch arg.Layout() {
		case types.IntLayout:
			return intSum{mean: mean}, nil
		case types.DecimalLayout:
			return decimalSum{mean: mean, countsScales: retracts && !arg.Limited}, nil
		case types.FloatLayout:
			return floatSum{mean: mean}, nil
		case types.SpanLayout:
			return spanSum{mean: mean}, nil
		}
	}
	return nil, sql.Unsupported("the aggregate " + call.Func + "(" + arg.String() + ")")
}

// makeBags gives the call the multisets that it needs, always in the same order.
func (c *call) makeBags(newBag func() *state.Multiset) {
	if c.Distinct {
		c.seen = newBag()
	}
	if ranked, ok := c.accumulator.(*rankedExtreme); ok {
		ranked.bag = newBag()
	}
}

func (c *call) add(table *state.Table, ids []state.ID, b *batch.Batch, weights []int64) {
	in := input{table: table, offset: c.offset, ids: ids, weights: weights}
	if len(c.Args) > 0 {
		in.arg = b.Cols[c.Args[0]]
	}
	if c.Filter != nil || c.Distinct || in.arg != nil && in.arg.MayHaveNulls() {
		in.weights = c.reweigh(in, b)
	}
	c.accumulator.add(in)
}

// reweigh returns zero for the rows that the call ignores.
func (c *call) reweigh(in input, b *batch.Batch) []int64 {
	c.weights = slices.Grow(c.weights[:0], b.Len)[:b.Len]
	if c.Filter == nil {
		copy(c.weights, in.weights)
	} else {
		filter := b.Cols[*c.Filter]
		for row, passes := range filter.Bools {
			c.weights[row] = in.weights[row] * oneIf(passes)
		}
		zeroNulls(c.weights, filter)
	}
	if in.arg != nil {
		zeroNulls(c.weights, in.arg)
	}
	if c.Distinct {
		c.keepFirstAndLast(in)
	}
	return c.weights
}

// keepFirstAndLast leaves +1 where a value enters its group, and -1 where its last copy leaves.
func (c *call) keepFirstAndLast(in input) {
	arg := []*batch.Vector{in.arg}
	for row, weight := range c.weights {
		if weight != 0 {
			c.key = rowcode.AppendKey(c.key[:0], arg, row)
			before := c.seen.Add(in.ids[row], c.key, nil, weight)
			c.weights[row] = oneIf(before+weight > 0) - oneIf(before > 0)
		}
	}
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
