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
