package aggregate

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/spill/spilltest"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A rig runs an aggregate, after a partial phase if it is Final, and adds up what comes out.
type rig struct {
	*testing.T
	spec   jobgraph.Aggregate
	ttl    int64
	models []model

	ops  []operator.Operator
	host *spilltest.Host
	out  map[string]int64
}

func newRig(t *testing.T, seed uint64, spec jobgraph.Aggregate, split bool, ttl int64, calls ...model) *rig {
	r := &rig{T: t, spec: spec, ttl: ttl, models: calls, out: map[string]int64{}, host: spilltest.Varied(t, seed)}
	r.spec.Phase, r.spec.Keys = jobgraph.Complete, []int{keyColumn}
	for _, m := range calls {
		r.spec.Calls, r.spec.ArgTypes = append(r.spec.Calls, m.Aggregate), append(r.spec.ArgTypes, columnTypes[m.Args[0]])
	}
	if split && r.spec.CanSplit() {
		r.spec.Phase, r.spec.Packed = jobgraph.Final, 1
	}
	r.restore()
	return r
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) restore() {
	spec := &jobgraph.Operator{Aggregate: &r.spec, StateTTL: r.ttl, Columns: []jobgraph.Column{{Type: bigint}}}
	for _, m := range r.models {
		spec.Columns = append(spec.Columns, jobgraph.Column{Type: m.Type})
	}
	last := r.host.Start(operator.Env{Spec: spec, Inputs: [][]jobgraph.Column{{keyColumn: {Type: bigint}}}, BatchRows: 3, Emit: r.receive}, New)
	if r.ops = []operator.Operator{last}; r.spec.Phase == jobgraph.Final {
		partial := r.spec
		partial.Phase = jobgraph.Partial
		first, err := New(operator.Env{
			Spec:      &jobgraph.Operator{Aggregate: &partial, Columns: []jobgraph.Column{{Type: bigint}, {}}},
			BatchRows: 2, Emit: func(b *batch.Batch) error { return last.Process(0, b) },
		})
		r.must(err)
		r.ops = []operator.Operator{first, last}
	}
}

func (r *rig) receive(b *batch.Batch) error {
	for i := range b.Len {
		line := fmt.Sprint(b.Cols[0].Ints[i])
		for j, m := range r.models {
			line += " " + shown(m, b.Cols[1+j], i)
		}
		if r.out[line] += b.Weight(i); r.out[line] == 0 {
			delete(r.out, line)
		} else if r.out[line] < 0 || r.spec.Once && b.Weight(i) < 0 {
			r.Fatalf("retracted %s", line)
		}
	}
	return nil
}

func shown(m model, v *batch.Vector, i int) string {
	if v.IsNull(i) {
		return "NULL"
	}
	if text := string(v.AppendText(nil, i)); m.Func != "var_pop" {
		return text
	}
	f, _ := strconv.ParseFloat(string(v.AppendText(nil, i)), 64)
	return float32Text(f)
}

func batchOf(rows []row, weights []int64) *batch.Batch {
	b := batch.New(columnTypes)
	for _, x := range rows {
		b.AppendValues(x.values()...)
	}
	b.Weights = weights
	return b
}

func (r *rig) push(rows []row, weights ...int64) { r.must(r.ops[0].Process(0, batchOf(rows, weights))) }

func (r *rig) advance(watermark int64) {
	for _, op := range r.ops {
		r.must(op.Advance(watermark))
	}
}

func (r *rig) checkpoint(now int64) {
	for _, op := range r.ops {
		if ticker, ok := op.(operator.Ticker); ok {
			r.must(ticker.Tick(now))
		}
		r.must(op.Flush())
	}
	r.host.Save()
}

func (r *rig) line(key int64, rows []row) string {
	line := fmt.Sprint(key)
	for _, m := range r.models {
		line += " " + m.over(rows)
	}
	return line
}

func (r *rig) expect(want map[string]int64) {
	if r.Helper(); !maps.Equal(r.out, want) {
		r.Fatalf("%+v\n got %v\nwant %v", r.spec, r.out, want)
	}
}

func (r *rig) expectNoState() {
	r.checkpoint(0)
	if r.host.Limited() {
		r.host.Lift()
		r.restore()
	}
	last := r.ops[len(r.ops)-1].(*results)
	if r.Helper(); last.table.Len() > 0 || len(r.host.Saved) > 0 {
		r.Fatalf("%+v leaves %d groups and %d bytes", r.spec, last.table.Len(), len(r.host.Saved))
	}
}

func randomCalls(rng *rand.Rand) []model {
	all := models()
	calls := make([]model, 1+rng.IntN(4))
	for i := range calls {
		if calls[i] = all[rng.IntN(len(all))]; i > 0 && rng.IntN(3) == 0 {
			calls[i] = calls[i-1]
		}
		calls[i].Distinct, calls[i].Filter = rng.IntN(3) == 0 && !scalar.IsOrderedSet(calls[i].Func), nil
		if rng.IntN(3) == 0 {
			calls[i].Filter = new(passesColumn)
		}
	}
	return calls
}

// changes makes a batch for the groups after the watermark, and applies it to groups.
func changes(rng *rand.Rand, groups map[int64][]row, watermark int64, retracts bool) (rows []row, weights []int64) {
	for range 1 + rng.IntN(8) {
		key := watermark + 1 + rng.Int64N(3)
		x, weight := randomRow(rng, key), 1+rng.Int64N(5)/4
		if group := groups[key]; retracts && len(group) > 0 && rng.IntN(2) == 0 {
			i := rng.IntN(len(group))
			x, weight = group[i], -1
			groups[key] = slices.Delete(group, i, i+1)
		}
		for range weight {
			groups[key] = append(groups[key], x)
		}
		rows, weights = append(rows, x), append(weights, weight)
	}
	return rows, weights
}

func TestAggregatesEqualRecompute(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		spec := jobgraph.Aggregate{Retracts: rng.IntN(3) > 0}
		if rng.IntN(2) == 0 {
			spec.Closing, spec.Once = &jobgraph.Closing{}, rng.IntN(2) == 0
		}
		r := newRig(t, seed, spec, rng.IntN(3) > 0, 0, randomCalls(rng)...)
		groups, watermark := map[int64][]row{}, int64(0)
		for range 10 {
			for range rng.IntN(4) {
				rows, weights := changes(rng, groups, watermark, spec.Retracts)
				r.push(rows, weights...)
				watermark += rng.Int64N(8) / 7
				r.advance(watermark)
			}
			r.checkpoint(0)
			want := map[string]int64{}
			for key, rows := range groups {
				if len(rows) > 0 && (!spec.Once || key <= watermark) {
					want[r.line(key, rows)] = 1
				}
			}
			if r.expect(want); rng.IntN(3) == 0 {
				r.restore()
			}
		}
		if spec.Closing != nil {
			r.advance(batch.EndOfTime)
			r.expectNoState()
		}
	}
}

func TestMoreDistinctCallsThanOneSetHolds(t *testing.T) {
	m := modelOf("count", intColumn, bigint, func(values []types.Value) any { return len(values) })
	m.Distinct = true
	r, rows := newRig(t, 0, jobgraph.Aggregate{}, true, 0, slices.Repeat([]model{m}, callsPerSet+1)...), []row{{n: 1}, {n: 2}, {n: 1}}
	r.push(rows)
	r.checkpoint(0)
	r.expect(map[string]int64{r.line(0, rows): 1})
}

func TestStateTTLKeepsResultsAndIgnoresForgottenRows(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 1))
		retracts := seed%2 == 0
		r := newRig(t, seed, jobgraph.Aggregate{Retracts: retracts}, !retracts, 10, randomCalls(rng)...)
		old, kept, fresh := randomRow(rng, 1), randomRow(rng, 2), randomRow(rng, 1)
		old.null, fresh.null = false, true
		r.push([]row{old, kept})
		r.checkpoint(100)
		r.push([]row{kept})
		r.checkpoint(105)
		r.restore()
		r.checkpoint(106)
		if next := r.ops[len(r.ops)-1].(operator.Ticker).NextTick(); next != 110 {
			t.Fatalf("the next tick is at %d", next)
		}
		r.checkpoint(110)
		r.push([]row{fresh, kept})
		if retracts {
			r.push([]row{old}, -1)
		}
		r.checkpoint(111)
		want := map[string]int64{r.line(2, []row{kept, kept, kept}): 1, r.line(1, []row{old}): 1}
		want[r.line(1, []row{fresh})]++
		r.expect(want)
		r.checkpoint(121)
		r.expectNoState()
		r.expect(want)
	}
}

func TestRunningEqualsRecomputeOverASlidingFrame(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 2))
		m, width, rows := randomCalls(rng)[0], 1+rng.IntN(5), make([]row, 12)
		for i := range rows {
			rows[i] = randomRow(rng, 0)
		}
		running, err := NewRunning(m.Aggregate, columnTypes[m.Args[0]:][:1], true)
		if err != nil {
			t.Fatal(err)
		}
		b, out := batchOf(rows, nil), batch.NewVector(m.Type)
		running.Add(b, 2, 9, 1)
		running.Reset()
		for i := range rows {
			if running.Add(b, i, i+1, 1); i >= width {
				running.Add(b, i-width, i-width+1, -1)
			}
			if err := running.Result(out); err != nil {
				t.Fatal(err)
			}
			if got, want := shown(m, out, i), m.over(rows[max(0, i-width+1):i+1]); got != want {
				t.Fatalf("seed %d, %+v at row %d: got %s, want %s", seed, m.Aggregate, i, got, want)
			}
		}
	}
}

func TestRunningCollectsInTheOrderOfAdd(t *testing.T) {
	integers, _ := types.ArrayOf(bigint)
	running, err := NewRunning(scalar.Aggregate{Func: "array_agg", Args: []int{intColumn}, Type: integers}, []types.Type{bigint}, true)
	if err != nil {
		t.Fatal(err)
	}
	b, out := batchOf([]row{{n: 3}, {null: true}, {n: 1}, {n: 3}}, nil), batch.NewVector(integers)
	running.Add(b, 0, 4, 1)
	running.Add(b, 0, 1, -1)
	if err := running.Result(out); err != nil || string(out.AppendText(nil, 0)) != "{NULL,1,3}" {
		t.Fatalf("got %s, %v", out.AppendText(nil, 0), err)
	}
}

func TestSketchIsCloseAndTheSameHoweverItIsSplit(t *testing.T) {
	for _, distinct := range []int{1, 50, 3000, 40_000, 150_000} {
		var estimates []string
		for _, split := range []bool{false, true} {
			r := newRig(t, 0, jobgraph.Aggregate{}, split, 0, modelOf("approx_count_distinct", intColumn, bigint, nil))
			rows := make([]row, distinct)
			for i := range rows {
				rows[i].n = int64(i)
			}
			r.push(rows[:distinct*2/3+1])
			r.checkpoint(0)
			r.restore()
			r.push(rows[distinct/3:])
			r.checkpoint(0)
			estimates = slices.AppendSeq(estimates, maps.Keys(r.out))
			if len(r.host.Saved) > 3*registers*2 {
				t.Errorf("%d values take %d bytes", distinct, len(r.host.Saved))
			}
		}
		estimate, _ := strconv.ParseFloat(estimates[0][len("0 "):], 64)
		if estimates[0] != estimates[1] || math.Abs(estimate/float64(distinct)-1) > 0.025 {
			t.Errorf("%d values are estimated as %q", distinct, estimates)
		}
	}
}
