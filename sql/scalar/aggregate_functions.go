package scalar

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

var aggregates = section{"Aggregates", []entry{
	{"count", nil, nil, int8, 0, "The number of rows. Written `count(*)`."},
	{"count", everyKind, oneT, int8, 0, "The number of values that are not NULL."},
	{"approx_count_distinct", everyKind, oneT, int8, 0,
		"The number of distinct values, with a standard error of 0.8%. Exact over input that can change."},
	{"sum", kinds{int2, int4}, oneT, int8, 0, "Sum."},
	{"sum", kinds{int8, numeric}, oneT, numeric, 0, "Sum."},
	{"sum", kinds{float4, float8, interval}, oneT, kindT, 0, "Sum."},
	{"avg", exacts, oneT, numeric, 0, "Mean."},
	{"avg", kinds{float8, interval}, oneT, kindT, 0, "Mean."},
	{"var_samp variance", exacts, oneT, numeric, 0, "Sample variance."},
	{"var_samp variance", kinds{float8}, oneT, kindT, 0, "Sample variance."},
	{"var_pop", exacts, oneT, numeric, 0, "Population variance."},
	{"var_pop", kinds{float8}, oneT, kindT, 0, "Population variance."},
	{"stddev_samp stddev", exacts, oneT, numeric, 0, "Sample standard deviation."},
	{"stddev_samp stddev", kinds{float8}, oneT, kindT, 0, "Sample standard deviation."},
	{"stddev_pop", exacts, oneT, numeric, 0, "Population standard deviation."},
	{"stddev_pop", kinds{float8}, oneT, kindT, 0, "Population standard deviation."},
	{"min", ordered, oneT, kindT, 0, "The least value."},
	{"max", ordered, oneT, kindT, 0, "The greatest value."},
	{"any_value", everyKind, oneT, kindT, 0, "A value that is not NULL. It is always the least."},
	{"bool_and every", nil, oneBool, boolean, 0, "Whether every value is true."},
	{"bool_or", nil, oneBool, boolean, 0, "Whether any value is true."},
	{"bit_and", integers, oneT, kindT, 0, "The bits that are set in every value."},
	{"bit_or", integers, oneT, kindT, 0, "The bits that are set in any value."},
	{"bit_xor", integers, oneT, kindT, 0, "The bits that are set in an odd number of values."},
	{"string_agg", kinds{text, types.Bytea}, twoTs, kindT, 0, "The values that are not NULL, each but the first after its separator."},
	{"array_agg", everyKind, oneT, types.Array, 0, "The values, NULLs included."},
	{"jsonb_agg", everyKind, oneT, types.JSONB, 0, "The values as a JSON array, NULLs included."},
	{"percentile_cont", kinds{float8, interval}, kinds{float8, kindT}, kindT, 0,
		"The value at a fraction of the order, interpolated. Written `percentile_cont(0.5) WITHIN GROUP (ORDER BY x)`. " +
			"An array of fractions gives an array."},
	{"percentile_disc", everyKind, kinds{float8, kindT}, kindT, 0, "Likewise, but the first value at or past the fraction."},
	{"mode", everyKind, oneT, kindT, 0, "The most frequent value, the first of any tie. Written `mode() WITHIN GROUP (ORDER BY x)`."},
}}

// missingAggregates are PostgreSQL's other aggregates.
var missingAggregates = strings.Fields(`
	corr covar_pop covar_samp json_agg json_object_agg jsonb_object_agg range_agg range_intersect_agg regr_avgx
	regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy xmlagg`)

var aggregateOverloads = index(aggregates)

// IsAggregate reports whether name is one of PostgreSQL's aggregate functions, supported or not.
func IsAggregate(name string) bool {
	return aggregateOverloads[name] != nil || slices.Contains(missingAggregates, name)
}

// IsOrderedSet reports whether the aggregate is written with WITHIN GROUP.
func IsOrderedSet(name string) bool { return name == "mode" || isPercentile(name) }

func isPercentile(name string) bool { return name == "percentile_cont" || name == "percentile_disc" }

// ResolveAggregate is like Call for an aggregate function. count(*) has no arguments.
// An ordered-set aggregate takes, and returns, its direct arguments followed by its sort expression.
// The caller stores "every" as "bool_and".
func ResolveAggregate(name string, args []Expr) (castArgs []Expr, result types.Type, err error) {
	switch {
	case slices.Contains(missingAggregates, name):
		return nil, types.Type{}, sql.Unsupported("aggregate function " + name)
	case isPercentile(name) && len(args) == 2:
		return resolvePercentile(name, args[0], args[1])
	case len(args) == 1 && takesAsItIs(name, args[0].Type):
		result, err = aggregateResult(name, args[0].Type.Base())
		return args, result, err
	}
	s, castArgs, err := bind(aggregateOverloads[name], name, args)
	if err != nil {
		return nil, types.Type{}, err
	}
	if s.Result == types.Array {
		result, err = types.ArrayOf(castArgs[0].Type.Base())
		return castArgs, result, err
	}
	return castArgs, types.Of(s.Result), nil
}

// takesAsItIs reports whether the aggregate needs no overload for an argument of type t.
func takesAsItIs(name string, t types.Type) bool {
	switch name {
	case "count", "approx_count_distinct", "any_value", "array_agg", "jsonb_agg", "mode":
		return t.Kind != types.Unknown
	case "min", "max":
		return slices.Contains(kinds{types.Time, types.Bytea, types.UUID, types.Array, types.Row}, t.Kind)
	default:
		return false
	}
}

func aggregateResult(name string, arg types.Type) (types.Type, error) {
	switch name {
	case "count", "approx_count_distinct":
		return types.Of(int8), nil
	case "array_agg":
		return types.ArrayOf(arg)
	case "jsonb_agg":
		return types.Of(types.JSONB), nil
	default:
		return arg, nil
	}
}

func resolvePercentile(name string, fraction, sorted Expr) (castArgs []Expr, result types.Type, err error) {
	castArgs = []Expr{fraction, sorted}
	several := fraction.Type.Kind == types.Array
	if several {
		castArgs[0] = Null(fraction.Type.Elem())
	}
	keepsType := name == "percentile_disc" && sorted.Type.Kind != types.Unknown
	if keepsType && castContext(castArgs[0].Type.Kind, float8) == Implicit {
		castArgs[0], err = Cast(castArgs[0], types.Of(float8), Implicit)
	} else {
		_, castArgs, err = bind(aggregateOverloads[name], name, castArgs)
	}
	if err != nil {
		return nil, types.Type{}, err
	}
	if result = castArgs[1].Type.Base(); !several {
		return castArgs, result, nil
	}
	floats, _ := types.ArrayOf(types.Of(float8)) // Only an array of arrays is refused.
	if castArgs[0], err = Cast(fraction, floats, Explicit); err != nil {
		return nil, types.Type{}, err
	}
	result, err = types.ArrayOf(result)
	return castArgs, result, err
}
