package binder

import (
	"cmp"
	"fmt"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// from binds a FROM clause, and returns the scope of the query's other clauses.
func (b *binder) from(list []ast.TableExpr, outer *scope) (logical.Node, *scope, error) {
	if len(list) == 0 {
		return oneEmptyRow(), outer.with(), nil
	}
	node, item, err := b.tableExpr(list[0], outer)
	if err == nil && len(list) > 1 {
		err = refuse("a join (more than one table in FROM)", list[1].Position())
	}
	return node, outer.with(item), err
}

func oneEmptyRow() logical.Node { return &logical.Values{Rows: [][]scalar.Expr{{}}} }

func (b *binder) tableExpr(e ast.TableExpr, outer *scope) (logical.Node, *fromItem, error) {
	var (
		node  logical.Node
		item  *fromItem
		alias ast.Alias
		err   error
	)
	switch e := e.(type) {
	case *ast.TableName:
		alias = e.Alias
		node, item, err = b.namedTable(e, outer)
	case *ast.DerivedTable:
		alias = e.Alias
		node, item, err = b.derivedTable(e, outer)
	case *ast.TableFunction:
		alias = e.Alias
		node, item, err = b.tableFunction(e, outer)
	case *ast.Join:
		// A fault in the first table says more, as when psql's \d joins system catalogs.
		_, _, err = b.tableExpr(e.Left, outer)
		err = cmp.Or[error](err, refuse("JOIN", e.Pos))
	default:
		err = refuse("this form of FROM item", e.Position())
	}
	if err != nil || alias.Name == "" {
		return node, item, err
	}
	item.name, item.aliased = alias.Name, true
	item.columns, err = renamed(item.columns, alias.Columns, fmt.Sprintf("table %q", alias.Name), alias.Pos)
	return node, item, err
}

func (b *binder) namedTable(e *ast.TableName, outer *scope) (logical.Node, *fromItem, error) {
	if e.AsOf != nil {
		return nil, nil, refuse("FOR SYSTEM_TIME AS OF", start(e.AsOf))
	}
	for cte := range outer.commonTables {
		if e.Name.Schema == "" && e.Name.Name == cte.Name.Name {
			plan, columns, err := b.use(cte)
			return plan, &fromItem{name: e.Name.Name, columns: columns}, err
		}
	}
	table, err := b.table(e.Name, outer)
	if err != nil {
		return nil, nil, err
	}
	scan := b.scan(table, e.Name.Pos)
	return scan, tableItem(e.Name, "", table, scan.Output), cmp.Or(b.checkReadable(table, e.Name.Pos), b.spend(len(scan.Output), e.Pos))
}

func (b *binder) derivedTable(e *ast.DerivedTable, outer *scope) (logical.Node, *fromItem, error) {
	if e.Lateral {
		return nil, nil, refuse("LATERAL", e.Pos)
	}
	bound, err := b.query(e.Query, outer, nil)
	if err != nil {
		return nil, nil, err
	}
	return bound.node, &fromItem{columns: bound.node.Columns()}, nil
}
