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

// Dropped is the commit of a DROP, the names that IF EXISTS skipped, and the queries that CASCADE added.
type Dropped struct {
	Seq               table.Seq
	Missing, Cascaded []string
}

// doomed is what a DROP removes.
type doomed struct {
	jobs []*job
	// tables includes the sink tables that those jobs own.
	tables []*catalog.Table
}

func (d *doomed) addTable(t *catalog.Table) {
	if !slices.Contains(d.tables, t) {
		d.tables = append(d.tables, t)
	}
}

func (d *doomed) addJob(view *store.View, j *job) (added bool) {
	if slices.Contains(d.jobs, j) {
		return false
	}
	d.jobs = append(d.jobs, j)
	if j.OutputKind == catalog.Sink {
		d.addTable(view.TableByID(j.Output))
	}
	return true
}

// Drop removes tables or jobs in one commit. It does not wait for subtasks, so backpressure cannot hold it up.
func (d *Dispatcher) Drop(ctx context.Context, drop *statement.Drop) (Dropped, error) {
	if err := d.lockDDL(); err != nil {
		return Dropped{}, err
	}
	defer d.ddl.Unlock()
	view, jobs := d.store.View(), d.topology.Load()
	defer view.Release()

	var result Dropped
	var victims doomed
	for _, name := range drop.Names {
		switch err := victims.addNamed(view, jobs, drop.Kind, name.Text); {
		case err == nil:
		case err.Code == sql.UndefinedTable && drop.IfExists:
			result.Missing = append(result.Missing, name.Text)
		default:
			return Dropped{}, err.At(name.Pos)
		}
	}
	if len(result.Missing) == len(drop.Names) {
		return result, nil
	}
	var reasons []string
	if result.Cascaded, reasons = victims.addDependents(view, jobs); len(reasons) > 0 && !drop.Cascade {
		return Dropped{}, blocked(drop, reasons)
	}
	var err error
	if result.Seq, err = d.erase(ctx, victims); err != nil {
		return Dropped{}, err
	}
	// The youngest go first, since those are the ones that may be waiting for the slots of the others.
	for _, j := range slices.Backward(jobs.jobs) {
		if slices.Contains(victims.jobs, j) {
			j.master.Stop()
			if j.Exclusive {
				d.claims.disown(j.Output)
			}
		}
	}
	d.topology.Store(jobs.without(victims.jobs))
	return result, nil
}

func (d *doomed) addNamed(view *store.View, jobs *topology, kind statement.ObjectKind, name string) *sql.Error {
	j, t := jobs.byName[name], view.Table(name)
	switch wantsTable, noun := kind == statement.Table, strings.ToLower(string(kind)); {
	case j == nil && t == nil:
		return sql.Errorf(sql.UndefinedTable, "%s %q does not exist", noun, name)
	case wantsTable && j != nil:
		return sql.Errorf(sql.WrongObjectType, "%q is not a table", name).
			WithHint("Use DROP STREAMING QUERY to remove a streaming query.")
	case wantsTable:
		d.addTable(t)
	case j == nil:
		return sql.Errorf(sql.WrongObjectType, "%q is not a %s", name, noun).WithHint("Use DROP TABLE to remove a table.")
	default:
		d.addJob(view, j)
	}
	return nil
}

// addDependents adds the jobs that read or write a doomed table, and theirs in turn. It says which, and why.
func (d *doomed) addDependents(view *store.View, jobs *topology) (names, reasons []string) {
	for i := 0; i < len(d.tables); i++ {
		t, noun := d.tables[i], "table"
		if t.Kind == catalog.Sink {
			noun = "streaming query"
		}
		for _, j := range slices.Concat(jobs.readers[t.ID], jobs.writers[t.ID]) {
			if d.addJob(view, j) {
				names = append(names, j.Name)
				reasons = append(reasons, fmt.Sprintf("streaming query %s depends on %s %s", j.Name, noun, t.Name))
			}
		}
	}
	return names, reasons
}

func blocked(drop *statement.Drop, reasons []string) error {
	message := "cannot drop desired object(s) because other objects depend on them"
	if len(drop.Names) == 1 {
		message = fmt.Sprintf("cannot drop %s %s because other objects depend on it", strings.ToLower(string(drop.Kind)), drop.Names[0].Text)
	}
	return &sql.Error{
		Code: sql.DependentObjectsStillExist, Message: message, Detail: strings.Join(reasons, "\n"),
		Hint: "Use DROP ... CASCADE to drop the dependent objects too.",
	}
}

func (d *Dispatcher) erase(ctx context.Context, victims doomed) (table.Seq, error) {
	for _, j := range victims.jobs {
		j.storage.mu.Lock()
		defer j.storage.mu.Unlock()
	}
	// Only under those locks does a view show every record that the jobs will ever write.
	view, tx := d.store.View(), d.store.Begin()
	defer view.Release()
	for _, j := range victims.jobs {
		j.storage.erase(tx, view)
		tx.DropTable(j.Rejected)
	}
	for _, t := range victims.tables {
		tx.DropTable(t.ID)
	}
	seq, err := tx.Commit(ctx)
	for _, j := range victims.jobs {
		j.storage.dropped = err == nil
	}
	return seq, err
}
