// Package logical defines relational operators: what a query computes, not how.
// Expressions refer to columns by id, so a rule can move an expression without renumbering it. No two columns
// that one expression can see have the same id. Nodes are never changed once built.
//
// Inside the Query of a Subquery, and the Right of a lateral Join, an expression may also read the columns
// of the rows outside. Fields that hold a bare id always name a column of the node's own input.
package logical

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Column is one output of a node. Ids start at 1.
type Column struct {
	ID int
	// Name is for people: result headers, EXPLAIN and rejected rows.
	Name string
	Type types.Type
}

// Ref returns the expression that reads c.
func (c Column) Ref() scalar.Expr { return scalar.Column(c.ID, c.Type) }

// A Node is a relational operator.
type Node interface {
	// Columns returns the node's output, in order.
	Columns() []Column
	Inputs() []Node
	// WithInputs returns a copy of the node that reads from inputs.
	WithInputs(inputs []Node) Node
}

// A Scan reads a table.
type Scan struct {
	Table *catalog.Table
	// Output[i] is the table's column at Positions[i].
	Output    []Column
	Positions []int
	// Pos is where the statement names the table.
	Pos int
}

// Values is a fixed list of rows, whose expressions read no column. A SELECT with no FROM reads one empty row.
type Values struct {
	Output []Column
	Rows   [][]scalar.Expr
}

// A Filter keeps the rows for which Condition is true.
type Filter struct {
	Input     Node
	Condition scalar.Expr
}

// A Project computes Output[i] as Exprs[i]. An output keeps an input's id only if it is that very column,
// and no id appears twice.
type Project struct {
	Input  Node
	Output []Column
	Exprs  []scalar.Expr
}

// An Aggregate returns one row for each distinct value of Keys, or exactly one row if there are none.
// Its output is the keys, which are columns of the input, then Results[i] for each Calls[i].
type Aggregate struct {
	Input   Node
	Keys    []Column
	Calls   []scalar.Aggregate
	Results []Column
}

// A SortKey orders rows by one column.
type SortKey = scalar.SortKey

// A Sort orders its input. Projects, Filters and Limits above it keep that order.
type Sort struct {
	Input Node
	Keys  []SortKey
	Pos   int
}

// A Limit skips Offset rows and returns the next Count. Both are bigint expressions that read no column;
// NULL means no offset, or no limit.
type Limit struct {
	Input         Node
	Offset, Count scalar.Expr
	// WithTies also returns the rows that the Sort directly below cannot tell from the last one.
	WithTies bool
	Pos      int
}

func (n *Scan) Columns() []Column      { return n.Output }
func (n *Values) Columns() []Column    { return n.Output }
func (n *Filter) Columns() []Column    { return n.Input.Columns() }
func (n *Project) Columns() []Column   { return n.Output }
func (n *Aggregate) Columns() []Column { return slices.Concat(n.Keys, n.Results) }
func (n *Sort) Columns() []Column      { return n.Input.Columns() }
func (n *Limit) Columns() []Column     { return n.Input.Columns() }

func (n *Scan) Inputs() []Node      { return nil }
func (n *Values) Inputs() []Node    { return nil }
func (n *Filter) Inputs() []Node    { return []Node{n.Input} }
func (n *Project) Inputs() []Node   { return []Node{n.Input} }
func (n *Aggregate) Inputs() []Node { return []Node{n.Input} }
func (n *Sort) Inputs() []Node      { return []Node{n.Input} }
func (n *Limit) Inputs() []Node     { return []Node{n.Input} }

func (n *Scan) WithInputs([]Node) Node         { return n }
func (n *Values) WithInputs([]Node) Node       { return n }
func (n *Filter) WithInputs(in []Node) Node    { c := *n; c.Input = in[0]; return &c }
func (n *Project) WithInputs(in []Node) Node   { c := *n; c.Input = in[0]; return &c }
func (n *Aggregate) WithInputs(in []Node) Node { c := *n; c.Input = in[0]; return &c }
func (n *Sort) WithInputs(in []Node) Node      { c := *n; c.Input = in[0]; return &c }
func (n *Limit) WithInputs(in []Node) Node     { c := *n; c.Input = in[0]; return &c }
