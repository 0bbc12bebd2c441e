package cluster

import (
	"context"

	"github.com/millrace-sql/millrace/cluster/internal/dispatcher"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// Users returns the users in the order of their names.
func (v *View) Users() ([]*catalog.User, error) { return dispatcher.Users(v.view) }

// User returns nil if there is none of that name.
func (v *View) User(name string) (*catalog.User, error) { return dispatcher.User(v.view, name) }

// EditUsers commits what edit does to the users, by name, unless it fails. Edits never overlap.
func (c *Cluster) EditUsers(ctx context.Context, edit func(map[string]catalog.User) error) (table.Seq, error) {
	return c.dispatcher.EditUsers(ctx, edit)
}
