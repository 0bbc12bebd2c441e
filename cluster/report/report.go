// Package report puts the figures of a job's subtasks together, and says in plain words what keeps it from giving output.
// It does no I/O and reads no clock. Package cluster fetches the figures.
package report

import (
	"time"

	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// A Job is the report on one streaming query.
type Job struct {
	Status
	// Tasks has one entry for each of Graph.Tasks, whether or not there are figures.
	Tasks []Task
	// Findings has the problems first. It is empty for a job with nothing to remark on.
	Findings []Finding
}

// Status is what the JobManager knows of a job without asking its TaskManagers.
type Status struct {
	Name  string
	Graph *jobgraph.Graph
	// At is when the report was made.
	At time.Time
	// State and Error are those of millrace.queries.
	State    string
	Error    *sql.Error
	Restarts int
	// Failures holds the last few since the JobManager started, oldest first.
	Failures []Failure

	// Since is when the attempt began that the figures are of. They start from zero with each attempt. A job that is not
	// running has those with which its last attempt ended, or none, and a zero Since, if the JobManager has seen no attempt.
	Since time.Time
	// Live reports that the attempt is running, and Restored that it began from a checkpoint.
	Live, Restored bool
	// Silent names the TaskManagers that did not answer in time.
	Silent []string

	// These three count from the job's creation to its last checkpoint.
	RowsRead, RowsWritten, RejectedRows int64
	// Rejection is one of the rejected rows, if there are any.
	Rejection *gauge.Rejection
	// Stalled lists the queries that write a table which this one reads, and are not running soundly.
	Stalled []Upstream
}

// A Failure is what ended an attempt.
type Failure struct {
	At    time.Time
	Cause *sql.Error
}

// An Upstream is a query that writes Table.
type Upstream struct{ Name, State, Table string }

// A Task sums up its subtasks.
type Task struct {
	Name        string
	Parallelism int
	// Total and Recent add up the subtasks' times.
	Total, Recent gauge.Times
	Operators     []Operator
	// Splits has those of all subtasks, one for each name, the furthest behind first.
	Splits []gauge.Split
	// Subtasks has those that there are figures for, in order.
	Subtasks []Subtask
}

// A Subtask is the figures of one, and where they were taken.
type Subtask struct {
	gauge.Subtask
	TaskManager string
}

// An Operator adds up its figures in all subtasks. Its Watermark and NextClose are the least.
type Operator struct {
	gauge.Operator
	ID int
	// Title and Detail are as EXPLAIN has them, such as "Join" and "inner on id = id".
	Title, Detail string
	// InPerSecond and OutPerSecond are the rates of Recent. They are 0 unless the job is Live.
	InPerSecond, OutPerSecond float64
}

// A Finding is one thing that the figures show.
type Finding struct {
	Kind Kind
	// Problem is false for what explains a wait or a gap, but is no fault.
	Problem bool
	// Operator is the ID of the operator concerned, or NoOperator.
	Operator int
	// Text says what is the matter, and Remedy what to do, if anything. Both are plain sentences that may quote users' names and data.
	Text, Remedy string

	text, remedy sentences
}

// NoOperator marks a finding about the job as a whole.
const NoOperator = -1

// A Kind is a cause that the diagnosis knows.
type Kind string

// The kinds.
const (
	Slots        Kind = "slots"
	Restarts     Kind = "restarts"
	Failed       Kind = "failed"
	Paused       Kind = "paused"
	Silent       Kind = "silent"
	Restoring    Kind = "restoring"
	Stalled      Kind = "upstream"
	NoInput      Kind = "no_input"
	DropsAll     Kind = "drops_all"
	Watermark    Kind = "watermark"
	Backpressure Kind = "backpressure"
	HotKey       Kind = "hot_key"
	Rejected     Kind = "rejected"
	Checkpoint   Kind = "checkpoint"
)
