package rest

import (
	"net/http"
	"strconv"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/planner"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

var shipStrategies = map[jobgraph.Exchange]string{jobgraph.Forward: "FORWARD", jobgraph.Hash: "HASH", jobgraph.Gather: "GLOBAL"}

// vertexID is the task's number in EXPLAIN.
func vertexID(task int) string { return strconv.Itoa(task + 1) }

func jobPlan(_ *http.Request, q cluster.Query) (any, error) {
	return object{"plan": planOf(q, q.Graph)}, nil
}

// planOf describes a graph in words. The graph itself is never sent, since it holds its tables' passwords.
func planOf(q cluster.Query, graph *jobgraph.Graph) object {
	taskOf := map[int]int{}
	for i, task := range graph.Tasks {
		for _, op := range task.Operators {
			taskOf[op.ID] = i
		}
	}
	exchange := func(i int, input jobgraph.Input) object {
		return object{
			"num": i, "id": vertexID(taskOf[input.Operator]), "operator": input.Operator,
			"ship_strategy": shipStrategies[input.Exchange], "label": planner.DescribeExchange(graph, input),
		}
	}
	operator := func(_ int, op jobgraph.Operator) object {
		title, detail := planner.Describe(graph, &op)
		return object{
			"id": op.ID, "name": title, "description": detail, "state": planner.DescribeState(graph, &op),
			"inputs": listOf(op.Inputs, func(_ int, input jobgraph.Input) int { return input.Operator }),
		}
	}
	return object{"jid": jobID(q), "name": q.Name, "nodes": listOf(graph.Tasks, func(i int, task jobgraph.Task) object {
		return object{
			"id": vertexID(i), "parallelism": task.Parallelism, "description": task.Name,
			"inputs": listOf(task.Operators[0].Inputs, exchange), "operators": listOf(task.Operators, operator),
		}
	})}
}
