package ast

// A Query is a body with the clauses that apply to the whole of it.
type Query struct {
	Pos     int
	With    *With
	Body    QueryBody
	OrderBy []OrderItem
	// Limit and Offset are nil if absent. LIMIT ALL is a Null literal, and FETCH FIRST is a Limit.
	Limit, Offset Expr
	WithTies      bool
}

// A QueryBody is a *Select, a *Values, a *SetOp or a *Query. It is a *Query only where parentheses hold
// a WITH, ORDER BY, LIMIT or OFFSET of their own. TABLE t is the Select that SELECT * FROM t is.
type QueryBody interface {
	Position() int
	queryBody()
}

// With is a list of common table expressions.
type With struct {
	Pos       int
	Recursive bool
	CTEs      []CTE
}

// A CTE is one entry of a With. [NOT] MATERIALIZED changes no answer, and is left out.
type CTE struct {
	Name    Ident
	Columns []Ident
	Query   *Query
}

// A Select is one SELECT, up to its WINDOW clause. Where and Having may be nil, and any list may be empty.
type Select struct {
	Pos int
	// Distinct is set for DISTINCT ON too.
	Distinct   bool
	DistinctOn []Expr
	Items      []SelectItem
	// From has an entry for each item between commas.
	From    []TableExpr
	Where   Expr
	GroupBy []Expr
	Having  Expr
	Windows []NamedWindow
}

// A SelectItem is an entry of a select list or of RETURNING.
type SelectItem struct {
	Expr  Expr
	Alias Ident
}

// Values is VALUES (…), …. No row is empty, but rows may differ in length.
type Values struct {
	Pos  int
	Rows [][]Expr
}

// A SetOpKind is the keyword of a SetOp.
type SetOpKind string

// The set operations.
const (
	Union     SetOpKind = "UNION"
	Intersect SetOpKind = "INTERSECT"
	Except    SetOpKind = "EXCEPT"
)

// A SetOp combines two queries. Pos is where its keyword stands.
type SetOp struct {
	Pos         int
	Kind        SetOpKind
	All         bool
	Left, Right QueryBody
}

// An OrderItem is one key of an ORDER BY.
type OrderItem struct {
	Expr       Expr
	Descending bool
	// NullsFirst is as written, or else equals Descending.
	NullsFirst bool
}

// A NamedWindow is an entry of a WINDOW clause.
type NamedWindow struct {
	Name   Ident
	Window *Window
}

// A Window is what follows OVER.
type Window struct {
	Pos int
	// Base names the window that this one extends.
	Base Ident
	// Bare is set for OVER w, which unlike OVER (w) may name a window that has a frame.
	Bare        bool
	PartitionBy []Expr
	OrderBy     []OrderItem
	Frame       *Frame
}

// A FrameUnit is what a frame's offsets count.
type FrameUnit string

// The units of a frame.
const (
	Rows   FrameUnit = "ROWS"
	Range  FrameUnit = "RANGE"
	Groups FrameUnit = "GROUPS"
)

// A Frame is the rows that a window function sees. Without BETWEEN, End is CurrentRow.
// Start.Kind is not after End.Kind.
type Frame struct {
	Pos        int
	Unit       FrameUnit
	Start, End Bound
}

// A BoundKind is where one end of a frame lies.
type BoundKind uint8

// The kinds of Bound, in order.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// A Bound is one end of a frame. Only Preceding and Following have an Offset.
type Bound struct {
	Kind   BoundKind
	Offset Expr
}

// A TableExpr is a *TableName, a *DerivedTable, a *TableFunction or a *Join.
type TableExpr interface {
	Position() int
	tableExpr()
}

// An Alias is AS Name (Columns). It has no Name if it was left out, which any TableExpr may do.
type Alias struct {
	Pos     int
	Name    string
	Columns []Ident
}

// A TableName names a table or a CTE.
type TableName struct {
	Pos   int
	Name  Name
	Alias Alias
	// AsOf is the expression after FOR SYSTEM_TIME AS OF, or nil.
	AsOf Expr
}

// A DerivedTable is a query in FROM.
type DerivedTable struct {
	Pos     int
	Query   *Query
	Alias   Alias
	Lateral bool
}

// A TableFunction is f(…) or TABLE(f(…)) in FROM. Pos is that of f.
type TableFunction struct {
	Pos                     int
	Name                    Name
	Args                    []Expr
	Alias                   Alias
	Lateral, WithOrdinality bool
}

// A JoinKind says which unmatched rows a join keeps.
type JoinKind string

// The kinds of join.
const (
	InnerJoin JoinKind = "INNER"
	LeftJoin  JoinKind = "LEFT"
	RightJoin JoinKind = "RIGHT"
	FullJoin  JoinKind = "FULL"
	CrossJoin JoinKind = "CROSS"
)

// A Join has exactly one of On, Using and Natural, unless it is a CrossJoin. Pos is that of its first keyword.
type Join struct {
	Pos         int
	Kind        JoinKind
	Left, Right TableExpr
	On          Expr
	Using       []Ident
	Natural     bool
	Alias       Alias
}

func (q *Query) Position() int  { return q.Pos }
func (q *Select) Position() int { return q.Pos }
func (q *Values) Position() int { return q.Pos }
func (q *SetOp) Position() int  { return q.Pos }

func (*Query) queryBody()  {}
func (*Select) queryBody() {}
func (*Values) queryBody() {}
func (*SetOp) queryBody()  {}

func (t *TableName) Position() int     { return t.Pos }
func (t *DerivedTable) Position() int  { return t.Pos }
func (t *TableFunction) Position() int { return t.Pos }
func (t *Join) Position() int          { return t.Pos }

func (*TableName) tableExpr()     {}
func (*DerivedTable) tableExpr()  {}
func (*TableFunction) tableExpr() {}
func (*Join) tableExpr()          {}
