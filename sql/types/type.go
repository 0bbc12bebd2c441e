// Package types defines the SQL types, their values, and PostgreSQL's text forms and arithmetic for them.
// It works on one value at a time. Package exec loops over columns.
package types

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
)

// A Type is a kind with its modifiers. Compare types with Equal.
type Type struct {
	Kind Kind
	// Limited reports that modifiers were given: numeric(p,s), varchar(n), timestamp(p).
	Limited bool
	// Precision is p or n, and Scale is s.
	Precision, Scale int
}

// Of returns the type of kind k with no modifiers.
func Of(k Kind) Type { return Type{Kind: k} }

// Equal reports whether t and u are the same type, modifiers included.
func (t Type) Equal(u Type) bool { return t == u }

// A Layout is how values lie in memory. Kinds share a few layouts, so kernels are few.
type Layout uint8

const (
	// BoolLayout is a bool.
	BoolLayout Layout = iota
	// IntLayout is an int64: an integer, days since 1970, or microseconds since 1970 (UTC for timestamptz).
	IntLayout
	// FloatLayout is a float64. A real holds only values that a float32 can.
	FloatLayout
	// DecimalLayout is a Decimal.
	DecimalLayout
	// SpanLayout is a Span.
	SpanLayout
	// BytesLayout is a run of bytes. Text is valid UTF-8 with no NUL.
	BytesLayout
)

// Layout returns the layout of t's values.
func (t Type) Layout() Layout {
	switch t.Kind {
	case Bool:
		return BoolLayout
	case Int2, Int4, Int8, Date, Timestamp, Timestamptz:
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
