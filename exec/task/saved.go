package task

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/aggregate"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/exec/internal/source"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// peekBytes is about how much saved state is loaded at once, outside any slot's budget.
const peekBytes = 64 << 20

// Saved is a checkpoint of a job, to be looked at without running it. States is nil if there has been none.
type Saved struct {
	Graph   *jobgraph.Graph
	States  [][]table.Part
	Objects table.Objects
}

// chainsOf returns the states of the subtasks that run an operator.
func (s Saved) chainsOf(id int) [][]table.Part {
	rest := s.States
	for i := 0; len(rest) > 0; i++ {
		task := s.Graph.Tasks[i]
		if slices.ContainsFunc(task.Operators, func(op jobgraph.Operator) bool { return op.ID == id }) {
			return rest[:task.Parallelism]
		}
		rest = rest[task.Parallelism:]
	}
	return nil
}

// Recall is connector.Recall for a source operator, with all that its state knows of its splits.
func (s Saved) Recall(ctx context.Context, id int) (splits []jobgraph.Split, lost []string, _ error) {
	return source.Recall(ctx, s.Graph.Operator(id), s.chainsOf(id), s.Objects)
}

// Result lends visit the rows that a graph that HasResultInState makes of that state.
// A row that cannot be computed is an error.
func (s Saved) Result(ctx context.Context, visit func(*batch.Batch) error) error {
	env := operator.Env{BatchRows: s.Graph.BatchRows, Emit: visit, Reject: func(r operator.Rejection) error { return r.Err }}
	for env.Spec = s.Graph.Operator(s.Graph.Sink().Inputs[0].Operator); env.Spec.Calc != nil; {
		input := s.Graph.Operator(env.Spec.Inputs[0].Operator)
		env.Inputs = [][]jobgraph.Column{input.Columns}
		calc, err := operator.NewCalc(env)
		if err != nil {
			return err
		}
		env.Spec, env.Emit = input, func(b *batch.Batch) error {
			if b.Len == 0 {
				return nil
			}
			return calc.Process(0, b)
		}
	}
	env.Reject = func(operator.Rejection) error { return nil } // The aggregate has rejected such a group already.
	for _, chain := range s.chainsOf(env.Spec.ID) {
		var bytes int64
		for _, part := range chain {
			bytes += part.Bytes
		}
		passes := int(min(bytes/peekBytes+1, jobgraph.KeyGroups))
		if len(env.Spec.Aggregate.Keys) == 0 {
			passes = 1
		}
		for pass := range passes {
			env.State = &state.Store{Wants: func(keyGroup uint8) bool { return int(keyGroup)%passes == pass }}
			if err := aggregate.EmitSaved(env, func() error { return state.Chain(chain).Load(ctx, s.Objects, env.State) }); err != nil {
				return err
			}
		}
	}
	return nil
}
