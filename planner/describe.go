package planner

import (
	"github.com/millrace-sql/millrace/planner/internal/explain"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// Describe returns what EXPLAIN calls an operator of graph, and what it says after that.
func Describe(graph *jobgraph.Graph, op *jobgraph.Operator) (title, detail string) {
	return explain.Title(op), explain.Detail(graph, op)
}

// DescribeExchange returns what EXPLAIN calls the way into an operator of graph, such as "keyBy(id)".
func DescribeExchange(graph *jobgraph.Graph, input jobgraph.Input) string {
	return explain.Exchange(graph, input)
}

// DescribeState returns what an operator of graph keeps and what frees that, or nothing if it has no state.
func DescribeState(graph *jobgraph.Graph, op *jobgraph.Operator) string {
	return explain.State(graph, op)
}
