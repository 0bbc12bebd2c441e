package scalar

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// Call resolves a function or an operator by PostgreSQL's rules and casts the arguments to the overload that it finds.
// Aliases resolve to one Op, so mod(a, b) and a % b are the same expression.
func Call(name string, args ...Expr) (Expr, error) {
	if name == "json_build_object" {
		return jsonObject(args)
	}
	prepared, err := prepare(name, slices.Clone(args))
	if err != nil {
		return Expr{}, err
	}
	s, cast, err := bind(overloads[name], name, prepared)
	if err != nil {
		return Expr{}, err
	}
	call := Expr{Op: s.Name, Type: s.resultType(cast), Args: cast}
	switch name {
	case "pg_typeof":
		return Expr{Op: s.Name, Type: call.Type, Args: slices.Clone(args)}, nil
	case "array_lower", "array_upper", "array_position", "array_positions":
		if countsFromZero(args[0]) && (name == "array_positions" || len(args) > 2) {
			return Expr{}, sql.Unsupported("function " + describe(name, args) + " on a vector")
		}
		if countsFromZero(args[0]) {
			return shifted(call, -1), nil
		}
	case "nullif":
		if first := args[0].Type; comparesUnconverted(first.Kind, s.Result) {
			return Cast(call, first, Explicit)
		}
	case "greatest", "least":
		common, _ := CommonType(name, args...) // prepare has checked it.
		return Cast(call, common, Implicit)
	}
	return call, nil
}

// comparesUnconverted reports whether PostgreSQL compares a value with one of a wider kind
// by an operator for that pair, so that NULLIF keeps the value's type.
func comparesUnconverted(value, wider types.Kind) bool {
	return value == wider || slices.Contains(integers, value) && slices.Contains(integers, wider) ||
		value == float4 || preferred(value) == timestamptz
}

// prepare converts the arguments of the calls that take more kinds than their signatures spell out.
func prepare(name string, args []Expr) ([]Expr, error) {
	switch {
	case name == "greatest" || name == "least":
		common, err := CommonType(strings.ToUpper(name), args...)
		if err != nil {
			return nil, err
		}
		return castAll(args, common.Kind)
	case name == "age" && len(args) == 1:
		return []Expr{{Op: "current_date", Type: types.Of(date)}, args[0]}, nil
	case name == "concat":
		for i, arg := range args {
			if arg.Type.Kind == boolean {
				// concat prints t and f, where a cast spells them out.
				spelled := Expr{Op: OpCast, Type: types.Of(text), Args: []Expr{arg}}
				args[i] = Expr{Op: "left", Type: types.Of(text), Args: []Expr{spelled, Const(types.Of(int4), types.Value{Int: 1})}}
			}
		}
		return castAll(args, text)
	case name == "||" && len(args) == 2 && (joinsAsText(args[0].Type, args[1].Type) || joinsAsText(args[1].Type, args[0].Type)),
		name == "quote_literal", name == "quote_nullable":
		return castAll(args, text)
	}
	return args, nil
}

// joinsAsText reports whether a makes || work on text. A quoted literal leaves that to the types with a || of their own.
func joinsAsText(a, b types.Type) bool {
	return a.IsText() && b.Kind != array && (a.Kind != types.Unknown || b.Kind != jsonb && b.Kind != bytea)
}

func castAll(args []Expr, to types.Kind) ([]Expr, error) {
	return castEach(args, Signature{Args: kinds{to}})
}

// bind picks one of the overloads and casts the arguments to it.
func bind(all []Signature, name string, args []Expr) (Signature, []Expr, error) {
	infix := len(args) == 2 && (isOperator(name) || name == "nullif")
	typed := args
	if infix && mixesReal(args[0].Type.Kind, args[1].Type.Kind) {
		typed = []Expr{Null(types.Of(float8)), Null(types.Of(float8))}
	}
	switch found := resolve(all, typed, infix); {
	case len(found) == 0:
		return Signature{}, nil, undefined(all, name, args)
	case len(found) > 1:
		return Signature{}, nil, callError(sql.AmbiguousFunction, "is not unique", name, args).
			WithHint("Could not choose a best candidate. You might need to add explicit type casts.")
	case found[0].refusal != "":
		return Signature{}, nil, sql.Unsupported("function "+describe(name, args)).WithHint("%s", found[0].refusal)
	default:
		cast, err := castEach(args, found[0])
		return found[0], cast, err
	}
}

// mixesReal reports whether a real meets another kind of number. PostgreSQL then works in double precision.
func mixesReal(a, b types.Kind) bool {
	return (a == float4) != (b == float4) && preferred(a) == preferred(b)
}

func undefined(all []Signature, name string, args []Expr) error {
	err := callError(sql.UndefinedFunction, "does not exist", name, args)
	switch {
	case len(args) == 1 && len(all) == 1 && isOperator(name) && all[0].arg(0) == boolean:
		return sql.Errorf(sql.DatatypeMismatch, "argument of %s must be type boolean, not type %s", spelling(name), args[0].Type.Kind)
	case strings.HasPrefix(name, "json_") || name == "to_json" || strings.HasSuffix(name, "_to_json"):
		return sql.Unsupported("function " + name).WithHint("There is no type json. Use the functions for jsonb, such as to_jsonb and jsonb_build_object.")
	case slices.Contains(missingFunctions, name) && isOperator(name):
		return sql.Unsupported("operator " + name)
	case slices.Contains(missingFunctions, name):
		return sql.Unsupported("function " + name)
	case (name == "to_timestamp" || name == "to_date") && len(args) == 1 && args[0].Type.IsText(): // Flink's forms
		return err.WithHint("Write text::%s, or give a pattern.", strings.TrimPrefix(name, "to_"))
	case isOperator(name):
		return err.WithHint("No operator matches the given name and argument types. You might need to add explicit type casts.")
	case len(all) > 0:
		return err.WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
	}
	names := slices.Concat(slices.Sorted(maps.Keys(aggregateOverloads)), slices.Sorted(maps.Keys(overloads)), []string{string(OpCoalesce)})
	if nearest, ok := sql.Nearest(name, slices.DeleteFunc(names, isOperator)); ok {
		return err.WithHint("Did you mean %s?", nearest)
	}
	return err
}

func callError(code sql.Code, problem, name string, args []Expr) *sql.Error {
	if isOperator(name) {
		return sql.Errorf(code, "operator %s: %s", problem, describe(name, args))
	}
	return sql.Errorf(code, "function %s %s", describe(name, args), problem)
}

// describe writes a call with types in place of its arguments.
func describe(name string, args []Expr) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Type.Base().String()
	}
	return formatCall(name, names)
}
