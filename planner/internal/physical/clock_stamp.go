package physical

import (
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

const opProctime scalar.Op = "proctime"

var instant = types.Of(types.Timestamptz)

// isNow reports whether e is now() or one of its other forms, each of which is now() cast to its type.
func isNow(e scalar.Expr) bool {
	return slices.Contains([]scalar.Op{"now", "localtimestamp", "current_date", "localtime"}, e.Op)
}

// readsTime is also true of the calls that mean the time of one row, rather than that of the whole result.
func readsTime(e scalar.Expr) bool {
	return isNow(e) || e.Op == opProctime || e.Op == "clock_timestamp"
}

// calls reports whether any part of e matches.
func calls(e scalar.Expr, matches func(scalar.Expr) bool) bool {
	return matches(e) || slices.ContainsFunc(e.Args, func(arg scalar.Expr) bool { return calls(arg, matches) })
}

// timeAs returns the value of a call that reads the time, given a column that holds it.
func timeAs(call, time scalar.Expr) scalar.Expr {
	if call.Type.Equal(time.Type) {
		return time
	}
	return scalar.Expr{Op: scalar.OpCast, Type: call.Type, Args: []scalar.Expr{time}, Zone: call.Zone}
}

// helperColumn returns a column to follow the given ones. Its id is negative, as none of a logical plan is.
func helperColumn(before []logical.Column, name string, t types.Type) logical.Column {
	return logical.Column{ID: -1 - len(before), Name: name, Type: t}
}

// withIdentity also reads the columns that tell a changing table's rows apart. Otherwise a delete could take back
// the time of another row that looks the same in the columns that the query reads.
func withIdentity(input logical.Node) logical.Node {
	if filter, ok := input.(*logical.Filter); ok {
		return filter.WithInputs([]logical.Node{withIdentity(filter.Input)})
	}
	n, ok := input.(*logical.Scan)
	if !ok || n.Table.AppendOnly || n.Table.Kind == catalog.External {
		return input
	}
	table, wider := n.Table, *n
	for position, c := range table.Columns {
		identifies := slices.Contains(table.Key, position) || len(table.Key) == 0 && c.Computed == nil
		if identifies && !slices.Contains(n.Positions, position) {
			wider.Output = append(slices.Clip(wider.Output), helperColumn(wider.Output, c.Name, c.Type))
			wider.Positions = append(slices.Clip(wider.Positions), position)
		}
	}
	return &wider
}

// filterEarly tests the conditions that are not volatile, so that the stateful operator to come keeps fewer rows.
// It returns the others.
func (b *Builder) filterEarly(in Stream, conditions []scalar.Expr) (Stream, []scalar.Expr) {
	if steady := slices.DeleteFunc(slices.Clone(conditions), scalar.Expr.Volatile); len(steady) > 0 {
		in = b.addCalc(in, steady, in.Columns, refs(in.Columns))
	}
	return in, slices.DeleteFunc(slices.Clone(conditions), func(e scalar.Expr) bool { return !e.Volatile() })
}

// keyByRow brings each row and its retraction to the same subtask.
func (b *Builder) keyByRow(in Stream) edge {
	if in.Key == nil {
		return b.keyBy(in, in.allPositions(), b.Parallelism)
	}
	return b.keyBy(in, in.KeyPositions(), b.Parallelism)
}

// stamp has a Stamp evaluate the volatile calls, if there are any, and returns the conditions that are still
// to be tested and the expressions, both reading its columns instead.
func (b *Builder) stamp(in Stream, conditions, exprs []scalar.Expr, use timeUse) (_ Stream, _, _ []scalar.Expr, _ error) {
	all := scalar.Expr{Args: slices.Concat(conditions, exprs)}
	if !all.Volatile() {
		return in, conditions, exprs, nil
	}
	if calls(all, isNow) {
		b.Notices = append(b.Notices,
			"now() outside WHERE and HAVING is computed once for each row, when it arrives or changes, and not again as time passes")
	}
	in, conditions = b.filterEarly(in, conditions)
	s := stamping{columns: slices.Clone(in.Columns), spec: jobgraph.Stamp{Time: calls(all, readsTime), MakesWatermark: use == toCloseWindows}}
	if s.spec.Time {
		s.time = s.add("proctime", instant)
	}
	conditions = scalar.Expr{Args: conditions}.Rewrite(s.replace).Args
	exprs = scalar.Expr{Args: exprs}.Rewrite(s.replace).Args

	op, out, from := jobgraph.Operator{Stamp: &s.spec}, s.output(in, use), b.forward(in)
	if !in.AppendOnly {
		if op.StateTTL, from = b.StateTTL, b.keyByRow(in); op.StateTTL != 0 {
			out.Key = nil
		}
	}
	return b.add(op, out, from), conditions, exprs, s.err
}

// A stamping collects the calls of a Stamp, and the columns that it gives them.
type stamping struct {
	spec    jobgraph.Stamp
	columns []logical.Column
	time    scalar.Expr
	err     error
}

func (s *stamping) add(name string, t types.Type) scalar.Expr {
	c := helperColumn(s.columns, name, t)
	s.columns = append(s.columns, c)
	return c.Ref()
}

func (s *stamping) replace(e scalar.Expr) scalar.Expr {
	switch signature, _ := e.Signature(); {
	case e.Op == scalar.OpCast && e.Args[0].Equal(s.time):
		return timeAs(e, s.time)
	case !signature.Volatile:
		return e
	case readsTime(e):
		return timeAs(e, s.time)
	case len(e.Args) > 0:
		s.err = sql.Unsupported("the volatile function " + string(e.Op) + " with arguments in a streaming query").
			WithHint("Compute it from random(), as in low + floor(random() * (high - low + 1)).")
		return e
	default:
		s.spec.Calls = append(s.spec.Calls, e)
		return s.add(string(e.Op), e.Type)
	}
}

func (s *stamping) output(in Stream, use timeUse) Stream {
	out := in
	out.Columns = s.columns
	if use == asValue {
		return out
	}
	out.eventTimes = map[int]origins{s.time.Column: {}}
	if use == toLookUp {
		maps.Copy(out.eventTimes, in.eventTimes)
	} else {
		out.bounds = nil
	}
	return out
}
