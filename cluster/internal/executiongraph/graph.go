// Package executiongraph expands a JobGraph into the subtasks that run it, and groups them into slots.
// The expansion depends on the JobGraph alone, so the JobMaster, the TaskManager and every checkpoint agree
// on the position of each subtask. Which TaskManager provides the slots is left to the ResourceManager.
package executiongraph

import (
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A JobID names a job for life. Later jobs have greater ids.
type JobID uint64

// An Attempt is one run of a job, from a checkpoint until it fails or is stopped.
// Later attempts have greater numbers, and no number is used twice, even across crashes.
type Attempt struct {
	Job    JobID
	Number uint64
}

// A Feed says where a subtask's rows come from.
type Feed int

const (
	// Exchange subtasks read from other subtasks. The other kinds are sources, which the JobMaster hands barriers.
	Exchange Feed = iota
	// Table subtasks read a stored or sink table, as far as they are granted.
	Table
	// Bounded subtasks read fixed rows, or an external table that ends.
	Bounded
	// Unbounded subtasks read an external table that may go on for ever.
	Unbounded
)

// A Subtask is one parallel instance of a task.
type Subtask struct {
	// Task is a position in the JobGraph's tasks, and Index is below that task's parallelism.
	Task, Index int
	// Group is the subtask's slot-sharing group. Each group takes one slot.
	Group int
	Feed  Feed
}

// A Graph is an ExecutionGraph. It is never changed.
type Graph struct {
	// Subtasks are in order of task, then index.
	Subtasks []Subtask
	// Slots is the number of slot-sharing groups.
	Slots int
}

// New expands job. With slot sharing, subtasks of the same index form a group, which keeps the two ends
// of a forward exchange together. Without it, each subtask is a group.
func New(job *jobgraph.Graph) *Graph {
	g := &Graph{}
	for position := range job.Tasks {
		task := &job.Tasks[position]
		for index := range task.Parallelism {
			group := len(g.Subtasks)
			if job.SlotSharing {
				group = index
			}
			g.Subtasks = append(g.Subtasks, Subtask{Task: position, Index: index, Group: group, Feed: feedOf(task)})
			g.Slots = max(g.Slots, group+1)
		}
	}
	return g
}

// Count returns how many subtasks have the given feed.
func (g *Graph) Count(feed Feed) int {
	count := 0
	for _, subtask := range g.Subtasks {
		if subtask.Feed == feed {
			count++
		}
	}
	return count
}

func feedOf(task *jobgraph.Task) Feed {
	source := task.Operators[0].Source
	switch {
	case !task.IsSource():
		return Exchange
	case source == nil:
		return Bounded
	case source.Table.Kind != catalog.External || source.Mirror != 0:
		return Table
	case source.Bounded:
		return Bounded
	default:
		return Unbounded
	}
}
