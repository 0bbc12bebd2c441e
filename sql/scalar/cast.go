package scalar

import (
	"cmp"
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
var categories = []kinds{
	numbers, {types.JSONText, types.Char, types.Name, types.Varchar, text}, {date, timestamp, timestamptz}, {boolean}, {interval},
	{timeOfDay}, {bytea}, {uuid}, {jsonb}, {array}, {row},
	{types.RegClass, types.RegType, types.RegNamespace, types.RegProc, types.RegProcedure, types.RegRole, oid},
}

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
	if from > row || to > row {
		if context, decided := catalogContext(from, to); decided {
			return context
		}
	}
	fromCategory, fromRank := categoryOf(from)
	toCategory, toRank := categoryOf(to)
	switch {
	case from == types.Unknown, fromCategory == toCategory && (fromRank <= toRank || toCategory == text):
		return Implicit
	case from == timeOfDay && to == interval:
		return Implicit
	case fromCategory == toCategory, toCategory == text, to == timeOfDay && (from == interval || slices.Contains(timestamps, from)):
		return Assignment
	case to == types.Unknown:
		return never
	case fromCategory == text, from == int4 && to == boolean, from == boolean && to == int4,
		from == jsonb && (toCategory == float8 || to == boolean):
		return Explicit
	default:
		return never
	}
}

// typeContext is castContext for whole types. Arrays are cast element by element, and rows field by field.
func typeContext(from, to types.Type) Context {
	needed, fromParts, toParts := castContext(from.Kind, to.Kind), parts(from), parts(to)
	if from.Kind != to.Kind {
		return needed
	}
	if len(fromParts) != len(toParts) || to.Vector && from != to {
		return never
	}
	for i := range fromParts {
		if from.Kind == row && MakesReference(fromParts[i], toParts[i]) {
			return never
		}
		needed = max(needed, typeContext(fromParts[i], toParts[i]))
	}
	return needed
}

// parts returns the type of an array's elements, or those of a row's fields.
func parts(t types.Type) (all []types.Type) {
	if t.Kind == array {
		return []types.Type{t.Elem()}
	}
	for _, field := range t.Fields() {
		all = append(all, field.Type)
	}
	return all
}

// limitsText reports whether t is or holds a varchar(n).
func limitsText(t types.Type) bool {
	return t.Kind == types.Varchar && t.Limited || slices.ContainsFunc(parts(t), limitsText)
}

// castFields casts the arguments of a row constructor, so that a quoted literal is read as its field's type.
func castFields(e Expr, to types.Type, context Context) (_ Expr, err error) {
	cast := Expr{Op: OpRow, Type: to, Args: slices.Clone(e.Args)}
	for i, field := range parts(to) {
		if cast.Args[i], err = Cast(e.Args[i], field, context); err != nil {
			return Expr{}, err
		}
	}
	return cast, nil
}

// Cast converts e to a type, if the context allows that. A quoted literal is read at once, and keeps its Column.
func Cast(e Expr, to types.Type, context Context) (Expr, error) {
	from := e.Type.Kind
	switch needed := typeContext(e.Type, to); {
	case e.Type.Equal(to):
		return e, nil
	case e.Op == OpRow && len(e.Args) == len(to.Fields()):
		return castFields(e, to, context)
	case needed > context:
		return Expr{}, castError(e.Type.Base(), to.Base(), context, needed)
	case MakesReference(e.Type, to) && (e.Op != OpConst || e.Literal != nil):
		return Expr{}, types.NeedsCatalog(cmp.Or(to.Elem().Kind, to.Kind))
	case MakesReference(e.Type, to):
		return Null(to), nil
	case from == types.Unknown && limitsText(to) && context == Explicit:
		// An explicit cast cuts text that is too long, where reading it as that type would fail.
		e.Type, e.Zone = to.Base(), ""
	case from == types.Unknown, e.Literal != nil && slices.Contains(integers, from) && widens(e.Type, to) && preferred(to.Kind) == float8:
		return retype(e, to)
	}
	if limitsText(to) && context != Explicit {
		return Expr{Op: OpAssign, Type: to, Args: []Expr{e}}, nil
	}
	return Expr{Op: OpCast, Type: to, Args: []Expr{e}}, nil
}

func castError(from, to types.Type, context, needed Context) error {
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
	zone, err := e.TimeZone()
	if e.Type, e.Zone = to, ""; err != nil || e.Literal == nil {
		return e, err
	}
	v, err := zone.Parse(to, *e.Literal)
	if err != nil {
		return Expr{}, err
	}
	e.Literal = Const(to, v).Literal
	return e, nil
}

// widens reports whether a cast only widens its input.
func widens(from, to types.Type) bool {
	return to == to.Base() && to.Kind != row && to.Elem().Kind != row && typeContext(from, to) == Implicit
}

// CommonType returns the type that the arms of a construct such as CASE, COALESCE, IN, VALUES or UNION share.
// An implicit Cast takes each arm to it.
func CommonType(construct string, exprs ...Expr) (types.Type, error) {
	common, alike := types.Unknown, true
	for _, e := range exprs {
		alike = alike && e.Type.Equal(exprs[0].Type)
		switch kind := e.Type.Kind; {
		case kind == types.Unknown:
		case common != types.Unknown && preferred(kind) != preferred(common) && !mixesOID(kind, common):
			return types.Type{}, sql.Errorf(sql.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, firstOfKind(exprs, common).Base(), e.Type.Base())
		case castContext(kind, common) != Implicit:
			common = kind
		}
	}
	switch {
	case common == types.Unknown:
		return types.Of(text), nil
	case alike:
		return exprs[0].Type, nil
	case common == array || common == row:
		return commonParts(construct, firstOfKind(exprs, common), exprs)
	default:
		return types.Of(common), nil
	}
}

func firstOfKind(exprs []Expr, k types.Kind) types.Type {
	return exprs[slices.IndexFunc(exprs, func(e Expr) bool { return e.Type.Kind == k })].Type
}

// commonParts is CommonType for arrays, or for rows, whose fields take their names from the first.
func commonParts(construct string, first types.Type, exprs []Expr) (types.Type, error) {
	columns, fields := make([][]Expr, len(parts(first))), first.Fields()
	for _, e := range exprs {
		if e.Type.Kind != types.Unknown && len(parts(e.Type)) != len(columns) {
			return types.Type{}, sql.Errorf(sql.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, first, e.Type)
		}
		for i, part := range parts(e.Type) {
			if e.Op == OpRow {
				part = e.Args[i].Type // A quoted literal has no type yet.
			}
			columns[i] = append(columns[i], Null(part))
		}
	}
	for i, column := range columns {
		common, err := CommonType(construct, column...)
		switch {
		case err != nil:
			return types.Type{}, err
		case first.Kind == array:
			return types.ArrayOf(common)
		}
		fields[i].Type = common
	}
	return types.RowOf(fields...)
}
