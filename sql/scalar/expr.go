// Package scalar defines typed expressions and the signatures of the functions that they call.
// An expression is plain data, stored inside job graphs and table descriptors. Package exec evaluates it.
package scalar

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
)

// An Op names what an expression does. It is one of the forms below, or a function's name in the registry.
// These names are part of the stored format.
type Op string

// The forms that are not ordinary functions, because they take any type or do not evaluate every argument.
const (
	OpColumn Op = "column"
	OpConst  Op = "const"
	// OpCast converts its argument to the expression's type, as an explicit CAST does.
	OpCast Op = "cast"
	// OpAssign is a cast into a table's column: text that is too long is an error instead of being cut.
	OpAssign Op = "assign"
	// OpAnd and OpOr take two or more arguments. An argument that decides the result hides the others' errors.
	OpAnd Op = "and"
	OpOr  Op = "or"
	// OpCase takes condition, result, condition, result, …, and always a last result for ELSE.
	OpCase     Op = "case"
	OpCoalesce Op = "coalesce"
	// OpIn compares its first argument with each of the others, which have the same kind.
	OpIn Op = "in"
	// OpRequire passes its first argument through, and fails with SQLSTATE 23502 where that is NULL.
	// Its second argument is the message.
	OpRequire Op = "require"
	// OpOnlyRow passes its first argument through, and fails with SQLSTATE 21000 where its second is above 1.
	OpOnlyRow Op = "only_row"
	// OpTryCast is an explicit cast that gives NULL where the cast itself fails. Its argument's errors stay errors.
	OpTryCast Op = "try_cast"
	// OpArray and OpRow make a value of their arguments.
	OpArray Op = "array"
	OpRow   Op = "row"
	// OpSubscript takes an array and a position from 1. OpSlice takes an array and the first and last positions.
	OpSubscript Op = "subscript"
	OpSlice     Op = "slice"
	// OpField takes a row and, as a constant, the position of a field from 0.
	OpField Op = "field"
	// OpAny and OpAll apply Operator to their first argument and each element of their second.
	OpAny Op = "any"
	OpAll Op = "all"
	// OpJSONText gives text that is known to be JSON the type json.
	OpJSONText Op = "json_text"
	// OpSystem calls Compute, whose name is Operator. Only an ad-hoc statement has one, so it is never stored.
	OpSystem Op = "system"
)

// An Expr is a typed expression. Implicit casts are spelled out, so a call's arguments match one signature exactly.
// An Expr is never changed once built.
type Expr struct {
	Op   Op         `json:"op"`
	Type types.Type `json:"type"`
	Args []Expr     `json:"args,omitempty"`
	// Column is, for OpColumn, a column id in a logical plan and a position in the input in a job graph.
	Column int `json:"column,omitempty"`
	// Literal is, for OpConst, the value's text form. It is nil for NULL.
	Literal *string `json:"literal,omitempty"`
	// Operator is the test of an OpAny or OpAll.
	Operator Op `json:"operator,omitempty"`
	// Compute is the function of an OpSystem. It borrows the arguments, which may be NULL.
	Compute func(args []types.Value) (types.Value, error) `json:"-"`
	// Zone is the time zone in which the operation is computed, if it depends on one and that is not UTC.
	// On a quoted literal that has no type yet, it is the zone in which the text will be read.
	Zone string `json:"zone,omitempty"`
}

// Column refers to a column.
func Column(column int, t types.Type) Expr { return Expr{Op: OpColumn, Type: t, Column: column} }

// Const is the value v.
func Const(t types.Type, v types.Value) Expr {
	if v.Null {
		return Null(t)
	}
	text := string(types.AppendText(nil, t, v))
	return Expr{Op: OpConst, Type: t, Literal: &text}
}

// Null is the NULL of type t.
func Null(t types.Type) Expr { return Expr{Op: OpConst, Type: t} }

// Value returns the value of an OpConst.
func (e Expr) Value() (types.Value, error) {
	if e.Literal == nil {
		return types.Value{Null: true}, nil
	}
	return types.Parse(e.Type, *e.Literal)
}

// Equal reports whether e and other are the same expression.
func (e Expr) Equal(other Expr) bool {
	sameLiteral := e.Literal == other.Literal || e.Literal != nil && other.Literal != nil && *e.Literal == *other.Literal
	return e.Op == other.Op && e.Operator == other.Operator && e.Column == other.Column && sameLiteral && e.Type.Equal(other.Type) &&
		e.Zone == other.Zone && slices.EqualFunc(e.Args, other.Args, Expr.Equal)
}

// Columns returns the columns that e reads, each once, in ascending order.
func (e Expr) Columns() []int {
	var columns []int
	e.Walk(func(part Expr) {
		if part.Op == OpColumn {
			columns = append(columns, part.Column)
		}
	})
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Walk calls visit on e and on everything inside it, parents first.
func (e Expr) Walk(visit func(Expr)) {
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}

// Rewrite returns e with each part replaced by what replace returns for it, children first.
func (e Expr) Rewrite(replace func(Expr) Expr) Expr {
	if len(e.Args) > 0 {
		args := make([]Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = arg.Rewrite(replace)
		}
		e.Args = args
	}
	return replace(e)
}

// Conjuncts splits a condition at its ANDs.
func (e Expr) Conjuncts() []Expr {
	if e.Op != OpAnd {
		return []Expr{e}
	}
	var parts []Expr
	for _, arg := range e.Args {
		parts = append(parts, arg.Conjuncts()...)
	}
	return parts
}

// And joins one or more conditions.
func And(conditions ...Expr) Expr {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return Expr{Op: OpAnd, Type: types.Of(types.Bool), Args: conditions}
}

// Renumber returns e with each column replaced by the one that to names.
func (e Expr) Renumber(to func(column int) int) Expr {
	return e.Rewrite(func(part Expr) Expr {
		if part.Op == OpColumn {
			part.Column = to(part.Column)
		}
		return part
	})
}
