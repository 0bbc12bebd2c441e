package eval_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

var boolean, integer, text = types.Of(types.Bool), types.Of(types.Int4), types.Of(types.Text)

func call(name string, args ...scalar.Expr) scalar.Expr { return must(scalar.Call(name, args...)) }

func form(op scalar.Op, t types.Type, args ...scalar.Expr) scalar.Expr {
	return scalar.Expr{Op: op, Type: t, Args: args}
}

func quoted(literal string) scalar.Expr { return scalar.Expr{Op: scalar.OpConst, Literal: &literal} }

func cast(e scalar.Expr, typeName string) scalar.Expr {
	return must(scalar.Cast(e, typeNamed(typeName), scalar.Explicit))
}

func typed(literal, typeName string) scalar.Expr { return cast(quoted(literal), typeName) }

func number(n int64) scalar.Expr { return scalar.Const(integer, types.Value{Int: n}) }

func describe(e scalar.Expr) string {
	return e.Format(func(i int) string { return string(rune('a' + i)) })
}

func constantOutcome(e scalar.Expr) string {
	switch v, err := eval.Constant(e, now); {
	case err != nil:
		return "!" + string(sql.AsError(err).Code)
	case v.Null:
		return null
	default:
		return string(types.AppendText(nil, e.Type, v))
	}
}

// checkKernel compares a whole batch with its rows as constants, and holds CanFail and the result's type to their word.
func checkKernel(t *testing.T, e scalar.Expr, tb table) {
	for row, got := range tb.eval(t, e) {
		folded := e.Rewrite(func(part scalar.Expr) scalar.Expr {
			if part.Op != scalar.OpColumn {
				return part
			}
			return scalar.Const(part.Type, parse(t, part.Type, tb.rows[row][part.Column]))
		})
		if want := constantOutcome(folded); got != want && !e.Volatile() {
			t.Fatalf("%s is %s in a batch and %s alone", describe(folded), got, want)
		}
		if strings.HasPrefix(got, "!") {
			if !e.CanFail() || !folded.CanFail() {
				t.Fatalf("%s fails, but CanFail is false", describe(folded))
			}
		} else if again := constantOutcome(scalar.Const(e.Type, parse(t, e.Type, got))); again != got {
			t.Fatalf("%s is %s, which reads back as %s", describe(folded), got, again)
		}
	}
}

func TestEverySignatureHasAKernel(t *testing.T) {
	for _, s := range scalar.Signatures() {
		tb := samplesFor(s)
		tb.rows = tb.rows[:min(len(tb.rows), 150)]
		checkKernel(t, call(string(s.Name), tb.args()...), tb)
	}
}

func TestEveryCastHasAKernel(t *testing.T) {
	for _, from := range sampledTypes() {
		tb := tableOf(from)
		for _, to := range castTargets {
			for _, context := range []scalar.Context{scalar.Assignment, scalar.Explicit} {
				if e, err := scalar.Cast(tb.args()[0], to, context); err == nil {
					checkKernel(t, e, tb)
				}
			}
		}
	}
}

func TestAnswers(t *testing.T) {
	url := quoted("https://a.org/x//z?channel_id=7&k=v")
	for want, e := range map[string]scalar.Expr{
		"1120.472":               cast(call("*", number(1234), typed("0.908", "numeric")), "numeric(23,3)"),
		"1969-12-31":             cast(typed("1969-12-31 23:59:59", "timestamp"), "date"),
		"2026-02-28 00:00:00":    call("+", typed("2026-01-31", "date"), typed("1 month", "interval")),
		"2026-03-04 05:06:07+00": call("now"),
		"2026-03-04":             call("current_date"),
		"2026-07-01 14:00:00":    call("timezone", quoted("Europe/Paris"), typed("2026-07-01 12:00Z", "timestamptz")),
		"53":                     call("extract", quoted("week"), typed("2021-01-03", "date")),
		"3":                      call("log", number(1000)),
		"1.414213562373095":      call("sqrt", typed("2.0", "numeric")),
		"0.6931471805599453":     call("ln", typed("2.0", "numeric")),
		"2.2500000000000000":     call("^", typed("1.5", "numeric"), number(2)),
		"-1":                     call("%", number(-7), number(3)),
		"t1":                     call("concat", typed("yes", "bool"), scalar.Null(text), number(1)),
		"hé":                     typed("héllo", "varchar(2)"),
		"t":                      call("ilike", quoted("Émile_1"), quoted(`é%\__`)),
		"7":                      call("regexp_extract", url, quoted("[?&]channel_id=([^&]+)"), number(1)),
		"x":                      call("split_index", url, quoted("/"), number(3)),
		"":                       call("split_index", url, quoted("/"), number(4)),
		null:                     call("split_index", url, quoted("/"), number(6)),
		"!22001":                 must(scalar.Cast(typed("abc", "text"), typeNamed("varchar(2)"), scalar.Assignment)),
		"!22003":                 call("+", number(1<<31-1), number(1)),
		"!23502":                 form(scalar.OpRequire, integer, scalar.Null(integer), typed("id is NULL", "text")),
		"!0A000":                 call("~", quoted("aa"), quoted(`(a)\1`)),
		"!54000":                 call("replace", quoted(strings.Repeat("a", 1<<16)), quoted("a"), quoted(strings.Repeat("b", 1<<16))),
	} {
		if got := constantOutcome(e); got != want {
			t.Errorf("%.200s = %q, want %q", describe(e), got, want)
		}
	}
}

// A generator makes expressions over two integer columns that often are NULL or divide by zero.
type generator struct{ *rand.Rand }

func (g generator) integer(depth int) scalar.Expr {
	switch choice := g.IntN(8); {
	case depth == 0 && choice < 5:
		return scalar.Column(choice%2, integer)
	case depth == 0:
		return []scalar.Expr{number(0), number(1), scalar.Null(integer)}[choice-5]
	case choice < 2:
		return call("/", g.integer(depth-1), g.integer(0))
	case choice < 4:
		return form(scalar.OpCase, integer, g.boolean(depth-1), g.integer(depth-1), g.boolean(depth-1), g.integer(depth-1), g.integer(depth-1))
	case choice < 6:
		return form(scalar.OpCoalesce, integer, g.integer(depth-1), g.integer(depth-1), g.integer(0))
	default:
		return g.integer(0)
	}
}

func (g generator) boolean(depth int) scalar.Expr {
	switch choice := g.IntN(6); {
	case depth == 0 || choice == 0:
		return call("=", g.integer(depth), g.integer(0))
	case choice == 1:
		return call("is_null", g.integer(depth))
	case choice == 2:
		return form(scalar.OpIn, boolean, g.integer(depth), g.integer(0), g.integer(0))
	default:
		return form([]scalar.Op{scalar.OpAnd, scalar.OpOr}[g.IntN(2)], boolean, g.boolean(depth-1), g.boolean(depth-1), g.boolean(0))
	}
}

// interpret is the definition of the generated expressions, one row at a time.
func interpret(e scalar.Expr, row []string) string {
	const failed = "!22012"
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = interpret(arg, row)
	}
	truth := map[bool]string{true: "t", false: "f"}
	switch decisive := truth[e.Op == scalar.OpOr]; {
	case e.Op == scalar.OpColumn:
		return row[e.Column]
	case e.Op == scalar.OpConst:
		return constantOutcome(e)
	case e.Op == scalar.OpCase:
		for ; len(args) > 1 && args[0] != failed; args = args[2:] {
			if args[0] == "t" {
				return args[1]
			}
		}
		return args[0]
	case e.Op == scalar.OpCoalesce:
		return append(slices.DeleteFunc(args, func(arg string) bool { return arg == null }), null)[0]
	case (e.Op == scalar.OpAnd || e.Op == scalar.OpOr) && slices.Contains(args, decisive):
		return decisive
	case slices.Contains(args, failed):
		return failed
	case e.Op == scalar.OpIsNull:
		return truth[args[0] == null]
	case (e.Op == scalar.OpIn || e.Op == "=") && args[0] != null && slices.Contains(args[1:], args[0]):
		return "t"
	case slices.Contains(args, null):
		return null
	case e.Op == "/" && args[1] == "0":
		return failed
	case e.Op == "/": // The divisor is 1.
		return args[0]
	default:
		return truth[e.Op == scalar.OpAnd]
	}
}

func TestBranchesHideFailures(t *testing.T) {
	g, values := generator{rand.New(rand.NewPCG(5, 6))}, list("0|1")
	for i := range 2000 {
		e := []func(int) scalar.Expr{g.integer, g.boolean}[i%2](3)
		program := must(eval.Compile(e, now))
		// One program meets batches of many sizes, as it does in a query.
		for range 4 {
			tb := table{columns: []types.Type{integer, integer}}
			choices := 2 + g.IntN(2)
			for range g.IntN(20) {
				tb.rows = append(tb.rows, []string{values[g.IntN(choices)], values[g.IntN(choices)]})
			}
			for row, got := range outcomes(t, program, tb.batch(t)) {
				if want := interpret(e, tb.rows[row]); got != want {
					t.Fatalf("%s = %s for %v, want %s", describe(e), got, tb.rows[row], want)
				}
			}
		}
	}
}

func TestBatchWithoutColumns(t *testing.T) {
	for want, e := range map[string]scalar.Expr{"ab": call("||", quoted("a"), quoted("b")), "!22012": call("/", number(1), number(0))} {
		if got := outcomes(t, must(eval.Compile(e, now)), &batch.Batch{Len: 2}); !slices.Equal(got, []string{want, want}) {
			t.Errorf("%s = %q", describe(e), got)
		}
	}
	if got := outcomes(t, must(eval.Compile(call("random"), now)), &batch.Batch{Len: 2}); got[0] == got[1] {
		t.Errorf("random() = %q", got)
	}
}

func TestBareColumnIsNotCopied(t *testing.T) {
	b := table{[]types.Type{text}, [][]string{{"a"}}}.batch(t)
	if got, _ := must(eval.Compile(scalar.Column(0, text), now)).Eval(b); got != b.Cols[0] {
		t.Error("the result is not the input's vector")
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	tb := table{
		[]types.Type{types.Of(types.Int8), types.Of(types.Timestamp), text},
		combinations([][]string{list("0|123|99999|-5"), list("2026-03-04 05:06:07|1960-01-01"), list("a/b|Héllo")}),
	}
	b, price, ts, name := tb.batch(t), tb.args()[0], tb.args()[1], tb.args()[2]
	for _, e := range []scalar.Expr{
		call("=", call("%", price, number(123)), number(0)),
		cast(call("*", price, typed("0.908", "numeric")), "numeric(23,3)"),
		cast(ts, "date"),
		scalar.And(call(">=", price, number(10000)), call("<=", price, number(999999))),
		call("/", number(1), price),
		call("/", cast(price, "numeric"), number(7)),
		call("*", cast(cast(price, "numeric"), "float8"), number(2)),
		call("extract", quoted("hour"), call("+", ts, quoted("1 month"))),
		form(scalar.OpCase, text, call("like", name, quoted("%/_")), call("lower", name), call("||", name, ts)),
		call("md5", call("split_index", name, quoted("/"), number(1))),
	} {
		program := must(eval.Compile(e, now))
		program.Eval(b)
		if allocations := testing.AllocsPerRun(10, func() { program.Eval(b) }); allocations > 0 {
			t.Errorf("%s allocates %v times a batch", describe(e), allocations)
		}
	}
}
