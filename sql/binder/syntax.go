package binder

import (
	"reflect"
)

// These walk syntax of any type. Every position in it is a field named Pos.

// sameSyntax reports whether two pieces of syntax differ only in where they stand.
func sameSyntax(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return a.IsValid() == b.IsValid() && !a.IsValid()
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return sameSyntax(a.Elem(), b.Elem())
	case reflect.Struct:
		for i := range a.NumField() {
			if a.Type().Field(i).Name != "Pos" && !sameSyntax(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	case reflect.Slice:
		same := a.Len() == b.Len()
		for i := 0; same && i < a.Len(); i++ {
			same = sameSyntax(a.Index(i), b.Index(i))
		}
		return same
	default:
		return a.Equal(b)
	}
}

// relocate makes all of some syntax claim to stand at pos.
func relocate(syntax reflect.Value, pos int) {
	switch syntax.Kind() {
	case reflect.Pointer, reflect.Interface:
		relocate(syntax.Elem(), pos)
	case reflect.Slice:
		for i := range syntax.Len() {
			relocate(syntax.Index(i), pos)
		}
	case reflect.Struct:
		for i := range syntax.NumField() {
			if syntax.Type().Field(i).Name == "Pos" {
				syntax.Field(i).SetInt(int64(pos))
			} else {
				relocate(syntax.Field(i), pos)
			}
		}
	default:
	}
}
