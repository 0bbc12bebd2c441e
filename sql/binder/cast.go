package binder

import (
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

func lookupType(t ast.Type) (types.Type, error) {
	found, err := elementType(t)
	for i := 0; err == nil && i < t.ArrayDims; i++ {
		found, err = types.ArrayOf(found)
		err = at(err, t.Pos)
	}
	return found, err
}

// elementType is lookupType without regard to any brackets.
func elementType(t ast.Type) (types.Type, error) {
	switch {
	case t.Schema != "" && t.Schema != "pg_catalog":
		return types.Type{}, sql.Errorf(sql.UndefinedObject, "type %q does not exist", t.Schema+"."+t.Name).At(t.Pos)
	case t.Fields != "":
		return types.Type{}, refuse("type INTERVAL "+strings.ToUpper(t.Fields), t.Pos).WithHint("Use INTERVAL.")
	case t.Members != nil:
		return rowType(t)
	}
	spelling := t.Name
	if t.Name == "char" && (t.Quoted || t.Schema != "") {
		spelling = types.Char.String()
	}
	found, err := types.Lookup(spelling, t.Modifiers)
	if err == nil && t.Quoted && t.Name != found.CatalogName() {
		// Spellings such as integer are keywords, which quotes turn into plain names.
		err = sql.Errorf(sql.UndefinedObject, "type %q does not exist", t.Name)
	}
	return found, at(err, t.Pos)
}

func rowType(t ast.Type) (types.Type, error) {
	fields := make([]types.Field, len(t.Members))
	for i, member := range t.Members {
		fieldType, err := lookupType(member.Type)
		if err != nil {
			return types.Type{}, err
		}
		fields[i] = types.Field{Name: member.Name.Name, Type: fieldType}
	}
	row, err := types.RowOf(fields...)
	return row, at(err, t.Pos)
}

func (c *clause) explicitCast(e *ast.Cast) (scalar.Expr, error) {
	if e.Type.Fields != "" && e.Type.ArrayDims == 0 && !e.Try {
		return qualifiedInterval(e)
	}
	to, err := lookupType(e.Type)
	if err != nil {
		return scalar.Expr{}, err
	}
	if e.Try {
		return c.tryCast(e, to)
	}
	if array, ok := e.Operand.(*ast.Array); ok && array.Query == nil && to.Kind == types.Array && !to.Vector {
		return c.array(array, to.Elem())
	}
	o, err := c.exprFor(e.Operand, to)
	if err != nil {
		return scalar.Expr{}, err
	}
	cast, err := c.cast(o, to, scalar.Explicit)
	if hasCode(err, sql.CannotCoerce) {
		return scalar.Expr{}, at(err, e.Pos)
	}
	return cast, err
}

func (c *clause) tryCast(e *ast.Cast, to types.Type) (scalar.Expr, error) {
	o, err := c.expr(e.Operand)
	if err == nil {
		o, err = c.typed(o, textType)
	}
	if err != nil {
		return scalar.Expr{}, err
	}
	cast, err := scalar.TryCast(o.Expr, to)
	return cast, at(err, e.Pos)
}

func hasCode(err error, code sql.Code) bool { return err != nil && sql.AsError(err).Code == code }

// cast converts an operand, which gives its type to a parameter that has none.
func (b *binder) cast(o operand, to types.Type, context scalar.Context) (scalar.Expr, error) {
	if scalar.MakesReference(o.Type, to) {
		return b.reference(o, to, context)
	}
	if isUntypedPlaceholder(o.Expr) {
		if err := b.params.decide(o, to); err != nil {
			return scalar.Expr{}, err
		}
		o.Type = to.Base()
	}
	cast, err := scalar.Cast(o.Expr, to, context)
	if err != nil {
		return scalar.Expr{}, at(err, o.start())
	}
	if cast = b.inZone(cast); o.Op != scalar.OpRow {
		return cast, nil
	}
	var fields []operand
	for _, field := range o.Args {
		fields = append(fields, operand{field, o.source})
	}
	return cast, b.params.infer(fields, cast)
}

// typed gives a type to a quoted literal, NULL or parameter that has none, and leaves any other operand alone.
func (b *binder) typed(o operand, fallback types.Type) (_ operand, err error) {
	if o.Type.Kind == types.Unknown {
		o.Expr, err = b.cast(o, fallback, scalar.Implicit)
	}
	return o, err
}

// argumentOf converts the argument of a construct such as WHERE or LIMIT.
func (b *binder) argumentOf(construct string, o operand, to types.Type) (scalar.Expr, error) {
	cast, err := b.cast(o, to, scalar.Assignment)
	if hasCode(err, sql.DatatypeMismatch) {
		err = sql.Errorf(sql.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, to, o.Type.Base()).At(o.start())
	}
	return cast, err
}

// unify converts the arms of a construct such as CASE to the type that they share.
func (b *binder) unify(construct string, arms []operand) ([]scalar.Expr, types.Type, error) {
	common, err := scalar.CommonType(construct, exprsOf(arms)...)
	if err != nil {
		return nil, types.Type{}, at(err, firstMisfit(arms).start())
	}
	cast, err := b.castAll(arms, common)
	return cast, common, err
}

func (b *binder) castAll(operands []operand, to types.Type) (cast []scalar.Expr, err error) {
	cast = make([]scalar.Expr, len(operands))
	for i, o := range operands {
		if cast[i], err = b.cast(o, to, scalar.Implicit); err != nil {
			return nil, err
		}
	}
	return cast, nil
}

// firstMisfit returns the first arm that has no type in common with those before it.
func firstMisfit(arms []operand) operand {
	known := arms[0]
	for _, arm := range arms {
		if _, err := scalar.CommonType("", known.Expr, arm.Expr); err != nil {
			return arm
		}
		if known.Type.Kind == types.Unknown {
			known = arm
		}
	}
	return known
}

// assign converts a value on its way into a column. The noun is what a mismatch calls the value.
func (b *binder) assign(o operand, column catalog.Column, noun string) (scalar.Expr, error) {
	if o.Literal != nil && o.Type != column.Type && readsAlike(o.Type.Kind, column.Type.Kind) {
		// One that does not fit is left to its cast, which fails only if a row gets that far.
		if constant, err := parseConstant(column.Type, *o.Literal); err == nil {
			return constant, nil
		}
	}
	cast, err := b.cast(o, column.Type, scalar.Assignment)
	switch {
	case hasCode(err, sql.DatatypeMismatch):
		return scalar.Expr{}, sql.Errorf(sql.DatatypeMismatch, "column %q is of type %s but %s is of type %s",
			column.Name, column.Type.Base(), noun, o.Type.Base()).At(o.start()).WithHint("You will need to rewrite or cast the expression.")
	case err == nil && o.Equal(scalar.Null(o.Type)):
		return scalar.Null(column.Type), nil
	}
	return cast, err
}

// readsAlike reports whether reading a value's text as another kind, if that succeeds, equals assigning the value.
func readsAlike(from, to types.Kind) bool {
	exact := func(k types.Kind) bool {
		return k == types.Int2 || k == types.Int4 || k == types.Int8 || k == types.Numeric
	}
	text := func(k types.Kind) bool { return k == types.Text || k == types.Varchar }
	return from == to && from != types.Array && from != types.Row || text(from) && text(to) || exact(from) && (exact(to) || to == types.Float4 || to == types.Float8)
}
