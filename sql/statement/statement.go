// Package statement defines bound statements: names resolved, types checked, queries as logical operators.
// The binder makes them and the server runs them. Whether a name to create or drop exists is for the server to say.
package statement

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
)

// A Statement is one of the pointer types of this package.
type Statement interface{ statement() }

// A Name is an object's name and where the statement gives it.
type Name struct {
	Text string
	Pos  int
}

// An Option is one entry of a WITH list, in the order written. Keys are in lower case and do not repeat.
type Option struct {
	Key, Value string
	// Pos is where the option starts in the text, and End is just past it.
	Pos, End int
}

// Shown returns the option as SQL, with any secret hidden.
func (o Option) Shown() string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	return quote(o.Key) + " = " + quote(catalog.Redact(o.Key, o.Value))
}

// Select is an ad-hoc query. The plan's columns are the result's, and none has the Unknown kind.
type Select struct{ Plan logical.Node }

// Insert adds the rows of Plan, whose columns are the table's, with defaults, casts and NOT NULL checks applied.
type Insert struct {
	Table      *catalog.Table
	Plan       logical.Node
	OnConflict *OnConflict
	Returning  *Returning
}

// OnConflict says what becomes of a row whose primary key is taken.
type OnConflict struct {
	// Update is nil for DO NOTHING. Otherwise it is the plan of an Update that scans the virtual table Pairs,
	// whose rows are an existing row followed by the row proposed for its key. Only its subqueries scan other tables.
	Update logical.Node
	Pairs  *catalog.Table
}

// Update replaces rows. Each row of Plan is a whole old row followed by the whole new row.
type Update struct {
	Table     *catalog.Table
	Plan      logical.Node
	Returning *Returning
}

// Delete removes the whole rows that Plan returns.
type Delete struct {
	Table     *catalog.Table
	Plan      logical.Node
	Returning *Returning
}

// CopyFrom is COPY FROM STDIN. The client's rows form the virtual table Input, with the listed columns,
// and Insert reads it.
type CopyFrom struct {
	Input  *catalog.Table
	Insert *Insert
	// Options are as in COPY's WITH list, whichever syntax gave them. A key with no value has "true".
	Options []Option
}

// NameSeparator joins a list of columns in an option of COPY. No name can hold it.
const NameSeparator = "\x00"

// CopyTo is COPY TO STDOUT. Options are as in CopyFrom.
type CopyTo struct {
	Plan    logical.Node
	Options []Option
}

// CreateTable makes a stored or external table. Table lacks its ID. The binder does not check connector options.
type CreateTable struct {
	Name                   Name
	Table                  *catalog.Table
	Options                []Option
	OrReplace, IfNotExists bool
}

// AlterTable is ALTER TABLE … SET (…).
type AlterTable struct {
	Table   *catalog.Table
	Options []Option
}

// CreateQuery is CREATE STREAMING QUERY or CREATE MATERIALIZED VIEW.
type CreateQuery struct {
	// Kind is which of the two was written.
	Kind ObjectKind
	Name Name
	// Plan has distinct column names. If Into declares columns, the plan's are those, cast and checked as for Insert.
	Plan logical.Node
	// Into is nil if the query owns its sink table.
	Into                   *catalog.Table
	IntoPos                int
	Options                []Option
	OrReplace, IfNotExists bool
	// Definition is the statement's text, and Dependencies are what its query names.
	Definition   string
	Dependencies []catalog.Dependency
}

// CreateView makes or replaces a view. View lacks its ID.
type CreateView struct {
	Name                   Name
	View                   *catalog.Table
	OrReplace, IfNotExists bool
}

// CreateFunction makes or replaces one overload of a function.
type CreateFunction struct {
	Name      Name
	Function  *catalog.Function
	OrReplace bool
}

// A QueryAction is what ALTER STREAMING QUERY does.
type QueryAction string

// The actions of AlterQuery.
const (
	Pause      QueryAction = "PAUSE"
	Resume     QueryAction = "RESUME"
	SetOptions QueryAction = "SET"
	Savepoint  QueryAction = "SAVEPOINT"
)

// AlterQuery is ALTER STREAMING QUERY.
type AlterQuery struct {
	Name   Name
	Action QueryAction
	// Options are those of SetOptions.
	Options []Option
	// URL is where a Savepoint goes, or is empty for the server's choice.
	URL string
}

// Backup is BACKUP TO.
type Backup struct{ URL string }

// An ObjectKind is the kind of object that a statement names, spelled as in its command tag.
type ObjectKind string

// The kinds of object. A materialized view is a streaming query.
const (
	Table            ObjectKind = "TABLE"
	View             ObjectKind = "VIEW"
	Function         ObjectKind = "FUNCTION"
	StreamingQuery   ObjectKind = "STREAMING QUERY"
	MaterializedView ObjectKind = "MATERIALIZED VIEW"
)

// Drop removes tables, views or queries.
type Drop struct {
	Kind              ObjectKind
	Names             []Name
	IfExists, Cascade bool
}

// DropFunction removes functions.
type DropFunction struct {
	Functions         []FunctionName
	IfExists, Cascade bool
}

// A FunctionName picks an overload by its catalog.Function.Signature, or the only one if Signature is empty.
type FunctionName struct {
	Name      Name
	Signature string
}

// Flush waits for one query, or for all if Query is nil.
type Flush struct{ Query *Name }

// Explain describes the plan of a Select or a CreateQuery without running it.
type Explain struct{ Statement Statement }

// ExplainQuery shows the figures of a streaming query, and its diagnosis.
type ExplainQuery struct{ Name Name }

// ShowObjects is SHOW TABLES, VIEWS, FUNCTIONS or STREAMING QUERIES.
type ShowObjects struct{ Kind ObjectKind }

// ShowCreate is SHOW CREATE TABLE, VIEW, FUNCTION or STREAMING QUERY.
type ShowCreate struct {
	Kind ObjectKind
	Name Name
}

// ShowSetting is SHOW name. The name is in lower case, and is "all" for SHOW ALL.
type ShowSetting struct{ Name Name }

// Set is SET name = value. Value is nil for RESET and for SET … TO DEFAULT. A list is joined with ", ".
type Set struct {
	Name  Name
	Value *string
	// Reset reports that it was spelled RESET.
	Reset bool
	// Local reports that it lasts only until the transaction ends.
	Local bool
}

// Deallocate forgets a prepared statement, or all of them if Name is nil.
type Deallocate struct{ Name *Name }

func (*Select) statement()         {}
func (*Insert) statement()         {}
func (*Update) statement()         {}
func (*Delete) statement()         {}
func (*CopyFrom) statement()       {}
func (*CopyTo) statement()         {}
func (*CreateTable) statement()    {}
func (*AlterTable) statement()     {}
func (*CreateQuery) statement()    {}
func (*CreateView) statement()     {}
func (*CreateFunction) statement() {}
func (*DropFunction) statement()   {}
func (*AlterQuery) statement()     {}
func (*Backup) statement()         {}
func (*Drop) statement()           {}
func (*Flush) statement()          {}
func (*Explain) statement()        {}
func (*ExplainQuery) statement()   {}
func (*ShowObjects) statement()    {}
func (*ShowCreate) statement()     {}
func (*ShowSetting) statement()    {}
func (*Set) statement()            {}
func (*Deallocate) statement()     {}
