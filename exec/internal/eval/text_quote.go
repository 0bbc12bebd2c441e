package eval

import (
	"slices"
	"strings"
)

// quotedKeywords are those that PostgreSQL does not take as a name everywhere, in order.
var quotedKeywords = strings.Fields(`
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast
	char character check coalesce collate collation column concurrently constraint create cross current_catalog
	current_date current_role current_schema current_time current_timestamp current_user dec decimal default deferrable
	desc distinct do else end except exists extract false fetch float for foreign freeze from full grant greatest group
	grouping having ilike in initially inner inout int integer intersect interval into is isnull join lateral leading
	least left like limit localtime localtimestamp national natural nchar none normalize not notnull null nullif
	numeric offset on only or order out outer overlaps overlay placing position precision primary real references
	returning right row select session_user setof similar smallint some substring symmetric table tablesample then time
	timestamp to trailing treat trim true union unique user using values varchar variadic verbose when where window
	with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize
	xmltable`)

func appendIdentifier(dst []byte, name string) []byte {
	_, isKeyword := slices.BinarySearch(quotedKeywords, name)
	if name == "" || isDigit(name[0]) || isKeyword || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return appendQuoted(dst, name, '"', `"`)
	}
	return append(dst, name...)
}

func appendLiteral(dst []byte, s string) []byte {
	if strings.Contains(s, `\`) {
		dst = append(dst, 'E')
	}
	return appendQuoted(dst, s, '\'', `'\`)
}

func appendQuoted(dst []byte, s string, quote byte, doubled string) []byte {
	dst = append(dst, quote)
	for _, b := range bytesOf(s) {
		if dst = append(dst, b); strings.IndexByte(doubled, b) >= 0 {
			dst = append(dst, b)
		}
	}
	return append(dst, quote)
}

func isDigit(b byte) bool { return b-'0' <= 9 }
