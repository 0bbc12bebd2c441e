package dispatcher

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/millrace-sql/millrace/cluster/internal/delivery"
	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A Spec is what is fixed about a job when it is created, but for the Definition and Graph that Alter replaces.
type Spec struct {
	Name       string          `json:"name"`
	Definition string          `json:"definition"`
	Graph      *jobgraph.Graph `json:"-"`

	// Inputs are all the tables that the job reads, and Logs the stored and sink tables among them, and its mirrors.
	Inputs []catalog.TableID `json:"inputs"`
	Logs   []catalog.TableID `json:"logs"`
	// Dependencies are what its definition names, views and functions included.
	Dependencies []catalog.Dependency `json:"dependencies,omitempty"`
	// Output is the table that it writes. The job owns one of kind Sink.
	Output     catalog.TableID `json:"output"`
	OutputKind catalog.Kind    `json:"output_kind"`
	// Exclusive reports that the job has its stored table to itself.
	Exclusive bool            `json:"exclusive,omitempty"`
	Rejected  catalog.TableID `json:"rejected"`
	// Outbox, if set, is the queue where checkpoints put the rows for an external table, until they are delivered.
	Outbox catalog.TableID `json:"outbox,omitempty"`
	// Identity is the name by which systems outside know the job.
	Identity string `json:"identity,omitempty"`
	// Candidate reports that the job is a new version of the one of its name, and has not taken over.
	Candidate bool `json:"candidate,omitempty"`
	// KeepsHistory reports that its result has windows of an earlier version, which its own sources may never have had.
	KeepsHistory bool `json:"keeps_history,omitempty"`
}

// id is that of the table of rejected rows, which every job has, since the store never reuses one.
func (s *Spec) id() executiongraph.JobID { return executiongraph.JobID(s.Rejected) }

func (s *Spec) lastInputChange(view *store.View) table.Seq {
	var last table.Seq
	for _, id := range s.Logs {
		last = max(last, view.Stats(id).Changed)
	}
	return last
}

type job struct {
	// Spec is as it was when the job was loaded or created, and shape has it as it is now.
	*Spec
	shape    atomic.Pointer[shape]
	altering sync.Mutex
	// replacement is set, under Dispatcher.succession, once a new version has taken over.
	replacement *job

	storage *storage
	master  *jobmaster.JobMaster
	// deliverer is nil unless the job has an outbox.
	deliverer *delivery.Deliverer
	// confirmed ends once the job may write its external table. Only for one restored from a backup is that not at once.
	confirmed context.Context
	confirm   func()
	// created is the commit that created the job, or zero if that was before the last restart.
	created table.Seq
	// reflected remembers a wait that was met. Without it, every read at the end of a busy chain would
	// force a checkpoint, to catch up with the latest commit upstream.
	reflected atomic.Pointer[reflection]
}

// A reflection says that a job's output shows the effect of commit of, from commit at onwards.
type reflection struct{ of, at table.Seq }

// newJob gives a stored job a JobMaster that has not started. Its tables show saved as of commit at.
// lastAttempt is that of an earlier job with the same id, or zero.
func (d *Dispatcher) newJob(spec *Spec, encodedGraph []byte, saved jobmaster.Saved, at table.Seq, lastAttempt uint64) *job {
	j, execution := &job{Spec: spec, storage: &storage{Spec: spec, dispatcher: d}}, executiongraph.New(spec.Graph)
	j.shape.Store(&shape{spec: spec, execution: execution})
	// Each opening of the store has its own range of attempt numbers, so none need be stored.
	last := executiongraph.Attempt{Job: spec.id(), Number: max(d.store.Epoch()<<32, lastAttempt)}
	j.master = jobmaster.New(
		jobmaster.Config{
			JobGraph: encodedGraph, Storage: j.storage, Resources: d.resources, Gateway: d.gateway,
			Logger: d.logger.With("query", spec.Name), CheckpointTimeout: d.checkpointTimeout,
		},
		jobmaster.NewJob(execution, spec.Graph.CheckpointInterval, last, saved, at))
	j.startDelivery()
	return j
}

// Info is a job and its status at one moment.
type Info struct {
	*Spec
	*jobmaster.Status
	Execution *executiongraph.Graph
}

func (j *job) info(status *jobmaster.Status) Info {
	now := j.shape.Load()
	if status.Reshapes != now.number { // Its placement is that of other subtasks.
		unplaced := *status
		unplaced.Placement, status = resourcemanager.Placement{}, &unplaced
	}
	return Info{now.spec, j.withMirrors(j.withDelivery(status)), now.execution}
}

// Stopped reports that the job is being dropped, or the Dispatcher closed.
func (i Info) Stopped() bool { return i.Phase == jobmaster.Stopped }

// Trouble returns why the job has failed, is restarting or waits, or nil.
func (i Info) Trouble() *sql.Error {
	if i.Lack == nil {
		return i.Cause
	}
	return sql.Errorf(sql.InsufficientResources, "waiting for slots: needs %d, with %d free", i.Lack.Need, i.Lack.Free).
		WithHint("Pause or drop another query, ALTER this one to a lower parallelism, raise --slots, or start another TaskManager.")
}

// Jobs describes every job, in the order of their names.
func (d *Dispatcher) Jobs() []Info {
	var infos []Info
	for _, j := range d.topology.Load().byName {
		infos = append(infos, j.info(j.master.Status()))
	}
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return infos
}

// Job describes the named job.
func (d *Dispatcher) Job(name string) (Info, error) {
	j, err := d.find(name)
	if err != nil {
		return Info{}, err
	}
	return j.info(j.master.Status()), nil
}

func (d *Dispatcher) find(name string) (*job, error) {
	if j := d.topology.Load().byName[name]; j != nil {
		return j, nil
	}
	view := d.store.View()
	defer view.Release()
	if view.Table(name) != nil {
		return nil, sql.Errorf(sql.WrongObjectType, "%q is not a streaming query", name)
	}
	return nil, NoSuchQuery(name)
}

// NoSuchQuery is the error for a name that no job has.
func NoSuchQuery(name string) *sql.Error {
	return sql.Errorf(sql.UndefinedTable, "streaming query %q does not exist", name)
}
