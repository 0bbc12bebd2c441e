package binder

import (
	"cmp"
	"fmt"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// from binds a FROM clause, and returns the scope of the query's other clauses.
func (b *binder) from(list []ast.TableExpr, outer *scope) (logical.Node, *scope, error) {
	node, earlier := oneEmptyRow(), &scope{outer: outer, lateralOnly: true}
	for i, e := range list {
		next, item, err := b.joinable(e, earlier, i > 0)
		if err == nil {
			err = checkDistinctNames(earlier.items, item, e.Position())
		}
		if err == nil && i > 0 {
			next, err = b.listed(node, next, e, earlier)
		}
		if err != nil {
			return nil, nil, err
		}
		node, earlier = next, earlier.beside(item)
	}
	return node, outer.with(earlier.items...), nil
}

func oneEmptyRow() logical.Node { return &logical.Values{Rows: [][]scalar.Expr{{}}} }

// tableExpr binds an entry of a FROM clause.
func (b *binder) tableExpr(e ast.TableExpr, outer *scope) (logical.Node, *fromItem, error) {
	return b.joinable(e, outer, false)
}

// joinable is tableExpr for an entry that may be the right side of a join, which sees to its FOR SYSTEM_TIME AS OF.
func (b *binder) joinable(e ast.TableExpr, outer *scope, right bool) (node logical.Node, item *fromItem, err error) {
	var alias ast.Alias
	switch e := e.(type) {
	case *ast.TableName:
		if e.AsOf != nil && !right {
			return nil, nil, misplacedAsOf(e)
		}
		alias = e.Alias
		node, item, err = b.namedTable(e, outer)
	case *ast.DerivedTable:
		alias = e.Alias
		node, item, err = b.derivedTable(e, outer)
	case *ast.TableFunction:
		alias = e.Alias
		node, item, err = b.functionInFrom(e, outer)
	case *ast.Join:
		alias = e.Alias
		node, item, err = b.join(e, outer)
	default:
		err = refuse("this form of FROM item", e.Position())
	}
	if err != nil || alias.Name == "" {
		return node, item, err
	}
	owner := fmt.Sprintf("table %q", alias.Name)
	if item.members != nil {
		owner = fmt.Sprintf("join expression %q", alias.Name)
	}
	item.name, item.aliased = alias.Name, true
	item.columns, err = renamed(item.columns, alias.Columns, owner, alias.Pos)
	return node, item, err
}

func (b *binder) namedTable(e *ast.TableName, outer *scope) (logical.Node, *fromItem, error) {
	for cte := range outer.commonTables {
		if e.Name.Schema == "" && e.Name.Name == cte.Name.Name {
			plan, err := b.use(cte, e.Name.Pos)
			if err != nil {
				return nil, nil, err
			}
			columns, err := cte.columns(plan)
			return plan, &fromItem{name: e.Name.Name, columns: columns}, err
		}
	}
	table, err := b.table(e.Name, outer)
	if err != nil {
		return nil, nil, err
	}
	if table.Kind != catalog.Virtual {
		b.depend(catalog.Dependency{Table: table.ID, Columns: len(table.Columns)})
	}
	if table.Kind == catalog.View {
		plan, columns, err := b.view(table, e.Name.Pos)
		return plan, tableItem(e.Name, "", table, columns), err
	}
	rows := b.read(table, e.Name.Pos)
	return rows, tableItem(e.Name, "", table, rows.Columns()[:b.within.width(table)]), cmp.Or(b.checkReadable(table, e.Name.Pos), b.spend(len(table.Columns), e.Pos))
}

func (b *binder) derivedTable(e *ast.DerivedTable, outer *scope) (logical.Node, *fromItem, error) {
	if e.Lateral {
		outer = outer.lateral()
	}
	bound, err := b.query(e.Query, outer, nil)
	if err != nil {
		return nil, nil, err
	}
	return bound.node, &fromItem{columns: bound.node.Columns()}, nil
}

// checkDistinctNames refuses an entry that shares a name with an earlier one, unless they are tables of two schemas.
func checkDistinctNames(earlier []*fromItem, item *fromItem, pos int) error {
	for _, one := range namedItems([]*fromItem{item}) {
		for _, other := range namedItems(earlier) {
			apart := !one.aliased && !other.aliased && one.table != nil && other.table != nil && one.schema != other.schema
			if one.name == other.name && !apart {
				return sql.Errorf(sql.DuplicateAlias, "table name %q specified more than once", one.name).At(pos)
			}
		}
	}
	return nil
}
