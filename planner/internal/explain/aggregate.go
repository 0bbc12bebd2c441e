package explain

import (
	"fmt"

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
		name = op.input(0).name
	}
	keys := list(spec.Keys, func(i, _ int) string { return op.Columns[i].Name })
	d := description{detail: grouping(keys, spec.Calls, name)}
	if spec.Phase != jobgraph.Partial {
		d.state = aggregateState(spec)
	}
	if spec.Once {
		d.timing = "A window's rows come out once, when the watermark reaches its end or the input ends."
	}
	return d
}

func aggregateState(spec *jobgraph.Aggregate) string {
	kept := "one entry for each group"
	if len(spec.Keys) == 0 {
		kept = "one entry"
	}
	keepsValues := false
	for _, call := range spec.Calls {
		keepsValues = keepsValues || call.Distinct || spec.Retracts && (call.Func == "min" || call.Func == "max")
	}
	if keepsValues {
		kept += " and one for each distinct value"
	}
	switch {
	case spec.Closing != nil:
		return kept + ", freed when the watermark closes the window"
	case len(spec.Keys) == 0 && !keepsValues:
		return kept
	case spec.Retracts:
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
	return text + ": " + list(calls, func(_ int, call scalar.Aggregate) string {
		args := "*"
		if len(call.Args) > 0 {
			args = list(call.Args, func(_ int, column int) string { return name(column) })
		}
		if call.Distinct {
			args = "DISTINCT " + args
		}
		if call.Filter != nil {
			return fmt.Sprintf("%s(%s) FILTER (WHERE %s)", call.Func, args, name(*call.Filter))
		}
		return fmt.Sprintf("%s(%s)", call.Func, args)
	})
}
