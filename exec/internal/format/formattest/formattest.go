// Package formattest holds the rows with which tests check that what a format writes, it reads back.
package formattest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// Table returns a table of columns written as "name type", with the types' full names.
func Table(t testing.TB, columns ...string) *catalog.Table {
	table := &catalog.Table{Name: "t", Kind: catalog.External, AppendOnly: true}
	for _, column := range columns {
		name, typeName, _ := strings.Cut(column, " ")
		c := catalog.Column{Name: name}
		if err := c.Type.UnmarshalText([]byte(typeName)); err != nil {
			t.Fatal(err)
		}
		table.Columns = append(table.Columns, c)
	}
	return table
}

// Awkward returns a table with a column of every type, and rows of their hardest values. The last row is all NULL.
func Awkward(t testing.TB) (*catalog.Table, *batch.Batch) {
	var names []string
	var values [][]string
	for i, column := range [][]string{
		{"text", "", " a ", "NA", "a,b;c\t\"d\"\r\ne\\", "\uFEFFé😀", `\N`, `\.`, "\r", "null", "[1]"},
		{"boolean", "t", "f"},
		{"smallint", "-32768", "32767"},
		{"integer", "-2147483648", "0"},
		{"bigint", "-9223372036854775808", "9223372036854775807"},
		{"real", "1.1", "NaN", "-Infinity", "-0"},
		{"double precision", "0.1", "1e300", "Infinity", "5e-324"},
		{"numeric", "1.50", "-0.000001", "99999999999999999999999999999999999999"},
		{"numeric(10,2)", "-12345678.90", "0"},
		{"numeric(38,10)", "-1234567890123456789012345678.0123456789", "1"},
		{"character varying(3)", "abc", ""},
		{"date", "0001-01-01", "9999-12-31", "1969-12-31"},
		{"timestamp without time zone", "1969-12-31 23:59:59.999999", "9999-12-31 23:59:59", "1970-01-01"},
		{"timestamp with time zone", "2026-03-04 05:06:07.8+02", "0001-01-01 00:00:00"},
		{"time without time zone", "24:00:00", "01:02:03.000004"},
		{"interval", "1 year -2 days 03:04:05.000006", "0"},
		{"bytea", `\x00ff0a`, `\x`},
		{"uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"jsonb", `{"a": [1, null, "x\n"]}`, `"text"`, "1.50", "[]"},
		{"text[]", `{"a b",NULL,"","\""}`, "{}"},
		{"numeric(9,2)", "-9999999.99", "0.01"},
	} {
		names, values = append(names, fmt.Sprintf("c%d %s", i, column[0])), append(values, column[1:])
	}
	table := Table(t, names...)
	item, _ := types.RowOf(types.Field{Name: "z", Type: table.Columns[8].Type}, types.Field{Name: "a \"b\"", Type: table.Columns[19].Type},
		types.Field{Name: "at", Type: types.Of(types.Timestamp)})
	items, _ := types.ArrayOf(item)
	table.Columns = append(table.Columns, catalog.Column{Name: "one, item", Type: item}, catalog.Column{Name: "items", Type: items})
	values = append(values, []string{`(1.5,"{x,NULL}",2026-03-04)`, "(,,)", "(,{},)"}, []string{`{"(1,{a},)",NULL,"(,,)","(2,\"{b,c}\",2026-03-04)"}`, "{}"})

	rows := batch.New(table.Types())
	for ; rows.Len <= len(values[0]); rows.Len++ {
		for i, v := range rows.Cols {
			value := types.Value{Null: true}
			if rows.Len < len(values[i]) {
				var err error
				if value, err = types.Parse(v.Type, values[i][rows.Len]); err != nil {
					t.Fatal(err)
				}
			}
			v.AppendValue(value)
		}
	}
	return table, rows
}

// Lines returns each row as its values' text forms with bars between them, and NULL as ∅.
func Lines(b *batch.Batch) []string {
	lines := make([]string, b.Len)
	for row := range lines {
		fields := make([]string, len(b.Cols))
		for i, v := range b.Cols {
			if fields[i] = "∅"; !v.IsNull(row) {
				fields[i] = string(v.AppendText(nil, row))
			}
		}
		lines[row] = strings.Join(fields, "|")
	}
	return lines
}

// All returns the positions of all of a table's columns.
func All(table *catalog.Table) []int {
	positions := make([]int, len(table.Columns))
	for i := range positions {
		positions[i] = i
	}
	return positions
}
