// Package binder turns SQL text into bound statements: names resolved, types checked, queries as logical operators.
package binder

import (
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/parser"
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

// An Env is all that a statement's meaning depends on, besides its text.
type Env struct {
	Catalog catalog.Catalog
	// ParamTypes are the types of $1, $2, …. When describing, one that is Unknown or left out is inferred.
	ParamTypes []types.Type
	// Params are the values of the parameters, one for each of ParamTypes. If Params is nil the statement is only
	// described, and the result must not be run. To run a statement that was given no values, pass an empty slice.
	Params []types.Value
	// Now is the value of now().
	Now time.Time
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
	return Bound{}, sql.Unsupported(p.tree.Origin().Text)
}
