package eval

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

// Go and PostgreSQL agree on whether a pattern matches. Where it can match in several ways, they may choose differently.
var (
	errUnsureMatch = sql.Unsupported("a non-greedy quantifier on a group, or beside | or a greedy one, in a regular expression").
			WithHint("Exclude the closing character instead, as in [^,]* for .*?")
	errUnsureGroups = sql.Unsupported("reading the groups of a regular expression that repeats one, or whose alternatives may start alike,").
			WithHint("Write (?:...) for a group that repeats, and start each alternative with a different character.")
)

// A regexpShape is what a pattern has in it.
type regexpShape struct {
	lazy, looksBack bool
	// choosy reports a greedy quantifier, an alternation or a quantifier on more than a character.
	choosy bool
	// unsureGroups reports that one match could be divided among the groups in another way than PostgreSQL's.
	unsureGroups bool
}

func shapeOf(tree *syntax.Regexp, pattern string) regexpShape {
	// The parser makes a set of a|b, so the tree does not show every alternation.
	s := regexpShape{choosy: strings.Contains(strings.NewReplacer(`\\`, "", `\|`, "").Replace(pattern), "|")}
	s.visit(tree)
	return s
}

func (s *regexpShape) visit(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpBeginLine, syntax.OpBeginText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		s.looksBack = true
	case syntax.OpAlternate:
		// The parser has made a(?:|b) of a|ab, and a group prefers the longer.
		slices.SortStableFunc(re.Sub, func(a, b *syntax.Regexp) int { return int(boolToInt(takesNothing(a)) - boolToInt(takesNothing(b))) })
		_, distinct := firstCharacters(re)
		s.unsureGroups = s.unsureGroups || !distinct
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		lazy, body := re.Flags&syntax.NonGreedy != 0, re.Sub[0]
		single := len(body.Sub) == 0 && (body.Op != syntax.OpLiteral || len(body.Rune) == 1)
		s.lazy, s.choosy = s.lazy || lazy, s.choosy || (!lazy || !single) && (re.Op != syntax.OpRepeat || re.Min != re.Max)
		s.unsureGroups = s.unsureGroups || re.Op != syntax.OpQuest && re.MaxCap() > 0
	}
	for _, sub := range re.Sub {
		s.visit(sub)
	}
}

func takesNothing(re *syntax.Regexp) bool {
	return re.Op == syntax.OpEmptyMatch || re.Op >= syntax.OpBeginLine && re.Op <= syntax.OpNoWordBoundary
}

// firstCharacters returns the ranges, as pairs of runes, of the characters with which a match of re starts.
// It is not ok if it cannot tell, or if two alternatives share one.
func firstCharacters(re *syntax.Regexp) (ranges []rune, ok bool) {
	switch {
	case re.Op == syntax.OpLiteral:
		return []rune{re.Rune[0], re.Rune[0]}, true
	case re.Op == syntax.OpCharClass:
		return re.Rune, true
	case re.Op == syntax.OpConcat && takesNothing(re.Sub[0]):
		return firstCharacters(re.Sub[1])
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Min > 0:
		return firstCharacters(re.Sub[0])
	case re.Op != syntax.OpAlternate:
		return nil, false
	}
	for _, sub := range re.Sub {
		more, known := firstCharacters(sub)
		if !known && !takesNothing(sub) || overlap(ranges, more) {
			return nil, false
		}
		ranges = append(ranges, more...)
	}
	return ranges, true
}

func overlap(a, b []rune) bool {
	for x := range slices.Chunk(a, 2) {
		for y := range slices.Chunk(b, 2) {
			if x[0] <= y[1] && y[0] <= x[1] {
				return true
			}
		}
	}
	return false
}

func (s *regexpShape) compile(pattern string) (*matcher, error) {
	re, err := compileRegexp(pattern)
	if err == nil && !s.lazy {
		re.Longest()
	}
	return re, err
}
