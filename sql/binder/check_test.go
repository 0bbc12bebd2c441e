package binder_test

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// checkPlan checks the promises of package logical: no two columns that an expression can see have one id,
// and each expression is well typed and reads only its node's input and the rows outside.
func checkPlan(node logical.Node, outside []logical.Column) error {
	var (
		faults []error
		own    []logical.Column
	)
	for i, input := range node.Inputs() {
		visible := outside
		if i > 0 && isCorrelated(node) {
			visible = slices.Concat(outside, own)
		}
		faults, own = append(faults, checkPlan(input, visible)), append(own, input.Columns()...)
	}
	if union, ok := node.(*logical.Union); ok {
		own = nil
		for _, branch := range union.Branches {
			if !slices.Equal(typesOf(branch.Columns()), typesOf(union.Output)) {
				faults = append(faults, fmt.Errorf("a branch has the types %v", typesOf(branch.Columns())))
			}
		}
	}
	available, clash := byID(slices.Concat(outside, own))
	_, outputClash := byID(slices.Concat(outside, node.Columns()))
	faults = append(faults, clash, outputClash)
	ownTypes, _ := byID(own)
	for _, id := range idsOf(node) {
		if _, ok := ownTypes[id]; !ok {
			faults = append(faults, fmt.Errorf("%T names #%d, which its input lacks", node, id))
		}
	}
	exprs, wanted := exprsOf(node)
	if _, constant := node.(*logical.Values); constant {
		available = nil
	}
	for i, e := range exprs {
		if i < len(wanted) && e.Type != wanted[i] {
			faults = append(faults, fmt.Errorf("%T has a %s in place of a %s", node, e.Type, wanted[i]))
		}
		faults = append(faults, checkExpr(e, available))
	}
	return errors.Join(faults...)
}

func isCorrelated(node logical.Node) bool {
	join, isJoin := node.(*logical.Join)
	_, isSubquery := node.(*logical.Subquery)
	return isSubquery || isJoin && join.Lateral
}

func byID(columns []logical.Column) (all map[int]types.Type, err error) {
	all = map[int]types.Type{}
	for _, column := range columns {
		if _, taken := all[column.ID]; taken || column.ID < 1 || column.Type.Kind == types.Unknown {
			err = fmt.Errorf("bad column %+v", column)
		}
		all[column.ID] = column.Type
	}
	return all, err
}

// exprsOf returns what a node computes, and the types that the first of those must have.
func exprsOf(node logical.Node) (exprs []scalar.Expr, wanted []types.Type) {
	condition := []types.Type{types.Of(types.Bool)}
	switch n := node.(type) {
	case *logical.Values:
		for _, row := range n.Rows {
			exprs, wanted = append(exprs, row...), append(wanted, typesOf(n.Output)...)
		}
	case *logical.Project:
		return n.Exprs, typesOf(n.Output)
	case *logical.Filter:
		return []scalar.Expr{n.Condition}, condition
	case *logical.Join:
		return []scalar.Expr{n.Condition}, condition
	case *logical.Subquery:
		if n.Kind == logical.Any {
			return []scalar.Expr{n.Test}, condition
		}
	case *logical.Generate:
		return n.Args, nil
	case *logical.Limit:
		return []scalar.Expr{n.Offset, n.Count}, []types.Type{types.Of(types.Int8), types.Of(types.Int8)}
	}
	return exprs, wanted
}

// idsOf returns the columns that a node names by their ids alone.
func idsOf(node logical.Node) (ids []int) {
	switch n := node.(type) {
	case *logical.Window:
		return []int{n.EventTime}
	case *logical.Join:
		if n.AsOf != 0 {
			return []int{n.AsOf}
		}
	case *logical.Sort:
		return scalar.Aggregate{OrderBy: n.Keys}.Columns()
	case *logical.Over:
		ids = scalar.Aggregate{Args: n.Partition, OrderBy: n.Order}.Columns()
		for _, call := range n.Calls {
			ids = append(ids, call.Columns()...)
		}
	case *logical.Aggregate:
		for _, key := range n.Keys {
			ids = append(ids, key.ID)
		}
		for _, call := range n.Calls {
			ids = append(ids, call.Columns()...)
		}
	}
	return ids
}

func checkExpr(e scalar.Expr, available map[int]types.Type) error {
	valid := e.Type.Kind != types.Unknown
	switch e.Op {
	case scalar.OpColumn:
		valid = valid && available[e.Column] == e.Type
	case scalar.OpConst:
		_, err := e.Value()
		valid = valid && err == nil
	case scalar.OpCast, scalar.OpAssign, scalar.OpAnd, scalar.OpOr, scalar.OpCase, scalar.OpCoalesce, scalar.OpIn, scalar.OpRequire,
		scalar.OpTryCast, scalar.OpArray, scalar.OpRow, scalar.OpSubscript, scalar.OpSlice, scalar.OpField, scalar.OpAny, scalar.OpAll:
	default:
		_, valid = e.Signature()
	}
	if !valid {
		return fmt.Errorf("bad expression %+v", e)
	}
	for _, arg := range e.Args {
		// A row keeps its quoted literals untyped, in case it is cast.
		if err := checkExpr(arg, available); err != nil && (e.Op != scalar.OpRow || arg.Op != scalar.OpConst) {
			return err
		}
	}
	return nil
}

func typesOf(columns []logical.Column) []types.Type {
	all := make([]types.Type, len(columns))
	for i, column := range columns {
		all[i] = column.Type
	}
	return all
}
