package report

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/planner"
)

// New makes the report on a job from the figures of any of its subtasks.
func New(status Status, subtasks []Subtask) *Job {
	j := &Job{Status: status}
	for _, spec := range status.Graph.Tasks {
		task := Task{Name: spec.Name, Parallelism: spec.Parallelism}
		for i := range spec.Operators {
			op := Operator{ID: spec.Operators[i].ID}
			op.Title, op.Detail = planner.Describe(status.Graph, &spec.Operators[i])
			inputs := max(1, len(spec.Operators[i].Inputs))
			op.Watermark, op.Inputs, op.Settled = batch.NoWatermark, make([]int64, inputs), make([]int64, inputs)
			task.Operators = append(task.Operators, op)
		}
		j.Tasks = append(j.Tasks, task)
	}
	for _, s := range slices.SortedFunc(slices.Values(subtasks), func(a, b Subtask) int { return a.Index - b.Index }) {
		j.Tasks[s.Task].add(s, status.Live)
	}
	for i := range j.Tasks {
		j.Tasks[i].Splits = mergeSplits(j.Tasks[i].Splits)
	}
	j.diagnose()
	return j
}

func (t *Task) add(s Subtask, live bool) {
	t.Total, t.Recent = t.Total.Plus(s.Total, 1), t.Recent.Plus(s.Recent, 1)
	for i, figures := range s.Operators {
		op := &t.Operators[i]
		if len(t.Subtasks) == 0 {
			op.Watermark = figures.Watermark
		}
		op.add(figures)
		if seconds := s.Recent.Span().Seconds(); live && seconds > 0 {
			op.InPerSecond += float64(figures.Recent.RowsIn) / seconds
			op.OutPerSecond += float64(figures.Recent.RowsOut) / seconds
		}
	}
	t.Splits, t.Subtasks = append(t.Splits, s.Splits...), append(t.Subtasks, s)
}

func (o *Operator) add(figures gauge.Operator) {
	o.Total, o.Recent = o.Total.Plus(figures.Total, 1), o.Recent.Plus(figures.Recent, 1)
	o.StateBytes, o.SpilledBytes = o.StateBytes+figures.StateBytes, o.SpilledBytes+figures.SpilledBytes
	o.Watermark, o.FiltersPassed = min(o.Watermark, figures.Watermark), max(o.FiltersPassed, figures.FiltersPassed)
	for input := range o.Inputs {
		o.Inputs[input] += figures.Inputs[input]
		o.Settled[input] += figures.Settled[input]
	}
	if figures.Held > 0 && (o.Held == 0 || figures.NextClose < o.NextClose) {
		o.NextClose = figures.NextClose
	}
	o.Held, o.Released = o.Held+figures.Held, o.Released || figures.Released
}

// mergeSplits makes one of the ranges of a file.
func mergeSplits(splits []gauge.Split) (merged []gauge.Split) {
	slices.SortFunc(splits, func(a, b gauge.Split) int { return cmp.Compare(a.Name, b.Name) })
	for _, split := range splits {
		if last := len(merged) - 1; last >= 0 && merged[last].Name == split.Name {
			merged[last] = merged[last].Merge(split)
		} else {
			merged = append(merged, split)
		}
	}
	slices.SortStableFunc(merged, gauge.BehindFirst)
	return merged
}
