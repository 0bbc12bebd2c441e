package format

import (
	"bytes"
	"cmp"

	"github.com/go-faster/jx"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A nested reads JSON into a column of arrays, rows or jsonb, or into one part of such a column.
// Keys find their fields, and plain values are read, by the rules for a record's own.
type nested struct {
	// column names the part in messages, as in order.items[].price.
	column   catalog.Column
	spelling Spelling
	// parts has an array's element or a row's fields.
	parts []*nested
	names *Names

	parser jx.Decoder
	// member is this field's JSON in the object at hand, and named reports that its key was the exact name.
	member []byte
	named  bool
	out    []byte
}

func isNested(t types.Type) bool {
	return t.Kind == types.Array || t.Kind == types.Row || t.Kind == types.JSONB
}

func newNested(name string, t types.Type, spelling Spelling) *nested {
	n := &nested{column: catalog.Column{Name: name, Type: t}, spelling: spelling}
	switch t.Kind {
	case types.Array:
		n.parts = []*nested{newNested(name+"[]", t.Elem(), spelling)}
	case types.Row:
		var fields catalog.Table
		for _, field := range t.Fields() {
			fields.Columns = append(fields.Columns, catalog.Column{Name: field.Name})
			n.parts = append(n.parts, newNested(name+"."+field.Name, field.Type, spelling))
		}
		n.names = NewNames(&fields)
	}
	return n
}

// opens reports whether text starts as the JSON of an array or a row does. PostgreSQL's text forms never do.
func (n *nested) opens(text []byte) bool {
	kind := n.column.Type.Kind
	return len(text) > 0 && (kind == types.Array && text[0] == '[' || kind == types.Row && text[0] == '{')
}

// fromText reads a field of a format that is not JSON, which may hold JSON or PostgreSQL's text form.
func (n *nested) fromText(text []byte) (types.Value, *sql.Error) {
	if trimmed := bytes.TrimSpace(text); n.opens(trimmed) && jx.Valid(trimmed) {
		return n.fromJSON(trimmed)
	}
	return n.spelling.parse(&n.column, View(text), Unchecked)
}

// fromJSON reads one valid JSON value, or none as NULL. The result lasts until the next call.
func (n *nested) fromJSON(raw []byte) (_ types.Value, fault *sql.Error) {
	raw = bytes.TrimLeft(raw, " \t\r\n")
	n.parser.ResetBytes(raw)
	n.out = n.out[:0]
	var err error
	switch kind := n.column.Type.Kind; {
	case len(raw) == 0 || raw[0] == 'n':
		return types.Value{Null: true}, nil
	case kind == types.JSONB:
		n.out, err = types.AppendParsedJSON(n.out, View(raw))
	case n.opens(raw) && kind == types.Array:
		fault, err = n.readElements()
	case n.opens(raw):
		fault, err = n.readFields()
	case raw[0] == '"':
		if n.out, err = n.parser.StrAppend(n.out); err == nil {
			return n.spelling.parse(&n.column, View(n.out), Unchecked)
		}
	case kind == types.Array:
		err = sql.Errorf(sql.InvalidTextRepresentation, "expected a JSON array")
	case kind == types.Row:
		err = sql.Errorf(sql.InvalidTextRepresentation, "expected a JSON object")
	case raw[0] == '-' || raw[0]-'0' <= 9:
		return n.spelling.parse(&n.column, View(raw), Number)
	default:
		return n.spelling.parse(&n.column, View(raw), Unchecked)
	}
	if err != nil {
		fault = explain(sql.AsError(err), &n.column, View(raw))
	}
	return types.Value{Text: View(n.out)}, fault
}

func (n *nested) add(part *nested, raw []byte) *sql.Error {
	value, fault := part.fromJSON(raw)
	n.out = types.AppendElement(n.out, part.column.Type, value)
	return fault
}

func (n *nested) readElements() (fault *sql.Error, _ error) {
	err := n.parser.Arr(func(parser *jx.Decoder) error {
		raw, err := parser.Raw()
		if fault == nil {
			fault = n.add(n.parts[0], raw)
		}
		return err
	})
	return fault, err
}

func (n *nested) readFields() (fault *sql.Error, _ error) {
	for _, part := range n.parts {
		part.member, part.named = nil, false
	}
	err := n.parser.ObjBytes(func(parser *jx.Decoder, key []byte) error {
		field, exact := n.names.Find(key)
		raw, err := parser.Raw()
		if field != NoColumn && (exact || !n.parts[field].named) {
			n.parts[field].member, n.parts[field].named = raw, exact
		}
		return err
	})
	for _, part := range n.parts {
		fault = cmp.Or(fault, n.add(part, part.member))
	}
	return fault, err
}
