package pgcatalog

import (
	"maps"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A row has values by the names of their columns. One that it leaves out is NULL or, if the column is NOT NULL, zero.
type row map[string]types.Value

func (r row) value(column catalog.Column) types.Value {
	switch v, given := r[column.Name]; {
	case given:
		return v
	case column.NotNull && column.Type.Kind.IsReference():
		return types.Reference(0, "")
	default:
		return types.Value{Null: !column.NotNull}
	}
}

func (r row) with(more row) row {
	maps.Copy(r, more)
	return r
}

var (
	null    = types.Value{Null: true}
	yes, no = truth(true), truth(false)
)

func truth(b bool) types.Value { return types.Value{Bool: b} }

func text(s string) types.Value { return types.Value{Text: s} }

// optional is NULL for no text.
func optional(s string) types.Value { return types.Value{Text: s, Null: s == ""} }

func number[T int | int32 | int64 | uint32](n T) types.Value { return types.Value{Int: int64(n)} }

func choose[T any](condition bool, then, otherwise T) T {
	if condition {
		return then
	}
	return otherwise
}

// elements makes an array of any values of one type, each made of an item.
func elements[T any](elem types.Type, items []T, value func(T) types.Value) types.Value {
	var encoded []byte
	for _, item := range items {
		encoded = types.AppendElement(encoded, elem, value(item))
	}
	return text(string(encoded))
}

// numbers makes an array or a vector of integers or OIDs.
func numbers[T int | uint32](items []T) types.Value {
	return elements(types.Of(types.Int8), items, number[T])
}

// texts makes an array of text or names, which is NULL if there are none.
func texts(items []string) types.Value {
	if len(items) == 0 {
		return null
	}
	return elements(types.Of(types.Text), items, text)
}

// record makes a value of a row type.
func record(t types.Type, values ...types.Value) types.Value {
	var encoded []byte
	for i, field := range t.Fields() {
		encoded = types.AppendElement(encoded, field.Type, values[i])
	}
	return text(string(encoded))
}
