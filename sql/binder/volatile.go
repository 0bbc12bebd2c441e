package binder

import (
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// varies reports whether e may give two results for one row at one moment, as random() does and now() does not.
func (b *binder) varies(e scalar.Expr) bool {
	return e.Volatile() && e.Rewrite(b.env.evaluate).Volatile()
}

// planVaries is varies for the rows of a plan.
func (b *binder) planVaries(plan logical.Node) (varies bool) {
	mapExprs(plan, func(e scalar.Expr) scalar.Expr {
		varies = varies || b.varies(e)
		return e
	})
	return varies
}
