package binder

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// parameters holds what is known of $1, $2, ….
//
// While a statement is only described, $n is a constant with no Literal whose Column is n. That tells it from NULL
// and from other parameters, and lets its type be read back once a call or a cast has given it one.
type parameters struct {
	typeOf []types.Type
	// values is nil while describing.
	values []types.Value
}

func newParameters(env Env, used int) parameters {
	p := parameters{typeOf: make([]types.Type, max(used, len(env.ParamTypes), len(env.Params))), values: env.Params}
	copy(p.typeOf, env.ParamTypes)
	return p
}

func (p *parameters) constant(param *ast.Param) (scalar.Expr, error) {
	i := param.Number - 1
	switch {
	case p.values == nil:
		return scalar.Expr{Op: scalar.OpConst, Type: p.typeOf[i], Column: param.Number}, nil
	case i < len(p.values):
		return scalar.Const(p.typeOf[i], p.values[i]), nil
	default:
		return scalar.Expr{}, noParameter(param)
	}
}

func noParameter(param *ast.Param) error {
	return sql.Errorf(sql.UndefinedParameter, "there is no parameter $%d", param.Number).At(param.Pos)
}

// isPlaceholder reports whether e is a parameter that has no value.
func isPlaceholder(e scalar.Expr) bool { return e.Op == scalar.OpConst && e.Column > 0 }

func isUntypedPlaceholder(e scalar.Expr) bool {
	return isPlaceholder(e) && e.Type.Kind == types.Unknown
}

// infer notes the types that the untyped parameters among operands took on in result.
func (p *parameters) infer(operands []operand, result ...scalar.Expr) error {
	var untyped map[int]operand
	for _, o := range operands {
		if isUntypedPlaceholder(o.Expr) {
			if untyped == nil {
				untyped = map[int]operand{}
			}
			untyped[o.Column] = o
		}
	}
	if untyped == nil {
		return nil
	}
	var err error
	scalar.Expr{Args: result}.Walk(func(part scalar.Expr) {
		if o, ok := untyped[part.Column]; ok && isPlaceholder(part) && err == nil {
			err = p.decide(o, part.Type)
		}
	})
	return err
}

func (p *parameters) decide(param operand, t types.Type) error {
	known := &p.typeOf[param.Column-1]
	if known.Kind != types.Unknown && known.Base() != t.Base() {
		return sql.Errorf(sql.AmbiguousParameter, "inconsistent types deduced for parameter $%d", param.Column).
			WithDetail("%s versus %s", known.Base(), t.Base()).At(param.start())
	}
	*known = t.Base()
	return nil
}

// settled returns each parameter's type, which is text if nothing decided it.
func (p *parameters) settled() []types.Type {
	for i, t := range p.typeOf {
		if t.Kind == types.Unknown {
			p.typeOf[i] = textType
		}
	}
	return p.typeOf
}

// awaited reports whether the statement has parameters whose values are still to come.
func (p *parameters) awaited() bool { return p.values == nil && len(p.typeOf) > 0 }
