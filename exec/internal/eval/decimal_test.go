package eval_test

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestSmallDecimalsAddAndCompareAsAllDo(t *testing.T) {
	rng, numeric := rand.New(rand.NewPCG(1, 0)), types.Of(types.Numeric)
	random := func() types.Value {
		d := types.DecimalFromInt([]int64{0, 10, -10, 1000, 1 << 62, -1 << 62, 1<<63 - 1, rng.Int64() >> rng.IntN(64)}[rng.IntN(8)] + rng.Int64N(3) - 1)
		d.Scale = []int64{0, 0, 2, 18, 19}[rng.IntN(5)]
		return types.Value{Decimal: d}
	}
	b := batch.New([]types.Type{numeric, numeric})
	for range 20_000 {
		b.AppendValues(random(), random())
	}
	results := func(operator string) *batch.Vector {
		v, _ := must(eval.Compile(call(operator, scalar.Column(0, numeric), scalar.Column(1, numeric)), now)).Eval(b)
		return v
	}
	sums, differences, less, atMost := results("+"), results("-"), results("<"), results("<=")
	for row, x := range b.Cols[0].Decimals {
		y := b.Cols[1].Decimals[row]
		if sums.Decimals[row] != must(x.Add(y)) || differences.Decimals[row] != must(x.Sub(y)) ||
			less.Bools[row] != (x.Cmp(y) < 0) || atMost.Bools[row] != (x.Cmp(y) <= 0) {
			t.Fatalf("%v and %v give %v, %v, %t and %t", x, y, sums.Decimals[row], differences.Decimals[row], less.Bools[row], atMost.Bools[row])
		}
	}
}
