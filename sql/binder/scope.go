package binder

import (
	"cmp"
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
	// lateralOnly is set while that clause is being bound. Only what is LATERAL can then see the items,
	// and not even that can see those that are barred, being on the left of a RIGHT or FULL JOIN.
	lateralOnly bool
	barred      []*fromItem
	// cte is an entry of a WITH clause. Each has a scope of its own, as it cannot see those after it.
	cte *commonTable
}

// A fromItem is a table, subquery, function or join that offers columns.
type fromItem struct {
	// name is what qualifies the columns. It is empty for a subquery with no alias.
	name    string
	aliased bool
	columns []logical.Column
	// table is set, with its schema, if columns are that table's.
	table  *catalog.Table
	schema string
	// isValue is set for a function of one column, whose name alone stands for that column.
	isValue bool
	// padded is set if an outer join may give NULLs in place of a row.
	padded bool
	// members are the two sides of a join. Their names still qualify columns, unless the join has an alias.
	members []*fromItem
}

func (s *scope) with(items ...*fromItem) *scope { return &scope{outer: s, items: items} }

// beside returns the scope of a FROM clause that is being bound, with one more entry.
func (s *scope) beside(item *fromItem) *scope {
	wider := *s
	wider.items = append(slices.Clone(s.items), item)
	return &wider
}

// lateral returns the scope of a FROM clause that is being bound, as a LATERAL entry sees it.
func (s *scope) lateral() *scope {
	open := *s
	open.lateralOnly = false
	return &open
}

// levels yields the scopes whose items are in reach, the innermost first.
func (s *scope) levels(yield func(*scope) bool) {
	for ; s != nil; s = s.outer {
		if !s.lateralOnly && !yield(s) {
			return
		}
	}
}

// namedItems returns the items, and the members of joins, whose names can qualify a column.
func namedItems(items []*fromItem) []*fromItem {
	return slices.DeleteFunc(namedOrPlain(items), func(item *fromItem) bool { return item.name == "" })
}

// allItems returns the items, each after the members that it joins.
func allItems(items []*fromItem) []*fromItem {
	var found []*fromItem
	for _, item := range items {
		found = append(append(found, allItems(item.members)...), item)
	}
	return found
}

// qualified returns the FROM item that a qualifier such as t or public.t names.
func (s *scope) qualified(qualifier []string, pos int) (*fromItem, error) {
	if len(qualifier) > 2 {
		return nil, refuse("a name qualified by a database", pos)
	}
	name := qualifier[len(qualifier)-1]
	for level := range s.levels {
		found := slices.DeleteFunc(namedItems(level.items), func(item *fromItem) bool {
			return item.name != name || len(qualifier) == 2 && (item.aliased || item.schema != qualifier[0])
		})
		switch {
		case len(found) > 1:
			return nil, sql.Errorf(sql.AmbiguousAlias, "table reference %q is ambiguous", name).At(pos)
		case len(found) == 1 && slices.Contains(namedItems(level.barred), found[0]):
			return nil, barredItem(found[0], pos)
		case len(found) == 1:
			return found[0], nil
		}
	}
	return nil, s.missingItem(name).At(pos)
}

func invalidReference(code sql.Code, table string) *sql.Error {
	return sql.Errorf(code, "invalid reference to FROM-clause entry for table %q", table)
}

func barredItem(item *fromItem, pos int) error {
	return invalidReference(sql.InvalidColumnReference, cmp.Or(item.name, "unnamed_join")).At(pos).
		WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference.")
}

func (s *scope) missingItem(name string) *sql.Error {
	var names []string
	for ; s != nil; s = s.outer {
		for _, item := range allItems(s.items) {
			switch {
			case item.name == name:
				return invalidReference(sql.UndefinedTable, name).
					WithHint("There is an entry for table %q, but it cannot be referenced from this part of the query.", name)
			case item.aliased && item.table != nil && item.table.Name == name:
				return invalidReference(sql.UndefinedTable, name).WithHint("Perhaps you meant to reference the table alias %q.", item.name)
			}
			names = append(names, item.name)
		}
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
	levels := s
	if len(qualifier) > 0 {
		item, err := s.qualified(qualifier, ref.Pos)
		if err != nil {
			return logical.Column{}, err
		}
		levels = &scope{items: []*fromItem{item}}
	}
	var searched []*fromItem
	for level := range levels.levels {
		for _, item := range level.barred {
			if slices.ContainsFunc(item.columns, named(name)) {
				return logical.Column{}, barredItem(item, ref.Pos)
			}
		}
		switch found := columnsNamed(level.items, name); len(found) {
		case 0:
			searched = append(searched, namedOrPlain(level.items)...)
		case 1:
			return found[0], nil
		default:
			return logical.Column{}, sql.Errorf(sql.AmbiguousColumn, "column reference %q is ambiguous", name).At(ref.Pos)
		}
	}
	return logical.Column{}, missingColumn(searched, qualifier, name).At(ref.Pos)
}

// namedOrPlain returns the items, with the members in place of each join that has no name.
func namedOrPlain(items []*fromItem) []*fromItem {
	var found []*fromItem
	for _, item := range items {
		if item.name != "" || item.members == nil {
			found = append(found, item)
		} else {
			found = append(found, namedOrPlain(item.members)...)
		}
	}
	return found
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

// owner returns the FROM item of this level that a column comes from, or nil.
func (s *scope) owner(id int) (*fromItem, logical.Column) {
	if s == nil {
		return nil, logical.Column{}
	}
	for _, item := range allItems(s.items) {
		for _, column := range item.columns {
			if column.ID == id {
				return item, column
			}
		}
	}
	return nil, logical.Column{}
}

func (s *scope) owns(id int) bool {
	item, _ := s.owner(id)
	return item != nil
}

// encloses reports whether a column belongs to a query around this level's.
func (s *scope) encloses(id int) bool {
	return s != nil && (s.outer.owns(id) || s.outer.encloses(id))
}

// star returns the columns that * or t.* stands for.
func (s *scope) star(star *ast.Star) ([]logical.Column, error) {
	if len(star.Table) > 0 {
		item, err := s.qualified(star.Table, star.Pos)
		if err != nil {
			return nil, err
		}
		return item.columns, nil
	}
	if len(s.items) == 0 {
		return nil, sql.Errorf(sql.SyntaxError, "SELECT * with no tables specified is not valid").At(star.Pos)
	}
	var columns []logical.Column
	for _, item := range s.items {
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
