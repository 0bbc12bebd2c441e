package sql

import "strings"

// maxSuggestedLength keeps the quadratic search away from words that cannot be names.
const maxSuggestedLength = 128

// Nearest returns the candidate that word most likely misspells, if any is close.
// Case is ignored, and the earliest candidate wins a tie.
func Nearest(word string, candidates []string) (string, bool) {
	if word == "" || len(word) > maxSuggestedLength {
		return "", false
	}
	typed := []rune(strings.ToLower(word))
	tolerated := (len(typed) + 2) / 3
	best, least := "", tolerated+1
	for _, candidate := range candidates {
		meant := []rune(strings.ToLower(candidate))
		// Two words with no letter in common are not alike, however short they are.
		if edits := editDistance(typed, meant); edits < least && edits < max(len(typed), len(meant)) {
			best, least = candidate, edits
		}
	}
	return best, least <= tolerated
}

// editDistance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func editDistance(a, b []rune) int {
	older, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		current[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			current[j] = min(replace, previous[j]+1, current[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				current[j] = min(current[j], older[j-2]+1)
			}
		}
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}
