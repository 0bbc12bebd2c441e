package eval

import (
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A matcher is a regular expression that goes round Go's engine if its pattern is straight.
type matcher struct {
	*regexp.Regexp
	straight *straightPattern
}

func newMatcher(re *regexp.Regexp) *matcher {
	return &matcher{Regexp: re, straight: newStraightPattern(re.String())}
}

// submatch is FindStringSubmatchIndex, but its result lasts only until the next call.
func (m *matcher) submatch(text string) []int {
	if m.straight != nil {
		if match, decided := m.straight.find(text); decided {
			return match
		}
	}
	return m.FindStringSubmatchIndex(text)
}

func (m *matcher) matchesIn(text string) bool {
	if m.straight != nil {
		if match, decided := m.straight.find(text); decided {
			return match != nil
		}
	}
	return m.MatchString(text)
}

// A straightPattern, such as [?&]id=([^&]+), has no choice to make: it is a row of literals and repeated classes,
// and no repeat can take a character that what follows it could. So from one start it matches in one way or none.
type straightPattern struct {
	steps []patternStep
	// clue is a literal that lies clueAt bytes into every match, or is empty.
	clue   string
	clueAt int
	match  []int
}

type patternStep struct {
	// op is OpLiteral, OpCharClass, OpCapture, OpBeginText or OpEndText.
	op      syntax.Op
	literal string
	// A class is taken from least to most times. It has all the characters outside ASCII, or none.
	class       *[256]bool
	least, most int
	// bound is the place in the match that an OpCapture sets.
	bound int
}

// maxStraightSteps bounds the comparing of each repeat with what follows it.
const maxStraightSteps = 64

// newStraightPattern returns nil if the pattern is not straight.
func newStraightPattern(pattern string) *straightPattern {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	p := &straightPattern{match: make([]int, 2*tree.MaxCap()+2)}
	if !p.add(tree) {
		return nil
	}
	for i, s := range p.steps {
		if s.least < s.most && mayStartWith(p.steps[i+1:], s.class) {
			return nil
		}
	}
	for _, s := range p.steps {
		if p.clue = s.literal; s.op != syntax.OpCapture && (s.class == nil || s.least < s.most || s.class[utf8.RuneSelf]) {
			break
		}
		p.clueAt += s.least
	}
	return p
}

func (p *straightPattern) add(re *syntax.Regexp) bool {
	s, ok := patternStep{op: re.Op}, true
	switch re.Op {
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !p.add(sub) })
	case syntax.OpCapture:
		p.steps = append(p.steps, patternStep{op: re.Op, bound: 2 * re.Cap})
		s.bound, ok = 2*re.Cap+1, p.add(re.Sub[0])
	case syntax.OpBeginText, syntax.OpEndText:
	case syntax.OpLiteral:
		s.literal = string(re.Rune)
		ok = re.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(s.literal, utf8.RuneError)
	default:
		s, ok = repeatedClass(re)
	}
	p.steps = append(p.steps, s)
	return ok && len(p.steps) <= maxStraightSteps
}

func repeatedClass(re *syntax.Regexp) (s patternStep, ok bool) {
	s = patternStep{op: syntax.OpCharClass, most: math.MaxInt}
	switch re.Op {
	case syntax.OpStar:
	case syntax.OpPlus:
		s.least = 1
	case syntax.OpQuest:
		s.most = 1
	case syntax.OpRepeat:
		if s.least = re.Min; re.Max >= 0 {
			s.most = re.Max
		}
	default:
		s.least, s.most, s.class = 1, 1, classOf(re)
		return s, s.class != nil
	}
	s.class = classOf(re.Sub[0])
	return s, s.class != nil && re.Flags&syntax.NonGreedy == 0
}

// classOf returns nil unless re is one character, and treats all that are outside ASCII alike.
func classOf(re *syntax.Regexp) *[256]bool {
	var ranges []rune
	switch {
	case re.Op == syntax.OpCharClass:
		ranges = re.Rune
	case re.Op == syntax.OpAnyChar:
		ranges = []rune{0, unicode.MaxRune}
	case re.Op == syntax.OpAnyCharNotNL:
		ranges = []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1 && re.Flags&syntax.FoldCase == 0:
		ranges = []rune{re.Rune[0], re.Rune[0]}
	default:
		return nil
	}
	class := new([256]bool)
	for r := range slices.Chunk(ranges, 2) {
		if r[1] >= utf8.RuneSelf && (r[0] > utf8.RuneSelf || r[1] < unicode.MaxRune) {
			return nil
		}
		for c := r[0]; c <= min(r[1], math.MaxUint8); c++ {
			class[c] = true
		}
	}
	return class
}

// mayStartWith reports whether steps could match in front of a character of the class. Having none left does not count.
func mayStartWith(steps []patternStep, class *[256]bool) bool {
	for _, s := range steps {
		switch s.op {
		case syntax.OpBeginText:
			return true
		case syntax.OpLiteral:
			return class[s.literal[0]]
		case syntax.OpCharClass:
			for c, has := range class {
				if has && s.class[c] {
					return true
				}
			}
			if s.least > 0 {
				return false
			}
		}
	}
	return false
}

// find gives up once its false starts have read the text a few times over, so that no search takes quadratic time.
func (p *straightPattern) find(text string) (match []int, decided bool) {
	const passes = 8
	for start, budget := 0, passes*len(text); budget >= 0; {
		if p.clue != "" {
			skipped := strings.Index(text[min(start+p.clueAt, len(text)):], p.clue)
			if skipped < 0 {
				return nil, true
			}
			start += skipped
		}
		end, ok := p.matchAt(text, start)
		if ok {
			p.match[0], p.match[1] = start, end
			return p.match, true
		}
		if start == len(text) || p.steps[0].op == syntax.OpBeginText {
			return nil, true
		}
		_, size := utf8.DecodeRuneInString(text[start:])
		start, budget = start+size, budget-(end-start)
	}
	return nil, false
}

// matchAt returns how far it came, whether or not that is a match.
func (p *straightPattern) matchAt(text string, at int) (end int, ok bool) {
	for i := range p.steps {
		switch s := &p.steps[i]; s.op {
		case syntax.OpCapture:
			p.match[s.bound], ok = at, true
		case syntax.OpBeginText:
			ok = at == 0
		case syntax.OpEndText:
			ok = at == len(text)
		case syntax.OpLiteral:
			ok = strings.HasPrefix(text[at:], s.literal)
			at += len(s.literal)
		default:
			at, ok = s.take(text, at)
		}
		if !ok {
			return at, false
		}
	}
	return at, true
}

func (s *patternStep) take(text string, at int) (end int, enough bool) {
	count := 0
	for class, most := s.class, s.most; at < len(text) && count < most && class[text[at]]; count++ {
		if text[at] < utf8.RuneSelf {
			at++
		} else {
			_, size := utf8.DecodeRuneInString(text[at:])
			at += size
		}
	}
	return at, count >= s.least
}
