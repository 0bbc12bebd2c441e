package physical

import (
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// calc makes one operator of a projection and the Filter below it, if there is one. With no exprs it keeps the output columns.
func (b *Builder) calc(input logical.Node, output []logical.Column, exprs []scalar.Expr) (Stream, error) {
	var conditions []scalar.Expr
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
		for _, c := range output {
			exprs = append(exprs, c.Ref())
		}
	}
	spec := &jobgraph.Calc{}
	for _, condition := range inTestingOrder(conditions) {
		spec.Filters = append(spec.Filters, condition.Renumber(in.Position))
	}
	for _, e := range exprs {
		spec.Exprs = append(spec.Exprs, e.Renumber(in.Position))
	}
	return b.add(jobgraph.Operator{Calc: spec}, in.through(output, exprs), b.forward(in)), nil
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
