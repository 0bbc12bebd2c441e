package report

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// telling is how many rows in a row an operator that has passed others must drop for that to be mentioned.
const telling = 1000

// checkDrops finds the filters and joins that let no row through.
func (j *Job) checkDrops() {
	if !j.whole() || j.Error != nil { // A row that fails an operator does not come out of it either.
		return
	}
	// Counts start again with each attempt, so an operator that is selective can look like one that never passed a row.
	never := !j.Restored || j.RowsWritten == 0
	for _, p := range j.places() {
		dropped := p.Settled[0] - p.Total.Rejected
		if p.Total.RowsOut > 0 || dropped <= 0 || !never && dropped < telling {
			j.checkRecentDrops(p)
			continue
		}
		if text, remedy := j.explainDrops(p, dropped); text != nil {
			j.find(DropsAll, never && j.starvesSink(p), p.ID, text, remedy)
		}
	}
}

func (j *Job) explainDrops(p place, dropped int64) (text, remedy sentences) {
	switch spec := p.spec; {
	case spec.Calc != nil && p.FiltersPassed < len(spec.Calc.Filters):
		text = say("The filter %s drops every row: it has had %s at %s, and passed none.", j.filterText(p, p.FiltersPassed), count(dropped, "row"), p)
		if p.FiltersPassed > 0 {
			text = say("The filter %s drops every row that passes the conditions before it: %s has had %s, and passed none.",
				j.filterText(p, p.FiltersPassed), p, count(dropped, "row"))
		}
		return text, say("Compare the condition with a SELECT of the input. Mind case, spaces and units, and that a comparison with NULL is never true.")
	case spec.ClockFilter != nil && len(spec.ClockFilter.Enter) == 0:
		return say("The condition on now() drops every row: %s %s, and has shown none of %s.", p, p.Detail, count(dropped, "row")),
			say("The rows are too old for the condition, or their time is NULL. Widen it, or check their time zone and unit.")
	case spec.Join != nil && p.Settled[1] > 0 && p.Released && (spec.Join.AsOf != jobgraph.AsOfEnd || p.Watermark == batch.EndOfTime):
		return explainJoin(p)
	default:
		return nil, nil
	}
}

func explainJoin(p place) (text, remedy sentences) {
	text = say("The join drops every row: %s, %s, has had %s from the left and %s from the right.",
		p, p.Detail, count(p.Settled[0], "row"), grouped(p.Settled[1]))
	switch p.spec.Join.Kind {
	case logical.AntiJoin:
		return text.and("Every left row has a match, and it keeps only those that have none."),
			say("Check the condition of the NOT EXISTS, NOT IN or EXCEPT. One NULL in the subquery of a NOT IN drops every row.")
	case logical.InnerJoin, logical.SemiJoin:
		return text.and("No two of them have matched."),
			say("Compare the keys, and any times, of the two sides. Mind case and spaces, and that NULL equals nothing.").
				and("A LEFT JOIN shows the rows that find no match.")
	default:
		return nil, nil
	}
}

// checkRecentDrops points out a filter that used to pass rows. One for rare events looks the same, so it is no problem.
func (j *Job) checkRecentDrops(p place) {
	dropped := p.Recent.RowsIn - p.Recent.Rejected - (p.Inputs[0] - p.Settled[0])
	if j.Live && p.spec.Calc != nil && len(p.spec.Calc.Filters) > 0 && p.Recent.RowsOut == 0 && dropped >= telling {
		j.find(DropsAll, false, p.ID, say("%s has passed rows before, but none of the last %s: %s.", p, grouped(dropped), p.Detail),
			say("If matches should not be that rare, see whether the input has changed."))
	}
}

func (j *Job) filterText(p place, filter int) string {
	columns := j.Graph.Operator(p.spec.Inputs[0].Operator).Columns
	return p.spec.Calc.Filters[filter].Format(func(column int) string { return columns[column].Name })
}

// starvesSink reports whether no row can reach the sink while none leaves p, given the other operators that have passed none.
func (j *Job) starvesSink(p place) bool {
	starved := map[int]bool{p.ID: true}
	for _, next := range j.places() {
		isStarved := func(input jobgraph.Input) bool { return starved[input.Operator] }
		flows := func(input jobgraph.Input) bool {
			return !isStarved(input) && j.placeOf(input.Operator).Total.RowsOut > 0
		}
		inputs := next.spec.Inputs
		if !slices.ContainsFunc(inputs, isStarved) {
			continue
		}
		switch join := next.spec.Join; {
		case next.spec.Sink != nil:
			return true
		case join == nil || join.Kind == logical.FullJoin:
			starved[next.ID] = !slices.ContainsFunc(inputs, flows)
		case join.Kind == logical.InnerJoin || join.Kind == logical.SemiJoin:
			starved[next.ID] = true
		case join.Kind == logical.RightJoin:
			starved[next.ID] = isStarved(inputs[1])
		default:
			starved[next.ID] = isStarved(inputs[0])
		}
	}
	return false
}

// checkInput names the tables that have yet to give a row.
func (j *Job) checkInput() {
	if !j.whole() || j.Restored && j.RowsRead > 0 {
		return
	}
	for _, p := range j.places() {
		if source := p.spec.Source; source != nil && p.Total.RowsOut == 0 && p.Total.Rejected == 0 {
			remedy := say("See what it holds with a SELECT.")
			switch source.Table.Kind {
			case catalog.External:
				remedy = remedy.and("Check the options that say where it is, and where reading starts.")
			case catalog.Sink:
				remedy = say("See why its query has written none: EXPLAIN STREAMING QUERY %s;", scalar.QuoteName(source.Table.Name))
			}
			j.find(NoInput, false, p.ID, say("No row has come from table %q.", source.Table.Name), remedy)
		}
	}
}
