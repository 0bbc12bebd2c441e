package generate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	bigint = types.Of(types.Int8)
	inputs = []types.Type{bigint, bigint, bigint}
)

// newSeries returns generate_series over three columns. It repeats the first, and numbers its rows.
func newSeries(t *testing.T, env operator.Env, outer bool, maxRows int64) operator.Operator {
	columns := slices.Repeat([]jobgraph.Column{{Name: "n", Type: bigint}}, 3)
	env.Inputs = [][]jobgraph.Column{columns}
	env.Spec = &jobgraph.Operator{Columns: columns, Generate: &jobgraph.Generate{
		Func: "generate_series", Args: []scalar.Expr{scalar.Column(0, bigint), scalar.Column(1, bigint), scalar.Column(2, bigint)},
		Repeated: []int{0}, Ordinality: true, Outer: outer, MaxRows: maxRows,
	}}
	op, err := New(env)
	if err != nil {
		t.Fatal(err)
	}
	return op
}

func TestSeriesEqualsALoop(t *testing.T) {
	const maxRows = 6
	null := types.Value{Null: true}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		outer, batchRows := rng.IntN(2) == 0, 1+rng.IntN(8)
		var got, want []string
		op := newSeries(t, operator.Env{
			BatchRows: batchRows,
			Emit: func(b *batch.Batch) error {
				if b.Len > batchRows {
					t.Errorf("seed %d: a batch has %d rows, over %d", seed, b.Len, batchRows)
				}
				for row := range b.Len {
					got = append(got, fmt.Sprint(b.Cols[0].Value(row), b.Cols[1].Value(row), b.Cols[2].Value(row), b.Weights[row], b.Watermarks[row]))
				}
				return nil
			},
			Reject: func(r operator.Rejection) error {
				got = append(got, fmt.Sprint("rejected ", r.Weight))
				return nil
			},
		}, outer, maxRows)

		for range 3 {
			in := batch.New(inputs)
			for range 1 + rng.IntN(10) {
				from, to, step := types.Value{Int: rng.Int64N(9)}, types.Value{Int: rng.Int64N(9), Null: rng.IntN(8) == 0}, rng.Int64N(5)-2
				weight, watermark := 2*rng.Int64N(4)-3, rng.Int64N(100)
				in.AppendValues(from, to, types.Value{Int: step})
				in.Weights, in.Watermarks = append(in.Weights, weight), append(in.Watermarks, watermark)
				var rows []string
				for n := from.Int; !to.Null && step != 0 && (to.Int-n)*step >= 0; n += step {
					rows = append(rows, fmt.Sprint(from, types.Value{Int: n}, types.Value{Int: int64(len(rows) + 1)}, weight, watermark))
				}
				switch {
				case !to.Null && step == 0, len(rows) > maxRows:
					rows = []string{fmt.Sprint("rejected ", weight)}
				case outer && rows == nil:
					rows = []string{fmt.Sprint(from, null, null, weight, watermark)}
				}
				want = append(want, rows...)
			}
			if err := op.Process(0, in); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}

func TestEndlessSeriesStopsWhenNoMoreIsWanted(t *testing.T) {
	op := newSeries(t, operator.Env{BatchRows: 4, Emit: func(*batch.Batch) error { return operator.ErrEnough }}, false, 0)
	in := batch.New(inputs)
	in.AppendValues(types.Value{Int: 1}, types.Value{Int: 1 << 62}, types.Value{Int: 1})
	if err := op.Process(0, in); !errors.Is(err, operator.ErrEnough) {
		t.Errorf("got %v, want ErrEnough", err)
	}
}
