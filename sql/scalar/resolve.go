package scalar

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
)

// resolve narrows overloads to those that suit the arguments best, by the steps that PostgreSQL's manual
// gives under "Type Conversion". It returns none if nothing fits, and several if the call is ambiguous.
func resolve(all []Signature, args []Expr, infix bool) []Signature {
	candidates := slices.DeleteFunc(slices.Clone(all), func(s Signature) bool { return !s.accepts(args) })
	known, alike := soleKnownKind(args)
	assumeKnown := func(s Signature) int {
		return s.count(args, func(_ types.Type, parameter types.Kind) bool { return parameter == known }) / len(args)
	}
	if infix && alike {
		candidates = best(candidates, assumeKnown)
	}
	candidates = best(candidates, func(s Signature) int { return s.exactMatches(args) })
	candidates = best(candidates, func(s Signature) int {
		return s.count(args, func(arg types.Type, parameter types.Kind) bool {
			return parameter == arg.Kind || parameter == preferred(arg.Kind)
		})
	})
	candidates = byLiteralCategories(candidates, args)
	if alike {
		candidates = best(candidates, func(s Signature) int {
			return s.count(args, func(_ types.Type, parameter types.Kind) bool { return castContext(known, parameter) == Implicit }) / len(args)
		})
	}
	return candidates
}

// count returns the number of arguments for which matches holds.
func (s Signature) count(args []Expr, matches func(arg types.Type, parameter types.Kind) bool) int {
	n := 0
	for i, arg := range args {
		if matches(arg.Type, s.arg(i)) {
			n++
		}
	}
	return n
}

func (s Signature) exactMatches(args []Expr) int {
	return s.count(args, func(arg types.Type, parameter types.Kind) bool { return arg.Kind == parameter })
}

func (s Signature) accepts(args []Expr) bool {
	return s.takes(len(args)) && s.count(args, converts) == len(args)
}

// best keeps the candidates with the highest score.
func best(candidates []Signature, score func(Signature) int) []Signature {
	var kept []Signature
	highest := 0
	for _, s := range candidates {
		switch points := score(s); {
		case points > highest:
			highest, kept = points, append(kept[:0], s)
		case points == highest:
			kept = append(kept, s)
		}
	}
	return kept
}

// soleKnownKind returns the kind that all the arguments with a type share, if there is one.
func soleKnownKind(args []Expr) (types.Kind, bool) {
	known := types.Unknown
	for _, arg := range args {
		if kind := arg.Type.Kind; known == types.Unknown {
			known = kind
		} else if kind != types.Unknown && kind != known {
			return types.Unknown, false
		}
	}
	return known, known != types.Unknown
}

// byLiteralCategories reads each quoted literal as text if a candidate allows that, or else in the one category
// that all candidates agree on, taking its preferred kind if that is offered.
func byLiteralCategories(candidates []Signature, args []Expr) []Signature {
	kept := slices.Clone(candidates)
	for i, arg := range args {
		if arg.Type.Kind != types.Unknown || len(candidates) < 2 {
			continue
		}
		offers := func(k types.Kind) bool {
			return slices.ContainsFunc(candidates, func(s Signature) bool { return s.arg(i) == k })
		}
		category := preferred(candidates[0].arg(i))
		if offers(text) {
			category = text
		} else if slices.ContainsFunc(candidates, func(s Signature) bool { return preferred(s.arg(i)) != category }) {
			return candidates
		}
		if offers(category) {
			kept = slices.DeleteFunc(kept, func(s Signature) bool { return s.arg(i) != category })
		}
	}
	if len(kept) == 0 {
		return candidates
	}
	return kept
}
