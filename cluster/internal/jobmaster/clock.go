package jobmaster

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
)

// clock returns the job's time, which stands still rather than go back.
func (s *step) clock() int64 { return max(s.time, s.now.UnixMicro()) }

// tellTime returns the time to give an attempt.
func (s *step) tellTime() int64 {
	s.time = s.clock()
	return s.time
}

// outdated reports whether the clock alone has changed the job's answer or its state by the given time.
func (c *Checkpoint) outdated(at int64) bool { return c.NextTick != 0 && c.NextTick <= at }

func nextTick(acks []*task.Ack) int64 {
	var next int64
	for _, ack := range acks {
		if ack.NextTick != 0 && (next == 0 || ack.NextTick < next) {
			next = ack.NextTick
		}
	}
	return next
}

// showsTime reports whether the last checkpoint holds all that the clock had brought about when a waiter came.
// On a busy job more is always due, so the first checkpoint begun since will do, or the second if it lags.
func (j *Job) showsTime(w waiter) bool {
	if j.Checkpoint.Lag.Pending {
		return j.completed > w.begun+1
	}
	return j.completed > w.begun || !j.Checkpoint.outdated(w.came)
}

// A Lag says that idle splits are behind the job's others. They catch up at the next barrier, by taking Lead
// as their own watermark. So no operator need know of idleness, and a split that wakes has its rows judged
// by a watermark that no operator is ahead of.
type Lag struct {
	Pending bool  `json:"pending"`
	Lead    int64 `json:"lead"`
	// Settled is the last commit whose effect on the watermark the idle splits have followed.
	Settled table.Seq `json:"settled"`
}

// lagOf leads with the slowest active split or, if none is active, with the split that came furthest.
func lagOf(acks []*task.Ack, previous table.Seq) Lag {
	all := task.Splits{Active: batch.EndOfTime, Idle: batch.EndOfTime, Greatest: batch.NoWatermark}
	for _, ack := range acks {
		if s := ack.Splits; s != nil {
			all = task.Splits{Active: min(all.Active, s.Active), Idle: min(all.Idle, s.Idle), Greatest: max(all.Greatest, s.Greatest)}
		}
	}
	lead := min(all.Active, all.Greatest)
	if all.Idle >= lead {
		return Lag{}
	}
	return Lag{Pending: true, Lead: lead, Settled: previous}
}

func (c *Checkpoint) lead() int64 {
	if c.Lag.Pending {
		return c.Lag.Lead
	}
	return batch.NoWatermark
}

// settled returns the last commit whose whole effect the checkpoint shows.
func (c *Checkpoint) settled() table.Seq {
	if c.Lag.Pending {
		return c.Lag.Settled
	}
	return c.Seq
}
