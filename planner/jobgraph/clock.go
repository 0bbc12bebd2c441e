package jobgraph

import "github.com/millrace-sql/millrace/sql/scalar"

// A Stamp adds to each row the values of volatile calls. Unless it is append-only it remembers them,
// so that a retraction gets those of its row, and its input must be keyed.
type Stamp struct {
	// Time adds first the time at which the row is processed, as a timestamptz. It never goes back.
	Time bool `json:"time,omitempty"`
	// Calls read neither a column nor the clock, and cannot fail. Each copy of a row gets values of its own.
	Calls []scalar.Expr `json:"calls,omitempty"`
	// MakesWatermark replaces the input's watermark with the clock, until the input ends.
	MakesWatermark bool `json:"makes_watermark,omitempty"`
}

// A ClockFilter shows each row for as long as all its conditions hold. They read the time, a timestamptz,
// as one more column after the input's. Its input must be keyed.
type ClockFilter struct {
	// Each of Enter stays true for a row once it is.
	Enter []scalar.Expr `json:"enter,omitempty"`
	// Each of Stay is never true for a row again once it is not.
	Stay []scalar.Expr `json:"stay,omitempty"`
}
