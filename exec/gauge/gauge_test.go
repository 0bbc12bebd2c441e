package gauge_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

func newGauge() *gauge.Gauge {
	return gauge.New(&jobgraph.Graph{Tasks: []jobgraph.Task{{Operators: make([]jobgraph.Operator, 2)}}}, 0, 0)
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTimeGoesToTheInnermostOperatorEvenWhileItWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ms = time.Millisecond
		g := newGauge()
		first, second := g.Probe(0), g.Probe(1)
		first.Enter(0, 10)
		time.Sleep(1 * ms)
		first.Emitted(4)
		outer := second.Enter(0, 4)
		time.Sleep(20 * ms)
		second.Leave(outer, gauge.Standing{})
		time.Sleep(2 * ms)
		first.Blocked()
		time.Sleep(300 * ms)

		got := g.Read()
		expect(t, got.Total, gauge.Times{Busy: 23 * ms, Blocked: 300 * ms})
		expect(t, got.Operators[0].Total, gauge.Counts{RowsIn: 10, RowsOut: 4, Busy: 3 * ms, Blocked: 300 * ms})
		expect(t, got.Operators[1].Total, gauge.Counts{RowsIn: 4, Busy: 20 * ms})
		expect(t, got.Unrested, 323*ms)

		g.Stop()
		time.Sleep(time.Second)
		expect(t, g.Read().Total, got.Total)
	})
}

// The model notes what each second was spent on. Reads and switches come at any distance from each other.
func TestRecentIsTheLastFiveToTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, random := newGauge(), rand.New(rand.NewPCG(1, 2))
		var seconds []gauge.Times
		for range 500 {
			second := gauge.Times{Idle: time.Second}
			if g.Idle(); random.IntN(2) == 0 {
				g.Probe(1).Enter(0, 0)
				second = gauge.Times{Busy: time.Second}
			}
			for range random.IntN(1 + 30*random.IntN(2) + 2) {
				time.Sleep(time.Second)
				seconds = append(seconds, second)
			}
			if random.IntN(2) == 0 {
				continue
			}
			var want gauge.Times
			for _, second := range seconds[max(0, len(seconds)/5*5-5):] {
				want = want.Plus(second, 1)
			}
			got := g.Read()
			expect(t, got.Recent, want)
			expect(t, got.Operators[1].Recent.Busy, want.Busy)
		}
	})
}

func TestTheSamplerFollowsTheKeyThatIsHotNow(t *testing.T) {
	g, described, next := newGauge(), 0, uint64(100)
	sampler, hashes := g.Sampler(7, 1), make([]uint64, 2048)
	for _, hot := range []uint64{1, 2} {
		for range 4000 {
			for row := range hashes { // Every other row, which a fixed gap would always or never meet.
				if next++; row%2 == 0 {
					hashes[row] = hot
				} else {
					hashes[row] = next
				}
			}
			sampler.Sample(hashes, func(row int) (string, int) {
				described++
				return fmt.Sprint(hashes[row]), 3
			})
		}
		keys := g.Read().Keys[0]
		if len(keys.Commonest) != 1 {
			t.Fatalf("got %+v", keys)
		}
		key := keys.Commonest[0]
		if percent := 100 * key.Rows / keys.Rows; key.Text != fmt.Sprint(hot) || key.Receiver != 3 || percent < 40 || percent > 60 {
			t.Errorf("got %+v, want half of the rows for key %d", keys, hot)
		}
	}
	if described > 10 {
		t.Errorf("%d keys were put into words", described)
	}
}

func TestAbridgeKeepsTheSlowestSplitsAndTheWholeLag(t *testing.T) {
	var splits []gauge.Split
	for i := range 1000 {
		splits = append(splits, gauge.Split{Name: fmt.Sprint(i), Watermark: int64(-i), Lag: 2, Idle: i == 999})
	}
	splits = gauge.Abridge(splits)
	expect(t, len(splits), gauge.MaxSplits+1)
	expect(t, splits[0].Name, "998")
	expect(t, splits[gauge.MaxSplits].Lag, 2*(1000-gauge.MaxSplits))
}

// BenchmarkBatch is what measuring adds to one batch's way through an operator and a keyBy.
func BenchmarkBatch(b *testing.B) {
	g, hashes := newGauge(), make([]uint64, jobgraph.DefaultBatchRows)
	for row := range hashes {
		hashes[row] = uint64(row)
	}
	probe, sampler := g.Probe(0), g.Sampler(1, 0)
	for b.Loop() {
		outer := probe.Enter(0, len(hashes))
		probe.Emitted(len(hashes))
		sampler.Sample(hashes, func(int) (string, int) { return "key", 0 })
		probe.Leave(outer, gauge.Standing{})
	}
}
