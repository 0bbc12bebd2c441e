package types

// A Value is one value of a type known from context. The type's Layout says which field holds it.
// It is for constants and the edges of the system; hot paths work on columns.
type Value struct {
	Null    bool
	Bool    bool
	Int     int64
	Float   float64
	Decimal Decimal
	Span    Span
	Text    string
}

// A Decimal is a numeric value: a signed 128-bit coefficient of at most 38 digits, times 10^-Scale.
// As in PostgreSQL, each value carries its own scale, so 1.5 and 1.50 are equal but print differently.
// It has no padding, so a column of them can be stored as it lies in memory.
type Decimal struct {
	Lo    uint64
	Hi    int64
	Scale int64
}

// A Span is an interval value. Months and days are kept apart because their lengths vary.
type Span struct {
	Months int32
	Days   int32
	Micros int64
}
