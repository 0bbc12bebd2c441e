package binder

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// setOpBody binds a set operation as a SELECT * from its rows, which ORDER BY can then name.
func (b *binder) setOpBody(body *ast.SetOp, outer *scope) (*selection, error) {
	combined, err := b.setOp(body, outer)
	if err != nil {
		return nil, err
	}
	s := b.selectAll(combined, "", outer)
	s.combined = true
	return s, nil
}

func (b *binder) setOp(e *ast.SetOp, outer *scope) (relation, error) {
	left, err := b.branch(e.Left, outer)
	if err != nil {
		return relation{}, err
	}
	right, err := b.branch(e.Right, outer)
	switch {
	case err != nil:
		return relation{}, err
	case len(left.sources) != len(right.sources):
		pos := e.Right.Position()
		if len(right.sources) > 0 {
			pos = start(right.sources[0])
		}
		return relation{}, sql.Errorf(sql.SyntaxError, "each %s query must have the same number of columns", e.Kind).At(pos)
	case len(left.sources) == 0:
		return relation{}, refuse(string(e.Kind)+" of queries with no columns", e.Pos)
	}
	union, err := b.align(string(e.Kind), left, right)
	combined := relation{node: union, sources: left.sources}
	switch {
	case err != nil:
	case e.Kind != ast.Union:
		combined.node, err = b.compareCounts(union, e)
	case e.All:
		combined.node = flattened(union)
	default:
		combined.node = &logical.Aggregate{Input: flattened(union), Keys: union.Output}
	}
	return combined, err
}

// branch binds one side of a set operation, leaving it to the other side to type a bare literal.
func (b *binder) branch(body ast.QueryBody, outer *scope) (relation, error) {
	q, ok := body.(*ast.Query)
	if !ok {
		q = &ast.Query{Pos: body.Position(), Body: body}
	}
	s, q, err := b.begin(q, outer)
	if err != nil {
		return relation{}, err
	}
	s.untyped = map[int]operand{}
	return s.finish(q, nil)
}

// align casts two relations to the types that they share, and returns their rows together.
func (b *binder) align(construct string, left, right relation) (*logical.Union, error) {
	union := &logical.Union{}
	sides := []*projection{b.project(left.node), b.project(right.node)}
	l, r := left.operands(), right.operands()
	for i, column := range left.node.Columns() {
		values, common, err := b.unify(construct, []operand{l[i], r[i]})
		if err != nil {
			return nil, err
		}
		union.Output = append(union.Output, b.newColumn(column.Name, common))
		for side, value := range values {
			sides[side].add(column.Name, value)
		}
	}
	for _, side := range sides {
		if slices.EqualFunc(side.Exprs, refs(side.Input.Columns()), scalar.Expr.Equal) {
			union.Branches = append(union.Branches, side.Input)
		} else {
			union.Branches = append(union.Branches, side.node())
		}
	}
	return union, nil
}

func flattened(union *logical.Union) *logical.Union {
	flat := &logical.Union{Output: union.Output}
	for _, branch := range union.Branches {
		if inner, ok := branch.(*logical.Union); ok {
			flat.Branches = append(flat.Branches, inner.Branches...)
		} else {
			flat.Branches = append(flat.Branches, branch)
		}
	}
	return flat
}

// compareCounts builds INTERSECT or EXCEPT from how often each row is in either branch of union.
func (b *binder) compareCounts(union *logical.Union, e *ast.SetOp) (logical.Node, error) {
	counted := b.countSides(union)
	left, right, zero := counted.Results[0].Ref(), counted.Results[1].Ref(), bigint(0)
	var condition, copies scalar.Expr
	switch {
	case e.Kind == ast.Intersect:
		condition = scalar.And(boolean(">", left, zero), boolean(">", right, zero))
		copies = scalar.Expr{Op: scalar.OpCase, Type: bigintType, Args: []scalar.Expr{boolean("<", left, right), left, right}}
	case e.All:
		condition, copies = boolean(">", left, right), scalar.Expr{Op: "-", Type: bigintType, Args: []scalar.Expr{left, right}}
	default:
		condition = boolean("=", right, zero)
	}
	node := b.keep(counted, condition)
	if e.All {
		node = &logical.Generate{
			Input: node, Func: "generate_series", Args: []scalar.Expr{bigint(1), copies},
			Results: []logical.Column{b.newColumn("copy", bigintType)}, Pos: e.Pos,
		}
	}
	return b.project(node).pass(union.Output).node(), b.spend(queryCost, e.Pos)
}

func (b *binder) countSides(union *logical.Union) *logical.Aggregate {
	marks := []logical.Column{b.newColumn("in_left", boolType), b.newColumn("in_right", boolType)}
	marked := &logical.Union{Output: slices.Concat(union.Output, marks)}
	counted := &logical.Aggregate{Input: marked, Keys: union.Output}
	for side, branch := range union.Branches {
		rows := b.extend(branch)
		for i, mark := range marks {
			rows.add(mark.Name, scalar.Const(boolType, types.Value{Bool: i == side}))
		}
		marked.Branches = append(marked.Branches, rows.node())
		counted.Calls = append(counted.Calls, scalar.Aggregate{Func: "count", Type: bigintType, Filter: &marks[side].ID})
		counted.Results = append(counted.Results, b.newColumn("count(*) FILTER (WHERE "+marks[side].Name+")", bigintType))
	}
	return counted
}

func bigint(n int64) scalar.Expr { return scalar.Const(bigintType, types.Value{Int: n}) }
