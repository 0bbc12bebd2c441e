package types

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// A JSON is the Text of a jsonb value: a JSONKind in one byte, and then
//
//   - for a string, its characters; for a number, its digits as numeric prints them; for a boolean, true or false;
//   - for an array, an item for each element (a little-endian length of four bytes, and a JSON);
//   - for an object, two items for each member, its key and its value, with shorter keys first and no key twice.
//
// So every part of a JSON is a substring of it, and taking one apart copies nothing.
type JSON string

// A JSONKind is what a JSON value is. The numbers are stored, and are in the order in which the kinds sort.
type JSONKind byte

// The kinds of JSON values.
const (
	JSONNull JSONKind = iota + 1
	JSONString
	JSONNumber
	JSONBool
	JSONArray
	JSONObject
)

// String returns the name that jsonb_typeof gives.
func (k JSONKind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k-JSONNull]
}

// Kind returns what j is.
func (j JSON) Kind() JSONKind { return JSONKind(j[0]) }

// IsScalar reports whether j is neither an array nor an object.
func (j JSON) IsScalar() bool { return j.Kind() < JSONArray }

// Scalar returns the characters of a string, or the text of a number or a boolean.
func (j JSON) Scalar() string { return string(j[1:]) }

// items returns the items of j if it is of that kind, and else none.
func (j JSON) items(k JSONKind) string {
	if j.Kind() != k {
		return ""
	}
	return string(j[1:])
}

// Len counts the elements of an array or the members of an object.
func (j JSON) Len() int { return countItems(j.items(JSONArray)) + countItems(j.items(JSONObject))/2 }

// Elements yields the elements of an array with their positions from 0, and nothing for any other kind.
func (j JSON) Elements() iter.Seq2[int, JSON] {
	return func(yield func(int, JSON) bool) {
		var element string
		for i, rest := 0, j.items(JSONArray); rest != ""; i++ {
			if element, rest, _ = cutItem(rest); !yield(i, JSON(element)) {
				return
			}
		}
	}
}

// Members yields the keys and values of an object, and nothing for any other kind.
func (j JSON) Members() iter.Seq2[string, JSON] {
	return func(yield func(string, JSON) bool) {
		var key, value string
		for rest := j.items(JSONObject); rest != ""; {
			key, rest, _ = cutItem(rest)
			if value, rest, _ = cutItem(rest); !yield(key, JSON(value)) {
				return
			}
		}
	}
}

// Get returns the value under a key, if j is an object that has it.
func (j JSON) Get(key string) (JSON, bool) {
	for candidate, value := range j.Members() {
		if candidate == key {
			return value, true
		}
	}
	return "", false
}

// At returns an element, if j is an array that has it. A negative position counts from the end.
func (j JSON) At(position int) (JSON, bool) {
	if position < 0 {
		position += j.Len()
	}
	for i, element := range j.Elements() {
		if i == position {
			return element, true
		}
	}
	return "", false
}

// AppendJSONElement adds an element to the array that ends dst. An array starts as the one byte JSONArray.
func AppendJSONElement(dst []byte, element JSON) []byte { return appendItem(dst, string(element)) }

// AppendJSONMember adds a member to the object that ends dst. An object starts as the one byte JSONObject,
// and needs SortJSONObject once it is complete, unless its members came in order from another.
func AppendJSONMember(dst []byte, key string, value JSON) []byte {
	return appendItem(appendItem(dst, key), string(value))
}

func compareKeys(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

// SortJSONObject puts in order the members of the object dst[start:]. Of those with one key, the last stays.
func SortJSONObject(dst []byte, start int) []byte {
	type pair struct{ key, value string }
	pairs, sorted := make([]pair, 0, 16), true
	for key, value := range JSON(viewOf(dst[start:])).Members() {
		sorted = sorted && (len(pairs) == 0 || compareKeys(pairs[len(pairs)-1].key, key) < 0)
		pairs = append(pairs, pair{key, string(value)})
	}
	if sorted {
		return dst
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return compareKeys(a.key, b.key) })
	end := len(dst)
	for i, p := range pairs {
		if i+1 == len(pairs) || pairs[i+1].key != p.key {
			dst = AppendJSONMember(dst, p.key, JSON(p.value))
		}
	}
	return append(dst[:start+1], dst[end:]...)
}

// AppendJSON appends v, of type t, as a JSON. It converts as to_jsonb does, but NULL becomes JSON's null.
func AppendJSON(dst []byte, t Type, v Value) []byte { return Zone{}.AppendJSON(dst, t, v) }

// AppendJSON is the function AppendJSON, with instants shown in z.
func (z Zone) AppendJSON(dst []byte, t Type, v Value) []byte {
	if v.Null {
		return append(dst, byte(JSONNull))
	}
	switch t.Kind {
	case JSONB:
		return append(dst, v.Text...)
	case JSONText:
		if parsed, err := AppendParsedJSON(dst, v.Text); err == nil {
			return parsed
		}
	case Bool:
		return appendJSONBool(dst, v.Bool)
	case Int2, Int4, Int8, Numeric:
		return AppendText(append(dst, byte(JSONNumber)), t, v)
	case Float4, Float8:
		s := scanner{viewOf(AppendText(make([]byte, 0, 32), t, v))}
		if number, ok := s.jsonNumber(); ok {
			return number.appendTo(dst)
		}
	case Timestamp:
		return appendJSONTimestamp(dst, v.Int)
	case Timestamptz:
		return z.appendInstant(append(dst, byte(JSONString)), v.Int, 'T')
	case Array, Row:
		return z.appendNestedJSON(dst, t.Elements(v.Text))
	}
	return AppendText(append(dst, byte(JSONString)), t, v)
}

func appendJSONBool(dst []byte, b bool) []byte {
	if dst = append(dst, byte(JSONBool)); b {
		return append(dst, "true"...)
	}
	return append(dst, "false"...)
}

func appendJSONTimestamp(dst []byte, micros int64) []byte {
	days, timeOfDay := SplitTimestamp(micros)
	return appendClock(append(appendDate(append(dst, byte(JSONString)), days), 'T'), uint64(timeOfDay))
}

func (z Zone) appendNestedJSON(dst []byte, e Elements) []byte {
	start := len(dst)
	dst = append(dst, byte(JSONArray))
	for e.More() {
		field := e.member.Value().Field
		if e.isRow {
			dst = appendItem(dst, field.Name)
		}
		dst = beginItem(dst)
		dst = endItem(z.AppendJSON(dst, field.Type, e.Next()), len(dst))
	}
	if !e.isRow {
		return dst
	}
	dst[start] = byte(JSONObject)
	return SortJSONObject(dst, start)
}
