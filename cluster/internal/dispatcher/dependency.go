package dispatcher

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// objects is all that can depend on something or be depended on. It stays true while d.ddl is held.
type objects struct {
	view      *store.View
	jobs      *topology
	functions []*catalog.Function
}

// withObjects runs change while no other can alter the catalog or the set of jobs.
func (d *Dispatcher) withObjects(change func(*objects) error) error {
	if err := d.lockDDL(); err != nil {
		return err
	}
	defer d.ddl.Unlock()
	view := d.store.View()
	defer view.Release()
	functions, err := AllFunctions(view)
	if err != nil {
		return err
	}
	return change(&objects{view: view, jobs: d.topology.Load(), functions: functions})
}

// define commits what write does to store a definition that has the given dependencies.
func (d *Dispatcher) define(ctx context.Context, needs []catalog.Dependency, write func(*store.Tx, *objects) error) (seq table.Seq, err error) {
	err = d.withObjects(func(all *objects) error {
		tx := d.store.Begin()
		defer tx.Abort()
		if err := checkDependencies(all.view, needs); err != nil {
			return err
		}
		if err := write(tx, all); err != nil {
			return err
		}
		seq, err = tx.Commit(ctx)
		return err
	})
	return seq, err
}

// checkDependencies guards against a DROP between the binding of a definition and its storing.
func checkDependencies(view *store.View, needs []catalog.Dependency) error {
	functions, err := AllFunctions(view)
	if err != nil {
		return err
	}
	all := objects{functions: functions}
	for _, need := range needs {
		switch {
		case need.Function != "" && all.functionIndex(need.Function) < 0:
			return sql.Errorf(sql.UndefinedFunction, "function %s does not exist", need.Function)
		case need.Function == "" && view.TableByID(need.Table) == nil:
			return sql.Errorf(sql.UndefinedTable, "a relation that the definition names does not exist")
		}
	}
	return nil
}

// An object is a table, a view or a function.
type object struct {
	// label is what messages call it, such as "view v".
	label    string
	table    catalog.TableID
	function string
}

func kindOf(t *catalog.Table) statement.ObjectKind {
	switch t.Kind {
	case catalog.Sink:
		return statement.StreamingQuery
	case catalog.View:
		return statement.View
	default:
		return statement.Table
	}
}

func tableObject(t *catalog.Table) object {
	return object{label: noun(kindOf(t)) + " " + t.Name, table: t.ID}
}

func functionObject(f *catalog.Function) object {
	return object{label: "function " + f.Signature(), function: f.Signature()}
}

func (o object) isAmong(needs []catalog.Dependency) bool {
	return slices.ContainsFunc(needs, func(need catalog.Dependency) bool { return need.Table == o.table && need.Function == o.function })
}

// doomed is what a DROP removes.
type doomed struct {
	*objects
	deadJobs []*job
	// dead includes the sink tables that those jobs own.
	dead []object
	// labels has the label of each job and object, in the order of their adding.
	labels []string
}

func (d *doomed) add(o object) {
	if slices.Contains(d.dead, o) {
		return
	}
	d.dead, d.labels = append(d.dead, o), append(d.labels, o.label)
}

func (d *doomed) addJob(j *job) {
	if slices.Contains(d.deadJobs, j) {
		return
	}
	label := noun(statement.StreamingQuery) + " " + j.Name
	if j.Candidate {
		label = candidateLabel + j.Name
	}
	d.deadJobs, d.labels = append(d.deadJobs, j), append(d.labels, label)
	if j.OutputKind == catalog.Sink {
		d.dead = append(d.dead, tableObject(d.view.TableByID(j.Output)))
	}
}

// addCandidates adds the new versions of doomed jobs, and those that read them.
func (d *doomed) addCandidates() {
	for _, j := range d.jobs.jobs {
		if j.Candidate && slices.Contains(d.deadJobs, d.jobs.byName[j.Name]) {
			d.addJob(j)
		}
	}
	d.addDependents()
}

// addDependents adds all that depends on a doomed object, and what depends on that in turn. It says why for each.
func (d *doomed) addDependents() (reasons []string) {
	tables := d.view.Tables()
	for i := 0; i < len(d.dead); i++ {
		o, known := d.dead[i], len(d.labels)
		for _, t := range tables {
			if o.isAmong(t.Dependencies) {
				d.add(tableObject(t))
			}
		}
		for _, f := range d.functions {
			if o.isAmong(f.Dependencies) {
				d.add(functionObject(f))
			}
		}
		for _, j := range d.jobs.jobs {
			if o.isAmong(j.Dependencies) || j.Output == o.table || slices.Contains(j.Inputs, o.table) {
				d.addJob(j)
			}
		}
		for _, label := range d.labels[known:] {
			reasons = append(reasons, fmt.Sprintf("%s depends on %s", label, o.label))
		}
	}
	return reasons
}

// sameObjects overlooks the columns that a table has gained, so that a script which adds one can be run again.
func sameObjects(was, is []catalog.Dependency) bool {
	return slices.EqualFunc(was, is, func(a, b catalog.Dependency) bool { return a.Table == b.Table && a.Function == b.Function })
}

// checkReplaceable refuses a definition for o that would need itself, or that a running query would not follow.
func (all *objects) checkReplaceable(o object, needs []catalog.Dependency) error {
	affected := doomed{objects: all}
	affected.add(o)
	affected.addDependents()
	if len(affected.deadJobs) > 0 {
		return sql.Errorf(sql.DependentObjectsStillExist, "cannot replace %s because streaming query %s depends on it", o.label, affected.deadJobs[0].Name).
			WithDetail("The query's result was computed by the present definition.").
			WithHint("Create the new definition under another name, and move the query to it with CREATE OR REPLACE.")
	}
	if slices.ContainsFunc(affected.dead, func(dependent object) bool { return dependent.isAmong(needs) }) {
		return sql.Errorf(sql.InvalidObjectDefinition, "infinite recursion detected in the definition of %s", o.label)
	}
	return nil
}
