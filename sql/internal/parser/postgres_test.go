//go:build integration

package parser

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/sql"
)

// A postgres is one session.
type postgres struct {
	t    *testing.T
	conn *pgconn.PgConn
}

func connect(t *testing.T) postgres {
	url := os.Getenv("MILLRACE_TEST_POSTGRES")
	if url == "" {
		t.Fatal("set MILLRACE_TEST_POSTGRES to the URL of a PostgreSQL 15")
	}
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(t.Context()) })
	return postgres{t, conn}
}

// run returns the rows of the last statement of text, or the server's error.
func (p postgres) run(text string) ([][][]byte, *pgconn.PgError) {
	results, err := p.conn.Exec(p.t.Context(), text).ReadAll()
	var fault *pgconn.PgError
	if errors.As(err, &fault) {
		return nil, fault
	}
	if err != nil {
		p.t.Fatal(err)
	}
	return results[len(results)-1].Rows, nil
}

func (p postgres) mustRun(text string) [][][]byte {
	rows, fault := p.run(text)
	if fault != nil {
		p.t.Fatalf("%s: %v", text, fault)
	}
	return rows
}

// grammarError returns PostgreSQL's error for text, or nil if it parses. The server parses all of a message before
// it runs any, so with a failing statement in front, text never runs.
func (p postgres) grammarError(text string) *pgconn.PgError {
	const stop = "SELECT 1/0;"
	_, fault := p.run(stop + text)
	if sql.Code(fault.Code) == sql.DivisionByZero {
		return nil
	}
	fault.Position -= int32(len(stop))
	return fault
}

// checkVerdict fails unless PostgreSQL parses what we parse or call unsupported, and refuses the rest as we do.
func (p postgres) checkVerdict(text string) {
	ours, theirs := faultOf(text), p.grammarError(text)
	if ours.Code == "" || ours.Code == sql.FeatureNotSupported {
		if theirs != nil {
			p.t.Errorf("%s\nwe say %q, PostgreSQL: %v", text, ours.Message, theirs)
		}
		return
	}
	same := theirs != nil && theirs.Code == string(ours.Code)
	if same && strings.HasPrefix(theirs.Message, "syntax error") {
		same = theirs.Message == ours.Message && int(theirs.Position) == utf8.RuneCountInString(text[:ours.Pos-1])+1
	}
	if !same {
		p.t.Errorf("%s\nwe say %+v, PostgreSQL: %v", text, *ours, theirs)
	}
}

func TestGoldenVerdictsArePostgreSQLs(t *testing.T) {
	p := connect(t)
	for _, c := range goldenCases(t, "postgres_*.txt") {
		p.checkVerdict(c.text)
	}
}

func TestKeywordsNameWhatTheyDoInPostgreSQL(t *testing.T) {
	p := connect(t)
	for _, row := range p.mustRun("SELECT word FROM pg_get_keywords()") {
		for _, form := range []string{"SELECT 1 AS %s", "SELECT t.%s", "SELECT 1 FROM t AS %s", "UPDATE t SET %s = 1", "TABLE %s"} {
			p.checkVerdict(fmt.Sprintf(form, row[0]))
		}
	}
}

// checkGrouping has PostgreSQL define a view by text, and another by our tree with every grouping in parentheses.
// The definitions that it then prints must be the same.
func (p postgres) checkGrouping(text string) (compared bool) {
	trees, err := Parse(text)
	// Random text can have several faults, and we need not name the same one.
	if theirs := p.grammarError(text); (err == nil) != (theirs == nil) {
		p.t.Errorf("%s\nwe say %v, PostgreSQL: %v", text, err, theirs)
	}
	if err != nil {
		return false
	}
	define := func(query string) string {
		rows, fault := p.run("CREATE OR REPLACE TEMP VIEW v AS " + query + "; SELECT pg_get_viewdef('v')")
		if fault != nil {
			return fault.Code
		}
		compared = true
		return string(rows[0][0])
	}
	grouped := showStatement(trees[0])
	if want, got := define(text), define(grouped); got != want {
		p.t.Errorf("%s\nread as %s\n got: %s\nwant: %s", text, grouped, got, want)
	}
	return compared
}

// compareGroupings expands start at random. Each «name» stands for a choice of that rule, and «n» for a fresh number.
// The first choice of each rule ends the recursion.
func (p postgres) compareGroupings(start string, grammar map[string][]string) {
	const seed, rounds = 1, 1500
	random, compared := rand.New(rand.NewPCG(seed, seed)), 0
	for range rounds {
		names := 0
		var expand func(text string, depth int) string
		expand = func(text string, depth int) string {
			before, rest, found := strings.Cut(text, "«")
			if !found {
				return text
			}
			rule, after, _ := strings.Cut(rest, "»")
			if rule == "n" {
				names++
				return fmt.Sprint(before, names, expand(after, depth))
			}
			choice := grammar[rule][0]
			if depth > 0 {
				choice = grammar[rule][random.IntN(len(grammar[rule]))]
			}
			return before + expand(choice, depth-1) + expand(after, depth)
		}
		if p.checkGrouping(expand(start, 2+random.IntN(3))) {
			compared++
		}
	}
	p.t.Logf("seed %d: compared %d of %d", seed, compared, rounds)
	if compared < rounds/4 {
		p.t.Errorf("PostgreSQL took only %d of %d statements", compared, rounds)
	}
}

func TestOperatorsGroupAsInPostgreSQL(t *testing.T) {
	p := connect(t)
	// With every operator defined on booleans, any grouping has a type.
	schema := fmt.Sprint("parser_test_", p.conn.PID())
	defer p.mustRun("DROP SCHEMA " + schema + " CASCADE")
	p.mustRun(`CREATE SCHEMA ` + schema + `; SET search_path = ` + schema + `;
		CREATE TEMP TABLE t (a bool);
		CREATE FUNCTION two(bool, bool) RETURNS bool RETURN $1;
		CREATE FUNCTION one(bool) RETURNS bool RETURN $1;`)
	for op := range strings.FieldsSeq("+ - * / % ^ || & # ~~ !~~ ~~*") {
		p.mustRun("CREATE OPERATOR " + op + " (LEFTARG = bool, RIGHTARG = bool, FUNCTION = two)")
	}
	for op := range strings.FieldsSeq("+ - @") {
		p.mustRun("CREATE OPERATOR " + op + " (RIGHTARG = bool, FUNCTION = one)")
	}
	p.compareGroupings("SELECT («e») AS x FROM t", map[string][]string{
		"e": {"a", "«e» «infix» «e»", "«e» «infix» «e»", "«e» «infix» «e» «infix» «e»", "«prefix» «e»", "«e» «postfix»", "(«e»)",
			"«e» BETWEEN «e» AND «e»", "CASE WHEN «e» THEN «e» END"},
		"infix": {"+", "-", "*", "/", "%", "^", "||", "&", "#", "=", "<", ">=", "<>", "AND", "OR", "LIKE", "NOT LIKE", "ILIKE",
			"IS DISTINCT FROM", "IS NOT DISTINCT FROM"},
		"prefix":  {"-", "+", "@", "NOT"},
		"postfix": {"IS NULL", "IS NOT TRUE", "NOTNULL", "::bool", "IN (a, true)", "NOT IN (SELECT true)", "= ANY (ARRAY[a])", "* ALL (ARRAY[a])"},
	})
}

func TestJoinsGroupAsInPostgreSQL(t *testing.T) {
	p := connect(t)
	p.mustRun("CREATE TEMP TABLE t (k int)")
	p.compareGroupings("SELECT 1 AS x FROM «from»", map[string][]string{
		"from": {"«tree»", "«tree»", "«tree», «tree»"},
		"tree": {"t AS t«n» (c«n»)", "«join»", "«join»", "«join»", "(«join»)", "(SELECT 1 AS c«n») AS t«n»"},
		"join": {"«tree» CROSS JOIN «tree»", "«tree» «kind» JOIN «tree» ON «n» > 0", "«tree» «kind» JOIN «tree» ON «n» > 0",
			"«tree» NATURAL «kind» JOIN «tree»"},
		"kind": {"", "INNER", "LEFT", "RIGHT OUTER", "FULL", "FULL OUTER"},
	})
}

func TestSetOperationsGroupAsInPostgreSQL(t *testing.T) {
	connect(t).compareGroupings("«query»", map[string][]string{
		"query": {"«body»", "«body»", "«body» ORDER BY 1", "«body» LIMIT «n»", "«body» OFFSET «n»", "WITH w«n» AS (SELECT 1) «body»"},
		"body":  {"SELECT «n» AS x", "«body» «op» «body»", "«body» «op» «body»", "«body» «op» «body» «op» «body»", "(«query»)"},
		"op":    {"UNION", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"},
	})
}
