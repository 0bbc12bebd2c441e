package binder

import (
	"cmp"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/types"
)

// catalogTypeNames are the names that PostgreSQL's catalog has for the types.
var catalogTypeNames = map[types.Kind]string{
	types.Bool: "bool", types.Int2: "int2", types.Int4: "int4", types.Int8: "int8",
	types.Float4: "float4", types.Float8: "float8", types.Numeric: "numeric", types.Text: "text", types.Varchar: "varchar",
	types.Date: "date", types.Timestamp: "timestamp", types.Timestamptz: "timestamptz", types.Interval: "interval",
	types.Time: "time", types.Bytea: "bytea", types.UUID: "uuid", types.JSONB: "jsonb", types.Row: "row",
}

// resultName returns PostgreSQL's name for a result column that has no alias.
func (b *binder) resultName(o operand) string {
	if name := b.ownName(o.source); name != "" {
		return name
	}
	switch o.source.(type) {
	case *ast.Cast:
		return catalogTypeNames[cmp.Or(o.Type.Elem().Kind, o.Type.Kind)]
	case *ast.Case:
		return "case"
	default:
		return "?column?"
	}
}

// ownName returns the name of a column or a function, which shows through casts and the ELSE of a CASE.
func (b *binder) ownName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.ColumnRef:
		return e.Parts[len(e.Parts)-1]
	case *ast.Call:
		return e.Name.Name
	case *ast.Cast:
		return b.ownName(e.Operand)
	case *ast.Case:
		return b.ownName(e.Else)
	case *ast.Subquery:
		return b.subqueryNames[e]
	case *ast.Array:
		return "array"
	case *ast.Row:
		return "row"
	case *ast.Subscript:
		if cast, ok := e.Operand.(*ast.Cast); ok && b.ownName(cast) == "" {
			element, _ := elementType(cast.Type) // It has been bound.
			return catalogTypeNames[element.Kind]
		}
		return b.ownName(e.Operand)
	case *ast.Field:
		return e.Name
	case *ast.Exists:
		return "exists"
	default:
		return ""
	}
}
