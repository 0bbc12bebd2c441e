package eval_test

import (
	"math/rand/v2"
	"slices"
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

// A table is rows of text under typed columns.
type table struct {
	columns []types.Type
	rows    [][]string
}

// combinations returns every row that can be made from the choices, or a seeded sample if there are too many.
func combinations(choices [][]string) [][]string {
	const most = 700
	rows, random := [][]string{nil}, rand.New(rand.NewPCG(1, 2))
	for _, values := range choices {
		var longer [][]string
		for _, row := range rows {
			for _, value := range values {
				longer = append(longer, append(row[:len(row):len(row)], value))
			}
		}
		random.Shuffle(len(longer), func(i, j int) { longer[i], longer[j] = longer[j], longer[i] })
		rows = longer[:min(len(longer), most)]
	}
	return rows
}

// tableOf pairs the edges of the given types.
func tableOf(columns ...types.Type) table {
	choices := make([][]string, len(columns))
	for i, t := range columns {
		choices[i] = edges[t.String()]
	}
	return table{columns, combinations(choices)}
}

// standIns are the types that are tried for the parameters that take many.
var standIns = map[types.Kind]string{
	types.Array: "numeric[]", scalar.AnyElement: "numeric", types.Row: pair, scalar.AnyValue: "text", scalar.TextArray: "text[]",
}

func samplesFor(s scalar.Signature) table {
	kinds := s.Args
	if s.Variadic {
		kinds = append(slices.Clone(kinds), kinds[len(kinds)-1])
	}
	var sample table
	var choices [][]string
	for i, kind := range kinds {
		t := types.Of(kind)
		if name, ok := standIns[kind]; ok {
			t = typeNamed(name)
		}
		sample.columns, choices = append(sample.columns, t), append(choices, argumentSamples(s, i, t))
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
	targets := sampledTypes()
	for _, name := range []string{"numeric(4,2)", "numeric(23,3)", "numeric(38,0)", "varchar(3)", "timestamp(3)", "timestamptz(0)", "time(3)", "varchar(1)[]", "numeric(4,1)[]"} {
		targets = append(targets, typeNamed(name))
	}
	return targets
}()

func typeNamed(name string) (t types.Type) {
	err := t.UnmarshalText([]byte(name))
	return must(t, err)
}
