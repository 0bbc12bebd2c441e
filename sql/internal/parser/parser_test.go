package parser

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
)

func mustParse(t *testing.T, text string) []ast.Statement {
	t.Helper()
	trees, err := Parse(text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return trees
}

// faultOf returns the error for text, which has no code if text parses.
func faultOf(text string) *sql.Error {
	if _, err := Parse(text); err != nil {
		return sql.AsError(err)
	}
	return &sql.Error{}
}

func TestEmptyTextHasNoStatement(t *testing.T) {
	for _, text := range []string{"", " \n\t", ";", " ; ;", "-- ping", "/* a */;-- b\n"} {
		if trees := mustParse(t, text); len(trees) != 0 {
			t.Errorf("%q gave %d statements", text, len(trees))
		}
	}
}

func TestStatementsCarryTheirSource(t *testing.T) {
	trees := mustParse(t, " /* é */ SELECT $2 /* in */ + $1 -- out\n; EXPLAIN  SELECT ';' ;FLUSH")
	trees = append(trees, trees[1].(*ast.Explain).Statement)
	want := []ast.Source{
		{Pos: 11, Text: "SELECT $2 /* in */ + $1", Params: 2},
		{Pos: 44, Text: "EXPLAIN  SELECT ';'"},
		{Pos: 65, Text: "FLUSH"},
		{Pos: 53, Text: "SELECT ';'"},
	}
	for i, tree := range trees {
		if *tree.Origin() != want[i] {
			t.Errorf("got %+v, want %+v", *tree.Origin(), want[i])
		}
	}
}

// walk calls visit for every struct in a tree, parents first.
func walk(v reflect.Value, visit func(node reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		walk(v.Elem(), visit)
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), visit)
		}
	case reflect.Struct:
		visit(v)
		for i := range v.NumField() {
			walk(v.Field(i), visit)
		}
	}
}

func TestNodesPointAtTheirText(t *testing.T) {
	text := `FLUSH; WITH w AS (VALUES (-1)) SELECT f(a) OVER (ROWS 2 PRECEDING) AS n, b::int
		FROM t x LEFT JOIN (TABLE w) y ON NOT c AND d NOT IN ($1) UNION SELECT CASE WHEN e THEN date 'z' END`
	want := `Source:WITH Query:WITH With:WITH Ident:w Query:VALUES Values:VALUES Literal:- SetOp:UNION Select:SELECT
		Call:f Name:f ColumnRef:a Window:( Frame:ROWS Literal:2 Ident:n Cast:: ColumnRef:b Type:int
		Join:LEFT TableName:t Name:t Alias:x DerivedTable:( Query:TABLE Select:TABLE Star:TABLE TableName:w Name:w Alias:y
		And:AND Not:NOT ColumnRef:c In:NOT ColumnRef:d Param:$ Select:SELECT Case:CASE ColumnRef:e Cast:date Literal:' Type:date`
	firstWord := regexp.MustCompile(`\w+|.`)
	var got []string
	walk(reflect.ValueOf(mustParse(t, text)[1].(*ast.QueryStatement)), func(node reflect.Value) {
		if field, ok := node.Type().FieldByName("Pos"); ok && len(field.Index) == 1 && node.FieldByName("Pos").Int() > 0 {
			got = append(got, node.Type().Name()+":"+firstWord.FindString(text[node.FieldByName("Pos").Int()-1:]))
		}
	})
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("got %v\nwant %v", got, strings.Fields(want))
	}
}

func TestBadBytesAreRefused(t *testing.T) {
	for text, pos := range map[string]int{"SELECT '\xff'": 9, "SELECT 1\x00": 9, "-- \uFFFD \xc3(": 8, "SELECT \"\xed\xa0\x80\"": 9} {
		if fault := faultOf(text); fault.Code != sql.CharacterNotInRepertoire || fault.Pos != pos {
			t.Errorf("%q: got %+v, want position %d", text, fault, pos)
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	// Each shape is lead, n times before, core, then n times after.
	for _, shape := range [][4]string{
		{"SELECT ", "(", "1", ")"},
		{"SELECT ", "f(", "1", ")"},
		{"SELECT ", "NOT ", "a", ""},
		{"SELECT ", "- ", "a", ""},
		{"SELECT ", "", "a", " + 1"},
		{"SELECT ", "", "a", "::int"},
		{"SELECT ", "", "a", "[1]"},
		{"SELECT ", "a[", "1", "]"},
		{"SELECT ", "(", "a", " + 1 + 1 + 1 + 1)"},
		{"SELECT ", "(a AND ", "b", " OR c)"},
		{"SELECT ARRAY", "[", "1", "]"},
		{"SELECT ", "CASE WHEN a THEN ", "1", " END"},
		{"SELECT ", "f() OVER (ORDER BY ", "1", ")"},
		{"SELECT ", "(SELECT ", "1", ")"},
		{"SELECT 1 GROUP BY ", "GROUPING SETS (", "a", ")"},
		{"", "(", "SELECT 1", ")"},
		{"", "WITH a AS (", "SELECT 1", ") TABLE a"},
		{"", "", "SELECT 1", " UNION SELECT 1"},
		{"", "SELECT * FROM (", "TABLE t", ") a"},
		{"", "SELECT * FROM f(TABLE (", "TABLE t", "))"},
		{"SELECT * FROM ", "(", "a JOIN b ON p", ")"},
		{"SELECT * FROM ", "", "a", " CROSS JOIN a"},
		{"SELECT * FROM ", "a JOIN ", "a", " ON p"},
		{"SELECT * FROM ", "", "a", ", a"},
	} {
		text := func(n int) string {
			return shape[0] + strings.Repeat(shape[1], n) + shape[2] + strings.Repeat(shape[3], n)
		}
		mustParse(t, text(ast.MaxDepth/10))
		// Near the limit a shape may be refused, but not by TiDB, whose own limit is higher.
		if fault := faultOf(text(ast.MaxDepth - 10)); fault.Code != "" && fault.Code != sql.StatementTooComplex {
			t.Errorf("%q near the limit: got %+v", shape, fault)
		}
		if fault := faultOf(text(ast.MaxDepth * 10)); fault.Code != sql.StatementTooComplex {
			t.Errorf("%q: got %+v", shape, fault)
		}
	}
}

// A parser that took quadratic time would not finish these.
func TestLongListsStayFlat(t *testing.T) {
	query := func(text string) ast.QueryBody { return mustParse(t, text)[0].(*ast.QueryStatement).Query.Body }
	item := func(text string) ast.Expr { return query(text).(*ast.Select).Items[0].Expr }
	insert := mustParse(t, "INSERT INTO t VALUES (now())"+strings.Repeat(", (1, 'a', -2.5)", 99_999))[0].(*ast.Insert)
	or := item("SELECT a" + strings.Repeat(" OR a = 1 AND NOT b", 19_999)).(*ast.Or)
	for name, lengths := range map[string][2]int{
		"VALUES":     {len(insert.Query.Body.(*ast.Values).Rows), 100_000},
		"IN":         {len(item("SELECT a IN (" + strings.Repeat("1, ", 49_999) + "b)").(*ast.In).List), 50_000},
		"OR":         {len(or.Operands), 20_000},
		"statements": {len(mustParse(t, strings.Repeat("SELECT 1;", 10_000))), 10_000},
	} {
		if lengths[0] != lengths[1] {
			t.Errorf("%s: got %d items, want %d", name, lengths[0], lengths[1])
		}
	}
}

func goldenCases(t testing.TB, pattern string) []goldenCase {
	var cases []goldenCase
	for _, path := range goldenFiles(t, pattern) {
		cases = append(cases, readGolden(t, path)...)
	}
	return cases
}

func TestConcurrentParsesShareNothing(t *testing.T) {
	cases := goldenCases(t, "*.txt")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for _, c := range cases {
				if got := outcome(c.text); got != c.output {
					t.Errorf("%s: got %s", c.text, got)
				}
			}
		})
	}
	group.Wait()
}

// checkAnyText holds for every text: it gives a whole tree, or an error that a user can act on.
func checkAnyText(t *testing.T, text string) {
	trees, err := Parse(text)
	var fault *sql.Error
	if err != nil && (!errors.As(err, &fault) || fault.Code == sql.InternalError || fault.Pos < 1 || fault.Pos > len(text)+1) {
		t.Fatalf("%q: %#v", text, err)
	}
	for _, tree := range trees {
		source := tree.Origin()
		if !strings.HasPrefix(text[source.Pos-1:], source.Text) {
			t.Fatalf("%q: wrong source %+v", text, source)
		}
		if first, again := showStatement(tree), outcome(source.Text); first != again {
			t.Fatalf("%q gave %s, but its source alone gave %s", text, first, again)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range goldenCases(f, "*.txt") {
		f.Add(c.text)
	}
	f.Fuzz(checkAnyText)
}

var roughToken = regexp.MustCompile(`'[^']*'|"[^"]*"|[\w$]+|::|\S`)

// mutate drops, repeats or borrows a few tokens, which reaches far more of the grammar than changing bytes does.
func mutate(random *rand.Rand, cases []goldenCase) string {
	tokens := func() []string { return roughToken.FindAllString(cases[random.IntN(len(cases))].text, -1) }
	text, donor := tokens(), tokens()
	if random.IntN(2) == 0 {
		donor = slices.Clone(text)
	}
	at, from := random.IntN(len(text)), random.IntN(len(donor))
	dropped, borrowed := min(at+random.IntN(3), len(text)), min(from+random.IntN(4), len(donor))
	return strings.Join(slices.Replace(text, at, dropped, donor[from:borrowed]...), " ")
}

func TestMutatedStatements(t *testing.T) {
	cases, random := goldenCases(t, "*.txt"), rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		checkAnyText(t, mutate(random, cases))
	}
}

func BenchmarkInsert(b *testing.B) {
	for _, rows := range []int{1, 1000, 100_000} {
		text := "INSERT INTO orders (id, customer, amount) VALUES (1, 'ada', 22.5)" + strings.Repeat(", (1, 'ada', 22.5)", rows-1)
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
