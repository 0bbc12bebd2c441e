package eval

import (
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
)

// A searcher finds the matches that PostgreSQL does: the longest at the leftmost place, or the shortest
// if the pattern's quantifiers are not greedy.
type searcher struct {
	*regexp.Regexp
	// resumed is the pattern as a group after any one character, if it looks at what comes before a match.
	resumed *regexp.Regexp
	global  bool
	// unsure is why the extent of a match could differ from PostgreSQL's. Whether there is one cannot.
	unsure error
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
	var shape regexpShape
	shape.visit(tree)
	s := &searcher{global: global}
	if shape.lazy && (shape.greedy || strings.Contains(strings.ReplaceAll(strings.ReplaceAll(pattern, `\\`, ""), `\|`, ""), "|")) {
		s.unsure = sql.Unsupported("a regular expression that has a non-greedy quantifier beside a greedy one or |").
			WithHint("Exclude the closing character instead, as in [^,]* for .*?")
	}
	if s.Regexp, err = shape.compile(tree.String()); err == nil && shape.looksBack {
		s.resumed, err = shape.compile("(?s:.)(" + tree.String() + ")")
	}
	return s, err
}

// A regexpShape is what a pattern has in it.
type regexpShape struct{ greedy, lazy, looksBack bool }

// visit also moves an empty alternative last. The parser has made a(?:|b) of a|ab, and a group prefers the longer.
func (s *regexpShape) visit(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpBeginLine, syntax.OpBeginText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		s.looksBack = true
	case syntax.OpAlternate:
		isEmpty := func(sub *syntax.Regexp) int { return int(boolToInt(sub.Op == syntax.OpEmptyMatch)) }
		slices.SortStableFunc(re.Sub, func(a, b *syntax.Regexp) int { return isEmpty(a) - isEmpty(b) })
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		lazy := re.Flags&syntax.NonGreedy != 0
		s.lazy, s.greedy = s.lazy || lazy, s.greedy || !lazy && (re.Op != syntax.OpRepeat || re.Min != re.Max)
	}
	for _, sub := range re.Sub {
		s.visit(sub)
	}
}

func (s *regexpShape) compile(pattern string) (*regexp.Regexp, error) {
	re, err := compileRegexp(pattern)
	if err == nil && !s.lazy {
		re.Longest()
	}
	return re, err
}

// find returns the offsets in text of the first match that starts at from or later, and of its groups.
func (s *searcher) find(text string, from int) []int {
	re, skipped := s.Regexp, 0
	if from > 0 && s.resumed != nil {
		_, size := utf8.DecodeLastRuneInString(text[:from])
		re, from, skipped = s.resumed, from-size, 2
	}
	match := re.FindStringSubmatchIndex(text[from:])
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
