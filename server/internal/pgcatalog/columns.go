package pgcatalog

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

//go:embed columns.txt
var columnsText string

// A definition is one paragraph of columns.txt.
type definition struct {
	table *catalog.Table
	oid   uint32
	kind  string
}

var definitions = sync.OnceValue(func() (all []definition) {
	for _, paragraph := range strings.Split(columnsText, "\n\n")[1:] {
		words := strings.Fields(paragraph)
		schema, name, _ := strings.Cut(words[0], ".")
		t := &catalog.Table{Schema: schema, Name: name, Kind: catalog.Virtual}
		for _, word := range words[3:] {
			word, notNull := strings.CutSuffix(word, "!")
			field := fieldOf(word)
			t.Columns = append(t.Columns, catalog.Column{Name: field.Name, Type: field.Type, NotNull: notNull})
		}
		all = append(all, definition{t, uint32(must(strconv.Atoi(words[1]))), words[2]})
	}
	return all
})

// fieldOf reads name:type.
func fieldOf(word string) types.Field {
	name, spelling, _ := strings.Cut(word, ":")
	return types.Field{Name: name, Type: typeNamed(spelling)}
}

func typeNamed(spelling string) (t types.Type) {
	err := t.UnmarshalText([]byte(spelling))
	return must(t, err)
}

// must is for reading this package's own declarations.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Table returns a table of pg_catalog or information_schema, or nil.
func Table(schema, name string) *catalog.Table {
	all := definitions()
	if i := slices.IndexFunc(all, func(d definition) bool { return d.table.Schema == schema && d.table.Name == name }); i >= 0 {
		return all[i].table
	}
	return nil
}
