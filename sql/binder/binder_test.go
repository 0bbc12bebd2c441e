package binder_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/types"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the expected outputs in testdata")

// TestGolden runs testdata/*.txt. A case is a statement, a line of ----, its plan or its error, and an empty line.
func TestGolden(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no golden files: %v", err)
	}
	env := newEnv(t)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { runGolden(t, path, env) })
	}
}

func runGolden(t *testing.T, path string, env binder.Env) {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []string
	for block := range strings.SplitSeq(strings.TrimSpace(string(content)), "\n\n") {
		input, want, _ := strings.Cut(block+"\n", "----\n")
		text := input
		for strings.HasPrefix(text, "#") {
			_, text, _ = strings.Cut(text, "\n")
		}
		bound, err := bind(t, text, env)
		var got string
		if err != nil {
			got = printError(text, err)
		} else {
			got = printBound(bound)
		}
		if got != want && !*rewrite {
			t.Errorf("%sgot:\n%swant:\n%s", text, got, want)
		}
		cases = append(cases, input+"----\n"+got)
	}
	if *rewrite {
		if err := os.WriteFile(path, []byte(strings.Join(cases, "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestParametersBecomeConstants(t *testing.T) {
	const text = "INSERT INTO orders VALUES ($1, $2, $3)"
	env := newEnv(t)
	env.ParamTypes = mustBind(t, text, env).ParamTypes
	env.Params = []types.Value{{Int: 7}, {Text: "ada"}, {Decimal: types.DecimalFromInt(20)}}
	want := "values [id#1 bigint, customer#2 text, amount#3 numeric(10,2)] (7, 'ada', 20.00)"
	if got := printNode(plansOf(mustBind(t, text, env).Statement)[0]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	env.Params = []types.Value{{Int: 7}, {Null: true}, {Null: true}}
	want = "values [id#1 bigint, customer#2 text, amount#3 numeric(10,2)] (7, require(NULL), NULL)"
	if got := printNode(plansOf(mustBind(t, text, env).Statement)[0]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDeclaredParameterTypesHold(t *testing.T) {
	env := newEnv(t)
	env.ParamTypes = []types.Type{types.Of(types.Int8), types.Of(types.Unknown), types.Of(types.Date)}
	got := list(mustBind(t, "SELECT a + $1, a + $2 FROM t", env).ParamTypes, types.Type.String)
	if want := "bigint, integer, date"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if env.ParamTypes[1].Kind != types.Unknown {
		t.Error("Bind changed the caller's types")
	}
}

func TestParameterWithoutValue(t *testing.T) {
	env := newEnv(t)
	env.Params = []types.Value{}
	if _, err := bind(t, "SELECT $1", env); err == nil || sql.AsError(err).Code != sql.UndefinedParameter {
		t.Errorf("got %v, want SQLSTATE 42P02", err)
	}
}

// commonStatements returns the statements that PostgreSQL binds as we do.
func commonStatements(t *testing.T) []string {
	content, err := os.ReadFile("testdata/postgres.sql")
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(strings.Split(string(content), "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, "--") })
}

// A client is told a statement's columns before it gives any values, so the values must not change them.
func TestValuesKeepTheDescribedColumns(t *testing.T) {
	env := newEnv(t)
	for _, text := range commonStatements(t) {
		described, err := bind(t, text, env)
		if err != nil || len(described.ParamTypes) == 0 {
			continue
		}
		for _, null := range []bool{false, true} {
			run := env
			run.ParamTypes, run.Params = described.ParamTypes, slices.Repeat([]types.Value{{Null: null}}, len(described.ParamTypes))
			header := func(b binder.Bound) string {
				return list(plansOf(b.Statement)[0].Columns(), func(c logical.Column) string { return c.Name + " " + c.Type.String() })
			}
			if got, want := header(mustBind(t, text, run)), header(described); got != want {
				t.Errorf("%s returns %s, but was described as %s", text, got, want)
			}
		}
	}
}

func nest(pattern, innermost string, depth int) string {
	for range depth {
		innermost = fmt.Sprintf(pattern, innermost)
	}
	return innermost
}

func numbered(pattern string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(pattern, i)
	}
	return strings.Join(items, ", ")
}

func TestLimits(t *testing.T) {
	env := newEnv(t)
	for _, test := range []struct {
		name, text string
		code       sql.Code
	}{
		{"nested BETWEEN", "SELECT " + nest("(%s BETWEEN false AND true)", "true", 60), sql.StatementTooComplex},
		{"nested bounds", "SELECT " + nest("(true BETWEEN SYMMETRIC %s AND true)", "true", 60), sql.StatementTooComplex},
		{"nested CASE", "SELECT " + nest("CASE %s WHEN 1 THEN 2 WHEN 2 THEN 1 END", "1", 60), sql.StatementTooComplex},
		{"nested IN", "SELECT " + nest("(%s IN (i2, i8))::int", "1", 60) + " FROM kinds", sql.StatementTooComplex},
		{"reused WITH", nest("WITH a AS (%s), b AS (TABLE a) TABLE a", "SELECT 1", 60), sql.StatementTooComplex},
		{"nested WITH", nest("WITH a AS (%s) TABLE a", "SELECT 1", 60), ""},
		{"shallow BETWEEN", "SELECT " + nest("(%s BETWEEN false AND true)", "true", 8), ""},
		{"many joins", "SELECT 1 FROM " + numbered("t t%d", 100), ""},
		{"more joins", "SELECT 1 FROM " + numbered("t t%d", 101), sql.StatementTooComplex},
		{"many subqueries", "SELECT " + numbered("(SELECT a + %d)", 100) + " FROM t", ""},
		{"more subqueries", "SELECT " + numbered("(SELECT a + %d)", 1500) + " FROM t", sql.StatementTooComplex},
		{"widest CUBE", "SELECT 1 FROM t GROUP BY CUBE (" + numbered("a + %d", 8) + ")", ""},
		{"wider CUBE", "SELECT 1 FROM t GROUP BY CUBE (" + numbered("a + %d", 90) + ")", sql.StatementTooComplex},
		{"nested ROLLUP", nest("SELECT a FROM (%s) q GROUP BY ROLLUP (a)", "TABLE t", 60), sql.StatementTooComplex},
		{"ROLLUP of WITH", nest("WITH q AS (%s) SELECT a FROM q GROUP BY ROLLUP (a)", "TABLE t", 60), sql.StatementTooComplex},
		{"nested function", "SELECT " + nest("twice(%s)", "1", 60), sql.StatementTooComplex},
		{"nested row BETWEEN", "SELECT " + nest("((%s, 1) BETWEEN (false, 1) AND (true, 1))", "true", 60), sql.StatementTooComplex},
		{"nested type", "SELECT NULL::" + nest("ROW(a %s)", "INT", 5000), sql.StatementTooComplex},
		{"widest table", "CREATE TABLE w (" + numbered("c%d INT", 1600) + ")", ""},
		{"wider table", "CREATE TABLE w (" + numbered("c%d INT", 1601) + ")", sql.TooManyColumns},
		{"wider sink", "CREATE STREAMING QUERY w AS SELECT " + numbered("1 AS c%d", 1601), sql.TooManyColumns},
		{"widest result", "SELECT " + numbered("%d", 1664), ""},
		{"wider result", "SELECT " + numbered("%d", 1665), sql.TooManyColumns},
		{"long IN", "SELECT a IN (" + numbered("%d", 20_000) + ") FROM t", ""},
	} {
		var got sql.Code
		if _, err := bind(t, test.text, env); err != nil {
			got = sql.AsError(err).Code
		}
		if got != test.code {
			t.Errorf("%s: got SQLSTATE %q, want %q", test.name, got, test.code)
		}
	}
}

func TestManyRowsBecomeConstants(t *testing.T) {
	const rows = 5000
	plan := plansOf(mustBind(t, "INSERT INTO orders (amount, id) VALUES "+numbered("(%[1]d.5, %[1]d)", rows), newEnv(t)).Statement)[0]
	values, ok := plan.(*logical.Values)
	if !ok || len(values.Rows) != rows {
		t.Fatalf("got a %T, want %d rows of Values", plan, rows)
	}
	for i, row := range values.Rows {
		if got, want := list(row, printExpr), fmt.Sprintf("%[1]d, 'nobody', %[1]d.50", i); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestShortRowsForWideTableStayShort(t *testing.T) {
	env := newEnv(t, "CREATE TABLE wide ("+numbered("c%[1]d INT DEFAULT %[1]d", 1600)+")")
	plan := plansOf(mustBind(t, "INSERT INTO wide (c1) VALUES "+numbered("(%d)", 1000), env).Statement)[0]
	project, ok := plan.(*logical.Project)
	if !ok || len(project.Output) != 1600 || len(project.Input.Columns()) != 1 {
		t.Fatalf("got a %T, want a Project of 1600 columns from one", plan)
	}
	if got, want := list(project.Exprs[:3], printExpr), "0, #1, 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
