package aggregate

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A row's fields are its columns. The key doubles as the end of a window.
type row struct {
	key, n  int64
	passes  bool
	null    bool // of n and all after it
	float   float64
	decimal types.Decimal
	text    string
}

const (
	keyColumn = iota
	passesColumn
	intColumn
	floatColumn
	decimalColumn
	textColumn
)

var (
	bigint, double, numeric, text = types.Of(types.Int8), types.Of(types.Float8), types.Of(types.Numeric), types.Of(types.Text)
	columnTypes                   = []types.Type{bigint, types.Of(types.Bool), bigint, double, numeric, text}
	null                          = types.Value{Null: true}
)

func randomRow(rng *rand.Rand, key int64) row {
	decimal := types.DecimalFromInt([]int64{15, 150, -7, 1500, 1 << 60}[rng.IntN(5)])
	decimal.Scale = rng.Int64N(4)
	return row{
		key: key, passes: rng.IntN(2) == 0, null: rng.IntN(6) == 0, n: []int64{-3, 0, 1, 2, 6, 7, 1 << 40}[rng.IntN(7)],
		float: []float64{0.1, -2.5, 3, 1e100, 1e-100, 7, 7.25, math.Inf(1)}[rng.IntN(8)], decimal: decimal, text: "abc"[rng.IntN(3):],
	}
}

func (r row) values() []types.Value {
	if r.null {
		return []types.Value{{Int: r.key}, {Bool: r.passes}, null, null, null, null}
	}
	return []types.Value{{Int: r.key}, {Bool: r.passes}, {Int: r.n}, {Float: r.float}, {Decimal: r.decimal}, {Text: r.text}}
}

// A model is a call, and its result for values that are sorted, not NULL and not none.
type model struct {
	scalar.Aggregate
	result func(values []types.Value) any
}

func modelOf(name string, column int, t types.Type, result func([]types.Value) any) model {
	return model{scalar.Aggregate{Func: name, Args: []int{column}, Type: t}, result}
}

func fold(start int64, step func(a, b int64) int64) func([]types.Value) any {
	return func(values []types.Value) any {
		total := start
		for _, v := range values {
			total = step(total, v.Int)
		}
		return total
	}
}

func models() []model {
	counted := func(values []types.Value) any { return len(values) }
	joined := modelOf("string_agg", textColumn, text, func(values []types.Value) any {
		var all strings.Builder
		for _, v := range slices.Backward(values) {
			all.WriteString(v.Text + v.Text)
		}
		return all.String()[len(values[len(values)-1].Text):]
	})
	joined.Args, joined.OrderBy = []int{textColumn, textColumn}, []scalar.SortKey{{Column: textColumn, Descending: true}}
	median := modelOf("percentile_disc", textColumn, text, func(values []types.Value) any { return values[(len(values)-1)/2].Text })
	median.Direct = []scalar.Expr{scalar.Const(double, types.Value{Float: 0.5})}
	return []model{
		joined, median,
		modelOf("count", intColumn, bigint, counted),
		modelOf("count", decimalColumn, bigint, counted),
		modelOf("approx_count_distinct", textColumn, bigint, func(values []types.Value) any { return len(slices.Compact(values)) }),
		modelOf("sum", intColumn, numeric, fold(0, func(a, b int64) int64 { return a + b })),
		modelOf("bit_and", intColumn, bigint, fold(-1, func(a, b int64) int64 { return a & b })),
		modelOf("bit_or", intColumn, bigint, fold(0, func(a, b int64) int64 { return a | b })),
		modelOf("bit_xor", intColumn, bigint, fold(0, func(a, b int64) int64 { return a ^ b })),
		modelOf("max", intColumn, bigint, fold(math.MinInt64, func(a, b int64) int64 { return max(a, b) })),
		modelOf("any_value", textColumn, text, func(values []types.Value) any { return values[0].Text }),
		modelOf("min", decimalColumn, numeric, func(values []types.Value) any { return values[0].Decimal }),
		modelOf("mode", intColumn, bigint, modeOf),
		modelOf("sum", decimalColumn, numeric, func(values []types.Value) any {
			var total types.Decimal
			for _, v := range values {
				total, _ = total.Add(v.Decimal)
			}
			return total
		}),
		modelOf("var_pop", intColumn, numeric, varianceOf(bigint)),
		modelOf("var_pop", decimalColumn, numeric, varianceOf(numeric)),
		modelOf("var_pop", floatColumn, double, varianceOf(double)),
	}
}

func modeOf(values []types.Value) any {
	counts, best := map[int64]int{}, values[0].Int
	for _, v := range values {
		if counts[v.Int]++; counts[v.Int] > counts[best] {
			best = v.Int
		}
	}
	return best
}

// varianceOf takes the mean first, in fractions. Scripts hold the last digits to PostgreSQL's.
func varianceOf(t types.Type) func([]types.Value) any {
	return func(values []types.Value) any {
		var exact []*big.Rat
		mean, total, share := new(big.Rat), new(big.Rat), big.NewRat(1, int64(len(values)))
		for _, v := range values {
			x, finite := new(big.Rat).SetString(string(types.AppendText(nil, t, v)))
			if !finite {
				return "NaN"
			}
			exact = append(exact, x)
			mean.Add(mean, new(big.Rat).Mul(x, share))
		}
		for _, x := range exact {
			total.Add(total, x.Mul(x.Sub(x, mean), x))
		}
		variance, _ := total.Mul(total, share).Float64()
		return float32Text(variance)
	}
}

func float32Text(f float64) string { return fmt.Sprintf("%.5g", f*(1+1e-9)) }

func (m model) over(rows []row) string {
	var values []types.Value
	for _, r := range rows {
		if !r.null && (r.passes || m.Filter == nil) {
			values = append(values, r.values()[m.Args[0]])
		}
	}
	t := columnTypes[m.Args[0]]
	slices.SortFunc(values, func(a, b types.Value) int {
		return cmp.Or(types.Compare(t, a, b), cmp.Compare(a.Decimal.Scale, b.Decimal.Scale))
	})
	if m.Distinct {
		values = slices.CompactFunc(values, func(a, b types.Value) bool { return types.Compare(t, a, b) == 0 })
	}
	if len(values) == 0 && !strings.Contains(m.Func, "count") {
		return "NULL"
	}
	return fmt.Sprint(m.result(values))
}
