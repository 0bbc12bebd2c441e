package jobgraph

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// mostOperators is far more than the longest statement that the binder takes can make.
	mostOperators = 100_000
	// mostBatchRows bounds what an operator allocates before it has seen a row.
	mostBatchRows = 1 << 20
)

// Validate checks the shape of a streaming job that comes from outside: its settings, and how its tasks and operators
// are joined. It does not look inside an operator. A fault is SQLSTATE 42P17.
func (g *Graph) Validate() error {
	if fault := g.fault(); fault != "" {
		return sql.Errorf(sql.InvalidObjectDefinition, "the job graph is not valid: %s", fault)
	}
	return nil
}

func (g *Graph) fault() string {
	switch {
	case g.Version != Version:
		return fmt.Sprintf("it has format version %d, but this release reads version %d", g.Version, Version)
	case g.CheckpointInterval < time.Millisecond:
		return "its checkpoint interval is below 1 ms"
	case g.BatchRows < 1 || g.BatchRows > mostBatchRows:
		return fmt.Sprintf("the rows of a batch must be from 1 to %d", mostBatchRows)
	}
	s := shape{seen: map[int]placed{}}
	for i := range g.Tasks {
		if fault := s.addTask(&g.Tasks[i]); fault != "" {
			return fmt.Sprintf("task %d %s", i+1, fault)
		}
	}
	if len(s.sinks) != 1 {
		return fmt.Sprintf("it has %d sinks instead of one", len(s.sinks))
	}
	if !s.sinks[0].has(g.ResultKey) {
		return "its result's key is not among the columns of its sink"
	}
	return ""
}

// A shape is the part of a graph that has been checked.
type shape struct {
	seen  map[int]placed
	sinks []*Operator
}

type placed struct {
	*Operator
	task *Task
}

func (s *shape) addTask(task *Task) (fault string) {
	switch {
	case task.Parallelism < 1 || task.Parallelism > KeyGroups:
		return fmt.Sprintf("has a parallelism outside 1 to %d", KeyGroups)
	case len(task.Operators) == 0:
		return "has no operator"
	case len(s.seen)+len(task.Operators) > mostOperators:
		return "has too many operators"
	}
	for i := range task.Operators {
		op := &task.Operators[i]
		if fault := s.checkOperator(task, i); fault != "" {
			return fmt.Sprintf("has an operator (%d) that %s", op.ID, fault)
		}
		if s.seen[op.ID] = (placed{op, task}); op.Sink != nil {
			s.sinks = append(s.sinks, op)
		}
	}
	return ""
}

func (s *shape) checkOperator(task *Task, position int) (fault string) {
	op := &task.Operators[position]
	switch {
	case s.seen[op.ID].Operator != nil:
		return "shares its id with another"
	case (op.Source != nil || op.Values != nil) != (len(op.Inputs) == 0), op.Source != nil && op.Source.Table == nil:
		return "must either be a source or have inputs"
	case position > 0 && len(op.Inputs) != 1:
		return "is chained, and so needs exactly one input"
	case op.Sink != nil && (position != len(task.Operators)-1 || len(op.Inputs) != 1):
		return "is a sink, and so must have one input and end its task"
	}
	for _, in := range op.Inputs {
		if from := s.seen[in.Operator]; from.Operator == nil || (from.task == task) != (position > 0) || !joins(in, from, task) {
			return fmt.Sprintf("cannot read from operator %d through the exchange %q", in.Operator, in.Exchange)
		}
	}
	return ""
}

func joins(in Input, from placed, to *Task) bool {
	switch in.Exchange {
	case Chain:
		return from.task == to
	case Forward:
		return from.task != to && from.task.Parallelism == to.Parallelism
	case Gather:
		return from.task != to && to.Parallelism == 1
	case Hash:
		return from.task != to && len(in.Keys) > 0 && from.has(in.Keys)
	default:
		return false
	}
}

func (o *Operator) has(columns []int) bool {
	return !slices.ContainsFunc(columns, func(column int) bool { return column < 0 || column >= len(o.Columns) })
}
