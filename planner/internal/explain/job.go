package explain

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/planner/internal/physical"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// Tasks lists each task with the exchanges into it and its operators. For a streaming job it says what bounds each state.
func Tasks(graph *jobgraph.Graph, streaming bool) []string {
	var lines []string
	taskOf := map[int]int{}
	for i, task := range graph.Tasks {
		lines = append(lines, fmt.Sprintf("Task %d, parallelism %d", i+1, task.Parallelism))
		for _, input := range task.Operators[0].Inputs {
			lines = append(lines, fmt.Sprintf("  from task %d by %s", taskOf[input.Operator], exchange(graph, input)))
		}
		for j := range task.Operators {
			op := &task.Operators[j]
			taskOf[op.ID] = i + 1
			lines = append(lines, "  "+physical.Title(op)+" "+describeOperator(graph, op))
			if bound := stateBound(op); streaming && bound != "" {
				lines = append(lines, "    state: "+bound)
			}
		}
	}
	return lines
}

// inputNames returns the name of each column of an operator's input.
func inputNames(graph *jobgraph.Graph, op *jobgraph.Operator) func(int) string {
	return func(column int) string { return graph.Operator(op.Inputs[0].Operator).Columns[column].Name }
}

func exchange(graph *jobgraph.Graph, input jobgraph.Input) string {
	if input.Exchange != jobgraph.Hash {
		return string(input.Exchange)
	}
	columns := graph.Operator(input.Operator).Columns
	return "keyBy(" + list(input.Keys, func(_ int, key int) string { return columns[key].Name }) + ")"
}

func describeOperator(graph *jobgraph.Graph, op *jobgraph.Operator) string {
	name := inputNames(graph, op)
	switch {
	case op.Source != nil:
		return describeSource(op)
	case op.Values != nil:
		return rowCount(len(op.Values.Rows))
	case op.Calc != nil:
		text := list(op.Calc.Exprs, func(i int, e scalar.Expr) string { return named(e.Format(name), op.Columns[i].Name) })
		if len(op.Calc.Filters) > 0 {
			text += " where " + strings.Join(each(op.Calc.Filters, func(_ int, e scalar.Expr) string { return e.Format(name) }), ", then ")
		}
		return text
	case op.Window != nil:
		return windows(name(op.Window.EventTime), op.Window.Size, op.Window.Slide, op.Window.Offset)
	case op.Aggregate != nil:
		if op.Aggregate.Phase == jobgraph.Final {
			name = inputNames(graph, graph.Operator(op.Inputs[0].Operator))
		}
		keys := list(op.Aggregate.Keys, func(i, _ int) string { return op.Columns[i].Name })
		return grouping(keys, op.Aggregate.Calls, name)
	case op.Sort != nil && op.Sort.Top != nil:
		return ordering(op.Sort.Keys, name) + ", keeping only the first rows"
	case op.Sort != nil:
		return ordering(op.Sort.Keys, name)
	case op.Limit != nil:
		return rowRange(op.Limit.Offset, op.Limit.Count)
	default:
		return "into " + string(op.Sink.Kind)
	}
}

func describeSource(op *jobgraph.Operator) string {
	source := op.Source
	text := "reads " + list(op.Columns, func(_ int, c jobgraph.Column) string { return c.Name })
	if source.Key != nil {
		text += ", by key (" + list(source.Key, func(_ int, e scalar.Expr) string { return e.Format(nil) }) + ")"
	}
	switch watermark := source.Table.Watermark; {
	case !source.EventTime:
		return text
	case source.Table.Kind == catalog.Sink:
		return text + ", with its query's watermark"
	default:
		return fmt.Sprintf("%s, with the watermark %s behind %s", text, duration(watermark.Delay), source.Table.Columns[watermark.Column].Name)
	}
}

func stateBound(op *jobgraph.Operator) string {
	spec := op.Aggregate
	if spec == nil || spec.Phase == jobgraph.Partial {
		return ""
	}
	kept := "one entry for each group"
	if len(spec.Keys) == 0 {
		kept = "one entry"
	}
	keepsValues := false
	for _, call := range spec.Calls {
		keepsValues = keepsValues || call.Distinct || spec.Retracts && (call.Func == "min" || call.Func == "max")
	}
	if keepsValues {
		kept += " and one for each distinct value"
	}
	switch {
	case spec.Closing != nil:
		return kept + ", freed when the watermark closes the window"
	case len(spec.Keys) == 0 && !keepsValues:
		return kept
	case spec.Retracts:
		return kept + ", freed when its rows are deleted"
	default:
		return kept + ", and nothing frees it"
	}
}

// Timing says when a streaming job's rows come out.
func Timing(graph *jobgraph.Graph) []string {
	var lines []string
	var last *jobgraph.Operator
	for _, task := range graph.Tasks {
		for i := range task.Operators {
			if last = &task.Operators[i]; last.Aggregate != nil && last.Aggregate.Once && lines == nil {
				lines = append(lines, "A window's rows come out once, when the watermark reaches its end or the input ends.")
			}
		}
	}
	if last.AppendOnly {
		lines = append(lines, "Rows are only ever added.")
	} else {
		lines = append(lines, "Rows are added, updated and deleted as the input changes.")
	}
	return append(lines, fmt.Sprintf("They show at each checkpoint: every %s, or at once for FLUSH or a waiting reader.", graph.CheckpointInterval))
}
