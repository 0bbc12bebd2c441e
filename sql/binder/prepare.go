package binder

import (
	"strconv"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Prepare is a bound PREPARE, with the statement that it names. That is bound anew for each EXECUTE.
type Prepare struct {
	statement.Prepare
	Syntax Parsed
}

// Executes returns the name in an EXECUTE, and whether p is one.
func (p Parsed) Executes() (string, bool) {
	if s, ok := p.tree.(*ast.Execute); ok {
		return s.Name.Name, true
	}
	return "", false
}

// Arguments turns an EXECUTE into a query for one row: the values of parameters that have the given types.
func (p Parsed) Arguments(paramTypes []types.Type) Parsed {
	return Parsed{&arguments{p.tree.(*ast.Execute), paramTypes}}
}

type arguments struct {
	*ast.Execute
	paramTypes []types.Type
}

func prepare(s *ast.Prepare) (_ statement.Statement, err error) {
	bound := &Prepare{statement.Prepare{Name: plainName(s.Name), Types: make([]types.Type, len(s.Types))}, Parsed{s.Statement}}
	for i, written := range s.Types {
		if written.Name == "unknown" {
			continue
		}
		if bound.Types[i], err = lookupType(written); err != nil {
			return nil, err
		}
		bound.Types[i] = bound.Types[i].Base()
	}
	return bound, nil
}

func (b *binder) arguments(s *arguments) (statement.Statement, error) {
	if len(s.Args) != len(s.paramTypes) {
		return nil, sql.Errorf(sql.SyntaxError, "wrong number of parameters for prepared statement %q", s.Name.Name).
			WithDetail("Expected %d parameters but got %d.", len(s.paramTypes), len(s.Args))
	}
	c, row, output := b.in("EXECUTE parameters", nil), make([]scalar.Expr, len(s.Args)), make([]logical.Column, len(s.Args))
	for i, to := range s.paramTypes {
		o, err := c.exprFor(s.Args[i], to)
		if err != nil {
			return nil, err
		}
		if row[i], err = b.cast(o, to, scalar.Assignment); hasCode(err, sql.DatatypeMismatch) {
			err = sql.Errorf(sql.DatatypeMismatch, "parameter $%d of type %s cannot be coerced to the expected type %s", i+1, o.Type.Base(), to).
				At(o.start()).WithHint("You will need to rewrite or cast the expression.")
		}
		if err != nil {
			return nil, err
		}
		output[i] = b.newColumn("$"+strconv.Itoa(i+1), to)
	}
	return &statement.Select{Plan: b.rows(output, [][]scalar.Expr{row})}, nil
}
