package source

import "github.com/millrace-sql/millrace/exec/batch"

// A Standing sums up the watermarks of a subtask's splits at a barrier.
type Standing struct {
	// Active is the least among the splits that hold the job's watermark, and Idle among those that follow it.
	// Each is batch.EndOfTime if there are none. Greatest is the furthest that any split has come.
	Active, Idle, Greatest int64
	// NextTick is when the next split turns idle if no row comes, or batch.EndOfTime.
	NextTick int64
}

func newStanding() *Standing {
	return &Standing{Active: batch.EndOfTime, Idle: batch.EndOfTime, Greatest: batch.NoWatermark, NextTick: batch.EndOfTime}
}

func (s *Standing) addActive(watermark int64) {
	if watermark != batch.EndOfTime {
		s.Active, s.Greatest = min(s.Active, watermark), max(s.Greatest, watermark)
	}
}

// mindsQuiet reports whether anything happens to a split for being quiet.
func (c *clock) mindsQuiet() bool {
	return c != nil && (c.spec.IdleTimeout > 0 || c.spec.IdleAdvance > 0)
}

func (c *clock) isIdle(quietSince, now int64) bool {
	return c.spec.IdleTimeout > 0 && now-quietSince >= c.spec.IdleTimeout.Microseconds()
}

// moveQuiet adds a split that is caught up to standing, and returns the greatest time that it is to go on from.
// It moves just as if a row had come, so the rows that do come are judged, and the split restored, as ever.
func (c *clock) moveQuiet(standing *Standing, greatest, quietSince, now, lead int64) int64 {
	if wait := c.spec.IdleAdvance.Microseconds(); wait > 0 && now-quietSince >= wait {
		greatest = max(greatest, now)
	}
	if timeout := c.spec.IdleTimeout.Microseconds(); !c.isIdle(quietSince, now) {
		if standing.addActive(c.watermark(greatest)); timeout > 0 {
			standing.NextTick = min(standing.NextTick, quietSince+timeout)
		}
		return greatest
	}
	return c.follow(standing, greatest, lead)
}

// follow adds an idle split to standing, and returns the greatest time that gives it the lead as its watermark.
func (c *clock) follow(standing *Standing, greatest, lead int64) int64 {
	if lead != batch.NoWatermark {
		greatest = max(greatest, lead+c.spec.Table.Watermark.Delay)
	}
	watermark := c.watermark(greatest)
	standing.Idle, standing.Greatest = min(standing.Idle, watermark), max(standing.Greatest, watermark)
	return greatest
}
