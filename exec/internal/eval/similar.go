package eval

import (
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
)

// similarSpellings has the characters of a SIMILAR TO pattern that a regular expression spells otherwise.
var similarSpellings = map[rune]string{'%': ".*", '_': ".", '(': "(?:", '\\': `\\`, '.': `\.`, '^': `\^`, '$': `\$`}

// appendSimilar turns a SIMILAR TO pattern into a regular expression.
func appendSimilar(dst []byte, c *call, row int) ([]byte, error) {
	escape := c.textOr(1, row, `\`)
	if countCharacters(escape) > 1 {
		return nil, sql.Errorf(sql.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
	}
	// Two escaped quotes set off the part that SUBSTRING returns.
	separators := []string{"){1,1}?(", "){1,1}(?:"}
	dst = append(dst, "^(?:"...)
	escaped, brackets, opened := false, 0, 0
	for _, r := range c.args[0].texts[row] {
		switch {
		case escaped && r == '"' && brackets == 0:
			if len(separators) == 0 {
				return nil, sql.Errorf(sql.InvalidUseOfEscapeCharacter, "SQL regular expression may not contain more than two escape-double-quote separators")
			}
			dst, separators, escaped = append(dst, separators[0]...), separators[1:], false
		case escaped:
			dst, escaped = utf8.AppendRune(append(dst, '\\'), r), false
		case strings.ContainsRune(escape, r):
			escaped = true
		case similarSpellings[r] != "" && (brackets == 0 || r == '\\'):
			dst = append(dst, similarSpellings[r]...)
		case r == '[':
			if dst, brackets = append(dst, '['), brackets+1; brackets == 1 {
				opened = len(dst)
			}
		default:
			// A bracket that comes first in a set is a member of it.
			if r == ']' && brackets > 0 && strings.TrimPrefix(view(dst[opened:]), "^") != "" {
				brackets--
			}
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, ")$"...), nil
}
