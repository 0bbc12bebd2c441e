package scalar

import (
	"fmt"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

func integer(n int) Expr { return Const(types.Of(int4), types.Value{Int: int64(n)}) }

// Array is ARRAY[items…]. The items are cast explicitly to elem, as under a cast to elem[].
// If elem is Unknown, they take the type that they share.
func Array(elem types.Type, items ...Expr) (_ Expr, err error) {
	if elem.Kind == types.Unknown {
		if len(items) == 0 {
			return Expr{}, sql.Errorf(sql.IndeterminateDatatype, "cannot determine type of empty array").
				WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[].")
		}
		if elem, err = CommonType("ARRAY", items...); err != nil {
			return Expr{}, err
		}
	}
	e := Expr{Op: OpArray, Args: slices.Clone(items)}
	if e.Type, err = types.ArrayOf(elem); err != nil {
		return Expr{}, err
	}
	if len(items) == 0 {
		return Const(e.Type, types.Value{}), nil
	}
	for i, item := range items {
		if item.Type.Kind == array {
			_, err = types.ArrayOf(item.Type)
		} else {
			e.Args[i], err = Cast(item, elem, Explicit)
		}
		if err != nil {
			return Expr{}, err
		}
	}
	return e, nil
}

// Subscript is container[index], for an array or a jsonb value.
func Subscript(container, index Expr) (_ Expr, err error) {
	if container.Type.Kind == jsonb {
		if !index.Type.IsText() && castContext(index.Type.Kind, int4) != Implicit {
			return Expr{}, sql.Errorf(sql.DatatypeMismatch, "subscript type %s is not supported", index.Type.Base()).
				WithHint("jsonb subscript must be coercible to either integer or text.")
		}
		if index, err = Cast(index, types.Of(text), Explicit); err != nil {
			return Expr{}, err
		}
		return Call("jsonb_extract_path", container, index)
	}
	return subscripted(OpSubscript, container.Type.Elem(), container, index)
}

// Slice is container[from:to]. A bound that was left out is nil.
func Slice(container Expr, from, to *Expr) (Expr, error) {
	if container.Type.Kind == jsonb {
		return Expr{}, sql.Errorf(sql.DatatypeMismatch, "jsonb subscript does not support slices")
	}
	if from == nil {
		from = new(integer(0))
		if !countsFromZero(container) {
			from = new(integer(1))
		}
	}
	if to == nil {
		to = new(integer(math.MaxInt32))
		if countsFromZero(container) {
			to = new(integer(math.MaxInt32 - 1))
		}
	}
	result := container.Type
	result.Vector = false
	return subscripted(OpSlice, result, container, *from, *to)
}

func subscripted(op Op, result types.Type, container Expr, indexes ...Expr) (Expr, error) {
	if container.Type.Kind != array {
		return Expr{}, sql.Errorf(sql.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", container.Type.Base())
	}
	if slices.ContainsFunc(indexes, func(index Expr) bool { return castContext(index.Type.Kind, int4) > Assignment }) {
		return Expr{}, sql.Errorf(sql.DatatypeMismatch, "array subscript must have type integer")
	}
	indexes, err := castAll(indexes, int4)
	for i := 0; i < len(indexes) && countsFromZero(container); i++ {
		indexes[i] = shifted(indexes[i], 1)
	}
	return Expr{Op: op, Type: result, Args: append([]Expr{container}, indexes...)}, err
}

// Quantified is value operator ANY (list) if quantifier is OpAny, and value operator ALL (list) if it is OpAll.
// The operator is a name that Call takes. The list is an array, or a quoted literal to be read as one.
func Quantified(quantifier Op, operator string, value, list Expr) (Expr, error) {
	if list.Type.Kind != array && list.Type.Kind != types.Unknown {
		return Expr{}, sql.Errorf(sql.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	test, err := Call(operator, value, Null(list.Type.Elem()))
	if err != nil {
		return Expr{}, err
	}
	if test.Type.Kind != boolean || len(test.Args) != 2 {
		return Expr{}, sql.Errorf(sql.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	listType, err := types.ArrayOf(test.Args[1].Type)
	if err != nil {
		return Expr{}, err
	}
	list, err = Cast(list, listType, Explicit)
	return Expr{Op: quantifier, Operator: test.Op, Type: test.Type, Args: []Expr{test.Args[0], list}}, err
}

// Row is ROW(values…). Its fields have the given names, or f1, f2 and so on if names is nil.
// A quoted literal is text, unless the row is then cast. Rows compare as PostgreSQL's composite values do,
// a NULL field being equal to another, so the caller compares two ROW constructors field by field instead.
func Row(names []string, values ...Expr) (Expr, error) {
	fields := make([]types.Field, len(values))
	for i, value := range values {
		fields[i] = types.Field{Name: fmt.Sprintf("f%d", i+1), Type: value.Type}
		if names != nil {
			fields[i].Name = names[i]
		}
		if value.Type.Kind == types.Unknown {
			fields[i].Type = types.Of(text)
		}
	}
	t, err := types.RowOf(fields...)
	return Expr{Op: OpRow, Type: t, Args: slices.Clone(values)}, err
}

// Field is (value).name.
func Field(value Expr, name string) (Expr, error) {
	if value.Type.Kind != row {
		return Expr{}, sql.Errorf(sql.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, value.Type.Base())
	}
	var names []string
	for i, field := range value.Type.Fields() {
		if names = append(names, field.Name); field.Name == name {
			return Expr{Op: OpField, Type: field.Type, Args: []Expr{value, integer(i)}}, nil
		}
	}
	err := sql.Errorf(sql.UndefinedColumn, "could not identify column %q in record data type", name)
	if nearest, ok := sql.Nearest(name, names); ok {
		err = err.WithHint("Did you mean %s?", nearest)
	}
	return Expr{}, err
}

// TryCast is TRY_CAST(e AS to). It takes the pairs of types that an explicit Cast does.
func TryCast(e Expr, to types.Type) (_ Expr, err error) {
	if e.Type.Kind == types.Unknown {
		if e, err = retype(e, types.Of(text)); err != nil {
			return Expr{}, err
		}
	}
	if MakesReference(e.Type, to) {
		return Expr{}, sql.Unsupported("TRY_CAST to " + to.String()).WithHint("Use to_regclass or one of its kin.")
	}
	if _, err := Cast(Null(e.Type), to, Explicit); err != nil {
		return Expr{}, err
	}
	return Expr{Op: OpTryCast, Type: to, Args: []Expr{e}}, nil
}

// OnlyRow is the value of a scalar subquery that found count rows. count is a bigint, and may be NULL for none.
func OnlyRow(value, count Expr) Expr {
	return Expr{Op: OpOnlyRow, Type: value.Type, Args: []Expr{value, count}}
}
