package lexer

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
)

// quotedName reads a name between two of quote, in which a doubled quote stands for one.
func (l *Lexer) quotedName(quote byte) (Kind, string, *sql.Error) {
	start := l.offset
	name, closed := l.between(quote)
	switch {
	case !closed:
		return 0, "", l.errorSince(start, "unterminated quoted identifier")
	case name == "":
		return 0, "", l.errorSince(start, "zero-length delimited identifier")
	}
	return QuotedName, name, nil
}

// between reads from an opening quote through its closing one, and undoubles the quotes between them.
func (l *Lexer) between(quote byte) (text string, closed bool) {
	l.offset++
	start := l.offset
	for {
		n := strings.IndexByte(l.text[l.offset:], quote)
		if n < 0 {
			l.offset = len(l.text)
			return "", false
		}
		l.offset += n + 1
		if l.peek(0) != quote {
			single := l.text[start-1 : start]
			return strings.ReplaceAll(l.text[start:l.offset-1], single+single, single), true
		}
		l.offset++
	}
}

// quotedString reads '…' or, with the E already read, E'…', and any parts that continue it on later lines.
func (l *Lexer) quotedString(escapes bool) (Kind, string, *sql.Error) {
	start := l.offset
	if escapes {
		start--
	}
	parts := make([]string, 0, 1)
	for more := true; more; more = l.skipToContinuation() {
		part, closed, err := l.stringPart(escapes)
		if err != nil {
			return 0, "", err
		}
		if !closed {
			return 0, "", l.errorSince(start, "unterminated quoted string")
		}
		parts = append(parts, part)
	}
	value := strings.Join(parts, "")
	if escapes {
		if i := firstInvalid(value); i >= 0 {
			return 0, "", invalidByte(value[i]).At(start + 1)
		}
	}
	return String, value, nil
}

// skipToContinuation moves to the next quote if only space and line comments, with a line break, stand before it.
func (l *Lexer) skipToContinuation() bool {
	start := l.offset
	for l.takeWhile(isSpace); l.at("--"); l.takeWhile(isSpace) {
		l.takeWhile(isWithinLine)
	}
	if l.at("'") && strings.ContainsAny(l.text[start:l.offset], "\r\n") {
		return true
	}
	l.offset = start
	return false
}

func (l *Lexer) stringPart(escapes bool) (text string, closed bool, err *sql.Error) {
	if !escapes {
		text, closed = l.between('\'')
		return text, closed, nil
	}
	var value []byte
	for l.offset++; l.More(); {
		switch {
		case l.at("''"):
			value = append(value, l.take(2)[0])
		case l.at("'"):
			l.offset++
			return string(value), true, nil
		case l.at(`\u`) || l.at(`\U`):
			r, err := l.unicodeEscape()
			if err != nil {
				return "", false, err
			}
			value = utf8.AppendRune(value, r)
		case l.at(`\`) && l.peek(1) != 0:
			value = append(value, l.byteEscape())
		default:
			value = append(value, l.take(1)...)
		}
	}
	return "", false, nil
}

func (l *Lexer) byteEscape() byte {
	l.offset++
	if value, n := l.digits(8, 3); n > 0 {
		return byte(value)
	}
	b := l.take(1)[0]
	if b == 'x' {
		if value, n := l.digits(16, 2); n > 0 {
			return byte(value)
		}
	}
	if i := strings.IndexByte("bfnrt", b); i >= 0 {
		return "\b\f\n\r\t"[i]
	}
	return b
}

// unicodeEscape reads one character, which takes two escapes if they are a surrogate pair.
func (l *Lexer) unicodeEscape() (rune, *sql.Error) {
	start := l.offset
	r, err := l.codePoint()
	if err != nil || !utf16.IsSurrogate(r) {
		return r, err
	}
	var low rune
	if l.at(`\u`) || l.at(`\U`) {
		if low, err = l.codePoint(); err != nil {
			return 0, err
		}
	}
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return 0, l.errorSince(start, "invalid Unicode surrogate pair")
	}
	return r, nil
}

func (l *Lexer) codePoint() (rune, *sql.Error) {
	start, width := l.offset, 4
	if l.take(2) == `\U` {
		width = 8
	}
	value, n := l.digits(16, width)
	switch {
	case n < width:
		return 0, sql.Errorf(sql.InvalidEscapeSequence, "invalid Unicode escape").At(start + 1).
			WithHint(`Write \u and four hexadecimal digits, or \U and eight.`)
	case value == 0 || value > utf8.MaxRune:
		return 0, l.errorSince(start, "invalid Unicode escape value")
	}
	return rune(value), nil
}

// digits reads up to limit digits, and returns their value and how many there were.
func (l *Lexer) digits(base, limit int) (value uint64, n int) {
	for ; n < limit && l.More(); n++ {
		digit, err := strconv.ParseUint(l.text[l.offset:l.offset+1], base, 8)
		if err != nil {
			break
		}
		value = value*uint64(base) + digit
		l.offset++
	}
	return value, n
}

// dollar reads $n or $tag$…$tag$. Any other dollar sign is punctuation, which no grammar takes.
func (l *Lexer) dollar() (Kind, string, *sql.Error) {
	if isDigit(l.peek(1)) {
		return l.param()
	}
	start, n := l.offset, 1
	for isAlphanumeric(l.peek(n)) {
		n++
	}
	if l.peek(n) != '$' {
		return Punct, l.take(1), nil
	}
	delimiter := l.take(n + 1)
	value, _, closed := strings.Cut(l.text[l.offset:], delimiter)
	l.offset += len(value)
	if !closed {
		return 0, "", l.errorSince(start, "unterminated dollar-quoted string")
	}
	l.offset += len(delimiter)
	return String, value, nil
}
