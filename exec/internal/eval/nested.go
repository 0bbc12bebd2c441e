package eval

import (
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// nestedForm returns the node of a form that makes or takes apart arrays and rows, or nil.
func nestedForm(e scalar.Expr, args []node) node {
	switch e.Op {
	case scalar.OpArray, scalar.OpRow:
		return lenient(construct(argumentsOf(e)), args...)
	case scalar.OpSubscript:
		return strict(pick(e, 1), args...)
	case scalar.OpField:
		return strict(pick(e, 0), args...)
	case scalar.OpSlice:
		return strict(slice(e.Type), args...)
	case scalar.OpAny, scalar.OpAll:
		return quantified(e, args)
	default:
		return nil
	}
}

// An argument reads the values of one argument of a call, whatever its type.
type argument struct {
	types.Type
	layout   layout
	position int
}

func argumentsOf(e scalar.Expr) []argument {
	args := make([]argument, len(e.Args))
	for i, arg := range e.Args {
		args[i] = argument{arg.Type, layoutOf(arg.Type), i}
	}
	return args
}

// at returns a row, which may be NULL. Its text is a view.
func (a *argument) at(c *call, row int) types.Value {
	if !c.args[a.position].valid.has(row) {
		return types.Value{Null: true}
	}
	return a.layout.value(c.args[a.position], row)
}

// elements reads an array or a row. A NULL has none.
func (a *argument) elements(c *call, row int) types.Elements { return a.Elements(a.at(c, row).Text) }

func construct(args []argument) kernel {
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		limit := len(dst) + maxTextBytes
		for i := 0; i < len(args) && len(dst) <= limit; i++ {
			dst = types.AppendElement(dst, args[i].Type, args[i].at(c, row))
		}
		return dst, nil
	})
}

// pick takes an element or a field by its position, counted from first.
func pick(e scalar.Expr, first int64) kernel {
	container := e.Args[0].Type
	return layoutOf(e.Type).produce(func(c *call, row int) types.Value {
		elements, skipped := container.Elements(c.args[0].texts[row]), c.args[1].ints[row]-first
		if elements.Skip(int(skipped)); skipped < 0 || !elements.More() {
			return types.Value{Null: true}
		}
		return elements.Next()
	})
}

func slice(t types.Type) kernel {
	return each(func(c *call, row int) (string, error) {
		elements, from := t.Elements(c.args[0].texts[row]), max(c.args[1].ints[row], 1)
		elements.Skip(int(from - 1))
		rest := elements.Rest()
		elements.Skip(int(c.args[2].ints[row] - from + 1))
		return rest[:len(rest)-len(elements.Rest())], nil
	})
}

// rowIsNull tests that all of a row's fields are NULL or, inverted, that none is.
func rowIsNull(arg argument, invert bool) kernel {
	return each(func(c *call, row int) (bool, error) {
		for fields := arg.elements(c, row); fields.More(); {
			if fields.Next().Null == invert {
				return false, nil
			}
		}
		return !invert || c.args[0].valid.has(row), nil
	})
}

// An inner is an expression over the parts of a value, which it takes as a batch of one row.
type inner struct {
	program *Program
	parts   batch.Batch
}

// newInner compiles e, whose arguments are the columns in order. It returns nil if no kernel computes e.
func newInner(e scalar.Expr) *inner {
	program, err := Compile(e, time.Time{})
	if err != nil {
		return nil
	}
	n := &inner{program: program}
	for _, arg := range e.Args {
		n.parts.Cols = append(n.parts.Cols, batch.NewVector(arg.Type))
	}
	return n
}

// eval computes one row. The result's text lasts until the next call.
func (n *inner) eval(values ...types.Value) (types.Value, error) {
	n.parts.Reset()
	n.parts.AppendValues(values...)
	result, failures := n.program.Eval(&n.parts)
	if len(failures) > 0 {
		return types.Value{}, failures[0].Err
	}
	return result.View(0), nil
}

// castParts casts each element of an array, or each field of a row.
func castParts(e scalar.Expr) kernel {
	from, to := e.Args[0].Type, e.Type
	var casts []*inner
	add := func(from, to types.Type) {
		casts = append(casts, newInner(scalar.Expr{Op: e.Op, Type: to, Args: []scalar.Expr{scalar.Column(0, from)}}.InZone(zoneOf(e))))
	}
	if to.Kind == types.Array {
		add(from.Elem(), to.Elem())
	}
	targets := to.Fields()
	for i, field := range from.Fields() {
		add(field.Type, targets[i].Type)
	}
	return building(func(dst []byte, c *call, row int) ([]byte, error) {
		for i, parts := 0, from.Elements(c.args[0].texts[row]); parts.More(); i++ {
			cast := casts[i%len(casts)]
			result, err := cast.eval(parts.Next())
			if err != nil {
				return nil, err
			}
			dst = types.AppendElement(dst, cast.program.result.Type, result)
		}
		return dst, nil
	})
}
