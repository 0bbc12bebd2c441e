package connector

import (
	"maps"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	defaultMaxFuture = 7 * 24 * time.Hour
	// defaultAdvanceAfter lets old rows be loaded by one statement after another without the first making the rest late.
	defaultAdvanceAfter = time.Second
	// defaultFileIdleTimeout keeps yesterday's file from holding the watermark for ever.
	defaultFileIdleTimeout = time.Minute
)

// timing holds the options that read the clock, which a table of any kind may have.
type timing struct {
	maxFuture, idleTimeout, idleAdvance, retention time.Duration
}

func readTiming(table *catalog.Table, o *option.Set) timing {
	t := timing{
		maxFuture:   defaultMaxFuture,
		idleTimeout: quietTime(o, "idle_timeout", 0, "It must be 'off' or an interval, as in '1 minute'."),
		idleAdvance: quietTime(o, "idle_advance", defaultAdvanceAfter, "It must be 'on', 'off' or how long to be quiet first, as in '10 seconds'."),
	}
	if o.Has("max_future") {
		if t.maxFuture = o.Duration("max_future"); t.maxFuture <= 0 {
			o.Invalid("max_future", "It must be longer than zero, as in '7 days'.")
		}
	}
	if !o.Has("idle_timeout") && table.Watermark != nil && isFollowed(table) {
		t.idleTimeout = defaultFileIdleTimeout
	}
	if table.Kind != catalog.External {
		t.retention = quietTime(o, "retention", 0, "It must be 'off' or an interval, as in '90 days'.")
	}
	return t
}

func isFollowed(table *catalog.Table) bool {
	follow, err := types.Parse(types.Of(types.Bool), table.Options["follow"])
	return err == nil && follow.Bool
}

func (t timing) retentionOf(table *catalog.Table) *catalog.Retention {
	if t.retention == 0 {
		return nil
	}
	return catalog.NewRetention(table.Watermark.Column, table.Options["retention"], t.retention)
}

// quietTime reads an interval or a boolean, and returns 0 for off. If whenOn is 0, true is not allowed.
func quietTime(o *option.Set, key string, whenOn time.Duration, hint string) time.Duration {
	if !o.Has(key) {
		return 0
	}
	flag, notFlag := types.Parse(types.Of(types.Bool), o.Values[key])
	_, notInterval := types.Parse(types.Of(types.Interval), o.Values[key])
	var quiet time.Duration
	switch {
	case notFlag == nil && !flag.Bool:
		return 0
	case notFlag == nil:
		quiet = whenOn
	case notInterval == nil:
		quiet = o.Duration(key)
	}
	if quiet <= 0 {
		o.Invalid(key, "%s", hint)
	}
	return quiet
}

// check refuses an option that could have no effect.
func (t timing) check(table *catalog.Table, o *option.Set) {
	given := map[string]time.Duration{"idle_timeout": t.idleTimeout, "idle_advance": t.idleAdvance, "retention": t.retention}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if table.Watermark == nil && given[key] > 0 {
			o.Fail(key, sql.Errorf(sql.InvalidParameterValue, `option "%s" needs a table with a watermark`, key).
				WithHint("Add one after the columns, as in WATERMARK FOR ts AS ts - INTERVAL '5' SECOND."))
		}
	}
}

func (t timing) apply(source *jobgraph.Source) {
	source.MaxFuture, source.IdleTimeout, source.IdleAdvance = t.maxFuture, t.idleTimeout, t.idleAdvance
}
