package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A regrouper rewrites expressions over the input of an Aggregate to read its output.
type regrouper struct {
	*selection
	// keys has one output for each group key. The first are those written in GROUP BY, and the rest
	// are columns that a primary key among those decides.
	keys    *projection
	written int
	// sets has the positions of the keys of each grouping set.
	sets [][]int
	// outputs are the keys as they come out, which with several sets are not the columns that go in.
	outputs   []logical.Column
	rewritten map[*deferred]bool
}

// group puts the Aggregate and HAVING on top of the input, and makes the first n targets and the windows read them.
func (s *selection) group(sets [][]int, n int, windows []overWindow) error {
	for _, key := range slices.Concat(sets...) {
		s.input = s.provide(s.input, s.targets[key].Expr)
	}
	r := &regrouper{
		selection: s, keys: s.project(s.prepareArguments(s.input, s.grouping.calls)),
		sets: make([][]int, len(sets)), rewritten: map[*deferred]bool{},
	}
	for i, set := range sets {
		for _, key := range set {
			r.sets[i] = append(r.sets[i], r.addKey(s.targets[key].Expr))
		}
	}
	r.written = len(r.outputs)
	if err := r.rewriteAll(n, windows); err != nil {
		return err
	}
	whole := aggregate(r.keys, s.grouping.calls)
	s.input = whole
	if len(sets) > 1 || len(s.grouping.groupings) > 0 {
		var err error
		if s.input, err = r.aggregateSets(whole, s.grouping.groupings); err != nil {
			return err
		}
	}
	if s.having != nil {
		s.input = s.keep(s.input, s.having.Expr)
	}
	if len(sets) == 1 {
		return nil
	}
	// The shared input counts as written out once for each set.
	return s.spend((len(sets)-1)*(s.size-s.sizeBefore), start(s.groupBy[0]))
}

// addKey returns the position of the key that computes e, adding one if there is none.
func (r *regrouper) addKey(e scalar.Expr) int {
	if i := slices.IndexFunc(r.keys.Exprs, e.Equal); i >= 0 {
		return i
	}
	key := r.keys.share(e)
	if len(r.sets) > 1 {
		key = r.newColumn(key.Name, key.Type)
	}
	r.outputs = append(r.outputs, key)
	return len(r.outputs) - 1
}

func (r *regrouper) key(e scalar.Expr) (logical.Column, bool) {
	if i := slices.IndexFunc(r.keys.Exprs, e.Equal); i >= 0 {
		return r.outputs[i], true
	}
	return logical.Column{}, false
}

func (r *regrouper) rewriteAll(n int, windows []overWindow) (err error) {
	rewrite := func(slot *scalar.Expr, t target) {
		if err == nil {
			*slot, err = r.rewrite(*slot, t)
		}
	}
	for i, t := range r.targets[:n] {
		rewrite(&r.targets[i].Expr, t)
	}
	for _, call := range r.grouping.overs {
		for _, slot := range call.slots() {
			rewrite(slot, target{operand: operand{source: call.syntax}, mentions: call.mentions})
		}
	}
	for _, window := range windows {
		for _, key := range window.keys() {
			rewrite(&key.Expr, key.target)
		}
	}
	if r.having != nil {
		rewrite(&r.having.Expr, *r.having)
	}
	return err
}

// rewrite returns e, which is t or a part of it, over the keys. It leaves alone what it has rewritten before.
func (r *regrouper) rewrite(e scalar.Expr, t target) (_ scalar.Expr, err error) {
	if key, ok := r.key(e); ok && (e.Op != scalar.OpConst || e.Equal(t.Expr)) {
		return key.Ref(), nil
	}
	if e.Op != scalar.OpColumn {
		e.Args = slices.Clone(e.Args)
		for i := 0; i < len(e.Args) && err == nil; i++ {
			e.Args[i], err = r.rewrite(e.Args[i], t)
		}
		return e, err
	}
	if d := r.waiting[e.Column]; d != nil {
		return e, r.rewriteDeferred(d, t)
	}
	grouped, loose := r.column(e.Column)
	if loose != "" {
		return e, sql.Errorf(sql.GroupingError, "column %q must appear in the GROUP BY clause or be used in an aggregate function", loose).
			At(r.locate(e.Column, t))
	}
	e.Column = grouped
	return e, nil
}

// column returns the id that a column has above the Aggregate, or else its name, if it varies within a group.
func (r *regrouper) column(id int) (grouped int, loose string) {
	below, ok := r.keys.inputs[id]
	if !ok { // It is the result of a call, or belongs to another query.
		return id, ""
	}
	if key, ok := r.key(below.Ref()); ok {
		return key.ID, ""
	}
	item, column := r.scope.owner(id)
	switch {
	case item == nil:
		return 0, below.Name
	case !r.groupsByPrimaryKey(item):
		return 0, item.qualify(column)
	}
	position := r.addKey(column.Ref())
	for i := range r.sets {
		r.sets[i] = append(r.sets[i], position)
	}
	return r.outputs[position].ID, ""
}

// rewriteDeferred lets a subquery, or the like, read only those columns of the groups that are keys.
func (r *regrouper) rewriteDeferred(d *deferred, t target) (err error) {
	if r.rewritten[d] {
		return nil
	}
	r.rewritten[d] = true
	for _, slot := range d.operands {
		if *slot, err = r.rewrite(*slot, t); err != nil {
			return err
		}
	}
	if d.sub == nil {
		return nil
	}
	moved := map[int]int{}
	for _, id := range freeColumns(d.sub.Query) {
		grouped, loose := r.column(id)
		if loose != "" {
			return sql.Errorf(sql.GroupingError, "subquery uses ungrouped column %q from outer query", loose).At(r.locateIn(d.sub, id))
		}
		moved[id] = grouped
	}
	d.sub.Query = mapExprs(d.sub.Query, func(e scalar.Expr) scalar.Expr {
		return e.Renumber(func(id int) int { return cmp.Or(moved[id], id) })
	})
	return nil
}

// groupsByPrimaryKey reports whether each group has one row of the item, so that any of its columns can be a key too.
// The key of an external table will not do, as nothing enforces it.
func (r *regrouper) groupsByPrimaryKey(item *fromItem) bool {
	if item.table == nil || item.table.Kind != catalog.Stored || len(item.table.Key) == 0 {
		return false
	}
	for _, position := range item.table.Key {
		key := slices.IndexFunc(r.keys.Exprs, item.columns[position].Ref().Equal)
		if slices.ContainsFunc(r.sets, func(set []int) bool { return !slices.Contains(set, key) }) {
			return false
		}
	}
	return true
}

// locate returns where a target first names a column outside any group key.
func (r *regrouper) locate(column int, t target) int {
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

// locateIn returns where a subquery first names a column of this query.
func (r *regrouper) locateIn(sub *logical.Subquery, column int) int {
	for _, m := range r.outerMentions {
		if m.expr.Column == column && m.pos > sub.Pos {
			return m.pos
		}
	}
	return sub.Pos
}
