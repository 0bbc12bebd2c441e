package physical

import (
	"reflect"
	"slices"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// shared lowers a plan for its first reader, and gives each reader its columns of that.
func (b *Builder) shared(n *logical.Shared) (Stream, error) {
	in, ok := b.lowered[n.Plan]
	if !ok {
		var err error
		if in, err = b.Lower(n.Plan); err != nil {
			return Stream{}, err
		}
		b.lowered[n.Plan] = in
	}
	return b.pick(in, n.Output), nil
}

// pick narrows a stream to some of its columns.
func (b *Builder) pick(in Stream, columns []logical.Column) Stream {
	if slices.Equal(in.Columns, columns) {
		return in
	}
	spec := &jobgraph.Calc{}
	for _, c := range columns {
		spec.Exprs = append(spec.Exprs, c.Ref().Renumber(in.Position))
	}
	return b.add(jobgraph.Operator{Calc: spec}, in.through(columns, refs(columns)), b.forward(in))
}

func refs(columns []logical.Column) []scalar.Expr {
	exprs := make([]scalar.Expr, len(columns))
	for i, c := range columns {
		exprs[i] = c.Ref()
	}
	return exprs
}

// twin returns the id of an operator that already computes what op would, or 0. An ad-hoc statement has none,
// because a join that reads one source on both sides has to store both.
func (b *Builder) twin(op jobgraph.Operator) int {
	if !b.Streaming || !repeatable(&op) {
		return 0
	}
	sameType := func(a, b jobgraph.Column) bool { return a.Type == b.Type }
	for _, task := range b.Tasks {
		for _, other := range task.Operators {
			if !slices.EqualFunc(op.Columns, other.Columns, sameType) {
				continue
			}
			if op.ID, op.Columns = other.ID, other.Columns; reflect.DeepEqual(op, other) {
				return other.ID
			}
		}
	}
	return 0
}

// repeatable reports whether two copies of an operator would give the same rows.
func repeatable(op *jobgraph.Operator) bool {
	var exprs []scalar.Expr
	switch {
	case op.Calc != nil:
		exprs = slices.Concat(op.Calc.Filters, op.Calc.Exprs)
	case op.Values != nil:
		exprs = slices.Concat(op.Values.Rows...)
	}
	return op.Stamp == nil && !slices.ContainsFunc(exprs, scalar.Expr.Volatile)
}

// spareTimelessBranches stops a source from rejecting a time far ahead if some branch of the job uses no event time,
// and so takes every row. Such a time still moves no watermark, and in the other branches its row waits for it.
func (b *Builder) spareTimelessBranches() {
	timeless := map[int]bool{}
	for _, op := range slices.Backward(b.operators()) {
		judges := op.DropLate != nil || op.Window != nil && op.Window.DropsLate || op.Join != nil && op.Join.AsOf == jobgraph.AsOfEventTime
		if op.Sink != nil || timeless[op.ID] && !judges {
			for _, input := range op.Inputs {
				timeless[input.Operator] = true
			}
		}
		if op.Source != nil && timeless[op.ID] {
			op.Source.JudgesTime = false
		}
	}
}

// operators returns all operators, each after its inputs.
func (b *Builder) operators() (all []jobgraph.Operator) {
	for _, task := range b.Tasks {
		all = append(all, task.Operators...)
	}
	return all
}
