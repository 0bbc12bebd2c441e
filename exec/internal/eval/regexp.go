package eval

import (
	"errors"
	"regexp"
	"regexp/syntax"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
)

func patternKernel(e scalar.Expr) kernel {
	switch e.Op {
	case scalar.OpLike, scalar.OpNotLike:
		return like(false, e.Op == scalar.OpNotLike)
	case scalar.OpILike, scalar.OpNotILike:
		return like(true, e.Op == scalar.OpNotILike)
	case "~", "!~":
		if len(e.Args) == 2 {
			return regexpMatch("", e.Op == "!~")
		}
	case "~*", "!~*":
		return regexpMatch("i", e.Op == "!~*")
	case "similar_to_escape":
		return building(appendSimilar)
	case "regexp_extract":
		return regexpExtract()
	}
	return nil
}

func regexpMatch(flags string, invert bool) kernel {
	compile := remember(func(pattern string) (*searcher, error) { return newSearcher(pattern, flags) })
	return binary(func(s, pattern string) (bool, error) {
		re, err := compile(pattern)
		return err == nil && re.matchesIn(s) != invert, err
	})
}

// regexpExtract reads its pattern as Go does, which for what both support is as Flink's Java does.
func regexpExtract() kernel {
	compile := remember(compileRegexp)
	return each(func(c *call, row int) (string, error) {
		re, err := compile(c.args[1].texts[row])
		if err != nil {
			return "", err
		}
		s := c.args[0].texts[row]
		return orNull(group(s, re.submatch(s), int(c.intOr(2, row, 0))))
	})
}

func compileRegexp(pattern string) (*matcher, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, regexpError(err)
	}
	return newMatcher(re), nil
}

func regexpError(err error) error {
	var fault *syntax.Error
	switch {
	case !errors.As(err, &fault):
		return err
	case fault.Code == syntax.ErrInvalidPerlOp || fault.Code == syntax.ErrInvalidNamedCapture || fault.Code == syntax.ErrInvalidEscape:
		return unsupportedInRegexp(fault.Expr)
	default:
		return sql.Errorf(sql.InvalidRegularExpression, "invalid regular expression: %s", fault.Code)
	}
}

func unsupportedInRegexp(construct string) error {
	return sql.Unsupported(construct + " in a regular expression")
}

var (
	// postgresConstructs finds the pieces of a pattern that PostgreSQL and Go may read differently.
	postgresConstructs = regexp.MustCompile(`(?s)\\u[[:xdigit:]]{4}|\\.|\(\?(?:i\)|:)?|\[\[[.=]|\[:[<>]:\]`)
	// postgresEscapes has the letters that mean something after a backslash, and Go's spelling of each.
	postgresEscapes = map[byte]string{
		'a': `\a`, 'b': `\x08`, 'B': `\\`, 'e': `\x1b`, 'f': `\f`, 'n': `\n`, 'r': `\r`, 't': `\t`, 'v': `\v`,
		'd': `\d`, 'D': `\D`, 's': `\s`, 'S': `\S`, 'w': `\w`, 'W': `\W`, 'A': `\A`, 'Z': `\z`, 'y': `\b`, 'Y': `\B`,
	}
)

// fromPostgresRegexp respells a pattern for Go, and refuses what Go would read as something else.
func fromPostgresRegexp(pattern string) (translated string, err error) {
	translated = postgresConstructs.ReplaceAllStringFunc(pattern, func(construct string) string {
		isEscape, second := construct[0] == '\\', construct[1]
		switch {
		case construct == "(?:" || construct == "(?i)":
			return construct
		case isEscape && second == 'u' && len(construct) > 2:
			return `\x{` + construct[2:] + `}`
		case isEscape && postgresEscapes[second] != "":
			return postgresEscapes[second]
		case isEscape && second|0x20-'a' >= 26 && second-'0' >= 10:
			return construct
		}
		err = unsupportedInRegexp(construct)
		return ""
	})
	return translated, err
}
