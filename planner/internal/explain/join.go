package explain

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
)

func joinTitle(spec *jobgraph.Join) string {
	switch {
	case spec.AsOf != "":
		return "TemporalJoin"
	case spec.Interval != nil:
		return "IntervalJoin"
	case spec.Closing != nil:
		return "WindowJoin"
	default:
		return "Join"
	}
}

func describeJoin(op operator) description {
	spec := op.Join
	d := description{detail: string(spec.Kind)}
	if conditions := joinConditions(op); len(conditions) > 0 {
		d.detail += " on " + strings.Join(conditions, " AND ")
	}
	if leading := spec.Leading; leading != nil {
		columns := op.input(leading.Side).Columns
		d.detail += ", dropping pairs beaten in " + ordering([]logical.SortKey{leading.Order}, func(c int) string { return columns[c].Name })
	}
	const both = "the rows of both sides"
	switch {
	case spec.AsOf != "":
		describeTemporalJoin(op, &d)
	case spec.Interval != nil:
		d.state = both + ", each freed when the watermark is past the last time that it can match"
		if spec.Kind != "inner" && spec.Kind != "semi" {
			d.timing = "A row with no match comes out once the watermarks of both sides are past the last time that it can match."
		}
	case spec.Closing != nil:
		d.state = both + ", freed when the watermark closes the window"
		if spec.Once {
			d.timing = "A window's rows are joined once, when the watermarks of both sides reach its end or the inputs end."
		}
	case spec.Sides[0].Retracts && spec.Sides[1].Retracts:
		d.state = both + ", freed when they are deleted"
	default:
		d.state = both + neverFreed
	}
	return d
}

func describeTemporalJoin(op operator, d *description) {
	spec := op.Join
	switch spec.AsOf {
	case jobgraph.AsOfEventTime:
		d.detail += " as of " + op.name(*spec.Sides[0].EventTime)
		d.state = "left rows and old versions, freed by the watermark, and the last version of each key"
		d.timing = "A row is joined with its version once the watermarks of both sides are past its time."
		return
	case jobgraph.AsOfEnd:
		d.timing = "Rows are joined once the table after JOIN has been read to its end."
	}
	d.detail += " as of now"
	d.state = "the present version of each key"
	if spec.Sides[0].Retracts {
		d.state += ", and the version that each left row met, freed when that row is deleted"
	}
}

func joinConditions(op operator) []string {
	spec, left, right := op.Join, op.input(0).Columns, op.input(1).Columns
	conditions := each(spec.NullsMatch, func(i int, nullsMatch bool) string {
		equals := " = "
		if nullsMatch {
			equals = " IS NOT DISTINCT FROM "
		}
		return left[spec.Sides[0].Keys[i]].Name + equals + right[spec.Sides[1].Keys[i]].Name
	})
	if spec.Interval != nil {
		conditions = append(conditions, fmt.Sprintf("right %s - left %s BETWEEN %s AND %s",
			right[*spec.Sides[1].EventTime].Name, left[*spec.Sides[0].EventTime].Name,
			duration(spec.Interval.Least), duration(spec.Interval.Greatest)))
	}
	if spec.Condition != nil {
		conditions = append(conditions, spec.Condition.Format(func(column int) string {
			if column < len(left) {
				return left[column].Name
			}
			return right[column-len(left)].Name
		}))
	}
	return conditions
}

// leaders says which rows an exchange drops, if any.
func leaders(graph *jobgraph.Graph, input jobgraph.Input) string {
	spec := input.Leaders
	if spec == nil {
		return ""
	}
	name := func(column int) string { return graph.Operator(input.Operator).Columns[column].Name }
	text := ", dropping rows beaten in " + ordering([]logical.SortKey{spec.Order}, name)
	group := each(spec.Group, func(_, column int) string { return name(column) })
	if spec.Window != nil {
		group = append(group, "window")
	}
	if len(group) > 0 {
		text += " within their " + strings.Join(group, ", ")
	}
	return text
}
