package operator

import (
	"slices"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// calc filters and projects. It narrows a selection of rows step by step, and each step copies
// only the selected rows of the columns that it reads, so a row that is filtered out can never fail.
type calc struct {
	Streamlined
	env     Env
	filters []*step
	project *step

	selected []int32
	failures []eval.Failure // by row of the input
	out      batch.Batch
	survived *batch.Batch
}

// A step evaluates expressions over some columns of the selected rows.
type step struct {
	columns  []int
	programs []*eval.Program
	view     batch.Batch
	gathered *batch.Batch
}

// NewCalc returns the operator for a jobgraph.Calc.
func NewCalc(env Env) (Operator, error) {
	c := &calc{env: env, survived: batch.New(env.Spec.Types())}
	for _, condition := range env.Spec.Calc.Filters {
		filter, err := newStep(env, []scalar.Expr{condition})
		if err != nil {
			return nil, err
		}
		c.filters = append(c.filters, filter)
	}
	var err error
	c.project, err = newStep(env, env.Spec.Calc.Exprs)
	return c, err
}

func newStep(env Env, exprs []scalar.Expr) (*step, error) {
	s := &step{columns: scalar.Expr{Args: exprs}.Columns()}
	columnTypes := make([]types.Type, len(s.columns))
	for i, column := range s.columns {
		columnTypes[i] = env.Inputs[0][column].Type
	}
	s.gathered = batch.New(columnTypes)
	for _, e := range exprs {
		program, err := eval.Compile(e.Renumber(func(column int) int { return slices.Index(s.columns, column) }), env.Now)
		if err != nil {
			return nil, err
		}
		s.programs = append(s.programs, program)
	}
	return s, nil
}

// input returns the step's columns of the selected rows of b.
func (s *step) input(b *batch.Batch, selected []int32) *batch.Batch {
	cols := s.view.Cols[:0]
	for _, column := range s.columns {
		cols = append(cols, b.Cols[column])
	}
	s.view = *b
	s.view.Cols = cols
	if len(selected) == b.Len {
		return &s.view
	}
	s.gathered.Reset()
	s.gathered.AppendRows(&s.view, selected)
	return s.gathered
}

func (c *calc) Process(_ int, b *batch.Batch) error {
	c.selected, c.failures = batch.AllRows(c.selected, b.Len), c.failures[:0]
	for _, filter := range c.filters {
		if len(c.selected) > 0 {
			c.filter(filter, b)
		}
	}
	if len(c.selected) > 0 {
		c.compute(b)
	} else {
		c.out.Len = 0
	}
	if len(c.failures) > 0 {
		return c.emitAroundFailures(b)
	}
	return c.env.Emit(&c.out)
}

func (c *calc) filter(filter *step, b *batch.Batch) {
	passes, failures := filter.programs[0].Eval(filter.input(b, c.selected))
	c.note(failures)
	kept := 0
	for i, row := range c.selected {
		c.selected[kept] = row
		if passes.Bools[i] && !passes.IsNull(i) {
			kept++
		}
	}
	c.selected = c.selected[:kept]
}

func (c *calc) compute(b *batch.Batch) {
	in := c.project.input(b, c.selected)
	cols := c.out.Cols[:0]
	for _, program := range c.project.programs {
		result, failures := program.Eval(in)
		c.note(failures)
		cols = append(cols, result)
	}
	c.out = *in
	c.out.Cols = cols
}

func (c *calc) note(failures []eval.Failure) {
	for _, failure := range failures {
		c.failures = append(c.failures, eval.Failure{Row: int(c.selected[failure.Row]), Err: failure.Err})
	}
}

// emitAroundFailures rejects each failed row once, for its first failure, and emits the others.
// An ad-hoc statement first emits the rows before the failure, since a LIMIT may want no more.
func (c *calc) emitAroundFailures(b *batch.Batch) error {
	slices.SortStableFunc(c.failures, func(x, y eval.Failure) int { return x.Row - y.Row })
	c.failures = slices.CompactFunc(c.failures, func(x, y eval.Failure) bool { return x.Row == y.Row })

	var survivors []int32
	for i, row := range c.selected {
		earlier, failed := slices.BinarySearchFunc(c.failures, int(row), func(f eval.Failure, row int) int { return f.Row - row })
		if !failed && (!c.env.AdHoc || earlier == 0) {
			survivors = append(survivors, int32(i))
		}
	}
	if len(survivors) > 0 {
		c.survived.Reset()
		c.survived.AppendRows(&c.out, survivors)
		if err := c.env.Emit(c.survived); err != nil {
			return err
		}
	}
	for _, failure := range c.failures {
		if err := c.env.Reject(RejectRow(Expression, failure.Err, b, failure.Row, c.env.Inputs[0])); err != nil {
			return err
		}
	}
	return nil
}
