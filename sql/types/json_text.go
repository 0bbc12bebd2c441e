package types

import "strings"

// oneLine is the depth at which JSON is printed with no line breaks.
const oneLine = -1

// AppendText appends j as PostgreSQL prints it.
func (j JSON) AppendText(dst []byte) []byte { return j.appendText(dst, oneLine) }

// AppendPretty appends j as jsonb_pretty does.
func (j JSON) AppendPretty(dst []byte) []byte { return j.appendText(dst, 0) }

// AppendUnquoted appends j as ->> does: a string as its characters, and anything else as JSON text.
// The caller makes a NULL of JSON's null.
func (j JSON) AppendUnquoted(dst []byte) []byte {
	if j.Kind() == JSONString {
		return append(dst, j.Scalar()...)
	}
	return j.AppendText(dst)
}

func (j JSON) appendText(dst []byte, depth int) []byte {
	inner := depth
	if depth != oneLine {
		inner++
	}
	switch j.Kind() {
	case JSONNull:
		return append(dst, "null"...)
	case JSONString:
		return appendJSONString(dst, j.Scalar())
	case JSONArray:
		dst = append(dst, '[')
		for i, element := range j.Elements() {
			dst = element.appendText(appendBreak(dst, i > 0, inner), inner)
		}
		return append(appendBreak(dst, false, depth), ']')
	case JSONObject:
		dst = append(dst, '{')
		start := len(dst)
		for key, value := range j.Members() {
			dst = appendJSONString(appendBreak(dst, len(dst) > start, inner), key)
			dst = value.appendText(append(dst, ": "...), inner)
		}
		return append(appendBreak(dst, false, depth), '}')
	default:
		return append(dst, j.Scalar()...)
	}
}

func appendBreak(dst []byte, comma bool, depth int) []byte {
	switch {
	case depth == oneLine && comma:
		return append(dst, ", "...)
	case depth == oneLine:
		return dst
	case comma:
		dst = append(dst, ',')
	}
	dst = append(dst, '\n')
	for range depth {
		dst = append(dst, "    "...)
	}
	return dst
}

func appendJSONString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for s := (scanner{text}); ; s.rest = s.rest[1:] {
		if dst = append(dst, s.take(isPlainInJSON)...); s.done() {
			return append(dst, '"')
		}
		if i := strings.IndexByte(jsonEscaped, s.peek()); i >= 0 {
			dst = append(dst, '\\', jsonEscapes[i])
		} else {
			dst = appendHex(append(dst, `\u00`...), s.rest[:1])
		}
	}
}
