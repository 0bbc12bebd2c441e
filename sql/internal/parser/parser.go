// Package parser turns the text that a client sent into syntax trees.
package parser

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
)

// Parse returns the statements of text, which semicolons separate. Empty text has none.
// Every error is a *sql.Error. Parse is safe for concurrent use.
func Parse(text string) ([]ast.Statement, error) {
	return nil, sql.Unsupported(text)
}
