package dispatcher

import (
	"context"

	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// The record user/NAME holds a catalog.User.
const userPrefix = "user/"

// User returns nil if there is none of that name.
func User(view *store.View, name string) (user *catalog.User, err error) {
	err = record.Get(view, userPrefix+name, &user)
	return user, err
}

// Users returns the users in the order of their names.
func Users(view *store.View) ([]*catalog.User, error) {
	records := view.Records(userPrefix)
	users := make([]*catalog.User, len(records))
	for i, r := range records {
		if err := record.Get(view, r.Key, &users[i]); err != nil {
			return nil, err
		}
	}
	return users, nil
}

// EditUsers commits what edit does to the users, by name. Edits never overlap.
func (d *Dispatcher) EditUsers(ctx context.Context, edit func(map[string]catalog.User) error) (table.Seq, error) {
	return d.define(ctx, nil, func(tx *store.Tx, all *objects) error {
		before, err := Users(all.view)
		if err != nil {
			return err
		}
		after := map[string]catalog.User{}
		for _, user := range before {
			after[user.Name] = *user
		}
		if err := edit(after); err != nil {
			return err
		}
		for _, old := range before {
			if user, kept := after[old.Name]; !kept {
				tx.DeleteRecord(userPrefix + old.Name)
			} else if user == *old {
				delete(after, old.Name)
			}
		}
		for name, changed := range after {
			if err := record.Put(tx, userPrefix+name, changed, nil); err != nil {
				return err
			}
		}
		return nil
	})
}
