// Package ast is the syntax tree that the parser makes and the binder reads.
//
// Every Pos is a 1-based byte offset into the whole text that the client sent, as in sql.Error.
// Unquoted names are in lower case. Parentheses leave no node. The tree says only what was written:
// no name, type, function or operator in it is known to exist.
//
// No tree is deeper than a few times MaxDepth, so a recursive walk is safe.
package ast

// MaxDepth bounds how deeply a statement's expressions, joins and queries nest.
const MaxDepth = 1000

// An Ident is a name and where it stands. An optional one that was left out has no Name.
type Ident struct {
	Pos  int
	Name string
}

// A Name is an object's name, such as t, public.t or pg_catalog.version. Schema may be empty.
type Name struct {
	Pos          int
	Schema, Name string
}

// A Type is a type's name as written, such as "int", "double precision", "character varying" or
// "timestamp with time zone": words are joined by one space, and modifiers are taken out from among them.
type Type struct {
	Pos          int
	Schema, Name string
	// Quoted tells "char" from char.
	Quoted    bool
	Modifiers []int
	// Fields restricts an interval: "second", "day to minute". It is in the singular, however it was written.
	Fields string
	// Members are the fields of ROW<…> or ROW(…), whose Name is "row".
	Members []Member
	// ArrayDims counts the [] suffixes. A trailing ARRAY counts as one, and so does an ARRAY<…> around the type.
	ArrayDims int
}

// A Member is a field of a row type, or an argument of a function, which may have no name.
type Member struct {
	Name Ident
	Type Type
}

// An Expr is one of the pointer types of this file.
type Expr interface {
	// Position is the node's Pos. For an infix or postfix form that is where its operator stands, as in PostgreSQL.
	Position() int
	expr()
}

// A LiteralKind says how to read a Literal's Text.
type LiteralKind uint8

// The kinds of literal.
const (
	// Null has no text.
	Null LiteralKind = iota
	// Bool is "true" or "false".
	Bool
	// Integer is any number of decimal digits. A minus sign before a number is part of its text, so that
	// -2147483648 can be an int.
	Integer
	// Decimal is a number with a point or an exponent: 1., .5, -1e3.
	Decimal
	// String has its quotes removed and its escapes decoded.
	String
)

// A Literal is a constant.
type Literal struct {
	Pos  int
	Kind LiteralKind
	Text string
}

// A Param is $Number. Number is between 1 and 65535.
type Param struct {
	Pos    int
	Number int
}

// A ColumnRef is c, t.c or s.t.c.
type ColumnRef struct {
	Pos   int
	Parts []string
}

// A Star is *, t.* or s.t.*. The parser lets t.* stand wherever a column may. count(*) is a Call with Star set.
type Star struct {
	Pos   int
	Table []string
}

// Default is the word DEFAULT. The parser lets it stand wherever a column may.
type Default struct{ Pos int }

// A Unary is a prefix operator other than NOT.
type Unary struct {
	Pos     int
	Op      string
	Operand Expr
}

// A Binary is an infix operator written with symbols. != is given as <>, and OPERATOR(pg_catalog.~) as ~.
type Binary struct {
	Pos         int
	Op          string
	Left, Right Expr
}

// And is a chain of two or more operands, however long. Pos is that of the first AND.
type And struct {
	Pos      int
	Operands []Expr
}

// Or is a chain of two or more operands, however long. Pos is that of the first OR.
type Or struct {
	Pos      int
	Operands []Expr
}

// Not is NOT Operand.
type Not struct {
	Pos     int
	Operand Expr
}

// A Test is the word after IS [NOT].
type Test string

// The tests of Is.
const (
	IsNull    Test = "NULL"
	IsTrue    Test = "TRUE"
	IsFalse   Test = "FALSE"
	IsUnknown Test = "UNKNOWN"
)

// Is is Operand IS [NOT] Test, and also ISNULL and NOTNULL.
type Is struct {
	Pos     int
	Operand Expr
	Not     bool
	Test    Test
}

// IsDistinct is Left IS [NOT] DISTINCT FROM Right.
type IsDistinct struct {
	Pos         int
	Left, Right Expr
	Not         bool
}

// Between is Operand [NOT] BETWEEN [SYMMETRIC] Low AND High.
type Between struct {
	Pos                int
	Operand, Low, High Expr
	Not, Symmetric     bool
}

// A LikeKind is the keyword of a Like.
type LikeKind string

// The kinds of pattern match.
const (
	LikeCase   LikeKind = "LIKE"
	LikeNoCase LikeKind = "ILIKE"
	SimilarTo  LikeKind = "SIMILAR TO"
)

// Like is Operand [NOT] Kind Pattern [ESCAPE Escape]. Escape may be nil.
type Like struct {
	Pos                      int
	Kind                     LikeKind
	Operand, Pattern, Escape Expr
	Not                      bool
}

// In is Operand [NOT] IN (List) or, if List is nil, Operand [NOT] IN (Query).
type In struct {
	Pos     int
	Operand Expr
	Not     bool
	List    []Expr
	Query   *Query
}

// Quantified is Left Op ANY (Array) or, if Array is nil, Left Op ANY (Query). SOME is ANY.
// LIKE, NOT LIKE, ILIKE and NOT ILIKE are given as ~~, !~~, ~~* and !~~*.
type Quantified struct {
	Pos   int
	Op    string
	All   bool
	Left  Expr
	Array Expr
	Query *Query
}

// A Subquery is a scalar subquery.
type Subquery struct {
	Pos   int
	Query *Query
}

// Exists is EXISTS (Query).
type Exists struct {
	Pos   int
	Query *Query
}

// A Case has a nil Operand in its searched form, and a nil Else if there is none.
type Case struct {
	Pos     int
	Operand Expr
	Whens   []When
	Else    Expr
}

// A When is one branch of a Case.
type When struct{ Condition, Result Expr }

// A Cast is CAST, TRY_CAST, :: or a typed literal. DATE '2024-01-01' is the cast of a String literal,
// and so is INTERVAL '5' SECOND, whose Type has Fields.
type Cast struct {
	Pos     int
	Operand Expr
	Type    Type
	Try     bool
}

// A Call is a call of a function, an aggregate or a window function. COALESCE, NULLIF, GREATEST, LEAST and
// GROUPING are plain calls. So are the forms with keywords, under the names that PostgreSQL gives them:
//
//	EXTRACT(f FROM x)                   extract('f', x), with f in lower case
//	SUBSTRING(s FROM a FOR n)           substring(s, a, n); with FOR alone, a is 1
//	POSITION(a IN s)                    position(s, a)
//	OVERLAY(s PLACING r FROM a FOR n)   overlay(s, r, a, n)
//	TRIM(BOTH c FROM s)                 btrim(s, c); LEADING is ltrim and TRAILING is rtrim
//	x AT TIME ZONE z                    timezone(z, x)
//	CURRENT_TIMESTAMP [(p)]             current_timestamp([p])
//
// The last goes also for current_date, current_time, localtime, localtimestamp, current_user, current_role,
// session_user, user, current_catalog and current_schema.
type Call struct {
	Pos  int
	Name Name
	Args []Expr
	// Star is set for f(*), which has no Args.
	Star, Distinct bool
	// OrderBy stands inside the parentheses, or after them if WithinGroup is set.
	OrderBy     []OrderItem
	WithinGroup bool
	Filter      Expr
	Over        *Window
}

// A NamedArg is Name => Value. It is only ever an argument of a Call or a TableFunction.
type NamedArg struct {
	Pos   int
	Name  string
	Value Expr
}

// An Array is ARRAY[Elements] or, if Query is set, ARRAY(Query).
type Array struct {
	Pos      int
	Elements []Expr
	Query    *Query
}

// A Row is ROW(…) or (a, b, …).
type Row struct {
	Pos    int
	Fields []Expr
}

// A Subscript is Operand[Index] or, if Slice is set, Operand[Index:Upper], in which either bound may be nil.
type Subscript struct {
	Pos                   int
	Operand, Index, Upper Expr
	Slice                 bool
}

// A Field is (Operand).Name or, with no Name, (Operand).*.
type Field struct {
	Pos     int
	Operand Expr
	Name    string
}

// Collate is Operand COLLATE Collation.
type Collate struct {
	Pos       int
	Operand   Expr
	Collation Name
}

// A GroupingKind is the keyword of a GroupingSet.
type GroupingKind string

// The kinds of GroupingSet.
const (
	Rollup       GroupingKind = "ROLLUP"
	Cube         GroupingKind = "CUBE"
	GroupingSets GroupingKind = "GROUPING SETS"
)

// A GroupingSet is only ever an item of GROUP BY or of GROUPING SETS. There (a, b) is a Row, and () an empty one.
type GroupingSet struct {
	Pos   int
	Kind  GroupingKind
	Items []Expr
}

// A TableArg is TABLE t or TABLE (query), or (query) with PARTITION BY. It is only ever an argument of a
// TableFunction. There a bare t is a ColumnRef, and a bare (query) is a Subquery.
type TableArg struct {
	Pos int
	// Table is a *TableName or a *DerivedTable, with no alias.
	Table       TableExpr
	PartitionBy []Expr
}

// A Descriptor is DESCRIPTOR(c, …). It is only ever an argument of a TableFunction.
type Descriptor struct {
	Pos     int
	Columns []Ident
}

func (e *Literal) Position() int     { return e.Pos }
func (e *Param) Position() int       { return e.Pos }
func (e *ColumnRef) Position() int   { return e.Pos }
func (e *Star) Position() int        { return e.Pos }
func (e *Default) Position() int     { return e.Pos }
func (e *Unary) Position() int       { return e.Pos }
func (e *Binary) Position() int      { return e.Pos }
func (e *And) Position() int         { return e.Pos }
func (e *Or) Position() int          { return e.Pos }
func (e *Not) Position() int         { return e.Pos }
func (e *Is) Position() int          { return e.Pos }
func (e *IsDistinct) Position() int  { return e.Pos }
func (e *Between) Position() int     { return e.Pos }
func (e *Like) Position() int        { return e.Pos }
func (e *In) Position() int          { return e.Pos }
func (e *Quantified) Position() int  { return e.Pos }
func (e *Subquery) Position() int    { return e.Pos }
func (e *Exists) Position() int      { return e.Pos }
func (e *Case) Position() int        { return e.Pos }
func (e *Cast) Position() int        { return e.Pos }
func (e *Call) Position() int        { return e.Pos }
func (e *NamedArg) Position() int    { return e.Pos }
func (e *Array) Position() int       { return e.Pos }
func (e *Row) Position() int         { return e.Pos }
func (e *Subscript) Position() int   { return e.Pos }
func (e *Field) Position() int       { return e.Pos }
func (e *Collate) Position() int     { return e.Pos }
func (e *GroupingSet) Position() int { return e.Pos }
func (e *TableArg) Position() int    { return e.Pos }
func (e *Descriptor) Position() int  { return e.Pos }

func (*Literal) expr()     {}
func (*Param) expr()       {}
func (*ColumnRef) expr()   {}
func (*Star) expr()        {}
func (*Default) expr()     {}
func (*Unary) expr()       {}
func (*Binary) expr()      {}
func (*And) expr()         {}
func (*Or) expr()          {}
func (*Not) expr()         {}
func (*Is) expr()          {}
func (*IsDistinct) expr()  {}
func (*Between) expr()     {}
func (*Like) expr()        {}
func (*In) expr()          {}
func (*Quantified) expr()  {}
func (*Subquery) expr()    {}
func (*Exists) expr()      {}
func (*Case) expr()        {}
func (*Cast) expr()        {}
func (*Call) expr()        {}
func (*NamedArg) expr()    {}
func (*Array) expr()       {}
func (*Row) expr()         {}
func (*Subscript) expr()   {}
func (*Field) expr()       {}
func (*Collate) expr()     {}
func (*GroupingSet) expr() {}
func (*TableArg) expr()    {}
func (*Descriptor) expr()  {}
