package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
)

func (b *binder) createView(s *ast.CreateView) (statement.Statement, error) {
	name, err := objectName(s.Name)
	if err != nil {
		return nil, err
	}
	if s.Params > 0 {
		return nil, noParameter(&ast.Param{Pos: s.Query.Pos, Number: s.Params})
	}
	result, err := b.query(s.Query, nil, nil)
	if err != nil {
		return nil, err
	}
	if len(s.Columns) > len(result.sources) {
		return nil, sql.Errorf(sql.SyntaxError, "CREATE VIEW specifies more column names than columns").At(s.Columns[len(result.sources)].Pos)
	}
	columns, err := renamed(result.node.Columns(), s.Columns, "", s.Name.Pos)
	if err := cmp.Or(err, checkTableColumns(columns, result.sources, s.Query.Pos)); err != nil {
		return nil, err
	}
	view := &catalog.Table{Name: name.Text, Kind: catalog.View, Definition: s.Text, Dependencies: b.dependencies, Zone: b.env.Zone.Name()}
	for _, column := range columns {
		view.Columns = append(view.Columns, catalog.Column{Name: column.Name, Type: column.Type})
	}
	return &statement.CreateView{Name: name, View: view, OrReplace: s.OrReplace, IfNotExists: s.IfNotExists}, nil
}

// view returns the plan of a view that is named at pos, and its columns by their names.
func (b *binder) view(view *catalog.Table, pos int) (logical.Node, []logical.Column, error) {
	width := b.within.width(view)
	tree, leave, err := b.enter(view.Definition, view.Dependencies, pos)
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	b.within.zone = &view.Zone
	result, err := b.query(tree.(*ast.CreateView).Query, nil, nil)
	if err != nil {
		return nil, nil, err
	}
	columns := slices.Clone(result.node.Columns()[:width])
	for i := range columns {
		columns[i].Name = view.Columns[i].Name
	}
	return result.node, columns, nil
}
