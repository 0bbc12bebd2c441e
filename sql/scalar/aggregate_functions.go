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
	{"sum", kinds{int2, int4}, oneT, int8, 0, "Sum."},
	{"sum", kinds{int8, numeric}, oneT, numeric, 0, "Sum."},
	{"sum", kinds{float4, float8, interval}, oneT, kindT, 0, "Sum."},
	{"avg", exacts, oneT, numeric, 0, "Mean."},
	{"avg", kinds{float8, interval}, oneT, kindT, 0, "Mean."},
	{"min", ordered, oneT, kindT, 0, "The least value."},
	{"max", ordered, oneT, kindT, 0, "The greatest value."},
	{"bool_and every", nil, oneBool, boolean, 0, "Whether every value is true."},
	{"bool_or", nil, oneBool, boolean, 0, "Whether any value is true."},
}}

// missingAggregates are PostgreSQL's other aggregates.
var missingAggregates = strings.Fields(`
	any_value array_agg bit_and bit_or bit_xor corr covar_pop covar_samp json_agg json_object_agg jsonb_agg
	jsonb_object_agg mode percentile_cont percentile_disc range_agg range_intersect_agg regr_avgx regr_avgy
	regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy stddev stddev_pop stddev_samp
	string_agg var_pop var_samp variance xmlagg`)

var aggregateOverloads = index(aggregates)

// IsAggregate reports whether name is one of PostgreSQL's aggregate functions, supported or not.
func IsAggregate(name string) bool {
	return aggregateOverloads[name] != nil || slices.Contains(missingAggregates, name)
}

// ResolveAggregate is like Call for an aggregate function. count(*) has no arguments.
// The caller stores "every" as "bool_and".
func ResolveAggregate(name string, args []Expr) (castArgs []Expr, result types.Type, err error) {
	if slices.Contains(missingAggregates, name) {
		return nil, types.Type{}, sql.Unsupported("aggregate function " + name)
	}
	s, castArgs, err := bind(aggregateOverloads[name], name, args)
	return castArgs, types.Of(s.Result), err
}
