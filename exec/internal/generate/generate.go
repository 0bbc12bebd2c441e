// Package generate runs set-returning functions. It keeps no state: a retraction makes the same rows as its row did,
// with the same weight. Each row made carries the watermark and the position of the row that it came from.
package generate

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A function lists the rows for one set of arguments.
type function interface {
	// start begins a list. The arguments last until the next start. A list that has begun cannot fail.
	start(args []types.Value) *sql.Error
	// next sets the results to the next row, if there is one. They last until the next call.
	next(results []types.Value) bool
}

type generate struct {
	operator.Streamlined
	env      operator.Env
	spec     *jobgraph.Generate
	function function
	programs []*eval.Program

	// The rest describes the batch at hand, and is reused.
	in       *batch.Batch
	vectors  []*batch.Vector
	failures map[int]*sql.Error
	args     []types.Value
	// added holds the function's results, then the ordinality if there is one.
	added []types.Value
	// origins holds the input row of each row of made, and size is about how many bytes repeating those takes.
	origins             []int32
	size                int
	made, repeated      *batch.Batch
	repeatedView, whole batch.Batch
}

// New returns the operator for a jobgraph.Generate.
func New(env operator.Env) (operator.Operator, error) {
	spec, columnTypes := env.Spec.Generate, env.Spec.Types()
	function, args, err := newFunction(spec)
	if err != nil {
		return nil, err
	}
	g := &generate{
		env: env, spec: spec, function: function, failures: map[int]*sql.Error{},
		vectors: make([]*batch.Vector, len(args)), args: make([]types.Value, len(args)),
		repeated: batch.New(columnTypes[:len(spec.Repeated)]), made: batch.New(columnTypes[len(spec.Repeated):]),
	}
	g.added = make([]types.Value, len(g.made.Cols))
	for _, arg := range args {
		program, err := eval.Compile(arg, env.Now)
		if err != nil {
			return nil, err
		}
		g.programs = append(g.programs, program)
	}
	return g, nil
}

func (g *generate) Process(_ int, b *batch.Batch) error {
	g.load(b)
	for row := range b.Len {
		var err error
		if failure := g.start(row); failure != nil {
			err = g.reject(row, failure)
		} else {
			err = g.expand(row)
		}
		if err != nil {
			return err
		}
	}
	return g.emit()
}

// load computes the arguments for a batch.
func (g *generate) load(b *batch.Batch) {
	clear(g.failures)
	for i, program := range g.programs {
		var failures []eval.Failure
		g.vectors[i], failures = program.Eval(b)
		for _, failure := range failures {
			if g.failures[failure.Row] == nil {
				g.failures[failure.Row] = failure.Err
			}
		}
	}
	cols := g.repeatedView.Cols[:0]
	for _, column := range g.spec.Repeated {
		cols = append(cols, b.Cols[column])
	}
	g.in, g.repeatedView = b, *b
	g.repeatedView.Cols = cols
}

func (g *generate) start(row int) *sql.Error {
	if failure := g.failures[row]; failure != nil {
		return failure
	}
	for i, v := range g.vectors {
		g.args[i] = v.View(row)
	}
	if failure := g.function.start(g.args); failure != nil || g.spec.MaxRows == 0 {
		return failure
	}
	// A row is rejected whole, so it is measured before any of it goes out.
	for count := int64(1); g.function.next(g.added); count++ {
		if count > g.spec.MaxRows {
			return sql.Errorf(sql.ProgramLimitExceeded, "%s makes more than %d rows for one row", g.spec.Func, g.spec.MaxRows)
		}
	}
	return g.function.start(g.args)
}

// reject first emits the rows before the failure, since a LIMIT may want no more.
func (g *generate) reject(row int, failure *sql.Error) error {
	if err := g.emit(); err != nil {
		return err
	}
	return g.env.Reject(operator.RejectRow(operator.Expression, failure, g.in, row, g.env.Inputs[0]))
}

func (g *generate) expand(row int) error {
	size := 0
	for _, v := range g.repeatedView.Cols {
		if len(v.Offsets) > 0 {
			size += len(v.Bytes(row))
		}
	}
	count := int64(0)
	for g.function.next(g.added) {
		if count++; g.spec.Ordinality {
			g.added[len(g.added)-1] = types.Value{Int: count}
		}
		if err := g.add(row, size); err != nil {
			return err
		}
	}
	if count > 0 || !g.spec.Outer {
		return nil
	}
	for i := range g.added {
		g.added[i] = types.Value{Null: true}
	}
	return g.add(row, size)
}

func (g *generate) add(row, size int) error {
	g.made.AppendValues(g.added...)
	g.origins, g.size = append(g.origins, int32(row)), g.size+size
	if g.size >= batch.TargetBytes || g.made.Full(g.env.BatchRows) {
		return g.emit()
	}
	return nil
}

func (g *generate) emit() error {
	if len(g.origins) == 0 {
		return nil
	}
	g.repeated.AppendRows(&g.repeatedView, g.origins)
	cols := append(append(g.whole.Cols[:0], g.repeated.Cols...), g.made.Cols...)
	g.whole = *g.repeated
	g.whole.Cols = cols
	err := g.env.Emit(&g.whole)
	g.repeated.Reset()
	g.made.Reset()
	g.origins, g.size = g.origins[:0], 0
	return err
}
