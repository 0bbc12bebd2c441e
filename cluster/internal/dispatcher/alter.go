package dispatcher

import (
	"context"
	"crypto/rand"
	"errors"
	"reflect"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/jobmaster"
	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A shape is a job's Spec as the last Alter left it, and the subtasks that follow from that.
type shape struct {
	spec      *Spec
	execution *executiongraph.Graph
	// number is the jobmaster.Status.Reshapes that goes with it.
	number int
}

// An Alteration is a change to a job that keeps its operators.
type Alteration struct {
	Definition string
	Graph      *jobgraph.Graph
	// Retention, if set, is for the table that the job owns.
	Retention *catalog.Retention

	// onlyLogins reports that Graph differs in nothing else, so that the state can stay where it is.
	onlyLogins bool
}

// Alter stores what change makes of the named job, together with its state dealt out anew, in the commit that it
// returns. So a crash leaves the old job or the new. It takes no lock that a DROP or another job needs.
func (d *Dispatcher) Alter(ctx context.Context, name string, change func(*Spec) (Alteration, error)) (seq table.Seq, _ error) {
	j, err := d.find(name)
	if err != nil {
		return 0, err
	}
	if err := j.beginAltering(); err != nil {
		return 0, err
	}
	defer j.altering.Unlock()
	alteration, err := change(j.shape.Load().spec)
	if err == nil {
		err = alteration.Graph.Validate()
	}
	if err == nil {
		err = j.master.SaveWork(ctx)
	}
	if err != nil {
		return 0, err
	}
	err = j.master.Reshape(func() (next *jobmaster.Shape, err error) {
		next, seq, err = d.storeAlteration(ctx, j, alteration)
		return next, err
	})
	if errors.Is(err, jobmaster.ErrDropped) {
		return 0, NoSuchQuery(name).WithDetail("It was dropped while it was being altered.")
	}
	return seq, err
}

// beginAltering takes j.altering, unless it fails.
func (j *job) beginAltering() error {
	if !j.altering.TryLock() {
		return sql.Errorf(sql.ObjectInUse, "streaming query %q is being altered by another session", j.Name)
	}
	return nil
}

func (d *Dispatcher) storeAlteration(ctx context.Context, j *job, alteration Alteration) (*jobmaster.Shape, table.Seq, error) {
	view := d.store.View()
	defer view.Release()
	before := j.shape.Load().spec
	if _, exists := view.Record(before.specKey()); !exists {
		return nil, 0, jobmaster.ErrDropped
	}
	after := *before
	after.Definition, after.Graph = alteration.Definition, alteration.Graph
	saved, err := loadSaved(view, before)
	if err != nil {
		return nil, 0, err
	}
	next := &jobmaster.Shape{Execution: executiongraph.New(after.Graph), Interval: after.Graph.CheckpointInterval, States: saved.States}
	if next.JobGraph, err = after.Graph.Encode(); err != nil {
		return nil, 0, err
	}
	if saved.States != nil && !alteration.onlyLogins && !reflect.DeepEqual(before.Graph.Tasks, after.Graph.Tasks) {
		prefix, release := d.reserveMoved()
		defer release()
		if next.States, err = task.MoveState(ctx, saved.States, d.store.Objects(), after.Graph, nil, d.store.Objects(), prefix); err != nil {
			return nil, 0, err
		}
	}
	seq, err := j.storage.writeWithin(ctx, func(tx *store.Tx) error {
		if output := view.TableByID(after.Output); alteration.Retention != nil {
			retained := *output
			retained.Retention = alteration.Retention
			tx.AlterTable(&retained)
		}
		for subtask := range saved.States {
			tx.DeleteRecord(before.stateKey(subtask))
		}
		if err := j.storage.putStates(tx, jobmaster.Commit{States: next.States}); err != nil {
			return err
		}
		if err := d.mirrors.RenewLogins(tx, after.Identity, after.Graph); err != nil {
			return err
		}
		return record.Put(tx, after.specKey(), specRecord{&after, next.JobGraph}, nil)
	})
	if err != nil {
		return nil, 0, err
	}
	j.shape.Store(&shape{&after, next.Execution, j.shape.Load().number + 1})
	return next, seq, nil
}

// reserveMoved returns a new prefix for objects that no attempt writes. Those that no commit has named go at release.
func (d *Dispatcher) reserveMoved() (prefix string, release func()) {
	prefix = "moved/" + rand.Text() + "/"
	return prefix, d.store.Hold(prefix)
}
