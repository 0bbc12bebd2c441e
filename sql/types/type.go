// Package types defines the SQL types, their values, and PostgreSQL's text forms and arithmetic for them.
// It works on one value at a time. Package exec loops over columns.
package types

import "unique"

// A Kind is a type without its modifiers.
type Kind uint8

// Stored data names kinds by their text, so these numbers may change.
const (
	// Unknown is the type of a quoted literal or NULL until its context decides.
	Unknown Kind = iota
	Bool
	Int2
	Int4
	Int8
	Float4
	Float8
	Numeric
	Text
	Varchar
	Date
	Timestamp
	Timestamptz
	Interval
	// Time is a time of day without a zone, from 00:00:00 to 24:00:00.
	Time
	Bytea
	UUID
	JSONB
	// Array has one dimension, counted from 1. Make its types with ArrayOf.
	Array
	// Row has named fields. Make its types with RowOf.
	Row

	// The rest are for the system catalogs, and no table stores them.

	// OID is an unsigned 32-bit number that names an object.
	OID
	// Name is text of at most MaxNameBytes, and Char of at most one byte.
	Name
	Char
	// JSONText is PostgreSQL's json. Only json_build_object makes one.
	JSONText
	// RegClass and its kin are OIDs that print as their objects' names. Make their values with Reference.
	RegClass
	RegType
	RegNamespace
	RegProc
	RegProcedure
	RegRole
)

// A Type is a kind with its modifiers. Types may be compared with == and used as map keys.
type Type struct {
	Kind Kind
	// Limited reports that modifiers were given: numeric(p,s), varchar(n), timestamp(p).
	Limited bool
	// Vector marks an array that is counted from 0 and written with spaces: an Int2Vector or an OIDVector.
	Vector bool
	// Precision is p or n, and Scale is s.
	Precision, Scale int
	// members is the element of an array, or the first field of a row.
	members unique.Handle[member]
}

// Of returns the type of kind k with no modifiers. k is neither Array nor Row.
func Of(k Kind) Type { return Type{Kind: k} }

// Equal reports whether t and u are the same type, modifiers included.
func (t Type) Equal(u Type) bool { return t == u }

// Base returns t without its modifiers, or those of its elements. The fields of a row keep theirs.
func (t Type) Base() Type {
	switch t.Kind {
	case Array:
		return arrayOf(t.Elem().Base())
	case Row:
		return t
	default:
		return Of(t.Kind)
	}
}

// IsText reports whether t's values are character strings, whose bytes are their text form.
func (t Type) IsText() bool {
	const texts = 1<<Unknown | 1<<Text | 1<<Varchar | 1<<Name | 1<<Char | 1<<JSONText
	return uint32(texts)>>t.Kind&1 != 0
}

// HasOneForm is true only if equal values of type t are identical, and so ordered as their layout is.
// It is false for 1.5 and 1.50, -0 and 0, '1 day' and '24 hours', and for every type that holds other values.
func (t Type) HasOneForm() bool {
	const several = 1<<Float4 | 1<<Float8 | 1<<Numeric | 1<<Interval | 1<<JSONB | 1<<Array | 1<<Row
	return uint32(several)>>t.Kind&1 == 0
}

// A Layout is how values lie in memory. Kinds share a few layouts, so kernels are few.
type Layout uint8

const (
	// BoolLayout is a bool.
	BoolLayout Layout = iota
	// IntLayout is an int64: an integer, days since 1970, or microseconds since 1970 (UTC for timestamptz) or midnight.
	IntLayout
	// FloatLayout is a float64. A real holds only values that a float32 can.
	FloatLayout
	// DecimalLayout is a Decimal.
	DecimalLayout
	// SpanLayout is a Span.
	SpanLayout
	// BytesLayout is a run of bytes. Text is valid UTF-8 with no NUL, a bytea is itself, and a uuid is its 16 bytes.
	// For the rest see AppendElement and JSON. These encodings are stored as they are, under the store's version.
	BytesLayout
)

// Layout returns the layout of t's values.
func (t Type) Layout() Layout {
	switch t.Kind {
	case Bool:
		return BoolLayout
	case Int2, Int4, Int8, Date, Timestamp, Timestamptz, Time, OID:
		return IntLayout
	case Float4, Float8:
		return FloatLayout
	case Numeric:
		return DecimalLayout
	case Interval:
		return SpanLayout
	default:
		return BytesLayout
	}
}
