package binder

import (
	"cmp"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// similarTo binds SIMILAR TO as a match with a regular expression. args are the text, the pattern and any escape.
func (c *clause) similarTo(e *ast.Like, args []ast.Expr) (scalar.Expr, error) {
	operands, err := c.exprs(args...)
	if err != nil {
		return scalar.Expr{}, err
	}
	pattern, null := operands[1], false
	texts := []string{"", `\`}
	for i, o := range operands[1:] {
		if o.Op != scalar.OpConst || !o.Type.IsText() {
			return scalar.Expr{}, refuse("SIMILAR TO with a pattern or an escape that is not a text constant", o.start()).
				WithHint("Use a regular expression, with the ~ operator.")
		}
		if _, err := c.typed(o, textType); err != nil {
			return scalar.Expr{}, err
		}
		if null = null || o.Literal == nil; !null {
			texts[i] = *o.Literal
		}
	}
	if len([]rune(texts[1])) > 1 {
		return scalar.Expr{}, sql.Errorf(sql.InvalidEscapeSequence, "invalid escape string").At(operands[2].start()).
			WithHint("Escape string must be empty or one character.")
	}
	pattern.Expr = scalar.Const(textType, types.Value{Null: null, Text: similarRegexp(texts[0], texts[1])})
	return c.call(negatable(e.Not, "~", "!~"), e.Pos, operands[0], pattern)
}

// similarSpellings has the characters that mean something else in a regular expression, outside brackets.
var similarSpellings = map[rune]string{'%': ".*", '_': ".", '(': "(?:", '\\': `\\`, '.': `\.`, '^': `\^`, '$': `\$`}

func similarRegexp(pattern, escape string) string {
	var out strings.Builder
	escaped, brackets := false, 0
	for i, r := range pattern {
		switch spelled := string(r); {
		case escaped && r == '"' && brackets == 0: // It marks the part that SUBSTRING returns.
			out.WriteString(")(?:")
			escaped = false
		case escaped:
			out.WriteString(`\` + spelled)
			escaped = false
		case spelled == escape:
			escaped = true
		case r == '[' && (brackets == 0 || strings.HasPrefix(pattern[i:], "[:")):
			brackets++
			out.WriteString(spelled)
		case brackets > 0:
			if r == ']' {
				brackets--
			}
			out.WriteString(strings.ReplaceAll(spelled, `\`, `\\`))
		default:
			out.WriteString(cmp.Or(similarSpellings[r], spelled))
		}
	}
	return "^(?:" + out.String() + ")$"
}
