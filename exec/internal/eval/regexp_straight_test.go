package eval

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestWhichPatternsAreStraight(t *testing.T) {
	for pattern, want := range map[string]bool{
		`[?&]id=([^&]+)`: true, `^(\d{4})-(\d\d?)$`: true, `é.*`: true, `(\w+)@(\w+)\.com`: true,
		`.*a`: false, `a*b?a`: false, `a+?`: false, `ab|c`: false, `(ab)+`: false, `(?i)k`: false, `[é-ü]`: false, `\ba`: false, `a*^`: false,
	} {
		if got := newStraightPattern(pattern) != nil; got != want {
			t.Errorf("%s: straight is %t", pattern, got)
		}
	}
}

func TestStraightPatternsMatchAsGoDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	straight := 0
	for range 6000 {
		pattern := ""
		for range 1 + rng.IntN(4) {
			piece := pick("a", "b", "ab", "é", "[ab]", "[^a]", "[^ab]", `\d`, ".", "(?s:.)", "=", "^", "$", "(?i:a)", `[^\x00-\x7f]`, `\x{fffd}`) +
				pick("", "", "", "*", "+", "?", "{2}", "{0}", "{1,2}", "{2,}", "*?")
			if pattern += pick(piece, piece, "("+piece+")"); rng.IntN(8) == 0 {
				pattern = "(" + pattern + ")"
			}
		}
		re := regexp.MustCompile(pattern)
		if rng.IntN(2) == 0 {
			re.Longest()
		}
		m := newMatcher(re)
		if m.straight == nil {
			continue
		}
		straight++
		for range 40 {
			text := ""
			for range rng.IntN(9) {
				text += pick("a", "a", "b", "b", "é", "€", "1", "=", "\n", "A", "\xff")
			}
			if got, want := m.submatch(text), re.FindStringSubmatchIndex(text); !slices.Equal(got, want) || m.matchesIn(text) != (want != nil) {
				t.Fatalf("%s in %q gives %v, want %v", pattern, text, got, want)
			}
		}
	}
	if straight < 1000 {
		t.Fatalf("only %d patterns were straight", straight)
	}
}

func TestManyFalseStartsAreLeftToGo(t *testing.T) {
	m, text := newMatcher(regexp.MustCompile(`a+b`)), strings.Repeat("a", 1000)+" ab"
	if _, decided := m.straight.find(text); decided {
		t.Error("the search went on")
	}
	if got := m.submatch(text); !slices.Equal(got, []int{1001, 1003}) {
		t.Errorf("the match is %v", got)
	}
}
