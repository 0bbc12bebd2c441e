package task

import (
	"context"

	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// MoveState turns the states of a checkpoint into those of a graph that has the same operators, in any tasks and at any
// parallelism. It returns a Config.State for each subtask of that graph, in order of task and then index.
// If that graph numbers the operators otherwise, heirs maps the old numbers to the new.
//
// It reads from one store of objects, and writes to another, or the same, under a prefix that is new.
// The result shares no object with the checkpoint.
func MoveState(
	ctx context.Context, states [][]table.Part, from table.Objects, graph *jobgraph.Graph, heirs map[int]int, to table.Objects, prefix string,
) ([][]table.Part, error) {
	type subtasks struct{ first, count int }
	homes, total := map[int]subtasks{}, 0
	for _, task := range graph.Tasks {
		for _, op := range task.Operators {
			homes[op.ID] = subtasks{total, task.Parallelism}
		}
		total += task.Parallelism
	}
	dealer := state.Dealer{Heirs: heirs, Chains: make([]state.Chain, total), Objects: to, Prefix: prefix}
	dealer.Route = func(operator int, keyGroup uint8) int {
		if home, known := homes[operator]; known {
			return home.first + state.Owner(keyGroup, home.count)
		}
		return -1
	}
	for _, chain := range states {
		if err := dealer.Deal(ctx, from, chain); err != nil {
			return nil, err
		}
	}
	moved := make([][]table.Part, total)
	for subtask, chain := range dealer.Chains {
		moved[subtask] = chain
	}
	return moved, nil
}
