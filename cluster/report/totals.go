package report

import "github.com/millrace-sql/millrace/exec/gauge"

// Totals sum up the figures of a whole job.
type Totals struct {
	// Read counts the rows that the sources have given in this attempt.
	Read                            int64
	ReadPerSecond, WrittenPerSecond float64
	// StateBytes counts memory and disk.
	StateBytes int64
	// Backpressure is the greatest of any subtask.
	Backpressure float64
	// Lag has no entry for a unit in which no source knows its lag.
	Lag map[gauge.Unit]int64
}

// Totals adds up the job's tasks.
func (j *Job) Totals() Totals {
	totals := Totals{Lag: map[gauge.Unit]int64{}}
	for i, task := range j.Tasks {
		spec := &j.Graph.Tasks[i]
		if spec.IsSource() {
			totals.Read += task.Operators[0].Total.RowsOut
			totals.ReadPerSecond += task.Operators[0].OutPerSecond
		}
		for k, op := range task.Operators {
			totals.StateBytes += op.StateBytes + op.SpilledBytes
			if spec.Operators[k].Sink != nil {
				totals.WrittenPerSecond += op.InPerSecond
			}
		}
		for _, subtask := range task.Subtasks {
			totals.Backpressure = max(totals.Backpressure, subtask.RecentBackpressure())
		}
		for unit, lag := range task.Lag() {
			totals.Lag[unit] += lag
		}
	}
	return totals
}

// Lag returns what is left to read of the splits that know it.
func (t Task) Lag() map[gauge.Unit]int64 {
	lag := map[gauge.Unit]int64{}
	for _, split := range t.Splits {
		if split.LagUnit != "" {
			lag[split.LagUnit] += split.Lag
		}
	}
	return lag
}

// RecentBackpressure is the share of its time that the subtask has lately waited for its rows to be taken.
func (s Subtask) RecentBackpressure() float64 {
	return s.Recent.Share(s.Recent.Blocked + s.Recent.Storing)
}
