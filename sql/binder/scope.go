package binder

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/logical"
)

// A scope is one level of the names that a query can see. A nil scope has none.
type scope struct {
	outer *scope
	// items are the entries of a FROM clause.
	items []*fromItem
	// cte is an entry of a WITH clause. Each has a scope of its own, as it cannot see those after it.
	cte *commonTable
}

// A fromItem is a table, subquery or function that offers columns.
type fromItem struct {
	// name is what qualifies the columns. It is empty for a subquery with no alias.
	name    string
	aliased bool
	columns []logical.Column
	// table is set, with its schema, if columns are that table's.
	table  *catalog.Table
	schema string
}

func (s *scope) with(items ...*fromItem) *scope { return &scope{outer: s, items: items} }

func (s *scope) fromItems() []*fromItem {
	if s == nil {
		return nil
	}
	return s.items
}

// qualified returns the FROM items that a qualifier such as t or public.t names. An empty one names all.
func (s *scope) qualified(qualifier []string, pos int) ([]*fromItem, error) {
	switch len(qualifier) {
	case 0:
		return s.fromItems(), nil
	case 1, 2:
	default:
		return nil, refuse("a name qualified by a database", pos)
	}
	name := qualifier[len(qualifier)-1]
	for _, item := range s.fromItems() {
		if item.name == name && (len(qualifier) == 1 || !item.aliased && item.schema == qualifier[0]) {
			return []*fromItem{item}, nil
		}
	}
	return nil, s.missingItem(name).At(pos)
}

func (s *scope) missingItem(name string) *sql.Error {
	var names []string
	for _, item := range s.fromItems() {
		if item.aliased && item.table != nil && item.table.Name == name {
			return sql.Errorf(sql.UndefinedTable, "invalid reference to FROM-clause entry for table %q", name).
				WithHint("Perhaps you meant to reference the table alias %q.", item.name)
		}
		names = append(names, item.name)
	}
	return suggest(sql.Errorf(sql.UndefinedTable, "missing FROM-clause entry for table %q", name), "table", name, names)
}

// suggest adds a hint with the candidate that name most likely misspells, if there is one.
func suggest(err *sql.Error, noun, name string, candidates []string) *sql.Error {
	if nearest, ok := sql.Nearest(name, candidates); ok {
		return err.WithHint("Perhaps you meant to reference the %s %q.", noun, nearest)
	}
	return err
}

func (s *scope) column(ref *ast.ColumnRef) (logical.Column, error) {
	qualifier, name := ref.Parts[:len(ref.Parts)-1], ref.Parts[len(ref.Parts)-1]
	items, err := s.qualified(qualifier, ref.Pos)
	if err != nil {
		return logical.Column{}, err
	}
	switch found := columnsNamed(items, name); len(found) {
	case 0:
		return logical.Column{}, missingColumn(items, qualifier, name).At(ref.Pos)
	case 1:
		return found[0], nil
	default:
		return logical.Column{}, sql.Errorf(sql.AmbiguousColumn, "column reference %q is ambiguous", name).At(ref.Pos)
	}
}

func columnsNamed(items []*fromItem, name string) []logical.Column {
	var found []logical.Column
	for _, item := range items {
		for _, column := range item.columns {
			if column.Name == name {
				found = append(found, column)
			}
		}
	}
	return found
}

func missingColumn(items []*fromItem, qualifier []string, name string) *sql.Error {
	err := sql.Errorf(sql.UndefinedColumn, "column %q does not exist", name)
	if len(qualifier) > 0 {
		err = sql.Errorf(sql.UndefinedColumn, "column %s.%s does not exist", items[0].name, name)
	}
	var names, qualifiedNames []string
	for _, item := range items {
		if len(qualifier) == 0 && item.name == name {
			return sql.Unsupported("a reference to a whole row")
		}
		for _, column := range item.columns {
			names, qualifiedNames = append(names, column.Name), append(qualifiedNames, item.qualify(column))
		}
	}
	if nearest, ok := sql.Nearest(name, names); ok {
		return err.WithHint("Perhaps you meant to reference the column %q.", qualifiedNames[slices.Index(names, nearest)])
	}
	return err
}

func (item *fromItem) qualify(column logical.Column) string {
	if item.name == "" {
		return column.Name
	}
	return item.name + "." + column.Name
}

// owner returns the FROM item that offers a column, or nil.
func (s *scope) owner(id int) (*fromItem, logical.Column) {
	for _, item := range s.fromItems() {
		for _, column := range item.columns {
			if column.ID == id {
				return item, column
			}
		}
	}
	return nil, logical.Column{}
}

// star returns the columns that * or t.* stands for.
func (s *scope) star(star *ast.Star) ([]logical.Column, error) {
	items, err := s.qualified(star.Table, star.Pos)
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, sql.Errorf(sql.SyntaxError, "SELECT * with no tables specified is not valid").At(star.Pos)
	}
	var columns []logical.Column
	for _, item := range items {
		columns = append(columns, item.columns...)
	}
	return columns, nil
}

// commonTables yields the WITH queries in reach, the innermost first.
func (s *scope) commonTables(yield func(*commonTable) bool) {
	for ; s != nil; s = s.outer {
		if s.cte != nil && !yield(s.cte) {
			return
		}
	}
}

// renamed returns columns with the first of them given other names.
func renamed(columns []logical.Column, names []ast.Ident, owner string, pos int) ([]logical.Column, error) {
	if len(names) > len(columns) {
		return nil, sql.Errorf(sql.InvalidColumnReference, "%s has %d columns available but %d columns specified",
			owner, len(columns), len(names)).At(pos)
	}
	columns = slices.Clone(columns)
	for i, name := range names {
		columns[i].Name = name.Name
	}
	return columns, nil
}
