package scalar

import (
	"testing"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

func columnOf(k types.Kind) Expr { return Column(0, types.Of(k)) }

func quoted(literal string) Expr { return Expr{Op: OpConst, Literal: &literal} }

func summary(e Expr, err error) string {
	if err != nil {
		fault := sql.AsError(err)
		return string(fault.Code) + " " + fault.Message
	}
	return e.Format(func(int) string { return "x" }) + " is " + e.Type.String()
}

func TestCall(t *testing.T) {
	seven := Const(types.Of(int4), types.Value{Int: 7})
	for want, got := range map[string]string{
		"x % 7 is bigint":                                              summary(Call("mod", columnOf(int8), seven)),
		"CAST(x AS numeric) * x is numeric":                            summary(Call("*", columnOf(int8), columnOf(numeric))),
		"CAST(x AS double precision) + 7 is double precision":          summary(Call("+", columnOf(float4), seven)),
		"round(7) is double precision":                                 summary(Call("round", seven)),
		"x < date '2026-03-04' is boolean":                             summary(Call("<", columnOf(date), quoted("20260304"))),
		"'it''s ' || CAST(x AS text) is text":                          summary(Call("||", quoted("it's "), columnOf(int4))),
		"x NOT LIKE 'a' ESCAPE '!' is boolean":                         summary(Call("not_like", columnOf(text), quoted("a"), quoted("!"))),
		"x IS NOT NULL is boolean":                                     summary(Call("is_not_null", columnOf(date))),
		"42883 operator does not exist: text + integer":                summary(Call("+", columnOf(text), seven)),
		"42725 operator is not unique: date + unknown":                 summary(Call("+", columnOf(date), quoted("1"))),
		"42883 function lower(integer) does not exist":                 summary(Call("lower", seven)),
		"0A000 function to_number is not supported":                    summary(Call("to_number", seven, quoted("9"))),
		"0A000 function btrim(bytea, unknown) is not supported":        summary(Call("btrim", columnOf(bytea), quoted("2"))),
		"42804 argument of NOT must be type boolean, not type integer": summary(Call("not", seven)),
		`22P02 invalid input syntax for type integer: "x"`:             summary(Call("=", seven, quoted("x"))),
		"42846 cannot cast type date to integer":                       summary(Cast(columnOf(date), types.Of(int4), Explicit)),
		"42804 expression is of type text, but type integer is needed": summary(Cast(columnOf(text), types.Of(int4), Assignment)),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := Call("lengthh", seven); sql.AsError(err).Hint != "Did you mean length?" {
		t.Errorf("got %+v, want a spelling hint", err)
	}
}

func TestArraysAndRows(t *testing.T) {
	seven, ints, dates := integer(7), Column(0, typeOf(IntArray, types.Type{})), typeOf(array, types.Of(date))
	point, _ := Row([]string{"size", "day"}, seven, quoted("20260304"))
	dated, _ := types.RowOf(types.Field{Name: "n", Type: types.Of(int8)}, types.Field{Name: "days", Type: types.Of(date)})
	for want, got := range map[string]string{
		"ARRAY[7, x] is numeric[]":                                   summary(Array(types.Type{}, seven, columnOf(numeric))),
		"date[] '{}' is date[]":                                      summary(Array(dates.Elem())),
		"CAST(x AS bigint[]) || x is bigint[]":                       summary(Call("||", ints, columnOf(int8))),
		"x || integer[] '{1}' is integer[]":                          summary(Call("||", ints, quoted("{ 1 }"))),
		"x[1:7] is integer[]":                                        summary(Slice(ints, nil, &seven)),
		"jsonb_extract_path(x, 'a') is jsonb":                        summary(Subscript(columnOf(jsonb), quoted("a"))),
		"x = ANY (date[] '{2026-03-04}') is boolean":                 summary(Quantified(OpAny, "=", columnOf(date), quoted("{20260304}"))),
		"(ROW(7, '20260304')).day is text":                           summary(Field(point, "day")),
		"ROW(7, date '2026-03-04') is row(n bigint, days date)":      summary(Cast(point, dated, Assignment)),
		"42P18 cannot determine type of empty array":                 summary(Array(types.Type{})),
		"42846 cannot cast type integer[] to date[]":                 summary(TryCast(ints, dates)),
		"42809 op ANY/ALL (array) requires array on right side":      summary(Quantified(OpAll, "=", seven, seven)),
		"0A000 an array of more than one dimension is not supported": summary(Array(types.Type{}, ints)),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestParameterKeepsItsNumber(t *testing.T) {
	e, err := Call("=", columnOf(int8), Expr{Op: OpConst, Column: 3})
	if want := (Expr{Op: OpConst, Type: types.Of(int8), Column: 3}); err != nil || !e.Args[1].Equal(want) {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestCommonType(t *testing.T) {
	money := Column(0, types.Type{Kind: numeric, Limited: true, Precision: 10, Scale: 2})
	for want, exprs := range map[string][]Expr{
		"text":          {quoted("a"), quoted("b")},
		"numeric":       {columnOf(int8), quoted("1"), money},
		"numeric(10,2)": {money, money},
		"real":          {columnOf(float4), money},
		"CASE types integer and text cannot be matched": {columnOf(int4), columnOf(text)},
	} {
		common, err := CommonType("CASE", exprs...)
		if err != nil && err.Error() != want || err == nil && common.String() != want {
			t.Errorf("got %s, %v; want %s", common, err, want)
		}
	}
}

func TestResolveAggregate(t *testing.T) {
	for _, c := range []struct {
		name string
		arg  types.Kind
		want string
	}{
		{"sum", int4, "bigint"}, {"sum", int8, "numeric"}, {"avg", float4, "double precision"}, {"max", types.Varchar, "text"},
		{"count", types.Unknown, "bigint"}, {"every", boolean, "boolean"}, {"sum", text, "42883"}, {"xmlagg", int4, "0A000"},
	} {
		_, result, err := ResolveAggregate(c.name, []Expr{Null(types.Of(c.arg))})
		got := result.String()
		if err != nil {
			got = string(sql.AsError(err).Code)
		}
		if got != c.want || !IsAggregate(c.name) {
			t.Errorf("%s(%s) is %s, want %s", c.name, c.arg, got, c.want)
		}
	}
}

func TestEffects(t *testing.T) {
	x, random := columnOf(int4), Expr{Op: "random", Type: types.Of(float8)}
	for _, c := range []struct {
		name              string
		left, right       Expr
		canFail, volatile bool
	}{
		{"%", x, quoted("7"), false, false}, {"%", x, quoted("0"), true, false}, {"/", x, quoted("-1"), true, false},
		{"+", x, x, true, false}, {"<", x, random, false, true}, {"like", columnOf(text), quoted("a%"), false, false},
	} {
		if e, err := Call(c.name, c.left, c.right); err != nil || e.CanFail() != c.canFail || e.Volatile() != c.volatile {
			t.Errorf("%s: CanFail is %v and Volatile is %v", summary(e, err), e.CanFail(), e.Volatile())
		}
	}
}
