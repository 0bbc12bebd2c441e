package rewrite

import (
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// findTopN turns an upper limit on a ranking function into a TopN, which need not number every row.
func findTopN(n logical.Node) logical.Node {
	filter, over, ok := filterOver[*logical.Over](n)
	if !ok {
		return nil
	}
	for i, call := range over.Calls {
		if call.Func != "row_number" && call.Func != "rank" && call.Func != "dense_rank" {
			continue
		}
		top := &logical.TopN{
			Input: over.Input, Partition: over.Partition, Order: over.Order, Pos: over.Pos,
			Func: call.Func, Last: math.MaxInt64, Rank: over.Results[i],
		}
		rest := slices.DeleteFunc(slices.Clone(filter.Condition.Conjuncts()), func(e scalar.Expr) bool { return narrowRanks(top, e) })
		switch {
		case top.Last == math.MaxInt64:
		case len(over.Calls) == 1:
			return filtered(top, rest)
		default:
			return computeOverTopN(filter, over, top)
		}
	}
	return nil
}

// computeOverTopN serves an Over with further calls, by giving it only the first rows. The calls must not
// look ahead: count(*) OVER (PARTITION BY k) would count only those rows.
func computeOverTopN(filter *logical.Filter, over *logical.Over, top *logical.TopN) logical.Node {
	if below, done := over.Input.(*logical.TopN); done && below.Pos == over.Pos || slices.ContainsFunc(over.Calls, LooksAhead) {
		return nil
	}
	seesPeers := func(c logical.OverCall) bool { return c.UsesFrame() && c.Frame.Range }
	if top.Func == "row_number" && slices.ContainsFunc(over.Calls, seesPeers) {
		top.Func = "rank"
	}
	top.Offset, top.Rank = 0, logical.Column{}
	return filter.WithInputs([]logical.Node{over.WithInputs([]logical.Node{top})})
}

// narrowRanks applies a condition to top, if it compares the rank with a constant.
func narrowRanks(top *logical.TopN, e scalar.Expr) bool {
	mirrored := map[scalar.Op]scalar.Op{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
	op := e.Op
	if mirrored[op] == "" {
		return false
	}
	rank, limit := e.Args[0], e.Args[1]
	if limit.Op == scalar.OpColumn {
		op, rank, limit = mirrored[op], limit, rank
	}
	value, ok := Integer(limit)
	if !ok || value.Null || rank.Op != scalar.OpColumn || rank.Column != top.Rank.ID {
		return false
	}
	n := max(value.Int, 0)
	switch op {
	case "=":
		top.Offset, top.Last = max(top.Offset, n-1), min(top.Last, n)
	case "<":
		top.Last = min(top.Last, max(n-1, 0))
	case "<=":
		top.Last = min(top.Last, n)
	case ">":
		top.Offset = max(top.Offset, n)
	default:
		top.Offset = max(top.Offset, n-1)
	}
	return true
}

// Literal returns the value of e if that is a literal, or an integer literal that is widened.
func Literal(e scalar.Expr) (types.Value, bool) {
	if e.Op == scalar.OpCast && (e.Type.Kind == types.Int4 || e.Type.Kind == types.Int8) && !e.CanFail() {
		return Literal(e.Args[0])
	}
	value, err := e.Value()
	return value, e.Op == scalar.OpConst && err == nil
}

// Integer is Literal for integers alone.
func Integer(e scalar.Expr) (types.Value, bool) {
	value, known := Literal(e)
	return value, known && slices.Contains([]types.Kind{types.Int2, types.Int4, types.Int8}, e.Type.Kind)
}

// LooksAhead reports whether a call may depend on rows that sort strictly after the current one.
func LooksAhead(c logical.OverCall) bool {
	switch c.Func {
	case "row_number", "rank", "dense_rank":
		return false
	case "lag":
		rows, known := Integer(c.Direct[0])
		return !known || rows.Int < 0
	default:
		return !c.UsesFrame() || c.Frame.End.Kind == logical.Following || c.Frame.End.Kind == logical.Unbounded
	}
}
