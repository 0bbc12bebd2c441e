package binder

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A regrouper rewrites expressions over the input of an Aggregate to read its output.
type regrouper struct {
	scope *scope
	// keys has one output for each group key.
	keys *projection
}

func (r regrouper) key(e scalar.Expr) (logical.Column, bool) {
	if i := slices.IndexFunc(r.keys.Exprs, e.Equal); i >= 0 {
		return r.keys.Output[i], true
	}
	return logical.Column{}, false
}

func (r regrouper) rewrite(t *target) error {
	if key, ok := r.key(t.Expr); ok {
		t.Expr = key.Ref()
		return nil
	}
	rewritten, loose := r.replaceKeys(t.Expr)
	if loose == 0 {
		t.Expr = rewritten
		return nil
	}
	item, column := r.scope.owner(loose)
	return sql.Errorf(sql.GroupingError, "column %q must appear in the GROUP BY clause or be used in an aggregate function",
		item.qualify(column)).At(r.locate(loose, t))
}

// replaceKeys returns e over the keys, or else the id of a column that varies within a group.
func (r regrouper) replaceKeys(e scalar.Expr) (_ scalar.Expr, loose int) {
	if e.Op == scalar.OpConst {
		return e, 0
	}
	if key, ok := r.key(e); ok {
		return key.Ref(), 0
	}
	if e.Op == scalar.OpColumn {
		switch item, _ := r.scope.owner(e.Column); {
		case item == nil: // It is an aggregate's result.
			return e, 0
		case r.groupsByPrimaryKey(item):
			return r.keys.share(e).Ref(), 0
		default:
			return e, e.Column
		}
	}
	e.Args = slices.Clone(e.Args)
	for i := 0; i < len(e.Args) && loose == 0; i++ {
		e.Args[i], loose = r.replaceKeys(e.Args[i])
	}
	return e, loose
}

// groupsByPrimaryKey reports whether each group has one row of the item, so that any of its columns can be a key too.
// The key of an external table will not do, as nothing enforces it.
func (r regrouper) groupsByPrimaryKey(item *fromItem) bool {
	if item.table == nil || item.table.Kind != catalog.Stored || len(item.table.Key) == 0 {
		return false
	}
	return !slices.ContainsFunc(item.table.Key, func(position int) bool { return !r.keys.passed[item.columns[position].ID] })
}

// locate returns where a target first names a column outside any group key.
func (r regrouper) locate(column int, t *target) int {
	pos := t.start()
	for i := len(t.mentions) - 1; i >= 0; i-- {
		m := t.mentions[i]
		if _, ok := r.key(m.expr); ok {
			i -= m.inner
		} else if m.inner == 0 && m.expr.Op == scalar.OpColumn && m.expr.Column == column {
			pos = m.pos
		}
	}
	return pos
}
