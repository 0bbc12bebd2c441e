package source

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	delay  = 5
	none   = batch.NoWatermark
	second = types.MicrosPerSecond
)

var timestamp = types.Of(types.Timestamp)

// A rig runs one subtask's source over a table whose one column is its event time.
type rig struct {
	Source
	t      *testing.T
	config Config
	log    commits
	saved  []byte

	times, watermarks []int64
	rejected          []operator.Rejection
}

// commits holds the changes of a stored table. The first are its snapshot.
type commits []*batch.Batch

func (c *commits) Snapshot(context.Context, catalog.TableID, []int, table.Seq) (table.Reader, table.Progress, error) {
	return new((*c)[:1]), table.Progress{}, nil
}

func (c *commits) Changes(_ context.Context, _ catalog.TableID, _ []int, after, upTo table.Seq) (table.Reader, table.Progress, error) {
	return new((*c)[after+1 : upTo+1]), table.Progress{}, nil
}

func (c *commits) Next(context.Context) (b *batch.Batch, _ error) {
	if len(*c) == 0 {
		return nil, io.EOF
	}
	b, *c = (*c)[0], (*c)[1:]
	return b, nil
}

func (c *commits) Close() error { return nil }

func newSpec(t *testing.T, options map[string]string) *jobgraph.Source {
	spec := &jobgraph.Source{Columns: []int{0}, EventTime: true, JudgesTime: true, Table: &catalog.Table{
		Name: "t", Kind: catalog.Stored, AppendOnly: true, Options: options,
		Columns: []catalog.Column{{Name: "ts", Type: timestamp}}, Watermark: &catalog.Watermark{Delay: delay},
	}}
	if options["connector"] != "" {
		spec.Table.Kind = catalog.External
	}
	if err := connector.Prepare(spec, 1); err != nil {
		t.Fatal(err)
	}
	return spec
}

// filesSpec makes a file of each list of times.
func filesSpec(t *testing.T, files ...string) *jobgraph.Source {
	dir := t.TempDir()
	for i, times := range files {
		var text strings.Builder
		for at := range strings.FieldsSeq(times) {
			fmt.Fprintf(&text, "{\"ts\": %s}\n", at)
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".json")), []byte(text.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return newSpec(t, map[string]string{"connector": "file", "path": dir, "epoch_unit": "microseconds"})
}

func newRig(t *testing.T, spec *jobgraph.Source, index, parallelism int) *rig {
	r := &rig{t: t}
	r.config = Config{Index: index, Parallelism: parallelism, Tables: &r.log, Fresh: true, Wake: func() {}, Env: operator.Env{
		Spec: &jobgraph.Operator{Source: spec, Columns: []jobgraph.Column{{Name: "ts", Type: timestamp}}}, BatchRows: 1,
		Reject: func(rejection operator.Rejection) error { r.rejected = append(r.rejected, rejection); return nil },
		Emit: func(b *batch.Batch) error {
			r.times, r.watermarks = append(r.times, b.Cols[0].Ints...), slices.Clone(b.Watermarks)
			return nil
		},
	}}
	r.open()
	t.Cleanup(func() { r.check(r.Close()) })
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) open() {
	r.config.State = &state.Store{}
	r.Source = New(r.config)
	r.check(r.config.State.Restore(r.saved))
	r.Restored()
}

func (r *rig) restart() {
	if snapshot := r.config.State.Snapshot(); snapshot.Base {
		r.saved = snapshot.Data
	} else {
		r.saved = append(r.saved, snapshot.Data...)
	}
	r.check(r.Close())
	r.config.Fresh, r.config.Seq = false, r.granted()
	r.open()
}

func (r *rig) granted() table.Seq { return table.Seq(max(len(r.log)-1, 0)) }

func (r *rig) step() bool {
	busy, err := r.Step(r.t.Context(), r.granted())
	r.check(err)
	return busy
}

func (r *rig) drain() {
	for busy := true; busy; {
		busy = r.step()
	}
}

func (r *rig) commit(weight int64, times ...int64) {
	b := batch.New([]types.Type{timestamp})
	for _, at := range times {
		b.AppendValues(types.Value{Int: at})
		b.Weights = append(b.Weights, weight)
	}
	r.log = append(r.log, b)
	r.drain()
}

func (r *rig) tick(now, lead int64, want Standing) {
	r.t.Helper()
	got, err := r.Tick(now, lead)
	if r.check(err); *got != want {
		r.t.Fatalf("at %d got %+v, want %+v", now, *got, want)
	}
}

func (r *rig) want(what string, got []int64, want ...int64) {
	r.t.Helper()
	if !slices.Equal(got, want) {
		r.t.Fatalf("got the %s %v, want %v", what, got, want)
	}
}

func TestEachSplitIsReadByOneSubtask(t *testing.T) {
	spec := filesSpec(t, "1 2 3", "4", "5 6", "7", "8 9")
	for parallelism := 1; parallelism <= 7; parallelism++ {
		var all []int64
		for index := range parallelism {
			r := newRig(t, spec, index, parallelism)
			if r.drain(); r.Watermark() != batch.EndOfTime || parallelism == 2 && len(r.times) < 4 {
				t.Errorf("subtask %d of %d read %v and stopped at %d", index, parallelism, r.times, r.Watermark())
			}
			all = append(all, r.times...)
		}
		if slices.Sort(all); !slices.Equal(all, []int64{1, 2, 3, 4, 5, 6, 7, 8, 9}) {
			t.Errorf("%d subtasks read %v", parallelism, all)
		}
	}
}

func TestWatermarkIsTheLeastOverUnfinishedSplits(t *testing.T) {
	r := newRig(t, filesSpec(t, "100 300", "10 20 200"), 0, 1)
	var watermarks []int64
	for r.step() {
		r.restart()
		watermarks = append(watermarks, r.Watermark())
	}
	r.want("times", r.times, 100, 10, 20, 200, 300)
	r.want("watermarks", watermarks, none, 5, 15, 95, 195, 295, batch.EndOfTime)
	r.tick(1, none, Standing{Active: batch.EndOfTime, Idle: batch.EndOfTime, Greatest: 295, NextTick: batch.EndOfTime})
}

func TestRowsCarryTheirOwnWatermarksOnlyWhereNeeded(t *testing.T) {
	r := newRig(t, newSpec(t, nil), 0, 1)
	r.commit(1, 100, 10)
	r.want("watermarks of a snapshot", r.watermarks)
	r.commit(1, 98, 110)
	r.want("watermarks of rows on time", r.watermarks)
	r.commit(1, 200, 150)
	r.want("watermarks with a late row", r.watermarks, 105, 195)

	spec := newSpec(t, nil)
	spec.AllWatermarks = true
	r = newRig(t, spec, 0, 1)
	r.commit(1, 100, 10)
	r.want("watermarks of a snapshot", r.watermarks, none, none)
	r.commit(1, 110, 120)
	r.want("watermarks", r.watermarks, 95, 105)
}

func TestARetractionIsTooFarAheadIfItsRowWas(t *testing.T) {
	spec := newSpec(t, nil)
	r := newRig(t, spec, 0, 1)
	tomorrow, nextYear := time.Now().AddDate(0, 0, 1).UnixMicro(), time.Now().AddDate(1, 0, 0).UnixMicro()
	r.commit(1, nextYear, tomorrow)
	r.restart()
	spec.MaxFuture *= 100 // It is as if the clock had caught up.
	r.commit(-1, nextYear)
	spec.MaxFuture = time.Hour
	r.commit(-1, tomorrow)

	r.want("times", r.times, tomorrow, tomorrow)
	r.want("watermark", []int64{r.Watermark()}, tomorrow-delay)
	if got := r.rejected; len(got) != 2 || got[0].Reason != operator.Future || got[0].Raw != got[1].Raw || got[0].Weight+got[1].Weight != 0 {
		t.Errorf("got the rejections %+v", got)
	}
}

func TestAnIdleTableMeetsTheJobsWatermark(t *testing.T) {
	const end = batch.EndOfTime
	r := newRig(t, newSpec(t, map[string]string{"idle_timeout": "10 seconds"}), 0, 1)
	r.commit(1, 100)
	r.tick(1*second, 500, Standing{Active: 95, Idle: end, Greatest: 95, NextTick: 11 * second})
	r.restart()
	r.tick(11*second, none, Standing{Active: end, Idle: 95, Greatest: 95, NextTick: end})
	r.tick(12*second, 500, Standing{Active: end, Idle: 500, Greatest: 500, NextTick: end})
	r.restart()
	r.commit(1, 200)
	r.want("watermarks", r.watermarks, 500)
	r.tick(13*second, 900, Standing{Active: 500, Idle: end, Greatest: 500, NextTick: 23 * second})
}

func TestAQuietSplitAdvancesWithTheClock(t *testing.T) {
	// Its first row is due at once, and the next in 1000 seconds.
	r := newRig(t, newSpec(t, map[string]string{"connector": "datagen", "rows_per_second": "0.001", "idle_advance": "on"}), 0, 1)
	r.drain()
	now := r.times[0] + 60*second
	at := func(greatest int64) Standing {
		return Standing{Active: greatest - delay, Idle: batch.EndOfTime, Greatest: greatest - delay, NextTick: batch.EndOfTime}
	}
	r.tick(now, none, at(r.times[0]))
	r.tick(now+second, none, at(now+second))
	// Until a restored split has been tried, nothing says that it is caught up.
	r.restart()
	r.tick(now+5*second, none, at(now+second))
	r.tick(now+9*second, none, at(now+second))
}
