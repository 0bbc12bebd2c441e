// Package eval computes scalar expressions over batches, one operation at a time for all rows.
// A row that an operation cannot handle becomes a Failure and the rest go on; the caller decides what that means.
// Package scalar has already chosen the overloads and spelled out the casts.
package eval

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Failure is a row for which the expression has no value. Err may be shared, and must not be changed.
type Failure struct {
	Row int
	Err *sql.Error
}

// A Program is a compiled expression with the buffers that it reuses. One goroutine may use it at a time.
type Program struct {
	root   node
	scope  *scope
	first  bool
	pass   pass
	result batch.Vector
	// own is the room unless shared is set.
	own    Room
	shared *Room
}

// A pass is one evaluation of a program.
type pass struct {
	batch *batch.Batch
	room  *Room
	// failures are in the order in which they happened, so a row's first is its cause. Operations
	// further up see a failed row as NULL, and whatever they make of it is thrown away.
	failures []Failure
}

// A node computes one part of an expression.
type node interface {
	// eval returns a column that is valid until the next call. Only rows in live may fail,
	// and the values of the others mean nothing.
	eval(p *pass, live bitmap) *column
}

// Compile prepares e, whose columns are positions in the batch. now is the value of now().
func Compile(e scalar.Expr, now time.Time) (*Program, error) {
	programs, err := CompileTogether([]scalar.Expr{e}, now)
	if err != nil {
		return nil, err
	}
	return programs[0], nil
}

// CompileTogether prepares programs that compute what they have in common once.
// Each batch must go to the first before it goes to any other, and that ends the life of all their results.
func CompileTogether(exprs []scalar.Expr, now time.Time) ([]*Program, error) {
	s, programs := newScope(now), make([]*Program, len(exprs))
	for i, e := range exprs {
		root, _, err := s.compile(e)
		if err != nil {
			return nil, err
		}
		programs[i] = &Program{root: root, scope: s, first: i == 0, result: batch.Vector{Type: e.Type}}
	}
	s.parts = nil
	return programs, nil
}

// Eval computes the expression for each row of b. The failures are sorted by row, at most one for each,
// and those rows are NULL. Both results are read-only, may share b's buffers, and are valid until the next Eval.
func (p *Program) Eval(b *batch.Batch) (*batch.Vector, []Failure) {
	if p.first {
		p.scope.round++
	}
	if in, ok := p.root.(*input); ok && b.Cols[in.position].Type.Equal(p.result.Type) {
		return b.Cols[in.position], nil
	}
	p.own = Room{Limit: maxBatchBytes}
	p.pass = pass{batch: b, room: cmp.Or(p.shared, &p.own), failures: p.pass.failures[:0]}
	out := p.root.eval(&p.pass, nil)
	result := &p.result
	result.Valid = append(result.Valid[:0], out.valid...)
	result.Bools, result.Ints, result.Floats = out.bools, out.ints, out.floats
	result.Decimals, result.Spans = out.decimals, out.spans
	if result.Type.Layout() == types.BytesLayout {
		p.pack(out.texts)
	}
	if len(p.pass.failures) == 0 {
		return result, nil
	}
	slices.SortStableFunc(p.pass.failures, func(a, b Failure) int { return cmp.Compare(a.Row, b.Row) })
	failures := slices.CompactFunc(p.pass.failures, func(a, b Failure) bool { return a.Row == b.Row })
	for _, failure := range failures {
		result.SetNull(failure.Row)
	}
	return result, failures
}

// pack lays the result's text end to end.
func (p *Program) pack(texts []string) {
	result := &p.result
	result.Data, result.Offsets = emptied(result.Data), append(result.Offsets[:0], 0)
	for row, text := range texts {
		switch {
		case result.IsNull(row):
		case !p.pass.room.take(len(text)):
			p.pass.failures = append(p.pass.failures, Failure{row, ErrRowTooLarge})
		default:
			result.Data = append(result.Data, text...)
		}
		result.EndBytes()
	}
}

// Constant computes an expression that reads no column.
func Constant(e scalar.Expr, now time.Time) (types.Value, error) {
	if e.Op == scalar.OpConst {
		return e.Value()
	}
	if len(e.Columns()) > 0 {
		return types.Value{}, sql.Errorf(sql.InternalError, "a constant expression reads a column")
	}
	root, _, err := newScope(now).compile(e)
	if err != nil {
		return types.Value{}, err
	}
	return evalOnce(root, e.Type)
}

func evalOnce(n node, t types.Type) (types.Value, error) {
	p := pass{batch: &batch.Batch{Len: 1}, room: &Room{Limit: MaxRowBytes}}
	out := n.eval(&p, nil)
	switch {
	case len(p.failures) > 0:
		return types.Value{}, sql.AsError(p.failures[0].Err)
	case !out.valid.has(0):
		return types.Value{Null: true}, nil
	default:
		return layoutOf(t).value(out, 0), nil
	}
}
