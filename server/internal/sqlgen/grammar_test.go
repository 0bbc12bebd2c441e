package sqlgen

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMarksFollowTheScope(t *testing.T) {
	g := Grammar{"from": {"@a @b: <pair a b>, <one only a>"}, "pair": {"$2 $1, <back swap>"}, "back": {"$2 $1"}, "one": {"$2", "$"}}
	if got, want := g.Expand(rand.New(rand.NewPCG(1, 1)), "<from>", 0).String(), "a1 b1: a1 b1, b1 a1, a1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The random tests would pass on a shrinker that offers nothing, and only their reports would be useless.
func TestShrinkingKeepsWhatIsAskedFor(t *testing.T) {
	g := Grammar{"sum": {"1", "(<sum> + <sum>)", "(<sum> + <sum>)", "bad"}}
	isBad := func(p *Phrase) (found bool) {
		p.walk(func(part *Phrase) { found = found || part.text == "bad" })
		return found
	}
	for seed := range uint64(50) {
		p := g.Expand(rand.New(rand.NewPCG(seed, 1)), "<sum>", 0)
		want := map[bool]string{true: "bad", false: "1"}[isBad(p)]
		for {
			simpler := g.Simpler(p)
			i := slices.IndexFunc(simpler, func(q *Phrase) bool { return isBad(q) == isBad(p) })
			if i < 0 {
				break
			}
			p = simpler[i]
		}
		if p.String() != want {
			t.Errorf("seed %d shrank to %q, want %q", seed, p, want)
		}
	}
}
