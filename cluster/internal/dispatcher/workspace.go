package dispatcher

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// A Workspace is a session's transaction. It is a store.Workspace that respects jobs, and what depends on a table.
type Workspace struct {
	*store.Workspace
	dispatcher *Dispatcher
	entered    []catalog.TableID
}

// NewWorkspace returns an empty workspace.
func (d *Dispatcher) NewWorkspace() *Workspace {
	return &Workspace{Workspace: d.store.NewWorkspace(), dispatcher: d}
}

// Enter also refuses a table that a job has to itself, and keeps any job from taking it.
func (w *Workspace) Enter(ctx context.Context, desc *catalog.Table) (current bool, _ error) {
	if !slices.Contains(w.entered, desc.ID) {
		if owner := w.dispatcher.claims.enter(desc.ID); owner != "" {
			return false, tableOwned(desc, owner)
		}
		w.entered = append(w.entered, desc.ID)
	}
	return w.Workspace.Enter(ctx, desc)
}

// Create also refuses the name of a job.
func (w *Workspace) Create(ctx context.Context, desc *catalog.Table) error {
	if err := checkNewTable(desc, w.dispatcher.topology.Load()); err != nil {
		return err
	}
	return w.Workspace.Create(ctx, *desc)
}

// Clear refuses a table whose readers could not take its rows back.
func (w *Workspace) Clear(desc *catalog.Table) error {
	err := checkClearable(desc, w.dispatcher.topology.Load())
	if err == nil {
		w.Workspace.Clear(desc.ID)
	}
	return err
}

func checkClearable(desc *catalog.Table, jobs *topology) error {
	if desc == nil || !desc.AppendOnly || len(jobs.readers[desc.ID]) == 0 {
		return nil
	}
	return sql.Errorf(sql.ObjectInUse, "cannot truncate append-only table %q, which streaming query %q reads", desc.Name, jobs.readers[desc.ID][0].Name).
		WithDetail("A query over a table with a WATERMARK and no primary key cannot take rows back.").
		WithHint("Drop the query first, or let old rows expire with ALTER TABLE … SET (retention = '1 day').")
}

// Feeds reports whether the workspace has changed rows that will reach the given table through a job.
func (w *Workspace) Feeds(id catalog.TableID) bool {
	jobs := w.dispatcher.topology.Load()
	return len(jobs.writers[id]) > 0 && slices.ContainsFunc(w.Changed(), func(changed catalog.TableID) bool {
		return changed != id && jobs.feeds(changed, []catalog.TableID{id})
	})
}

// CheckDropTable returns the error that DROP TABLE would, among what is committed.
func (d *Dispatcher) CheckDropTable(name string) error {
	return d.withObjects(func(all *objects) error {
		if err := (&doomed{objects: all}).addNamed(statement.Table, name); err != nil {
			return err
		}
		return all.checkUnneeded(all.view.Table(name))
	})
}

func (all *objects) checkUnneeded(desc *catalog.Table) error {
	victims := &doomed{objects: all}
	victims.add(tableObject(desc))
	if reasons := victims.addDependents(); len(reasons) > 0 {
		return blocked(victims.labels[:1], reasons)
	}
	return nil
}

// Commit fails if another session has meanwhile made something that the workspace's edits would break.
func (w *Workspace) Commit(ctx context.Context) (table.Seq, error) {
	defer w.Abort()
	return w.checked(ctx, w.Workspace.Commit)
}

// CommitDefinitions checks as Commit does.
func (w *Workspace) CommitDefinitions(ctx context.Context) (table.Seq, error) {
	return w.checked(ctx, w.Workspace.CommitDefinitions)
}

func (w *Workspace) checked(ctx context.Context, commit func(context.Context) (table.Seq, error)) (seq table.Seq, err error) {
	edits := w.Edits()
	if !w.Defines() && len(edits.Cleared) == 0 {
		return commit(ctx)
	}
	err = w.dispatcher.withObjects(func(all *objects) error {
		if err := all.checkEdits(edits); err != nil {
			return err
		}
		seq, err = commit(ctx)
		return err
	})
	return seq, err
}

func (all *objects) checkEdits(edits store.Edits) error {
	for _, desc := range edits.Created {
		if err := checkNewTable(desc, all.jobs); err != nil {
			return err
		}
	}
	for _, desc := range edits.Altered {
		if err := all.checkFitsViews(desc); err != nil {
			return err
		}
	}
	for _, id := range edits.Dropped {
		if desc := all.view.TableByID(id); desc != nil {
			if err := all.checkUnneeded(desc); err != nil {
				return err
			}
		}
	}
	for _, id := range edits.Cleared {
		if err := checkClearable(all.view.TableByID(id), all.jobs); err != nil {
			return err
		}
	}
	return nil
}

// checkFitsViews lets an external table that a view or a function names gain columns at its end, and nothing else.
// Those are bound again at each use, while a job has a copy of the table.
func (all *objects) checkFitsViews(desc *catalog.Table) error {
	old := all.view.TableByID(desc.ID)
	if old == nil || old.Kind != catalog.External || checkSameColumns(old, desc) == nil {
		return nil
	}
	affected := &doomed{objects: &objects{view: all.view, jobs: newTopology(nil), functions: all.functions}}
	affected.add(tableObject(old))
	if reasons := affected.addDependents(); len(reasons) > 0 {
		return sql.Errorf(sql.DependentObjectsStillExist, "cannot change the columns of table %s because other objects depend on it", old.Name).
			WithDetail("%s", strings.Join(reasons, "\n")).WithHint("Add new columns at the end, or drop those objects first.")
	}
	return nil
}

func checkNewTable(desc *catalog.Table, jobs *topology) error {
	switch {
	case desc.Name == "" || desc.Kind != catalog.Stored && desc.Kind != catalog.External:
		return sql.Errorf(sql.InvalidTableDefinition, "a table needs a name, and must be stored or external")
	case jobs.byName[desc.Name] != nil:
		return nameTaken(desc.Name)
	default:
		return nil
	}
}

// Abort also lets jobs take the tables that were entered.
func (w *Workspace) Abort() {
	w.Workspace.Abort()
	if len(w.entered) > 0 {
		w.dispatcher.claims.leave(w.entered)
		w.entered = nil
	}
}
