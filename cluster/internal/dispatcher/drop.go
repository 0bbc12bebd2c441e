package dispatcher

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// Dropped is the commit of a DROP, the names that IF EXISTS skipped, and the labels of what CASCADE added.
type Dropped struct {
	Seq               table.Seq
	Missing, Cascaded []string
	Warnings          []*sql.Error
}

// Drop removes tables, views or jobs in one commit. It does not wait for subtasks, so backpressure cannot hold it up.
func (d *Dispatcher) Drop(ctx context.Context, drop *statement.Drop) (Dropped, error) {
	return d.drop(ctx, drop.Cascade, func(victims *doomed) (missing []string, _ error) {
		for _, name := range drop.Names {
			switch err := victims.addNamed(drop.Kind, name.Text); {
			case err == nil:
			case err.Code == sql.UndefinedTable && drop.IfExists:
				missing = append(missing, name.Text)
			default:
				return nil, err.At(name.Pos)
			}
		}
		return missing, nil
	})
}

// drop removes what choose adds to the victims. choose returns the names that it skipped.
func (d *Dispatcher) drop(ctx context.Context, cascade bool, choose func(*doomed) ([]string, error)) (result Dropped, err error) {
	var gone []*job
	err = d.withObjects(func(all *objects) error {
		victims := &doomed{objects: all}
		if result.Missing, err = choose(victims); err != nil || len(victims.labels) == 0 {
			return err
		}
		named := victims.labels
		if reasons := victims.addDependents(); len(reasons) > 0 && !cascade {
			return blocked(named, reasons)
		}
		cascaded := slices.Clone(victims.labels[len(named):])
		victims.addCandidates()
		if result.Seq, err = d.erase(ctx, victims); err != nil {
			return err
		}
		result.Cascaded = cascaded
		d.stop(all.jobs, victims.deadJobs)
		gone = victims.deadJobs
		for _, j := range gone {
			result.Warnings = append(result.Warnings, j.undelivered(all.view)...)
		}
		return nil
	})
	// Systems outside may be slow to answer, so other statements are not held up for them.
	for _, j := range gone {
		result.Warnings = append(result.Warnings, j.forgetOutside(ctx)...)
		result.Warnings = append(result.Warnings, d.mirrors.Release(j.Identity)...)
	}
	return result, err
}

func (d *Dispatcher) stop(jobs *topology, dropped []*job) {
	// The youngest go first, since those are the ones that may be waiting for the slots of the others.
	for _, j := range slices.Backward(jobs.jobs) {
		if slices.Contains(dropped, j) {
			j.master.Stop()
			j.deliverer.Stop()
			if j.Exclusive {
				d.claims.disown(j.Output)
			}
		}
	}
	d.topology.Store(jobs.without(dropped))
}

func noun(kind statement.ObjectKind) string { return strings.ToLower(string(kind)) }

func (d *doomed) addNamed(kind statement.ObjectKind, name string) *sql.Error {
	j, t := d.jobs.byName[name], d.view.Table(name)
	if j == nil && t == nil {
		return sql.Errorf(sql.UndefinedTable, "%s %q does not exist", noun(kind), name)
	}
	actual := statement.StreamingQuery
	if j == nil {
		actual = kindOf(t)
	}
	switch {
	case j != nil && (kind == actual || kind == statement.MaterializedView):
		d.addJob(j)
	case kind == actual:
		d.add(tableObject(t))
	default:
		return sql.Errorf(sql.WrongObjectType, "%q is not a %s", name, noun(kind)).WithHint("Use DROP %s to remove a %s.", actual, noun(actual))
	}
	return nil
}

func blocked(named, reasons []string) error {
	message := "cannot drop desired object(s) because other objects depend on them"
	if len(named) == 1 {
		message = fmt.Sprintf("cannot drop %s because other objects depend on it", named[0])
	}
	return &sql.Error{
		Code: sql.DependentObjectsStillExist, Message: message, Detail: strings.Join(reasons, "\n"),
		Hint: "Use DROP ... CASCADE to drop the dependent objects too.",
	}
}

func (d *Dispatcher) erase(ctx context.Context, victims *doomed) (table.Seq, error) {
	return d.commitLastOf(ctx, victims.deadJobs, func(tx *store.Tx, view *store.View) error {
		for _, j := range victims.deadJobs {
			j.storage.erase(tx, view)
			tx.DropTable(j.Rejected)
		}
		return victims.eraseObjects(tx)
	})
}

// commitLastOf makes a commit after which the given jobs can store nothing.
func (d *Dispatcher) commitLastOf(ctx context.Context, jobs []*job, fill func(*store.Tx, *store.View) error) (table.Seq, error) {
	for _, j := range jobs {
		j.storage.mu.Lock()
		defer j.storage.mu.Unlock()
	}
	// Only under those locks does a view show every record that the jobs will ever write.
	view, tx := d.store.View(), d.store.Begin()
	defer view.Release()
	defer tx.Abort()
	if err := fill(tx, view); err != nil {
		return 0, err
	}
	seq, err := tx.Commit(ctx)
	for _, j := range jobs {
		j.storage.dropped = err == nil
	}
	return seq, err
}

func (d *doomed) eraseObjects(tx *store.Tx) error {
	left := slices.DeleteFunc(slices.Clone(d.functions), func(f *catalog.Function) bool { return slices.Contains(d.dead, functionObject(f)) })
	for _, o := range d.dead {
		if o.function == "" {
			tx.DropTable(o.table)
		} else if err := putFunctions(tx, d.functions[d.functionIndex(o.function)].Name, left); err != nil {
			return err
		}
	}
	return nil
}
