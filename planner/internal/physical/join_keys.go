package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A joinKey is an expression of each side that the condition says are equal.
type joinKey struct {
	exprs      [2]scalar.Expr
	nullsMatch bool
	// condition is the part of the condition that says so.
	condition scalar.Expr
}

// column returns the id of the column that is one side of the key, or 0 if that must be computed.
func (k joinKey) column(side int) int {
	if id, ok := copiedColumn(k.exprs[side]); ok && !k.exprs[side].CanFail() {
		return id
	}
	return 0
}

// findKeys moves the equalities from rest to keys.
func (j *joining) findKeys() {
	j.rest = slices.DeleteFunc(j.rest, func(e scalar.Expr) bool {
		key, ok := j.asKey(e)
		if ok {
			j.keys = append(j.keys, key)
		}
		return ok
	})
}

func (j *joining) asKey(e scalar.Expr) (joinKey, bool) {
	if e.Op != "=" && e.Op != scalar.OpIsNotDistinct || e.Volatile() {
		return joinKey{}, false
	}
	key := joinKey{exprs: [2]scalar.Expr(e.Args), nullsMatch: e.Op == scalar.OpIsNotDistinct, condition: e}
	if j.readsOnly(1, key.exprs[0]) {
		slices.Reverse(key.exprs[:])
	}
	// The binder casts both operands to one kind, without which equal values would hash apart.
	return key, j.readsOnly(0, key.exprs[0]) && j.readsOnly(1, key.exprs[1]) && key.exprs[0].Type.Kind == key.exprs[1].Type.Kind
}

// readsOnly reports whether e reads some column, and none but those of one side.
func (j *joining) readsOnly(side int, e scalar.Expr) bool {
	columns := e.Columns()
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(id int) bool { return j.in[side].Position(id) < 0 })
}

// equates reports whether the given columns of a side are known, and are all among its keys.
func (j *joining) equates(side int, ids []int) bool {
	return ids != nil && !slices.ContainsFunc(ids, func(id int) bool {
		return !slices.ContainsFunc(j.keys, func(key joinKey) bool { return key.column(side) == id })
	})
}

// withKeys returns a side with a further column for each key that must be computed, and the places of all its keys.
// A row whose key fails is rejected there, so it does not vanish from an outer join without a word.
func (b *Builder) withKeys(j *joining, side int) (Stream, []int) {
	in := j.in[side]
	columns := slices.Clone(in.Columns)
	var exprs []scalar.Expr
	for _, c := range columns {
		exprs = append(exprs, c.Ref())
	}
	var positions []int
	for _, key := range j.keys {
		if id := key.column(side); id != 0 {
			positions = append(positions, in.Position(id))
			continue
		}
		e := key.exprs[side]
		positions = append(positions, len(columns))
		name := e.Format(func(id int) string { return in.Columns[in.Position(id)].Name })
		columns, exprs = append(columns, logical.Column{Name: name, Type: e.Type}), append(exprs, j.guarded(side, e))
	}
	if len(columns) == len(in.Columns) {
		return in, positions
	}
	spec := &jobgraph.Calc{}
	for _, e := range exprs {
		spec.Exprs = append(spec.Exprs, e.Renumber(in.Position))
	}
	return b.add(jobgraph.Operator{Calc: spec}, in.through(columns, exprs), b.forward(in)), positions
}

// guarded computes a key that can fail only for the rows that the rest of the condition lets match.
// In ON a.n <> 0 AND b.k = 10 / a.n, a row whose n is 0 has no match, and is not an error.
func (j *joining) guarded(side int, key scalar.Expr) scalar.Expr {
	guards := slices.DeleteFunc(slices.Clone(j.rest), func(e scalar.Expr) bool { return !j.readsOnly(side, e) || e.Volatile() })
	if !key.CanFail() || len(guards) == 0 {
		return key
	}
	return scalar.Expr{Op: scalar.OpCase, Type: key.Type, Args: []scalar.Expr{scalar.And(guards...), key, scalar.Null(key.Type)}}
}
