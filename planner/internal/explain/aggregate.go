package explain

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
)

func aggregateTitle(spec *jobgraph.Aggregate) string {
	switch spec.Phase {
	case jobgraph.Partial:
		return "PartialAggregate"
	case jobgraph.Final:
		return "FinalAggregate"
	default:
		return "Aggregate"
	}
}

func describeAggregate(op operator) description {
	spec, name := op.Aggregate, op.name
	if spec.Phase == jobgraph.Final {
		partial := op.input(0)
		if partial.Window != nil {
			partial = partial.input(0)
		}
		name = partial.name
	}
	keys := list(spec.Keys, func(i, _ int) string { return op.Columns[i].Name })
	d := description{detail: grouping(keys, spec.Calls, name)}
	if spec.Phase != jobgraph.Partial {
		d.state = aggregateState(spec, op.StateTTL != 0)
	}
	if spec.Once {
		d.timing = "A window's rows come out once, when the watermark reaches its end or the input ends."
	}
	return d
}

func aggregateState(spec *jobgraph.Aggregate, expires bool) string {
	kept := "one entry for each group"
	if len(spec.Keys) == 0 {
		kept = "one entry"
	}
	keepsValues := expires && spec.Retracts
	for i := range spec.Calls {
		keepsValues = keepsValues || spec.KeepsValues(i)
	}
	if keepsValues {
		kept += " and one for each distinct value"
	}
	switch {
	case spec.Closing != nil:
		return kept + ", freed when the watermark closes the window"
	case len(spec.Keys) == 0 && !keepsValues:
		return kept
	case spec.Retracts && !expires:
		return kept + ", freed when its rows are deleted"
	default:
		return kept + neverFreed
	}
}

func grouping(keys string, calls []scalar.Aggregate, name func(int) string) string {
	text := "by " + keys
	if len(calls) == 0 {
		return text
	}
	return text + ": " + list(calls, func(_ int, call scalar.Aggregate) string { return aggregateText(call, name) })
}

func aggregateText(call scalar.Aggregate, name func(int) string) string {
	args := "*"
	if len(call.Args) > 0 {
		args = list(call.Args, func(_ int, column int) string { return name(column) })
	}
	if call.Distinct {
		args = "DISTINCT " + args
	}
	switch {
	case scalar.IsOrderedSet(call.Func):
		direct := strings.Join(each(call.Direct, func(_ int, e scalar.Expr) string { return e.Format(name) }), ", ")
		args = direct + ") WITHIN GROUP (ORDER BY " + ordering(call.OrderBy, name)
	case len(call.OrderBy) > 0:
		args += " ORDER BY " + ordering(call.OrderBy, name)
	}
	if call.Filter != nil {
		return fmt.Sprintf("%s(%s) FILTER (WHERE %s)", call.Func, args, name(*call.Filter))
	}
	return fmt.Sprintf("%s(%s)", call.Func, args)
}
