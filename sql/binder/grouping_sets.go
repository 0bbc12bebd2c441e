package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// maxGroupingSets is what CUBE makes of eight keys. Each set is an aggregation of its own.
const maxGroupingSets = 256

// groupingSets returns the sets of targets that the items of a GROUP BY stand for: one, unless it has
// ROLLUP, CUBE or GROUPING SETS.
func (s *selection) groupingSets(items []ast.Expr) ([][]int, error) {
	product := [][]int{nil}
	for _, item := range items {
		sets, err := s.setsOf(item)
		if err := cmp.Or(err, checkSetCount(len(product)*len(sets), item)); err != nil {
			return nil, err
		}
		var wider [][]int
		for _, earlier := range product {
			for _, set := range sets {
				wider = append(wider, slices.Concat(earlier, set))
			}
		}
		product = wider
	}
	return product, nil
}

func checkSetCount(n int, item ast.Expr) error {
	if n > maxGroupingSets {
		return sql.Errorf(sql.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets).At(start(item))
	}
	return nil
}

func (s *selection) setsOf(item ast.Expr) ([][]int, error) {
	switch item := item.(type) {
	case *ast.Row:
		return s.groupingSets(item.Fields)
	case *ast.GroupingSet:
		var parts [][]int
		for _, part := range item.Items {
			sets, err := s.setsOf(part)
			parts = append(parts, sets...)
			if err := cmp.Or(err, checkSetCount(len(parts), item)); err != nil {
				return nil, err
			}
		}
		return combine(item, parts)
	default:
		key, err := s.groupKey(item)
		return [][]int{{key}}, err
	}
}

// combine returns the sets that ROLLUP, CUBE or GROUPING SETS makes of its parts.
func combine(e *ast.GroupingSet, parts [][]int) (sets [][]int, err error) {
	switch e.Kind {
	case ast.Rollup:
		for n := len(parts); n >= 0; n-- {
			sets = append(sets, slices.Concat(parts[:n]...))
		}
	case ast.Cube:
		sets = [][]int{nil}
		for _, part := range slices.Backward(parts) {
			var with [][]int
			for _, set := range sets {
				with = append(with, slices.Concat(part, set))
			}
			sets = append(with, sets...)
			if err := checkSetCount(len(sets), e); err != nil {
				return nil, err
			}
		}
	default:
		sets = parts
	}
	return sets, nil
}

// A groupingCall is GROUPING(…), whose bits tell which of its arguments a row's grouping set leaves out.
type groupingCall struct {
	args   []operand
	result logical.Column
}

const maxGroupingArguments = 31

func (c *clause) groupingCall(e *ast.Call) (scalar.Expr, error) {
	args, err := c.in(aggregateClause, c.scope).exprs(e.Args...)
	switch {
	case err != nil:
		return scalar.Expr{}, err
	case len(args) == 0 || len(args) > maxGroupingArguments:
		return scalar.Expr{}, sql.Errorf(sql.TooManyArguments, "GROUPING must have from 1 to %d arguments", maxGroupingArguments).At(e.Pos)
	case c.name == aggregateClause:
		return scalar.Expr{}, sql.Errorf(sql.GroupingError, "aggregate function calls cannot be nested").At(e.Pos)
	case c.grouping == nil:
		return scalar.Expr{}, misplacedGrouping(c.name, e.Pos)
	}
	for _, other := range c.grouping.groupings {
		if slices.EqualFunc(exprsOf(other.args), exprsOf(args), scalar.Expr.Equal) {
			return other.result.Ref(), nil
		}
	}
	call := groupingCall{args, c.newColumn("grouping", types.Of(types.Int4))}
	c.grouping.groupings = append(c.grouping.groupings, call)
	return call.result.Ref(), nil
}

func misplacedGrouping(clause string, pos int) error {
	return sql.Errorf(sql.GroupingError, "grouping operations are not allowed in %s", clause).At(pos)
}

// bits returns the call's value for a set, which holds positions among keys.
func (g groupingCall) bits(keys []scalar.Expr, set []int) (scalar.Expr, error) {
	var bits int64
	for _, arg := range g.args {
		position := slices.IndexFunc(keys, arg.Equal)
		if position < 0 {
			return scalar.Expr{}, sql.Errorf(sql.GroupingError,
				"arguments to GROUPING must be grouping expressions of the associated query level").At(arg.start())
		}
		if bits <<= 1; !slices.Contains(set, position) {
			bits |= 1
		}
	}
	return scalar.Const(g.result.Type, types.Value{Int: bits}), nil
}

// aggregateSets returns the rows of each grouping set: its keys or NULLs, the results of whole, and those of GROUPING.
// whole aggregates by all the keys, and each set shares its input.
func (r *regrouper) aggregateSets(whole *logical.Aggregate, calls []groupingCall) (logical.Node, error) {
	union := &logical.Union{Output: slices.Concat(r.outputs, whole.Results)}
	for _, call := range calls {
		union.Output = append(union.Output, call.result)
	}
	input := r.inputOfSets(whole)
	for _, set := range r.sets {
		part := &logical.Aggregate{Input: input, Calls: whole.Calls, Results: r.columnsLike(whole.Results)}
		row := make([]scalar.Expr, len(whole.Keys))
		for i, key := range whole.Keys {
			if row[i] = scalar.Null(key.Type); slices.Contains(set, i) {
				part.Keys, row[i] = append(part.Keys, key), key.Ref()
			}
		}
		row = append(row, refs(part.Results)...)
		for _, call := range calls {
			bits, err := call.bits(r.keys.Exprs[:r.written], set)
			if err != nil {
				return nil, err
			}
			row = append(row, bits)
		}
		if len(r.sets) == 1 {
			return &logical.Project{Input: part, Output: union.Output, Exprs: row}, nil
		}
		padded := r.project(part)
		for i, value := range row {
			padded.add(union.Output[i].Name, value)
		}
		union.Branches = append(union.Branches, padded.node())
	}
	return union, nil
}

// inputOfSets leaves out the columns that no set reads. The planner takes every column of a shared plan to be read,
// and would compute the result of a subquery in WHERE even for the rows that a CASE keeps from it.
func (r *regrouper) inputOfSets(whole *logical.Aggregate) logical.Node {
	unread := func(c logical.Column) bool {
		return !slices.ContainsFunc(whole.Keys, func(key logical.Column) bool { return key.ID == c.ID }) &&
			!slices.ContainsFunc(whole.Calls, func(call scalar.Aggregate) bool { return slices.Contains(call.Columns(), c.ID) })
	}
	return r.project(whole.Input).pass(slices.DeleteFunc(slices.Clone(whole.Input.Columns()), unread)).node()
}
