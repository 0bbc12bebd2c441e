package binder

import (
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/types"
)

// typeLabel returns the name that a cast gives its result: that of the type in pg_type, or of its elements.
func typeLabel(t types.Type) string {
	switch {
	case t.Kind == types.Array && !t.Vector:
		return typeLabel(t.Elem())
	case t.Kind == types.Row:
		return "row"
	default:
		return t.CatalogName()
	}
}

// resultName returns PostgreSQL's name for a result column that has no alias.
func (b *binder) resultName(o operand) string {
	if name := b.ownName(o.source); name != "" {
		return name
	}
	switch o.source.(type) {
	case *ast.Cast:
		return typeLabel(o.Type)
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
	case *ast.Collate:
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
			return typeLabel(element)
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
