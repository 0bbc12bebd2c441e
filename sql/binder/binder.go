// Package binder turns SQL text into bound statements: names resolved, types checked, queries as logical operators.
// It follows PostgreSQL in how names resolve, in result types and names, and in the code and position of each error.
// A construct that it cannot bind is refused with SQLSTATE 0A000, never ignored.
//
// Package scalar knows the functions and casts. The planner decides whether a query can be kept up to date,
// and the server checks options, and whether a name to create or drop exists.
package binder

import (
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/parser"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// Parsed is one statement's syntax. It can be bound any number of times, from any goroutine.
type Parsed struct{ tree ast.Statement }

// Parse returns the statements of text, which semicolons separate. Empty text has none.
func Parse(text string) ([]Parsed, error) {
	trees, err := parser.Parse(text)
	if err != nil {
		return nil, err
	}
	parsed := make([]Parsed, len(trees))
	for i, tree := range trees {
		parsed[i] = Parsed{tree}
	}
	return parsed, nil
}

// Text returns the statement as it was written, without its semicolon.
func (p Parsed) Text() string { return p.tree.Origin().Text }

// Pos returns the 1-based byte offset of the statement in the text that was parsed.
func (p Parsed) Pos() int { return p.tree.Origin().Pos }

// An Effect is what running a statement does, as far as its syntax tells.
type Effect int

// The effects. Only the last three outlive the session.
const (
	Reads Effect = iota
	SetsSession
	// Transacts is that of BEGIN and savepoints, and EndsTransaction that of COMMIT and ROLLBACK.
	Transacts
	EndsTransaction
	CreatesQuery
	Changes
)

// Effect lets a program that runs a script treat a statement by its kind, with no catalog at hand.
func (p Parsed) Effect() Effect {
	switch tree := p.tree.(type) {
	case *ast.Transaction:
		if tree.Action == statement.Commit || tree.Action == statement.Rollback {
			return EndsTransaction
		}
		return Transacts
	case *ast.QueryStatement, *arguments, *ast.CopyTo, *ast.Explain, *ast.ExplainQuery, *ast.Flush, *ast.ShowObjects, *ast.ShowCreate, *ast.ShowSetting:
		return Reads
	case *ast.Set, *ast.Deallocate, *ast.Prepare, *ast.Discard:
		return SetsSession
	case *ast.Subscribe, *ast.CopySubscription, *ast.Declare, *ast.Fetch, *ast.Close:
		return Reads
	case *ast.CreateQuery:
		return CreatesQuery
	default:
		return Changes
	}
}

// An Env is all that a statement's meaning depends on, besides its text.
type Env struct {
	Catalog catalog.Catalog
	// Functions returns the overloads that CREATE FUNCTION has given a name. It may be nil if there are none.
	Functions func(name string) []*catalog.Function
	// System serves the functions and casts that read the system catalogs. It may be nil if there are none.
	System catalog.System
	// ParamTypes are the types of $1, $2, …. When describing, one that is Unknown or left out is inferred.
	ParamTypes []types.Type
	// Params are the values of the parameters, one for each of ParamTypes. If Params is nil the statement is only
	// described, and the result must not be run. To run a statement that was given no values, pass an empty slice.
	Params []types.Value
	// Now is the value of now(), and StatementStart, if set, that of statement_timestamp().
	Now, StatementStart time.Time
	// Zone is the session's time zone.
	Zone types.Zone
	// User, Database and Version are the values of current_user, current_database() and version().
	User, Database, Version string
}

// Bound is a statement that is ready to plan.
type Bound struct {
	Statement statement.Statement
	// ParamTypes has the type of each parameter, declared or inferred. None is Unknown.
	ParamTypes []types.Type
}

// Bind resolves p against env. Every error is a *sql.Error.
func Bind(p Parsed, env Env) (Bound, error) {
	source := p.tree.Origin()
	b := &binder{
		env: env, params: newParameters(env, source.Params), budget: len(source.Text) + expansionBudget,
		waiting: map[int]*deferred{}, subqueryNames: map[*ast.Subquery]string{},
	}
	bound, err := b.statement(p.tree)
	if err != nil {
		return Bound{}, err
	}
	return Bound{Statement: bound, ParamTypes: b.params.settled()}, nil
}

// A binder binds one statement.
type binder struct {
	env    Env
	params parameters
	// names has the first name of each column given out, by its id less one.
	names []string
	// waiting holds what is bound but not yet in a plan, by the ids of its results.
	waiting map[int]*deferred
	// subqueryNames has the name of each scalar subquery's column.
	subqueryNames map[*ast.Subquery]string
	// outerMentions lists where subqueries name the columns of enclosing queries.
	outerMentions []mention
	// dependencies are the objects that the statement's own text names.
	dependencies []catalog.Dependency
	// within is set while the text of a view or a function is bound for a use, and defining within CREATE FUNCTION.
	within, defining *stored
	// budget is how much more the statement may grow, counted in expression nodes.
	budget int
	// size is what the plan so far has cost, less the WITH queries that nothing has used yet.
	size int
	// streaming is set within a streaming query, and into is the table that it writes, if it names one.
	streaming bool
	into      *catalog.Table
	// definesTable is set once a default or a computed column has been met.
	definesTable bool
}

func (b *binder) statement(tree ast.Statement) (statement.Statement, error) {
	switch s := tree.(type) {
	case *ast.QueryStatement:
		result, err := b.query(s.Query, nil, nil)
		return &statement.Select{Plan: result.node}, err
	case *ast.Insert:
		return b.insert(s)
	case *ast.Update:
		return b.update(s)
	case *ast.Delete:
		return b.delete(s)
	case *ast.Truncate:
		return b.truncate(s)
	case *ast.CopyFrom:
		return b.copyFrom(s)
	case *ast.CopyTo:
		return b.copyTo(s)
	case *ast.CreateTable:
		return b.createTable(s)
	case *ast.AddColumns:
		return b.addColumns(s)
	case *ast.AlterTable:
		return b.alterTable(s)
	case *ast.CreateQuery:
		return b.createQuery(s)
	case *ast.CreateView:
		return b.createView(s)
	case *ast.CreateFunction:
		return b.createFunction(s)
	case *ast.Subscribe:
		return b.subscribe(s)
	case *ast.CopySubscription:
		return b.copySubscription(s)
	case *ast.Declare:
		return b.declare(s)
	case *ast.Fetch:
		return fetch(s)
	case *ast.Close:
		return closeCursor(s), nil
	case *ast.Explain:
		return b.explain(s)
	case *arguments:
		return b.arguments(s)
	default:
		return utility(tree)
	}
}

func (b *binder) newColumn(name string, t types.Type) logical.Column {
	b.names = append(b.names, name)
	return logical.Column{ID: len(b.names), Name: name, Type: t}
}

const (
	// expansionBudget is how many nodes a statement may have beyond one for each byte of its text. Nested forms
	// that repeat an operand or a WITH query would otherwise let a short text grow exponentially.
	expansionBudget = 250_000
	// queryCost is what each query counts for. It also bounds the depth of a plan.
	queryCost = 100
)

// spend charges the statement for nodes that it gains at pos.
func (b *binder) spend(nodes, pos int) error {
	b.size += nodes
	if b.budget -= nodes; b.budget < 0 {
		return sql.Errorf(sql.StatementTooComplex, "statement is too complex").At(pos).
			WithDetail("BETWEEN, IN and CASE repeat their operand, and each use of a WITH query, a view or a function repeats its text.").
			WithHint("Compute a repeated operand once, in a subquery.")
	}
	return nil
}

// at points an error from another package at pos.
func at(err error, pos int) error {
	if err == nil {
		return nil
	}
	return sql.AsError(err).At(pos)
}

// refuse is the error for a construct at pos that is not supported.
func refuse(construct string, pos int) *sql.Error { return sql.Unsupported(construct).At(pos) }
