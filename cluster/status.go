package cluster

import (
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/dispatcher"
	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A State is where a query is in its life, spelled as users see it.
type State string

// The states. A query is Created while it waits for slots.
const (
	Created    State = "CREATED"
	Running    State = "RUNNING"
	Restarting State = "RESTARTING"
	Paused     State = "PAUSED"
	Finished   State = "FINISHED"
	Failed     State = "FAILED"
)

// A Query is the status of a streaming query at one moment. The caller must not modify what it points to.
type Query struct {
	Name, Definition string
	Graph            *jobgraph.Graph
	// Inputs are the tables that it reads. Output is the one that it writes, which is of kind Sink if it owns it.
	Inputs []*catalog.Table
	Output *catalog.Table

	State       State
	Parallelism int
	Restarts    int
	// Error is why it is Failed or Restarting, or how many slots it waits for (53000). One that keeps failing
	// has it between its failures too. Otherwise it is nil.
	Error *sql.Error

	// The rest is as of the last checkpoint, and so survives a restart of the cluster.

	// Checkpointed reports that there has been one.
	Checkpointed bool
	// Reading reports that a bounded external source has not been read to its end.
	Reading bool
	// Watermark is in microseconds, or is batch.NoWatermark or batch.EndOfTime.
	Watermark int64
	// OpenWindows counts the groups that are not shown until the watermark closes them.
	// If there are any, NextClose is the watermark that the first of them waits for.
	OpenWindows, NextClose int64
	RowsRead, RowsWritten  int64
	// Rejected has the columns of table.Rejected, and can be scanned in a View. RejectedRows counts its rows.
	Rejected     *catalog.Table
	RejectedRows int64

	job dispatcher.Info
}

// Queries returns every query, in the order of their names.
func (c *Cluster) Queries() []Query { return c.describe(c.dispatcher.Jobs()) }

// Query returns the named query. A name that is missing is 42P01, and a table's 42809.
func (c *Cluster) Query(name string) (Query, error) {
	job, err := c.dispatcher.Job(name)
	if err != nil {
		return Query{}, err
	}
	if queries := c.describe([]dispatcher.Info{job}); len(queries) > 0 {
		return queries[0], nil
	}
	return Query{}, dispatcher.NoSuchQuery(name)
}

// describe leaves out a job that is being dropped, and takes the new version of one that has been replaced.
func (c *Cluster) describe(jobs []dispatcher.Info) []Query {
	if len(jobs) == 0 {
		return nil
	}
	view := c.store.View()
	defer view.Release()
	queries := make([]Query, 0, len(jobs))
	for _, job := range jobs {
		rejected, last := view.TableByID(job.Rejected), job.Checkpoint
		if rejected == nil || job.Stopped() || view.TableByID(job.Output) == nil {
			if next, replaced := c.dispatcher.Renew(job); replaced {
				queries = append(queries, c.describe([]dispatcher.Info{next})...)
			}
			continue
		}
		q := Query{
			Name: job.Name, Definition: job.Definition, Graph: job.Graph, Output: view.TableByID(job.Output),
			State: State(job.Phase), Parallelism: job.Graph.Parallelism(), Restarts: job.Restarts, Error: c.trouble(job),
			Checkpointed: last.ID > 0, Reading: !last.Drained,
			Watermark: last.Watermark, OpenWindows: last.OpenWindows, NextClose: last.NextClose,
			RowsRead: last.RowsRead, RowsWritten: last.RowsWritten,
			Rejected: rejected, RejectedRows: view.Stats(job.Rejected).Rows, job: job,
		}
		for _, id := range job.Inputs {
			q.Inputs = append(q.Inputs, view.TableByID(id))
		}
		queries = append(queries, q)
	}
	return queries
}

// A Checkpoint is one that was committed.
type Checkpoint struct {
	ID          uint64
	CompletedAt time.Time
	// Duration runs from the barrier to the last subtask's acknowledgement.
	Duration time.Duration
	// Bytes is the state and rows that were written for it.
	Bytes int64
}

// Checkpoints returns the query's last 16 checkpoints, oldest first. Only the last survives a restart of the cluster.
func (q Query) Checkpoints() []Checkpoint {
	var checkpoints []Checkpoint
	for _, c := range q.job.Recent {
		checkpoints = append(checkpoints, Checkpoint{c.ID, c.CompletedAt, c.Duration, c.Bytes})
	}
	return checkpoints
}

// A Failure is what made a query restart or fail.
type Failure = jobmaster.Failure

// Failures returns the query's last 16 since the cluster started, oldest first.
func (q Query) Failures() []Failure { return q.job.Failures }

// A Subtask is one parallel instance of a task, and where it runs.
type Subtask struct {
	// Task is a position in the query's Graph.Tasks, and Index is below that task's parallelism.
	Task, Index int
	TaskManager string
	Slot        int
}

// Subtasks returns the query's subtasks, or none if it holds no slots.
func (q Query) Subtasks() []Subtask {
	placement := q.job.Placement
	if len(placement.Slots) == 0 {
		return nil
	}
	var subtasks []Subtask
	for _, s := range q.job.Execution.Subtasks {
		subtasks = append(subtasks, Subtask{s.Task, s.Index, placement.Hosts[s.Group].ID, placement.Slots[s.Group]})
	}
	return subtasks
}

// A TaskManager is the status of a worker. If its slots come on demand, it has just as many as are in use.
type TaskManager struct {
	ID, Address      string
	Slots, FreeSlots int
	// SlotMemory is each slot's share of Options.Memory, in bytes.
	SlotMemory int64
}

// TaskManagers returns the workers, in the order in which they registered.
func (c *Cluster) TaskManagers() []TaskManager {
	var taskManagers []TaskManager
	for _, tm := range c.dispatcher.Slots() {
		slots := max(tm.Slots, tm.Used)
		taskManagers = append(taskManagers, TaskManager{tm.ID, tm.Address, slots, slots - tm.Used, tm.Memory / int64(max(slots, 1))})
	}
	return taskManagers
}
