// Package task runs subtasks. A subtask is one goroutine that drives a chain of operators, so their state
// needs no lock. The package aligns barriers, tracks watermarks, and saves and restores state.
// When to checkpoint, and what to do about a failure, is left to package cluster.
package task

import (
	"log/slog"

	"github.com/millrace-sql/millrace/exec/memory"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

// A Config says which subtask to run and where it starts.
type Config struct {
	Graph *jobgraph.Graph
	// Task is a position in Graph.Tasks, and Index is below that task's parallelism.
	Task, Index int
	// Network joins the subtasks of one attempt.
	Network *Network
	// Memory is the budget of the subtask's slot, or nil for no limit.
	Memory *memory.Budget
	// Logger is told when state moves to disk and back. The default is slog's.
	Logger *slog.Logger

	// Seq is the commit up to which stored and sink tables have been read. For a job with no checkpoint yet,
	// Restored is false, and their rows as of that commit are read first.
	Seq      table.Seq
	Restored bool
	// Time is when the attempt begins, on the clock that the barriers tell. None of them is earlier.
	Time int64
	// State is the State of this subtask's Ack in the checkpoint to restore.
	State []table.Part

	Tables  table.Log
	Objects table.Objects
	// ObjectPrefix starts the name of every object that the subtask writes. It is unique to the job's attempt.
	ObjectPrefix string

	// OnAck and OnSourceEnd must not block for long, and are not called after Run returns.
	OnAck func(Ack)
	// OnSourceEnd is called once in each attempt, when a subtask of a source task has emitted all that it ever will.
	// It goes on forwarding barriers.
	OnSourceEnd func()
}

// A Barrier divides a job's input into before and after a checkpoint.
type Barrier struct {
	Checkpoint uint64
	// Seq is the last commit that falls before it. It is at least every Seq granted so far.
	Seq table.Seq
	// Time is the instant that the checkpoint shows, in microseconds since 1970. It never goes back.
	Time int64
	// Lead is the watermark that idle splits are to take as their own, or batch.NoWatermark.
	Lead int64
}

// Splits sums up the watermarks of the splits that a subtask reads.
type Splits struct {
	// Active is the least among those that hold the job's watermark, and Idle among those that idle_timeout
	// has released. Each is batch.EndOfTime if there are none.
	Active, Idle int64
	// Greatest is the furthest that any has come, even one that has ended since.
	Greatest int64
}

// An Ack is one subtask's share of a checkpoint. All objects that it names are durable.
// Either every Ack of a checkpoint is committed, or the job restarts from the one before: none may be dropped
// unless no Ack of that checkpoint has Changed set.
type Ack struct {
	Checkpoint uint64
	// Changed reports that committing the Ack would change anything.
	Changed bool
	// State is the whole chain of parts that restores the subtask. It shares parts with the Ack before it.
	State []table.Part
	// StateBytes is how much of State was written for this checkpoint.
	StateBytes int64
	// Rows are segments for the job's table, and Rejected for its table of rejected rows.
	Rows, Rejected []table.Part

	// Watermark is that of the subtask's sink, or batch.EndOfTime if it has none. The job's is the least of all,
	// and is batch.EndOfTime when the job is finished.
	Watermark int64
	// Splits is nil unless the subtask is a source that keeps a watermark.
	Splits *Splits
	// NextTick is the earliest Barrier.Time that would change anything without more input, or 0 if none would.
	NextTick int64
	// OpenWindows counts the groups that wait for the watermark and are not shown until then.
	// NextClose is the watermark that the first of them waits for.
	OpenWindows int64
	NextClose   int64
	// RowsRead and RowsWritten count what sources read and sinks took since the Ack before.
	RowsRead, RowsWritten int64
}
