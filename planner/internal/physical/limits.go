package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// mirrored maps each comparison that can limit a column to the same one with its sides swapped.
var mirrored = map[scalar.Op]scalar.Op{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// scanLimits returns those of the conditions that let storage skip segments.
func scanLimits(n *logical.Scan, conditions []scalar.Expr) (limits []jobgraph.ColumnLimit) {
	for _, condition := range conditions {
		ops := [2]scalar.Op{condition.Op, mirrored[condition.Op]}
		if ops[1] == "" {
			continue
		}
		for side, e := range condition.Args {
			other := condition.Args[1-side]
			id, ok := orderedColumn(e)
			if ok && other.Type.Kind == e.Type.Kind && fixedForStatement(other) {
				at := slices.IndexFunc(n.Output, func(c logical.Column) bool { return c.ID == id })
				limit := jobgraph.ColumnLimit{Column: n.Positions[at], Op: ops[side], Value: other}
				if e.Zone == "" {
					limits = append(limits, limit)
				} else {
					limits = append(limits, inAnyZone(limit)...)
				}
			}
		}
	}
	return limits
}

// inAnyZone widens a limit on an instant into limits on its local time, which is less than a day away.
func inAnyZone(limit jobgraph.ColumnLimit) (limits []jobgraph.ColumnLimit) {
	day := scalar.Const(types.Of(types.Interval), types.Value{Span: types.Span{Micros: types.MicrosPerDay}})
	add := func(comparison, shift scalar.Op) {
		value := scalar.Expr{Op: shift, Type: instant, Args: []scalar.Expr{limit.Value, day}}
		limits = append(limits, jobgraph.ColumnLimit{Column: limit.Column, Op: comparison, Value: value})
	}
	if limit.Op[0] != '<' {
		add(">=", "-")
	}
	if limit.Op[0] != '>' {
		add("<=", "+")
	}
	return limits
}

// orderedColumn returns the column whose stored integers are the values of e, but for the offset of e's zone.
func orderedColumn(e scalar.Expr) (int, bool) {
	if e.Op == scalar.OpCast && e.Type.Equal(types.Of(types.Timestamptz)) && e.Args[0].Type.Kind == types.Timestamp {
		e = e.Args[0]
	}
	id, ok := copiedColumn(e)
	return id, ok && !e.CanFail() && e.Type.Layout() == types.IntLayout
}

// fixedForStatement reports whether e has one value throughout an ad-hoc statement, as now() does and random() does not.
func fixedForStatement(e scalar.Expr) bool {
	signature, _ := e.Signature()
	tellsTime := slices.Contains([]types.Kind{types.Timestamptz, types.Timestamp, types.Date}, e.Type.Kind)
	return e.Op != scalar.OpColumn && (!signature.Volatile || tellsTime) &&
		!slices.ContainsFunc(e.Args, func(arg scalar.Expr) bool { return !fixedForStatement(arg) })
}
