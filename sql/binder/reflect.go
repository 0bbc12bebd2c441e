package binder

import (
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/dialect"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
	"github.com/millrace-sql/millrace/sql/internal/parser"
	"github.com/millrace-sql/millrace/sql/types"
)

// These let the system catalogs read SQL as the binder does.

// QueryText returns the query of a view's or a streaming query's definition, as it was written.
func QueryText(definition string) (string, error) {
	trees, err := parser.Parse(definition)
	if err != nil {
		return "", err
	}
	last := trees[len(trees)-1] // Settings may come before it.
	if view, ok := last.(*ast.CreateView); ok {
		return definition[view.QueryPos-1:], nil
	}
	return definition[last.(*ast.CreateQuery).QueryPos-1:], nil
}

// ParseTypes reads the names of types, with commas between them.
func ParseTypes(text string) (list []types.Type, _ error) {
	l, fault := lexer.New(text)
	if fault != nil {
		return nil, fault
	}
	c, fault := l.Statement()
	if fault != nil {
		return nil, fault
	}
	for more := true; more; more = c.Accept(",") {
		written := dialect.Type(c)
		if c.Err() != nil {
			break
		}
		t, err := lookupType(written)
		if err != nil {
			return nil, err
		}
		list = append(list, t)
	}
	if c.Peek().Kind != lexer.End || l.More() {
		c.Unexpected()
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	return list, nil
}

// KeywordUse says what a keyword can name: a column, a function or a type, and a result without AS.
func KeywordUse(word string) (column, function, bareLabel bool) {
	token := lexer.Token{Kind: lexer.Word, Text: word}
	return token.IsName(), token.IsFunctionName(), token.IsBareLabel()
}
