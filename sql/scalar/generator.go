package scalar

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// An Output is one column of a set-returning function. A column that is named after the function
// takes the function's alias, if it has one and no other column.
type Output struct {
	Name string
	Type types.Type
}

var generators = section{"Set-returning functions", []entry{
	{"generate_series", kinds{int4, int8, numeric}, twoTs, kindT, 0, "The numbers from the first to the second."},
	{"generate_series", kinds{int4, int8, numeric}, kinds{kindT, kindT, kindT}, kindT, 0, "The same, in steps of the third."},
	{"generate_series", timestamps, kinds{kindT, kindT, interval}, kindT, 0, "The times from the first to the second, in steps of the third."},
	{"regexp_split_to_table", nil, twoTexts, text, 0, "The parts between matches of a regular expression."},
	{"regexp_split_to_table", nil, kinds{text, text, text}, text, 0, "The same, with flags."},
	{"string_to_table", nil, twoTexts, text, 0, "The parts between delimiters, or each character if the delimiter is NULL."},
	{"string_to_table", nil, kinds{text, text, text}, text, 0, "The same, with NULL for a part that equals the third."},
}}

var generatorOverloads = index(generators)

// missingGenerators are the best known of PostgreSQL's other set-returning functions.
var missingGenerators = strings.Fields(`
	generate_subscripts json_array_elements json_array_elements_text json_each json_each_text json_object_keys
	json_populate_recordset json_to_recordset jsonb_path_query jsonb_populate_recordset jsonb_to_recordset regexp_matches`)

// IsGenerator reports whether name is one of PostgreSQL's set-returning functions, supported or not.
func IsGenerator(name string) bool {
	return name == "unnest" || generatorOverloads[name] != nil || slices.Contains(missingGenerators, name)
}

// ResolveGenerator is like Call for a set-returning function.
func ResolveGenerator(name string, args []Expr) (castArgs []Expr, results []Output, err error) {
	if name == "unnest" || slices.Contains(missingGenerators, name) {
		return nil, nil, sql.Unsupported("function " + name)
	}
	s, castArgs, err := bind(generatorOverloads[name], name, args)
	if err != nil {
		return nil, nil, err
	}
	return castArgs, []Output{{name, types.Of(s.Result)}}, nil
}
