package eval

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
)

var (
	errLongEscape     = sql.Errorf(sql.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
	errTrailingEscape = sql.Errorf(sql.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
)

// A likePattern is the runs between a pattern's percent signs. In them, anyCharacter stands for an underscore.
type likePattern []string

// anyCharacter is the one character that text never holds.
const anyCharacter = 0

func like(ignoreCase, invert bool) kernel {
	compilerFor := remember(func(escape string) (func(string) (likePattern, error), error) {
		if countCharacters(escape) > 1 {
			return nil, errLongEscape
		}
		return remember(func(pattern string) (likePattern, error) { return compileLike(pattern, escape, ignoreCase) }), nil
	})
	var lowered []byte
	return each(func(c *call, row int) (bool, error) {
		s, escape := c.args[0].texts[row], `\`
		if len(c.args) == 3 {
			escape = c.args[2].texts[row]
		}
		compile, err := compilerFor(escape)
		if err != nil {
			return false, err
		}
		pattern, err := compile(c.args[1].texts[row])
		if err != nil {
			return false, err
		}
		if ignoreCase {
			lowered = appendMapped(lowered[:0], s, unicode.ToLower)
			s = view(lowered)
		}
		return pattern.matches(s) != invert, nil
	})
}

func compileLike(pattern, escape string, ignoreCase bool) (likePattern, error) {
	var runs likePattern
	var run []byte
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
			continue
		case !escaped && r == '%':
			runs, run = append(runs, string(run)), run[:0]
			continue
		case !escaped && r == '_':
			r = anyCharacter
		case ignoreCase:
			r = unicode.ToLower(r)
		}
		run, escaped = utf8.AppendRune(run, r), false
	}
	if escaped {
		return nil, errTrailingEscape
	}
	return append(runs, string(run)), nil
}

// matches anchors the first and last runs, and gives each one between its earliest place, which never hurts the next.
func (p likePattern) matches(s string) bool {
	s, ok := cutRun(s, p[0])
	if !ok || len(p) == 1 {
		return ok && s == ""
	}
	last := p[len(p)-1]
	for _, run := range p[1 : len(p)-1] {
		if s, ok = findRun(s, run); !ok {
			return false
		}
	}
	start := len(s)
	for range last {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	_, ok = cutRun(s[start:], last)
	return ok
}

// cutRun returns what follows run at the start of s.
func cutRun(s, run string) (string, bool) {
	for i := range len(run) {
		size := 1
		switch {
		case s == "":
			return "", false
		case run[i] == anyCharacter:
			_, size = utf8.DecodeRuneInString(s)
		case run[i] != s[0]:
			return "", false
		}
		s = s[size:]
	}
	return s, true
}

// findRun returns what follows the first occurrence of run in s.
func findRun(s, run string) (string, bool) {
	if strings.IndexByte(run, anyCharacter) < 0 {
		_, rest, found := strings.Cut(s, run)
		return rest, found
	}
	for offset := range s {
		if rest, ok := cutRun(s[offset:], run); ok {
			return rest, true
		}
	}
	return "", false
}
