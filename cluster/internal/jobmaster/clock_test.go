package jobmaster

import (
	"testing"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/task"
)

func TestTimeStandsStillWhileTheClockIsBehind(t *testing.T) {
	shown := startOfTest.Add(time.Hour).UnixMicro()
	saved := Saved{Checkpoint: Checkpoint{ID: 1, Seq: 10, Drained: true, Time: shown}}
	job := NewJob(graphOf(executiongraph.Unbounded), time.Second, executiongraph.Attempt{Job: 1}, saved, 10)
	job, _ = Step(job, Event{At: startOfTest, What: Start{}})
	_, effects := Step(job, Event{At: startOfTest, What: SlotsOffered{}})
	if deploy, trigger := effects[0].(Deploy), effects[1].(Trigger); deploy.Time != shown || trigger.Barrier.Time != shown {
		t.Errorf("told %d and %d, want %d", deploy.Time, trigger.Barrier.Time, shown)
	}
}

func TestWhichWatermarkIdleSplitsFollow(t *testing.T) {
	const none, noRows = batch.EndOfTime, batch.NoWatermark
	active := func(at int64) task.Splits { return task.Splits{Active: at, Idle: none, Greatest: at} }
	idle := func(at int64) task.Splits { return task.Splits{Active: none, Idle: at, Greatest: at} }
	ended := func(at int64) task.Splits { return task.Splits{Active: none, Idle: none, Greatest: at} }
	for name, c := range map[string]struct {
		splits []task.Splits
		want   int64
	}{
		"the slowest active one":         {[]task.Splits{idle(noRows), active(30), active(20)}, 20},
		"none if they are ahead":         {[]task.Splits{idle(40), active(30)}, noRows},
		"none until all active have one": {[]task.Splits{idle(10), active(30), active(noRows)}, noRows},
		"the furthest if all are idle":   {[]task.Splits{idle(10), idle(30)}, 30},
		"not the end of a finished one":  {[]task.Splits{idle(10), ended(30)}, 30},
	} {
		acks := []*task.Ack{{}}
		for _, splits := range c.splits {
			acks = append(acks, &task.Ack{Splits: &splits})
		}
		if checkpoint := (Checkpoint{Lag: lagOf(acks, 1)}); checkpoint.lead() != c.want {
			t.Errorf("%s: got %d, want %d", name, checkpoint.lead(), c.want)
		}
	}
}
