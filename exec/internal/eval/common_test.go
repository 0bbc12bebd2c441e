package eval_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// Each expression is made of earlier ones, so parts repeat under different conditions, and some fail.
func TestCommonPartsChangeNoResult(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		tb := table{[]types.Type{integer, integer}, nil}
		exprs := append(tb.args(), number(1))
		pick := func() scalar.Expr { return exprs[rng.IntN(len(exprs))] }
		for range 7 {
			exprs = append(exprs, []scalar.Expr{
				call("/", pick(), pick()), call("-", pick(), pick()), form(scalar.OpCoalesce, integer, pick(), pick()),
				form(scalar.OpCase, integer, call("<", pick(), pick()), pick(), pick()),
				form(scalar.OpCase, integer, form(scalar.OpOr, boolean, call("=", pick(), pick()), call("<", pick(), pick())), pick(), pick()),
			}[rng.IntN(5)])
		}
		rng.Shuffle(len(exprs), func(i, j int) { exprs[i], exprs[j] = exprs[j], exprs[i] })
		programs := must(eval.CompileTogether(exprs, now))
		for range 3 {
			value := func() string {
				return []string{null, strconv.Itoa(rng.IntN(4)), strconv.Itoa(rng.IntN(9))}[rng.IntN(3)]
			}
			for tb.rows = nil; len(tb.rows) == 0 || rng.IntN(10) > 0; {
				tb.rows = append(tb.rows, []string{value(), value()})
			}
			b := tb.batch(t)
			for i, e := range exprs {
				if got, want := outcomes(t, programs[i], b), tb.eval(t, e); !slices.Equal(got, want) {
					t.Fatalf("seed %d: %s is %v, and alone %v", seed, describe(e), got, want)
				}
				checkKernel(t, e, tb)
			}
		}
	}
}

func TestVolatilePartsAreNotCommon(t *testing.T) {
	tb, draw := table{[]types.Type{integer}, [][]string{{"1"}}}, call("abs", call("random"))
	if got := tb.eval(t, call("=", draw, draw)); got[0] != "f" {
		t.Error("two calls of random() gave one value")
	}
}
