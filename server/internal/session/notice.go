package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// notifyOf says what a reader of t should know about q, which writes t or feeds the query that does.
func (s *session) notifyOf(q cluster.Query, t *catalog.Table) {
	subject, direct := subjectOf(q), q.Output.ID == t.ID
	if !direct {
		subject += fmt.Sprintf(", which feeds %q,", t.Name)
	}
	for _, notice := range []*sql.Error{stateNotice(q, subject, direct), rejectionNotice(q, subject), windowNotice(q, subject)} {
		if notice != nil {
			s.notify(notice)
		}
	}
}

func subjectOf(q cluster.Query) string { return fmt.Sprintf("streaming query %q", q.Name) }

func stateNotice(q cluster.Query, subject string, direct bool) *sql.Error {
	const stale = "so these rows are as of its last checkpoint"
	resume := fmt.Sprintf("ALTER STREAMING QUERY %s RESUME", quoteName(q.Name))
	switch {
	case q.State == cluster.Paused:
		return noticef("%s is paused, %s", subject, stale).WithHint("To go on: %s;", resume)
	case q.State == cluster.Failed:
		return noticef("%s has failed, %s", subject, stale).WithDetail("%s", describeCause(q.Error)).
			WithHint("Remove the cause, then: %s; or correct the query with CREATE OR REPLACE.", resume)
	case q.State == cluster.Finished && direct:
		return noticef("%s has finished: its sources have ended, so it adds no more rows", subject)
	case q.Error != nil && q.Error.Code == sql.InsufficientResources && q.State == cluster.Created:
		return shortOfSlots(q, subject)
	case q.Error != nil:
		return noticef("%s is restarting, %s", subject, stale).WithDetail("%s", describeCause(q.Error)).
			WithHint("%s", strings.TrimSpace(fmt.Sprintf("It tries again by itself, and has had %s. %s", plural(int64(q.Restarts), "restart"), q.Error.Hint)))
	case q.Reading:
		return noticef("%s is still reading its input, so this result is not complete", subject).
			WithHint("To wait for the end: FLUSH %s;", quoteName(q.Name))
	default:
		return nil
	}
}

func shortOfSlots(q cluster.Query, subject string) *sql.Error {
	return noticef("%s is not running, for lack of slots", subject).WithDetail("%s", describeCause(q.Error)).
		WithHint("It starts as soon as there are enough. Pause or drop another query, lower this one's parallelism, raise --slots, or start another TaskManager.")
}

func describeCause(cause *sql.Error) string {
	if cause == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("The cause: %s (SQLSTATE %s). %s", cause.Message, cause.Code, cause.Detail))
}

func rejectionNotice(q cluster.Query, subject string) *sql.Error {
	if q.RejectedRows == 0 {
		return nil
	}
	return noticef("%s has rejected %s", subject, plural(q.RejectedRows, "row")).
		WithHint("To see why: SELECT reason, detail, raw FROM millrace.rejected_rows WHERE query = %s;", quoteText(q.Name))
}

func windowNotice(q cluster.Query, subject string) *sql.Error {
	if q.OpenWindows == 0 {
		return nil
	}
	const perGroup = "Windows are counted once for each group."
	notice := noticef("%s has %s, not shown until closed", subject, plural(q.OpenWindows, "open window")).
		WithHint("To see open windows, create the query WITH (emit = 'updates').")
	if runsOnProcessingTime(q.Graph) {
		return notice.WithDetail("The first window closes by the clock, at %s UTC. %s", formatTime(q.NextClose), perGroup)
	}
	watermark := "There is no watermark yet"
	if q.Watermark >= types.MinTimestamp {
		watermark = "The watermark is " + formatTime(q.Watermark)
	}
	return notice.
		WithDetail("%s. The first window closes when it reaches %s. %s", watermark, formatTime(q.NextClose), perGroup).
		WithHint("%s %s", closingRows(q), notice.Hint)
}

func runsOnProcessingTime(graph *jobgraph.Graph) bool {
	return slices.ContainsFunc(graph.Tasks, func(task jobgraph.Task) bool {
		return slices.ContainsFunc(task.Operators, func(o jobgraph.Operator) bool { return o.Stamp != nil && o.Stamp.MakesWatermark })
	})
}

// closingRows says what input would move the watermark to the end of the first open window.
// The slowest table holds it back, so each is named that has not ended.
func closingRows(q cluster.Query) string {
	var rows []string
	advice := ""
	for _, source := range q.Graph.Sources() {
		t := source.Table
		if !source.EventTime || t.Watermark == nil || source.Bounded && !q.Reading {
			continue
		}
		row := fmt.Sprintf("a row in %q whose %s is %s or later", t.Name, t.Columns[t.Watermark.Column].Name, formatTime(q.NextClose+t.Watermark.Delay))
		switch {
		case t.Kind == catalog.Sink:
			row = fmt.Sprintf("the watermark of query %q reaching %s", t.Name, formatTime(q.NextClose))
		case source.IdleAdvance != 0:
			row += " (or the clock reaching that time while the table is quiet)"
		case !source.Bounded:
			advice = " To let the clock close the windows of a quiet table, set its option idle_advance = 'on' and run the query's definition with CREATE OR REPLACE."
		}
		if !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return "The watermark moves as later rows arrive."
	}
	return "That takes " + strings.Join(rows, ", and ") + "." + advice
}

func formatTime(micros int64) string {
	return string(types.AppendText(nil, types.Of(types.Timestamp), types.Value{Int: micros}))
}

func plural(count int64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
