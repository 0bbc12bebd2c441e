package eval

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

// A token is a piece of a to_char pattern: a keyword, or else one character that stands for itself.
type token struct {
	// keyword is in upper case, and text is as it was written.
	keyword, text string
	quoted        bool
	// compact is the prefix FM, and ordinal the suffix TH or th.
	compact bool
	ordinal string
}

// cutLiteral takes one character, or a run of them in double quotes.
func cutLiteral(pattern string) (literal string, quoted bool, rest string) {
	if rest, quoted = strings.CutPrefix(pattern, `"`); !quoted {
		if strings.HasPrefix(pattern, `\"`) {
			pattern = pattern[1:]
		}
		literal = left(pattern, 1)
		return literal, false, pattern[len(literal):]
	}
	var text []byte
	for ; rest != "" && rest[0] != '"'; rest = rest[1:] {
		if rest[0] == '\\' && len(rest) > 1 {
			rest = rest[1:]
		}
		text = append(text, rest[0])
	}
	return string(text), true, strings.TrimPrefix(rest, `"`)
}

// cutKeyword takes the first of the keywords that starts a pattern in upper or lower case.
func cutKeyword(pattern string, keywords ...string) (text, rest string) {
	for _, keyword := range keywords {
		if strings.HasPrefix(pattern, keyword) || strings.HasPrefix(pattern, strings.ToLower(keyword)) {
			return pattern[:len(keyword)], pattern[len(keyword):]
		}
	}
	return "", pattern
}

// timeKeywords has all of PostgreSQL's, longest first, so that none that is missing here passes for plain text.
var timeKeywords = slices.SortedFunc(slices.Values(slices.Concat(
	slices.Collect(maps.Keys(timeNumbers)), slices.Collect(maps.Keys(timeWords)),
	strings.Fields("Month Mon Day Dy Y,YYY RM FX TZ TZH TZM OF"),
)), func(a, b string) int { return cmp.Compare(len(b), len(a)) })

func unsupportedPattern(text, function string) error {
	return sql.Unsupported("the pattern " + text + " in " + function).WithHint("Put text that is no pattern in double quotes.")
}

// timeTokens splits a pattern, and refuses the keywords that a function does not know.
func timeTokens(pattern, function string, knows func(token) bool) (tokens []token, _ error) {
	for pattern != "" {
		var t token
		var prefix, suffix string
		prefix, pattern = cutKeyword(pattern, "FM", "TM")
		if t.text, pattern = cutKeyword(pattern, timeKeywords...); t.text == "" {
			var literal string
			literal, t.quoted, pattern = cutLiteral(pattern)
			for _, r := range literal {
				tokens = append(tokens, token{text: string(r), quoted: t.quoted})
			}
			continue
		}
		suffix, pattern = cutKeyword(pattern, "TH", "SP")
		t.keyword, t.compact, t.ordinal = strings.ToUpper(t.text), prefix != "", suffix
		if strings.EqualFold(prefix, "TM") || strings.EqualFold(suffix, "SP") || !knows(t) {
			return nil, unsupportedPattern(prefix+t.text+suffix, function)
		}
		tokens = append(tokens, t)
	}
	return tokens, nil
}
