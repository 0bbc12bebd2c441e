package window

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/spill/spilltest"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

const hour, day = types.MicrosPerHour, types.MicrosPerDay

type row struct{ key, value, time int64 }

type windowed struct {
	key, value int64
	span
}

// A tally adds up rows of a key, a value, any other columns and the three that a window adds.
type tally map[windowed]int64

func (t tally) add(w windowed, weight int64) {
	if t[w] += weight; t[w] == 0 {
		delete(t, w)
	}
}

func (t tally) receiver(test *testing.T) func(*batch.Batch) error {
	return func(b *batch.Batch) error {
		added := b.Cols[len(b.Cols)-3:]
		for i := range b.Len {
			w := windowed{b.Cols[0].Ints[i], b.Cols[1].Ints[i], span{added[0].Ints[i], added[1].Ints[i]}}
			if t.add(w, b.Weight(i)); t[w] < 0 || added[2].Ints[i] != w.end-jobgraph.WindowTimeLag {
				test.Fatalf("emitted %d × %v with window_time %d", b.Weight(i), w, added[2].Ints[i])
			}
		}
		return nil
	}
}

func columns(count int) []jobgraph.Column {
	return slices.Repeat([]jobgraph.Column{{Name: "c", Type: types.Of(types.Timestamp)}}, count)
}

func batchOf(rows ...row) *batch.Batch {
	b := batch.New((&jobgraph.Operator{Columns: columns(3)}).Types())
	for _, r := range rows {
		b.AppendValues(types.Value{Int: r.key}, types.Value{Int: r.value}, types.Value{Int: r.time})
	}
	return b
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// newFixed returns one operator or, if sliced, the two that stand around a partial aggregate.
func newFixed(t *testing.T, spec jobgraph.Window, sliced bool, out tally, late *int) operator.Operator {
	build := func(spec jobgraph.Window, inputs, outputs int, emit func(*batch.Batch) error) operator.Operator {
		op, err := New(operator.Env{
			Spec: &jobgraph.Operator{Window: &spec, Columns: columns(outputs)}, Inputs: [][]jobgraph.Column{columns(inputs)},
			BatchRows: 5, Emit: emit, Reject: func(operator.Rejection) error { *late++; return nil },
		})
		must(t, err)
		return op
	}
	spec.EventTime, spec.DropsLate = 2, true
	if !sliced {
		return build(spec, 3, 6, out.receiver(t))
	}
	second := spec
	spec.Slices, second.EventTime, second.FirstEnd = true, 3, new(4)
	spread := build(second, 5, 8, out.receiver(t))
	return build(spec, 3, 5, func(b *batch.Batch) error { return spread.Process(0, b) })
}

// listWindows lists at least those within 200 days of the middle, by the standard library's calendar.
// Every bound must be a whole hour.
func listWindows(t *testing.T, spec jobgraph.Window) (windows []span) {
	zone, err := time.LoadLocation(spec.Zone)
	must(t, err)
	instant := func(wall time.Time) int64 {
		wall = wall.Add(time.Duration(spec.Offset) * time.Microsecond)
		for at := wall.Add(-15 * time.Hour); ; at = at.Add(time.Hour) {
			if _, east := at.In(zone).Zone(); at.Unix()+int64(east) >= wall.Unix() {
				return at.UnixMicro()
			}
		}
	}
	after := func(wall time.Time, months, micros int64) time.Time {
		moved := wall.AddDate(0, int(months), 0)
		if moved.Day() != wall.Day() {
			moved = moved.AddDate(0, 0, -moved.Day())
		}
		return time.UnixMicro(moved.UnixMicro() + micros).UTC()
	}
	months, micros := spec.SlideMonths, spec.Slide
	if spec.Cumulates {
		months, micros = spec.SizeMonths, spec.Size
	}
	middle := middleOf(spec)
	start := after(time.Unix(0, 0).UTC(), spec.OffsetMonths-24*months, 0)
	if months == 0 {
		start = after(start, 0, (middle-250*day)/micros*micros)
	}
	for ; start.UnixMicro() < middle+210*day; start = after(start, months, micros) {
		end := after(start, spec.SizeMonths, spec.Size)
		for step := after(start, spec.SlideMonths, spec.Slide); spec.Cumulates && step.Before(end); step = after(step, spec.SlideMonths, spec.Slide) {
			windows = append(windows, span{instant(start), instant(step)})
		}
		windows = append(windows, span{instant(start), instant(end)})
	}
	return slices.Compact(windows)
}

func middleOf(spec jobgraph.Window) int64 {
	if spec.Zone == "" {
		return 0
	}
	return types.DateOf(2026, 7, 1) * day
}

func TestFixedWindowsMatchTheCalendar(t *testing.T) {
	// Santiago changes its clocks at midnight.
	changes := map[string][][2]int64{"Europe/Berlin": {{3, 29}, {10, 25}}, "America/Santiago": {{4, 5}, {9, 6}}, "": nil}
	for i, spec := range []jobgraph.Window{
		{Size: day, Slide: day}, {Size: day, Slide: day, Offset: 2 * hour}, {Size: 7 * hour, Slide: 3 * hour, Offset: hour},
		{Size: 2 * hour, Slide: 5 * hour}, {Size: 3 * hour, Slide: hour}, {Size: day, Slide: hour, Cumulates: true},
		{SizeMonths: 1, SlideMonths: 1}, {SizeMonths: 12, SlideMonths: 3, OffsetMonths: 1, Offset: -5 * day},
		{SizeMonths: 1, Slide: day}, {Size: 40 * day, SlideMonths: 1}, {SizeMonths: 1, Slide: 12 * hour, Cumulates: true},
		{SizeMonths: 6, SlideMonths: 2, OffsetMonths: -1, Cumulates: true},
	} {
		for zone, dates := range changes {
			rng := rand.New(rand.NewPCG(uint64(i), 0))
			spec.Zone = zone
			windows, b, want, wantLate := listWindows(t, spec), batchOf(), tally{}, 0
			for n := range int64(150) {
				at := middleOf(spec) + rng.Int64N(400*day) - 200*day
				if len(dates) > 0 && n%3 > 0 {
					at = types.DateOf(2026, dates[n%2][0], dates[n%2][1])*day + rng.Int64N(16)*hour/2 - rng.Int64N(2)
				}
				watermark := at + []int64{-1, -1, hour, 40 * day}[rng.IntN(4)]
				b.Append(batchOf(row{n, 0, at}))
				b.Watermarks = append(b.Watermarks[:n], watermark)
				holds, open := false, false
				for _, w := range windows {
					if w.start <= at && at < w.end {
						if holds = true; w.end > watermark {
							open, want[windowed{n, 0, w}] = true, 1
						}
					}
				}
				if holds && !open {
					wantLate++
				}
			}
			for _, sliced := range []bool{false, true} {
				got, late := tally{}, 0
				must(t, newFixed(t, spec, sliced, got, &late).Process(0, b))
				if !maps.Equal(got, want) || late != wantLate {
					t.Fatalf("%+v, sliced = %v: got %d rows and %d late, want %d and %d", spec, sliced, len(got), late, len(want), wantLate)
				}
			}
		}
	}
}

type sessionRig struct {
	*testing.T
	op       operator.Operator
	operator jobgraph.Operator
	adHoc    bool
	host     *spilltest.Host
	got      tally
}

const gap = 4

func newSessionRig(t *testing.T, seed uint64, spec jobgraph.Session, ttl int64, adHoc bool) *sessionRig {
	spec.EventTime, spec.Gap, spec.Partition, spec.Columns = 2, gap, []int{0}, []int{0, 1}
	r := &sessionRig{T: t, operator: jobgraph.Operator{Session: &spec, Columns: columns(5), StateTTL: ttl}, adHoc: adHoc, got: tally{}}
	if r.host = spilltest.Varied(t, seed); adHoc {
		r.host.Lift()
	}
	r.restore()
	return r
}

func (r *sessionRig) restore() {
	r.op = r.host.Start(operator.Env{
		Spec: &r.operator, Inputs: [][]jobgraph.Column{columns(3)}, AdHoc: r.adHoc, BatchRows: 3, Emit: r.got.receiver(r.T),
	}, NewSession)
}

func (r *sessionRig) push(x row, weight int64) {
	b := batchOf(x)
	b.Weights = []int64{weight}
	must(r.T, r.op.Process(0, b))
}

func (r *sessionRig) checkpoint(now int64) {
	must(r.T, r.op.(operator.Ticker).Tick(now))
	must(r.T, r.op.Flush())
	if s, ok := r.op.(*sessions); ok && s.Buffered() != 0 {
		r.Fatalf("%d bytes are still charged after a Flush", s.Buffered())
	}
	r.host.Save()
}

func (r *sessionRig) expect(want tally) {
	if r.Helper(); !maps.Equal(r.got, want) {
		r.Fatalf("%+v\n got %v\nwant %v", r.operator.Session, r.got, want)
	}
}

// sessionsOf returns the rows of the sessions that end before a time.
func sessionsOf(rows []row, before int64) tally {
	rows = slices.SortedFunc(slices.Values(rows), func(a, b row) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.time, b.time)) })
	want, first := tally{}, 0
	for i, last := range rows {
		if i+1 < len(rows) && rows[i+1].key == last.key && rows[i+1].time <= last.time+gap {
			continue
		}
		for _, x := range rows[first : i+1] {
			if last.time+gap < before {
				want.add(windowed{x.key, x.value, span{rows[first].time, last.time + gap}}, 1)
			}
		}
		first = i + 1
	}
	return want
}

func TestSessionsEqualRecompute(t *testing.T) {
	specs := []jobgraph.Session{{Closes: true}, {Closes: true, Updates: true}, {Updates: true}, {Updates: true, Retracts: true}, {}}
	for seed := range uint64(200) {
		rng, spec := rand.New(rand.NewPCG(seed, 0)), specs[seed%5]
		r := newSessionRig(t, seed, spec, 0, !spec.Closes && !spec.Updates)
		var rows []row
		watermark := int64(-30)
		for range 80 {
			if i := rng.IntN(2*len(rows) + 1); spec.Retracts && i < len(rows) {
				r.push(rows[i], -1)
				rows = slices.Delete(rows, i, i+1)
			} else {
				rows = append(rows, row{rng.Int64N(2), rng.Int64N(2), watermark + rng.Int64N(30)})
				r.push(rows[len(rows)-1], 1)
			}
			watermark += rng.Int64N(3)
			must(t, r.op.Advance(watermark))
			if r.adHoc || rng.IntN(5) > 0 {
				continue
			}
			if r.checkpoint(0); spec.Updates {
				r.expect(sessionsOf(rows, batch.EndOfTime))
			} else {
				r.expect(sessionsOf(rows, watermark))
			}
			if rng.IntN(2) == 0 {
				r.restore()
			}
		}
		must(t, r.op.Advance(batch.EndOfTime))
		r.checkpoint(0)
		r.expect(sessionsOf(rows, batch.EndOfTime))
		if s, resident := r.op.(*sessions); len(r.host.Saved) > 0 || resident && s.partitions.Len() > 0 {
			t.Fatalf("seed %d leaves state behind", seed)
		}
	}
}

func TestStateTTLLeavesSessionsStanding(t *testing.T) {
	for seed := range uint64(3) {
		r := newSessionRig(t, seed, jobgraph.Session{Updates: true, Retracts: true}, 10, false)
		old, fresh := row{1, 1, 2}, row{1, 2, 1}
		r.push(old, 1)
		r.checkpoint(100)
		r.restore()
		r.checkpoint(101)
		r.checkpoint(r.op.(operator.Ticker).NextTick())
		r.push(fresh, 1)
		r.push(old, -1)
		r.checkpoint(111)
		r.expect(tally{{1, 1, span{2, 6}}: 1, {1, 2, span{1, 5}}: 1})
	}
}
