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
	{"jsonb_array_elements", nil, kinds{types.JSONB}, types.JSONB, 0, "The elements of a JSON array, as `value`."},
	{"jsonb_array_elements_text", nil, kinds{types.JSONB}, text, 0, "The same, as text."},
	{"jsonb_each", nil, kinds{types.JSONB}, types.JSONB, 0, "The members of a JSON object, as `key` and `value`."},
	{"jsonb_each_text", nil, kinds{types.JSONB}, text, 0, "The same, as text."},
	{"jsonb_object_keys", nil, kinds{types.JSONB}, text, 0, "The keys of a JSON object."},
}}

var generatorOverloads = index(generators)

// missingGenerators are the best known of PostgreSQL's other set-returning functions.
var missingGenerators = strings.Fields(`
	json_array_elements json_array_elements_text json_each json_each_text json_object_keys
	json_populate_recordset json_to_recordset jsonb_path_query jsonb_populate_recordset jsonb_to_recordset regexp_matches`)

// IsGenerator reports whether name is one of PostgreSQL's set-returning functions, supported or not.
func IsGenerator(name string) bool {
	return Unnests(name) || generatorOverloads[name] != nil || slices.Contains(missingGenerators, name)
}

// ResolveGenerator is like Call for a set-returning function.
func ResolveGenerator(name string, args []Expr) (castArgs []Expr, results []Output, err error) {
	if name == "unnest" {
		results, err := unnested(args)
		return args, results, err
	}
	if Unnests(name) {
		return resolveSubscripts(name, args)
	}
	if slices.Contains(missingGenerators, name) {
		return nil, nil, sql.Unsupported("function " + name)
	}
	s, castArgs, err := bind(generatorOverloads[name], name, args)
	switch result := types.Of(s.Result); {
	case err != nil:
		return nil, nil, err
	case strings.HasPrefix(name, "jsonb_each"):
		return castArgs, []Output{{"key", types.Of(text)}, {"value", result}}, nil
	case strings.HasPrefix(name, "jsonb_array_elements"):
		return castArgs, []Output{{"value", result}}, nil
	default:
		return castArgs, []Output{{name, result}}, nil
	}
}

// unnested returns a column for each array, or for each field of an array of rows.
func unnested(args []Expr) (results []Output, err error) {
	if len(args) == 0 {
		return nil, callError(sql.UndefinedFunction, "does not exist", "unnest", args)
	}
	for _, arg := range args {
		switch elem := arg.Type.Elem(); {
		case arg.Type.Kind == types.Unknown:
			return nil, callError(sql.AmbiguousFunction, "is not unique", "unnest", args).WithHint("Cast the argument to an array type.")
		case arg.Type.Kind != types.Array:
			return nil, callError(sql.UndefinedFunction, "does not exist", "unnest", args).
				WithHint("unnest takes arrays. For a JSON array, use jsonb_array_elements.")
		case elem.Kind == types.Row:
			for _, field := range elem.Fields() {
				results = append(results, Output(field))
			}
		default:
			results = append(results, Output{"unnest", elem})
		}
	}
	return results, nil
}
