package source

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A clock gives each row its own watermark: the greatest time among the earlier rows of its split, minus the delay.
// Each split's greatest time is kept by the caller.
type clock struct {
	env    operator.Env
	spec   *jobgraph.Source
	column int
	// ahead counts the rows of a changing table that were too far in the future, so that their retractions
	// are set aside too, even if the wall clock has caught up by then.
	ahead *state.Table

	watermarks []int64
	kept       []int32
	key        []byte
	stamped    batch.Batch
	filtered   *batch.Batch
}

// newClock returns nil if the job needs no watermark.
func newClock(env operator.Env) *clock {
	spec := env.Spec.Source
	if !spec.EventTime {
		return nil
	}
	c := &clock{
		env: env, spec: spec, filtered: batch.New(env.Spec.Types()),
		column: slices.Index(spec.Columns, spec.Table.Watermark.Column),
	}
	if spec.JudgesTime && !env.Spec.AppendOnly {
		c.ahead = env.NewTable(1)
	}
	return c
}

// watermark returns the watermark of a split whose greatest time is given.
func (c *clock) watermark(greatest int64) int64 {
	if c == nil || greatest == batch.NoWatermark {
		return batch.NoWatermark
	}
	return greatest - c.spec.Table.Watermark.Delay
}

// stamp returns b with its rows' watermarks, less those that are too far ahead, and raises greatest.
// The rows of a snapshot are never late.
func (c *clock) stamp(b *batch.Batch, greatest *int64, snapshot bool) (*batch.Batch, error) {
	times, horizon := b.Cols[c.column], time.Now().UnixMicro()+c.spec.MaxFuture.Microseconds()
	if !snapshot && c.isPunctual(times, greatest, horizon) {
		c.stamped = *b
		c.stamped.Watermarks = nil
		return &c.stamped, nil
	}
	c.watermarks, c.kept = c.watermarks[:0], c.kept[:0]
	watermark, anyBehind := c.watermark(*greatest), false
	for row, at := range times.Ints {
		if snapshot {
			watermark = batch.NoWatermark
		}
		c.watermarks = append(c.watermarks, watermark)
		switch {
		case times.IsNull(row):
		case c.isAhead(b, row, at > horizon):
			if c.spec.JudgesTime {
				if err := c.rejectAhead(b, row); err != nil {
					return nil, err
				}
				continue
			}
		case at > *greatest:
			*greatest, watermark = at, c.watermark(at)
		default:
			anyBehind = anyBehind || at < watermark
		}
		c.kept = append(c.kept, int32(row))
	}
	c.stamped = *b
	c.stamped.Watermarks = nil
	if anyBehind || c.spec.AllWatermarks {
		c.stamped.Watermarks = c.watermarks
	}
	if len(c.kept) == b.Len {
		return &c.stamped, nil
	}
	c.filtered.Reset()
	c.filtered.AppendRows(&c.stamped, c.kept)
	return c.filtered, nil
}

// isPunctual reports that no row needs its watermark or is too far ahead, and in that case raises greatest.
func (c *clock) isPunctual(times *batch.Vector, greatest *int64, horizon int64) bool {
	if c.spec.AllWatermarks || c.ahead != nil || times.MayHaveNulls() || *greatest == batch.NoWatermark {
		return false
	}
	latest, lag := *greatest, int64(0)
	for _, at := range times.Ints {
		latest = max(latest, at)
		lag = max(lag, latest-at)
	}
	if latest > horizon || lag > c.spec.Table.Watermark.Delay {
		return false
	}
	*greatest = latest
	return true
}

// isAhead reports whether a row is too far in the future. A retraction is if its row was.
func (c *clock) isAhead(b *batch.Batch, row int, pastHorizon bool) bool {
	if c.ahead == nil {
		return pastHorizon
	}
	weight := b.Weight(row)
	if weight > 0 && !pastHorizon || weight < 0 && c.ahead.Len() == 0 {
		return false
	}
	c.key = rowcode.AppendExact(c.key[:0], b.Cols, row)
	if _, found := c.ahead.Find(c.key, rowcode.Hash(c.key)); !found && weight < 0 {
		return false
	}
	id := c.ahead.Upsert(c.key, 0)
	count := &c.ahead.WordsOf(id)[0]
	if *count += uint64(weight); *count == 0 {
		c.ahead.Delete(id)
	}
	return true
}

func (c *clock) rejectAhead(b *batch.Batch, row int) error {
	limit := c.spec.MaxFuture.Microseconds()
	err := sql.Errorf(sql.DatetimeFieldOverflow, "the time %s is more than max_future (%s) ahead of the clock",
		b.Cols[c.column].AppendText(nil, row), types.SpanBetween(0, limit))
	return c.env.Reject(operator.RejectRow(operator.Future, err, b, row, c.env.Spec.Columns))
}
