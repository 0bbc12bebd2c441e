package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// shownSplits is how many of a source's splits get a line: those furthest behind.
const shownSplits = 5

// Lines writes the report as EXPLAIN STREAMING QUERY shows it. The text is not a stable format.
func (j *Job) Lines() []string {
	lines := say("Streaming query %q is %s", j.Name, j.State).
		and("  As of its last checkpoint: %s read, %s written, %s rejected, %s",
			count(j.RowsRead, "row"), grouped(j.RowsWritten), grouped(j.RejectedRows), count(int64(j.Restarts), "restart"))
	switch {
	case j.Live:
		lines = lines.and("  Figures since %s; rates and shares are of the last few seconds", j.moment(j.Since))
	case j.Since.IsZero():
		lines = lines.and("  No figures, since it has not run lately")
	default:
		lines = lines.and("  Figures of its last run, which began at %s", j.moment(j.Since))
	}
	for t := range j.Tasks {
		lines = append(lines, j.taskLines(t)...)
	}
	lines = append(lines, j.diagnosisLines()...)
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return lines
}

func (j *Job) taskLines(t int) sentences {
	task := &j.Tasks[t]
	lines := say("Task %d, parallelism %d", t+1, task.Parallelism)
	if times := task.Recent; j.Live && times.Span() > 0 {
		lines[0] += fmt.Sprintf(": busy %s, blocked %s, idle %s",
			percent(times.Share(times.Busy)), percent(times.Share(times.Blocked+times.Storing)), percent(times.Share(times.Idle)))
	}
	for _, input := range j.Graph.Tasks[t].Operators[0].Inputs {
		lines = lines.and("  from task %d by %s", j.placeOf(input.Operator).number, planner.DescribeExchange(j.Graph, input))
	}
	for i := range task.Operators {
		p := j.placeAt(t, i)
		if lines = append(lines, strings.TrimRight("  "+p.Title+" "+p.Detail, " ")); len(task.Subtasks) > 0 {
			lines = lines.and("    %s", j.figuresOf(p))
		}
		if p.spec.Source == nil {
			continue
		}
		for _, split := range task.Splits[:min(len(task.Splits), shownSplits)] {
			if split.Name != "" {
				lines = lines.and("    split %q: %s", split.Name, splitFigures(split, p.spec.Source))
			}
		}
		if len(task.Splits) > shownSplits {
			lines = lines.and("    and more splits, which are no further behind")
		}
	}
	return lines
}

func (j *Job) figuresOf(p place) string {
	rows := func(total int64, perSecond float64) string {
		if perSecond < 1 {
			return grouped(total)
		}
		return fmt.Sprintf("%s (%s/s)", grouped(total), grouped(int64(math.Round(perSecond))))
	}
	flow := "rows in " + rows(p.Total.RowsIn, p.InPerSecond)
	if p.spec.Join != nil {
		flow += fmt.Sprintf(" = %s left + %s right", grouped(p.Inputs[0]), grouped(p.Inputs[1]))
	}
	if p.spec.Sink == nil {
		flow += ", out " + rows(p.Total.RowsOut, p.OutPerSecond)
	}
	if p.Total.Rejected > 0 {
		flow += ", rejected " + grouped(p.Total.Rejected)
	}
	parts := []string{flow}
	if p.SpilledBytes > 0 {
		parts = append(parts, fmt.Sprintf("state %s, and %s on disk", size(p.StateBytes), size(p.SpilledBytes)))
	} else if p.StateBytes > 0 {
		parts = append(parts, "state "+size(p.StateBytes))
	}
	if p.Watermark == batch.EndOfTime {
		parts = append(parts, "input ended")
	} else if p.Watermark != batch.NoWatermark || len(j.timedSplits(p, map[int]bool{})) > 0 {
		parts = append(parts, "watermark "+timestamp(p.Watermark))
	}
	return strings.Join(append(parts, fmt.Sprintf("busy %s, blocked %s", span(p.Total.Busy), span(p.Total.Blocked))), "; ")
}

func splitFigures(split gauge.Split, source *jobgraph.Source) string {
	parts := []string{count(split.Rows, "row")}
	if source.EventTime {
		parts = append(parts, "watermark "+timestamp(split.Watermark))
	}
	switch {
	case split.Lag > 0:
		parts = append(parts, amount(split.Lag, split.LagUnit)+" to read")
	case split.Idle:
		parts = append(parts, "idle")
	case split.CaughtUp:
		parts = append(parts, "caught up")
	}
	return strings.Join(parts, "; ")
}

func (j *Job) diagnosisLines() sentences {
	lines := say("Diagnosis")
	switch {
	case len(j.Findings) > 0 && j.Findings[0].Problem:
	case j.State == "FINISHED":
		lines = lines.and("  No problem found. The query has read its sources to their end.")
	default:
		lines = lines.and("  No problem found.")
	}
	for _, f := range j.Findings {
		label := "Note:"
		if f.Problem {
			label = "Problem:"
		}
		lines = append(append(lines, labelled(label, f.text)...), labelled("Remedy:", f.remedy)...)
	}
	return lines
}

func labelled(label string, text sentences) (lines sentences) {
	for _, sentence := range text {
		lines, label = lines.and("  %-8s %s", label, sentence), ""
	}
	return lines
}
