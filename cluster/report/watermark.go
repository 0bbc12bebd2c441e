package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A timedSplit is one whose watermark an operator waits for.
type timedSplit struct {
	gauge.Split
	source *jobgraph.Source
}

func (s timedSplit) String() string { return splitName(s.source.Table.Name, s.Name) }

// checkWatermarks says what each operator that holds rows back is waiting for. It names a split once.
func (j *Job) checkWatermarks() {
	if !j.Live || !j.whole() {
		return
	}
	named := map[string]bool{}
	for _, p := range j.places() {
		if p.Held == 0 || p.Watermark >= p.NextClose {
			continue
		}
		text := say("%s holds back %s until the watermark reaches %s.", p, count(p.Held, heldNoun(p.spec)), timestamp(p.NextClose))
		splits := j.timedSplits(p, map[int]bool{})
		if len(splits) == 0 {
			j.find(Watermark, false, p.ID, text.and("Its watermark is the clock, in UTC."), nil)
			continue
		}
		slowest := slices.MinFunc(splits, func(a, b timedSplit) int { return gauge.BehindFirst(a.Split, b.Split) })
		if !named[slowest.String()] {
			named[slowest.String()] = true
			j.explainWait(p, text, slowest, splits)
		}
	}
}

func heldNoun(spec *jobgraph.Operator) string {
	switch {
	case spec.Aggregate != nil || spec.Session != nil:
		return "result"
	case spec.Join != nil && spec.Join.Closing == nil:
		return "row"
	default:
		return "key"
	}
}

// timedSplits lists the splits that the watermark of p comes from.
func (j *Job) timedSplits(p place, seen map[int]bool) (splits []timedSplit) {
	if seen[p.ID] || p.spec.Stamp != nil && p.spec.Stamp.MakesWatermark {
		return nil
	}
	seen[p.ID] = true
	for _, input := range p.spec.Inputs {
		splits = append(splits, j.timedSplits(j.placeOf(input.Operator), seen)...)
	}
	source := p.spec.Source
	if source == nil || !source.EventTime || p.Watermark == batch.EndOfTime {
		return splits
	}
	for _, split := range p.task.Splits {
		splits = append(splits, timedSplit{split, source})
	}
	if len(splits) == 0 { // A followed folder with no file in it.
		return []timedSplit{{gauge.Split{Watermark: p.Watermark, MovedAt: j.Since, CaughtUp: true}, source}}
	}
	return splits
}

func (j *Job) explainWait(p place, text sentences, slowest timedSplit, splits []timedSplit) {
	furthest := slices.MaxFunc(splits, func(a, b timedSplit) int { return cmp.Compare(a.Watermark, b.Watermark) })
	overtaken := furthest.Watermark >= p.NextClose && slowest.Watermark < p.NextClose
	still := j.At.Sub(slowest.MovedAt)
	// The split is to blame if the others are far enough, or if rows that kept pace with the clock would have got there.
	overdue := slowest.Watermark == batch.NoWatermark || still.Microseconds() > p.NextClose-slowest.Watermark
	stuck := still >= noticeable && slowest.CaughtUp && (overtaken || overdue) && slowest.source.IdleAdvance == 0

	if still < noticeable && !overtaken {
		j.find(Watermark, false, p.ID, text.and("The watermark is set by %s, and is now %s.", slowest, timestamp(slowest.Watermark)), nil)
		return
	}
	verb, standing := "set", "stood at "+timestamp(slowest.Watermark)
	if stuck {
		verb = "held back"
	}
	if slowest.Watermark == batch.NoWatermark {
		standing = "had none"
	}
	text = text.and("The watermark is %s by %s.", verb, slowest).and("That has %s since %s.", standing, j.moment(slowest.MovedAt))
	if text = append(text, j.activityOf(slowest)); overtaken {
		text = text.and("Meanwhile %s has reached %s.", furthest, timestamp(furthest.Watermark))
	}
	j.find(Watermark, stuck, p.ID, text, watermarkRemedy(p, slowest, overtaken))
}

func (j *Job) activityOf(s timedSplit) string {
	switch {
	case !s.CaughtUp:
		return "It is still being read."
	case s.Rows == 0:
		return "It has had no row in that time."
	case s.LastRowAt.Sub(s.MovedAt) < time.Second && s.Watermark != batch.NoWatermark:
		return "It has had no later row."
	case s.source.Table.Kind == catalog.Sink:
		return "Its last row came at " + j.moment(s.LastRowAt) + "."
	default:
		return "Its last row came at " + j.moment(s.LastRowAt) + ", but its times are NULL or do not rise."
	}
}

func watermarkRemedy(p place, s timedSplit, overtaken bool) (remedy sentences) {
	table := s.source.Table
	switch {
	case table.Kind == catalog.Sink:
		return say("That table passes on the watermark of its query. See: EXPLAIN STREAMING QUERY %s;", scalar.QuoteName(table.Name))
	case !s.CaughtUp:
		return nil
	case s.Watermark >= p.NextClose: // An operator on the way, such as an interval join, trails it.
		remedy = say("It takes later rows there.")
	default:
		remedy = say("It takes a row there whose %s is %s or later.", table.Columns[table.Watermark.Column].Name, timestamp(p.NextClose+table.Watermark.Delay))
	}
	set := func(option string) string {
		return "ALTER TABLE " + scalar.QuoteName(table.Name) + " SET (" + option + "); and run the query again with CREATE OR REPLACE."
	}
	switch {
	case s.source.IdleAdvance > 0:
		return remedy.and("Failing that, idle_advance moves the watermark with the clock after %s of quiet.", s.source.IdleAdvance)
	case overtaken && s.source.IdleTimeout > 0:
		return remedy.and("Failing that, idle_timeout goes on without it after %s of quiet.", s.source.IdleTimeout)
	case overtaken:
		return remedy.and("To go on without a quiet split: %s", set("idle_timeout = '1 minute'"))
	}
	remedy = remedy.and("To let the clock move the watermark of a quiet table: %s", set("idle_advance = 'on'"))
	if p.spec.Aggregate != nil || p.spec.Session != nil {
		return remedy.and("To see open windows, create it WITH (emit = 'updates').")
	}
	return remedy
}
