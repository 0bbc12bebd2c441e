package planner

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/internal/explain"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A Comparison says what a new version of a query can take over from the old.
type Comparison struct {
	// Heirs maps each operator of the old graph that keeps state to the one of the new graph that would have built
	// the same. It is nil unless they all pair off, and Unmatched then names one that does not.
	Heirs     map[int]int
	Unmatched string

	// SameResult reports that both make the same rows, and SameKey that the same values tell those apart.
	SameResult, SameKey bool
	// Rewrite, if set, makes the new version's rows out of the old version's.
	Rewrite *jobgraph.Calc
	// Forgives reports that Rewrite misses any row for which an expression of the old version failed.
	Forgives bool
}

// A Comparer compares graphs by what their operators compute, whatever their numbers and the places of their columns.
type Comparer struct {
	// Origin sums up all about an external table that gives a saved position its meaning.
	Origin func(*catalog.Table) string
	// OverlookFilters leaves out the filters of rows that are never retracted. State that was built under other such
	// filters is not what the new version would have built, but it can go on from there.
	OverlookFilters bool
}

// Compare takes two graphs that have passed Validate.
func (c Comparer) Compare(old, next *jobgraph.Graph) Comparison {
	terms := &terms{Comparer: c, numbers: map[string]term{}, exprs: map[term]scalar.Expr{}}
	was, is := terms.trace(old), terms.trace(next)
	heirs := map[int]int{}
	for _, keeper := range is.keepers {
		same := func(k stateKeeper) bool { return k.state == keeper.state }
		i := slices.IndexFunc(was.keepers, same)
		if i < 0 {
			return unmatched(keeper)
		}
		heirs[was.keepers[i].op.ID] = keeper.op.ID
		// Two that differ only in overlooked filters might get each other's state.
		if was.keepers = slices.Delete(was.keepers, i, i+1); c.OverlookFilters && slices.ContainsFunc(was.keepers, same) {
			return unmatched(keeper)
		}
	}
	if len(was.keepers) > 0 {
		return unmatched(was.keepers[0])
	}
	found := Comparison{
		Heirs:      heirs,
		SameResult: terms.rowsOf(was.result) == terms.rowsOf(is.result) && slices.Equal(was.result.columns, is.result.columns),
		SameKey:    slices.Equal(was.result.pick(old.ResultKey), is.result.pick(next.ResultKey)),
	}
	if found.Rewrite = terms.rewrite(was.result, is.result, old.Sink()); found.Rewrite != nil {
		found.Forgives = slices.ContainsFunc(was.result.columns, func(column term) bool {
			return terms.canFail(column) && !slices.Contains(is.result.columns, column)
		})
	}
	return found
}

// unmatched calls the first phase of an aggregate by the name that the user knows.
func unmatched(keeper stateKeeper) Comparison {
	return Comparison{Unmatched: strings.TrimPrefix(explain.Title(keeper.op), "Partial")}
}

// rewrite returns nil if the old result lacks a row or a value that the new one needs.
func (t *terms) rewrite(was, is flow, sink *jobgraph.Operator) *jobgraph.Calc {
	possible := was.base == is.base && !slices.ContainsFunc(was.filters, func(f term) bool { return !slices.Contains(is.filters, f) })
	var derive func(term) scalar.Expr
	derive = func(wanted term) scalar.Expr {
		if position := slices.Index(was.columns, wanted); position >= 0 {
			return scalar.Column(position, sink.Columns[position].Type)
		}
		e, computed := t.exprs[wanted]
		possible, e.Args = possible && computed, slices.Clone(e.Args)
		for i := 0; i < len(e.Args) && possible; i++ {
			e.Args[i] = derive(e.Args[i].Column)
		}
		return e
	}
	calc := &jobgraph.Calc{}
	for _, filter := range is.filters {
		if !slices.Contains(was.filters, filter) {
			calc.Filters = append(calc.Filters, derive(filter))
		}
	}
	for _, column := range is.columns {
		calc.Exprs = append(calc.Exprs, derive(column))
	}
	if !possible {
		return nil
	}
	return calc
}

func (t *terms) canFail(column term) bool {
	e, computed := t.exprs[column]
	return computed && (e.CanFail() || slices.ContainsFunc(e.Args, func(arg scalar.Expr) bool { return t.canFail(arg.Column) }))
}
