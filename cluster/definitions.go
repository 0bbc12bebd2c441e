package cluster

import (
	"context"

	"github.com/millrace-sql/millrace/cluster/internal/dispatcher"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

// CreateView adds a view, which shares the namespace of tables. With orReplace it takes the place of a view
// of its name, whose columns it must begin with (42P16). A replacement that differs is 2BP01 while a streaming query
// depends on the view, and one that depends on itself is 42P17.
func (c *Cluster) CreateView(ctx context.Context, desc *catalog.Table, orReplace bool) (table.Seq, error) {
	return c.dispatcher.CreateView(ctx, desc, orReplace)
}

// CreateFunction adds a function. A signature that is taken is 42723, unless orReplace is set.
// A replacement keeps the result's type and the arguments' names (42P13), and is otherwise judged as a view's is.
func (c *Cluster) CreateFunction(ctx context.Context, f *catalog.Function, orReplace bool) (table.Seq, error) {
	return c.dispatcher.CreateFunction(ctx, f, orReplace)
}

// DropFunctions is Drop for functions. One that is missing is 42883, and a bare name that has overloads 42725.
func (c *Cluster) DropFunctions(ctx context.Context, drop *statement.DropFunction) (Dropped, error) {
	dropped, err := c.dispatcher.DropFunctions(ctx, drop)
	return Dropped(dropped), err
}

// Functions returns the overloads of a name, in the order of their creation.
func (v *View) Functions(name string) ([]*catalog.Function, error) {
	return dispatcher.Functions(v.view, name)
}

// AllFunctions returns the functions in the order of their names.
func (v *View) AllFunctions() ([]*catalog.Function, error) { return dispatcher.AllFunctions(v.view) }
