package planner

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/internal/explain"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/statement"
)

// alterable are the options that leave a job's operators, and so its state, as they are.
var alterable = []string{"checkpoint_interval", "on_error", "parallelism", "retention", "sink_parallelism", "slot_sharing"}

// MergeOptions returns the options that a query has once changes replace or join those that it had.
func MergeOptions(had, changes []statement.Option) []statement.Option {
	kept := slices.DeleteFunc(slices.Clone(had), func(old statement.Option) bool {
		return slices.ContainsFunc(changes, func(change statement.Option) bool { return change.Key == old.Key })
	})
	return append(kept, changes...)
}

// Alter returns a stored graph as ALTER STREAMING QUERY … SET changes it, given the options that the query had.
// It does not plan again: every operator keeps its id and its meaning, so saved state still fits. The option
// retention belongs to the query's table, and is only checked.
func Alter(stored *jobgraph.Graph, had, changes []statement.Option) (*jobgraph.Graph, error) {
	opts, err := parseOptions(MergeOptions(had, changes), Defaults{Parallelism: stored.Tasks[0].Parallelism})
	if err != nil {
		return nil, err
	}
	graph := *stored
	for _, change := range changes {
		switch change.Key {
		case "parallelism", "sink_parallelism":
			graph.Tasks = rescale(&graph, opts)
		case "checkpoint_interval":
			graph.CheckpointInterval = opts.checkpointInterval
		case "slot_sharing":
			graph.SlotSharing = opts.slotSharing
		case "on_error":
			graph.FailOnError = opts.onError == onErrorFail
		case "retention":
		default:
			return nil, sql.Unsupported("changing the option "+change.Key+" of a query that exists").At(change.Pos).
				WithHint("ALTER can set %s. For the others, use CREATE OR REPLACE STREAMING QUERY.", strings.Join(alterable, ", "))
		}
	}
	return &graph, nil
}

// rescale returns the tasks that the planner would have made of the same operators under opts.
func rescale(graph *jobgraph.Graph, opts options) []jobgraph.Task {
	tasks, sink := detachSink(graph.Tasks)
	taskOf := map[int]*jobgraph.Task{}
	for i := range tasks {
		task := &tasks[i]
		task.Parallelism = opts.mode.Parallelism
		for _, in := range task.Operators[0].Inputs {
			switch in.Exchange {
			case jobgraph.Gather:
				task.Parallelism = 1
			case jobgraph.Forward:
				task.Parallelism = taskOf[in.Operator].Parallelism
			case jobgraph.Hash, jobgraph.Chain:
			}
		}
		for _, op := range task.Operators {
			taskOf[op.ID] = task
		}
	}

	feed := taskOf[sink.Inputs[0].Operator]
	in, parallelism := sinkInput(graph, &sink, feed.Parallelism, opts)
	if sink.Inputs = []jobgraph.Input{in}; in.Exchange == jobgraph.Chain {
		feed.Operators, feed.Name = append(feed.Operators, sink), feed.Name+" -> "+explain.Title(&sink)
		return tasks
	}
	return append(tasks, jobgraph.Task{Name: explain.Title(&sink), Parallelism: parallelism, Operators: []jobgraph.Operator{sink}})
}

// detachSink returns a copy of the tasks without the sink, which keeps no state and so may move between tasks.
func detachSink(stored []jobgraph.Task) (tasks []jobgraph.Task, sink jobgraph.Operator) {
	for _, task := range stored {
		if last := len(task.Operators) - 1; task.Operators[last].Sink != nil {
			sink = task.Operators[last]
			task.Operators, task.Name = slices.Clone(task.Operators[:last]), strings.TrimSuffix(task.Name, " -> "+explain.Title(&sink))
		}
		if len(task.Operators) > 0 {
			task.Operators = slices.Clip(task.Operators)
			tasks = append(tasks, task)
		}
	}
	return tasks, sink
}

// sinkInput returns the edge into the sink from a task of the given parallelism, and the sink's own.
func sinkInput(graph *jobgraph.Graph, sink *jobgraph.Operator, feed int, opts options) (jobgraph.Input, int) {
	in := sink.Inputs[0]
	switch {
	case opts.sinkParallelism == 0 || opts.sinkParallelism == feed:
		if in.Exchange, in.Keys = jobgraph.Forward, nil; opts.mode.Chaining {
			in.Exchange = jobgraph.Chain
		}
		return in, feed
	case in.Exchange == jobgraph.Gather || len(sink.Columns) == 0:
		in.Exchange = jobgraph.Gather
		return in, 1
	case in.Exchange != jobgraph.Hash:
		in.Exchange, in.Keys = jobgraph.Hash, slices.Clone(graph.ResultKey)
		for position := 0; len(graph.ResultKey) == 0 && position < len(sink.Columns); position++ {
			in.Keys = append(in.Keys, position)
		}
	}
	return in, opts.sinkParallelism
}
