package jobgraph

import "github.com/millrace-sql/millrace/sql/scalar"

// A Generate calls a set-returning function for each row. For each row of the function it emits
// the Repeated columns, then the function's results, then their number if Ordinality is set.
type Generate struct {
	// Func and Args are as scalar.ResolveGenerator returns them.
	Func       string        `json:"func"`
	Args       []scalar.Expr `json:"args"`
	Repeated   []int         `json:"repeated,omitempty"`
	Ordinality bool          `json:"ordinality,omitempty"`
	// Outer emits a row for which the function has none once, with NULL results.
	Outer bool `json:"outer,omitempty"`
	// Zone, if set, is the session's zone by whose calendar a series of instants steps.
	Zone string `json:"zone,omitempty"`
	// MaxRows, if not 0, rejects a row whose series is longer than that.
	MaxRows int64 `json:"max_rows,omitempty"`
}
