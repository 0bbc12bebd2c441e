package connector

import (
	"time"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	defaultMaxFuture = 7 * 24 * time.Hour
	// defaultAdvanceAfter lets old rows be loaded by one statement after another without the first making the rest late.
	defaultAdvanceAfter = time.Second
)

// timing holds the options that read the clock, which a table of any kind may have.
type timing struct {
	maxFuture, idleTimeout, idleAdvance time.Duration
}

func readTiming(o *options) timing {
	t := timing{
		maxFuture:   defaultMaxFuture,
		idleTimeout: quietTime(o, "idle_timeout", 0, "It must be 'off' or an interval, as in '1 minute'."),
		idleAdvance: quietTime(o, "idle_advance", defaultAdvanceAfter, "It must be 'on', 'off' or how long to be quiet first, as in '10 seconds'."),
	}
	if o.has("max_future") {
		if t.maxFuture = o.duration("max_future"); t.maxFuture <= 0 {
			o.invalid("max_future", "It must be longer than zero, as in '7 days'.")
		}
	}
	return t
}

// quietTime reads an interval or a boolean, and returns 0 for off. If whenOn is 0, true is not allowed.
func quietTime(o *options, key string, whenOn time.Duration, hint string) time.Duration {
	if !o.has(key) {
		return 0
	}
	flag, notFlag := types.Parse(types.Of(types.Bool), o.values[key])
	_, notInterval := types.Parse(types.Of(types.Interval), o.values[key])
	var quiet time.Duration
	switch {
	case notFlag == nil && !flag.Bool:
		return 0
	case notFlag == nil:
		quiet = whenOn
	case notInterval == nil:
		quiet = o.duration(key)
	}
	if quiet <= 0 {
		o.invalid(key, "%s", hint)
	}
	return quiet
}

// check refuses an option that could have no effect.
func (t timing) check(table *catalog.Table, o *options) {
	key := "idle_timeout"
	if t.idleTimeout == 0 {
		key = "idle_advance"
	}
	if table.Watermark == nil && (t.idleTimeout > 0 || t.idleAdvance > 0) {
		o.fail(key, sql.Errorf(sql.InvalidParameterValue, `option "%s" needs a table with a watermark`, key).
			WithHint("Add one after the columns, as in WATERMARK FOR ts AS ts - INTERVAL '5' SECOND."))
	}
}

func (t timing) apply(source *jobgraph.Source) {
	source.MaxFuture, source.IdleTimeout, source.IdleAdvance = t.maxFuture, t.idleTimeout, t.idleAdvance
}
