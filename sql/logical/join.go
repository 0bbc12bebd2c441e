package logical

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/scalar"
)

// A JoinKind says which rows a Join returns.
type JoinKind string

// The first four are SQL's, and return the left's columns, then the right's. The planner makes the rest.
const (
	InnerJoin JoinKind = "inner"
	LeftJoin  JoinKind = "left"
	RightJoin JoinKind = "right"
	FullJoin  JoinKind = "full"
	// SemiJoin returns the left rows that have a match, and AntiJoin those that have none.
	SemiJoin JoinKind = "semi"
	AntiJoin JoinKind = "anti"
	// MarkJoin returns every left row, and a boolean that says whether it has a match.
	MarkJoin JoinKind = "mark"
)

// A Join matches each row of Left with the rows of Right for which Condition is true.
type Join struct {
	Left, Right Node
	Kind        JoinKind
	// Condition is the constant true for a cross join.
	Condition scalar.Expr
	// Mark is the column that a MarkJoin adds.
	Mark Column
	// Lateral lets Right read the columns of Left.
	Lateral bool
	// AsOf, if not 0, is the id of the column of Left that FOR SYSTEM_TIME AS OF names. The join is inner or left,
	// and Right is a Scan, perhaps under a Project. Condition is tested after the version is chosen.
	AsOf int
	Pos  int
}

func (n *Join) Columns() []Column {
	switch n.Kind {
	case SemiJoin, AntiJoin:
		return n.Left.Columns()
	case MarkJoin:
		return append(slices.Clone(n.Left.Columns()), n.Mark)
	default:
		return slices.Concat(n.Left.Columns(), n.Right.Columns())
	}
}
func (n *Join) Inputs() []Node            { return []Node{n.Left, n.Right} }
func (n *Join) WithInputs(in []Node) Node { c := *n; c.Left, c.Right = in[0], in[1]; return &c }

// A SubqueryKind says what a Subquery computes.
type SubqueryKind string

const (
	// Exists is true if Query has a row.
	Exists SubqueryKind = "exists"
	// Scalar is the one column of Query's one row, NULL if there is none, and an error where it is used if there are more.
	Scalar SubqueryKind = "scalar"
	// Any is true if Test is for some row of Query, else NULL if Test is for some row, else false.
	// IN is Any, and x op ALL is NOT (x NOT op ANY).
	Any SubqueryKind = "any"
)

// A Subquery adds to each row of Input the Result of a query that may read that row. The planner turns it into joins.
type Subquery struct {
	Input, Query Node
	Kind         SubqueryKind
	// Test, for Any, reads columns of both Input and Query.
	Test scalar.Expr
	// Guard, if the planner has set it, is true of each row of Input whose Result is used.
	Guard  scalar.Expr
	Result Column
	Pos    int
}

func (n *Subquery) Columns() []Column         { return append(slices.Clone(n.Input.Columns()), n.Result) }
func (n *Subquery) Inputs() []Node            { return []Node{n.Input, n.Query} }
func (n *Subquery) WithInputs(in []Node) Node { c := *n; c.Input, c.Query = in[0], in[1]; return &c }
