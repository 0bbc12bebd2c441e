//go:build integration

package eval_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

type picker struct{ *rand.Rand }

func (p picker) one(choices ...string) string { return choices[p.IntN(len(choices))] }

func (p picker) some(least, most int, next func() string) string {
	var all strings.Builder
	for range least + p.IntN(most-least+1) {
		all.WriteString(next())
	}
	return all.String()
}

func (p picker) regexp(depth int, lazy string) string {
	return p.some(1, 3, func() string {
		atom := p.one("a", "a", "b", "b", "c", ".", "[ab]")
		if depth > 0 && p.IntN(3) == 0 {
			inside := p.regexp(depth-1, lazy)
			atom = p.one("(", "(", "(?:") + p.one(inside, inside, inside+"|"+p.regexp(depth-1, lazy)) + ")"
		}
		return atom + p.one("", "", "", "*"+lazy, "+"+lazy, "?"+lazy)
	})
}

// compareUnlessRefused holds every answer that is given to PostgreSQL's, and wants most to be given.
func (o oracle) compareUnlessRefused(e scalar.Expr, tb table) {
	answered := table{columns: tb.columns}
	for i, got := range tb.eval(o.T, e) {
		if got != "!0A000" {
			answered.rows = append(answered.rows, tb.rows[i])
		}
	}
	if o.Logf("%s: %d of %d", e.Op, len(answered.rows), len(tb.rows)); len(answered.rows) < len(tb.rows)/2 {
		o.Errorf("%s is refused for most rows", describe(e))
	}
	o.compare(e, answered)
}

func TestRandomRegexpsAgainstPostgres(t *testing.T) {
	o, p := connect(t), picker{rand.New(rand.NewPCG(7, 8))}
	tb := table{columns: []types.Type{text, text}}
	for range 5000 {
		subject := p.some(0, 8, func() string { return p.one("a", "a", "b", "b", "c") })
		tb.rows = append(tb.rows, []string{subject, p.regexp(1, p.one("", "", "?"))})
	}
	o.compareUnlessRefused(call("regexp_replace", append(tb.args(), quoted(`<\&>`), quoted("g"))...), tb)
	o.compareUnlessRefused(call("regexp_match", tb.args()...), tb)
}

func TestRandomNumberPatternsAgainstPostgres(t *testing.T) {
	o, p := connect(t), picker{rand.New(rand.NewPCG(9, 10))}
	tb := table{columns: []types.Type{types.Of(types.Numeric), text}}
	digit, place := func() string { return p.one("0", "0", "1", "5", "9") }, func() string { return p.one("9", "9", "9", "0", ",", " ") }
	for range 3000 {
		number := p.one("", "-") + p.some(1, 4, digit) + "." + p.some(0, 3, digit)
		pattern := p.one("", "FM") + p.one("", "", "S", "$") + p.some(0, 5, place) + p.one("9", "0") + p.one("", "."+p.some(1, 3, place)) + p.one("", "%")
		tb.rows = append(tb.rows, []string{number, pattern})
	}
	o.compareUnlessRefused(call("to_char", tb.args()...), tb)
}
