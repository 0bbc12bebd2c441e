package ast

import "github.com/millrace-sql/millrace/sql/statement"

// A Statement is a pointer to one of the types that embed Source.
type Statement interface{ Origin() *Source }

// A Source is a statement's own text, from its first token to its last, with no semicolon.
type Source struct {
	Pos  int
	Text string
	// Params is the greatest n of any $n in Text.
	Params int
}

// Origin returns s, for the statement that embeds it.
func (s *Source) Origin() *Source { return s }

// QueryStatement is SELECT, VALUES or TABLE.
type QueryStatement struct {
	Source
	Query *Query
}

// Insert is INSERT INTO.
type Insert struct {
	Source
	With    *With
	Table   Name
	Alias   Ident
	Columns []Ident
	// Query is nil for DEFAULT VALUES. For VALUES (…) its Body is a *Values.
	Query      *Query
	OnConflict *OnConflict
	Returning  []SelectItem
}

// OnConflict is ON CONFLICT [(Columns)] DO UPDATE SET … [WHERE …], or DO NOTHING if Set is nil.
type OnConflict struct {
	Pos     int
	Columns []Ident
	Set     []Assignment
	Where   Expr
}

// An Assignment is Column = Value.
type Assignment struct {
	Column Ident
	Value  Expr
}

// Update is UPDATE. Where may be nil.
type Update struct {
	Source
	With      *With
	Table     Name
	Alias     Ident
	Set       []Assignment
	Where     Expr
	Returning []SelectItem
}

// Delete is DELETE FROM. Where may be nil.
type Delete struct {
	Source
	With      *With
	Table     Name
	Alias     Ident
	Where     Expr
	Returning []SelectItem
}

// CopyFrom is COPY … FROM STDIN.
type CopyFrom struct {
	Source
	Table   Name
	Columns []Ident
	// Options are as in the WITH list, whichever syntax gave them: CSV HEADER is format = csv, header = true.
	// A list of columns is joined with statement.NameSeparator.
	Options []statement.Option
}

// CopyTo is COPY … TO STDOUT, of a table or else of Query. Options are as in CopyFrom.
type CopyTo struct {
	Source
	Table   Name
	Columns []Ident
	Query   *Query
	Options []statement.Option
}

// CreateTable is CREATE TABLE. In every list of options, keys are in lower case and do not repeat,
// an unquoted word is in lower case, and a key with no value has "true".
type CreateTable struct {
	Source
	Name                   Name
	OrReplace, IfNotExists bool
	// Columns is nil if there is no list, and empty for ().
	Columns []ColumnDef
	// PrimaryKey is the only one declared, inline or as a constraint, or nil.
	PrimaryKey    *PrimaryKey
	Watermark     *Watermark
	PartitionedBy []Ident
	Options       []statement.Option
}

// A ColumnDef is a column with a Type, which may be GENERATED ALWAYS AS Computed, or `name AS Computed`, which has none.
type ColumnDef struct {
	Name     Ident
	Type     *Type
	Computed Expr
	NotNull  bool
	Default  Expr
	// ExprText is the text of Computed or of Default.
	ExprText string
	// Metadata is the key of METADATA [FROM key] [VIRTUAL], which defaults to the name of the column.
	Metadata string
	Virtual  bool
}

// A PrimaryKey is PRIMARY KEY [(Columns)] [NOT ENFORCED].
type PrimaryKey struct {
	Pos         int
	Columns     []Ident
	NotEnforced bool
}

// A Watermark is WATERMARK FOR Column AS Expr.
type Watermark struct {
	Pos      int
	Column   Ident
	Expr     Expr
	ExprText string
}

// AlterTable is ALTER TABLE … SET (…).
type AlterTable struct {
	Source
	Name    Name
	Options []statement.Option
}

// CreateQuery is CREATE STREAMING QUERY or CREATE MATERIALIZED VIEW.
type CreateQuery struct {
	Source
	Kind                   statement.ObjectKind
	Name                   Name
	OrReplace, IfNotExists bool
	// Into is nil if absent.
	Into    *Name
	Options []statement.Option
	Query   *Query
	// QueryPos is where the text after AS begins.
	QueryPos int
}

// CreateView is CREATE VIEW.
type CreateView struct {
	Source
	Name                   Name
	OrReplace, IfNotExists bool
	Columns                []Ident
	Query                  *Query
	// QueryPos is where the text after AS begins.
	QueryPos int
}

// CreateFunction is CREATE FUNCTION … LANGUAGE SQL.
type CreateFunction struct {
	Source
	Name              Name
	OrReplace, Strict bool
	Args              []Member
	Returns           Type
	// Body follows RETURN. A quoted query is given as the expression that it selects, or as a Subquery of its first row.
	Body Expr
}

// A Signature names a function. Args is nil if there is no list, and empty for ().
type Signature struct {
	Name Name
	Args []Member
}

// DropFunction is DROP FUNCTION.
type DropFunction struct {
	Source
	Functions         []Signature
	IfExists, Cascade bool
}

// AlterQuery is ALTER STREAMING QUERY.
type AlterQuery struct {
	Source
	Name    Name
	Action  statement.QueryAction
	Options []statement.Option
	// URL is empty if absent.
	URL string
}

// Backup is BACKUP TO.
type Backup struct {
	Source
	URL string
}

// Drop is DROP TABLE, DROP VIEW, DROP STREAMING QUERY or DROP MATERIALIZED VIEW.
type Drop struct {
	Source
	Kind              statement.ObjectKind
	Names             []Name
	IfExists, Cascade bool
}

// Flush is FLUSH [Query].
type Flush struct {
	Source
	Query *Name
}

// Explain is EXPLAIN of a *QueryStatement, *CreateQuery, *Insert, *Update or *Delete.
type Explain struct {
	Source
	Statement Statement
}

// ExplainQuery is EXPLAIN STREAMING QUERY Name, or EXPLAIN MATERIALIZED VIEW Name.
type ExplainQuery struct {
	Source
	Name Name
}

// ShowObjects is SHOW TABLES, VIEWS, FUNCTIONS or STREAMING QUERIES. SHOW MATERIALIZED VIEWS is the last.
type ShowObjects struct {
	Source
	Kind statement.ObjectKind
}

// ShowCreate is SHOW CREATE TABLE, VIEW, FUNCTION or STREAMING QUERY. SHOW CREATE MATERIALIZED VIEW is the last.
type ShowCreate struct {
	Source
	Kind statement.ObjectKind
	Name Name
}

// ShowSetting is SHOW name. The name is in lower case, and is "all" for SHOW ALL.
// TIME ZONE is "timezone", and TRANSACTION ISOLATION LEVEL is "transaction_isolation".
type ShowSetting struct {
	Source
	Name Ident
}

// Set is SET or RESET, with names as in ShowSetting. Value is nil for RESET and for DEFAULT.
// A list is joined with ", ".
type Set struct {
	Source
	Name  Ident
	Value *string
	Reset bool
	Local bool
}

// Deallocate is DEALLOCATE name, or DEALLOCATE ALL if Name is nil.
type Deallocate struct {
	Source
	Name *Ident
}
