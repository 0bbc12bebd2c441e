package binder

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (b *binder) explain(s *ast.Explain) (statement.Statement, error) {
	switch s.Statement.(type) {
	case *ast.QueryStatement, *ast.CreateQuery:
		explained, err := b.statement(s.Statement)
		return &statement.Explain{Statement: explained}, err
	default:
		return nil, refuse("EXPLAIN of INSERT, UPDATE or DELETE", s.Statement.Origin().Pos)
	}
}

// utility binds the statements that hold no expression and need no catalog.
func utility(tree ast.Statement) (statement.Statement, error) {
	switch s := tree.(type) {
	case *ast.AlterQuery:
		name, err := objectName(s.Name)
		return &statement.AlterQuery{Name: name, Action: s.Action, Options: slices.Clone(s.Options), URL: s.URL}, err
	case *ast.ManageUsers:
		return new(s.ManageUsers), nil
	case *ast.Transaction:
		return new(s.Transaction), nil
	case *ast.Backup:
		return &statement.Backup{URL: s.URL}, nil
	case *ast.Drop:
		return drop(s)
	case *ast.DropFunction:
		return dropFunction(s)
	case *ast.Flush:
		if s.Query == nil {
			return &statement.Flush{}, nil
		}
		name, err := objectName(*s.Query)
		return &statement.Flush{Query: &name}, err
	case *ast.ExplainQuery:
		name, err := objectName(s.Name)
		return &statement.ExplainQuery{Name: name}, err
	case *ast.ShowObjects:
		return &statement.ShowObjects{Kind: s.Kind}, nil
	case *ast.ShowCreate:
		name, err := objectName(s.Name)
		return &statement.ShowCreate{Kind: s.Kind, Name: name}, err
	case *ast.ShowSetting:
		return &statement.ShowSetting{Name: plainName(s.Name)}, nil
	case *ast.Set:
		if s.Value == nil {
			return &statement.Set{Name: plainName(s.Name), Reset: s.Reset, Local: s.Local}, nil
		}
		return &statement.Set{Name: plainName(s.Name), Value: new(*s.Value), Local: s.Local}, nil
	case *ast.Prepare:
		return prepare(s)
	case *ast.Discard:
		return &statement.Discard{Tag: s.Tag, All: s.All}, nil
	case *ast.Deallocate:
		if s.Name == nil {
			return &statement.Deallocate{}, nil
		}
		return &statement.Deallocate{Name: new(plainName(*s.Name))}, nil
	default:
		return nil, refuse("this statement", tree.Origin().Pos)
	}
}

func plainName(name ast.Ident) statement.Name { return statement.Name{Text: name.Name, Pos: name.Pos} }

func drop(s *ast.Drop) (statement.Statement, error) {
	bound := &statement.Drop{Kind: s.Kind, IfExists: s.IfExists, Cascade: s.Cascade}
	for _, written := range s.Names {
		name, err := objectName(written)
		switch {
		case s.IfExists && hasCode(err, sql.InvalidSchemaName):
		case err != nil:
			return nil, err
		default:
			bound.Names = append(bound.Names, name)
		}
	}
	return bound, nil
}
