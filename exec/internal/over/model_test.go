package over

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	pt "github.com/millrace-sql/millrace/exec/internal/partition/partitiontest"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func constant(n int64) scalar.Expr { return scalar.Const(types.Of(types.Int8), types.Value{Int: n}) }

func valueOf(e scalar.Expr) int64 {
	value, _ := e.Value()
	return value.Int
}

// boundAt takes a negative distance for PRECEDING, and pt.Null for UNBOUNDED.
func boundAt(distance int64) logical.Bound {
	switch {
	case distance == pt.Null:
		return logical.Bound{Kind: logical.Unbounded}
	case distance == 0:
		return logical.Bound{Kind: logical.CurrentRow}
	case distance < 0:
		return logical.Bound{Kind: logical.Preceding, Offset: new(constant(-distance))}
	default:
		return logical.Bound{Kind: logical.Following, Offset: new(constant(distance))}
	}
}

func callOf(function string, n int64, isRange bool, start, end int64) logical.OverCall {
	call := logical.OverCall{Frame: logical.Frame{Range: isRange, Start: boundAt(start), End: boundAt(end)}}
	call.Func, call.Type = function, types.Of(types.Int8)
	if call.UsesFrame() || function == "lag" || function == "lead" {
		call.Args = []int{pt.Value}
	}
	switch function {
	case "sum":
		call.Type = types.Of(types.Numeric)
	case "percent_rank", "cume_dist":
		call.Type = types.Of(types.Float8)
	case "ntile", "lag", "lead", "nth_value":
		call.Direct = []scalar.Expr{constant(n)}
	}
	return call
}

func randomCall(random *rand.Rand, looksAhead bool) logical.OverCall {
	functions := strings.Fields("sum sum count min max first_value last_value nth_value row_number rank dense_rank lag")
	starts, ends := []int64{pt.Null, pt.Null, -40, -3, -1, 0}, []int64{-4, -1, 0, 0}
	if looksAhead {
		functions = append(functions, "lead", "ntile", "percent_rank", "cume_dist")
		starts, ends = append(starts, 2), append(ends, 1, 35, pt.Null)
	}
	function := functions[random.IntN(len(functions))]
	return callOf(function, 1+random.Int64N(4), random.IntN(2) == 0, starts[random.IntN(len(starts))], ends[random.IntN(len(ends))])
}

// recompute follows the definitions, with no cleverness.
func recompute(spec jobgraph.Over, rows []pt.Row, shows func(pt.Row) bool) (lines []string) {
	for _, sorted := range pt.Partitions(rows, spec.Order[0]) {
		for i, row := range sorted {
			line := row.String()
			for _, call := range spec.Calls {
				line += result(call, spec.Order[0], sorted, i)
			}
			if shows(row) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func result(call logical.OverCall, key scalar.SortKey, rows []pt.Row, i int) string {
	var n, before, through int
	if len(call.Direct) > 0 {
		n = int(valueOf(call.Direct[0]))
	}
	for _, row := range rows {
		order := pt.Compare(row, rows[i], key)
		before, through = before-min(order, 0), through+1-max(order, 0)
	}
	switch call.Func {
	case "row_number":
		return fmt.Sprint(" ", i+1)
	case "rank":
		return fmt.Sprint(" ", before+1)
	case "dense_rank":
		return fmt.Sprint(" ", len(slices.CompactFunc(slices.Clone(rows[:i+1]), func(a, b pt.Row) bool { return a[pt.Time] == b[pt.Time] })))
	case "percent_rank":
		return fmt.Sprint(" ", float64(before)/float64(max(len(rows)-1, 1)))
	case "cume_dist":
		return fmt.Sprint(" ", float64(through)/float64(len(rows)))
	case "ntile":
		dealt := make([]int, len(rows))
		for j := range dealt {
			dealt[j] = j%n + 1
		}
		slices.Sort(dealt)
		return fmt.Sprint(" ", dealt[i])
	case "lag":
		return valueAt(rows, i-n)
	case "lead":
		return valueAt(rows, i+n)
	}
	var frame []pt.Row
	for j, row := range rows {
		if side(call.Frame, call.Frame.Start, key, rows, i, j) >= 0 && side(call.Frame, call.Frame.End, key, rows, i, j) <= 0 {
			frame = append(frame, row)
		}
	}
	return overFrame(call.Func, n, frame)
}

// side compares row j with a bound of row i's frame.
func side(frame logical.Frame, b logical.Bound, key scalar.SortKey, rows []pt.Row, i, j int) int {
	var distance int64
	switch b.Kind {
	case logical.Unbounded:
		return 0
	case logical.Preceding:
		distance = -valueOf(*b.Offset)
	case logical.Following:
		distance = valueOf(*b.Offset)
	}
	limit := rows[i]
	switch {
	case !frame.Range:
		return j - i - int(distance)
	case limit[pt.Time] == pt.Null:
	case key.Descending:
		limit[pt.Time] -= distance
	default:
		limit[pt.Time] += distance
	}
	return pt.Compare(rows[j], limit, key)
}

func valueAt(rows []pt.Row, i int) string {
	if i < 0 || i >= len(rows) {
		return pt.Text(pt.Null)
	}
	return pt.Text(rows[i][pt.Value])
}

func overFrame(function string, n int, frame []pt.Row) string {
	var values []int64
	var sum int64
	for _, row := range frame {
		if value := row[pt.Value]; value != pt.Null {
			values, sum = append(values, value), sum+value
		}
	}
	switch {
	case strings.HasSuffix(function, "_value"):
		return valueAt(frame, map[string]int{"last_value": len(frame) - 1, "nth_value": n - 1}[function])
	case function == "count":
		return fmt.Sprint(" ", len(values))
	case len(values) == 0:
		return pt.Text(pt.Null)
	default:
		return pt.Text(map[string]int64{"sum": sum, "min": slices.Min(values), "max": slices.Max(values)}[function])
	}
}
