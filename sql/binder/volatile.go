package binder

import (
	"github.com/millrace-sql/millrace/sql"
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

// volatileRows refuses to read twice the rows that PostgreSQL would compute once.
func volatileRows(how string, pos int) error {
	return sql.Errorf(sql.FeatureNotSupported, "%s is not supported for rows that a volatile function such as random() decides", how).At(pos).
		WithDetail("Each reading would get other rows.").WithHint("Insert the rows into a table first.")
}
