// Package sqlgen writes random SQL from a grammar, and lists the simpler forms of what it wrote.
// The same seed gives the same text. Running the text and judging the answers are left to the tests.
package sqlgen

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Grammar gives the alternatives for each symbol. The first is the simplest, and never leads back to its symbol.
// An alternative is SQL with these marks:
//
//	<symbol>           An alternative of that symbol.
//	<symbol a b>       The same, with the aliases @a and @b added to the scope.
//	<symbol only a>    The same, with nothing but @a in scope.
//	<symbol swap>      The same, with $1 and $2 exchanged.
//	@a                 An alias, which differs from the @a of any alternative around this one.
//	$                  Any alias in scope. $1 is the last that was added, and $2 the one before it.
type Grammar map[string][]string

// maxNesting is how often a symbol may stand inside itself before only its first alternative is left.
const maxNesting = 3

var mark = regexp.MustCompile(`<[a-z]+( [a-z]+)*>|@[a-z]|\$[12]?`)

// A Phrase is text, with the tree of choices that made it. It never changes.
type Phrase struct {
	// A phrase is either text or parts.
	text  string
	parts []*Phrase

	symbol string
	place  place
}

// A place is where a symbol stands.
type place struct {
	scope, enclosing []string
}

// Expand replaces the marks in text. It stops choosing alternatives with a SELECT once it has taken that many.
func (g Grammar) Expand(rng *rand.Rand, text string, selects int) *Phrase {
	w := writer{g, rng, selects}
	return &Phrase{parts: w.expand(text, place{})}
}

// A writer with no rng always takes the first choice.
type writer struct {
	grammar Grammar
	rng     *rand.Rand
	selects int
}

func (w *writer) expand(text string, at place) []*Phrase {
	marks, between := mark.FindAllString(text, -1), mark.Split(text, -1)
	parts := make([]*Phrase, 2*len(marks)+1)
	for i, plain := range between {
		parts[2*i] = &Phrase{text: plain}
	}
	// Going from left to right would spend all the SELECTs on the left.
	start := w.choose(len(marks))
	for n := range marks {
		i := (start + n) % len(marks)
		parts[2*i+1] = w.replace(marks[i], at)
	}
	return parts
}

func (w *writer) choose(n int) int {
	if w.rng == nil || n == 0 {
		return 0
	}
	return w.rng.IntN(n)
}

func (w *writer) replace(mark string, at place) *Phrase {
	last := len(at.scope) - 1
	switch {
	case mark == "$": // The nearer an alias, the likelier.
		return &Phrase{text: at.scope[last-w.choose(min(2+w.choose(last+1), last+1))]}
	case mark[0] == '$':
		return &Phrase{text: at.scope[last-int(mark[1]-'1')]}
	case mark[0] == '@':
		return &Phrase{text: at.alias(mark[1:])}
	}
	words := markWords(mark)
	inner := place{slices.Clone(at.scope), append(slices.Clone(at.enclosing), words[0])}
	for _, word := range words[1:] {
		switch word {
		case "only":
			inner.scope = nil
		case "swap":
			slices.Reverse(inner.scope[max(0, last-1):])
		default:
			inner.scope = append(inner.scope, at.alias(word))
		}
	}
	return w.symbol(words[0], inner)
}

func (p place) alias(letter string) string { return letter + strconv.Itoa(len(p.enclosing)) }

func (w *writer) symbol(name string, at place) *Phrase {
	nesting := 0
	for _, enclosing := range at.enclosing {
		if enclosing == name {
			nesting++
		}
	}
	fitting := slices.DeleteFunc(slices.Clone(w.grammar[name]), func(text string) bool {
		return len(at.scope) < 1 && strings.Contains(text, "$") || len(at.scope) < 2 && strings.Contains(text, "$2")
	})
	text := fitting[0]
	if w.selects <= 0 {
		fitting = slices.DeleteFunc(fitting, w.grammar.needsSelect)
	}
	if nesting <= maxNesting && len(fitting) > 0 {
		text = fitting[w.choose(len(fitting))]
	}
	if strings.Contains(text, "SELECT") {
		w.selects--
	}
	return &Phrase{parts: w.expand(text, at), symbol: name, place: at}
}

// needsSelect reports whether text has a SELECT even when each of its symbols takes the first alternative.
func (g Grammar) needsSelect(text string) bool {
	return strings.Contains(text, "SELECT") || slices.ContainsFunc(mark.FindAllString(text, -1), func(m string) bool {
		return m[0] == '<' && g.needsSelect(g[markWords(m)[0]][0])
	})
}

func markWords(mark string) []string { return strings.Fields(strings.Trim(mark, "<>")) }

// String returns the text on one line.
func (p *Phrase) String() string {
	var text strings.Builder
	p.walk(func(part *Phrase) { text.WriteString(part.text) })
	return strings.Join(strings.Fields(text.String()), " ")
}

func (p *Phrase) walk(visit func(*Phrase)) {
	visit(p)
	for _, part := range p.parts {
		part.walk(visit)
	}
}

// Simpler returns the phrases that are shorter than p by one step, shortest first. A step gives a symbol its
// first alternative, or the text of the same symbol inside it. That can leave an alias undefined.
func (g Grammar) Simpler(p *Phrase) []*Phrase {
	byText, length := map[string]*Phrase{}, len(p.String())
	var texts []string
	try := func(old, replacement *Phrase) {
		simpler := p.with(old, replacement)
		if text := simpler.String(); len(text) < length && byText[text] == nil {
			byText[text], texts = simpler, append(texts, text)
		}
	}
	p.walk(func(outer *Phrase) {
		if outer.symbol == "" {
			return
		}
		try(outer, (&writer{grammar: g}).symbol(outer.symbol, outer.place))
		outer.walk(func(inner *Phrase) {
			if inner.symbol == outer.symbol {
				try(outer, inner)
			}
		})
	})
	slices.SortStableFunc(texts, func(a, b string) int { return len(a) - len(b) })
	phrases := make([]*Phrase, len(texts))
	for i, text := range texts {
		phrases[i] = byText[text]
	}
	return phrases
}

func (p *Phrase) with(old, replacement *Phrase) *Phrase {
	if p == old {
		return replacement
	}
	changed := *p
	changed.parts = make([]*Phrase, len(p.parts))
	for i, part := range p.parts {
		changed.parts[i] = part.with(old, replacement)
	}
	return &changed
}
