package scalar

import (
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Context is where a cast happens. Each allows all that the one before it does.
type Context uint8

const (
	// Implicit is an operand or an argument.
	Implicit Context = iota
	// Assignment is a value on its way into a table's column.
	Assignment
	// Explicit is CAST or ::.
	Explicit
	never
)

// categories group the kinds that stand in for each other. Within one, a cast toward the end is implicit,
// and the last kind is the one that overload resolution prefers.
var categories = []kinds{numbers, {types.Varchar, text}, {date, timestamp, timestamptz}, {boolean}, {interval}}

// preferred returns the preferred kind of k's category, which also serves to name the category.
func preferred(k types.Kind) types.Kind {
	preferredKind, _ := categoryOf(k)
	return preferredKind
}

func categoryOf(k types.Kind) (preferredKind types.Kind, rank int) {
	for _, category := range categories {
		if rank := slices.Index(category, k); rank >= 0 {
			return category[len(category)-1], rank
		}
	}
	return types.Unknown, 0
}

// castContext returns the first context that allows a cast.
func castContext(from, to types.Kind) Context {
	fromCategory, fromRank := categoryOf(from)
	toCategory, toRank := categoryOf(to)
	switch {
	case from == types.Unknown, fromCategory == toCategory && (fromRank <= toRank || toCategory == text):
		return Implicit
	case fromCategory == toCategory, toCategory == text:
		return Assignment
	case to == types.Unknown:
		return never
	case fromCategory == text, from == int4 && to == boolean, from == boolean && to == int4:
		return Explicit
	default:
		return never
	}
}

// Cast converts e to a type, if the context allows that. A quoted literal is read at once, and keeps its Column.
func Cast(e Expr, to types.Type, context Context) (Expr, error) {
	from := e.Type.Kind
	switch needed := castContext(from, to.Kind); {
	case e.Type.Equal(to):
		return e, nil
	case needed > context:
		return Expr{}, castError(from, to.Kind, context, needed)
	case from == types.Unknown && to.Kind == types.Varchar && context == Explicit:
		// An explicit cast cuts text that is too long, where reading it as that type would fail.
		e.Type = types.Of(types.Varchar)
		if !to.Limited {
			return retype(e, to)
		}
	case from == types.Unknown, e.Literal != nil && slices.Contains(integers, from) && widens(e.Type, to) && preferred(to.Kind) == float8:
		return retype(e, to)
	}
	if to.Kind == types.Varchar && to.Limited && context != Explicit {
		return Expr{Op: OpAssign, Type: to, Args: []Expr{e}}, nil
	}
	return Expr{Op: OpCast, Type: to, Args: []Expr{e}}, nil
}

func castError(from, to types.Kind, context, needed Context) error {
	if context == Explicit {
		return sql.Errorf(sql.CannotCoerce, "cannot cast type %s to %s", from, to)
	}
	err := sql.Errorf(sql.DatatypeMismatch, "expression is of type %s, but type %s is needed", from, to)
	if needed == never {
		return err
	}
	return err.WithHint("You will need to rewrite or cast the expression.")
}

// retype reads a constant's text as another type.
func retype(e Expr, to types.Type) (Expr, error) {
	e.Type = to
	v, err := e.Value()
	if err != nil {
		return Expr{}, err
	}
	e.Literal = Const(to, v).Literal
	return e, nil
}

// widens reports whether a cast only widens its input.
func widens(from, to types.Type) bool {
	return !to.Limited && castContext(from.Kind, to.Kind) == Implicit
}

// CommonType returns the type that the arms of a construct such as CASE, COALESCE, IN, VALUES or UNION share.
// An implicit Cast takes each arm to it.
func CommonType(construct string, exprs ...Expr) (types.Type, error) {
	common, alike := types.Unknown, true
	for _, e := range exprs {
		alike = alike && e.Type.Equal(exprs[0].Type)
		switch kind := e.Type.Kind; {
		case kind == types.Unknown:
		case common != types.Unknown && preferred(kind) != preferred(common):
			return types.Type{}, sql.Errorf(sql.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common, kind)
		case castContext(kind, common) != Implicit:
			common = kind
		}
	}
	switch {
	case common == types.Unknown:
		return types.Of(text), nil
	case alike:
		return exprs[0].Type, nil
	default:
		return types.Of(common), nil
	}
}
