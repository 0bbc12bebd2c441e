package scalar

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
)

// In a Signature, types.Array and types.Row stand for any array and any row, and these stand for other sets of types.
// All the arrays and AnyElements of one call are cast to one type of element, and all its rows to one type of row.
const (
	// AnyValue takes any type as it is, and a quoted literal as text.
	AnyValue types.Kind = 250 + iota
	// AnyElement takes what an array can hold.
	AnyElement
	TextArray
	IntArray
)

// fixedElements has the kinds of array whose elements are of one kind.
var fixedElements = map[types.Kind]types.Kind{TextArray: text, IntArray: int4}

// typeOf returns the type that a parameter or result of kind k has, given the type that a call's arguments share.
func typeOf(k types.Kind, shared types.Type) types.Type {
	switch k {
	case TextArray, IntArray:
		shared = types.Of(fixedElements[k])
	case AnyElement, row:
		return shared
	case array:
	default:
		return types.Of(k)
	}
	t, _ := types.ArrayOf(shared) // No array is accepted as an element.
	return t
}

// converts reports whether a value of type t may be passed for a parameter.
func converts(t types.Type, parameter types.Kind) bool {
	switch parameter {
	case AnyValue:
		return true
	case AnyElement:
		return t.Kind != array
	case TextArray, IntArray:
		return typeContext(t, typeOf(parameter, t)) == Implicit
	default:
		return castContext(t.Kind, parameter) == Implicit
	}
}

// fits reports whether a value of type t is what a parameter of kind k holds once cast.
func fits(t types.Type, k types.Kind) bool {
	element, fixed := fixedElements[k]
	return t.Kind == k || k == AnyValue || k == AnyElement || fixed && t.Elem().Kind == element
}

// sharedType returns the type of element, or of row, that the arguments of a call have in common.
func (s Signature) sharedType(args []Expr) (types.Type, error) {
	var parts []Expr
	for i, arg := range args {
		switch s.arg(i) {
		case array:
			parts = append(parts, Null(arg.Type.Elem()))
		case AnyElement, row:
			parts = append(parts, arg)
		}
	}
	shared, err := CommonType("argument", parts...)
	return shared.Base(), err
}

// resultType returns the type of a call whose arguments bind has cast.
func (s Signature) resultType(args []Expr) types.Type {
	shared, _ := s.sharedType(args) // bind has checked it.
	return typeOf(s.Result, shared)
}

// castEach gives each argument its parameter's type. One that has that type keeps its modifiers.
func castEach(args []Expr, s Signature) ([]Expr, error) {
	shared, err := s.sharedType(args)
	if err != nil {
		return nil, err
	}
	cast := slices.Clone(args)
	for i, arg := range args {
		to := typeOf(s.arg(i), shared)
		if to.Kind == AnyValue && arg.Type.Kind == types.Unknown {
			to = types.Of(text)
		}
		if to.Kind == AnyValue || arg.Type.Base() == to {
			continue
		}
		if cast[i], err = Cast(arg, to, Explicit); err != nil {
			return nil, err
		}
	}
	return cast, nil
}
