package eval

import (
	"iter"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
)

// A searcher finds the matches that PostgreSQL does: the longest at the leftmost place, or the shortest
// if the pattern's quantifiers are not greedy.
type searcher struct {
	*matcher
	// resumed is the pattern as a group after any one character, if it looks at what comes before a match.
	resumed *matcher
	global  bool
	regexpShape
}

func regexpFlags(letters string) (flags syntax.Flags, global bool, _ error) {
	const newlinesAreOrdinary = syntax.DotNL | syntax.ClassNL | syntax.OneLine
	flags = syntax.Perl | newlinesAreOrdinary
	for _, letter := range letters {
		switch letter {
		case 'g':
			global = true
		case 'i':
			flags |= syntax.FoldCase
		case 'c':
			flags &^= syntax.FoldCase
		case 'n', 'm':
			flags &^= newlinesAreOrdinary
		case 's':
			flags |= newlinesAreOrdinary
		case 'b', 'e', 'p', 'q', 't', 'w', 'x':
			return 0, false, sql.Unsupported("the regular expression option " + string(letter))
		default:
			return 0, false, sql.Errorf(sql.InvalidParameterValue, "invalid regular expression option: %q", string(letter))
		}
	}
	return flags, global, nil
}

func newSearcher(pattern, letters string) (*searcher, error) {
	flags, global, err := regexpFlags(letters)
	if err != nil {
		return nil, err
	}
	translated, err := fromPostgresRegexp(pattern)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(translated, flags)
	if err != nil {
		return nil, regexpError(err)
	}
	shape := shapeOf(tree, pattern)
	s := &searcher{global: global, regexpShape: shape}
	if s.matcher, err = shape.compile(tree.String()); err == nil && shape.looksBack {
		s.resumed, err = shape.compile("(?s:.)(" + tree.String() + ")")
	}
	return s, err
}

// find returns the offsets in text of the first match that starts at from or later, and of its groups.
// They last until the next search.
func (s *searcher) find(text string, from int) []int {
	re, skipped := s.matcher, 0
	if from > 0 && s.resumed != nil {
		_, size := utf8.DecodeLastRuneInString(text[:from])
		re, from, skipped = s.resumed, from-size, 2
	}
	match := re.submatch(text[from:])
	for i, offset := range match {
		if offset >= 0 {
			match[i] += from
		}
	}
	return match[min(skipped, len(match)):]
}

// matches yields each match from a character on, counted from 1. Unlike Go, it lets an empty one follow another.
func (s *searcher) matches(text string, start int64) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		if start > 1 && start > countCharacters(text)+1 {
			return
		}
		for from := offsetAfter(text, start-1); from <= len(text); {
			match := s.find(text, from)
			if match == nil || !yield(match) {
				return
			}
			if from = match[1]; match[0] == from {
				_, size := utf8.DecodeRuneInString(text[from:])
				from += max(size, 1)
			}
		}
	}
}

// group returns the text of a numbered group of a match, if it took part.
func group(text string, match []int, n int) (string, bool) {
	if n < 0 || n >= len(match)/2 || match[2*n] < 0 {
		return "", false
	}
	return text[match[2*n]:match[2*n+1]], true
}
