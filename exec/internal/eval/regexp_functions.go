package eval

import (
	"regexp"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// A regexpCall is a function whose first arguments are a text and a pattern.
type regexpCall struct {
	name scalar.Op
	// flagsAt is the position of the flags among the arguments, which may be past the last.
	flagsAt int
	// The pattern and the flags are nearly always constants, so the last searcher is kept.
	compile func(flags string) (func(pattern string) (*searcher, error), error)
}

func regexpFunctionKernel(e scalar.Expr) kernel {
	r := &regexpCall{name: e.Op, flagsAt: 2}
	r.compile = remember(func(flags string) (func(string) (*searcher, error), error) {
		return remember(func(pattern string) (*searcher, error) { return newSearcher(pattern, flags) }), nil
	})
	switch e.Op {
	case "regexp_like":
		return each(r.like)
	case "regexp_match":
		return building(r.appendGroups)
	case "regexp_split_to_array":
		return building(r.appendPieces)
	case "regexp_count":
		r.flagsAt = 3
		return each(r.count)
	case "regexp_substr":
		r.flagsAt = 4
		return each(r.substr)
	case "regexp_replace":
		if r.flagsAt = 3; len(e.Args) > 3 && e.Args[3].Type.Kind == types.Int4 {
			r.flagsAt = 5
		}
		return building(r.appendReplaced)
	case "substring":
		if e.Args[1].Type.IsText() {
			return each(r.substring)
		}
	}
	return nil
}

func (r *regexpCall) searcher(c *call, row int) (*searcher, error) {
	withFlags, _ := r.compile(c.textOr(r.flagsAt, row, ""))
	s, err := withFlags(c.args[1].texts[row])
	switch {
	case err != nil:
		return nil, err
	case s.global && r.name != "regexp_replace":
		return nil, sql.Errorf(sql.InvalidParameterValue, `%s() does not support the "global" option`, r.name)
	case r.name == "regexp_like":
		return s, nil
	case s.lazy && s.choosy:
		return nil, errUnsureMatch
	case s.unsureGroups && s.NumSubexp() > 0 && r.readsGroups(c, row):
		return nil, errUnsureGroups
	default:
		return s, nil
	}
}

var groupReference = regexp.MustCompile(`\\[1-9]`)

func (r *regexpCall) readsGroups(c *call, row int) bool {
	switch r.name {
	case "regexp_replace":
		return groupReference.MatchString(c.args[2].texts[row])
	case "regexp_substr":
		return c.intOr(5, row, 0) > 0
	default:
		return r.name == "regexp_match" || r.name == "substring"
	}
}

// A parameter is an integer argument, which must not be below its least value.
type parameter struct {
	name         string
	value, least int64
}

func (r *regexpCall) checkedSearcher(c *call, row int, parameters ...parameter) (*searcher, error) {
	for _, p := range parameters {
		if p.value < p.least {
			return nil, sql.Errorf(sql.InvalidParameterValue, "invalid value for parameter %q: %d", p.name, p.value)
		}
	}
	return r.searcher(c, row)
}

func (r *regexpCall) like(c *call, row int) (bool, error) {
	s, err := r.searcher(c, row)
	return err == nil && s.matchesIn(c.args[0].texts[row]), err
}

func (r *regexpCall) count(c *call, row int) (count int64, _ error) {
	start := c.intOr(2, row, 1)
	s, err := r.checkedSearcher(c, row, parameter{"start", start, 1})
	if err != nil {
		return 0, err
	}
	for range s.matches(c.args[0].texts[row], start) {
		count++
	}
	return count, nil
}

// substring gives the first group, or the whole match if the pattern has none.
func (r *regexpCall) substring(c *call, row int) (string, error) {
	s, err := r.searcher(c, row)
	if err != nil {
		return "", err
	}
	text := c.args[0].texts[row]
	return orNull(group(text, s.find(text, 0), min(s.NumSubexp(), 1)))
}

func orNull(s string, ok bool) (string, error) {
	if !ok {
		return "", errNull
	}
	return s, nil
}

func (r *regexpCall) substr(c *call, row int) (string, error) {
	text, start, n, wanted := c.args[0].texts[row], c.intOr(2, row, 1), c.intOr(3, row, 1), c.intOr(5, row, 0)
	s, err := r.checkedSearcher(c, row, parameter{"start", start, 1}, parameter{"n", n, 1}, parameter{"subexpr", wanted, 0})
	if err != nil {
		return "", err
	}
	if wanted == 1 && s.NumSubexp() == 0 {
		wanted = 0
	}
	for match := range s.matches(text, start) {
		if n--; n == 0 {
			return orNull(group(text, match, int(wanted)))
		}
	}
	return "", errNull
}

func (r *regexpCall) appendGroups(dst []byte, c *call, row int) ([]byte, error) {
	s, err := r.searcher(c, row)
	if err != nil {
		return nil, err
	}
	text := c.args[0].texts[row]
	match := s.find(text, 0)
	if match == nil {
		return nil, errNull
	}
	for n, limit := min(s.NumSubexp(), 1), len(dst)+maxTextBytes; n <= s.NumSubexp() && len(dst) <= limit; n++ {
		found, ok := group(text, match, n)
		dst = types.AppendElement(dst, textType, types.Value{Text: found, Null: !ok})
	}
	return dst, nil
}

// appendPieces does not split at an empty match at either end of the text, or just after another match.
func (r *regexpCall) appendPieces(dst []byte, c *call, row int) ([]byte, error) {
	s, err := r.searcher(c, row)
	if err != nil {
		return nil, err
	}
	text, from := c.args[0].texts[row], 0
	for match := range s.matches(text, 1) {
		if match[0] < len(text) && match[1] > from {
			dst, from = types.AppendElement(dst, textType, textValue(text[from:match[0]])), match[1]
		}
	}
	return types.AppendElement(dst, textType, textValue(text[from:])), nil
}

func (r *regexpCall) appendReplaced(dst []byte, c *call, row int) ([]byte, error) {
	text, start, wanted, numbered := c.args[0].texts[row], int64(1), int64(1), false
	if r.flagsAt == 5 {
		start, wanted, numbered = c.args[3].ints[row], c.intOr(4, row, 1), len(c.args) > 4
	}
	s, err := r.checkedSearcher(c, row, parameter{"start", start, 1}, parameter{"n", wanted, 0})
	if err != nil {
		return nil, err
	}
	all, copied, limit := wanted == 0 || s.global && !numbered, 0, len(dst)+maxTextBytes
	for match := range s.matches(text, start) {
		if wanted--; all || wanted == 0 {
			dst = appendExpanded(append(dst, text[copied:match[0]]...), c.args[2].texts[row], text, match, limit)
			if copied = match[1]; !all || len(dst) > limit {
				break
			}
		}
	}
	return append(dst, text[copied:]...), nil
}

// appendExpanded appends a replacement, in which \1 to \9 are groups, \& is the match and \\ is a backslash.
func appendExpanded(dst []byte, replacement, text string, match []int, limit int) []byte {
	for len(dst) <= limit {
		before, after, found := strings.Cut(replacement, `\`)
		dst = append(dst, before...)
		switch {
		case !found:
			return dst
		case strings.HasPrefix(after, "&"):
			dst, replacement = append(dst, text[match[0]:match[1]]...), after[1:]
		case after != "" && after[0]-'1' < 9:
			part, _ := group(text, match, int(after[0]-'0'))
			dst, replacement = append(dst, part...), after[1:]
		default:
			dst, replacement = append(dst, '\\'), strings.TrimPrefix(after, `\`)
		}
	}
	return dst
}
