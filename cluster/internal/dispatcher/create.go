package dispatcher

import (
	"context"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

func nameTaken(name string) error {
	return sql.Errorf(sql.DuplicateTable, "relation %q already exists", name)
}

// A Submission is a job to create. It has either a Sink to own or a table to write Into.
type Submission struct {
	Name         string
	Definition   string
	Dependencies []catalog.Dependency
	Graph        *jobgraph.Graph
	Sink         *catalog.Table
	Into         *catalog.Table
}

// Submit stores a job, with its tables and readers, in the commit that it returns, and starts it.
// It starts afresh if seed is nil.
func (d *Dispatcher) Submit(ctx context.Context, submission Submission, seed *Seed) (seq table.Seq, err error) {
	if err := submission.validate(); err != nil {
		return 0, err
	}
	identity := newIdentity(submission.Name)
	if err := introduce(ctx, submission.Graph, identity); err != nil {
		return 0, err
	}
	defer func() { seq = d.settleMirrors(ctx, identity, seq, err) }()
	if err := d.mirrors.Prepare(ctx, submission.Name, identity, submission.Graph); err != nil {
		return 0, err
	}
	if err := d.lockDDL(); err != nil {
		return 0, err
	}
	defer d.ddl.Unlock()
	spec, err := d.admit(submission)
	if err != nil {
		return 0, err
	}
	if spec.Identity = identity; spec.Exclusive {
		if err := d.takeTable(submission.Into, spec.Name); err != nil {
			return 0, err
		}
		defer func() {
			if err != nil {
				d.claims.disown(spec.Output)
			}
		}()
	}
	encodedGraph, seq, err := d.storeJob(ctx, spec, submission.Sink, seed)
	if err != nil {
		return 0, err
	}
	saved := jobmaster.Saved{Checkpoint: jobmaster.Checkpoint{Seq: seq}}
	if seed != nil {
		saved = seed.start
	}
	j := d.newJob(spec, encodedGraph, saved, seq, 0)
	j.created = seq
	d.launch(j)
	return seq, nil
}

// validate checks what the control plane relies on. A fault within an operator fails the job when it runs.
func (s Submission) validate() error {
	invalid := func(fault string) error {
		return sql.Errorf(sql.InvalidObjectDefinition, "streaming query %q %s", s.Name, fault)
	}
	switch {
	case s.Name == "" || (s.Sink == nil) == (s.Into == nil):
		return invalid("needs a name and exactly one table to write")
	case s.Graph == nil || s.Graph.Version != jobgraph.Version || len(s.Graph.Tasks) == 0:
		return invalid("needs a job graph that this release can run")
	case s.Graph.CheckpointInterval <= 0:
		return invalid("needs a checkpoint interval above zero")
	}
	for _, task := range s.Graph.Tasks {
		if task.Parallelism < 1 || task.Parallelism > jobgraph.KeyGroups {
			return invalid("has a task whose parallelism is out of range")
		}
		if len(task.Operators) == 0 || task.Operators[0].Source != nil && task.Operators[0].Source.Table == nil {
			return invalid("has a task with nothing to read")
		}
	}
	return nil
}

// admit checks a submission against the catalog and the other jobs. The Spec lacks the tables yet to be created.
func (d *Dispatcher) admit(s Submission) (*Spec, error) {
	view, jobs := d.store.View(), d.topology.Load()
	defer view.Release()
	if view.Table(s.Name) != nil || jobs.byName[s.Name] != nil {
		return nil, nameTaken(s.Name)
	}
	spec, err := specOf(view, s)
	if err != nil || s.Into == nil {
		return spec, err
	}
	if err := stillThere(view, s.Into); err != nil {
		return nil, err
	}
	spec.Output, spec.OutputKind = s.Into.ID, s.Into.Kind
	spec.Exclusive = s.Into.Kind == catalog.Stored && (len(s.Into.Key) > 0 || retracts(s.Graph))
	return spec, jobs.admitWriter(spec, s.Into)
}

// specOf checks what a submission reads. The Spec says nothing yet of what it writes.
func specOf(view *store.View, s Submission) (*Spec, error) {
	if err := checkDependencies(view, s.Dependencies); err != nil {
		return nil, err
	}
	spec := &Spec{Name: s.Name, Definition: s.Definition, Dependencies: s.Dependencies, Graph: s.Graph, OutputKind: catalog.Sink}
	for _, source := range s.Graph.Sources() {
		if err := stillThere(view, source.Table); err != nil {
			return nil, err
		}
		if id := source.Table.ID; !slices.Contains(spec.Inputs, id) {
			spec.Inputs = append(spec.Inputs, id)
			if log := source.Log(); log != 0 {
				spec.Logs = append(spec.Logs, log)
			}
		}
	}
	return spec, nil
}

// stillThere guards against a DROP or an upgrade between the planning of a query and its submission.
func stillThere(view *store.View, planned *catalog.Table) error {
	switch now := view.TableByID(planned.ID); {
	case now == nil:
		return sql.Errorf(sql.UndefinedTable, "relation %q does not exist", planned.Name)
	case now.Kind == catalog.Sink && now.Name != "" && planned.AppendOnly && !now.AppendOnly:
		return sql.Errorf(sql.SerializationFailure, "streaming query %q was replaced meanwhile", planned.Name).WithHint("Run the statement again.")
	default:
		return nil
	}
}

// retracts reports whether the job's sink may be handed a retraction.
func retracts(graph *jobgraph.Graph) bool {
	appendOnly := map[int]bool{}
	for _, task := range graph.Tasks {
		for _, operator := range task.Operators {
			appendOnly[operator.ID] = operator.AppendOnly
			if operator.Sink != nil && slices.ContainsFunc(operator.Inputs, func(in jobgraph.Input) bool { return !appendOnly[in.Operator] }) {
				return true
			}
		}
	}
	return false
}

const whyExclusive = "A query that updates its rows, or writes a table with a primary key, needs that table empty and to itself."

func (t *topology) admitWriter(spec *Spec, into *catalog.Table) error {
	others := t.writers[into.ID]
	switch {
	case into.Kind != catalog.Stored && into.Kind != catalog.External:
		return sql.Errorf(sql.WrongObjectType, "cannot write into %q, which holds the result of a streaming query", into.Name).
			WithHint("Write into a table made by CREATE TABLE.")
	case t.feeds(into.ID, spec.Inputs):
		return sql.Errorf(sql.InvalidObjectDefinition, "streaming query %q would form a cycle through table %q", spec.Name, into.Name).
			WithDetail("It would read the rows that it writes, directly or through other queries.")
	case into.Kind == catalog.Stored && into.AppendOnly && retracts(spec.Graph):
		return sql.Errorf(sql.FeatureNotSupported, "table %q accepts only inserts, but this query updates its rows", into.Name).
			WithHint("Group by a window such as TUMBLE, or write to a table with a PRIMARY KEY.")
	case len(others) > 0 && (spec.Exclusive || others[0].Exclusive):
		return sql.Errorf(sql.ObjectInUse, "table %q is already written by streaming query %q", into.Name, others[0].Name).
			WithDetail(whyExclusive)
	}
	return nil
}

// takeTable shuts sessions out of a table, if it is empty.
func (d *Dispatcher) takeTable(into *catalog.Table, query string) error {
	if !d.claims.own(into.ID, query) {
		return sql.Errorf(sql.ObjectInUse, "table %q is being written by another session", into.Name).WithDetail(whyExclusive)
	}
	view := d.store.View()
	defer view.Release()
	if view.Stats(into.ID).Rows > 0 {
		d.claims.disown(into.ID)
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "table %q is not empty", into.Name).
			WithDetail(whyExclusive).WithHint("Delete its rows, or leave out INTO.")
	}
	return nil
}

func (d *Dispatcher) storeJob(ctx context.Context, spec *Spec, sink *catalog.Table, seed *Seed) (encodedGraph []byte, seq table.Seq, err error) {
	tx := d.store.Begin()
	defer tx.Abort()
	if sink != nil {
		owned := *sink
		if owned.Kind = catalog.Sink; !spec.Candidate {
			owned.Name = spec.Name
		}
		spec.Output = tx.CreateTable(&owned).ID
	}
	spec.Rejected = tx.CreateRejected().ID
	if external := spec.Graph.ExternalTable(); external != nil && !spec.Candidate {
		spec.Outbox = tx.CreateQueue(external).ID
		tx.AddReader(spec.outboxReader(), spec.Outbox)
	}
	for _, id := range spec.Logs {
		tx.AddReader(spec.key(), id)
	}
	d.refuseExpiredInputs(tx, spec)
	if seed != nil {
		err = seed.plant(tx, spec)
	}
	if err == nil {
		encodedGraph, err = spec.Graph.Encode()
	}
	if err == nil {
		err = record.Put(tx, spec.specKey(), specRecord{spec, encodedGraph}, nil)
	}
	if err == nil {
		seq, err = tx.Commit(ctx)
	}
	return encodedGraph, seq, err
}
