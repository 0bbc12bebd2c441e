package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// calc makes one operator of a projection and the Filter below it, if there is one. With no exprs it keeps the output columns.
// What is volatile in a streaming query goes to operators ahead of it.
func (b *Builder) calc(input logical.Node, output []logical.Column, exprs []scalar.Expr) (Stream, error) {
	var conditions []scalar.Expr
	var use timeUse
	if marked, ok := input.(*stampUse); ok {
		input, use = marked.input, marked.use
	}
	if filter, ok := input.(*logical.Filter); ok {
		input, conditions = filter.Input, filter.Condition.Conjuncts()
	}
	var in Stream
	var err error
	if scan, ok := input.(*logical.Scan); ok {
		in = b.scan(scan, conditions)
	} else if in, err = b.Lower(input); err != nil {
		return Stream{}, err
	}
	if exprs == nil {
		exprs = refs(output)
	}
	if b.Streaming {
		if in, conditions, err = b.filterByClock(in, conditions); err != nil {
			return Stream{}, err
		}
		if in, conditions, exprs, err = b.stamp(in, conditions, exprs, use); err != nil {
			return Stream{}, err
		}
	}
	return b.addCalc(in, conditions, output, exprs), nil
}

func (b *Builder) addCalc(in Stream, conditions []scalar.Expr, output []logical.Column, exprs []scalar.Expr) Stream {
	spec := &jobgraph.Calc{}
	for _, condition := range inTestingOrder(conditions) {
		spec.Filters = append(spec.Filters, condition.Renumber(in.Position))
	}
	for _, e := range exprs {
		spec.Exprs = append(spec.Exprs, e.Renumber(in.Position))
	}
	return b.add(jobgraph.Operator{Calc: spec}, in.through(output, exprs), b.forward(in))
}

// inTestingOrder tests the conditions that cannot fail first and together, then each other one
// on the rows that are left.
func inTestingOrder(conditions []scalar.Expr) []scalar.Expr {
	safe := slices.DeleteFunc(slices.Clone(conditions), scalar.Expr.CanFail)
	risky := slices.DeleteFunc(slices.Clone(conditions), func(e scalar.Expr) bool { return !e.CanFail() })
	if len(safe) == 0 {
		return risky
	}
	return slices.Insert(risky, 0, scalar.And(safe...))
}
