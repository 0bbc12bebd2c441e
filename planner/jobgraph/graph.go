// Package jobgraph defines a job as plain, versioned data: tasks of chained operators, joined by exchanges.
// A stored graph is run as it is and never planned again, so its operator ids keep naming the same saved state.
package jobgraph

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/millrace-sql/millrace/sql/catalog"
)

// Version is the format of an encoded Graph.
const Version = 1

// KeyGroups is the number of buckets that keys hash into, and so the greatest parallelism.
// State is saved by key group, and each subtask owns a range of them.
const KeyGroups = 256

// DefaultBatchRows keeps a batch of a few columns in a core's L2 cache while spreading per-batch costs thin.
const DefaultBatchRows = 2048

// A Graph is one job.
type Graph struct {
	Version int `json:"version"`
	// Tasks come after the tasks that feed them.
	Tasks []Task `json:"tasks"`

	CheckpointInterval time.Duration `json:"checkpoint_interval"`
	// FailOnError fails the job on a row that it cannot parse or compute, instead of rejecting the row.
	FailOnError bool `json:"fail_on_error,omitempty"`
	// SlotSharing lets subtasks of different tasks share a slot.
	SlotSharing bool `json:"slot_sharing"`
	// BatchRows is the most rows that an operator gathers before passing them on.
	BatchRows int `json:"batch_rows"`
	// ResultKey holds columns of the sink that no two rows share, if any are known. A sink that is later given
	// a parallelism of its own is keyed by them, which keeps the two halves of an update together.
	ResultKey []int `json:"result_key,omitempty"`
	// ResultClosing is set if a column of the sink, its Key, says exactly when the window of a row closes.
	ResultClosing *Closing `json:"result_closing,omitempty"`
}

// A Task is a chain of operators that one goroutine runs for each parallel index.
// Only its first operator reads from other tasks. Each of the rest reads from an earlier one.
type Task struct {
	Name        string     `json:"name"`
	Parallelism int        `json:"parallelism"`
	Operators   []Operator `json:"operators"`
}

// An Exchange says how rows travel from one operator to the next.
type Exchange string

const (
	// Chain is a function call within a task.
	Chain Exchange = "chain"
	// Forward sends each subtask's rows to the subtask of the same index.
	Forward Exchange = "forward"
	// Hash is keyBy: it sends a row to the subtask that owns its key's group.
	Hash Exchange = "hash"
	// Gather sends all rows to a task of parallelism 1.
	Gather Exchange = "gather"
)

// An Input is an edge into an operator.
type Input struct {
	Operator int      `json:"operator"`
	Exchange Exchange `json:"exchange"`
	// Keys are the columns that a Hash exchange hashes.
	Keys []int `json:"keys,omitempty"`
	// Leaders, if set, says which rows need not be sent.
	Leaders *Leaders `json:"leaders,omitempty"`
}

// Parallelism returns the greatest parallelism of any task.
func (g *Graph) Parallelism() int {
	greatest := 0
	for _, task := range g.Tasks {
		greatest = max(greatest, task.Parallelism)
	}
	return greatest
}

// ExternalTable returns what the job's ExternalSink writes, or nil if it has another kind.
func (g *Graph) ExternalTable() *catalog.Table {
	if op := g.Sink(); op != nil && op.Sink.Kind == ExternalSink {
		return op.Sink.Table
	}
	return nil
}

// Sink returns the operator that ends the job, which every graph has that passes Validate.
func (g *Graph) Sink() *Operator {
	for _, task := range g.Tasks {
		if last := &task.Operators[len(task.Operators)-1]; last.Sink != nil {
			return last
		}
	}
	return nil
}

// BeforeCalcs returns the last operator ahead of the sink that is no Calc.
func (g *Graph) BeforeCalcs() *Operator {
	op := g.Sink()
	for op.Sink != nil || op.Calc != nil {
		op = g.Operator(op.Inputs[0].Operator)
	}
	return op
}

// HasResultInState reports whether the job's whole result follows from the groups that its last aggregate keeps.
func (g *Graph) HasResultInState() bool {
	op := g.BeforeCalcs()
	return op.Aggregate != nil && op.Aggregate.Closing == nil && !op.Aggregate.Once && op.StateTTL == 0
}

// Sources returns the job's source operators. Each is the first of its task.
func (g *Graph) Sources() []*Source {
	var sources []*Source
	for _, task := range g.Tasks {
		if source := task.Operators[0].Source; source != nil {
			sources = append(sources, source)
		}
	}
	return sources
}

// IsSource reports whether the task reads from no other task, and so takes its barriers from the JobMaster.
func (t *Task) IsSource() bool { return len(t.Operators[0].Inputs) == 0 }

// Encode returns the stored form of g.
func (g *Graph) Encode() ([]byte, error) { return json.Marshal(g) }

// Decode reads what Encode wrote.
func Decode(data []byte) (*Graph, error) {
	var g Graph
	if err := json.Unmarshal(data, &g); err != nil {
		return nil, fmt.Errorf("decoding job graph: %w", err)
	}
	if g.Version != Version {
		return nil, fmt.Errorf("job graph has format version %d, but this release reads version %d", g.Version, Version)
	}
	return &g, nil
}

// Clone returns a copy that shares nothing with g.
func (g *Graph) Clone() (*Graph, error) {
	encoded, err := g.Encode()
	if err != nil {
		return nil, err
	}
	return Decode(encoded)
}

// Operator returns the operator with the given id, or nil.
func (g *Graph) Operator(id int) *Operator {
	for _, task := range g.Tasks {
		for i := range task.Operators {
			if task.Operators[i].ID == id {
				return &task.Operators[i]
			}
		}
	}
	return nil
}
