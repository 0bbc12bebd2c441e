// Package lexer cuts text into statements and tokens by PostgreSQL's rules, and also takes names between backticks.
// It works in time linear in the text. A Cursor walks one statement's tokens; the grammar is left to others.
package lexer

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// MaxParam is the most parameters that the wire protocol can bind.
	MaxParam = 65535
	// maxOperator is PostgreSQL's limit. It also keeps a long run of signs from being scanned once for each.
	maxOperator = 63
	// maxTokens bounds the memory of a text's trees, which take up to 300 bytes for each token.
	maxTokens = 2_000_000
	// usualTokens is room for a short statement, so that it needs one allocation.
	usualTokens = 32
)

// A Lexer yields the statements of one text.
type Lexer struct {
	text string
	// offset is the 0-based offset of the next byte to read.
	offset int
	// params is the greatest parameter number in the statement being read.
	params int
	// tokens counts those of every statement so far.
	tokens int
}

// New returns a Lexer for text, which must be UTF-8 with no NUL.
func New(text string) (*Lexer, *sql.Error) {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return &Lexer{text: text}, nil
	}
	offset := firstInvalid(text)
	return nil, invalidByte(text[offset]).At(offset + 1)
}

// firstInvalid returns the offset of the first NUL or byte that is not UTF-8, or -1.
func firstInvalid(text string) int {
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return i
		}
	}
	return -1
}

func invalidByte(b byte) *sql.Error {
	return sql.Errorf(sql.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, b)
}

// More reports whether any text is left.
func (l *Lexer) More() bool { return l.offset < len(l.text) }

// Statement reads up to the next semicolon or the end of the text. The statement may have no token but End.
func (l *Lexer) Statement() (*Cursor, *sql.Error) {
	tokens := make([]Token, 0, usualTokens)
	var open []int
	l.params = 0
	for {
		token, err := l.token()
		if err != nil {
			return nil, err
		}
		if l.tokens++; l.tokens > maxTokens {
			return nil, sql.Errorf(sql.StatementTooComplex, "the SQL text has more than %d names, values and signs", maxTokens).
				WithHint("Send less at a time. To load many rows, use COPY.")
		}
		switch {
		case token.Is("("):
			open = append(open, len(tokens))
		case token.Is(")") && len(open) > 0:
			last := open[len(open)-1]
			tokens[last].Span, open = int32(len(tokens)-last), open[:len(open)-1]
		}
		tokens = append(tokens, token)
		if token.Kind == End {
			return &Cursor{text: l.text, tokens: tokens, params: l.params}, nil
		}
	}
}

func (l *Lexer) token() (Token, *sql.Error) {
	if err := l.skipSpace(); err != nil {
		return Token{}, err
	}
	start := l.offset
	kind, text, err := l.scan()
	return Token{Kind: kind, Text: text, Pos: start + 1, end: l.offset}, err
}

func (l *Lexer) scan() (Kind, string, *sql.Error) {
	switch b := l.peek(0); {
	case !l.More():
		return End, "", nil
	case b == ';':
		return End, l.take(1), nil
	case b == '\'':
		return l.quotedString(false)
	case b == '"' || b == '`':
		return l.quotedName(b)
	case b == '$':
		return l.dollar()
	case isDigit(b) || b == '.' && isDigit(l.peek(1)):
		return l.number()
	case isLetter(b):
		return l.word()
	case isOperator(b):
		return l.operator()
	case b == ':' && (l.peek(1) == ':' || l.peek(1) == '='):
		return Punct, l.take(2), nil
	default:
		return Punct, l.take(1), nil
	}
}

// peek returns the byte n after the next one to read, or 0 past the end.
func (l *Lexer) peek(n int) byte {
	if l.offset+n < len(l.text) {
		return l.text[l.offset+n]
	}
	return 0
}

func (l *Lexer) at(prefix string) bool { return strings.HasPrefix(l.text[l.offset:], prefix) }

func (l *Lexer) take(n int) string {
	l.offset += n
	return l.text[l.offset-n : l.offset]
}

func (l *Lexer) takeWhile(accept func(byte) bool) string {
	n := 0
	for accept(l.peek(n)) {
		n++
	}
	return l.take(n)
}

func (l *Lexer) skipSpace() *sql.Error {
	for {
		l.takeWhile(isSpace)
		switch {
		case l.at("--"):
			l.takeWhile(isWithinLine)
		case l.at("/*"):
			if err := l.skipBlockComment(); err != nil {
				return err
			}
		default:
			return nil
		}
	}
}

func (l *Lexer) skipBlockComment() *sql.Error {
	start, depth := l.offset, 0
	for l.More() {
		switch {
		case l.at("/*"):
			depth++
			l.offset += 2
		case l.at("*/"):
			l.offset += 2
			if depth--; depth == 0 {
				return nil
			}
		default:
			l.offset++
		}
	}
	return l.errorSince(start, "unterminated /* comment")
}

func (l *Lexer) word() (Kind, string, *sql.Error) {
	start := l.offset
	word := foldCase(l.takeWhile(func(b byte) bool { return isLetter(b) || isDigit(b) || b == '$' }))
	switch {
	case word == "e" && l.at("'"):
		return l.quotedString(true)
	case (word == "b" || word == "x") && l.at("'"):
		return 0, "", sql.Unsupported("a bit string").At(start + 1)
	case word == "n" && l.at("'"):
		return Word, "nchar", nil // N'a' is the typed literal nchar 'a'.
	case word == "u" && (l.at("&'") || l.at(`&"`)):
		return 0, "", sql.Unsupported("U& quoting").At(start + 1).WithHint(`Write E'\u00e9', or the character itself.`)
	}
	return Word, word, nil
}

// foldCase lowers ASCII letters alone, as PostgreSQL does in UTF-8.
func foldCase(word string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, word)
}

func (l *Lexer) number() (Kind, string, *sql.Error) {
	start, kind := l.offset, Integer
	l.takeWhile(isDigit)
	if l.at(".") && !l.at("..") {
		kind = Decimal
		l.offset++
		l.takeWhile(isDigit)
	}
	if l.at("e") || l.at("E") {
		digits := 1
		if l.peek(1) == '+' || l.peek(1) == '-' {
			digits++
		}
		if isDigit(l.peek(digits)) {
			kind = Decimal
			l.offset += digits
			l.takeWhile(isDigit)
		}
	}
	return kind, l.text[start:l.offset], l.refuseJunk(start, "numeric literal")
}

func (l *Lexer) param() (Kind, string, *sql.Error) {
	start := l.offset
	l.offset++
	digits := l.takeWhile(isDigit)
	n, err := strconv.Atoi(digits)
	if err != nil || n < 1 || n > MaxParam {
		return 0, "", sql.Errorf(sql.UndefinedParameter, "there is no parameter $%s", excerpt(digits)).At(start + 1)
	}
	l.params = max(l.params, n)
	return Param, digits, l.refuseJunk(start, "parameter")
}

// refuseJunk keeps 0x1F from being read as 0 with the alias x1f.
func (l *Lexer) refuseJunk(start int, what string) *sql.Error {
	if !isLetter(l.peek(0)) {
		return nil
	}
	l.takeWhile(isAlphanumeric)
	return l.errorSince(start, "trailing junk after "+what)
}

func (l *Lexer) operator() (Kind, string, *sql.Error) {
	start := l.offset
	for isOperator(l.peek(0)) && !l.at("--") && !l.at("/*") {
		l.offset++
	}
	op := l.text[start:l.offset]
	if len(op) > maxOperator {
		return 0, "", l.errorSince(start, "operator too long")
	}
	// Only an operator that standard SQL lacks may end in a sign, so a<-1 is a < -1.
	if !strings.ContainsAny(op, "~!@#%^&|?") {
		op = op[:max(1, len(strings.TrimRight(op, "+-")))]
		l.offset = start + len(op)
	}
	switch op {
	case "=>":
		return Punct, op, nil
	case "!=":
		return Operator, "<>", nil
	}
	return Operator, op, nil
}

// errorSince blames the text from start to the next byte to read.
func (l *Lexer) errorSince(start int, problem string) *sql.Error {
	return errorNear(problem, l.text[start:l.offset]).At(start + 1)
}

func errorNear(problem, text string) *sql.Error {
	if text == "" {
		return sql.Errorf(sql.SyntaxError, "%s at end of input", problem)
	}
	return sql.Errorf(sql.SyntaxError, `%s at or near "%s"`, problem, excerpt(text))
}

// excerpt shortens text for a message: an unterminated string can be megabytes long.
func excerpt(text string) string {
	const limit = 200
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

func isDigit(b byte) bool        { return '0' <= b && b <= '9' }
func isLetter(b byte) bool       { return 'a' <= b|0x20 && b|0x20 <= 'z' || b == '_' || b >= utf8.RuneSelf }
func isAlphanumeric(b byte) bool { return isLetter(b) || isDigit(b) }
func isSpace(b byte) bool        { return b == ' ' || b == '\t' || b == '\n' || b == '\r' || b == '\f' }
func isWithinLine(b byte) bool   { return b != 0 && b != '\n' && b != '\r' }
func isOperator(b byte) bool     { return strings.IndexByte("+-*/<>=~!@#%^&|?", b) >= 0 }
