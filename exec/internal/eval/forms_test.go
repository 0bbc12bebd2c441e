package eval_test

import (
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// eachForm visits the forms that are not functions, and the functions of any value, over every type.
func eachForm(visit func(scalar.Expr, table)) {
	for _, t := range sampledTypes() {
		one, two := tableOf(t), tableOf(t, t)
		x := one.args()[0]
		visit(call("to_jsonb", x), one)
		visit(call("jsonb_build_object", two.args()...), two)
		visit(call("concat_ws", quoted("/"), x, x), one)
		visit(call("format", quoted("%L"), x), one)
		visit(must(scalar.Row(nil, two.args()...)), two)
		visit(must(scalar.TryCast(must(scalar.Cast(x, text, scalar.Explicit)), integer)), one)
		if t.Kind != types.Array {
			visit(must(scalar.Array(types.Type{}, two.args()...)), two)
			continue
		}
		indexed, searched := tableOf(t, integer, integer), tableOf(t.Elem(), t)
		visit(must(scalar.Subscript(x, indexed.args()[1])), indexed)
		visit(must(scalar.Slice(x, &indexed.args()[1], &indexed.args()[2])), indexed)
		for _, quantifier := range []scalar.Op{scalar.OpAny, scalar.OpAll} {
			for _, operator := range []string{"=", "<>", "<"} {
				visit(must(scalar.Quantified(quantifier, operator, searched.args()[0], searched.args()[1])), searched)
			}
		}
	}
	rows := tableOf(typeNamed(pair))
	visit(must(scalar.Field(rows.args()[0], "b")), rows)
}

func TestEveryFormHasAKernel(t *testing.T) {
	eachForm(func(e scalar.Expr, tb table) {
		tb.rows = tb.rows[:min(len(tb.rows), 150)]
		checkKernel(t, e, tb)
	})
}

func TestFailuresOfForms(t *testing.T) {
	bigint := types.Of(types.Int8)
	tb := table{[]types.Type{integer, bigint}, [][]string{{"1", "1"}, {"100000", "2"}, {"0", null}, {null, "2"}}}
	x, count := tb.args()[0], tb.args()[1]
	for _, c := range []struct {
		e    scalar.Expr
		want []string
	}{
		{scalar.OnlyRow(x, count), []string{"1", "!21000", "0", "!21000"}},
		{must(scalar.TryCast(call("/", number(100000), x), types.Of(types.Int2))), []string{null, "1", "!22012", null}},
		{must(scalar.TryCast(quoted("x"), integer)), []string{null, null, null, null}},
	} {
		if got := tb.eval(t, c.e); !slices.Equal(got, c.want) {
			t.Errorf("%s is %v, want %v", describe(c.e), got, c.want)
		}
	}
}

func TestWhatIsNotImplementedIsRefused(t *testing.T) {
	moment := typed("2026-03-04", "timestamp")
	for _, e := range []scalar.Expr{
		call("to_char", moment, quoted("RM")), call("to_char", moment, quoted("TMMonth")), call("to_char", typed("1 day", "interval"), quoted("DD")),
		call("to_char", number(1), quoted("999PR")), call("to_char", number(1), quoted("9S")), call("to_date", quoted("1"), quoted("J")),
		call("regexp_like", quoted("a"), quoted("a"), quoted("x")), call("regexp_match", quoted("a"), quoted("a*b*?")),
		call("format", quoted("%*s"), number(1), number(1)), call("convert_to", quoted("a"), quoted("LATIN1")),
		cast(typed("{{1}}", "text"), "int[]"), cast(typed("[0:0]={1}", "text"), "int[]"),
	} {
		if got := constantOutcome(e); got != "!0A000" {
			t.Errorf("%s is %s", describe(e), got)
		}
	}
}

func TestReadingNestedValuesAllocatesNothing(t *testing.T) {
	tb := tableOf(types.Of(types.JSONB), typeNamed("text[]"))
	doc, path, b := tb.args()[0], tb.args()[1], tb.batch(t)
	for _, e := range []scalar.Expr{
		call("->>", doc, quoted("a")), call("#>", doc, path), call("@>", doc, quoted(`{"a": 1}`)), call("jsonb_build_object", quoted("k"), path),
		must(scalar.Subscript(path, number(2))), must(scalar.Quantified(scalar.OpAny, "=", quoted("a"), path)),
	} {
		program := must(eval.Compile(e, now))
		if allocations := testing.AllocsPerRun(3, func() { program.Eval(b) }); allocations > 0 {
			t.Errorf("%s allocates %v times for %d rows", describe(e), allocations, b.Len)
		}
	}
}

func TestWrittenTimes(t *testing.T) {
	for pattern, texts := range writtenTimes {
		tb := table{[]types.Type{text, text}, combinations([][]string{list(texts), {pattern}})}
		checkKernel(t, call("to_timestamp", tb.args()...), tb)
	}
}
