package wallclock

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/spill/spilltest"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	start = 1_700_000_000_000_000
	null  = -1
)

var instant = types.Of(types.Timestamptz)

type clocked interface {
	operator.Operator
	operator.Ticker
	operator.Pacer
	operator.Restorer
}

// A row is a time, then what a Stamp has added to it.
type row struct {
	at, stamp int64
	random    float64
}

// A rig runs an operator over one column of times, and adds up its output.
type rig struct {
	t     *testing.T
	spec  *jobgraph.Operator
	op    clocked
	host  *spilltest.Host
	now   int64
	ended bool

	in       map[int64]int64
	out      map[row]int64
	rejected int64
	// watermarks holds the own watermark of each retraction that had one.
	watermarks []int64
}

func newRig(t *testing.T, spec jobgraph.Operator, columns ...types.Type) *rig {
	spec.Inputs = []jobgraph.Input{{Keys: []int{0}}}
	for _, c := range append([]types.Type{instant}, columns...) {
		spec.Columns = append(spec.Columns, jobgraph.Column{Type: c})
	}
	r := &rig{t: t, spec: &spec, now: start, in: map[int64]int64{}, out: map[row]int64{}, host: spilltest.New(t)}
	r.restore()
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) restore() {
	env := operator.Env{
		Spec: r.spec, Inputs: [][]jobgraph.Column{r.spec.Columns[:1]}, Emit: r.collect, BatchRows: 3, Now: time.UnixMicro(r.now),
		Reject: func(rejection operator.Rejection) error { r.rejected += rejection.Weight; return nil },
	}
	r.op = r.host.Start(env, func(env operator.Env) (operator.Operator, error) {
		if r.spec.Stamp == nil {
			return NewFilter(env)
		}
		op, err := NewStamp(env)
		if err == nil {
			op.(*stamp).clock = func() time.Time { return time.UnixMicro(r.now) }
		}
		return op, err
	}).(clocked)
}

func (r *rig) collect(b *batch.Batch) error {
	for i := range b.Len {
		got := row{at: b.Cols[0].Ints[i]}
		if b.Cols[0].IsNull(i) {
			got.at = null
		}
		if len(b.Cols) > 1 {
			got.stamp, got.random = b.Cols[1].Ints[i], b.Cols[2].Floats[i]
		}
		if r.out[got] += b.Weight(i); r.out[got] < 0 || r.spec.AppendOnly && b.Weight(i) < 0 {
			return fmt.Errorf("retracted %v, which may not be", got)
		} else if r.out[got] == 0 {
			delete(r.out, got)
		}
		if b.Weight(i) < 0 && len(b.Watermarks) > 0 {
			r.watermarks = append(r.watermarks, b.Watermarks[i])
		}
	}
	return nil
}

// change takes pairs of a time and a weight.
func (r *rig) change(pairs ...int64) {
	b := batch.New([]types.Type{instant})
	for pair := range slices.Chunk(pairs, 2) {
		b.AppendValues(types.Value{Int: pair[0], Null: pair[0] == null})
		b.Weights = append(b.Weights, pair[1])
		r.in[pair[0]] += pair[1]
	}
	r.check(r.op.Process(0, b))
}

func (r *rig) changeAtRandom(random *rand.Rand) {
	var pairs []int64
	held := maps.Clone(r.in)
	for range 1 + random.IntN(8) {
		at, weight := r.now-25+random.Int64N(40), 1+random.Int64N(3)
		if random.IntN(10) == 0 {
			at = null
		}
		if !r.spec.AppendOnly && held[at] > 0 && random.IntN(3) > 0 {
			weight = -1 - random.Int64N(held[at])
		}
		held[at] += weight
		pairs = append(pairs, at, weight)
	}
	r.change(pairs...)
}

func (r *rig) barrier() {
	r.check(r.op.Tick(r.now))
	r.check(r.op.Flush())
	r.host.Save()
}

// play changes the input, lets time pass and restores at random, and calls verify after each barrier.
func (r *rig) play(seed uint64, verify func()) {
	random := rand.New(rand.NewPCG(seed, 0))
	r.host = spilltest.Varied(r.t, seed)
	r.restore()
	for range 60 {
		for range random.IntN(3) {
			r.changeAtRandom(random)
		}
		r.now += random.Int64N(4)
		r.barrier()
		if verify(); random.IntN(4) == 0 {
			r.now += random.Int64N(12)
			r.restore()
		}
	}
}

func call(t *testing.T, name string, args ...scalar.Expr) scalar.Expr {
	e, err := scalar.Call(name, args...)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func micros(n int64) scalar.Expr {
	return scalar.Const(types.Of(types.Interval), types.Value{Span: types.Span{Micros: n}})
}

func TestFilterEqualsItsConditionAtEveryBarrier(t *testing.T) {
	ts, now := scalar.Column(0, instant), scalar.Column(1, instant)
	type conditions = []scalar.Expr
	for name, c := range map[string]struct {
		enter, stay conditions
		holds       func(at, now int64) bool
	}{
		"recent": {nil, conditions{call(t, ">", ts, call(t, "-", now, micros(10)))},
			func(at, now int64) bool { return at != null && at > now-10 }},
		"silent": {conditions{call(t, "<", ts, call(t, "-", now, micros(10)))}, nil,
			func(at, now int64) bool { return at != null && at < now-10 }},
		"between": {conditions{call(t, "<=", ts, now)}, conditions{call(t, ">=", call(t, "+", ts, micros(3)), now)},
			func(at, now int64) bool { return at != null && at <= now && at+3 >= now }},
		"age or null": {
			nil, conditions{{Op: scalar.OpOr, Type: types.Of(types.Bool), Args: conditions{
				call(t, string(scalar.OpIsNull), ts), call(t, "<=", call(t, "-", now, ts), micros(5)),
			}}},
			func(at, now int64) bool { return at == null || now-at <= 5 }},
	} {
		for seed := range uint64(10) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				spec := jobgraph.Operator{ClockFilter: &jobgraph.ClockFilter{Enter: c.enter, Stay: c.stay}, AppendOnly: c.stay == nil && seed%2 == 0}
				r := newRig(t, spec)
				r.play(seed, func() { r.verifyFilter(c.holds) })
				r.now += 1000
				r.barrier()
				if r.verifyFilter(c.holds); len(r.host.Saved) > 0 {
					t.Error("rows that can no longer move are still kept")
				}
			})
		}
	}
}

func (r *rig) verifyFilter(holds func(at, now int64) bool) {
	want, next := map[row]int64{}, int64(batch.EndOfTime)
	for at, copies := range r.in {
		if copies > 0 && holds(at, r.now) {
			want[row{at: at}] = copies
		}
		for later := r.now + 100; later > r.now; later-- {
			if copies > 0 && holds(at, later) != holds(at, r.now) {
				next = min(next, later)
			}
		}
	}
	if !maps.Equal(r.out, want) || r.op.NextTick() != next {
		r.t.Fatalf("at %d got %v until %d, want %v until %d", r.now, r.out, r.op.NextTick(), want, next)
	}
	if r.host.Limited() && r.ended {
		return // Its watermark never goes back, although this test goes on after the end.
	}
	r.ended = next == batch.EndOfTime
	_, err := r.op.Pace([]int64{batch.EndOfTime})
	r.check(errors.Join(err, r.op.Flush())) // A filter that has spilled moves its watermark only now.
	if watermark, _ := r.op.Pace([]int64{batch.EndOfTime}); (watermark == batch.EndOfTime) != (next == batch.EndOfTime) {
		r.t.Fatalf("the input has ended and the next move is at %d, but the watermark is %d", next, watermark)
	}
}

func TestFilterWithdrawsTheRejectionOfARetractedRow(t *testing.T) {
	later := call(t, "+", scalar.Column(0, instant), micros(types.MicrosPerDay))
	r := newRig(t, jobgraph.Operator{ClockFilter: &jobgraph.ClockFilter{Stay: []scalar.Expr{call(t, ">", later, scalar.Column(1, instant))}}})
	if r.change(types.MaxTimestamp, 2, start, 1); r.rejected != 2 || len(r.out) != 1 {
		t.Fatalf("rejected %d and showed %v", r.rejected, r.out)
	}
	if r.change(types.MaxTimestamp, -2); r.rejected != 0 {
		t.Errorf("%d rejections are left", r.rejected)
	}
}

func newStampRig(t *testing.T, spec jobgraph.Operator) *rig {
	spec.Stamp = &jobgraph.Stamp{Time: true, Calls: []scalar.Expr{call(t, "random")}, MakesWatermark: true}
	return newRig(t, spec, instant, types.Of(types.Float8))
}

func TestStampsOfRetractionsMatch(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newStampRig(t, jobgraph.Operator{AppendOnly: seed%4 == 0})
			r.play(seed, func() {
				left := maps.Clone(r.in)
				for got, copies := range r.out {
					if left[got.at]--; copies != 1 {
						t.Fatalf("%d copies share the values %v", copies, got)
					}
				}
				if maps.DeleteFunc(left, func(_, copies int64) bool { return copies == 0 }); len(left) > 0 {
					t.Fatalf("the input and the output differ by %v", left)
				}
			})
		})
	}
}

func TestStampsRiseAndAreNeverBehindTheWatermark(t *testing.T) {
	r := newStampRig(t, jobgraph.Operator{})
	r.now += 100
	r.barrier()
	r.now -= 50 // The machine's clock is put back.
	r.change(1, 1, 2, 1)
	stamps := map[int64]int64{}
	for got := range r.out {
		stamps[got.at] = got.stamp
	}
	watermark, _ := r.op.Pace([]int64{batch.NoWatermark})
	if watermark != start+100 || stamps[1] < watermark || stamps[2] <= stamps[1] {
		t.Errorf("the stamps are %v at the watermark %d", stamps, watermark)
	}
	r.now += 500
	r.barrier()
	if r.change(1, -1); len(r.watermarks) != 1 || r.watermarks[0] < r.now {
		t.Errorf("a retraction at %d has the watermark %v", r.now, r.watermarks)
	}
	if r.op.NextTick() != batch.EndOfTime {
		t.Error("it asks to be woken")
	}
}

func TestStampForgetsAfterItsTimeToLive(t *testing.T) {
	r := newStampRig(t, jobgraph.Operator{StateTTL: 10})
	r.change(1, 3)
	r.barrier()
	if r.restore(); r.op.NextTick() != start+10 {
		t.Fatalf("the next tick is at %d", r.op.NextTick())
	}
	r.now += 10
	r.barrier()
	memory := r.op.(*stamp).memory
	if r.change(1, -3); len(r.out) != 3 || memory.rows.Len()+memory.repeats.Len() > 0 {
		t.Errorf("got %v, with %d and %d entries", r.out, memory.rows.Len(), memory.repeats.Len())
	}
}
