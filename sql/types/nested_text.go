package types

import (
	"bytes"
	"strings"

	"github.com/millrace-sql/millrace/sql"
)

const spaces = " \t\n\r\v\f"

func malformed(what, text, detail string) error {
	return sql.Errorf(sql.InvalidTextRepresentation, "malformed %s literal: %s", what, quote(text)).WithDetail("%s", detail)
}

var errLowerBound = sql.Unsupported("an array with explicit bounds").WithHint("Arrays are counted from 1.")

func (z Zone) appendParsedElement(dst []byte, t Type, text string, null bool) (_ []byte, err error) {
	v := Value{Null: null}
	if !null {
		v, err = z.Parse(t, text)
	}
	return AppendElement(dst, t, v), err
}

func (z Zone) parseArray(elem Type, text string) (array []byte, err error) {
	s := scanner{trimSpace(text)}
	if s.peek() == '[' && strings.Contains(text, "]=") {
		return nil, errLowerBound
	}
	if !s.accept('{') {
		return nil, malformed("array", text, `Array value must start with "{".`)
	}
	s.take(isSpace)
	for more := s.peek() != '}'; more; more = s.accept(',') {
		if s.take(isSpace); s.peek() == '{' && array == nil {
			return nil, errManyDimensions
		}
		element, null, ok := s.arrayElement()
		if !ok {
			return nil, malformed("array", text, "An element is missing or wrongly quoted.")
		}
		if array, err = z.appendParsedElement(array, elem, element, null); err != nil {
			return nil, err
		}
	}
	if s.rest != "}" {
		return nil, malformed("array", text, `Array value must end with one "}".`)
	}
	return array, nil
}

// arrayElement takes an element and the spaces after it. It is ok if a comma or a closing brace follows.
func (s *scanner) arrayElement() (element string, null, ok bool) {
	stops, quoted := `"{},\`, s.accept('"')
	if quoted {
		stops = `"\`
	}
	var unescaped []byte
	for {
		element = s.take(func(c byte) bool { return strings.IndexByte(stops, c) < 0 })
		if len(s.rest) < 2 || !s.accept('\\') {
			break
		}
		unescaped, s.rest = append(append(unescaped, element...), s.rest[0]), s.rest[1:]
	}
	if quoted {
		ok = s.accept('"')
		s.take(isSpace)
	} else {
		element = strings.TrimRight(element, spaces)
		ok, null = element != "" || unescaped != nil, unescaped == nil && strings.EqualFold(element, "null")
	}
	return string(unescaped) + element, null, ok && (s.peek() == ',' || s.peek() == '}')
}

func (z Zone) parseRow(t Type, text string) (row []byte, err error) {
	s := scanner{trimSpace(text)}
	if !s.accept('(') {
		return nil, malformed("record", text, "Missing left parenthesis.")
	}
	for i, field := range t.Fields() {
		if i > 0 && !s.accept(',') {
			return nil, malformed("record", text, "Too few columns.")
		}
		null, content := s.peek() == ',' || s.peek() == ')', s.rowField()
		if s.done() {
			return nil, malformed("record", text, "Unexpected end of input.")
		}
		if row, err = z.appendParsedElement(row, field.Type, content, null); err != nil {
			return nil, err
		}
	}
	if s.rest != ")" {
		return nil, malformed("record", text, "Too many columns, or junk after the right parenthesis.")
	}
	return row, nil
}

func (s *scanner) rowField() string {
	var content []byte
	for quoted := false; !s.done() && (quoted || s.peek() != ',' && s.peek() != ')'); s.rest = s.rest[1:] {
		switch c := s.peek(); {
		case c == '\\' && len(s.rest) > 1, quoted && strings.HasPrefix(s.rest, `""`):
			s.rest = s.rest[1:]
			content = append(content, s.peek())
		case c == '"':
			quoted = !quoted
		default:
			content = append(content, c)
		}
	}
	return string(content)
}

func (z Zone) appendArray(dst []byte, t Type, encoded string) []byte {
	dst = append(dst, '{')
	for e := t.Elements(encoded); e.More(); {
		if v, start := e.Next(), len(dst); v.Null {
			dst = append(dst, "NULL"...)
		} else if dst = z.AppendText(dst, t.Elem(), v); needsQuotes(dst[start:], `{}`) || bytes.EqualFold(dst[start:], []byte("null")) {
			dst = quoteTail(dst, start, '\\')
		}
		if e.More() {
			dst = append(dst, ',')
		}
	}
	return append(dst, '}')
}

func (z Zone) appendRow(dst []byte, t Type, encoded string) []byte {
	dst = append(dst, '(')
	for e := t.Elements(encoded); e.More(); {
		field, start := e.Type(), len(dst)
		if v := e.Next(); !v.Null {
			if dst = z.AppendText(dst, field, v); needsQuotes(dst[start:], `()`) {
				dst = quoteTail(dst, start, '"')
			}
		}
		if e.More() {
			dst = append(dst, ',')
		}
	}
	return append(dst, ')')
}

func needsQuotes(text []byte, brackets string) bool {
	return len(text) == 0 || bytes.ContainsAny(text, `",\`+spaces) || bytes.ContainsAny(text, brackets)
}

// quoteTail puts dst[start:] in double quotes. It doubles each backslash, and puts beforeQuote before each quote.
func quoteTail(dst []byte, start int, beforeQuote byte) []byte {
	end := len(dst)
	dst = append(dst, '"')
	for _, c := range dst[start:end] {
		switch c {
		case '"':
			dst = append(dst, beforeQuote)
		case '\\':
			dst = append(dst, c)
		}
		dst = append(dst, c)
	}
	return append(append(dst[:start], dst[end:]...), '"')
}
