package report_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/cluster/report"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// These are the cases that depend on timing. Package server causes the others in a running cluster.

const second = time.Second

// A job is a source that feeds two sinks.
type job struct {
	report.Status
	source, first, other *report.Subtask
}

func spend(s *report.Subtask, times gauge.Times) {
	s.Total, s.Recent, s.Operators[0].Recent.Busy = times, times, times.Busy
}

func (j *job) failAgo(ages ...time.Duration) {
	for _, age := range ages {
		j.Restarts++
		j.Failures = append(j.Failures, report.Failure{At: j.At.Add(-age), Cause: sql.Errorf(sql.IOError, "no disk")})
	}
}

func TestFindings(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*job)
		want    string
	}{
		"busy, with time to spare": {func(j *job) {
			spend(j.source, gauge.Times{Busy: 3 * second, Blocked: 2 * second, Idle: 5 * second})
			spend(j.first, gauge.Times{Busy: 7 * second, Idle: 3 * second})
		}, `^$`},
		"a short burst": {func(j *job) { spend(j.first, gauge.Times{Busy: second / 2}) }, `^$`},
		"stuck after a long rest": {func(j *job) {
			spend(j.other, gauge.Times{Busy: 2 * second, Idle: 7 * second})
			j.other.Unrested = 2 * second
		}, `^true Sink in task 2 causes backpressure: .* in subtask 1`},
		"receivers that take turns": {func(j *job) {
			spend(j.source, gauge.Times{Busy: 2 * second, Blocked: 8 * second})
			spend(j.first, gauge.Times{Busy: 6 * second, Idle: 4 * second})
			spend(j.other, gauge.Times{Busy: 4 * second, Idle: 6 * second})
		}, `^true Sink in task 2 causes backpressure: it was busy for 60% .* subtask 0.* Task 1 was blocked for 80%.*parallelism = 4`},
		"a slow network": {func(j *job) { spend(j.source, gauge.Times{Blocked: 9 * second}) }, `^true .*no later task is busy.*network`},
		"slow storage": {func(j *job) {
			spend(j.source, gauge.Times{Blocked: 10 * second})
			spend(j.first, gauge.Times{Busy: second, Storing: 9 * second})
		}, `^true Storage causes backpressure: task 2 waited for it for 90%`},
		"large checkpoints": {func(j *job) {
			spend(j.first, gauge.Times{Busy: 10 * second})
			j.first.Operators[0].Recent.Busy = 3 * second
		}, `^true Checkpoints cause backpressure: task 2 saved its state for 70%.*checkpoint_interval`},
		"a file that is read at full speed": {func(j *job) {
			j.Graph.Sources()[0].Bounded = true
			spend(j.source, gauge.Times{Busy: 10 * second})
		}, `^false Source\(t\) in task 1 limits the speed`},
		"a long restore": {func(j *job) {
			spend(j.first, gauge.Times{Busy: 10 * second})
			j.first.Restoring = true
		}, `^false Task 2 has been loading its state[^\n]*$`},
		"a loop that saves work between failures": {func(j *job) { j.failAgo(90*second, 50*second, 10*second) }, `^true The query keeps failing.*no disk`},
		"failures that are far apart":             {func(j *job) { j.failAgo(time.Hour, 50*second, 10*second) }, `^false The query failed at.*no disk`},
		"an old failure":                          {func(j *job) { j.failAgo(time.Hour) }, `^$`},
		"a few old rejections":                    {func(j *job) { j.RowsRead, j.RejectedRows = 1000, 9 }, `^false The query has rejected 9 rows`},
		"many old rejections":                     {func(j *job) { j.RowsRead, j.RejectedRows = 1000, 10 }, `^true The query has rejected 10 rows`},
	} {
		t.Run(name, func(t *testing.T) {
			graph := &jobgraph.Graph{CheckpointInterval: second, Tasks: []jobgraph.Task{
				{Parallelism: 1, Operators: []jobgraph.Operator{{ID: 1, Source: &jobgraph.Source{Table: &catalog.Table{Name: "t"}}}}},
				{Parallelism: 2, Operators: []jobgraph.Operator{
					{ID: 2, Sink: &jobgraph.Sink{}, Inputs: []jobgraph.Input{{Operator: 1, Exchange: jobgraph.Hash, Keys: []int{0}}}},
				}},
			}}
			subtasks := []report.Subtask{
				{Subtask: gauge.New(graph, 0, 0).Read()}, {Subtask: gauge.New(graph, 1, 0).Read()}, {Subtask: gauge.New(graph, 1, 1).Read()},
			}
			for i := range subtasks {
				spend(&subtasks[i], gauge.Times{Idle: 10 * second})
				subtasks[i].Restoring, subtasks[i].Unrested, subtasks[i].Operators[0].Total.RowsOut = false, 0, 1
			}
			j := job{report.Status{Name: "q", Graph: graph, State: "RUNNING", Live: true, At: time.Now()}, &subtasks[0], &subtasks[1], &subtasks[2]}
			c.arrange(&j)
			var findings []string
			for _, f := range report.New(j.Status, subtasks).Findings {
				findings = append(findings, fmt.Sprintln(f.Problem, f.Text, f.Remedy))
			}
			if got := strings.TrimSpace(strings.Join(findings, "")); !regexp.MustCompile(c.want).MatchString(got) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
