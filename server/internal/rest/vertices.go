package rest

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/cluster/report"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

// watermarkMillis is nil for the two watermarks that are no time: before the first, and at the end of the input.
func watermarkMillis(micros int64) *int64 {
	return known(time.UnixMicro(micros).UnixMilli(), micros >= types.MinTimestamp && micros <= types.MaxTimestamp)
}

func (j observed) vertex(position int, task report.Task) object {
	operators, subtasks := []object{}, []object{}
	if len(task.Subtasks) > 0 {
		operators = listOf(task.Operators, func(_ int, op report.Operator) object {
			return object{
				"id": op.ID, "read-records": op.Total.RowsIn, "write-records": op.Total.RowsOut,
				"read-rate": op.InPerSecond, "write-rate": op.OutPerSecond,
				"state-bytes": op.StateBytes + op.SpilledBytes, "watermark": watermarkMillis(op.Watermark),
			}
		})
	}
	for _, placed := range j.Subtasks() {
		// A job that was rescaled between its status and its figures was placed for another graph.
		if placed.Task != position || j.Graph != j.figures.Graph {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(task.Subtasks), func(s report.Subtask) bool { return s.Index != placed.Index })
		subtasks = append(subtasks, object{
			"subtask": placed.Index, "taskmanager-id": placed.TaskManager, "slot": placed.Slot, "metrics": j.vertexMetrics(position, own),
		})
	}
	return object{
		"id": vertexID(position), "name": task.Name, "parallelism": task.Parallelism, "status": j.State,
		"metrics": j.vertexMetrics(position, task.Subtasks), "operators": operators, "subtasks": subtasks,
	}
}

// vertexMetrics sums up some subtasks of one task. It is nil if there are none.
func (j observed) vertexMetrics(position int, subtasks []report.Subtask) object {
	if len(subtasks) == 0 {
		return nil
	}
	var read, written, stateBytes int64
	var readRate, writeRate, busy, backpressure float64
	ends, watermark := endsOf(j.figures.Graph, position), subtasks[0].Operators[0].Watermark
	for _, s := range subtasks {
		in, out := ends.rows(s, func(op gauge.Operator) gauge.Counts { return op.Total })
		read, written, watermark = read+in, written+out, min(watermark, s.Operators[0].Watermark)
		for _, op := range s.Operators {
			stateBytes += op.StateBytes + op.SpilledBytes
		}
		if seconds := s.Recent.Span().Seconds(); j.figures.Live && seconds > 0 {
			in, out = ends.rows(s, func(op gauge.Operator) gauge.Counts { return op.Recent })
			readRate, writeRate = readRate+float64(in)/seconds, writeRate+float64(out)/seconds
			busy, backpressure = max(busy, s.Recent.Share(s.Recent.Busy)), max(backpressure, s.RecentBackpressure())
		}
	}
	return object{
		"read-records": read, "write-records": written, "read-rate": readRate, "write-rate": writeRate,
		"busy": busy, "backpressure": backpressure, "state-bytes": stateBytes, "watermark": watermarkMillis(watermark),
	}
}

// taskEnds says where rows enter and leave a task.
type taskEnds struct {
	*jobgraph.Task
	// sends holds the ids of the job's operators that another task reads.
	sends map[int]bool
}

func endsOf(graph *jobgraph.Graph, position int) taskEnds {
	ends := taskEnds{&graph.Tasks[position], map[int]bool{}}
	for _, task := range graph.Tasks {
		for _, input := range task.Operators[0].Inputs {
			ends.sends[input.Operator] = true
		}
	}
	return ends
}

// rows counts what a source reads as coming in, and what a sink takes as going out.
func (e taskEnds) rows(s report.Subtask, counts func(gauge.Operator) gauge.Counts) (in, out int64) {
	if in = counts(s.Operators[0]).RowsIn; e.IsSource() {
		in = counts(s.Operators[0]).RowsOut
	}
	for i, op := range s.Operators {
		if spec := &e.Operators[i]; spec.Sink != nil {
			out += counts(op).RowsIn
		} else if e.sends[spec.ID] {
			out += counts(op).RowsOut
		}
	}
	return in, out
}
