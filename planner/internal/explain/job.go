package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// Tasks lists each task with the exchanges into it and its operators. For a streaming job it says what bounds each state.
func Tasks(graph *jobgraph.Graph, streaming bool) []string {
	var lines []string
	taskOf := map[int]int{}
	for i, task := range graph.Tasks {
		lines = append(lines, fmt.Sprintf("Task %d, parallelism %d", i+1, task.Parallelism))
		for _, input := range task.Operators[0].Inputs {
			lines = append(lines, fmt.Sprintf("  from task %d by %s", taskOf[input.Operator], Exchange(graph, input))+leaders(graph, input))
		}
		for j := range task.Operators {
			op := &task.Operators[j]
			taskOf[op.ID] = i + 1
			d := describe(operator{op, graph})
			lines = append(lines, strings.TrimRight("  "+Title(op)+" "+d.detail, " "))
			if streaming && d.state != "" {
				lines = append(lines, "    state: "+d.state)
			}
		}
	}
	return lines
}

// Exchange says how rows reach an input.
func Exchange(graph *jobgraph.Graph, input jobgraph.Input) string {
	if input.Exchange != jobgraph.Hash {
		return string(input.Exchange)
	}
	columns := graph.Operator(input.Operator).Columns
	return "keyBy(" + list(input.Keys, func(_ int, key int) string { return columns[key].Name }) + ")"
}

// Timing says when a streaming job's rows come out.
func Timing(graph *jobgraph.Graph) []string {
	var lines []string
	changes := "Rows are only ever added."
	for _, task := range graph.Tasks {
		for i := range task.Operators {
			op := &task.Operators[i]
			if timing := describe(operator{op, graph}).timing; timing != "" && !slices.Contains(lines, timing) {
				lines = append(lines, timing)
			}
			if op.Sink != nil && !op.AppendOnly {
				changes = "Rows are added, updated and deleted as the input changes."
			}
		}
	}
	return append(lines, changes,
		fmt.Sprintf("They show at each checkpoint: every %s, or at once for FLUSH or a waiting reader.", graph.CheckpointInterval))
}
