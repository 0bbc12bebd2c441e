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
	// project computes the outputs that are not among the tested.
	project *step
	tested  []tested
	// passed is the most filters that any row has passed.
	passed int

	selected []int32
	kept     []int32        // by place in selected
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

// A tested is an output that the last filter computes anyway, as in SELECT f(a) WHERE f(a) > 0.
type tested struct {
	position int
	values   *batch.Vector
}

// NewCalc returns the operator for a jobgraph.Calc.
func NewCalc(env Env) (Operator, error) {
	c := &calc{env: env, survived: batch.New(env.Spec.Types()), pieceRows: math.MaxInt32}
	env.Meter.Watch(func() int { return c.room.Used })
	filters := env.Spec.Calc.Filters
	var outputs, operands []scalar.Expr
	for position, e := range env.Spec.Calc.Exprs {
		if len(filters) > 0 && isOperand(e, filters[len(filters)-1]) {
			operands, c.tested = append(operands, e), append(c.tested, tested{position, batch.NewVector(e.Type)})
		} else {
			outputs = append(outputs, e)
		}
	}
	for i := range filters {
		exprs := filters[i : i+1]
		if i == len(filters)-1 {
			exprs = slices.Concat(exprs, operands)
		}
		filter, err := c.newStep(exprs)
		if err != nil {
			return nil, err
		}
		c.filters = append(c.filters, filter)
	}
	var err error
	c.project, err = c.newStep(outputs)
	return c, err
}

// isOperand reports whether testing a condition computes e for every row, and computing it again would give the same.
func isOperand(e, condition scalar.Expr) bool {
	if _, isCall := condition.Signature(); !isCall || len(e.Args) == 0 || !slices.ContainsFunc(condition.Args, e.Equal) {
		return false
	}
	stable := !e.Volatile()
	e.Walk(func(part scalar.Expr) { stable = stable && part.Op != scalar.OpSystem })
	return stable
}

func (c *calc) newStep(exprs []scalar.Expr) (*step, error) {
	env := c.env
	s := &step{columns: scalar.Expr{Args: exprs}.Columns()}
	columnTypes := make([]types.Type, len(s.columns))
	for i, column := range s.columns {
		columnTypes[i] = env.Inputs[0][column].Type
	}
	s.gathered = batch.New(columnTypes)
	renumbered := scalar.Expr{Args: exprs}.Renumber(func(column int) int { return slices.Index(s.columns, column) })
	var err error
	s.programs, err = eval.CompileTogether(renumbered.Args, env.Now)
	for _, program := range s.programs {
		program.Share(&c.room)
	}
	return s, err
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
	if c.failures = c.failures[:0]; len(c.selected) != b.Len || len(c.filters) > 0 {
		c.selected = batch.AllRows(c.selected, b.Len)
	}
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
	in := filter.input(b, c.selected)
	passes, failures := filter.programs[0].Eval(in)
	c.note(failures)
	kept, count := slices.Grow(c.kept[:0], in.Len)[:in.Len], 0
	for i, passed := range passes.Bools[:in.Len] {
		if kept[count] = int32(i); passed {
			count++
		}
	}
	if c.kept = kept[:count]; passes.MayHaveNulls() {
		c.kept = slices.DeleteFunc(c.kept, func(i int32) bool { return passes.IsNull(int(i)) })
	}
	for i, program := range filter.programs[1:] {
		values, _ := program.Eval(in) // A row that fails here has failed the filter.
		c.tested[i].values.Reset()
		c.tested[i].values.AppendRows(values, c.kept)
	}
	for to, from := range c.kept {
		c.selected[to] = c.selected[from]
	}
	c.selected = c.selected[:len(c.kept)]
}

func (c *calc) compute(b *batch.Batch) {
	in := c.project.input(b, c.selected)
	cols := c.out.Cols[:0]
	for _, program := range c.project.programs {
		result, failures := program.Eval(in)
		c.note(failures)
		cols = append(cols, result)
	}
	for _, t := range c.tested {
		cols = slices.Insert(cols, t.position, t.values)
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
