package eval

import (
	"slices"
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func (s *scope) compile(e scalar.Expr) (_ node, _ *part, err error) {
	args, parts := make([]node, len(e.Args)), make([]*part, len(e.Args))
	for i, arg := range e.Args {
		if args[i], parts[i], err = s.compile(arg); err != nil {
			return nil, nil, err
		}
	}
	n, err := newNode(e, args, s.now)
	if err != nil {
		return nil, nil, err
	}
	known := s.partOf(e, parts)
	switch n.(type) {
	case *constant, *input:
		return n, known, nil
	default:
		return &occurrence{own: n, part: known, scope: s}, known, nil
	}
}

func newNode(e scalar.Expr, args []node, now time.Time) (node, error) {
	zone, err := e.TimeZone()
	if err != nil {
		return nil, err
	}
	switch e.Op {
	case scalar.OpColumn:
		return &input{position: e.Column}, nil
	case scalar.OpConst:
		value, err := e.Value()
		return newConstant(e.Type, value), err
	case "now", "localtimestamp", "proctime":
		return newConstant(e.Type, types.Value{Int: zone.ToLocal(now.UnixMicro())}), nil
	case "current_date":
		today, _ := types.SplitTimestamp(zone.ToLocal(now.UnixMicro()))
		return newConstant(e.Type, types.Value{Int: today}), nil
	}
	n := operation(e, args)
	if n == nil {
		return nil, sql.Errorf(sql.InternalError, "no kernel computes %s as %s from %d arguments", e.Op, e.Type, len(args))
	}
	// A constant that fails stays as it is, to fail the rows that reach it.
	if len(args) > 0 && allConstant(args) && e.Operator != scalar.SetConfig && e.Operator != scalar.CurrentSetting {
		if value, err := evalOnce(n, e.Type); err == nil {
			return newConstant(e.Type, value), nil
		}
	}
	return n, nil
}

func allConstant(nodes []node) bool {
	return !slices.ContainsFunc(nodes, func(n node) bool {
		_, ok := n.(*constant)
		return !ok
	})
}

// operation returns the node for e's own step, or nil if there is no such operation.
func operation(e scalar.Expr, args []node) node {
	if _, ok := e.Signature(); ok {
		return function(e, args)
	}
	switch count := len(args); {
	case e.Op == scalar.OpSystem && e.Compute != nil:
		return lenient(systemKernel(e), args...)
	case count == 0:
		return nil
	case e.Op == scalar.OpCast || e.Op == scalar.OpAssign:
		return cast(e, args[0])
	case e.Op == scalar.OpAnd || e.Op == scalar.OpOr:
		return newConnective(e, args)
	case e.Op == scalar.OpCase && count%2 == 1:
		return &caseWhen{choice{args: args, layout: layoutOf(e.Type)}}
	case e.Op == scalar.OpCoalesce:
		return &coalesce{choice{args: args, layout: layoutOf(e.Type)}}
	case e.Op == scalar.OpIn:
		return in(layoutOf(e.Args[0].Type), args)
	case e.Op == scalar.OpRequire && count == 2:
		return lenient(require(layoutOf(e.Type)), args...)
	case e.Op == scalar.OpOnlyRow && count == 2:
		return lenient(onlyRow(layoutOf(e.Type)), args...)
	case e.Op == scalar.OpJSONText:
		return args[0]
	case e.Op == scalar.OpTryCast:
		return newTryCast(e, args[0])
	default:
		return nestedForm(e, args)
	}
}

// function returns the node for a call that matches a signature.
func function(e scalar.Expr, args []node) node {
	for _, find := range []func(scalar.Expr) kernel{nullAwareKernel, arrayKernel, jsonBuildKernel, anyValueKernel} {
		if k := find(e); k != nil {
			return lenient(k, args...)
		}
	}
	// Families share names such as || and length, so the more particular come first.
	for _, find := range []func(scalar.Expr) kernel{
		comparisonKernel, jsonKernel, bytesKernel, timeKernel, calendarKernel, regexpFunctionKernel,
		textKernel, textShapeKernel, patternKernel, divisionKernel, numberKernel,
	} {
		if k := find(e); k != nil {
			return strict(k, args...)
		}
	}
	return nil
}

// An input is a column of the batch.
type input struct {
	position int
	out      column
}

func (n *input) eval(p *pass, _ bitmap) *column {
	v := p.batch.Cols[n.position]
	n.out = column{valid: v.Valid, bools: v.Bools, ints: v.Ints, floats: v.Floats, decimals: v.Decimals, spans: v.Spans, texts: n.out.texts}
	if v.Type.Layout() == types.BytesLayout {
		data, texts := view(v.Data), resize[string](&n.out, p.batch.Len)
		for row := range texts {
			texts[row] = data[v.Offsets[row]:v.Offsets[row+1]]
		}
	}
	return &n.out
}

// A constant repeats its value for every row, so that kernels need no second form for it.
type constant struct {
	layout layout
	value  types.Value
	// filled is the number of rows that the buffer holds the value for.
	filled int
	out    column
}

func newConstant(t types.Type, value types.Value) *constant {
	return &constant{layout: layoutOf(t), value: value}
}

func (n *constant) eval(p *pass, _ bitmap) *column {
	rows := p.batch.Len
	if n.layout.resize(&n.out, rows); rows > n.filled {
		n.layout.fill(&n.out, n.value)
		n.filled = rows
	}
	if n.value.Null {
		n.out.valid.setOnly(nil, rows)
	}
	return &n.out
}
