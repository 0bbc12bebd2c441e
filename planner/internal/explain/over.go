package explain

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

func describeOver(op operator) description {
	spec := op.Over
	d := description{
		detail: overCalls(spec.Calls, op.name) + arrangement(spec.Partition, spec.Order, op.name),
		timing: releasing(spec.Arrangement, op.name),
	}
	const reachable = "the rows that a frame can still reach, trimmed by the watermark"
	switch {
	case spec.KeepsAllRows():
		d.state = "every row" + freeing(spec.Arrangement)
	case spec.FreesPartitions() || len(spec.Partition) == 0:
		d.state = reachable
	default:
		d.state = reachable + "; an entry for each partition stays" + neverFreed
	}
	return d
}

func describeOverNode(n *logical.Over, name func(int) string) string {
	return "Over " + overCalls(n.Calls, name) + arrangement(n.Partition, n.Order, name)
}

func overCalls(calls []logical.OverCall, name func(int) string) string {
	return list(calls, func(_ int, call logical.OverCall) string {
		args := each(call.Args, func(_, column int) string { return name(column) })
		if len(call.Direct) > 0 {
			first := min(1, len(args))
			constants := each(call.Direct, func(_ int, e scalar.Expr) string { return e.Format(nil) })
			args = slices.Insert(args, first, constants...)
		}
		if call.Func == "count" && len(args) == 0 {
			args = []string{"*"}
		}
		text := call.Func + "(" + strings.Join(args, ", ") + ")"
		if call.Filter != nil {
			text += " FILTER (WHERE " + name(*call.Filter) + ")"
		}
		if call.UsesFrame() {
			text += " " + frame(call.Frame)
		}
		return text
	})
}

func frame(f logical.Frame) string {
	end := func(b logical.Bound, far logical.BoundKind) string {
		switch {
		case b.Kind == logical.Unbounded:
			return strings.ToUpper(string(b.Kind + " " + far))
		case b.Offset != nil:
			return b.Offset.Format(nil) + " " + strings.ToUpper(string(b.Kind))
		default:
			return strings.ToUpper(string(b.Kind))
		}
	}
	unit := "ROWS"
	if f.Range {
		unit = "RANGE"
	}
	return unit + " BETWEEN " + end(f.Start, logical.Preceding) + " AND " + end(f.End, logical.Following)
}
