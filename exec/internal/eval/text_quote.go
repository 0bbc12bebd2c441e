package eval

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/scalar"
)

func appendIdentifier(dst []byte, name string) []byte { return append(dst, scalar.QuoteName(name)...) }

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
