package types

import (
	"slices"
	"unique"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// maxNesting bounds rows within rows. Each level doubles the quotes in the text form.
	maxNesting = 16
	maxFields  = 1664
)

// A Field is one part of a row type.
type Field struct {
	Name string
	Type Type
}

// A member is a link in a list of fields. Links are interned, so equal lists have equal handles.
type member struct {
	Field
	next unique.Handle[member]
}

var noMembers unique.Handle[member]

// ArrayOf returns the type of arrays of elem. It refuses an array of arrays.
func ArrayOf(elem Type) (Type, error) {
	if elem.Kind == Array {
		return Type{}, errManyDimensions
	}
	return arrayOf(elem), nil
}

var errManyDimensions = sql.Unsupported("an array of more than one dimension").WithHint("Use jsonb, or an array of rows.")

func arrayOf(elem Type) Type {
	return Type{Kind: Array, members: unique.Make(member{Field: Field{Type: elem}})}
}

// Elem returns the type of an array's elements. For any other type it is Unknown.
func (t Type) Elem() Type {
	if t.Kind != Array || t.members == noMembers {
		return Type{}
	}
	return t.members.Value().Type
}

// RowOf returns the type of rows with the given fields. It refuses none, too many, too deep, and a repeated name.
func RowOf(fields ...Field) (Type, error) {
	switch {
	case len(fields) == 0:
		return Type{}, sql.Unsupported("a row with no fields")
	case len(fields) > maxFields:
		return Type{}, sql.Errorf(sql.TooManyColumns, "a row can have at most %d fields", maxFields)
	}
	t := Type{Kind: Row}
	for i, field := range slices.Backward(fields) {
		if slices.ContainsFunc(fields[:i], func(f Field) bool { return f.Name == field.Name }) {
			return Type{}, sql.Errorf(sql.DuplicateColumn, "field %q specified more than once", field.Name)
		}
		t.members = unique.Make(member{field, t.members})
	}
	if t.nesting() > maxNesting {
		return Type{}, sql.Errorf(sql.ProgramLimitExceeded, "rows can be nested at most %d deep", maxNesting)
	}
	return t, nil
}

func (t Type) nesting() int {
	if t.Kind == Array {
		return t.Elem().nesting()
	}
	deepest := 0
	for _, field := range t.Fields() {
		deepest = max(deepest, 1+field.Type.nesting())
	}
	return deepest
}

// Fields returns a copy of a row's fields. Any other type has none.
func (t Type) Fields() []Field {
	var fields []Field
	for link := t.members; t.Kind == Row && link != noMembers; link = link.Value().next {
		fields = append(fields, link.Value().Field)
	}
	return fields
}
