package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// A projection builds a Project.
type projection struct {
	binder *binder
	logical.Project
	inputs map[int]logical.Column
	// passed holds the ids of the input's columns that are among the outputs.
	passed map[int]bool
}

func (b *binder) project(input logical.Node) *projection {
	p := &projection{binder: b, Project: logical.Project{Input: input}, inputs: map[int]logical.Column{}, passed: map[int]bool{}}
	for _, column := range input.Columns() {
		p.inputs[column.ID] = column
	}
	return p
}

// extend starts a projection that keeps the columns of input, and can compute the given expressions.
func (b *binder) extend(input logical.Node, exprs ...scalar.Expr) *projection {
	input = b.provide(input, exprs...)
	return b.project(input).pass(input.Columns())
}

// add appends an output. A column of the input keeps its id the first time.
func (p *projection) add(name string, e scalar.Expr) logical.Column {
	column := logical.Column{ID: e.Column, Name: name, Type: e.Type}
	if _, own := p.inputs[e.Column]; own && e.Op == scalar.OpColumn && !p.passed[e.Column] {
		p.passed[e.Column] = true
	} else {
		column = p.binder.newColumn(name, e.Type)
	}
	p.Output, p.Exprs = append(p.Output, column), append(p.Exprs, e)
	return column
}

// pass appends columns of the input as they are.
func (p *projection) pass(columns []logical.Column) *projection {
	for _, column := range columns {
		p.add(column.Name, column.Ref())
	}
	return p
}

// share returns the output that computes e, adding one if there is none. Such an output is named after e.
func (p *projection) share(e scalar.Expr) logical.Column {
	if i := slices.IndexFunc(p.Exprs, e.Equal); i >= 0 && !e.Volatile() {
		return p.Output[i]
	}
	return p.add(e.Format(func(id int) string { return cmp.Or(p.inputs[id].Name, p.binder.names[id-1]) }), e)
}

// computes reports whether any output is more than a column of the input.
func (p *projection) computes() bool { return len(p.Output) > len(p.passed) }

// node returns the Project, or its input if that has the same columns.
func (p *projection) node() logical.Node {
	if slices.Equal(p.Output, p.Input.Columns()) {
		return p.Input
	}
	project := p.Project
	return &project
}
