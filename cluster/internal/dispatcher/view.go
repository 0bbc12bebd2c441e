package dispatcher

import (
	"context"
	"reflect"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// CreateView adds a view, or replaces the one that has its name.
func (d *Dispatcher) CreateView(ctx context.Context, desc *catalog.Table, orReplace bool) (table.Seq, error) {
	return d.define(ctx, desc.Dependencies, func(tx *store.Tx, all *objects) error {
		old := all.view.Table(desc.Name)
		switch taken := old != nil || all.jobs.byName[desc.Name] != nil; {
		case desc.Name == "" || desc.Kind != catalog.View:
			return sql.Errorf(sql.InvalidTableDefinition, "a view needs a name, and must be of the kind view")
		case !taken:
			tx.CreateTable(desc)
			return nil
		case !orReplace:
			return nameTaken(desc.Name)
		case old == nil || old.Kind != catalog.View:
			return sql.Errorf(sql.WrongObjectType, "%q is not a view", desc.Name)
		}
		replacement := *desc
		if replacement.ID = old.ID; reflect.DeepEqual(old, &replacement) {
			return nil
		}
		if err := checkSameColumns(old, desc); err != nil {
			return err
		}
		if err := all.checkReplaceable(tableObject(old), desc.Dependencies); err != nil {
			if replacement.Dependencies = old.Dependencies; sameObjects(old.Dependencies, desc.Dependencies) && reflect.DeepEqual(old, &replacement) {
				return nil
			}
			return err
		}
		tx.AlterTable(&replacement)
		return nil
	})
}

// checkSameColumns lets a view gain columns at its end, and nothing else.
func checkSameColumns(old, replacement *catalog.Table) error {
	if len(replacement.Columns) < len(old.Columns) {
		return sql.Errorf(sql.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old.Columns {
		switch is := replacement.Columns[i]; {
		case is.Name != was.Name:
			return sql.Errorf(sql.InvalidTableDefinition, "cannot change name of view column %q to %q", was.Name, is.Name)
		case is.Type != was.Type:
			return sql.Errorf(sql.InvalidTableDefinition, "cannot change data type of view column %q from %s to %s", was.Name, was.Type, is.Type)
		}
	}
	return nil
}
