package binder

import (
	"reflect"
	"slices"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/parser"
	"github.com/millrace-sql/millrace/sql/logical"
)

// Views and functions are stored as their text, which is bound afresh wherever they are used. Their dependencies
// keep its meaning fixed: what it names cannot be dropped, and it sees no column or overload that came later.

// A stored is the view or function whose text is being bound.
type stored struct {
	dependencies []catalog.Dependency
	// arguments are a function's, which $n names.
	arguments []logical.Column
	// zone is the one in which its quoted times are read, if that is not the session's.
	zone *string
}

// enter parses the definition of a view or a function that is used at pos, where all its syntax then claims to stand.
// Names are resolved as that definition did until leave is called.
func (b *binder) enter(definition string, dependencies []catalog.Dependency, pos int) (tree ast.Statement, leave func(), err error) {
	const bytesPerNode = 16
	if err := b.spend(1+len(definition)/bytesPerNode, pos); err != nil {
		return nil, nil, err
	}
	trees, err := parser.Parse(definition)
	if err != nil {
		return nil, nil, at(err, pos)
	}
	relocate(reflect.ValueOf(trees[0]), pos)
	outer := b.within
	b.within = &stored{dependencies: dependencies}
	return trees[0], func() { b.within = outer }, nil
}

// depend notes an object that the statement's own text names.
func (b *binder) depend(on catalog.Dependency) {
	if b.within == nil && !slices.Contains(b.dependencies, on) {
		b.dependencies = append(b.dependencies, on)
	}
}

// width returns how many columns of a table or a view the text being bound knows of.
func (s *stored) width(table *catalog.Table) int {
	if s != nil {
		for _, known := range s.dependencies {
			if known.Table == table.ID && known.Function == "" {
				return known.Columns
			}
		}
	}
	return len(table.Columns)
}

// knows reports whether the text being bound may call a function.
func (s *stored) knows(f *catalog.Function) bool {
	return s == nil || slices.Contains(s.dependencies, f.Dependency())
}
