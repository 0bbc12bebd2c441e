package lexer

import "strings"

// Any word in none of these sets can name anything. The sets are those that PostgreSQL 15's pg_get_keywords reports.
var (
	// reserved words name nothing, except after AS or a dot.
	reserved = Words(`
	all analyse analyze and any array as asc asymmetric both case cast check collate column constraint create
	current_catalog current_date current_role current_time current_timestamp current_user default deferrable desc
	distinct do else end except false fetch for foreign from grant group having in initially intersect into
	lateral leading limit localtime localtimestamp not null offset on only or order placing primary references
	returning select session_user some symmetric table then to trailing true union unique user using variadic
	when where window with`)
	// functionOnly words can name a function or a type, but not a column or a table.
	functionOnly = Words(`
	authorization binary collation concurrently cross current_schema freeze full ilike inner is isnull join left
	like natural notnull outer overlaps right similar tablesample verbose`)
	// needsAS words are a column's alias only after AS.
	needsAS = Words(`
	array as char character create day except fetch filter for from grant group having hour intersect into isnull
	limit minute month notnull offset on order over overlaps precision returning second to union varying where
	window with within without year`)
)

// A WordSet is a set of keywords.
type WordSet map[string]bool

// Words returns the set of the lower-case words in list, which white space separates.
func Words(list string) WordSet {
	set := WordSet{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}
