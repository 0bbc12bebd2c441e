package eval_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/eval"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

const null = "NULL"

var now = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)

func list(items string) []string { return append(strings.Split(items, "|"), null) }

// edges holds the values of each kind at which functions tend to go wrong.
var edges = map[types.Kind][]string{
	types.Bool:   list("t|f"),
	types.Int2:   list("0|1|-1|2|-3|7|17|182|32767|-32768"),
	types.Int4:   list("0|1|-1|2|-2|3|5|-7|33|46341|16777217|2147483647|-2147483648"),
	types.Int8:   list("0|1|-1|2|-7|123|4294967295|4294967296|3037000500|9007199254740993|9223372036854775807|-9223372036854775808"),
	types.Float4: list("0|-0|1|-1.5|2.5|0.1|0.0001|123456.7|1e6|3.3554448e7|2147483648|1e-45|3e38|NaN|Infinity|-Infinity"),
	types.Float8: list("0|-0|1|-1|-1.5|2|2.5|3|0.1|1.1|10|1000|1e-5|1e15|1e23|32767.5|1700000000.1234567|9.223372036854775807e18|" +
		"5e-324|1.7e308|NaN|Infinity|-Infinity"),
	types.Numeric: list("0|0.00|1|-1|2|3|1.50|-2.5|0.5|0.908|1.0001|10|42.50|99.995|9999|10000|0.00001234|-123456789.987654321|" +
		"9223372036854775807.5|12345678901234567890123.456"),
	types.Text:    list(`|a|A|b|abc|aXbXXc|X|  a b |héllo wörld|É|%|_|a%|%b%|_b_|%X_%c|%l_o%d|a\%|\|^a.*c$|[a-c]+\y|(|a` + "\nc"),
	types.Varchar: list("|ab|abc  |héllo"),
	types.Date:    list("0001-01-01|1969-12-31|1970-01-01|2000-02-29|2021-01-03|2024-12-30|2026-01-31|9999-12-31"),
	types.Timestamp: list("0001-01-01 00:00|1969-12-31 23:59:59.9995|1999-12-31 23:59:59.5|2000-02-29 12:34:56.789012|" +
		"2026-01-31 00:00|2026-03-08 02:30|2026-11-01 01:30|9999-12-31 23:59:59.999999"),
	types.Timestamptz: list("0001-01-01 00:00Z|1883-01-01 00:00Z|1969-12-31 23:59:59.0005Z|2000-02-29 12:34:56.789012+05:30|" +
		"2026-03-08 07:00Z|2100-07-01 00:00Z|9999-12-31 23:59:59.999999Z"),
	types.Interval: list("0|1 us|15 min|-90 min|24 h|1 day|30 days|1 mon|-1 mon 1 day -00:00:01.5|-7 mons|1234 years 5 mons 6 days 07:08:09.123456|" +
		"2147483647 mons|-2147483648 days|2562047788:00:54"),
}

var (
	units = list("microseconds|ms|second|MINUTE|hour|day|week|month|quarter|year|decade|century|millennium|" +
		"dow|isodow|doy|isoyear|epoch|timezone|fortnight")
	// firstTexts replaces the edges where a function's first argument is a name.
	firstTexts = map[scalar.Op][]string{
		"extract": units, "date_part": units, "date_trunc": units,
		"timezone": list("UTC|America/New_York|asia/kolkata|Australia/Lord_Howe|CET|pst|UTC+3|-05:30|Mars/Olympus|Local"),
	}
)

// A table is rows of text under typed columns.
type table struct {
	columns []types.Type
	rows    [][]string
}

// combinations returns every row that can be made from the choices, or a seeded sample if there are too many.
func combinations(choices [][]string) [][]string {
	const most = 700
	rows := [][]string{nil}
	for _, values := range choices {
		var longer [][]string
		for _, row := range rows {
			for _, value := range values {
				longer = append(longer, append(row[:len(row):len(row)], value))
			}
		}
		rows = longer
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows[:min(len(rows), most)]
}

func samplesFor(s scalar.Signature) table {
	kinds := s.Args
	if s.Variadic {
		kinds = []types.Kind{kinds[0], kinds[0]}
	}
	var sample table
	var choices [][]string
	for i, kind := range kinds {
		values := edges[kind]
		if names := firstTexts[s.Name]; names != nil && i == 0 && kind == types.Text {
			values = names
		}
		sample.columns, choices = append(sample.columns, types.Of(kind)), append(choices, values)
	}
	sample.rows = combinations(choices)
	return sample
}

func (tb table) args() []scalar.Expr {
	args := make([]scalar.Expr, len(tb.columns))
	for i, t := range tb.columns {
		args[i] = scalar.Column(i, t)
	}
	return args
}

func parse(t *testing.T, of types.Type, text string) types.Value {
	t.Helper()
	if text == null {
		return types.Value{Null: true}
	}
	v, err := types.Parse(of, text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func (tb table) batch(t *testing.T) *batch.Batch {
	t.Helper()
	b := batch.New(tb.columns)
	for _, row := range tb.rows {
		values := make([]types.Value, len(row))
		for i, text := range row {
			values[i] = parse(t, tb.columns[i], text)
		}
		b.AppendValues(values...)
	}
	return b
}

// must unwraps an expression that the test has built correctly.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// outcomes returns each row's text, NULL, or "!" and its SQLSTATE. It checks what Eval promises about failures.
func outcomes(t *testing.T, p *eval.Program, b *batch.Batch) []string {
	t.Helper()
	result, failures := p.Eval(b)
	if result.Len() != b.Len {
		t.Fatalf("got %d rows for %d", result.Len(), b.Len)
	}
	texts := make([]string, b.Len)
	for row := range texts {
		if texts[row] = null; !result.IsNull(row) {
			texts[row] = string(result.AppendText(nil, row))
		}
	}
	for i, failure := range failures {
		if !result.IsNull(failure.Row) || i > 0 && failures[i-1].Row >= failure.Row {
			t.Fatalf("failure %d, in row %d, is out of order or has a value", i, failure.Row)
		}
		texts[failure.Row] = "!" + string(failure.Err.Code)
	}
	return texts
}

func (tb table) eval(t *testing.T, e scalar.Expr) []string {
	t.Helper()
	return outcomes(t, must(eval.Compile(e, now)), tb.batch(t))
}

var castTargets = func() []types.Type {
	var targets []types.Type
	for kind := types.Bool; kind <= types.Interval; kind++ {
		targets = append(targets, types.Of(kind))
	}
	for _, name := range []string{"numeric(4,2)", "numeric(23,3)", "numeric(38,0)", "varchar(3)", "timestamp(3)", "timestamptz(0)"} {
		targets = append(targets, typeNamed(name))
	}
	return targets
}()

func typeNamed(name string) (t types.Type) {
	err := t.UnmarshalText([]byte(name))
	return must(t, err)
}
