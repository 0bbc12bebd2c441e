package logical

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/scalar"
)

// A Union is UNION ALL. Each branch has exactly Output's kinds, in order. Branches may share ids and whole subtrees.
// The other set operations, and grouping sets, are built from it.
type Union struct {
	Branches []Node
	Output   []Column
}

func (n *Union) Columns() []Column         { return n.Output }
func (n *Union) Inputs() []Node            { return n.Branches }
func (n *Union) WithInputs(in []Node) Node { return &Union{Branches: in, Output: n.Output} }

// A Generate repeats each row of Input for each row that a set-returning function gives for it,
// and adds the function's Results. In FROM, its input is one empty row.
type Generate struct {
	Input Node
	// Func and Args are as scalar.ResolveGenerator returns them.
	Func    string
	Args    []scalar.Expr
	Results []Column
	// Ordinality reports that the last of Results numbers the function's rows from 1.
	Ordinality bool
	// Zone, if set, is the session's zone by whose calendar a series of instants steps.
	Zone string
	// The planner sets the next two. Omitted holds the ids of columns of Input that are not repeated.
	// Outer keeps a row for which the function has none, with NULL results.
	Outer   bool
	Omitted []int
	Pos     int
}

func (n *Generate) Columns() []Column {
	repeated := slices.DeleteFunc(slices.Clone(n.Input.Columns()), func(c Column) bool { return slices.Contains(n.Omitted, c.ID) })
	return append(repeated, n.Results...)
}
func (n *Generate) Inputs() []Node            { return []Node{n.Input} }
func (n *Generate) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }

// A Shared reads a plan that is computed once, however many nodes read it. Those have the same Plan, which reads
// no column from outside. The planner makes them, and rewrites Plan on its own, so it is not among the Inputs.
type Shared struct {
	Plan Node
	// Output holds some of Plan's columns.
	Output []Column
}

func (n *Shared) Columns() []Column      { return n.Output }
func (n *Shared) Inputs() []Node         { return nil }
func (n *Shared) WithInputs([]Node) Node { return n }
