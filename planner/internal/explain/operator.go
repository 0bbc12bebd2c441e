package explain

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// An operator is one to describe, with the graph that holds its inputs.
type operator struct {
	*jobgraph.Operator
	graph *jobgraph.Graph
}

// input returns the operator that feeds the given input.
func (op operator) input(position int) operator {
	return operator{op.graph.Operator(op.Inputs[position].Operator), op.graph}
}

// name returns the name of a column of the first input.
func (op operator) name(column int) string { return op.input(0).Columns[column].Name }

// A description is what EXPLAIN says of an operator.
type description struct {
	detail string
	// state says what it keeps and what frees that. It is empty if it keeps nothing.
	state string
	// timing is a sentence on when its rows come out, if they wait for something.
	timing string
}

// Title names an operator in a word or two.
func Title(op *jobgraph.Operator) string {
	title, _ := kindOf(op)
	return title
}

// Detail says what an operator of graph does.
func Detail(graph *jobgraph.Graph, op *jobgraph.Operator) string {
	return describe(operator{op, graph}).detail
}

// State says what an operator of graph keeps, if anything.
func State(graph *jobgraph.Graph, op *jobgraph.Operator) string {
	return describe(operator{op, graph}).state
}

func describe(op operator) description {
	_, describer := kindOf(op.Operator)
	d := describer(op)
	if op.StateTTL != 0 {
		d.state = strings.TrimSuffix(d.state, neverFreed) + ", freed " + duration(op.StateTTL) + " after its key last changed"
	}
	return d
}

// neverFreed ends the state of an operator that grows for ever.
const neverFreed = ", and nothing frees it"

func kindOf(op *jobgraph.Operator) (string, func(operator) description) {
	switch {
	case op.Source != nil:
		return fmt.Sprintf("Source(%s)", op.Source.Table.Name), describeSource
	case op.Values != nil:
		return "Values", func(op operator) description { return description{detail: rowCount(len(op.Values.Rows))} }
	case op.Calc != nil:
		return "Calc", describeCalc
	case op.Union != nil:
		return "Union", func(operator) description { return description{} }
	case op.Generate != nil:
		return "Generate", describeGenerate
	case op.Window != nil:
		return windowTitle(op.Window), describeWindow
	case op.Session != nil:
		return "Session", describeSession
	case op.DropLate != nil:
		return "DropLate", func(op operator) description { return description{detail: "by " + op.name(op.DropLate.EventTime)} }
	case op.Aggregate != nil:
		return aggregateTitle(op.Aggregate), describeAggregate
	case op.Join != nil:
		return joinTitle(op.Join), describeJoin
	case op.TopN != nil:
		return "TopN", describeTopN
	case op.Over != nil:
		return "Over", describeOver
	case op.Stamp != nil:
		return "Stamp", describeStamp
	case op.ClockFilter != nil:
		return "ClockFilter", describeClockFilter
	case op.Sort != nil:
		return "Sort", describeSort
	case op.Limit != nil:
		return "Limit", func(op operator) description { return description{detail: rowRange(op.Limit.Offset, op.Limit.Count)} }
	default:
		return "Sink", func(op operator) description { return description{detail: "into " + string(op.Sink.Kind)} }
	}
}

func describeCalc(op operator) description {
	text := list(op.Calc.Exprs, func(i int, e scalar.Expr) string { return named(e.Format(op.name), op.Columns[i].Name) })
	if len(op.Calc.Filters) > 0 {
		text += " where " + strings.Join(each(op.Calc.Filters, func(_ int, e scalar.Expr) string { return e.Format(op.name) }), ", then ")
	}
	return description{detail: text}
}
