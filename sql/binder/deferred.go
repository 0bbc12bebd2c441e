package binder

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A deferred is a part of an expression that needs a node of its own: a subquery, a set-returning function,
// or a value that must be computed only once. The expression reads its results as columns that nothing makes yet.
// Whoever builds the node that holds the expression calls provide, which puts the deferred under that node.
type deferred struct {
	results []logical.Column
	// operands is where it keeps the expressions that it computes from the row.
	operands []*scalar.Expr
	// sub is set for a subquery, which may read the row too.
	sub *logical.Subquery
	// place returns input with the results added.
	place func(input logical.Node) logical.Node
	pos   int
}

func (d *deferred) inputs() []scalar.Expr { return valuesAt(d.operands) }

func valuesAt(slots []*scalar.Expr) []scalar.Expr {
	values := make([]scalar.Expr, len(slots))
	for i, slot := range slots {
		values[i] = *slot
	}
	return values
}

func (b *binder) await(d *deferred) {
	for _, result := range d.results {
		b.waiting[result.ID] = d
	}
}

// once returns a column that holds e's value. Unlike e, it may be repeated, or read within a subquery.
func (b *binder) once(e scalar.Expr, pos int) scalar.Expr {
	result := b.newColumn(e.Format(func(id int) string { return b.names[id-1] }), e.Type)
	b.await(&deferred{results: []logical.Column{result}, operands: []*scalar.Expr{&e}, pos: pos, place: func(input logical.Node) logical.Node {
		columns := input.Columns()
		return &logical.Project{Input: input, Output: append(slices.Clone(columns), result), Exprs: append(refs(columns), e)}
	}})
	return result.Ref()
}

// awaited returns what the expressions name that still waits for its place.
func (b *binder) awaited(exprs ...scalar.Expr) []*deferred {
	if len(b.waiting) == 0 {
		return nil
	}
	var found []*deferred
	for _, id := range (scalar.Expr{Args: exprs}).Columns() {
		if d := b.waiting[id]; d != nil {
			found = append(found, d)
		}
	}
	return found
}

// provide returns input with the columns that the expressions wait for.
func (b *binder) provide(input logical.Node, exprs ...scalar.Expr) logical.Node {
	for _, d := range b.awaited(exprs...) {
		if b.waiting[d.results[0].ID] == nil {
			continue // An earlier one needed it.
		}
		for _, result := range d.results {
			delete(b.waiting, result.ID)
		}
		input = d.place(b.provide(input, d.inputs()...))
	}
	return input
}

// keep returns the rows of input for which a condition holds.
func (b *binder) keep(input logical.Node, condition scalar.Expr) logical.Node {
	return &logical.Filter{Input: b.provide(input, condition), Condition: condition}
}

// reads returns the columns that the expressions read, themselves or through what they wait for.
func (b *binder) reads(exprs ...scalar.Expr) []int {
	var ids []int
	seen := map[int]bool{}
	for queue := (scalar.Expr{Args: exprs}).Columns(); len(queue) > 0; queue = queue[1:] {
		id, d := queue[0], b.waiting[queue[0]]
		switch {
		case seen[id]:
		case d == nil:
			ids = append(ids, id)
		case d.sub != nil:
			for _, own := range d.sub.Query.Columns() {
				seen[own.ID] = true
			}
			queue = append(queue, freeColumns(d.sub.Query)...)
			fallthrough
		default:
			queue = append(queue, scalar.Expr{Args: d.inputs()}.Columns()...)
		}
		seen[id] = true
	}
	return ids
}
