package operator

import (
	"math"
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
	// passed is the most filters that any row has passed.
	passed int

	selected []int32
	failures []eval.Failure // by row of the input
	out      batch.Batch
	survived *batch.Batch

	// room is shared by all the expressions, and pieceRows is how many rows are expected to fit in it.
	room      eval.Room
	pieceRows int
	piece     *batch.Batch
}

// pieceBytes is the room for several rows. One row alone gets eval.MaxRowBytes.
const pieceBytes = 8 * batch.TargetBytes

// A step evaluates expressions over some columns of the selected rows.
type step struct {
	columns  []int
	programs []*eval.Program
	view     batch.Batch
	gathered *batch.Batch
}

// NewCalc returns the operator for a jobgraph.Calc.
func NewCalc(env Env) (Operator, error) {
	c := &calc{env: env, survived: batch.New(env.Spec.Types()), pieceRows: math.MaxInt32}
	env.Meter.Watch(func() int { return c.room.Used })
	for _, condition := range env.Spec.Calc.Filters {
		filter, err := c.newStep([]scalar.Expr{condition})
		if err != nil {
			return nil, err
		}
		c.filters = append(c.filters, filter)
	}
	var err error
	c.project, err = c.newStep(env.Spec.Calc.Exprs)
	return c, err
}

func (c *calc) newStep(exprs []scalar.Expr) (*step, error) {
	env := c.env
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
		program.Share(&c.room)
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

// Process takes fewer rows at a time while they make long values, so only a row's own size can fail it.
func (c *calc) Process(_ int, b *batch.Batch) error {
	for from := 0; from < b.Len; {
		piece := c.pieceOf(b, from)
		if !c.evaluate(piece) {
			c.pieceRows = max(1, piece.Len/4)
			continue
		}
		if c.room.Used < pieceBytes/4 && c.pieceRows < b.Len {
			c.pieceRows *= 2
		}
		if err := c.emit(piece); err != nil {
			return err
		}
		from += piece.Len
	}
	return nil
}

func (c *calc) FiltersPassed() int { return c.passed }

func (c *calc) pieceOf(b *batch.Batch, from int) *batch.Batch {
	if from == 0 && b.Len <= c.pieceRows {
		return b
	}
	if c.piece == nil {
		c.piece = batch.New(b.Types())
	}
	c.piece.Reset()
	c.piece.AppendRange(b, from, min(from+c.pieceRows, b.Len))
	return c.piece
}

// evaluate reports false if b has several rows, and they do not fit the room together.
func (c *calc) evaluate(b *batch.Batch) bool {
	c.room = eval.Room{Limit: pieceBytes}
	if b.Len == 1 {
		c.room.Limit = eval.MaxRowBytes
	}
	c.selected, c.failures = batch.AllRows(c.selected, b.Len), c.failures[:0]
	for i, filter := range c.filters {
		if c.filter(filter, b); len(c.selected) == 0 {
			break
		}
		c.passed = max(c.passed, i+1)
	}
	if len(c.selected) > 0 {
		c.compute(b)
	} else {
		c.out.Len = 0
	}
	// A column that is only passed on takes no room here, but each mention is copied by whatever follows.
	fits := !c.room.Exceeded() && (c.out.Len == 0 || c.out.Size() <= c.room.Limit)
	if !fits && b.Len == 1 {
		c.failures = append(c.failures, eval.Failure{Err: eval.ErrRowTooLarge})
	}
	return fits || b.Len == 1
}

func (c *calc) emit(b *batch.Batch) error {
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
