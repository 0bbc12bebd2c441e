package types

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
)

const (
	maxJSONDepth = 1000
	// maxJSONBytes bounds a parsed value, which exponents can make far longer than its text.
	maxJSONBytes = 256 << 20
	// A number has the limits of PostgreSQL's numeric.
	maxWholeDigits, maxFractionDigits = 131_072, 16_383
)

// AppendParsedJSON reads JSON text and appends its value as a JSON. The error is always a *sql.Error.
func AppendParsedJSON(dst []byte, text string) ([]byte, error) {
	if _, err := parseText(Type{}, text); err != nil {
		return nil, err
	}
	p := jsonParser{scanner: scanner{text}, out: dst, limit: len(dst) + maxJSONBytes}
	if err := p.value(0); err != nil {
		return nil, err
	}
	if !p.done() {
		return nil, p.expected("end of input")
	}
	return p.out, nil
}

type jsonParser struct {
	scanner
	out   []byte
	limit int
}

func (p *jsonParser) expected(what string) error {
	err := sql.Errorf(sql.InvalidTextRepresentation, "invalid input syntax for type json")
	if p.done() {
		return err.WithDetail("The input string ended unexpectedly.")
	}
	return err.WithDetail("Expected %s, but found %s.", what, quote(p.rest[:min(len(p.rest), 20)]))
}

func (p *jsonParser) skipSpace() {
	for c := p.peek(); c == ' ' || c == '\n' || c == '\t' || c == '\r'; c = p.peek() {
		p.rest = p.rest[1:]
	}
}

// value reads a value and the spaces around it.
func (p *jsonParser) value(depth int) (err error) {
	switch p.skipSpace(); {
	case depth > maxJSONDepth:
		return sql.Errorf(sql.StatementTooComplex, "JSON can be nested at most %d deep", maxJSONDepth)
	case p.accept('"'):
		p.out = append(p.out, byte(JSONString))
		err = p.characters()
	case p.accept('{'):
		err = p.container(JSONObject, '}', depth)
	case p.accept('['):
		err = p.container(JSONArray, ']', depth)
	case p.acceptText("true"):
		p.out = appendJSONBool(p.out, true)
	case p.acceptText("false"):
		p.out = appendJSONBool(p.out, false)
	case p.acceptText("null"):
		p.out = append(p.out, byte(JSONNull))
	default:
		err = p.number()
	}
	p.skipSpace()
	return err
}

func (p *jsonParser) container(kind JSONKind, closer byte, depth int) error {
	start := len(p.out)
	p.out = append(p.out, byte(kind))
	p.skipSpace()
	for more := p.peek() != closer; more; more = p.accept(',') {
		if kind == JSONObject {
			if err := p.key(); err != nil {
				return err
			}
		}
		p.out = beginItem(p.out)
		item := len(p.out)
		if err := p.value(depth + 1); err != nil {
			return err
		}
		p.out = endItem(p.out, item)
	}
	if !p.accept(closer) {
		return p.expected(`"," or "` + string(closer) + `"`)
	}
	p.out = SortJSONObject(p.out, start)
	return nil
}

func (p *jsonParser) key() error {
	if p.skipSpace(); !p.accept('"') {
		return p.expected("a string")
	}
	p.out = beginItem(p.out)
	item := len(p.out)
	if err := p.characters(); err != nil {
		return err
	}
	p.out = endItem(p.out, item)
	if p.skipSpace(); !p.accept(':') {
		return p.expected(`":"`)
	}
	return nil
}

// characters reads a string from after its opening quote.
func (p *jsonParser) characters() error {
	for {
		p.out = append(p.out, p.take(isPlainInJSON)...)
		switch {
		case p.accept('"'):
			return nil
		case p.acceptText(`\u`):
			if err := p.codePoint(); err != nil {
				return err
			}
		case p.accept('\\') && strings.IndexByte(jsonEscapes, p.peek()) >= 0:
			p.out, p.rest = append(p.out, jsonEscaped[strings.IndexByte(jsonEscapes, p.peek())]), p.rest[1:]
		default:
			return p.expected("a valid escape sequence")
		}
	}
}

// Each of jsonEscapes, after a backslash, stands for the byte at its place in jsonEscaped.
const jsonEscapes, jsonEscaped = `"\bfnrt/`, "\"\\\b\f\n\r\t/"

func isPlainInJSON(c byte) bool { return c >= ' ' && c != '"' && c != '\\' }

// codeUnit takes four hexadecimal digits, or returns -1.
func (p *jsonParser) codeUnit() rune {
	n, err := strconv.ParseUint(p.rest[:min(4, len(p.rest))], 16, 16)
	if err != nil || len(p.rest) < 4 {
		return -1
	}
	p.rest = p.rest[4:]
	return rune(n)
}

func (p *jsonParser) codePoint() error {
	r := p.codeUnit()
	switch {
	case r < 0:
		return p.expected("four hexadecimal digits")
	case r == 0:
		return sql.Errorf(sql.UntranslatableCharacter, "unsupported Unicode escape sequence").WithDetail(`\u0000 cannot be converted to text.`)
	case utf16.IsSurrogate(r):
		if !p.acceptText(`\u`) {
			return p.expected("a Unicode surrogate pair")
		}
		if r = utf16.DecodeRune(r, p.codeUnit()); r == utf8.RuneError {
			return p.expected("a Unicode surrogate pair")
		}
	}
	p.out = utf8.AppendRune(p.out, r)
	return nil
}

func (p *jsonParser) number() error {
	n, ok := p.jsonNumber()
	switch {
	case !ok:
		return p.expected("a JSON value")
	case len(n.whole)+n.exponent > maxWholeDigits || len(n.fraction)-n.exponent > maxFractionDigits:
		return sql.Errorf(sql.NumericValueOutOfRange, "value overflows numeric format")
	case len(p.out) > p.limit:
		return sql.Errorf(sql.ProgramLimitExceeded, "a jsonb value holds at most %d MiB", maxJSONBytes>>20)
	}
	p.out = n.appendTo(p.out)
	return nil
}

// A jsonNumber is a number as it was written.
type jsonNumber struct {
	negative        bool
	whole, fraction string
	exponent        int
}

func (s *scanner) jsonNumber() (n jsonNumber, ok bool) {
	n.negative, n.whole = s.accept('-'), s.take(isDigit)
	ok = n.whole == "0" || n.whole != "" && n.whole[0] != '0'
	if s.accept('.') {
		n.fraction = s.take(isDigit)
		ok = ok && n.fraction != ""
	}
	if s.accept('e') || s.accept('E') {
		negative, digits := s.minus(), s.take(isDigit)
		if n.exponent = int(min(smallNumber(digits), 1<<30)); negative {
			n.exponent = -n.exponent
		}
		ok = ok && digits != ""
	}
	return n, ok
}

// digit returns the i-th digit, or a zero beyond either end.
func (n jsonNumber) digit(i int) byte {
	switch {
	case i < 0 || i >= len(n.whole)+len(n.fraction):
		return '0'
	case i < len(n.whole):
		return n.whole[i]
	default:
		return n.fraction[i-len(n.whole)]
	}
}

// appendTo appends n as a JSON: with no exponent, no leading zeros and no negative zero.
func (n jsonNumber) appendTo(dst []byte) []byte {
	dst = append(dst, byte(JSONNumber))
	if n.negative && (n.whole != "0" || strings.Trim(n.fraction, "0") != "") {
		dst = append(dst, '-')
	}
	point := len(n.whole) + n.exponent
	i := min(0, point-1)
	for i < point-1 && n.digit(i) == '0' {
		i++
	}
	for ; i < max(point, len(n.whole)+len(n.fraction)); i++ {
		if i == point {
			dst = append(dst, '.')
		}
		dst = append(dst, n.digit(i))
	}
	return dst
}
