package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// A feed is a driver.Follower in memory. Its splits are lists of times, and it is surveyed only at the start and for a flush.
type feed struct {
	mu        sync.Mutex
	times     map[string][]int64
	fault     error
	confirmed []map[string][]byte
}

func newFeed() *feed { return &feed{times: map[string][]int64{}} }

func (f *feed) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

func (f *feed) add(name string, times ...int64) {
	f.change(func() { f.times[name] = append(f.times[name], times...) })
}

func (f *feed) Survey(context.Context) (extents []driver.Extent, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(f.times)) {
		extents = append(extents, driver.Extent{Split: jobgraph.Split{Name: name, Spec: []byte(name)}, End: int64(len(f.times[name]))})
	}
	return extents, f.fault
}

func (f *feed) SurveyInterval() time.Duration       { return time.Hour }
func (f *feed) Confirm(positions map[string][]byte) { f.confirmed = append(f.confirmed, positions) }
func (f *feed) Close() error                        { return nil }

func (f *feed) Open(split jobgraph.Split, position []byte, _ func()) (driver.Reader, error) {
	next, err := strconv.Atoi("0" + string(position))
	return &feedTail{feed: f, name: string(split.Spec), next: next}, err
}

type feedTail struct {
	*feed
	name string
	next int
}

func (t *feedTail) Reached() int64   { return int64(t.next) }
func (t *feedTail) Position() []byte { return []byte(strconv.Itoa(t.next)) }

func (t *feedTail) Read() (*batch.Batch, []driver.BadRecord, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	times, exists := t.times[t.name]
	if !exists {
		return nil, nil, driver.ErrGone
	}
	if t.next == len(times) {
		return nil, nil, nil
	}
	b := batch.New([]types.Type{timestamp})
	b.AppendValues(types.Value{Int: times[t.next]})
	t.next++
	return b, nil, nil
}

// A feedRig is a rig whose session is a feed.
type feedRig struct {
	*rig
	feed  *feed
	woken chan struct{}
}

func newFeedRig(t *testing.T, f *feed, index, parallelism int) *feedRig {
	spec := newSpec(t, map[string]string{"connector": "file", "path": t.TempDir(), "follow": "true", "idle_timeout": "off"})
	r := &feedRig{rig: newRig(t, spec, index, parallelism), feed: f, woken: make(chan struct{}, 1)}
	r.attach()
	return r
}

func (r *feedRig) attach() {
	s := r.Source.(*splits)
	s.session, s.follower = r.feed, r.feed
	s.surveyor = startSurveyor(r.t.Context(), r.feed, func() {
		select {
		case r.woken <- struct{}{}:
		default:
		}
	})
}

func (r *feedRig) checkpoint() {
	_, err := r.Tick(second, none)
	r.check(err)
}

func (r *feedRig) restart() {
	r.checkpoint()
	r.rig.restart()
	r.attach()
}

// flush steps until CatchUp is answered, and calls meanwhile after every step that read something.
func (r *feedRig) flush(meanwhile func()) error {
	answered := false
	r.Source.(Endless).CatchUp(func() { answered = true })
	for {
		switch busy, err := r.Step(r.t.Context(), 0); {
		case err != nil || answered:
			return err
		case busy:
			meanwhile()
		default:
			<-r.woken
		}
	}
}

// gets flushes, and checks the times that have come since the last call, in any order.
func (r *feedRig) gets(times ...int64) {
	r.t.Helper()
	r.check(r.flush(func() {}))
	r.want("times", slices.Sorted(slices.Values(r.times)), times...)
	r.times = nil
}

func TestFoundSplitsAreReadOnceByOneSubtask(t *testing.T) {
	for parallelism := 1; parallelism <= 3; parallelism++ {
		f := newFeed()
		var rigs []*feedRig
		for index := range parallelism {
			rigs = append(rigs, newFeedRig(t, f, index, parallelism))
		}
		var want, got []int64
		for round := range int64(3) {
			// The later rounds have more splits than can be kept open.
			for split := range (round + 1) * openReaders {
				want = append(want, round*1000+split)
				f.add(fmt.Sprint(split), round*1000+split)
			}
			for _, r := range rigs {
				r.check(r.flush(func() {}))
				if r.restart(); len(r.times) == 0 {
					t.Fatalf("one of %d subtasks has no split", parallelism)
				}
				got, r.times = append(got, r.times...), nil
			}
			rigs[0].want("times", slices.Sorted(slices.Values(got)), want...)
		}
	}
}

func TestANewSplitStartsAtTheSubtasksWatermark(t *testing.T) {
	f := newFeed()
	r := newFeedRig(t, f, 0, 1)
	r.gets()
	r.want("watermark with no split", []int64{r.Watermark()}, none)
	f.add("a", 100)
	r.gets(100)
	f.change(func() { delete(f.times, "a") })
	r.gets()
	r.restart()

	f.add("b", 10)
	r.gets(10)
	r.want("watermarks of a row behind the others", r.watermarks, 95)
	f.add("c", 300)
	r.gets(300)
	r.want("watermark, which the quiet split holds", []int64{r.Watermark()}, 95)
	f.add("b", 200)
	r.gets(200)
	r.want("watermark", []int64{r.Watermark()}, 195)
}

func TestASplitThatIsGoneLeavesNoStateAndFreesItsName(t *testing.T) {
	f := newFeed()
	r := newFeedRig(t, f, 0, 1)
	var entries []int64
	for round := range int64(3) {
		f.add("same", 10*round)
		f.add(fmt.Sprint("other", round), 10*round+1)
		r.gets(10*round, 10*round+1)
		f.change(func() { clear(f.times) })
		r.gets()
		r.restart()
		entries = append(entries, int64(r.Source.(*splits).saved.Len()))
	}
	// What stays is the floor of each key group, and the last name.
	const stays = jobgraph.KeyGroups + 1
	r.want("entries", entries, stays, stays, stays)
}

func TestABusySplitDoesNotHoldUpAFlush(t *testing.T) {
	f := newFeed()
	r := newFeedRig(t, f, 0, 1)
	f.add("behind", 1)
	f.add("ahead", 1000)
	r.gets(1, 1000)
	f.add("behind", 2)
	f.add("ahead", 1001)
	r.check(r.flush(func() { f.add("behind", 3) }))
	if !slices.Contains(r.times, 2) || !slices.Contains(r.times, 1001) {
		t.Errorf("the flush was answered after only %v", r.times)
	}
}

func TestOnlyCheckpointedPositionsAreConfirmed(t *testing.T) {
	f := newFeed()
	r := newFeedRig(t, f, 0, 1)
	f.add("a", 1, 2)
	r.gets(1, 2)
	r.checkpoint()
	f.add("a", 3)
	r.gets(3)
	for range 3 {
		r.Source.(Endless).Committed()
		r.checkpoint()
	}
	if got, want := fmt.Sprintf("%s", f.confirmed), "[map[a:2] map[a:3]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFailedSurveyFailsTheFlush(t *testing.T) {
	f := newFeed()
	r := newFeedRig(t, f, 0, 1)
	r.gets()
	fault := errors.New("the folder cannot be listed")
	f.change(func() { f.fault = fault })
	if err := r.flush(func() {}); !errors.Is(err, fault) {
		t.Errorf("got %v", err)
	}
}

func TestFilesOfChangesAreReadInTheOrderOfTheirNames(t *testing.T) {
	dir := t.TempDir()
	for name, times := range map[string][]int64{"1.json": {300, 400}, "2.json": {10, 20}, "3.json": {100}} {
		var text []byte
		for _, at := range times {
			text = fmt.Appendf(text, `{"op":"m"}`+"\nnull\n"+`{"op":"c","after":{"ts":%d}}`+"\n", at)
		}
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, follow := range []string{"false", "true"} {
		spec := newSpec(t, map[string]string{"connector": "file", "path": dir, "format": "debezium-json", "epoch_unit": "microseconds", "follow": follow})
		spec.Table.AppendOnly = false
		r := newRig(t, spec, 0, 1)
		for r.step() {
			r.restart()
		}
		r.want("times", r.times, 300, 400, 10, 20, 100)
	}
}
